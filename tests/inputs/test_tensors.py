"""PyTorch tensors and JAX arrays: the same results as NumPy's, from the same memory."""

import gc
import math
import subprocess
import sys
import weakref

import infometrics as im
import numpy as np
import pytest
from infometrics._inputs.arrays import as_numbers
from infometrics._inputs.entries import Loan
from infometrics._inputs.label_columns import as_label_column

RANDOM = np.random.default_rng(0)
# Eighths between -1 and 1, which even float8 holds exactly.
LOGITS = (RANDOM.integers(-8, 9, (4, 6, 5)) / 8).astype(np.float32)
TOKENS = RANDOM.integers(0, 5, (4, 6))


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is a large download: `make peers` installs it")


@pytest.fixture
def jax():
    return pytest.importorskip("jax", reason="JAX is a large download: `make peers` installs it")


def everything(tokens, logits):
    evaluator = im.Evaluator(5, from_logits=True)
    evaluator.update(tokens, logits, y_pred=tokens, sample_weight=tokens)
    return [
        im.cross_entropy(tokens, logits, from_logits=True, class_weight=abs(logits[0, 0])),
        im.binary_cross_entropy(tokens > 2, logits[..., 0], from_logits=True),
        im.entropy(logits, from_logits=True),
        im.kl_divergence(logits[:2], logits[2:], from_logits=True),
        im.normalized_information(tokens[:2], tokens[2:]),
        evaluator.report().cross_entropy,
        *im.fit_rule(tokens, logits, from_logits=True).predict(logits).flat,
        *im.fit_rule(tokens.reshape(-1) > 2, logits[..., 0].reshape(-1)).thresholds,
    ]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_a_shifted_view_that_requires_grad_is_read_in_place(torch, dtype):
    logits = torch.tensor(LOGITS).to(getattr(torch, dtype)).requires_grad_()[:, :-1]
    tokens = torch.tensor(TOKENS)[:, 1:]
    assert everything(tokens, logits) == pytest.approx(everything(TOKENS[:, 1:], LOGITS[:, :-1]), rel=1e-5)
    assert as_numbers(logits, "y_score").ctypes.data == logits.data_ptr()
    assert as_label_column(tokens, "y_true").numbers.ctypes.data == tokens.data_ptr()


def test_padding_and_smoothing_agree_with_pytorch(torch):
    logits, tokens = torch.tensor(LOGITS).double().transpose(1, 2), torch.tensor(TOKENS)
    tokens[:, -2:] = -100
    options = {"ignore_index": -100, "label_smoothing": 0.1}
    expected = torch.nn.functional.cross_entropy(logits, tokens, **options).item()
    assert im.cross_entropy(tokens, logits, from_logits=True, axis=1, **options) == pytest.approx(
        expected, 1e-12
    )


def test_parameters_float8_and_lists_of_tensors(torch):
    logits, expected = torch.tensor(LOGITS[0]), im.entropy(LOGITS[0], from_logits=True)
    for form in (
        torch.nn.Parameter(logits),
        logits.to(torch.float8_e4m3fn),
        list(logits.bfloat16().requires_grad_()),
        torch.complex(logits, -logits).conj().imag,
    ):
        assert im.entropy(form, from_logits=True) == pytest.approx(expected, rel=1e-5)


def test_tensors_serve_as_one_row_and_as_options(torch):
    evaluator = im.Evaluator(torch.tensor([7, 3]), ignore_index=torch.tensor(-100))
    evaluator.update(torch.tensor(3), torch.tensor([0.75, 0.25], requires_grad=True))
    evaluator.update(torch.tensor(-100), torch.tensor(math.nan))
    assert (evaluator.report().n, evaluator.report().perplexity) == (1, pytest.approx(4))


