"""The workloads of `bench_scores.py`: the inputs, our call, each peer's, and the right answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import infometrics as im
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import optax
import torch
import torch.nn.functional as functional
from harness import Call
from sklearn import metrics

torch.set_num_threads(1)
jax.config.update("jax_enable_x64", True)

Array = np.typing.NDArray[Any]


@dataclass
class Workload:
    inputs: list[Array]
    ours: Call
    exact: float
    peers: dict[str, Call]
    # How many times as fast as the fastest peer we aim to be.
    goal: float
    threads: int = 1


def tensor(array: Array) -> torch.Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def framework_peers(
    inputs: list[Array], in_torch: Callable[..., Any], in_jax: Callable[..., Any]
) -> dict[str, Call]:
    """Each framework gets the inputs as its own arrays beforehand."""
    torch.compiler.reset()
    tensors, device_arrays = [tensor(array) for array in inputs], [jnp.asarray(array) for array in inputs]
    jitted = jax.jit(in_jax)
    return {
        "PyTorch": partial(in_torch, *tensors),
        "torch.compile": partial(torch.compile(in_torch, dynamic=False), *tensors),
        "JAX": lambda: jitted(*device_arrays).block_until_ready(),
    }


def exact_mean(row_losses: Callable[..., Array], *inputs: Array) -> float:
    """The mean in a wider type than the scores', a slice at a time."""
    wide = np.longdouble if inputs[-1].dtype == np.float64 else np.float64
    step = max(1, 2**20 * len(inputs[-1]) // inputs[-1].size)
    total = np.longdouble(0)
    for start in range(0, len(inputs[0]), step):
        parts = [array[start : start + step] for array in inputs]
        total += row_losses(*(part if part.dtype.kind == "i" else part.astype(wide) for part in parts)).sum()
    return float(total / len(inputs[0]))


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def pick(labels: Array, scores: Array) -> Array:
    return scores[np.arange(len(labels)), labels]


def logit_losses(labels: Array, logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.log(np.exp(shifted).sum(axis=1)) - pick(labels, shifted)


def random_logits(rows: int, classes: int, seed: int = 0) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    return rng.integers(classes, size=rows), 2 * rng.standard_normal((rows, classes), np.float32)


def random_probabilities(seed: int = 0) -> tuple[Array, Array]:
    labels, logits = random_logits(2_000_000, 10, seed)
    return labels, np.exp(log_softmax(logits))


def logits(rows: int, classes: int, goal: float, dtype: Any = np.float32) -> Workload:
    labels, scores = random_logits(rows, classes)
    inputs = [labels, scores.astype(dtype)]
    peers = framework_peers(
        inputs,
        lambda labels, scores: functional.cross_entropy(scores, labels),
        lambda labels, scores: optax.softmax_cross_entropy_with_integer_labels(scores, labels).mean(),
    )
    if dtype in (np.float32, np.float64):
        peers["NumPy"] = lambda: logit_losses(*inputs).mean()
    ours = partial(im.cross_entropy, *inputs, from_logits=True)
    return Workload(inputs, ours, exact_mean(logit_losses, *inputs), peers, goal)


def probabilities(validate: bool) -> Workload:
    inputs = list(random_probabilities())

    def losses(labels: Array, scores: Array) -> Array:
        return -np.log(pick(labels, scores))

    ours, exact = partial(im.cross_entropy, *inputs, validate=validate), exact_mean(losses, *inputs)
    if validate:
        return Workload(inputs, ours, exact, {"scikit-learn": partial(metrics.log_loss, *inputs)}, 25)
    peers = framework_peers(
        inputs,
        lambda labels, scores: -scores.gather(1, labels[:, None]).log().mean(),
        lambda labels, scores: -jnp.log(jnp.take_along_axis(scores, labels[:, None], 1)).mean(),
    )
    return Workload(inputs, ours, exact, {**peers, "NumPy": lambda: losses(*inputs).mean()}, 1.2)


def fortran_order() -> Workload:
    in_c_order = probabilities(validate=True)
    inputs = [np.asfortranarray(array) for array in in_c_order.inputs]
    peers = {"ours in C order": in_c_order.ours}
    return Workload(inputs, partial(im.cross_entropy, *inputs), in_c_order.exact, peers, 0.6)


def soft_targets() -> Workload:
    inputs = [random_probabilities(1)[1], random_probabilities()[1]]

    def losses(targets: Array, scores: Array) -> Array:
        return -(targets * np.log(scores)).sum(axis=1)

    peers = framework_peers(
        inputs,
        lambda targets, scores: -(targets * scores.log()).sum(1).mean(),
        lambda targets, scores: -(targets * jnp.log(scores)).sum(1).mean(),
    )
    peers["NumPy"] = lambda: losses(*inputs).mean()
    return Workload(inputs, partial(im.cross_entropy, *inputs), exact_mean(losses, *inputs), peers, 3)


def binary() -> Workload:
    rng = np.random.default_rng(0)
    scores = rng.uniform(1e-4, 1 - 1e-4, 10_000_000).astype(np.float32)
    inputs = [(rng.random(len(scores)) < scores).astype(np.int8), scores]

    def losses(labels: Array, scores: Array) -> Array:
        return -np.log(np.where(labels, scores, 1 - scores))

    peers = framework_peers(
        inputs,
        lambda labels, scores: -torch.where(labels == 1, scores, 1 - scores).log().mean(),
        lambda labels, scores: -jnp.log(jnp.where(labels == 1, scores, 1 - scores)).mean(),
    )
    peers |= {"NumPy": lambda: losses(*inputs).mean(), "scikit-learn": partial(metrics.log_loss, *inputs)}
    return Workload(inputs, partial(im.binary_cross_entropy, *inputs), exact_mean(losses, *inputs), peers, 2)


def divergence() -> Workload:
    p = random_logits(1024, 50_257)[1]
    inputs = [p, p + 0.25 * random_logits(1024, 50_257, 1)[1]]

    def losses(p: Array, q: Array) -> Array:
        log_p = log_softmax(p)
        return (np.exp(log_p) * (log_p - log_softmax(q))).sum(axis=1)

    peers = framework_peers(
        inputs,
        lambda p, q: functional.kl_div(
            q.log_softmax(1), p.log_softmax(1), reduction="batchmean", log_target=True
        ),
        lambda p, q: optax.kl_divergence(jax.nn.log_softmax(q), jax.nn.softmax(p)).mean(),
    )
    peers["NumPy"] = lambda: losses(*inputs).mean()
    ours = partial(im.kl_divergence, *inputs, from_logits=True)
    return Workload(inputs, ours, exact_mean(losses, *inputs), peers, 2)


def information(labels_given: bool) -> Workload:
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=10_000_000)
    inputs = [truth, np.where(rng.random(len(truth)) < 0.8, truth, rng.integers(10, size=len(truth)))]

    def by_bincount(dtype: Any = np.float64) -> float:
        joint = np.bincount(inputs[0] * 10 + inputs[1], minlength=100).reshape(10, 10).astype(dtype) / len(
            truth
        )
        rows, columns = joint.sum(1, keepdims=True), joint.sum(0)
        return float((joint * np.log(joint / rows / columns)).sum() / -(rows * np.log(rows)).sum())

    ours = partial(im.normalized_information, *inputs, labels=list(range(10)) if labels_given else None)
    if labels_given:
        return Workload(inputs, ours, by_bincount(np.longdouble), {"NumPy": by_bincount}, 3.5)
    peers = {"scikit-learn": partial(metrics.homogeneity_score, *inputs)}
    return Workload(inputs, ours, by_bincount(np.longdouble), peers, 50)


def two_threads() -> Workload:
    inputs = list(random_logits(1024, 50_257))
    call = partial(im.cross_entropy, *inputs, from_logits=True)
    peers = {"ours on one thread": partial(call, threads=1)}
    return Workload(
        inputs, partial(call, threads=2), exact_mean(logit_losses, *inputs), peers, 1.6, threads=2
    )


def workloads() -> Iterator[tuple[str, Callable[[], Workload]]]:
    """Each is built only when it is run, since together they would not fit in memory."""
    yield "logits 1,024 × 50,257", partial(logits, 1024, 50_257, 2.5)
    for dtype in (ml_dtypes.bfloat16, np.float16, np.float64):
        yield f"logits 1,024 × 50,257, {np.dtype(dtype).name}", partial(logits, 1024, 50_257, 2, dtype)
    yield "logits 50,000 × 1,000", partial(logits, 50_000, 1000, 2.5)
    yield "logits 5,000,000 × 10", partial(logits, 5_000_000, 10, 3)
    yield "probabilities 2,000,000 × 10, validate=False", partial(probabilities, False)
    yield "probabilities 2,000,000 × 10, validated", partial(probabilities, True)
    yield "probabilities 2,000,000 × 10, Fortran order", fortran_order
    yield "soft targets 2,000,000 × 10", soft_targets
    yield "binary probabilities 10,000,000, int8 labels", binary
    yield "KL of logits 1,024 × 50,257", divergence
    yield "NI of 10,000,000 labels, labels given", partial(information, True)
    yield "NI of 10,000,000 labels, labels inferred", partial(information, False)
    yield "one call on logits 32 × 10", partial(logits, 32, 10, 3)
    yield "logits 1,024 × 50,257, two threads", two_threads
