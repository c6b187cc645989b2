"""The workloads of `bench_scores.py`: the inputs, our call, each peer's, and the right answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import infometrics as im
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import optax
import polars as pl
import torch
import torch.nn.functional as functional
from harness import Call
from peers import Array, c_loop, count_pairs, frameworks, onnx_cross_entropy, tensor
from sklearn import metrics


@dataclass
class Workload:
    inputs: list[Array]
    ours: Call
    exact: float | Array
    peers: dict[str, Call]
    threads: int = 1
    # False where the peers work on other inputs, so that they have no error to show.
    same_answer: bool = True
    # From a call's result to its answer.
    read: Callable[[Any], float | Array] = float

    def error(self, found: Any) -> str:
        """Relative: of a number, or of a table's worst cell against its largest."""
        return f"{np.max(np.abs(self.read(found) - self.exact)) / np.max(self.exact):.0e}"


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


def logits(rows: int, classes: int, dtype: Any = np.float32) -> Workload:
    labels, scores = random_logits(rows, classes)
    inputs = [labels, scores.astype(dtype)]
    peers = frameworks(
        inputs,
        lambda labels, scores: functional.cross_entropy(scores, labels),
        lambda labels, scores: optax.softmax_cross_entropy_with_integer_labels(scores, labels).mean(),
    )
    if dtype in (np.float32, np.float64):
        peers["NumPy"] = lambda: logit_losses(*inputs).mean()
    if dtype == np.float32:
        peers["ONNX Runtime"] = onnx_cross_entropy(*inputs)
    ours = partial(im.cross_entropy, *inputs, from_logits=True)
    return Workload(inputs, ours, exact_mean(logit_losses, *inputs), peers)


def small_tensors() -> Workload:
    on_arrays = logits(32, 10)
    return replace(
        on_arrays, ours=partial(im.cross_entropy, *map(tensor, on_arrays.inputs), from_logits=True)
    )


def segmentation() -> Workload:
    rng = np.random.default_rng(0)
    labels, scores = (
        rng.integers(21, size=(8, 512, 512)),
        2 * rng.standard_normal((8, 21, 512, 512), np.float32),
    )
    peers = frameworks(
        [labels, scores],
        lambda labels, scores: functional.cross_entropy(scores, labels),
        lambda labels, scores: optax.softmax_cross_entropy_with_integer_labels(scores, labels, axis=1).mean(),
    )
    exact = exact_mean(logit_losses, labels.ravel(), np.moveaxis(scores, 1, -1).reshape(-1, 21))
    ours = partial(im.cross_entropy, labels, scores, from_logits=True, axis=1)
    return Workload([labels, scores], ours, exact, peers)


def probabilities(validate: bool) -> Workload:
    inputs = list(random_probabilities())

    def losses(labels: Array, scores: Array) -> Array:
        return -np.log(pick(labels, scores))

    ours, exact = partial(im.cross_entropy, *inputs, validate=validate), exact_mean(losses, *inputs)
    if validate:
        return Workload(inputs, ours, exact, {"scikit-learn": partial(metrics.log_loss, *inputs)})
    peers = frameworks(
        inputs,
        lambda labels, scores: -scores.gather(1, labels[:, None]).log().mean(),
        lambda labels, scores: -jnp.log(jnp.take_along_axis(scores, labels[:, None], 1)).mean(),
    )
    return Workload(inputs, ours, exact, {**peers, "NumPy": lambda: losses(*inputs).mean()})


def fortran_order() -> Workload:
    in_c_order = probabilities(validate=True)
    inputs = [np.asfortranarray(array) for array in in_c_order.inputs]
    peers = {"ours in C order": in_c_order.ours}
    return Workload(inputs, partial(im.cross_entropy, *inputs), in_c_order.exact, peers)


def fortran_logits() -> Workload:
    labels, scores = random_logits(1024, 50_257)
    inputs, call = [labels, np.asfortranarray(scores)], partial(im.cross_entropy, from_logits=True)
    peers = {"ours in C order": partial(call, labels, scores)}
    return Workload(inputs, partial(call, *inputs), exact_mean(logit_losses, labels, scores), peers)


