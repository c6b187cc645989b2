"""The figures that a report gives beside cross-entropy and NI, with all, some or none of the labels."""

import base64
import math
import re
from pathlib import Path

import infometrics as im
import numpy as np
import pytest
from infometrics._base.intervals.shares import share_interval
from made_up_logs import BEST, DECIDED, FEATURES, PETS, ROWS, SCORES, P, Q, T, Y, by_class, save

WEIGHTS = 0.5 + FEATURES["ratio"]


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_figures_are_the_librarys(cli, weights):
    columns = {"label": PETS[T], **by_class("p_*"), **({} if weights is None else {"sample_weight": weights})}
    report = cli.json("report", save(columns), "--save", "state")
    evaluator = im.Evaluator(PETS, intervals=True)
    evaluator.update(PETS[T], SCORES, sample_weight=weights)
    expected = evaluator.report()
    assert report["baseline_cross_entropy"] == expected.baseline_cross_entropy
    assert report["cross_entropy_interval"] == list(expected.cross_entropy_interval())
    assert report["ni_interval"] == list(expected.ni_interval())
    for name in ("precision", "recall", "support"):
        assert report[name] == {label: own[name] for label, own in expected.confusion.per_class().items()}
    assert report["calibration_loss"] == im.decompose(T, SCORES, sample_weight=weights).calibration_loss
    assert Path("state").read_bytes() == evaluator.to_bytes()


def test_scores_worse_than_the_base_rate_get_a_warning(cli):
    assert "worse than the base rate" in cli.text("report", save({"label": Y, "score": Q}))
    assert "worse than" not in cli.text("report", save({"label": Y, "score": P}))


def test_the_calibration_loss_comes_from_a_sample_that_the_page_does_not_change(cli, monkeypatch):
    pytest.importorskip("matplotlib", reason="draws the plots")
    monkeypatch.setattr("infometrics._figures.sampling.SMALL", (50, 1 << 19))
    name = save({"label": Y, "score": P})
    assert "on a sample of 50 rows" in cli.text("report", name)
    whole = cli.json("report", name)["calibration_loss"]
    monkeypatch.setattr("infometrics._cli.tables.text.BLOCK_CHARACTERS", 50)
    assert cli.json("report", name)["calibration_loss"] == whole
    assert cli.json("report", name, "--html", "page.html")["calibration_loss"] == whole


@pytest.mark.parametrize("rows", [5, 30, 200, 5000])
def test_the_interval_of_a_share_holds_any_share(rows):
    stats = pytest.importorskip("scipy.stats")
    counts, shares = np.arange(rows + 1), np.geomspace(1e-5, 0.5, 300)[:, None]
    low, high = np.array([share_interval(count / rows, rows) for count in counts]).T
    covered = (stats.binom.pmf(counts, rows, shares) * ((low <= shares) & (shares <= high))).sum(axis=1)
    assert covered.min() > 0.945
    assert (low[3], high[3]) == pytest.approx(
        tuple(stats.binomtest(3, rows).proportion_ci(method="wilsoncc"))
    )


@pytest.mark.parametrize("classes", [2, 10, 20, 1000])
def test_the_terminal_report_fits_a_screen(cli, classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=3000)
    np.savez("log", label=truth, logits=rng.normal(size=(3000, classes)) + 3 * np.eye(classes)[truth])
    lines = cli("report", "log.npz", "--logits").out.splitlines()
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 100
    assert any("precision" in line and "recall" in line for line in lines)


def partly_labelled(is_known, decisions):
    labels = [label if known else None for label, known in zip(Y.tolist(), is_known, strict=True)]
    return save({"label": labels, "pred": decisions, "score": P})


def test_labels_on_the_rejects_are_not_typical(cli):
    is_rejected = abs(P - 0.5) < 0.05
    name = partly_labelled(is_rejected | (np.arange(ROWS) % 12 == 0), np.where(is_rejected, -1, P > 0.5))
    report = cli.json("report", name)
    assert report["decided_reject_rate"] == pytest.approx(is_rejected.mean())
    assert report["reject_rate"] > 4 * report["decided_reject_rate"]
    assert (report["n_decisions"], report["labelled_share"]) == (ROWS, report["n"] / ROWS)
    text = cli.text("report", name)
    assert f"rejected {is_rejected.mean():.2%} of all 240 decisions" in text
    assert "the labelled rows are not typical" in text


