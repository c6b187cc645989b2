"""The exported counters, and the recording rules as `promtool` evaluates them."""

import math
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import infometrics as im
import numpy as np
import pytest

client = pytest.importorskip("prometheus_client", reason="needs the prometheus extra")
yaml = pytest.importorskip("yaml", reason="needs PyYAML")

from infometrics.prometheus import Metrics, rules  # noqa: E402
from prometheus_client.parser import text_string_to_metric_families  # noqa: E402


@pytest.fixture
def registry():
    return client.CollectorRegistry()


def scrape(registry):
    """Each series' value, read back from the text that Prometheus would get."""
    families = list(text_string_to_metric_families(client.generate_latest(registry).decode()))
    assert {family.type for family in families} <= {"counter"}
    return {
        (sample.name.removeprefix("infometrics_"), *sorted(sample.labels.items())): sample.value
        for family in families
        for sample in family.samples
    }


def in_use(registry):
    return {
        (name, *(value for _, value in labels)): n for (name, *labels), n in scrape(registry).items() if n
    }


def test_every_series_starts_at_zero(registry):
    Metrics(["a", "b", "c"], reject="?", registry=registry)
    assert list(scrape(registry).values()) == [0] * (3 * 4 + 4 + 6)


def test_a_set_of_tags_can_be_created_at_zero(registry):
    metrics = Metrics(["a", "b"], labelnames=["model"], registry=registry)
    assert not scrape(registry)
    metrics.decided([], tags={"model": "v1"})
    assert list(scrape(registry).values()) == [0] * (2 * 2 + 2 + 6)


def test_counters_hold_the_sums(registry):
    metrics = Metrics(["ok", "fraud"], reject="review", on_invalid="count", registry=registry)
    metrics.update("fraud", 0.5, y_pred="review", sample_weight=3.0)
    metrics.update(["ok", "fraud", "ok", "other"], [0.0, 0.0, math.nan, 0.5])
    metrics.update("ok", y_pred="fraud")
    metrics.decided(["ok", "review", "review", "other"])
    assert in_use(registry) == {
        ("confusion_total", "review", "reject", "fraud"): 3,
        ("confusion_total", "ok", "correct", "ok"): 1,
        ("confusion_total", "ok", "error", "fraud"): 1,
        ("confusion_total", "fraud", "error", "ok"): 1,
        ("decisions_total", "ok", "accept"): 1,
        ("decisions_total", "review", "reject"): 2,
        ("rows_total",): 4,
        ("invalid_rows_total",): 2,
        ("infinite_rows_total",): 1,
        ("finite_loss_nats_total",): pytest.approx(3 * math.log(2), rel=1e-15),
        ("finite_weight_total",): 4,
        ("invalid_decisions_total",): 1,
    }


def test_a_missing_decision_is_a_reject_apart_from_any_class(registry):
    metrics = Metrics(["keep", "reject"], reject=math.nan, registry=registry)
    metrics.decided(None)
    metrics.decided(["reject", None])
    assert in_use(registry) == {
        ("decisions_total", "reject", "accept"): 1,
        ("decisions_total", "reject_", "reject"): 2,
    }


def test_labels_and_tags_stay_text(registry):
    odd = 'a"} 1\nother{b="\\'
    Metrics([odd, "é"], labelnames=["tag"], registry=registry).update(odd, y_pred="é", tags={"tag": odd})
    assert in_use(registry) == {("confusion_total", "é", "error", odd, odd): 1, ("rows_total", odd): 1}


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda m: m.update([0, 1], [0.5, 2.0], tags={"model": "new"}), ValueError, "row 1"),
        (lambda m: m.decided([0, 7], tags={"model": "new"}), ValueError, "y_pred: row 1 is 7"),
        (lambda m: m.update(0, 0.5), ValueError, "labelnames is"),
        (lambda m: m.update(0, 0.5, tags={"model": "a", "user": "b"}), ValueError, "labelnames is"),
        (lambda m: m.update(0, 0.5, tags=["a"]), TypeError, "must be a dict"),
        (lambda m: m.update(0, 0.5, tags={"model": None}), TypeError, "a string or an integer"),
        (lambda m: m.update(0, 0.5, tags={"model": "\ud800"}), ValueError, "UTF-8"),
        (lambda m: m.update(1, 0.01, sample_weight=1e308, tags={"model": "a"}), ValueError, "more than"),
    ],
)
def test_a_refused_call_changes_nothing(registry, call, error, words):
    metrics = Metrics(2, labelnames=["model"], registry=registry)
    metrics.update(0, 0.5, tags={"model": "a"})
    before = scrape(registry)
    with pytest.raises(error, match=words):
        call(metrics)
    assert scrape(registry) == before


def test_series_are_bounded(registry):
    with pytest.raises(ValueError, match="the limit is 20000"):
        Metrics(50_000, registry=registry)
    metrics = Metrics(100, labelnames=["user"], registry=registry)
    metrics.update(0, y_pred=0, tags={"user": 1})
    with pytest.raises(ValueError, match="limit of 20000 series"):
        metrics.update(0, y_pred=0, tags={"user": 2})
    metrics.update(0, y_pred=0, tags={"user": 1})
    assert registry.get_sample_value("infometrics_rows_total", {"user": "1"}) == 2
    assert registry.get_sample_value("infometrics_rows_total", {"user": "2"}) is None


