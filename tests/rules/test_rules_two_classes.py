"""The two-class search against brute force."""

import math
from fractions import Fraction

import infometrics as im
import numpy as np
import pytest
import rule_oracle as oracle
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("ignore:y_score (carries no|runs the wrong)")

SCORES = st.integers(0, 7).map(float) | st.floats(allow_nan=False)
BUDGETS = st.sampled_from([None, 0, 0.1, 0.2, 0.25, 0.3, 0.5, 1]) | st.floats(0, 1)
OBJECTIVES = st.sampled_from(["ni", "ni_accepted"])


@st.composite
def problems(draw, weight):
    y = [0, 1, *draw(st.lists(st.integers(0, 1), max_size=12))]
    scores = draw(st.lists(SCORES, min_size=len(y), max_size=len(y)))
    return y, scores, draw(st.none() | st.lists(weight, min_size=len(y), max_size=len(y)))


def exact_table(rule, y, scores, weights):
    return oracle.tabulate(2, y, [2 if d == -1 else d for d in rule.predict(scores)], weights)


@settings(max_examples=200)
@given(problems(st.integers(1, 40).map(lambda eighths: eighths / 8)), BUDGETS, OBJECTIVES)
def test_the_rule_is_the_best_ordered_one_and_rejects_least(problem, budget, objective):
    y, scores, weights = problem
    options = {"max_reject_rate": budget, "objective": objective}
    rule = im.fit_rule(y, scores, sample_weight=weights, **options)
    best = oracle.best_bands(y, scores, weights, **options)
    assert getattr(rule.confusion, objective) == pytest.approx(best.value, abs=1e-12)
    assert rule.confusion.reject_rate == best.reject_rate
    table = exact_table(rule, y, scores, weights)
    assert oracle.is_ordered(table)
    assert rule.confusion.counts.tolist() == table


@settings(max_examples=100)
@given(problems(st.floats(1e-9, 1e9)), BUDGETS, OBJECTIVES)
def test_weights_of_any_size(problem, budget, objective):
    y, scores, weights = problem
    rule = im.fit_rule(y, scores, sample_weight=weights, max_reject_rate=budget, objective=objective)
    # A rule within rounding of the budget may fall on either side of it.
    safe_budget = budget and budget * (1 - 1e-14)
    best = oracle.best_bands(y, scores, weights, max_reject_rate=safe_budget, objective=objective)
    table = exact_table(rule, y, scores, weights)
    assert oracle.objective_value(table, objective) >= best.value - 1e-12
    assert budget is None or rule.confusion.reject_rate <= budget


def brute_force(y, scores, weights, budget, objective):
    """The best value over every pair of cuts within the budget, one band width at a time."""
    groups = np.unique(scores, return_inverse=True)[1]
    first, second = (
        np.append(0, np.bincount(groups, weights * (y == c)).cumsum()) / weights.sum() for c in (0, 1)
    )
    priors = first[-1], second[-1]

    def information(a, b):
        with np.errstate(all="ignore"):
            return sum(
                np.where(m > 0, m * np.log(m / (p * (a + b))), 0) for m, p in zip((a, b), priors, strict=True)
            )

    below, above = information(first, second), information(priors[0] - first, priors[1] - second)
    with np.errstate(invalid="ignore"):
        share_below = second / (first + second)
        share_above = (priors[1] - second) / (priors[0] - first + priors[1] - second)
    best = (below + above)[share_below <= share_above].max()
    for width in range(1, len(first)):
        a, b = first[width:] - first[:-width], second[width:] - second[:-width]
        affordable = a + b <= budget + 1e-12
        if not affordable.any():
            break
        share = b / (a + b)
        low = np.flatnonzero(affordable & (share_below[:-width] <= share) & (share <= share_above[width:]))
        middle = information(a[low], b[low]) if objective == "ni" else 0
        best = np.max(below[low] + middle + above[low + width], initial=best)
    return best / -sum(p * math.log(p) for p in priors)


@pytest.mark.parametrize(
    ("rows", "prior", "signal", "weighted", "budget", "objective", "tolerance"),
    [
        (4096, 0.5, 0.0, False, 0.1, "ni", 1e-12),
        (4096, 0.3, 1.0, True, 0.2, "ni", 1e-12),
        (4096, 0.02, 2.0, False, 0.03, "ni_accepted", 1e-12),
        (20_000, 0.5, 1.5, False, 0.05, "ni", 1e-4),
        (20_000, 0.1, 0.3, True, 0.02, "ni", 1e-4),
        (20_000, 0.02, 2.0, False, 0.02, "ni_accepted", 1e-4),
    ],
)
def test_a_budget_on_many_distinct_scores(rows, prior, signal, weighted, budget, objective, tolerance):
    rng = np.random.default_rng(rows)
    y = (rng.random(rows) < prior).astype(int)
    scores = rng.normal(size=rows) + signal * y
    weights = rng.lognormal(size=rows) if weighted else np.ones(rows)
    rule = im.fit_rule(
        y, scores, sample_weight=weights if weighted else None, max_reject_rate=budget, objective=objective
    )
    shortfall = brute_force(y, scores, weights, budget, objective) - getattr(rule.confusion, objective)
    assert -1e-12 <= shortfall <= tolerance
    assert rule.confusion.reject_rate <= budget


