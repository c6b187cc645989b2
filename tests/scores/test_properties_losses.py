"""The losses against the oracle, over dtypes, layouts, sizes, extreme values and every option."""

import math

import infometrics as im
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from infometrics.testing import oracle, strategies
from property_inputs import (
    BASES,
    REDUCTIONS,
    SHAPES,
    assert_accurate,
    batches,
    binary_calls,
    cross_entropy_calls,
    folded,
    scores,
    some_of,
    spoiled,
    wide,
)


def assert_agrees(name, call, *score_arrays):
    try:
        want = getattr(oracle, name)(**call)
    except ValueError as error:
        if "no rows" not in str(error):
            raise
        with pytest.raises(ValueError, match=r"no rows|weight"):
            getattr(im, name)(**call)
    else:
        got = getattr(im, name)(**call)
        assert type(got) is (np.ndarray if call.get("reduction") == "none" else float)
        assert_accurate(got, want, *score_arrays, divergence=name == "kl_divergence", call=call)


@given(batches(max_magnitude=math.inf))
def test_each_rows_cross_entropy(batch):
    assert_agrees("cross_entropy", batch | {"reduction": "none"}, batch["y_score"])


@given(st.data(), st.booleans(), st.just(10_007 if settings().derandomize else 50_257))
@settings(max_examples=max(3, settings().max_examples // 100))
def test_rounding_does_not_build_up_along_a_vocabulary(data, from_logits, classes):
    y_score = data.draw(scores((1, classes), from_logits))
    options = {"from_logits": from_logits, "reduction": "none"}
    call = {"y_true": data.draw(strategies.hard_targets(y_score)), "y_score": y_score}
    assert_agrees("cross_entropy", call | options, y_score)
    assert_agrees("entropy", {"p": y_score} | options, y_score)


@given(cross_entropy_calls())
def test_cross_entropy_with_every_option(call):
    assert_agrees("cross_entropy", call, call["y_score"])


@given(st.data(), batches(max_magnitude=math.inf), st.sampled_from([0, 1e-9, 0.1, 0.5, 0.9, 1]))
def test_no_step_overflows_or_underflows_before_the_loss_does(data, batch, smoothing):
    call = batch | {"label_smoothing": smoothing, "reduction": "none"}
    if data.draw(st.booleans()):
        pair = data.draw(st.tuples(*[st.sampled_from([1, 2, 7e5, 1e-99, 1e99, 1e-307, 1e300])] * 2))
        call["class_weight"] = np.resize(np.array(pair, float), batch["y_score"].shape[1])
    assert_agrees("cross_entropy", call, batch["y_score"])


def test_a_subnormal_weighted_loss_is_held_to_the_documented_bound():
    scores, call = np.zeros((1, 2)), {"class_weight": np.full(2, 1e-307), "reduction": "none"}
    assert_accurate([2.4e-315 + 5e-324], [2.4e-315], scores, call=call)
    with pytest.raises(AssertionError):
        assert_accurate([2e-300], [2.4e-315], scores, call=call)


@given(binary_calls())
def test_binary_cross_entropy(call):
    assert_agrees("binary_cross_entropy", call, call["y_score"])


@given(cross_entropy_calls())
def test_perplexity_is_the_exponential_of_cross_entropy(call):
    for name in ("class_weight", "label_smoothing", "base", "reduction"):
        call.pop(name, None)
    try:
        nats = im.cross_entropy(**call)
    except ValueError:
        with pytest.raises(ValueError, match="no rows"):
            im.perplexity(**call)
    else:
        with np.errstate(over="ignore"):
            assert im.perplexity(**call) == pytest.approx(np.exp(nats), rel=1e-15)


@given(st.data(), SHAPES, st.booleans(), REDUCTIONS, some_of(base=BASES))
def test_entropy(data, shape, from_logits, reduction, options):
    p = data.draw(scores(shape, from_logits, max_magnitude=math.inf))
    arrays = folded(data.draw, {}, {"p": p}) if data.draw(st.booleans()) else {"p": p}
    assert_agrees("entropy", arrays | options | {"from_logits": from_logits, "reduction": reduction}, p)


def nearby(p, from_logits, seed):
    """A distribution so close to p that the terms of the divergence cancel."""
    noise = np.random.default_rng(seed).normal(0, 10.0 ** -(3 + seed % 6), p.shape)
    if from_logits:
        return np.where(np.abs(wide(p)) < 1e4, wide(p) + noise + seed % 3 * 50, wide(p)).astype(p.dtype)
    q = np.clip(wide(p), 0, 1) * (1 + noise)
    return (q / q.sum(axis=1, keepdims=True)).astype(p.dtype)


@given(st.data(), SHAPES, st.booleans(), REDUCTIONS, some_of(base=BASES))
def test_kl_divergence(data, shape, from_logits, reduction, options):
    p = data.draw(scores(shape, from_logits))
    close = st.integers(0, 99).map(lambda seed: nearby(p, from_logits, seed))
    q = data.draw(close | scores(shape, from_logits, dtype=p.dtype.name) | scores(shape, from_logits))
    by_row = data.draw(some_of(sample_weight=strategies.weights(len(p))))
    if by_row:
        q = spoiled(data.draw, q, by_row["sample_weight"] == 0)
    arrays = (
        folded(data.draw, by_row, {"p": p, "q": q})
        if data.draw(st.booleans())
        else {"p": p, "q": q, **by_row}
    )
    assert_agrees(
        "kl_divergence", arrays | options | {"from_logits": from_logits, "reduction": reduction}, p, q
    )


def assert_three_digits(p, q):
    got = im.kl_divergence(p, q, from_logits=True, reduction="none")
    want = oracle.kl_divergence(p, q, from_logits=True, reduction="none")
    np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-14)


@given(st.data(), SHAPES, st.sampled_from(["float16", "float32"]), st.integers(0, 99))
def test_a_small_kl_of_logits_has_three_digits(data, shape, dtype, seed):
    p = data.draw(scores(shape, True, dtype=dtype))
    assert_three_digits(p, nearby(p, True, seed))


@pytest.mark.parametrize("export", ["last_bit", "log_softmax", "float16"])
def test_the_kl_of_a_model_and_its_export_is_not_noise(export):
    rng = np.random.default_rng(0)
    p = 4 * rng.standard_normal((2, 1000), np.float32)
    q = {
        "last_bit": np.nextafter(p, rng.permuted(p, axis=1)),
        "log_softmax": p - np.log(np.exp(p).sum(axis=1, keepdims=True)),
        "float16": p.astype(np.float16),
    }[export]
    assert_three_digits(p, q)


@given(st.data(), batches(rounded=False), st.sampled_from([math.nan, math.inf, -0.5, 1.5]))
def test_one_bad_score_anywhere_is_found_and_its_row_named(data, batch, value):
    y_score = batch["y_score"].copy()
    row, column = (data.draw(st.integers(0, n - 1) | st.just(n - 1)) for n in y_score.shape)
    y_score[row, column] = math.nan if batch["from_logits"] and math.isfinite(value) else value
    y_score = strategies.with_layout(y_score, data.draw(strategies.layouts()))
    options = {"from_logits": batch["from_logits"]}
    for call in (
        lambda: im.cross_entropy(batch["y_true"], y_score, **options),
        lambda: im.entropy(y_score, **options),
        lambda: im.kl_divergence(batch["y_score"], y_score, **options),
        lambda: im.kl_divergence(y_score, batch["y_score"], **options),
    ):
        with pytest.raises(ValueError, match=rf"row {row}\b"):
            call()
