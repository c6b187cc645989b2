"""The example service under gunicorn, scraped by a real Prometheus, against the offline figures."""

import http.client
import json
import math
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import infometrics as im
import numpy as np
import pytest

for package in ("fastapi", "gunicorn", "prometheus_client", "yaml"):
    pytest.importorskip(package, reason=f"the example service's test needs {package}")

import yaml  # noqa: E402
from infometrics.prometheus import rules  # noqa: E402

pytestmark = pytest.mark.skipif(
    not shutil.which("prometheus"), reason="needs Prometheus: apt-get install prometheus"
)

SERVICE = Path(__file__).parents[2] / "examples" / "service"
PATIENCE = 120


def request(port, path, body=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, path, data, {"Content-Type": "application/json"})
        response = connection.getresponse()
        text = response.read()
        is_json = "json" in response.getheader("Content-Type", "")
        return response.status, json.loads(text) if text and is_json else text


def query(port, expression):
    """Each channel's value, or nothing while Prometheus is starting."""
    with suppress(ConnectionError):
        status, answer = request(port, "/api/v1/query?" + urlencode({"query": expression}))
        if status == 200:
            return {
                each["metric"].get("channel"): float(each["value"][1]) for each in answer["data"]["result"]
            }
    return {}


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


def kill_worker(pid):
    def is_gone():
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return True
        return False

    os.kill(pid, signal.SIGKILL)
    wait_until(is_gone, "gunicorn to reap the worker")


@contextmanager
def running(command, **options):
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def service(tmp_path):
    """The service's port. Requests queue on its socket until a worker is ready."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [
            sys.executable,
            "-m",
            "gunicorn",
            "--bind",
            f"fd://{listener.fileno()}",
            "--timeout",
            "120",
        ]
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": paths}
        with running(command, cwd=SERVICE, env=environment, pass_fds=[listener.fileno()]):
            port = listener.getsockname()[1]
            listener.close()
            assert request(port, "/metrics")[0] == 200
            yield port


@pytest.fixture
def prometheus(tmp_path, service):
    """The port of a Prometheus that has the example's configuration, but scrapes more often."""
    configuration = yaml.safe_load((SERVICE / "prometheus.yml").read_text())
    configuration["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    configuration["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{service}"]}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(configuration))
    (tmp_path / "rules.yml").write_text(rules("1h"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with running(["prometheus", *options], cwd=tmp_path):
        yield port


def test_the_recorded_figures_are_the_offline_ones(service, prometheus):
    generator = np.random.default_rng(0)
    is_fraud = generator.random(300) < 0.3
    risks = generator.normal(np.where(is_fraud, 1.5, -1.5), 1.5).tolist()
    truths = np.where(is_fraud, "fraud", "ok").tolist()
    channels = generator.choice(["web", "app"], 300).tolist()
    offline = {channel: im.Evaluator(["ok", "fraud"], reject="review") for channel in ("web", "app")}
    answers = []

    def predict(row):
        status, answer = request(
            service, "/predict", {"id": str(row), "channel": channels[row], "risk": risks[row]}
        )
        assert status == 200
        answers.append(answer)

    def label(row):
        assert request(service, "/label", {"id": str(row), "label": truths[row]})[0] == 204
        offline[channels[row]].update(truths[row], answers[row]["score"], y_pred=answers[row]["decision"])

    wait_until(
        lambda: query(prometheus, "infometrics_rows_total") == {"web": 0, "app": 0}, "a scrape of zeros"
    )
    # Each label comes 50 predictions late. Half way, a worker that has counted rows is killed.
    for row in range(350):
        if row < 300:
            predict(row)
        if row == 150:
            kill_worker(int(answers[-1]["worker"]))
        if row >= 50:
            label(row - 50)
    assert answers[150]["worker"] not in {answer["worker"] for answer in answers[151:]}
    assert request(service, "/label", {"id": "0", "label": "ok"})[0] == 404

    reports = {channel: evaluator.report() for channel, evaluator in offline.items()}
    rows = {channel: report.n for channel, report in reports.items()}
    wait_until(lambda: query(prometheus, "infometrics_rows_total") == rows, "a scrape of every row")
    scraped = time.time()
    wait_until(
        lambda: (
            query(prometheus, "min(timestamp(infometrics:decided_reject_rate:1h))").get(None, 0) > scraped
        ),
        "the rules to be evaluated",
    )
    for channel, report in reports.items():
        assert 0 < report.confusion.reject_rate < report.ni < 1
        expected = {
            "cross_entropy": report.cross_entropy,
            "ni": report.ni,
            "error_rate": report.confusion.error_rate,
            "reject_rate": report.confusion.reject_rate,
            "decided_reject_rate": report.confusion.reject_rate,
        }
        # increase() stretches every series that starts at zero by one factor, which cancels in a ratio.
        for figure, value in expected.items():
            assert query(prometheus, f"infometrics:{figure}:1h")[channel] == pytest.approx(value, rel=1e-9)
        assert report.n <= math.ceil(query(prometheus, "infometrics:rows:1h")[channel]) <= 2.2 * report.n