def test_tune_warns_of_them_too_and_weights_may_come_with_the_labels(cli):
    is_rejected = abs(P - 0.5) < 0.1
    is_known, decisions = is_rejected | (np.arange(ROWS) % 4 == 0), np.where(is_rejected, -1, P > 0.5)
    assert "not typical" in cli.text("tune", partly_labelled(is_known, decisions))
    save({"id": np.arange(ROWS), "pred": decisions, "score": P})
    truth = {"id": np.arange(ROWS), "label": Y, "w": np.where(is_rejected, 1, 4)}
    save({name: column[is_known] for name, column in truth.items()}, "truth.csv")
    report = cli.json("report", "log.csv", "--join", "truth.csv", "--on", "id", "--weight", "w")
    assert report["decided_reject_rate"] == pytest.approx(is_rejected.mean())
    assert not any("not typical" in note for note in report["notes"])


def test_labels_on_the_doubtful_rows_are_not_typical_and_random_ones_are(cli):
    assert "less sure of them" in cli.text("report", partly_labelled(abs(P - 0.5) < 0.2, P > 0.5))
    assert "not typical" not in cli.text("report", partly_labelled(FEATURES["is_mobile"], DECIDED))


@pytest.mark.parametrize("truth", [{}, {"label": [None] * ROWS}])
def test_a_log_without_labels_gives_what_its_scores_expect(cli, small_batches, truth):
    decisions = np.where(SCORES.max(axis=1) < 0.6, "reject", PETS[BEST])
    name = save({**truth, "decision": decisions, **by_class("p_*"), "site": FEATURES["is_mobile"]})
    report = cli.json("report", name, "--by", "site")
    assert (report["n"], report["ni"], report["n_decisions"]) == (0, None, ROWS)
    assert report["decision_share"] == pytest.approx({pet: np.mean(decisions == pet) for pet in PETS})
    wrong = (SCORES.sum(axis=1) - SCORES.max(axis=1)) * (decisions != "reject")
    assert report["expected_error_rate"] == pytest.approx(wrong.sum() / SCORES.sum())
    assert report["mean_entropy"] == pytest.approx(-(SCORES * np.log(SCORES)).sum() / ROWS)
    assert sum(segment["n_decisions"] for segment in report["segments"]) == ROWS
    assert "only as good as the scores' calibration" in cli.text("report", name)
    assert "true class" in cli.error("tune", name)


@pytest.mark.parametrize("content", ["score\t\n.5\t\n7\t\n", "label,score\n,.5\n,7\n"])
def test_a_bad_value_stops_a_log_without_labels(cli, write, content):
    assert "line 3" in cli.error("report", write(content))
    report = cli.json("report", write(content), "--skip-invalid")
    assert (report["n_decisions"], report["n_invalid"], report["mean_entropy"]) == (1, 1, math.log(2))


def test_the_worst_segment_is_the_clearly_bad_one(cli, write):
    rows = {"good": (495, 5), "bad": (70, 30), "tiny": (1, 1)}
    content = "".join(
        f"a,a,{site}\n" * right + f"b,a,{site}\n" * wrong for site, (right, wrong) in rows.items()
    )
    name = write("label,pred,site\n" + content)
    assert cli.json("report", name, "--by", "site")["worst_segments"]["error_rate"]["by"] == {"site": "bad"}
    text = cli.text("report", name, "--by", "site")
    assert "Worst segments error rate bad 30.00% (21.45% to 40.11%)" in text
    assert "70 / 30" in text


def test_the_page_has_each_picture_once(cli):
    pytest.importorskip("matplotlib", reason="draws the plots")
    times = [f"2026-01-0{1 + row % 4}" for row in range(ROWS)]
    name = save({"label": Y, "pred": DECIDED, "score": P, "site": FEATURES["is_mobile"], "time": times})
    cli.text("report", name, "--by", "site", "--every", "1d", "--html", "page.html")
    page = Path("page.html").read_text("utf-8")
    drawings = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]+)', page)]
    for words in ("true class", "as logged", "ECE", "By period, with 95% intervals"):
        assert sum(f">{words}" in drawing for drawing in drawings) == 1, words
    assert "by decision (columns)" not in page
