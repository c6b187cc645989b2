"""The shared pass over two models' logits: each row's losses, decisions and KL, on rows that strain it."""

import math

import infometrics as im
import numpy as np
import pytest

ROWS = 24


def exact_kl(p, q):
    """In extended precision, from the gaps, so that a small one does not cancel."""
    p, q = p.astype(np.longdouble), q.astype(np.longdouble)
    p, q = p[p > -math.inf], q[p > -math.inf]
    shares = np.exp(p - p.max()) / np.exp(p - p.max()).sum()
    gaps = (q - p) - shares @ (q - p)
    return float(np.log1p(shares @ (np.expm1(gaps) - gaps)))


def baselines(generator, width):
    noise = generator.standard_normal((ROWS, width))
    peaked = 2 * noise
    peaked[:, 5] += generator.uniform(5, 40, ROWS)
    yield from (2 * noise, 12 * noise, 3 * noise - 100, peaked, np.round(noise))
    yield np.where(noise > 0, generator.uniform(0, 60, (ROWS, 1)), 0.0)
    yield np.where(np.arange(width) % 3 == 1, -math.inf, noise)


@pytest.mark.parametrize("width", [7, 100, 192, 193, 1040, 5003])
@pytest.mark.parametrize("drift", [0, 1e-6, 1e-3, 0.06, 0.08, 0.3, 2])
def test_each_row_has_an_evaluators_bits_and_an_accurate_kl(width, drift):
    generator = np.random.default_rng(width)
    for logits in baselines(generator, width):
        # The gaps are noise, or take two values, and a third of the rows are shifted as a whole.
        noise = generator.standard_normal(logits.shape)
        noise[::2] = np.sign(noise[::2]) * generator.uniform(0.5, 1.5, (ROWS // 2, 1))
        shifts = 17.3 * (np.arange(ROWS) % 3 == 0)[:, None]
        p, q = logits.astype("f4"), (logits + drift * noise + shifts).astype("f4")
        truth = np.where(generator.random(ROWS) < 0.5, p.argmax(axis=1), generator.integers(width, size=ROWS))
        truth[0] = width - 1
        single = im.Comparison(width, from_logits=True)
        for row in range(ROWS):
            single.update(truth[row], p[row], q[row])
            got, want = (
                im.compare(truth[row], p[row], q[row], from_logits=True).kl.value,
                exact_kl(p[row], q[row]),
            )
            assert abs(got - want) <= min(1e-5 * want + 2e-6, 1e-3 * want + 1e-14)
            alone = im.kl_divergence(p[row], q[row], from_logits=True)
            assert abs(alone - want) <= min(1e-5 * want + 2e-6, 1e-3 * want + 1e-14)
        together = im.Comparison(width, from_logits=True)
        together.update(truth, np.asfortranarray(p), q)
        assert together == single
        for got, scores in ((together.report().baseline, p), (together.report().candidate, q)):
            alone = im.Evaluator(width, from_logits=True)
            alone.update(truth, scores)
            assert (got.finite_cross_entropy, got.confusion) == (
                alone.report().finite_cross_entropy,
                alone.report().confusion,
            )


def test_a_class_that_only_one_model_masks():
    p = np.random.default_rng(0).standard_normal((1, 300)).astype("f4")
    masked = np.where(np.arange(300) == 7, -math.inf, p).astype("f4")
    assert im.compare([0], p, masked, from_logits=True).kl.value == math.inf
    lost = -math.log1p(-math.exp(-im.cross_entropy([7], p.astype("f8"), from_logits=True)))
    assert im.compare([0], masked, p, from_logits=True).kl.value == pytest.approx(lost, rel=1e-3)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize(("width", "column"), [(10, 0), (10, 9), (300, 0), (300, 100), (300, 299)])
def test_a_bad_logit_is_found_in_either_model(bad, width, column):
    good = np.zeros((40, width), "f4")
    spoilt = good.copy()
    spoilt[33, column] = bad
    for name, models in (("baseline", (spoilt, good)), ("candidate", (good, spoilt))):
        with pytest.raises(ValueError, match=f"{name}: row 33, column {column}"):
            im.compare(np.zeros(40, int), *models, from_logits=True)


@pytest.mark.parametrize("width", [10, 300])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_rows_that_do_not_count_leave_no_trace_among_many(width, is_weighted):
    generator = np.random.default_rng(width)
    p, q = generator.standard_normal((2, 1500, width), "f4")
    truth, weights = generator.integers(width, size=len(p)), generator.random(len(p))
    is_padding, is_bad = generator.random((2, len(p))) < 0.1
    truth[is_padding], p[is_padding, 0], q[is_padding, 1] = -100, -math.inf, math.nan
    q[is_bad, 2] = math.inf

    def report(rows):
        totals = im.Comparison(width, from_logits=True, ignore_index=-100, on_invalid="count")
        totals.update(truth[rows], p[rows], q[rows], sample_weight=weights[rows] if is_weighted else None)
        return totals.report()

    got, want = report(slice(None)), report(~is_padding & ~is_bad)
    assert (got.kl, got.cross_entropy, got.agreement) == (want.kl, want.cross_entropy, want.agreement)
    assert got.baseline.confusion == want.baseline.confusion
    assert got.baseline.n_invalid == np.count_nonzero(is_bad & ~is_padding)