def polars_frame(is_reordered: bool) -> Workload:
    on_array = probabilities(validate=True)
    labels, scores = on_array.inputs
    columns = range(10)[:: -1 if is_reordered else 1]
    frame = pl.DataFrame({str(column): scores[:, column].copy() for column in columns})
    ours = partial(im.cross_entropy, labels, frame, labels=range(10))
    return replace(on_array, ours=ours, peers={"ours on an array": on_array.ours})


def soft_targets() -> Workload:
    inputs = [random_probabilities(1)[1], random_probabilities()[1]]

    def losses(targets: Array, scores: Array) -> Array:
        return -(targets * np.log(scores)).sum(axis=1)

    peers = frameworks(
        inputs,
        lambda targets, scores: -(targets * scores.log()).sum(1).mean(),
        lambda targets, scores: -(targets * jnp.log(scores)).sum(1).mean(),
    )
    peers["NumPy"] = lambda: losses(*inputs).mean()
    return Workload(inputs, partial(im.cross_entropy, *inputs), exact_mean(losses, *inputs), peers)


def random_binary() -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    scores = rng.uniform(1e-4, 1 - 1e-4, 10_000_000).astype(np.float32)
    return (rng.random(len(scores)) < scores).astype(np.int8), scores


def binary_probabilities() -> Workload:
    inputs = list(random_binary())

    def losses(labels: Array, scores: Array) -> Array:
        return -np.log(np.where(labels, scores, 1 - scores))

    peers = frameworks(
        inputs,
        lambda labels, scores: -torch.where(labels == 1, scores, 1 - scores).log().mean(),
        lambda labels, scores: -jnp.log(jnp.where(labels == 1, scores, 1 - scores)).mean(),
    )
    peers |= {"NumPy": lambda: losses(*inputs).mean(), "scikit-learn": partial(metrics.log_loss, *inputs)}
    peers["C loop"] = c_loop("binary_probabilities", inputs)
    return Workload(inputs, partial(im.binary_cross_entropy, *inputs), exact_mean(losses, *inputs), peers)


def binary_logits() -> Workload:
    labels, scores = random_binary()
    inputs = [labels, np.log(scores / (1 - scores))]

    def losses(labels: Array, logits: Array) -> Array:
        return np.log1p(np.exp(np.where(labels, -logits, logits)))

    peers = frameworks(
        inputs,
        lambda labels, logits: functional.binary_cross_entropy_with_logits(logits, labels.float()),
        lambda labels, logits: optax.sigmoid_binary_cross_entropy(logits, labels).mean(),
    )
    peers |= {"NumPy": lambda: losses(*inputs).mean(), "C loop": c_loop("binary_logits", inputs)}
    ours = partial(im.binary_cross_entropy, *inputs, from_logits=True)
    return Workload(inputs, ours, exact_mean(losses, *inputs), peers)


def two_models(noise: float = 0.25) -> list[Array]:
    """Logits whose rows have a KL of about 2 × `noise`²."""
    p = random_logits(1024, 50_257)[1]
    return [p, p + noise * random_logits(1024, 50_257, 1)[1]]


def logit_divergences(p: Array, q: Array) -> Array:
    log_p = log_softmax(p)
    return (np.exp(log_p) * (log_p - log_softmax(q))).sum(axis=1)


def divergence_of_logits() -> Workload:
    inputs = two_models()
    peers = frameworks(
        inputs,
        lambda p, q: functional.kl_div(
            q.log_softmax(1), p.log_softmax(1), reduction="batchmean", log_target=True
        ),
        lambda p, q: optax.kl_divergence(jax.nn.log_softmax(q), jax.nn.softmax(p)).mean(),
    )
    peers |= {"NumPy": lambda: logit_divergences(*inputs).mean(), "C loop": c_loop("kl_of_logits", inputs)}
    ours = partial(im.kl_divergence, *inputs, from_logits=True)
    return Workload(inputs, ours, exact_mean(logit_divergences, *inputs), peers)


