"""Decision rules on extreme scores in every dtype and layout. Their optimality has tests of its own."""

import infometrics as im
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from infometrics.testing import oracle, strategies
from property_inputs import relaid, scores, some_of, wide

# Random scores carry no information, and the fit says so.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FEWER = settings(max_examples=settings().max_examples // 2)


@st.composite
def samples(draw):
    """Scores in any of the forms that a rule takes, on rows of at least two classes."""
    rows, classes = draw(strategies.sizes(2, 70)), draw(strategies.sizes(2, 9))
    y_true, y_pred = draw(strategies.decisions(rows, classes, rejects=False, layout="c"))
    y_true[:2] = 0, 1
    from_logits, form = draw(st.booleans()), draw(st.sampled_from(["columns", "second class", "confidence"]))
    call = {"y_true": y_true, "from_logits": from_logits}
    if form == "columns":
        call["y_score"] = draw(scores((rows, classes), from_logits, max_magnitude=np.inf))
    else:
        call["y_score"] = draw(
            strategies.binary_logits(rows) if from_logits else strategies.binary_probabilities(rows)
        )
        call |= {"y_true": y_true % 2} if form == "second class" else {"y_pred": y_pred, "from_logits": False}
    if draw(st.booleans()):
        call["sample_weight"] = draw(strategies.weights(rows, layout="c"))
        call["sample_weight"][:2] = call["sample_weight"].max()
    return {name: relaid(draw, value) if np.ndim(value) else value for name, value in call.items()}


def rows_of(call, rows):
    return {name: value[rows] if np.ndim(value) else value for name, value in call.items()}


@given(
    samples(),
    some_of(max_reject_rate=st.sampled_from([0, 0.1, 1 / 3, 1]), objective=st.just("ni_accepted")),
    st.booleans(),
)
@FEWER
def test_a_fitted_rule_decides_as_it_reports_within_its_budget(call, options, per_class):
    per_class &= "y_pred" not in call
    rule = im.fit_rule(**call, **options, per_class=per_class)
    assert rule.confusion.reject_rate <= options.get("max_reject_rate", 1)

    restored = im.DecisionRule.from_json(rule.to_json())
    counted = rows_of(call, wide(call.get("sample_weight", np.ones(len(call["y_true"])))) > 0)
    decisions = restored.predict(counted["y_score"], y_pred=counted.get("y_pred"))
    weights = counted.get("sample_weight")
    want = oracle.confusion_matrix(
        counted["y_true"], np.atleast_1d(decisions), labels=rule.labels, reject=-1, sample_weight=weights
    )
    assert rule.confusion.counts.tolist() == want.counts

    assert im.fit_rule(**rows_of(call, slice(None, None, -1)), **options, per_class=per_class) == rule


@given(samples())
@FEWER
def test_a_reject_curve_starts_at_the_plain_figures_and_stays_in_range(call):
    curve = im.reject_curve(**call)
    y_score = wide(call["y_score"])
    if "y_pred" in call:
        y_pred = call["y_pred"]
    else:
        y_pred = (
            y_score.argmax(axis=1) if y_score.ndim == 2 else y_score > (0 if call["from_logits"] else 0.5)
        )
    plain = oracle.confusion_matrix(call["y_true"], y_pred, sample_weight=call.get("sample_weight"))
    start = curve.reject_rate[0], curve.ni[0], curve.selective_risk[0]
    assert start == pytest.approx((0, plain.ni, plain.error_rate), rel=1e-9, abs=1e-12)
    assert (np.diff(curve.reject_rate) >= 0).all()
    for values in (curve.reject_rate, curve.ni, curve.selective_risk, np.array(curve.aurc)):
        assert ((values >= 0) & (values <= 1)).all()


@given(
    st.data(),
    strategies.probabilities(strategies.sizes(1, 20), strategies.sizes(2, 6), dtype="float64"),
    st.booleans(),
)
@FEWER
def test_a_bayes_rule_takes_the_cheapest_decision(data, probabilities, may_reject):
    classes = probabilities.shape[1]
    shape = classes, classes + may_reject
    chow = np.where(np.arange(shape[1]) < classes, 1 - np.eye(*shape), 0.3)
    costs = data.draw(
        st.just(chow) | strategies.weights(chow.size, dtype="float16").map(lambda w: wide(w).reshape(shape))
    )
    decisions = im.bayes_rule(costs).predict(probabilities)
    expected_costs = probabilities @ costs
    paid = expected_costs[np.arange(len(probabilities)), decisions]
    assert paid == pytest.approx(expected_costs.min(axis=1), abs=1e-12 * costs.max())