def test_a_tensor_that_numpy_cannot_see_is_refused_with_the_fix(torch):
    # The meta device stands in for a GPU: it is not the CPU, and every machine has it.
    with pytest.raises(TypeError, match=r"y_score\.cpu\(\)"):
        im.cross_entropy([0], torch.ones(1, 1, device="meta"))
    with pytest.raises(TypeError, match=r"y_pred\.cpu\(\)"):
        im.Evaluator(2).update([0], y_pred=torch.zeros(1, device="meta"))
    with pytest.raises(TypeError, match=r"p\.to_dense\(\)"):
        im.entropy(torch.eye(2).to_sparse())
    with pytest.raises(TypeError, match="real numbers"):
        im.entropy(torch.eye(2, dtype=torch.complex64))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_jax_array_is_read_in_place(jax, dtype):
    logits, tokens = jax.device_put(LOGITS.astype(getattr(jax.numpy, dtype))), jax.device_put(TOKENS)
    assert everything(tokens, logits) == pytest.approx(everything(TOKENS, LOGITS), rel=1e-5)
    assert as_numbers(logits, "y_score").ctypes.data == logits.unsafe_buffer_pointer()
    assert as_label_column(tokens, "y_true").numbers.ctypes.data == tokens.unsafe_buffer_pointer()


def test_a_traced_jax_array_is_refused(jax):
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(im.entropy)(np.eye(2))


def test_the_short_way_for_tensors_keeps_every_refusal(torch):
    tokens, logits = torch.tensor(TOKENS[0]), torch.tensor(LOGITS[0], requires_grad=True)
    # The first call loads the adapter, and the second takes the short way.
    losses = [im.cross_entropy(tokens, logits, from_logits=True) for _ in range(2)]
    assert losses == [im.cross_entropy(TOKENS[0], LOGITS[0], from_logits=True)] * 2
    for truth, scores, error, words in [
        (tokens, logits.to("meta"), TypeError, r"y_score\.cpu\(\)"),
        (tokens.to("meta"), logits, TypeError, r"y_true\.cpu\(\)"),
        (tokens, logits.to_sparse(), TypeError, "to_dense"),
        (tokens, logits.bfloat16().to_sparse(), TypeError, "to_dense"),
        (tokens, torch.nested.as_nested_tensor(logits, layout=torch.jagged), TypeError, "nested"),
        (tokens, logits.to(torch.complex64), TypeError, "real numbers"),
        (tokens * 0 + 5, logits, ValueError, "row 0 is 5, not one of the labels 0 to 4"),
        (tokens, logits * math.nan, ValueError, "row 0, column 0 is nan"),
    ]:
        with pytest.raises(error, match=words):
            im.cross_entropy(truth, scores, from_logits=True)


