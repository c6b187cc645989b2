"""Runs docs/guides/releasing.md from top to bottom, as a reader would, and then its alerts."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from promql import selector

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|text|python)\n(.*?)^```", re.M | re.S)

pytest.importorskip("polars", reason="the command line reads files with polars")
client = pytest.importorskip("prometheus_client", reason="needs the prometheus extra")
pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["sh", "awk", "cut"])), reason="the guide uses a POSIX shell"
)


def shell(commands, folder):
    script = f'infometrics() {{ "$PYTHON" -m infometrics "$@"; }}\nset -e\n{commands}'
    variables = {**os.environ, "PYTHON": sys.executable, "COLUMNS": "100"}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(["sh", "-c", script], cwd=folder, env=variables, check=False, **output)


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    """The folder that the guide leaves behind, and the names that its Python defines."""
    folder, names = tmp_path_factory.mktemp("guide"), {}
    (folder / "examples").mkdir()
    shutil.copy(ROOT / "examples" / "digits_predictions.csv", folder / "examples")
    for kind, text in BLOCK.findall((ROOT / "docs" / "guides" / "releasing.md").read_text("utf-8")):
        if kind == "python":
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(folder)
                exec(text, names)
            continue
        command, _, shown = text.removeprefix("$ ").partition("\n") if kind == "text" else (text, "", "...\n")
        result = shell(command, folder)
        assert result.returncode == ("gate failed" in shown), result.stdout
        assert re.fullmatch(re.escape(shown).replace(re.escape("...\n"), ".*"), result.stdout, re.S), (
            result.stdout
        )
    yield folder, names
    client.REGISTRY.unregister(client.REGISTRY._names_to_collectors["digits_rows_total"])


def test_the_service_decides_as_apply_does(guide):
    folder, names = guide
    served = np.loadtxt(folder / "served.csv", delimiter=",", skiprows=1)
    assert names["rule"].predict(served[:, 1:11]).tolist() == served[:, 11].tolist()


def test_the_alert_is_silent_on_the_test_rows_and_fires_when_the_labels_drift(guide, promtool):
    folder, names = guide
    rows, series = np.loadtxt(folder / "scores.csv", delimiter=",", skiprows=1), {}

    def serve(drifts):
        for number, (truth, *scores) in enumerate(rows.tolist()):
            label = (int(truth) + (drifts and number % 10 == 0)) % 10
            names["on_label"](label, scores, names["on_request"](scores))
        samples = (s for family in client.REGISTRY.collect() for s in family.samples)
        for sample in (s for s in samples if s.name.startswith("digits_")):
            series.setdefault(sample.name + selector(sample.labels), [0.0]).append(sample.value)

    serve(drifts=False)
    serve(drifts=True)
    # Each stage lasts an hour.
    hours = [
        {"series": name, "values": f"0+{good / 60}x59 {good}+{(total - good) / 60}x60"}
        for name, (_, good, total) in series.items()
    ]
    firing = "count by (test) (ALERTS)"
    checks = [
        {"expr": firing, "eval_time": "60m", "exp_samples": []},
        {
            "expr": firing,
            "eval_time": "120m",
            "exp_samples": [{"labels": '{test="selective_risk<=0.02"}', "value": 1}],
        },
    ]
    promtool((folder / "rules.yml").read_text(), every="30m", input_series=hours, promql_expr_test=checks)