@pytest.mark.parametrize("objective", ["ni", "ni_accepted"])
def test_a_budget_where_too_many_rules_are_nearly_the_best_to_try_them_all(objective):
    y, scores = np.tile([0, 1], 10_000), np.linspace(-3, 3.3, 10_000).repeat(2)
    weights = np.where(y, 0.1, 0.9) * np.exp(-0.5 * (scores - 0.3 * y) ** 2)
    rule = im.fit_rule(y, scores, sample_weight=weights, max_reject_rate=0.1, objective=objective)
    shortfall = brute_force(y, scores, weights, 0.1, objective) - getattr(rule.confusion, objective)
    assert -1e-12 <= shortfall <= 1e-4
    assert rule.confusion.reject_rate <= 0.1


@pytest.mark.parametrize(
    ("y", "budget", "ni"),
    [
        pytest.param([0, 0, 0, 1, 0, 1, 0, 1], 0.25, 0.37726345043350196, id="a budget leaves the hull"),
        pytest.param([0, 0, 1, 1, 0, 1], None, 0.5408520829727552, id="bands stay ordered"),
        pytest.param([0, 0, 1, 0, 1], None, 0.5880325916843805, id="coordinate ascent gets stuck"),
    ],
)
def test_known_optima(y, budget, ni):
    assert im.fit_rule(y, np.arange(len(y)), max_reject_rate=budget).confusion.ni == pytest.approx(
        ni, rel=1e-12
    )


def test_thresholds_are_not_on_a_grid():
    rule = im.fit_rule([0, 0, 0, 1, 1, 1], [0.01, 0.995, 0.996, 0.997, 0.998, 0.9999])
    assert rule.predict([0.01, 0.996, 0.997]).tolist() == [0, 0, 1]
    assert rule.thresholds == pytest.approx((0.9965, 0.9965))


def test_a_budget_can_be_spent_to_the_last_row():
    # 0.29 * 100 is just below 29.
    y = [0] * 35 + [1, 0] * 14 + [1] + [1] * 36
    scores = [0] * 35 + [1] * 29 + [2] * 36
    assert im.fit_rule(y, scores, max_reject_rate=0.29).confusion.reject_rate == 0.29


def test_rounded_weights_never_pass_the_budget():
    y, scores = [0, 0, 0, 0, 1, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 1, 2, 2, 2]
    for weight in np.random.default_rng(0).random(60):
        assert (
            im.fit_rule(y, scores, sample_weight=[weight] * 10, max_reject_rate=0.3).confusion.reject_rate
            <= 0.3
        )


def test_scores_that_tell_nothing_decide_the_larger_class():
    assert im.fit_rule([0, 0, 1], [5, 5, 5]).predict([-1e300, 5, 1e300]).tolist() == [0, 0, 0]
    assert im.fit_rule([0, 1, 1], [5, 5, 5]).predict([-1e300, 5, 1e300]).tolist() == [1, 1, 1]


def test_two_columns_give_the_rule_of_the_second():
    rng = np.random.default_rng(1)
    y = rng.integers(0, 2, 300)
    logits = rng.normal(size=(300, 2)) + np.eye(2)[y]
    margin = logits[:, 1] - logits[:, 0]
    p = 1 / (1 + np.exp(-margin))
    by_columns = im.fit_rule(y, np.stack([1 - p, p], axis=1))
    assert by_columns.thresholds == im.fit_rule(y, p).thresholds
    assert by_columns.predict(p).tolist() == im.fit_rule(y, p).predict(np.stack([1 - p, p], axis=1)).tolist()
    by_logits = im.fit_rule(y, logits, from_logits=True, per_class=True)
    assert by_logits.thresholds == im.fit_rule(y, margin).thresholds
    assert by_logits.confusion == by_columns.confusion


def test_the_oracle_on_a_table_worked_by_hand():
    table = [[Fraction(1), Fraction(0), Fraction(1)], [Fraction(0), Fraction(1), Fraction(1)]]
    assert oracle.objective_value(table, "ni") == pytest.approx(0.5)
    assert oracle.is_ordered(table)
    assert not oracle.is_ordered(table[::-1])
    assert oracle.best_bands([0, 0, 1, 1], [0, 1, 1, 2]) == pytest.approx((0.5, 0.5))
