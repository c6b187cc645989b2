"""The KL of float32 probabilities that nearly agree, where the plain sum would be rounding."""

import infometrics as im
import numpy as np
import pytest
from infometrics.testing import oracle, strategies
from miscalibrated import sigmoid, softmax


def nearby_logits(rows, classes, noise):
    rng = np.random.default_rng(0)
    logits = 3 * rng.standard_normal((rows, classes))
    return [each.astype("f4") for each in (logits, logits + noise * rng.standard_normal(logits.shape))]


def plain_sum(p, q):
    p, q = p.astype("f8"), q.astype("f8")
    return (p * np.log(p / q)).sum(axis=1)


def from_logits(*pair):
    return plain_sum(*(softmax(each.astype("f8")) for each in pair)).mean()


@pytest.mark.parametrize("noise", [3e-5, 1e-4, 1e-2])
@pytest.mark.parametrize(("rows", "classes"), [(5000, 2), (2000, 10), (500, 193), (500, 1000), (20, 50_257)])
def test_a_small_kl_of_probabilities_is_that_of_their_logits(rows, classes, noise):
    logits = nearby_logits(rows, classes, noise)
    want, (p, q) = from_logits(*logits), map(softmax, logits)
    assert im.kl_divergence(p, q) == pytest.approx(want, rel=1e-3)
    assert im.compare(None, p, q).kl.value == pytest.approx(want, rel=1e-3)
    assert im.kl_divergence(softmax(logits[0].astype("f8")), q) == pytest.approx(want, rel=1e-3)
    for layout in ("fortran", "strided"):
        assert im.kl_divergence(strategies.with_layout(p, layout), q) == im.kl_divergence(p, q)


def test_a_softmax_that_adds_its_classes_one_by_one_is_rounding_too():
    logits = nearby_logits(200, 5000, 1e-3)
    p, q = (softmax(np.asfortranarray(each)) for each in logits)
    assert abs(p.sum(axis=1, dtype="f8") - q.sum(axis=1, dtype="f8")).max() > 1.5e-6
    assert im.kl_divergence(p, q) == pytest.approx(from_logits(*logits), rel=1e-3)


def test_one_column_has_three_digits_too():
    logits = nearby_logits(5000, 2, 3e-5)
    p, q = (sigmoid(np.diff(each.astype("f8"))[:, 0]).astype("f4") for each in logits)
    assert im.compare(None, p, q).kl.value == pytest.approx(from_logits(*logits), rel=2e-3)


@pytest.mark.parametrize("noise", [1e-7, 1e-5, 1e-3, 0.5])
@pytest.mark.parametrize("classes", [2, 7, 300])
def test_each_row_has_three_digits_of_the_oracles(classes, noise):
    p, q = map(softmax, nearby_logits(12, classes, noise))
    want = oracle.kl_divergence(p, q, reduction="none")
    np.testing.assert_allclose(im.kl_divergence(p, q, reduction="none"), want, rtol=1e-3, atol=1e-14)


def test_a_row_that_the_scalar_path_takes_has_them_too():
    p, q = (np.pad(softmax(each), ((0, 0), (0, 1))) for each in nearby_logits(12, 5, 1e-4))
    q[:, -1] = -9.95e-5
    want = oracle.kl_divergence(p, q, reduction="none")
    np.testing.assert_allclose(im.kl_divergence(p, q, reduction="none"), want, rtol=1e-3, atol=1e-14)


@pytest.mark.parametrize("short_by", [1e-5, 1e-4, 5e-3])
@pytest.mark.parametrize("classes", [2, 1000])
def test_a_row_that_is_short_of_one_by_more_than_rounding_is_not_renormalised(classes, short_by):
    p, q = map(softmax, nearby_logits(50, classes, 1e-4))
    short = q * np.float32(1 - short_by)
    np.testing.assert_allclose(im.kl_divergence(p, short, reduction="none"), plain_sum(p, short), rtol=1e-3)
    assert im.kl_divergence(short, p) == 0


@pytest.mark.parametrize("short_by", np.linspace(1e-6, 4e-6, 7))
def test_the_oracle_agrees_on_the_way_from_rounding_to_a_shortfall(short_by):
    p = np.float32([[0.25, 0.75]])
    q = np.float32([[0.25 - short_by, 0.75]])
    assert im.kl_divergence(p, q) == pytest.approx(oracle.kl_divergence(p, q), rel=1e-3)


def test_zeros_and_subnormal_entries_add_nothing_unless_q_alone_rules_a_class_out():
    p = np.float32([[0.5, 0.5, 1e-31, 1e-44, *[0] * 5000]])
    assert im.kl_divergence(p, p) == 0
    assert im.kl_divergence(p, np.where(p < 1e-40, 0, p)) == np.inf


def test_float64_has_no_rounding_to_take_off():
    assert im.kl_divergence([[0.5, 0.5]], [[0.5, 0.5 - 1e-7]]) == pytest.approx(1e-7, rel=1e-6)


@pytest.mark.parametrize("least", [1e-19, 1e-21, 1e-38, 4e-39, 1e-45])
def test_the_steepest_ratios_do_not_overflow(least):
    p, q = np.float32([[0.9, 0.1]]), np.float32([[least, 1]])
    assert im.kl_divergence(p, q) == pytest.approx(plain_sum(p, q)[0], rel=1e-5)
