"""Rules of least expected cost."""

import math

import infometrics as im
import numpy as np
import pytest


def test_two_class_thresholds():
    costs = [[0, 1.2, 0.2], [1, 0, 0.6]]
    assert im.bayes_rule(costs).thresholds == pytest.approx((1 / 3, 0.625), rel=1e-12)
    assert im.bayes_rule(costs, from_logits=True).thresholds == pytest.approx(
        (math.log(1 / 2), math.log(5 / 3))
    )
    assert im.bayes_rule([[0, 1], [9, 0]]).thresholds == (0.1, 0.1)
    assert im.bayes_rule([[0, 1, 0.7], [1, 0, 0.7]]).thresholds == (0.5, 0.5)


def test_chow_s_rule_is_one_threshold_and_accepts_on_a_tie():
    rule = im.bayes_rule(np.column_stack([1 - np.eye(3), [0.25] * 3]), labels=["a", "b", "c"])
    assert rule.thresholds == (0.75,)
    assert rule.predict([[0.1, 0.75, 0.15], [0.7, 0.2, 0.1]]).tolist() == ["b", "reject"]
    assert rule.confusion is rule.held_out is rule.implied_costs is None


@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.parametrize("classes", [2, 3, 5])
def test_every_decision_has_the_least_expected_cost(classes, from_logits):
    rng = np.random.default_rng(classes)
    p = np.vstack([rng.dirichlet(np.ones(classes), 60), np.eye(classes)])
    with np.errstate(divide="ignore"):
        scores = np.log(p) if from_logits else p
    for trial in range(200):
        costs = rng.integers(-1, 5, (classes, classes + trial % 2)).astype(float)
        if trial % 4 < 2:
            np.fill_diagonal(costs, -1)
        rule = im.bayes_rule(costs, from_logits=from_logits)
        risks = p @ costs
        assert risks[np.arange(len(p)), rule.predict(scores)] == pytest.approx(risks.min(axis=1), abs=1e-9)
        if classes == 2:
            second = scores[:, 1] - scores[:, 0] if from_logits else scores[:, 1]
            assert risks[np.arange(len(p)), rule.predict(second)] == pytest.approx(
                risks.min(axis=1), abs=1e-9
            )


def test_an_infinite_cost_binds_only_where_its_class_is_possible():
    rule = im.bayes_rule([[0, 1, 0.4], [math.inf, 0, 0.4]])
    assert rule.predict([0, 1e-300, 0.9]).tolist() == [0, -1, 1]


def test_implied_costs_give_back_nearly_the_fitted_rule_on_calibrated_scores():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 3, 100_000)
    y = rng.random(len(p)) < p
    for budget in (None, 0):
        rule = im.fit_rule(y, p, max_reject_rate=budget, objective="ni")
        assert im.bayes_rule(rule.implied_costs).thresholds == pytest.approx(rule.thresholds, abs=0.03)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: im.bayes_rule([0, 1]), "costs has shape"),
        (lambda: im.bayes_rule([[0, 1, 1, 1], [1, 0, 1, 1]]), "costs has shape"),
        (lambda: im.bayes_rule([[-1e308, 1e308], [1, 0]]), "costs: row 0"),
        (lambda: im.bayes_rule([[0, 1], [math.nan, 0]]), "costs: row 1"),
        (lambda: im.bayes_rule([[0, 1], [1, 0]], labels=["a", "b", "c"]), "labels has 3"),
        (lambda: im.bayes_rule([[0, 1], [1, 0]], labels=[-1, 1]), "reject"),
        (lambda: im.bayes_rule([[0, 1], [1, 0]]).predict([0.2, 3.0]), "row 1.*made for probabilities"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(ValueError, match=words):
        call()
