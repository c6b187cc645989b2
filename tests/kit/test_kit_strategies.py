"""The public strategies give valid input, reach the hard cases, and shrink to small ones."""

import inspect
import math

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st
from infometrics.testing import oracle, strategies


def wide(array):
    return array.astype(np.float64)


def example(strategy, condition, shrink=False):
    phases = [Phase.generate, Phase.shrink] if shrink else [Phase.generate]
    return find(strategy, condition, settings=settings(max_examples=1000, phases=phases))


@given(st.data(), strategies.probabilities(rounded=True) | strategies.logits().map(lambda x: [x]))
def test_scores_targets_and_weights_are_valid_together(data, scores):
    from_logits = isinstance(scores, list)
    y_score = scores[0] if from_logits else scores
    y_true = data.draw(strategies.hard_targets(y_score) | strategies.soft_targets(y_score))
    weights = data.draw(strategies.weights(len(y_score)))
    assert weights.any()
    assert oracle.cross_entropy(y_true[:3], y_score[:3], from_logits=from_logits) >= 0


@given(strategies.count_tables(max_total=1000) | strategies.count_tables(3, max_total=1))
def test_tables_keep_to_their_total(counts):
    assert counts.min() >= 0
    assert 1 <= counts.sum() <= 1000
    assert counts.shape[1] - counts.shape[0] in (0, 1)


@given(strategies.logits(300, 300, masks=False, max_magnitude=50))
@settings(max_examples=20)
def test_large_cases_pass_the_health_checks(logits):
    assert logits.shape == (300, 300)
    assert np.abs(wide(logits)).max() <= 50


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_each_float_type_gets_zeros_subnormals_and_masks(dtype):
    finfo = pytest.importorskip("ml_dtypes").finfo
    for scores in (strategies.probabilities(dtype=dtype), strategies.binary_probabilities(dtype=dtype)):
        found = example(scores, lambda p: ((wide(p) > 0) & (wide(p) < float(finfo(dtype).tiny))).any())
        assert found.dtype.name == dtype
        example(scores, lambda p: (p == 0).any())
    example(strategies.logits(dtype=dtype), lambda x: np.isneginf(wide(x)).any())
    example(strategies.logits(dtype=dtype), lambda x: wide(x).min() > 2e4)


def test_tables_are_huge_nearly_independent_and_partly_empty():
    tables = strategies.count_tables(st.integers(2, 3))
    assert example(tables, lambda t: t.sum() > 2**61).dtype.name == "int64"
    example(tables, lambda t: 0 < oracle.ConfusionMatrix(t).mutual_information() < 1e-25)
    example(tables, lambda t: not t.any(axis=1).all())


def test_cases_shrink_to_the_smallest():
    logits = example(strategies.logits(), lambda x: np.ptp(wide(x)) > 20, shrink=True)
    assert (logits.shape, logits.dtype, logits.flags.c_contiguous) == ((1, 2), np.float32, True)
    y_true, y_pred = example(strategies.decisions(), lambda pair: -1 in pair[1], shrink=True)
    assert (y_true.tolist(), y_pred.tolist()) == ([0], [-1])


IS_LAID_OUT = {
    "c": lambda a: a.flags.c_contiguous and a.flags.writeable,
    "fortran": lambda a: a.flags.f_contiguous,
    "sliced": lambda a: a.strides == (20, 4),
    "strided": lambda a: a.strides == (48, 8),
    "reversed": lambda a: a.strides == (-12, -4),
    "broadcast": lambda a: a.strides == (0, 4),
    "readonly": lambda a: not a.flags.writeable,
    "unaligned": lambda a: not a.flags.aligned,
    "swapped": lambda a: not a.dtype.isnative,
    "record": lambda a: a.strides == (15, 5),
}


@pytest.mark.parametrize("layout", strategies.LAYOUTS)
def test_a_layout_is_what_its_name_says_and_keeps_the_values(layout):
    assert IS_LAID_OUT[layout](strategies.with_layout(np.float32([[1, 2, 3]] * 2), layout))
    for shape in [(), (0,), (0, 3), (5,), (2, 3, 4)]:
        values = np.arange(math.prod(shape), dtype=np.int16).reshape(shape)
        moved = strategies.with_layout(values, layout)
        assert (moved.shape, moved.tolist()) == (shape, values.tolist())
        assert not np.shares_memory(moved, values)


def test_a_strategy_has_a_plain_signature_and_refuses_wrong_arguments_at_once():
    assert list(inspect.signature(strategies.weights).parameters) == ["rows", "dtype", "layout"]
    with pytest.raises(TypeError, match="colour"):
        strategies.logits(colour="red")
