"""`apply` and `report --rule` decide as the library does."""

import csv
from pathlib import Path

import infometrics as im
import numpy as np
import pytest
from made_up_logs import (
    BEST,
    CONFIDENCE,
    LIKELIER,
    NO_YES,
    PETS,
    ROWS,
    SCORES,
    P,
    Q,
    T,
    Y,
    both,
    by_class,
    save,
)

LIMIT = {"max_selective_risk": 0.05, "objective": "coverage"}
LOGITS, TOP = np.log(SCORES) + 1, SCORES.max(axis=1)
ODD = np.array(["=1+1", "@x", "-a"])


def stored(rule):
    Path("rule.json").write_text(rule.to_json())
    return rule


def column(name="decision", file="out.csv"):
    with open(file, newline="") as rows:
        return [row[name] for row in csv.DictReader(rows)]


CASES = {
    "one probability": (Y, P, {}, {"score": P}),
    "one score of named classes": (PETS[Y], P, {"labels": PETS[:2]}, {"score": P}),
    "one score on any scale": (Y, 900 * P, {}, {"score": 900 * P}),
    "one logit": (Y, np.log(P / Q), {"from_logits": True}, {"logit": np.log(P / Q)}),
    "two columns in another order": (NO_YES[Y], P, {"labels": NO_YES}, dict(reversed(both("p_*").items()))),
    "columns in another order": (PETS[T], SCORES, {"labels": PETS}, dict(reversed(by_class("p_*").items()))),
    "numbered columns": (PETS[T], SCORES, {"labels": PETS}, by_class("p_*", "012")),
    "a list of logits": (PETS[T], LOGITS, {"labels": PETS, "from_logits": True}, {"logits": LOGITS}),
    "a confidence": (PETS[T], TOP, {"y_pred": PETS[BEST]}, {"pred": PETS[BEST], "confidence": TOP}),
    "a confidence in one of two": (
        Y,
        CONFIDENCE,
        {"y_pred": LIKELIER},
        {"pred": LIKELIER, "conf": CONFIDENCE},
    ),
    "a marker of its own": (T, SCORES, {"reject": "ask"}, by_class("p_*", "012")),
}


@pytest.mark.parametrize(("truth", "scores", "options", "columns"), CASES.values(), ids=CASES)
def test_a_rule_decides_as_in_python(cli, truth, scores, options, columns):
    rule = stored(im.fit_rule(truth, scores, **options, **LIMIT))
    expected = rule.predict(scores, y_pred=options.get("y_pred"))
    assert 0 < rule.confusion.reject_rate < 1
    cli.text("apply", "rule.json", save({"id": range(ROWS), **columns}), "--out", "out.csv")
    assert column() == list(map(str, expected))
    report = cli.json("report", save({"y_true": truth, **columns}), "--rule", "rule.json")
    assert (report["ni"], report["error_rate"]) == pytest.approx(
        (rule.confusion.ni, rule.confusion.error_rate)
    )


def test_tune_apply_and_report_agree_and_names_stay_text(cli, small_batches):
    name = save({"label": ODD[T], **by_class("p_*", ODD), "decision": ["review"] * ROWS})
    fitted = cli.json("tune", name, "--reject", "review", "--max-error-rate", "0.03", "--out", "rule.json")[
        "fitted"
    ]
    assert "--column" in cli.error("apply", "rule.json", name, "--out", "out.csv")
    cli.text("apply", "rule.json", name, "--out", "out.csv", "--column", "served")
    assert set(column("served")) == {"'=1+1", "'@x", "'-a", "review"}
    assert column("label") == ODD[T].tolist()
    served = cli.json("report", "out.csv", "--pred", "served", "--reject", "review")
    assert served["counts"] == cli.json("report", name, "--rule", "rule.json")["counts"]
    assert served["ni"] == fitted["ni"]


def test_a_missing_marker_is_an_empty_cell(cli):
    rule = stored(im.fit_rule(Y, P, reject=np.nan, **LIMIT))
    cli.text("apply", "rule.json", save({"label": Y, "score": P}), "--out", "out.csv")
    assert cli.json("report", "out.csv", "--reject-missing")["counts"] == rule.confusion.counts.tolist()


def test_a_bad_row_leaves_the_output_as_it_was_or_gets_no_decision(cli, write):
    stored(im.threshold_rule((0.4, 0.6), labels=[0, 1], scores="probability"))
    name = write("label,score,sample_weight\nwho knows,0.1,0\n,7,1\n1,0.9,x\n")
    write("before", "out.csv")
    assert "line 3" in cli.error("apply", "rule.json", name, "--out", "out.csv", "--force")
    assert Path("out.csv").read_text() == "before"
    assert "invalid 1" in cli.text(
        "apply", "rule.json", name, "--out", "out.csv", "--skip-invalid", "--force"
    )
    assert column() == ["0", "", "1"]
    for taken in (name, "rule.json"):
        assert "cannot write" in cli.error("apply", "rule.json", name, "--out", taken)


@pytest.mark.parametrize(
    "command", [["apply", "rule.json", "--out", "out.csv"], ["report", "--rule", "rule.json"]]
)
@pytest.mark.parametrize(
    ("fitted_on", "columns", "flags", "words"),
    [
        ("a list of logits", by_class("p_*"), [], "look like probabilities"),
        ("numbered columns", {"scores": LOGITS}, ["--logits"], "made for probabilities"),
        ("numbered columns", by_class("p_*", "abc"), [], "decides among 'cat', 'dog', 'eel'"),
        ("numbered columns", {"pred": PETS[BEST], "confidence": TOP}, [], "needs a score for every class"),
        ("a confidence", by_class("p_*"), [], "needs a decision and its confidence"),
        ("one score on any scale", {"score": P}, [], "not made for scores from 0 to 1"),
        ("one score on any scale", {"score": 100 * P}, ["--percent"], "Leave out --percent"),
        ("a confidence", {"pred": PETS[BEST], "confidence": 100 * TOP}, [], "pass --percent"),
        ("one probability", {"p_0": Q}, [], "takes the score of 1"),
    ],
)
def test_scores_of_another_kind_are_refused(cli, command, fitted_on, columns, flags, words):
    truth, scores, options, _ = CASES[fitted_on]
    stored(im.fit_rule(truth, scores, **options, **LIMIT))
    name = save({"label": truth, **columns})
    assert words in cli.error(
        *command[:2],
        *[name][: command[0] == "apply"],
        *command[2:],
        *[name][: command[0] == "report"],
        *flags,
    )


def test_thresholds_among_probabilities_are_doubted_on_logits(cli):
    stored(im.threshold_rule((0.4, 0.6), labels=[0, 1], scores="score"))
    assert "Check that it was made for their scale" in cli.text(
        "report", save({"label": Y, "score": np.log(P / Q)}), "--rule", "rule.json"
    )


def test_a_file_that_is_no_rule(cli):
    name = save({"label": Y, "score": P})
    assert "log.csv is not a rule" in cli.error("report", name, "--rule", name)
