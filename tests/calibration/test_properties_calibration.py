"""Calibration against its oracle, and its laws, over dtypes, layouts, sizes and extreme scores."""

import math
import warnings

import calibration_oracle as twin
import infometrics as im
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from infometrics.testing import strategies
from miscalibrated import miscalibrated, softmax
from property_inputs import batches, binary_batches, relaid, wide

METHODS = st.sampled_from(["temperature", "affine"])
FEWER = settings(max_examples=settings().max_examples // 4)


@st.composite
def noisy_calls(draw, classes=(2, 3, 5)):
    """Rows whose loss has one minimum: each class occurs, and some rows have every class in turn."""
    count, from_logits, seed = draw(st.sampled_from(classes)), draw(st.booleans()), draw(st.integers(0, 999))
    rng = np.random.default_rng(seed)
    bias = rng.standard_normal(count) * draw(st.sampled_from([0, 0.5]))
    y_true, logits = miscalibrated(draw(st.integers(60, 90)), count, draw(st.floats(0.3, 2)), bias, seed=seed)
    if count > 2 and draw(st.booleans()):
        logits[np.arange(9), (y_true[:9] + 1) % count] = -np.inf
    y_true = np.r_[y_true, np.arange(2 * count) % count]
    logits = np.r_[logits, np.repeat(rng.standard_normal((2, count)) / 4, count, axis=0)]
    y_score = logits if from_logits else softmax(logits)
    if count == 2 and draw(st.booleans()):
        y_score = y_score[:, 1] - y_score[:, 0] * from_logits
    call = {"y_true": y_true, "y_score": relaid(draw, y_score.astype(draw(st.sampled_from(["f4", "f8"]))))}
    if draw(st.booleans()):
        call["sample_weight"] = rng.uniform(0.5, 2, len(y_true)) * (np.arange(len(y_true)) != 20)
    may_be_certain = y_score.ndim == 1 and not from_logits
    return call | {"from_logits": from_logits, "clip": draw(st.sampled_from([1e-3, 1e-6 * may_be_certain]))}


def listed(call):
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in call.items()}


def quietly(function, **call):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the rows are separable|no temperature|.* had no rows")
        warnings.filterwarnings("error", "the fit ran out of steps")
        return function(**call)


@FEWER
@given(noisy_calls(), METHODS)
def test_a_fit_is_the_oracles(call, method):
    found = im.fit_calibrator(**call, method=method)
    temperature, bias = twin.fit_calibrator(**listed(call), method=method)
    assert found.temperature == pytest.approx(temperature, rel=1e-5)
    assert found.bias == pytest.approx(bias, abs=1e-5)


@FEWER
@given(noisy_calls(classes=(31, 32, 33, 47, 64, 130)))
def test_a_temperature_of_many_classes_is_the_oracles(call):
    call |= {name: call[name][:60] for name in ("y_true", "y_score", "sample_weight") if name in call}
    call["y_true"][-1] = call["y_score"][-1].argsort()[-2]
    assert im.fit_calibrator(**call, method="temperature").temperature == pytest.approx(
        twin.fit_calibrator(**listed(call))[0], rel=1e-5
    )


@FEWER
@given(noisy_calls(), METHODS, st.integers(1, 20))
def test_a_decomposition_is_the_oracles(call, method, bins):
    found, plain = im.decompose(**call, method=method, cv=None), listed(call)
    for name, figure in twin.decompose(**plain, method=method).items():
        assert getattr(found, name) == pytest.approx(figure, abs=1e-6), name
    del plain["clip"]
    table, error = twin.reliability(**plain, bins=bins)
    np.testing.assert_allclose(np.transpose(found.reliability(bins)), table, rtol=1e-12)
    assert found.ece(bins) == pytest.approx(error, abs=1e-12)


@pytest.mark.parametrize("method", ["temperature", "affine"])
def test_leaving_one_out_is_the_oracles(method):
    y_true, logits = miscalibrated(30, 3, spread=1)
    call = {"y_true": y_true, "y_score": logits, "from_logits": True, "sample_weight": np.arange(1.0, 31)}
    want = twin.decompose(**listed(call), folds=list(range(30)), method=method)["calibrated_cross_entropy"]
    assert im.decompose(**call, cv=30, method=method).calibrated_cross_entropy == pytest.approx(
        want, abs=1e-6
    )


ANY_BATCH = st.one_of(batches(soft=False), binary_batches(soft=False)).filter(
    lambda call: call["y_score"].shape[1:] != (1,) and 0 < call["y_score"].size < 20_000
)


