"""Calls with known answers, most of them kinds of fault that users have met in other libraries.

The values were computed apart from the product, in extended precision.
"""

from math import inf, nan

import infometrics as im
import numpy as np
import pytest

f16, f32 = np.float16, np.float32


def rejecting_one_of_the_small_class():
    matrix = im.ConfusionMatrix([[90, 0, 0], [0, 9, 1]])
    return [matrix.ni, matrix.ni_accepted, matrix.reject_rate]


# name: (call, value, relative tolerance)
VALUES = {
    "four-samples-base-10": (
        lambda: im.cross_entropy(
            [0, 1, 2, 1],
            [[0.33, 0.32, 0.35], [0.30, 0.36, 0.34], [0.37, 0.31, 0.32], [0.34, 0.33, 0.33]],
            base=10,
            reduction="none",
        ),
        [0.4814860601221125, 0.44369749923271273, 0.49485002168009395, 0.4814860601221125],
        1e-12,
    ),
    "four-samples-mean": (
        lambda: im.cross_entropy(
            np.eye(3)[[0, 1, 2, 1]],
            [[0.33, 0.32, 0.35], [0.30, 0.36, 0.34], [0.37, 0.31, 0.32], [0.34, 0.33, 0.33]],
        ),
        1.094602694940892,
        1e-12,
    ),
    "label-order": (
        lambda: im.cross_entropy(
            ["ok", "fraud", "ok"], [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3]], labels=["ok", "fraud"]
        ),
        0.22839300363692283,
        1e-12,
    ),
    "one-class-batch": (
        lambda: im.cross_entropy([1, 1], [[0.2, 0.8], [0.4, 0.6]]),
        0.3669845875401002,
        1e-12,
    ),
    "p-zero-float32": (lambda: im.binary_cross_entropy([1], f32([0])), inf, 1e-05),
    "p-zero-clipped": (
        lambda: im.binary_cross_entropy([1, 0], [0.0, 1.0], clip=1e-15),
        34.538776394910684,
        1e-12,
    ),
    "p-1e-12-float32": (lambda: im.binary_cross_entropy([1], f32([1e-12])), 27.631021119924352, 1e-05),
    "p-subnormal-float32": (lambda: im.binary_cross_entropy([1], f32([1e-45])), 103.27892990343184, 1e-05),
    "p-tiny-negative-class": (
        lambda: im.binary_cross_entropy([0], f32([1e-10])),
        1.0000000134014319e-10,
        1e-05,
    ),
    "p-just-above-one": (lambda: im.binary_cross_entropy([1, 1], [1.00001, 0.5]), 0.34657359027997264, 1e-12),
    "soft-labels": (
        lambda: im.cross_entropy([[0.5, 0.5, 0], [0.1, 0.8, 0.1]], [[0.5, 0.25, 0.25], [0.25, 0.5, 0.25]]),
        0.9357486937559261,
        1e-12,
    ),
    "zero-log-zero": (lambda: im.cross_entropy([[0.5, 0.5, 0]], [[0.5, 0.5, 0]]), 0.6931471805599453, 1e-12),
    "kl-masked-both": (
        lambda: im.kl_divergence([[1.0, -inf, 0.0]], [[0.0, -inf, 0.0]], from_logits=True),
        0.11094407167172736,
        1e-12,
    ),
    "entropy-near-degenerate": (
        lambda: im.ConfusionMatrix([[10**17, 0], [0, 1]]).target_entropy(),
        4.0143946580898777e-16,
        1e-12,
    ),
    "logits-1e4-wrong": (lambda: im.cross_entropy([1], f32([[1e4, 0]]), from_logits=True), 10000.0, 1e-05),
    "logits-30-float32": (
        lambda: im.cross_entropy([0], f32([[30, 0]]), from_logits=True),
        9.357622968839737e-14,
        1e-05,
    ),
    "logits-common-offset": (
        lambda: im.cross_entropy([2], f32([[3e7, 3e7, 3e7]]), from_logits=True),
        1.0986122886681098,
        1e-05,
    ),
    "logits-masked": (
        lambda: im.cross_entropy([0], f32([[1, -inf, 0]]), from_logits=True),
        0.3132616875182228,
        1e-05,
    ),
    "logits-masked-target": (
        lambda: im.cross_entropy([1], f32([[1, -inf, 0]]), from_logits=True),
        inf,
        1e-05,
    ),
    "soft-target-with-mask": (
        lambda: im.cross_entropy([[0.75, 0, 0.25]], f32([[1, -inf, 0]]), from_logits=True),
        0.5632616875182228,
        1e-05,
    ),
    "ignored-row-holds-nan": (
        lambda: im.cross_entropy([-100, 0], f32([[nan, nan], [1, 0]]), from_logits=True, ignore_index=-100),
        0.3132616875182228,
        1e-05,
    ),
    "bce-inf-right": (
        lambda: im.binary_cross_entropy([1, 0], f32([inf, -inf]), from_logits=True),
        0.0,
        1e-05,
    ),
    "bce-neg-17": (
        lambda: im.binary_cross_entropy([0], f32([-17]), from_logits=True),
        4.139937633089748e-08,
        1e-05,
    ),
    "class-weight-denominator": (
        lambda: im.cross_entropy(
            [0, 1, 1], [[2.0, 0.0], [0.0, 1.0], [1.0, 0.0]], from_logits=True, class_weight=[1, 5]
        ),
        0.7508677169295637,
        1e-12,
    ),
    "smoothing-weight-ignore": (
        lambda: im.cross_entropy(
            [0, -100, 1],
            [[2.0, 0.0], [0.0, 1.0], [1.0, 0.0]],
            from_logits=True,
            class_weight=[1, 5],
            label_smoothing=0.2,
            ignore_index=-100,
        ),
        1.1864504963406644,
        1e-12,
    ),
    "float16-mean-70000": (
        lambda: im.cross_entropy(np.zeros(70000, int), np.tile(f16([2, 0]), (70000, 1)), from_logits=True),
        0.1269280110429725,
        1e-05,
    ),
    "perplexity-overflow": (lambda: im.perplexity([1], [[800.0, 0.0]], from_logits=True), inf, 1e-12),
    "layout-fortran": (
        lambda: im.cross_entropy(
            [1, 2, 0], np.asfortranarray([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.25, 0.25, 0.5]])
        ),
        1.3999016926266423,
        1e-12,
    ),
    "layout-big-endian": (
        lambda: im.cross_entropy(
            np.array([1, 2, 0], ">i4"), np.array([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.25, 0.25, 0.5]], ">f8")
        ),
        1.3999016926266423,
        1e-12,
    ),
    "layout-zero-stride": (
        lambda: im.cross_entropy([1, 2, 0], np.broadcast_to([0.7, 0.2, 0.1], (3, 3))),
        1.422899316455626,
        1e-12,
    ),
    "cm-rejects-dropped": (
        lambda: im.confusion_matrix([0, 0, 1, 1, 1], [0, -1, 1, -1, -1], reject=-1).counts,
        [[1.0, 0.0, 1.0], [0.0, 1.0, 2.0]],
        1e-12,
    ),
    "cm-missing-is-reject": (
        lambda: im.confusion_matrix(["b", "a", "a"], ["b", None, "a"], labels=["b", "a"], reject=nan).counts,
        [[1.0, 0.0, 0.0], [0.0, 1.0, 1.0]],
        1e-12,
    ),
    "cm-one-class-present": (
        lambda: im.confusion_matrix([1, 1, 1], [1, 1, 1], labels=[0, 1]).counts,
        [[0.0, 0.0, 0.0], [0.0, 3.0, 0.0]],
        1e-12,
    ),
    "ni-one-small-class-error": (
        lambda: im.ConfusionMatrix([[90, 0, 0], [1, 9, 0]]).ni,
        0.8306480125404709,
        1e-12,
    ),
    "ni-one-small-class-reject": (rejecting_one_of_the_small_class, [1.0, 0.9291693111770147, 0.01], 1e-12),
    "ni-all-rejected": (lambda: im.ConfusionMatrix([[0, 0, 50], [0, 0, 50]]).ni, 0.0, 1e-12),
    "ni-one-true-class": (lambda: im.ConfusionMatrix([[42, 4, 4], [0, 0, 0]]).ni, nan, 1e-12),
    "mi-int64-product-silent": (
        lambda: im.ConfusionMatrix([[4 * 10**9, 10**9], [10**9, 4 * 10**9]]).mutual_information(),
        0.19274475702175742,
        1e-12,
    ),
    "mi-near-independent-1e8": (
        lambda: im.ConfusionMatrix([[100000010, 99999990], [99999990, 100000010]]).mutual_information(),
        5.000000000000009e-15,
        1e-12,
    ),
    "mi-exactly-independent": (
        lambda: im.ConfusionMatrix([[3003, 7007], [2931, 6839]]).mutual_information(),
        0.0,
        1e-12,
    ),
    "mi-weighted-table": (
        lambda: im.ConfusionMatrix([[2.9, 0.9], [0.9, 1.9]]).mutual_information(),
        0.10004809591741533,
        1e-12,
    ),
}

