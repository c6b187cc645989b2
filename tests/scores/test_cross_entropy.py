"""Shapes, options, messages and extreme values of the cross-entropy family, by example."""

import math
import re
from math import inf, log, nan

import infometrics as im
import numpy as np
import pytest

TRUTH, SCORES = [0, 1], [[0.8, 0.2], [0.4, 0.6]]
LOSSES = [-log(0.8), -log(0.6)]


def close(value):
    return pytest.approx(value, rel=1e-12, abs=0)


@pytest.fixture
def sequences():
    rng = np.random.default_rng(0)
    return rng.integers(7, size=(3, 5)), rng.standard_normal((3, 5, 7), np.float32)


def test_leading_axes_are_rows(sequences):
    labels, logits = sequences
    flat = im.cross_entropy(labels.ravel(), logits.reshape(-1, 7), from_logits=True, reduction="none")
    assert flat.dtype == np.float64
    for axis in range(3):
        moved = np.moveaxis(logits, -1, axis).copy()
        terms = im.cross_entropy(labels, moved, from_logits=True, reduction="none", axis=axis)
        assert terms.tolist() == flat.reshape(3, 5).tolist()


def test_a_shifted_view_needs_no_copy_to_be_right(sequences):
    labels, logits = sequences
    in_place = im.cross_entropy(labels[:, 1:], logits[:, :-1], from_logits=True)
    assert in_place == im.cross_entropy(labels[:, 1:].copy(), logits[:, :-1].copy(), from_logits=True)


def test_a_column_of_labels_and_a_single_row():
    assert im.cross_entropy([[0], [1]], SCORES, reduction="none").tolist() == close(LOSSES)
    assert im.cross_entropy(1, SCORES[1]) == close(LOSSES[1])
    assert im.entropy([0.5, 0.5], base=2) == close(1)


def test_weights_repeat_only_along_axes_of_length_one(sequences):
    labels, logits = sequences
    by_sequence = np.array([[1.0], [0.0], [2.5]])
    whole = np.broadcast_to(by_sequence, labels.shape)
    found = im.cross_entropy(labels, logits, from_logits=True, sample_weight=by_sequence)
    assert found == im.cross_entropy(labels, logits, from_logits=True, sample_weight=whole)
    with pytest.raises(ValueError, match=r"sample_weight has shape \(3,\)"):
        im.cross_entropy(labels, logits, from_logits=True, sample_weight=by_sequence[:, 0])


def test_a_multi_label_row_may_have_one_weight():
    terms = im.binary_cross_entropy([[1, 0], [0, 1]], SCORES, sample_weight=[2, 0], reduction="none")
    np.testing.assert_allclose(terms, [[-2 * log(0.8), -2 * log(0.8)], [0, 0]], rtol=1e-12)


def test_no_rows():
    labels, scores = np.zeros(0, int), np.zeros((0, 3))
    assert im.cross_entropy(labels, scores, reduction="sum") == 0
    assert im.cross_entropy(labels, scores, reduction="none").shape == (0,)
    with pytest.raises(ValueError, match="no rows"):
        im.cross_entropy(labels, scores)


def test_reductions_give_python_floats():
    assert {type(im.cross_entropy(TRUTH, SCORES, reduction=how)) for how in ("mean", "sum")} == {float}


@pytest.mark.parametrize("scale", [5e-324, 1e-310, 1e-200, 1e200, 1.7e308])
def test_a_mean_does_not_depend_on_the_scale_of_its_weights(scale):
    logits = [[0.0, 30.0], [0.0, 5.0]]
    plain = im.cross_entropy(TRUTH, logits, from_logits=True)
    for name in ("sample_weight", "class_weight"):
        assert im.cross_entropy(TRUTH, logits, from_logits=True, **{name: [scale, scale]}) == close(plain)


def test_losses_beyond_the_range_of_their_dtype():
    assert im.cross_entropy([1], np.float32([[3e38, -3e38]]), from_logits=True) == pytest.approx(6e38)
    assert im.cross_entropy([[0.75, 0.25]], [[1e308, -1e308]], from_logits=True) == close(5e307)
    assert im.cross_entropy([1] * 4, [[1e308, 0]] * 4, from_logits=True) == 1e308


def test_a_mask_of_the_lowest_float_is_finite_under_smoothing():
    lowest = np.finfo(np.float32).min
    logits = np.float32([[0, lowest, lowest, lowest]])
    found = im.cross_entropy([0], logits, from_logits=True, label_smoothing=0.5)
    assert found == pytest.approx(-float(lowest) * 3 / 8)


def test_a_divergence_sees_a_class_whose_probability_underflows():
    p = np.float32([0, -200])
    assert im.kl_divergence(p, np.float32([0, -inf]), from_logits=True) == inf
    found = im.kl_divergence(np.float32([0, -88]), np.float32([0, -3e38]), from_logits=True)
    assert found == pytest.approx(math.exp(-88) * 3e38, rel=1e-5)


