"""Confidence thresholds, per-class rules and reject curves."""

import json
import math

import infometrics as im
import numpy as np
import pytest
import rule_oracle as oracle
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("ignore:.*(carries no information|the wrong way)")


def softmax(logits):
    scaled = np.exp(logits - logits.max(axis=1, keepdims=True))
    return scaled / scaled.sum(axis=1, keepdims=True)


def imbalanced(seed, rows=600, priors=(0.85, 0.1, 0.04, 0.01), signal=2.0):
    """Classes and their calibrated probabilities."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(priors), rows, p=priors)
    features = rng.normal(size=(rows, len(priors))) + signal * np.eye(len(priors))[y]
    return y, softmax(signal * features + np.log(priors))


@st.composite
def decided_rows(draw):
    y = [0, 1, *draw(st.lists(st.integers(0, 3), max_size=20))]

    def column(values):
        return st.lists(values, min_size=len(y), max_size=len(y))

    confidence = column(st.integers(0, 6).map(float) | st.floats(allow_nan=False))
    weights = st.none() | column(st.integers(1, 40).map(lambda eighths: eighths / 8))
    return y, draw(column(st.integers(0, 3))), draw(confidence), draw(weights)


@settings(max_examples=150)
@given(decided_rows(), st.sampled_from([None, 0, 0.1, 0.25, 0.6]), st.sampled_from(["ni", "ni_accepted"]))
def test_the_confidence_threshold_is_the_best_and_rejects_least(rows, budget, objective):
    y, y_pred, confidence, weights = rows
    options = {"max_reject_rate": budget, "objective": objective}
    rule = im.fit_rule(y, confidence, y_pred=y_pred, labels=range(4), sample_weight=weights, **options)
    best = oracle.best_confidence_threshold(4, y, y_pred, confidence, weights, **options)
    assert getattr(rule.confusion, objective) == pytest.approx(best.value, abs=1e-12)
    assert rule.confusion.reject_rate == best.reject_rate
    columns = [4 if d == -1 else d for d in rule.predict(confidence, y_pred=y_pred)]
    assert rule.confusion.counts.tolist() == oracle.tabulate(4, y, columns, weights)


def test_columns_give_the_rule_of_the_highest_class_and_its_probability():
    y, p = imbalanced(0)
    rule, by_hand = im.fit_rule(y, p), im.fit_rule(y, p.max(axis=1), y_pred=p.argmax(axis=1))
    assert (rule.thresholds, rule.confusion) == (by_hand.thresholds, by_hand.confusion)
    from_logits = im.fit_rule(y, np.log(p) + 700, from_logits=True)
    assert from_logits.confusion == rule.confusion
    assert from_logits.thresholds == pytest.approx(rule.thresholds)


def test_rows_that_y_pred_rejects_stay_rejected_and_use_the_budget():
    y, y_pred = list("aabbab"), ["a", "a", "b", "b", "reject", "a"]
    confidence = [0.9, 0.8, 0.9, 0.8, 0.99, 0.1]
    assert im.fit_rule(y, confidence, y_pred=y_pred).confusion.counts.tolist() == [[2, 0, 1], [0, 2, 1]]
    rule = im.fit_rule(y, confidence, y_pred=y_pred, max_reject_rate=0.2)
    assert rule.predict(confidence, y_pred=y_pred).tolist() == y_pred
    with pytest.raises(ValueError, match="y_pred already rejects"):
        im.fit_rule(y, confidence, y_pred=y_pred, max_reject_rate=0.1)


def test_where_y_pred_rejects_every_row_the_rule_adds_no_threshold():
    rule = im.fit_rule(list("abc"), [0.1, 0.2, 0.3], y_pred=["reject"] * 3, objective="ni")
    assert rule.thresholds == (-math.inf,)
    assert rule.confusion.reject_rate == 1


def is_well_named(matrix):
    rates = matrix.counts[:, :-1] / np.maximum(matrix.counts.sum(axis=1, keepdims=True), 1)
    return (rates.diagonal() >= rates.max(axis=0)).all()


@pytest.mark.parametrize("objective", ["ni", "ni_accepted"])
@pytest.mark.parametrize("budget", [None, 0, 0.05])
@pytest.mark.parametrize("decimals", [2, 15])
def test_per_class_beats_the_plain_rule_within_budget_and_keeps_names(objective, budget, decimals):
    for seed in range(3):
        y, p = imbalanced(seed)
        p = p.round(decimals)
        options = {"max_reject_rate": budget, "objective": objective}
        plain, rule = im.fit_rule(y, p, **options), im.fit_rule(y, p, per_class=True, **options)
        assert getattr(rule.confusion, objective) > getattr(plain.confusion, objective)
        assert budget is None or rule.confusion.reject_rate <= budget
        assert is_well_named(rule.confusion)
        assert im.confusion_matrix(y, rule.predict(p), reject=-1) == rule.confusion
        assert len(rule.thresholds) == 4


def test_per_class_does_not_lend_a_useless_class_s_column_to_another():
    # Class 2's score is noise, but it is high on some rows of class 1 that look like class 0.
    y = [0] * 10 + [1] * 10 + [2]
    p = [[0.8, 0.15, 0.05]] * 10 + [[0.1, 0.85, 0.05]] * 5 + [[0.64, 0.12, 0.24]] * 5 + [[0.8, 0.15, 0.05]]
    rule = im.fit_rule(y, p, per_class=True, max_reject_rate=0)
    assert rule.confusion.counts[:, 2].sum() == 0
    misnamed = im.confusion_matrix(y, [0] * 10 + [1] * 5 + [2] * 5 + [0])
    assert misnamed.ni > rule.confusion.ni


def test_per_class_decides_as_its_json_says():
    y, p = imbalanced(4)
    rule = im.fit_rule(y, p, per_class=True)
    chosen = (p * json.loads(rule.to_json())["rule"]["weights"]).argmax(axis=1)
    rejected = p[np.arange(len(p)), chosen] < np.array(rule.thresholds)[chosen]
    assert rule.predict(p).tolist() == np.where(rejected, -1, chosen).tolist()


def test_the_curve_has_a_point_for_each_distinct_confidence():
    y, p = imbalanced(5, rows=200)
    y_pred, confidence = p.argmax(axis=1), p.max(axis=1).round(2)
    weights = np.random.default_rng(5).random(200)
    curve = im.reject_curve(y, confidence, y_pred=y_pred, sample_weight=weights)
    matrices = [
        im.confusion_matrix(y, np.where(confidence < level, -1, y_pred), reject=-1, sample_weight=weights)
        for level in np.unique(confidence)
    ]
    for name in ("reject_rate", "ni", "selective_risk"):
        assert getattr(curve, name) == pytest.approx([getattr(m, name) for m in matrices], abs=1e-13)
    assert curve.aurc == pytest.approx(np.diff(curve.reject_rate, append=1) @ curve.selective_risk)


def test_aurc_is_the_mean_risk_over_the_most_confident_rows():
    y, p = imbalanced(6)
    wrong = (p.argmax(axis=1) != y)[np.argsort(-p.max(axis=1))]
    curve = im.reject_curve(y, p)
    assert curve.aurc == pytest.approx((wrong.cumsum() / np.arange(1, len(y) + 1)).mean(), rel=1e-12)
    assert curve.ni.max() == pytest.approx(im.fit_rule(y, p).confusion.ni, rel=1e-12)


def test_aurc_is_1_if_every_weighted_row_is_wrong():
    weights = [1.7896958946, 1.7896958946, 1.7896958946, 0.1813141054]
    for scale in np.linspace(1, 2, 50):
        curve = im.reject_curve([0, 1, 0, 0], [0.9, 0.05, 0.8, 0.7], sample_weight=np.power(weights, scale))
        assert 1 - 1e-15 < curve.aurc <= 1


def test_a_two_class_curve_is_the_same_from_every_form_of_score():
    y, p = imbalanced(7, priors=(0.7, 0.3), signal=1.0)
    expected = im.reject_curve(y, p)
    for curve in (
        im.reject_curve(y, p[:, 1]),
        im.reject_curve(y, np.log(p), from_logits=True),
        im.reject_curve(y, np.log(p[:, 1] / p[:, 0]), from_logits=True),
    ):
        assert curve.ni.tolist() == expected.ni.tolist()
    with pytest.raises(ValueError, match="from_logits=True"):
        im.reject_curve(y, 5 * p[:, 1])


def test_a_curve_of_one_class_has_risks_but_no_ni():
    with pytest.warns(RuntimeWarning, match="undefined"):
        curve = im.reject_curve([1, 1], [0.4, 0.9])
    assert curve.selective_risk.tolist() == [0.5, 0.0]
    assert all(map(math.isnan, curve.ni))