# name: (call, words that the message must hold)
ERRORS = {
    "strings-need-labels": (lambda: im.cross_entropy(["ok", "fraud"], [[0.9, 0.1], [0.2, 0.8]]), ["labels"]),
    "two-flat-arguments": (lambda: im.cross_entropy([0, 1], [0.3, 0.7]), ["binary_cross_entropy"]),
    "logits-as-probabilities": (
        lambda: im.cross_entropy([0, 1], [[0.5, 0.5], [2.5, -1.0]]),
        ["row 1", "from_logits"],
    ),
    "reject-code-becomes-class": (
        lambda: im.cross_entropy([0, 1, -1], [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]),
        ["row 2"],
    ),
    "p-nan": (lambda: im.binary_cross_entropy([1, 0], [0.5, nan]), ["row 1"]),
    "rows-not-normalised": (lambda: im.cross_entropy([0, 1], [[0.9, 0.9], [0.9, 0.9]]), ["row 0"]),
    "soft-target-negative": (
        lambda: im.cross_entropy([[2.0, -1.0]], f32([[3, 0]]), from_logits=True),
        ["row 0"],
    ),
    "logits-all-masked": (lambda: im.cross_entropy([0], f32([[-inf, -inf]]), from_logits=True), ["row 0"]),
    "logits-nan": (lambda: im.cross_entropy([0], f32([[1, nan, 0]]), from_logits=True), ["row 0"]),
    "all-ignored": (lambda: im.cross_entropy([-100], f32([[1, 0]]), from_logits=True, ignore_index=-100), []),
    "weight-negative": (
        lambda: im.binary_cross_entropy([0, 1], [0.1, 0.1], sample_weight=[2, -1]),
        ["row 1"],
    ),
    "masked-array": (
        lambda: im.binary_cross_entropy([1, 1, 0], np.ma.array([0.9, 0.01, 0.2], mask=[0, 1, 0])),
        [],
    ),
    "cm-unknown-decision": (
        lambda: im.confusion_matrix([0, 1, 2], [0, -1, 2], labels=[0, 1, 2]),
        ["row 1", "reject"],
    ),
    "cm-mixed-label-types": (lambda: im.confusion_matrix([0, 1, 1], ["0", "1", "1"]), []),
    "mi-negative-count": (lambda: im.ConfusionMatrix([[5, -1], [2, 4]]), []),
}


@pytest.mark.parametrize("name", VALUES)
def test_value(name):
    call, value, tolerance = VALUES[name]
    found = np.asarray(call(), dtype=float)
    assert found.shape == np.shape(value)
    np.testing.assert_allclose(found, value, rtol=tolerance, atol=0)


@pytest.mark.parametrize("name", ERRORS)
def test_error(name):
    call, words = ERRORS[name]
    with pytest.raises(ValueError) as raised:  # noqa: PT011
        call()
    assert [word for word in words if word not in str(raised.value)] == []