@pytest.mark.parametrize("width", [65, 4096, 262_144])
def test_a_divergence_whose_terms_cancel_keeps_its_bound(width):
    # q is uniform but for a spike that holds 1% of its mass, so its partition is far from p's.
    q = np.zeros(width, np.float32)
    q[width // 2] = log(0.01 * width + 1)
    spike = float(q.max())
    exact = math.log1p(math.expm1(spike) / width) - spike / width
    assert abs(im.kl_divergence(np.zeros_like(q), q, from_logits=True) - exact) <= 1e-5 * exact + 2e-6


@pytest.mark.parametrize(("dtype", "bound"), [(np.float32, 1e-5), (np.float64, 1e-12)])
def test_the_error_does_not_grow_with_the_columns(dtype, bound):
    width = 2**24
    logits = np.full(width, -20.3, dtype)
    logits[0] = 0
    exact = math.log1p((width - 1) * math.exp(logits[1]))
    assert im.cross_entropy(0, logits, from_logits=True) == pytest.approx(exact, rel=bound, abs=0)


def test_too_many_columns_are_refused_unread():
    with pytest.raises(ValueError, match="limit is 16777216"):
        im.entropy(np.broadcast_to(np.float32(0), (1, 10**12)), from_logits=True)


def test_unvalidated_rows_are_checked_only_where_they_are_read():
    assert im.cross_entropy([0], [[0.5, nan, 7]], validate=False) == close(log(2))
    with pytest.raises(ValueError, match="row 0, column 2 is 7"):
        im.cross_entropy([2], [[0.5, nan, 7]], validate=False)


def test_the_first_bad_row_is_named_whatever_is_wrong_with_it():
    labels, scores, weights = np.zeros(2000, int), np.full((2000, 2), 0.5), np.ones(2000)
    for row, name, array in [
        (1500, "y_true", labels),
        (1400, "y_score", scores),
        (600, "sample_weight", weights),
    ]:
        array[row] = -3
        with pytest.raises(ValueError, match=f"{name}: row {row}.* -3"):
            im.cross_entropy(labels, scores, sample_weight=weights)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: im.cross_entropy([0, 1, 0], SCORES), "y_true has shape (3,), but y_score of shape (2, 2)"),
        (lambda: im.cross_entropy(TRUTH, SCORES, labels=[0, 1, 2]), "labels lists 3 classes"),
        (lambda: im.cross_entropy([0], np.float32([[0.3, 1.1]])), "y_score: row 0, column 1 is 1.1,"),
        (lambda: im.cross_entropy([0], [[0.3, 0.3]]), "y_score: row 0 sums to 0.6"),
        (lambda: im.cross_entropy([[1, 1]], [[0.5, 0.5]]), "use binary_cross_entropy"),
        (lambda: im.cross_entropy([0], [[0, inf]], from_logits=True), "column 1 is inf"),
        (lambda: im.binary_cross_entropy([[0, 1], [1, 0]], [[0, 1], [1, 2.0]]), "row 1, column 1 is 2.0"),
        (lambda: im.binary_cross_entropy([-1, 1], [0.5, 0.5]), "labels=(negative, positive)"),
        (lambda: im.binary_cross_entropy(TRUTH, SCORES), "use cross_entropy"),
        (lambda: im.kl_divergence(SCORES, SCORES[:1]), "p has shape (2, 2) and q (1, 2)"),
        (lambda: im.kl_divergence(SCORES, [[1, 0], [nan, 1]]), "q: row 1"),
        (lambda: im.cross_entropy(np.eye(2), SCORES, ignore_index=0), "sample_weight of 0"),
        (lambda: im.entropy([[2.0, -1.0]]), "p: row 0"),
    ],
)
def test_messages(call, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        call()


@pytest.mark.parametrize(
    ("name", "bad_values", "bad_types"),
    [
        ("base", [1, 0, -2, nan, inf, 10**400], ["2", None]),
        ("clip", [1, -1e-9, nan], ["auto"]),
        ("label_smoothing", [-0.1, 1.1, nan], [None]),
        ("axis", [2, -3, 10**30], [1.0, None]),
        ("threads", [0, -1], [1.5, "2"]),
        ("reduction", ["avg", None], []),
        ("from_logits", [], ["no", None]),
        ("class_weight", [[1], [1, -1], [1, nan], {5: 1}], [["a", "b"]]),
    ],
)
def test_bad_options_are_named(name, bad_values, bad_types):
    for error, options in [(ValueError, bad_values), (TypeError, bad_types)]:
        for option in options:
            with pytest.raises(error, match=name):
                im.cross_entropy(TRUTH, SCORES, **{name: option})