@pytest.mark.parametrize(
    "options",
    [{"labelnames": [name]} for name in ("decision", "instance", "a-b", "__a")]
    + [{"labelnames": ["a", "a"]}, {"namespace": "a b"}, {"namespace": ""}],
)
def test_bad_names_are_refused(registry, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Metrics(2, registry=registry, **options)
    assert not scrape(registry)


def test_threads_lose_no_row(registry):
    metrics = Metrics(2, labelnames=["shard"], registry=registry)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: metrics.update(1, 0.75, tags={"shard": row // 100}), range(2000)))
    assert [n for key, n in in_use(registry).items() if key[0] == "rows_total"] == [100] * 20


@pytest.mark.parametrize("window", ["", "1", "0s", "1.5h", "30m1h", "1h\n", "1h]) or vector(1", "999y"])
def test_a_bad_window_is_refused(window):
    with pytest.raises(ValueError, match="Prometheus duration"):
        rules(window)


def test_rules_are_named_by_namespace_and_window():
    [group] = yaml.safe_load(rules("1h30m", namespace="fraud"))["groups"]
    assert "fraud:ni:1h30m" in [rule["record"] for rule in group["rules"]]
    assert "infometrics" not in str(group)


def test_the_missing_extra_is_named():
    code = "import sys; sys.modules['prometheus_client'] = None; import infometrics.prometheus"
    assert (
        "infometrics[prometheus]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def random_rows(seed):
    generator = np.random.default_rng(seed)
    scores = generator.dirichlet(np.ones(3), 60)
    y_true = np.array([generator.choice(3, p=row) for row in scores])
    y_pred = np.where(scores.max(axis=1) < 0.5, -1, scores.argmax(axis=1))
    return {"y_true": y_true, "y_score": scores, "y_pred": y_pred, "sample_weight": generator.random(60)}


# Each tag's rows on each of its instances.
STREAMS = {
    "mixed": [random_rows(0), random_rows(1), random_rows(2)],
    "perfect": [{"y_true": [0], "y_pred": [0]}, {"y_true": [1, 1], "y_pred": [1, 1]}],
    "all_rejected": [{"y_true": [0, 1, 2], "y_pred": [-1, -1, -1]}],
    "one_class": [{"y_true": [1, 1], "y_score": [[0.5, 0.5, 0], [0, 1, 0]], "y_pred": [0, 1]}],
    "infinite": [{"y_true": [2, 1], "y_score": [[0.5, 0.5, 0], [0.2, 0.8, 0]], "y_pred": [0, 1]}],
    "idle": [{"y_true": [], "y_pred": []}],
}


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Debian's prometheus")
def test_the_rules_give_the_offline_figures(tmp_path):
    series, checks = [], []
    for tag, batches in STREAMS.items():
        offline, decisions = im.Evaluator(3, reject=-1), []
        for instance, batch in enumerate(batches):
            registry = client.CollectorRegistry()
            metrics = Metrics(3, reject=-1, labelnames=["tag"], registry=registry)
            metrics.update(**batch, tags={"tag": tag})
            metrics.decided(batch["y_pred"], tags={"tag": tag})
            offline.update(**batch)
            decisions.extend(batch["y_pred"])
            for (name, *labels), value in scrape(registry).items():
                selector = ",".join(f'{key}="{text}"' for key, text in [*labels, ("instance", instance)])
                # The batch comes once a minute, and the process restarts in the middle of the window.
                values = " ".join(repr(value * minutes) for minutes in [*range(1, 8), *range(1, 6)])
                series.append({"series": f"infometrics_{name}{{{selector}}}", "values": values})
        report = offline.report()
        figures = {
            "cross_entropy": report.cross_entropy,
            "finite_cross_entropy": report.finite_cross_entropy,
            "ni": report.ni,
            "error_rate": report.confusion.error_rate,
            "reject_rate": report.confusion.reject_rate,
            "rows": 5 * report.n,
            "decided_reject_rate": decisions.count(-1) / len(decisions) if decisions else math.nan,
        }
        for figure, value in figures.items():
            recorded = f'infometrics:{figure}:5m{{tag="{tag}"}}'
            if math.isnan(value):
                holds = f"absent({recorded})"
            elif math.isinf(value):
                holds = f"{recorded} == bool Inf"
            else:
                holds = f"abs({recorded} - {value!r}) < bool 1e-12"
            checks.append(
                {
                    "expr": holds,
                    "eval_time": "10m",
                    "exp_samples": [{"labels": f'{{tag="{tag}"}}', "value": 1}],
                }
            )
    (tmp_path / "rules.yml").write_text(rules("5m"))
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": ["rules.yml"], "tests": [test]}))
    for command in (["check", "rules", "rules.yml"], ["test", "rules", "test.yml"]):
        result = subprocess.run(["promtool", *command], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
