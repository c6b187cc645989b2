"""Thresholds read from a reject curve, and rules made from them."""

import itertools
import math

import infometrics as im
import numpy as np
import pytest

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(0, 2, 120)
LOGITS = np.round(RNG.normal(size=(120, 3)) + np.eye(3)[TRUTH], 1)
SECOND = np.concatenate([[0, 1, 0.5, 1e-17, 1e-16, 0.3, 0.7, 0.1, 0.9], np.round(RNG.random(111), 2)])

FORMS = {
    "logits": {"y_score": LOGITS, "from_logits": True},
    "float32 logits": {"y_score": LOGITS.astype(np.float32), "from_logits": True},
    "probabilities": {"y_score": np.exp(LOGITS) / np.exp(LOGITS).sum(axis=1, keepdims=True)},
    "two logits": {"y_score": LOGITS[:, :2], "from_logits": True},
    "two probabilities": {"y_score": np.stack([1 - SECOND, SECOND], axis=1)},
    "one probability": {"y_score": SECOND},
    "one logit": {"y_score": LOGITS[:, 0], "from_logits": True},
    "confidence": {"y_score": LOGITS[:, 0], "y_pred": RNG.integers(-1, 2, 120)},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_points_threshold_makes_the_rule_with_its_figures(form):
    call = FORMS[form]
    curve = im.reject_curve(TRUTH, **call)
    made_for = {
        "labels": range(3 if call["y_score"].shape[1:] == (3,) else 2),
        "scores": "confidence" if "y_pred" in call else "columns",
        "from_logits": call.get("from_logits", False),
    }
    assert (np.diff(curve.thresholds) > 0).all()
    for point, threshold in enumerate(curve.thresholds):
        decided = im.threshold_rule((threshold,), **made_for).predict(
            call["y_score"], y_pred=call.get("y_pred")
        )
        matrix = im.confusion_matrix(TRUTH, decided, reject=-1)
        assert (matrix.reject_rate, matrix.selective_risk, matrix.ni) == pytest.approx(
            (curve.reject_rate[point], curve.selective_risk[point], curve.ni[point]), abs=1e-12
        )


def test_the_areas_with_a_tie():
    curve = im.reject_curve([0, 0, 1, 1], [3, 2, 2, 1], y_pred=[0, 1, 1, 0])
    assert curve.thresholds.tolist() == [1, 2, 3]
    assert curve.aurc == pytest.approx((0 + 1 / 3 + 1 / 3 + 1 / 2) / 4)
    # Through (0, 0), (1/4, 0), (3/4, 1/4) and (1, 1/2).
    assert curve.augrc == pytest.approx(1 / 2 * 1 / 8 + 1 / 4 * 3 / 8)


def test_a_curve_takes_any_reject_marker():
    curve = im.reject_curve(["a", "b", "b"], [1, 2, 3], y_pred=["a", "b", "ask"], reject="ask")
    assert (curve.reject_rate.tolist(), curve.thresholds.tolist()) == ([1 / 3, 2 / 3], [1, 2])


def test_a_given_rule_is_stored_and_checks_what_it_was_made_for():
    rule = im.threshold_rule((0.2, 0.7), labels=["ok", "fraud"], scores="probability", reject="ask")
    assert (rule.thresholds, rule.limits, rule.confusion) == ((0.2, 0.7), {}, None)
    assert im.DecisionRule.from_json(rule.to_json()).predict([0.1, 0.2, 0.7]).tolist() == [
        "ok",
        "ask",
        "fraud",
    ]
    with pytest.raises(ValueError, match="57"):
        rule.predict([57])
    assert im.threshold_rule((20, 70), labels=[0, 1], scores="score").predict(57) == -1


@pytest.mark.parametrize(
    ("thresholds", "labels", "scores", "words"),
    [
        ((0.7, 0.2), 2, "score", "above the high"),
        ((0.2, math.nan), 2, "score", "NaN|nan"),
        ((0.5,), 2, "probability", "pass it twice"),
        ((20, 70), 2, "probability", "from 0 to 1"),
        ((0.2, 0.7), 3, "columns", r"\(threshold,\)"),
        ((0.2, 0.7), 3, "score", "two classes"),
        ((0.1, 0.2, 0.3), 3, "columns", "shape"),
        ((0.5,), 3, "logits", "scores must be one of"),
    ],
)
def test_thresholds_that_do_not_fit_are_refused(thresholds, labels, scores, words):
    with pytest.raises(ValueError, match=words):
        im.threshold_rule(thresholds, labels=range(labels), scores=scores)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("spread", [8, 100, 1e13])
def test_the_curve_ranks_logits_however_far_they_lead(spread, dtype):
    rng = np.random.default_rng(0)
    logits = rng.standard_normal((500, 5))
    y_true, logits = (
        (3 * logits + rng.gumbel(size=logits.shape)).argmax(axis=1),
        (spread * logits).astype(dtype),
    )
    ordered = np.sort(logits.astype("f8"), axis=1)
    log_odds = ordered[:, -1] - np.logaddexp.reduce(ordered[:, :-1], axis=1)
    want = im.reject_curve(y_true, log_odds, y_pred=logits.argmax(axis=1))
    curve = im.reject_curve(y_true, logits, from_logits=True)
    assert (len(curve.ni), curve.aurc) == (500, want.aurc)
    assert curve.selective_risk.tolist() == want.selective_risk.tolist()
    assert curve.thresholds == pytest.approx(1 / (1 + np.exp(-want.thresholds)), abs=1e-15)
    for threshold, first in zip(*np.unique(curve.thresholds, return_index=True), strict=True):
        rule = im.threshold_rule((threshold,), labels=range(5), scores="columns", from_logits=True)
        assert np.mean(rule.predict(logits) == -1) == curve.reject_rate[first]


def test_sure_rows_tie_whatever_the_order_of_their_columns_and_a_masked_row_is_the_surest():
    rows = [*itertools.permutations([90, 1.1, 0.3, -0.7, -2.9]), (0, *[-np.inf] * 4)]
    curve = im.reject_curve(np.argmax(rows, axis=1), rows, from_logits=True)
    assert curve.reject_rate.tolist() == [0, 120 / 121]