@pytest.mark.parametrize("labels", ["bool", "uint8", "int8", "int16", "int32", "int64", "float32"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_the_short_way_for_tensors_gives_the_long_ways_bits(torch, labels, dtype):
    tokens = torch.tensor(TOKENS).to(getattr(torch, labels))
    logits = torch.tensor(LOGITS).to(getattr(torch, dtype)).requires_grad_()
    for truth, scores, axis in [
        (tokens, logits, -1),
        (tokens[1:, 1::2], logits[1:, 1::2], -1),
        (tokens, logits.transpose(1, 2), 1),
        (tokens[:1].expand(4, 6), logits[:, :1].expand(4, 6, 5), -1),
        (tokens.numpy(), torch.nn.Parameter(logits), -1),
        (tokens[2, 3], logits[2, 3], -1),
        (tokens[:0], logits[:0], -1),
    ]:
        options = {"from_logits": True, "axis": axis, "reduction": "none"}
        expected = im.cross_entropy(truth, scores, labels=range(5), **options)
        np.testing.assert_array_equal(im.cross_entropy(truth, scores, **options), expected, strict=True)


def test_a_tensor_whose_memory_does_not_hold_its_values_is_not_misread(torch):
    tokens, logits = torch.tensor(TOKENS[0]), torch.tensor(LOGITS[0])
    expected = im.cross_entropy(tokens, logits, from_logits=True)
    assert im.cross_entropy(tokens, torch.complex(logits, -logits).conj().imag, from_logits=True) == expected
    with pytest.raises(RuntimeError):
        torch.vmap(lambda rows: im.cross_entropy(tokens, rows, from_logits=True))(torch.tensor(LOGITS))


@pytest.mark.parametrize("rows", [slice(0, 5), slice(1, 6), 0, 1])
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_tensor_with_no_memory_is_refused(torch, rows, dtype):
    tokens, logits = torch.tensor(TOKENS[0, rows]), torch.tensor(LOGITS[0]).to(getattr(torch, dtype))
    rule = im.fit_rule(TOKENS, 4 * np.eye(5)[TOKENS], from_logits=True)
    freed = logits.clone()[rows]
    freed.untyped_storage().resize_(0)
    for call in (
        lambda scores: im.cross_entropy(tokens, scores, from_logits=True),
        lambda scores: im.entropy(scores, from_logits=True),
        rule.predict,
    ):
        with pytest.raises(TypeError, match="no values in memory"):
            call(freed)
        with pytest.raises(TypeError, match="no values in memory"):
            torch.func.functionalize(lambda scores, call=call: call(scores[rows]))(logits)


def test_the_short_way_for_tensors_lets_go_of_them_and_refuses_one_column(torch):
    tokens, logits = torch.zeros(6, dtype=torch.int64), torch.tensor(LOGITS[0, :, :1])
    im.entropy(torch.ones(1, 1))  # This loads the adapter.
    with pytest.raises(ValueError, match="one column"):
        im.cross_entropy(tokens, logits, from_logits=True)
    watched = weakref.ref(logits)
    del logits
    assert watched() is None


@pytest.mark.parametrize("change", ["logits.data = torch.zeros(1)", "logits.set_()"])
def test_another_thread_may_replace_a_tensor_during_a_call(torch, change):
    """In a process of its own, since the fault is a crash."""
    code = f"""
import threading, torch, infometrics as im
truth = torch.zeros(20_000, dtype=torch.long)
im.cross_entropy(truth[:2], torch.zeros(2, 3), from_logits=True)
for weights in [None, torch.ones(20_000)] * 3:
    logits = torch.zeros(20_000, 1000)
    def change():
        {change}
    (other := threading.Timer(0.002, change)).start()
    try:
        loss = im.cross_entropy(truth, logits, from_logits=True, sample_weight=weights, threads=1)
        assert round(loss, 4) == 6.9078
    except ValueError:  # The change came before the call had the tensor.
        pass
    except TypeError as error:  # It came just as the call took it.
        assert "no values in memory" in str(error)
    other.join()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_no_call_keeps_a_tensor_or_stops_it_from_growing(torch, dtype):
    truth, logits = (
        torch.tensor(TOKENS.ravel()),
        torch.tensor(LOGITS.reshape(-1, 5)).to(getattr(torch, dtype)),
    )
    logits[torch.arange(24), truth] += 1
    numbers, costs, edges = (
        torch.ones(24).double(),
        1 - torch.eye(5).double(),
        torch.tensor([0, 0.5, 1]).double(),
    )
    options = {"from_logits": True, "sample_weight": numbers}
    evaluator, window = im.Evaluator(5, from_logits=True), im.WindowedEvaluator(5, window=9, from_logits=True)
    found = im.decompose(truth, logits, cv=2, **options)
    kept = [
        evaluator.update(truth, logits),
        window.update(truth, logits, timestamp=numbers),
        im.cross_entropy(truth, logits, reduction="none", **options),
        im.compare(truth, logits, logits, groups=truth, **options),
        im.reject_curve(truth, numbers, y_pred=truth),
        im.fit_calibrator(truth, logits, **options),
        im.bayes_rule(costs),
        im.ConfusionMatrix(costs),
        found.reliability(bins=edges),
    ]
    gc.collect()
    assert [each for each in gc.get_objects() if Loan in type(each).__mro__] == [], kept
    assert all(each.untyped_storage().resizable() for each in (truth, logits, numbers, costs, edges))


@pytest.mark.parametrize("size", [0, 100, 10**6])
def test_a_decomposition_does_not_read_a_tensor_that_was_resized(torch, size):
    logits = torch.randn(400, 40, generator=torch.Generator().manual_seed(0))
    found = im.decompose(torch.arange(400) % 40, logits, from_logits=True)
    assert found.ece(label=0) > 0
    logits.untyped_storage().resize_(size)
    with pytest.raises(ValueError, match="label"):
        found.ece(label=0)