def small_divergence() -> Workload:
    inputs, call = two_models(noise=0.007), partial(im.kl_divergence, from_logits=True)
    peers = {"ours on ordinary rows": partial(call, *two_models())}
    exact = exact_mean(logit_divergences, *inputs)
    return Workload(inputs, partial(call, *inputs), exact, peers, same_answer=False)


def comparison(noise: float) -> Workload:
    """We find both models' losses and decisions too, with standard errors. The peer finds the KL alone."""
    inputs, labels = two_models(noise), random_logits(1024, 50_257)[0]

    def ours() -> float:
        return im.compare(labels, inputs[0], inputs[1], from_logits=True).kl.value

    peers = {"C loop": c_loop("kl_of_logits", inputs)}
    return Workload(inputs, ours, exact_mean(logit_divergences, *inputs), peers)


def narrow_comparison() -> Workload:
    """The parts give each model's figures with their standard errors, and the KL, but nothing paired."""
    labels, p = random_logits(2_000_000, 10)
    q = p + 0.25 * random_logits(2_000_000, 10, 1)[1]

    def ours() -> float:
        return im.compare(labels, p, q, from_logits=True).kl.value

    def apart() -> float:
        for scores in (p, q):
            evaluator = im.Evaluator(10, from_logits=True, intervals=True)
            evaluator.update(labels, scores)
            evaluator.report()
        return im.kl_divergence(p, q, from_logits=True)

    return Workload([labels, p, q], ours, exact_mean(logit_divergences, p, q), {"ours in three calls": apart})


def expected_matrix() -> Workload:
    scores = random_logits(20_000, 1000)[1]
    exact = np.zeros((1000, 1000))
    np.add.at(exact, scores.argmax(axis=1), np.exp(log_softmax(scores.astype(np.float64))))

    def in_torch(logits: torch.Tensor) -> torch.Tensor:
        shares = logits.softmax(1)
        return torch.zeros(1000, 1000).index_add_(0, shares.argmax(1), shares)

    def as_array(found: Any) -> Array:
        return np.asarray(found.counts[:, :1000].T if isinstance(found, im.ConfusionMatrix) else found)

    ours = partial(im.expected_confusion, scores, from_logits=True)
    return Workload([scores], ours, exact, {"PyTorch": partial(in_torch, tensor(scores))}, read=as_array)


def divergence_of_probabilities() -> Workload:
    inputs = [np.exp(log_softmax(logits)) for logits in two_models()]

    def losses(p: Array, q: Array) -> Array:
        return (p * np.log(p / q)).sum(axis=1)

    peers = frameworks(
        inputs,
        lambda p, q: (p * (p / q).log()).sum(1).mean(),
        lambda p, q: (p * jnp.log(p / q)).sum(1).mean(),
    )
    peers |= {"NumPy": lambda: losses(*inputs).mean(), "C loop": c_loop("kl_of_probabilities", inputs)}
    return Workload(inputs, partial(im.kl_divergence, *inputs), exact_mean(losses, *inputs), peers)


def random_decisions(rows: int, classes: int) -> list[Array]:
    """True classes, and decisions of which a fifth are drawn at random."""
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    return [truth, np.where(rng.random(rows) < 0.8, truth, rng.integers(classes, size=rows))]


def counts(classes: int, dtype: Any) -> Workload:
    truth, decisions = (labels.astype(dtype) for labels in random_decisions(20_000_000, classes))

    def by_bincount() -> Array:
        cells = truth.astype(np.intp, copy=False) * classes + decisions
        return np.bincount(cells, minlength=classes**2).reshape(classes, classes)

    def ours() -> Array:
        return im.confusion_matrix(truth, decisions, labels=range(classes)).counts[:, :classes]

    peers = {"NumPy": by_bincount, "numba loop": partial(count_pairs, truth, decisions, classes)}
    return Workload([truth, decisions], ours, by_bincount(), peers, read=np.asarray)


