"""The core's decisions on logits, against the float64 softmax that stored rules have always used."""

import math

import infometrics as im
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from infometrics.testing import strategies
from property_inputs import relaid, scores, wide
from rule_formulas import probabilities


def softmax(logits):
    return probabilities(np.ascontiguousarray(wide(logits)), from_logits=True)


def rule_at(threshold, classes):
    return im.threshold_rule((threshold,), labels=range(classes), scores="columns", from_logits=True)


def assert_decided_as_in_float64(logits, thresholds):
    shares = softmax(logits)
    for threshold in thresholds:
        rule = rule_at(threshold, logits.shape[1])
        expected = np.where(shares.max(axis=1) < threshold, -1, shares.argmax(axis=1)).tolist()
        assert rule.predict(logits).tolist() == expected
        assert [rule.predict(row) for row in logits[:4]] == expected[:4]
        assert rule.predict(logits[:1]).tolist() == expected[:1]


def around(confidence):
    near = [confidence * (1 + side * step) for side in (-1, 1) for step in (0, 3e-16, 1e-9, 1e-6, 1e-5, 1e-4)]
    return [min(threshold, 1) for threshold in near]


@given(st.data(), strategies.sizes(1, 6), strategies.sizes(3, 300))
def test_any_logits_in_any_dtype_and_layout(data, rows, classes):
    logits = relaid(data.draw, data.draw(scores((rows, classes), True, max_magnitude=np.inf)))
    assert_decided_as_in_float64(logits, [-math.inf, 0, 1, math.inf, *around(softmax(logits)[0].max())])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int16"])
@pytest.mark.parametrize(("classes", "spread"), [(3, 20), (17, 1), (1000, 4), (1000, 30), (50_257, 3)])
def test_rows_at_and_beside_the_threshold(dtype, classes, spread):
    logits = (np.random.default_rng(0).normal(size=(4, classes)) * spread).astype(dtype)
    assert_decided_as_in_float64(logits, [near for row in softmax(logits) for near in around(row.max())])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logits_that_round_to_one_probability_tie(dtype):
    logits = np.array([[0, 1e-20, -1], [1e-20, 0, -1], [-1, 2, 2], [0, 1e-13, -1], [-0.0, 0, -1]], dtype)
    assert rule_at(0.1, 3).predict(logits).tolist() == [0, 0, 1, 1, 0]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("threshold", [-math.inf, 0.5, 1])
@pytest.mark.parametrize("classes", [3, 16, 53])
def test_a_bad_logit_anywhere_is_an_error_that_names_its_row(dtype, threshold, classes):
    rule = rule_at(threshold, classes)
    for column, value in [
        (slice(None), -np.inf),
        *((k, bad) for k in range(classes) for bad in (np.nan, np.inf)),
    ]:
        logits = np.random.default_rng(0).normal(size=(3, classes)).astype(dtype)
        logits[2, column] = value
        with pytest.raises(ValueError, match="row 2"):
            rule.predict(logits)
        with pytest.raises(ValueError, match="y_score"):
            rule.predict(logits[2])


def test_leading_axes_no_rows_and_labels():
    rule = im.threshold_rule((0.6,), labels=["a", "b", "c"], scores="columns", from_logits=True)
    logits = np.array([[[0, 5, 0], [0, 0, 0]]], np.float32)
    assert rule.predict(logits).tolist() == [["b", "reject"]]
    assert [rule.predict(row) for row in logits[0]] == ["b", "reject"]
    assert rule.predict(np.empty((0, 3))).shape == (0,)
    rule.predict(logits[0, :1])[0] = "c"
    assert rule.predict(logits[0, :1]).tolist() == ["b"]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_a_tensor_is_decided_as_its_values_are(dtype):
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    values = np.random.default_rng(0).normal(size=(20, 40)) * 3
    logits, rule = torch.tensor(values, dtype=getattr(torch, dtype), requires_grad=True), rule_at(0.5, 40)
    expected = rule.predict(logits.detach().double().numpy()).tolist()
    assert rule.predict(logits).tolist() == [rule.predict(row) for row in logits] == expected
    assert [rule.predict(row).item() for row in logits[:, None]] == expected


@pytest.mark.parametrize("offset", [0, -300, 9e4, -9e4, 2e5])
@pytest.mark.parametrize("lead", [0, 15, 30])
def test_wide_logits_far_from_zero_are_decided_beside_the_threshold(offset, lead):
    logits = 3 * np.random.default_rng(0).standard_normal((20, 3000))
    logits[:, 77] += lead
    logits = (logits + offset).astype(np.float32)
    for row, doubles in enumerate(logits.astype(np.float64)):
        odds = np.exp(np.delete(doubles, doubles.argmax()) - doubles.max()).sum()
        for change in (1e-4, -1e-4, 3e-5, -3e-5):
            threshold = 1 / (1 + odds * (1 + change) + 1e-9 * change)
            rule = im.threshold_rule((threshold,), labels=range(3000), scores="columns", from_logits=True)
            assert rule.predict(logits[row]) == (doubles.argmax() if change > 0 else -1)
