"""Under its own convention a peer passes; without it, the checks find where the peer differs."""

import math
import re
import warnings

import numpy as np
import pytest
from infometrics import testing

pytestmark = pytest.mark.usefixtures("no_advice")

QUICK = {"seed": 0, "max_examples": 25, "max_classes": 9}


def values_in_failure(check, fn, **options):
    with pytest.raises(AssertionError) as caught:
        check(fn, seed=0, max_classes=4, max_examples=100, **options)
    return [float(re.search(rf"{name}: +(\S+)", str(caught.value))[1]) for name in ("expected", "given")]


@pytest.fixture(scope="module")
def metrics():
    return pytest.importorskip("sklearn.metrics")


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="PyTorch is a large download; install the `peers` group")


def test_sklearn_passes_under_its_convention(metrics):
    assert testing.check_cross_entropy(metrics.log_loss, convention="sklearn", **QUICK) is None
    assert testing.check_binary_cross_entropy(metrics.log_loss, convention="sklearn", **QUICK) is None
    assert (
        testing.check_normalized_information(metrics.homogeneity_score, convention="sklearn", **QUICK) is None
    )


def test_sklearn_is_found_to_clip(metrics):
    def log_loss(y_true, y_score):
        return metrics.log_loss(y_true, y_score, labels=range(y_score.shape[1]))

    expected, given = values_in_failure(testing.check_cross_entropy, log_loss, dtypes=["float64"])
    assert given != expected
    assert given <= -math.log(2.0**-52)


def test_the_verdict_on_sklearns_huge_tables_is_true(metrics):
    """Its products of totals overflow int64. A release that mends this must pass instead."""

    def mutual_information(counts):
        return metrics.mutual_info_score(None, None, contingency=counts)

    with warnings.catch_warnings(action="ignore"):
        is_mended = mutual_information(np.eye(2, dtype=np.int64) * 2**61) == pytest.approx(math.log(2))
        is_mended &= mutual_information(np.eye(2, dtype=np.int64) * 3 * 2**30) == pytest.approx(math.log(2))
    if is_mended:
        testing.check_mutual_information(mutual_information, convention="sklearn", **QUICK)
    else:
        expected, given = values_in_failure(
            testing.check_mutual_information, mutual_information, convention="sklearn"
        )
        assert not abs(given - expected) < 1e-6
    small = testing.Convention(max_total=3 * 10**9, information_atol=1e-12)
    testing.check_mutual_information(mutual_information, convention=small, **QUICK)


def on_tensors(torch, loss, float_targets=False):
    def fn(y_true, y_score):
        return loss(
            torch.from_numpy(y_score),
            torch.from_numpy(y_true.astype(y_score.dtype) if float_targets else y_true),
        )

    return fn


def test_torch_passes_under_its_convention(torch):
    losses, options = torch.nn.functional, {"convention": "torch", **QUICK}
    assert (
        testing.check_cross_entropy(on_tensors(torch, losses.cross_entropy), from_logits=True, **options)
        is None
    )
    for loss, from_logits in [
        (losses.binary_cross_entropy, False),
        (losses.binary_cross_entropy_with_logits, True),
    ]:
        testing.check_binary_cross_entropy(on_tensors(torch, loss, True), from_logits=from_logits, **options)


def test_torch_is_found_to_lose_tiny_float32_losses(torch):
    def cross_entropy(y_true, logits):
        return torch.nn.functional.cross_entropy(torch.tensor(logits.tolist()), torch.tensor(y_true.tolist()))

    options = {"from_logits": True, "dtypes": ["float32"]}
    expected, given = values_in_failure(testing.check_cross_entropy, cross_entropy, **options)
    assert 0 < expected < 0.01
    assert given != pytest.approx(expected, rel=1e-5, abs=0)
