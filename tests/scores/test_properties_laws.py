"""Laws that tie the losses to each other, and the promise of the same bits."""

import functools
import math
from importlib.util import find_spec

import infometrics as im
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from infometrics import testing
from infometrics.testing import strategies
from property_inputs import SHAPES, assert_accurate, batches, binary_batches, bits, relaid, scores, wide

FEWER = settings(max_examples=settings().max_examples // 2)


@st.composite
def losses(draw):
    """Any of the losses, and arguments for it whose first axis is the rows."""
    name = draw(
        st.sampled_from(
            ["cross_entropy", "cross_entropy", "binary_cross_entropy", "entropy", "kl_divergence"]
        )
    )
    arrays = draw(binary_batches() if name == "binary_cross_entropy" else batches())
    from_logits = arrays.pop("from_logits")
    rows = len(arrays["y_score"])
    if name in ("entropy", "kl_divergence"):
        arrays = {"p": arrays["y_score"]}
    if name == "kl_divergence":
        arrays["q"] = draw(scores(arrays["p"].shape, from_logits))
    if name != "entropy" and draw(st.booleans()):
        arrays["sample_weight"] = draw(strategies.weights(rows))
    return functools.partial(getattr(im, name), from_logits=from_logits), arrays, rows


def each(arrays, change):
    return {name: change(array) for name, array in arrays.items()}


@given(st.data(), losses())
def test_a_rows_loss_has_the_same_bits_in_any_layout_order_and_company(data, call):
    loss, arrays, rows = call
    terms = loss(**arrays, reduction="none")
    assert loss(**arrays, reduction="sum") == math.fsum(terms)

    order = np.random.default_rng(data.draw(st.integers(0, 99))).permutation(rows)
    moved = each(arrays, lambda array: relaid(data.draw, array[order]))
    assert bits(loss(**moved, reduction="none")) == bits(terms[order])
    assert bits(loss(**moved)) == bits(loss(**arrays))

    for part in (order[:1], order[: rows // 2]):
        assert bits(loss(**each(arrays, lambda array, part=part: array[part]), reduction="none")) == bits(
            terms[part]
        )


@given(losses(), st.sampled_from([None, 2, 3, 7]))
@settings(max_examples=settings().max_examples // 4)
def test_any_number_of_threads_gives_the_same_bits(call, threads):
    loss, arrays, rows = call
    cells = max(array.size for array in arrays.values())
    order = np.arange(rows * (1_700_000 // cells) + 1) % rows
    large = each(arrays, lambda array: array[order])
    terms = loss(**large, reduction="none", threads=threads)
    assert bits(terms) == bits(loss(**arrays, reduction="none", threads=1)[order])
    assert bits(loss(**large, threads=threads)) == bits(loss(**large, threads=1))


@given(losses(), st.integers(0, 99))
@FEWER
def test_a_whole_weight_is_repetition(call, seed):
    loss, arrays, rows = call
    arrays.pop("sample_weight", None)
    if loss.func is im.entropy:
        loss = functools.partial(
            lambda p, **options: im.cross_entropy(np.zeros(len(p), int), p, **options), **loss.keywords
        )
    times = np.random.default_rng(seed).integers(0, 4, rows)
    times[0] += 1
    repeated = loss(**each(arrays, lambda array: np.repeat(array, times, axis=0)))
    assert loss(**arrays, sample_weight=times) == pytest.approx(repeated, rel=1e-15, abs=1e-320)


@given(st.data(), batches(soft=False), st.sampled_from([np.float32, np.float64, np.uint8, np.int64, bool]))
@FEWER
def test_one_hot_equals_index(data, batch, dtype):
    classes = batch["y_score"].shape[1]
    one_hot = (
        (batch["y_true"][:, None] == np.arange(classes)).astype(dtype) if classes > 1 else batch["y_true"]
    )
    class_weight = data.draw(st.none() | strategies.weights(classes, dtype="float16"))
    options = {"reduction": "none", "label_smoothing": data.draw(st.sampled_from([0, 0.1]))}
    options |= {} if class_weight is None else {"class_weight": class_weight}
    by_index = im.cross_entropy(**batch, **options)
    assert_accurate(
        im.cross_entropy(**batch | {"y_true": one_hot}, **options), by_index, batch["y_score"], call=options
    )


@given(st.data(), SHAPES, st.integers(6, 14), st.sampled_from([1, -1]))
@FEWER
def test_a_shift_of_the_logits_changes_nothing(data, shape, power, sign):
    logits = data.draw(strategies.logits(*shape, max_magnitude=2**power, layout="c"))
    shift = logits.dtype.type(sign * 2**power)
    shifted = logits + shift
    logits = shifted - shift  # exact, though the addition may have rounded
    y_true = data.draw(strategies.hard_targets(logits))
    options = {"from_logits": True, "reduction": "none"}
    for loss in (
        functools.partial(im.cross_entropy, y_true, **options),
        functools.partial(im.entropy, **options),
    ):
        assert_accurate(loss(shifted), loss(logits), logits)
    assert_accurate(
        im.kl_divergence(logits, shifted, **options), np.zeros(len(logits)), logits, divergence=True
    )


@given(st.data(), strategies.shapes(max_cells=1000))
@FEWER
def test_cross_entropy_is_entropy_plus_divergence(data, shape):
    p, q = (data.draw(strategies.probabilities(*shape, dtype="float64")) for _ in range(2))
    parts = im.entropy(p, reduction="none") + im.kl_divergence(p, q, reduction="none")
    assert_accurate(parts, im.cross_entropy(p, q, reduction="none"), p, divergence=True)


@given(binary_batches(soft=False).filter(lambda batch: batch["from_logits"]))
@FEWER
def test_binary_equals_two_classes(batch):
    x = batch["y_score"]
    pair = np.stack([np.minimum(-wide(x), 0), np.minimum(wide(x), 0)], axis=1).astype(x.dtype)
    want = im.cross_entropy(batch["y_true"], pair, from_logits=True, reduction="none")
    assert_accurate(im.binary_cross_entropy(**batch, reduction="none"), want, x)


@pytest.mark.parametrize("name", ["cross_entropy", "binary_cross_entropy"])
@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.parametrize("plain", [True, False])
def test_the_public_checks_pass(name, from_logits, plain, check_options):
    options = {"soft_targets": not plain, "weighted": not plain, "from_logits": from_logits}
    fn = functools.partial(getattr(im, name), from_logits=from_logits)
    dtypes = ["float32", "float64", "float16", *(["bfloat16"] if find_spec("ml_dtypes") else [])]
    assert getattr(testing, f"check_{name}")(fn, dtypes=dtypes, **options, **check_options) is None