@given(ANY_BATCH, METHODS | st.just("auto"), st.sampled_from([1e-300, 1e-6, 0.4]))
def test_any_scores_give_a_finite_calibrator_that_does_no_harm(call, method, clip):
    found = quietly(im.fit_calibrator, **call, method=method, clip=clip)
    assert im.Calibrator.from_json(found.to_json()) == found
    assert math.fsum(found.bias) == pytest.approx(0, abs=1e-9 * (1 + abs(found.bias).sum()))
    y_true, y_score = call["y_true"].astype(int).tolist(), wide(call["y_score"]).tolist()
    options = {"from_logits": call["from_logits"], "clip": clip}
    before = twin.calibrated_loss(y_true, y_score, 1, [0] * len(found.bias), **options)
    after = twin.calibrated_loss(y_true, y_score, found.temperature, found.bias.tolist(), **options)
    assert after <= before * (1 + 1e-6) + 1e-6


@given(ANY_BATCH, st.floats(0.1, 10), st.sampled_from([None, 1e-6]), st.integers(0, 99))
def test_predictions_are_the_oracles(call, temperature, clip, seed):
    y_score, from_logits = call["y_score"], call["from_logits"]
    bias = np.random.default_rng(seed).standard_normal(y_score.shape[1] if y_score.ndim == 2 else 2).tolist()
    calibrator = im.Calibrator.from_json(
        f'{{"format": "infometrics.calibrator", "version": 1, "labels": {list(range(len(bias)))}, '
        f'"from_logits": {str(from_logits).lower()}, "clip": {clip or "null"}, '
        f'"temperature": {temperature}, "bias": {bias}}}'
    )
    want = twin.predict_proba(wide(y_score).tolist(), temperature, bias, from_logits, clip)
    np.testing.assert_allclose(calibrator.predict_proba(y_score), want, rtol=1e-11, atol=1e-300)


@given(ANY_BATCH, st.booleans(), st.booleans())
def test_the_expected_matrix_is_the_oracles(call, is_decided, is_weighted):
    y_true = call.pop("y_true").astype(int)
    if call["y_score"].ndim == 2 and call["y_score"].shape[1] > 200:
        call |= {"y_score": wide(call["y_score"][:, :200]).clip(-99, 99), "from_logits": True}
        y_true %= 200
    if is_decided:
        call["y_pred"] = np.where(np.arange(len(y_true)) % 3, y_true, -1)
    if is_weighted:
        call["sample_weight"] = np.arange(len(y_true)) % 4 / 3
    want = twin.expected_confusion(**listed(call | {"y_score": wide(call["y_score"])}))
    is_wide = call["y_score"].ndim == 2 and call["y_score"].shape[1] > 32
    in_float32 = is_wide and call["from_logits"] and call["y_score"].itemsize < 8
    bounds = {"rtol": 1e-5, "atol": 2e-16 * len(y_true)} if in_float32 else {"rtol": 1e-12, "atol": 1e-300}
    matrix = im.expected_confusion(**call, reject=-1)
    np.testing.assert_allclose(matrix.counts, want, **bounds)
    np.testing.assert_allclose(matrix.counts.sum(axis=0), np.sum(want, axis=0), rtol=1e-12)


@pytest.mark.parametrize("classes", [3, 40])
@pytest.mark.parametrize("weight", [1.0, 0.3, 7.0, 1e-20])
def test_an_expected_cell_is_the_exact_sum_of_its_masses(classes, weight):
    """Of masses of every size, and of more rows than an integer could add up."""
    scores = softmax(15 * np.random.default_rng(0).standard_normal((9000, classes)))
    scores[::2] = np.eye(classes)[0]
    y_pred, weights = np.zeros(len(scores), int), np.full(len(scores), weight)
    for threads in (1, 3):
        matrix = im.expected_confusion(scores, y_pred=y_pred, sample_weight=weights, threads=threads)
        assert matrix.counts[:, 0].tolist() == [math.fsum(column * weight) for column in scores.T]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("rows", "classes"), [(70_000, 4), (2800, 100)])
def test_the_bits_do_not_depend_on_threads_layout_or_order(rows, classes, dtype):
    y_true, logits = miscalibrated(rows, classes, bias=np.linspace(-1, 1, classes))
    # Rounding makes rows that tie in part, which the folds must still tell apart.
    logits, weights = logits.round().astype(dtype), np.random.default_rng(1).integers(4, size=rows) / 3

    def results(order, layout, threads):
        scores = strategies.with_layout(logits[order], layout)
        options = {"from_logits": True, "sample_weight": weights[order], "threads": threads}
        return (
            im.fit_calibrator(y_true[order], scores, method="temperature", **options),
            im.fit_calibrator(y_true[order], scores, **options),
            im.calibration_error(y_true[order], scores, label=1, **options),
            im.decompose(y_true[order], scores, method="temperature", cv=2, **options).to_dict(),
            im.expected_confusion(scores, **options),
        )

    first, shuffled = results(slice(None), "c", 1), np.random.default_rng(2).permutation(rows)
    assert results(shuffled, "fortran", 2) == first
    assert results(slice(None), "strided", 3) == first
