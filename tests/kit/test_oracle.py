"""The oracle against values that were worked out without it."""

import decimal
import math
import subprocess
import sys
from math import inf, log, nan

import pytest
from infometrics.testing import oracle
from infometrics.testing.oracle import ConfusionMatrix, binary_cross_entropy, cross_entropy

LOGITS = {"from_logits": True}
THREE_ROWS = [[2.0, 0.0], [0.0, 1.0], [1.0, 0.0]]


def near(value):
    return pytest.approx(value, rel=4e-15, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    ("y_true", "y_score", "options", "value"),
    [
        (["ok", "bad"], [[0.5, 0.5], [0.75, 0.25]], {"labels": ["ok", "bad"], "base": 2}, 1.5),
        ([[0.5, 0.5, 0]], [[0.5, 0.5, 0]], {}, log(2)),
        ([0], [[-1e-5, 1.00001]], {}, inf),
        ([0], [[0.0, 1.0]], {"clip": 2**-10, "base": 2}, 10),
        ([0], [[0.5, 7.0]], {"validate": False}, log(2)),
        ([0], [[30.0, 0.0]], LOGITS, 9.357622968839737e-14),
        ([0], [[700.0, 0.0]], LOGITS, math.exp(-700)),
        ([2], [[1e300] * 3], LOGITS, log(3)),
        ([1], [[1.0, -inf]], LOGITS, inf),
        ([[0.75, 0, 0.25]], [[1, -inf, 0]], LOGITS, 0.5632616875182228),
        ([-100, 0], [[nan, nan], [1, 0]], {**LOGITS, "ignore_index": -100}, 0.3132616875182228),
        ([9, 0], [[nan, nan], [0.5, 0.5]], {"sample_weight": [0, 3], "reduction": "sum"}, 3 * log(2)),
        ([0, 1, 1], THREE_ROWS, {**LOGITS, "class_weight": [1, 5]}, 0.7508677169295637),
        (
            [0, -100, 1],
            THREE_ROWS,
            {**LOGITS, "class_weight": [1, 5], "label_smoothing": 0.2, "ignore_index": -100},
            1.1864504963406644,
        ),
        ([], [], {"reduction": "sum"}, 0),
    ],
)
def test_cross_entropy(y_true, y_score, options, value):
    assert cross_entropy(y_true, y_score, **options) == near(value)


def test_classes_on_a_middle_axis():
    y_score = [[[0.5, 0.25], [0.5, 0.75]], [[0.875, 1.0], [0.125, 0.0]]]
    assert cross_entropy([[0, 0], [1, 0]], y_score, axis=1, base=2, reduction="none") == [[1, 2], [3, 0]]


@pytest.mark.parametrize(
    ("y_true", "y_score", "options", "value"),
    [
        ([0], [1e-300], {}, 1e-300),
        ([1, 0], [0.0, 1.0], {"clip": 1e-15}, 34.538776394910684),
        ([1, 0], [inf, -inf], LOGITS, 0),
        ([0], [-17.0], LOGITS, 4.139937633089748e-08),
        (["b", "a"], [0.25, 0.25], {"labels": ["b", "a"], "reduction": "sum"}, log(16 / 3)),
        ([[1, 1], [1, 1]], [[0.5, 0.5], [0.25, 0.25]], {"sample_weight": [1, 3], "base": 2}, 1.75),
    ],
)
def test_binary_cross_entropy(y_true, y_score, options, value):
    assert binary_cross_entropy(y_true, y_score, **options) == near(value)


def test_entropy_divergence_and_perplexity():
    assert oracle.entropy([0.5, 0.25, 0.25, 0], base=2) == 1.5
    assert oracle.entropy([[600.0, 0.0]], **LOGITS) == near(601 * math.exp(-600))
    assert oracle.kl_divergence([[1, -inf, 0]], [[0, -inf, 0]], **LOGITS) == near(0.11094407167172736)
    assert oracle.kl_divergence([[0, -1e300]], [[0, -inf]], **LOGITS) == inf
    assert oracle.kl_divergence([[0.499, 0.499]], [[0.5, 0.5]]) == 0
    assert oracle.perplexity([0], [[0.25] * 4]) == near(4)
    assert oracle.perplexity([1], [[1e300, 0.0]], **LOGITS) == inf


@pytest.mark.parametrize(
    ("counts", "value"),
    [
        ([[4 * 10**9, 10**9], [10**9, 4 * 10**9]], 0.19274475702175742),
        ([[100000010, 99999990], [99999990, 100000010]], 5.000000000000009e-15),
        ([[2**60 + 1, 2**60 - 1], [2**60 - 1, 2**60 + 1]], 2.0**-121),
        ([[3003, 7007], [2931, 6839]], 0),
        ([[2.9, 0.9], [0.9, 1.9]], 0.10004809591741533),
    ],
)
def test_mutual_information(counts, value):
    assert ConfusionMatrix(counts).mutual_information() == near(value)


def test_matrix_with_rejects():
    matrix = oracle.confusion_matrix([0] * 90 + [1] * 10, [0] * 90 + [1] * 9 + [None], reject=nan)
    assert matrix.counts == [[90, 0, 0], [0, 9, 1]]
    assert (matrix.ni, matrix.reject_rate, matrix.accuracy, matrix.total) == (1, 0.01, 0.99, 100)
    assert matrix.ni_accepted == near(0.9291693111770147)
    assert matrix.conditional_entropy() == 0
    assert ConfusionMatrix([[10**17, 0], [0, 1]]).target_entropy() == near(4.0143946580898777e-16)
    assert math.isnan(oracle.normalized_information([0, 0], [0, 1]))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: cross_entropy([0, 1], [0.3, 0.7]), "binary_cross_entropy"),
        (lambda: cross_entropy([0, -1], [[0.5, 0.5]] * 2), "row 1"),
        (lambda: cross_entropy([0], [[0.9, 0.9]]), "sums to 1.8"),
        (lambda: cross_entropy([0], [[-inf, -inf]], **LOGITS), "row 0"),
        (lambda: cross_entropy([7], [[0.5, 0.5]], ignore_index=7), "no rows"),
        (lambda: binary_cross_entropy([0], [nan], **LOGITS), "row 0"),
        (lambda: binary_cross_entropy([0, 7], [0.1, 0.1], sample_weight=[2, -1], ignore_index=7), "row 1"),
        (lambda: oracle.confusion_matrix([0, 1], ["0", "1"]), "mix"),
        (lambda: oracle.confusion_matrix([0, 1], [0, 1], reject=1), "also a class"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_the_callers_decimal_context_has_no_effect():
    with decimal.localcontext(prec=3, traps=[decimal.Inexact, decimal.FloatOperation]):
        assert cross_entropy([0], [[0.123, 0.877]]) == near(-log(0.123))
        assert ConfusionMatrix([[1, 0], [0, 1]]).mutual_information() == near(log(2))


def test_the_oracle_needs_no_hypothesis():
    code = "import sys; sys.modules['hypothesis'] = None; from infometrics.testing import oracle"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