def information(labels_given: bool) -> Workload:
    inputs = random_decisions(10_000_000, 10)

    def by_bincount(dtype: Any = np.float64) -> float:
        joint = np.bincount(inputs[0] * 10 + inputs[1], minlength=100).reshape(10, 10).astype(dtype)
        joint /= joint.sum()
        rows, columns = joint.sum(1, keepdims=True), joint.sum(0)
        return float((joint * np.log(joint / rows / columns)).sum() / -(rows * np.log(rows)).sum())

    ours = partial(im.normalized_information, *inputs, labels=list(range(10)) if labels_given else None)
    if labels_given:
        return Workload(inputs, ours, by_bincount(np.longdouble), {"NumPy": by_bincount})
    peers = {"scikit-learn": partial(metrics.homogeneity_score, *inputs)}
    return Workload(inputs, ours, by_bincount(np.longdouble), peers)


def threads(rows: int, classes: int, count: int | None) -> Workload:
    inputs = list(random_logits(rows, classes))
    call = partial(im.cross_entropy, *inputs, from_logits=True)
    peers = {"ours on one thread": partial(call, threads=1)}
    return Workload(inputs, partial(call, threads=count), exact_mean(logit_losses, *inputs), peers, threads=2)


def workloads() -> Iterator[tuple[str, Callable[[], Workload]]]:
    """Each is built only when it is run, since together they would not fit in memory."""
    yield "logits 1,024 × 50,257", partial(logits, 1024, 50_257)
    for dtype in (ml_dtypes.bfloat16, np.float16, np.float64):
        yield f"logits 1,024 × 50,257, {np.dtype(dtype).name}", partial(logits, 1024, 50_257, dtype)
    yield "logits 1,024 × 50,257, Fortran order", fortran_logits
    yield "logits 50,000 × 1,000", partial(logits, 50_000, 1000)
    yield "logits 500,000 × 100", partial(logits, 500_000, 100)
    yield "logits 5,000,000 × 10", partial(logits, 5_000_000, 10)
    yield "logits (8, 21, 512, 512), axis=1", segmentation
    yield "probabilities 2,000,000 × 10, validate=False", partial(probabilities, False)
    yield "probabilities 2,000,000 × 10, validated", partial(probabilities, True)
    yield "probabilities 2,000,000 × 10, Fortran order", fortran_order
    yield "probabilities 2,000,000 × 10, polars frame", partial(polars_frame, False)
    yield "probabilities 2,000,000 × 10, polars frame reordered", partial(polars_frame, True)
    yield "soft targets 2,000,000 × 10", soft_targets
    yield "binary probabilities 10,000,000, int8 labels", binary_probabilities
    yield "binary logits 10,000,000, int8 labels", binary_logits
    yield "KL of probabilities 1,024 × 50,257", divergence_of_probabilities
    yield "KL of logits 1,024 × 50,257", divergence_of_logits
    yield "KL of logits 1,024 × 50,257, each about 1e-4", small_divergence
    yield "compare logits 1,024 × 50,257", partial(comparison, 0.25)
    yield "compare logits 1,024 × 50,257, each KL about 1e-4", partial(comparison, 0.007)
    yield "compare logits 2,000,000 × 10", narrow_comparison
    yield "expected_confusion of logits 20,000 × 1,000", expected_matrix
    yield "counts of 20,000,000 uint8 labels, 21 classes", partial(counts, 21, np.uint8)
    yield "counts of 20,000,000 int64 labels, 1,000 classes", partial(counts, 1000, np.int64)
    yield "NI of 10,000,000 labels, labels given", partial(information, True)
    yield "NI of 10,000,000 labels, labels inferred", partial(information, False)
    yield "one call on logits 32 × 10, NumPy arrays", partial(logits, 32, 10)
    yield "one call on logits 32 × 10, torch tensors", small_tensors
    yield "logits 1,024 × 50,257, two threads", partial(threads, 1024, 50_257, 2)
    for rows in (1100, 4200, 8400):
        yield f"logits {rows:,} × 1,000, default threads", partial(threads, rows, 1000, None)
