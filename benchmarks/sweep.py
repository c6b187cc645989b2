"""Looks for cliffs: the time for each score over widths, heights and awkward values.

python benchmarks/sweep.py [widths] [heights] [values]
"""

import sys
from functools import partial
from typing import Any

import infometrics as im
import numpy as np
from harness import Call, duration, print_table, race

Array = np.typing.NDArray[Any]

SCORES = 1 << 23
WIDTHS = [2, 3, 4, 5, 8, 10, 16, 17, 30, 48, 49, 64, 128, 192, 193, 256, 1000, 1025, 4096, 50_257, 262_144]
rng = np.random.default_rng(0)
NOISE = rng.standard_normal(SCORES, np.float32)
loss = partial(im.cross_entropy, threads=1)
logit_loss = partial(loss, from_logits=True)


def logits(width: int) -> tuple[Array, Array]:
    rows = SCORES // width
    return rng.integers(width, size=rows), 2 * NOISE[: rows * width].reshape(rows, width)


def softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def nanoseconds(calls: dict[str, Call]) -> dict[str, str]:
    return {name: f"{time / SCORES * 1e9:.2f}" for name, time in race(calls, rounds=5, budget=0.2).items()}


def widths() -> None:
    results = {}
    for width in WIDTHS:
        labels, scores = logits(width)
        probabilities = softmax(scores)
        calls = {
            "logits": partial(logit_loss, labels, scores),
            "Fortran order": partial(logit_loss, labels, np.asfortranarray(scores)),
            "probabilities": partial(loss, labels, probabilities),
            "soft targets": partial(loss, probabilities[::-1].copy(), probabilities),
            "entropy of logits": partial(im.entropy, scores, from_logits=True, threads=1),
            "KL of logits": partial(
                im.kl_divergence, scores, scores[::-1].copy(), from_logits=True, threads=1
            ),
        }
        results[f"{width:,}"] = nanoseconds(calls)
    print_table(["ns a score at K", *calls], [[width, *row.values()] for width, row in results.items()])


def heights() -> None:
    labels, scores = logits(10)
    rows = []
    for height in [1, 15, 16, 17, 512, 513, 10_000, 50_000, 95_000, 100_000, 200_000, 800_000]:
        call = partial(im.cross_entropy, labels[:height], scores[:height], from_logits=True)
        seconds = race({"one": partial(call, threads=1), "default": call})
        rows.append([f"{height:,}", *map(duration, seconds.values())])
    print_table(["N at K = 10", "one thread", "default threads"], rows)


def awkward_calls(width: int) -> dict[str, Call]:
    labels, scores = logits(width)
    is_true = np.arange(width) == labels[:, None]
    weights, probabilities = rng.random(len(labels)), softmax(scores)
    masked = np.where(is_true | (rng.random(scores.shape) < 0.5), scores, -np.inf)
    subnormal = np.where(is_true, np.float32(1), np.float32(1e-42))
    padded = np.where(weights < 0.3, -100, labels)
    return {
        "ordinary logits": partial(logit_loss, labels, scores),
        "half masked": partial(logit_loss, labels, masked),
        "confident and right": partial(logit_loss, labels, 8 * scores + np.float32(90) * is_true),
        "confident and wrong": partial(logit_loss, labels, 50 * scores),
        "30% of rows ignored": partial(logit_loss, padded, scores, ignore_index=-100),
        "sample weights": partial(logit_loss, labels, scores, sample_weight=weights),
        "class weights": partial(logit_loss, labels, scores, class_weight=rng.random(width) + 1),
        "label smoothing": partial(logit_loss, labels, scores, label_smoothing=0.1),
        "the same, half masked": partial(logit_loss, labels, masked, label_smoothing=0.1),
        "the same, finfo.min masks": partial(logit_loss, labels, np.nan_to_num(masked), label_smoothing=0.1),
        "float16": partial(logit_loss, labels, scores.astype(np.float16)),
        "reduction='none'": partial(logit_loss, labels, scores, reduction="none"),
        "KL, q half masked": partial(im.kl_divergence, scores, masked, from_logits=True, threads=1),
        "ordinary probabilities": partial(loss, labels, probabilities),
        "subnormal": partial(loss, labels[::-1], subnormal),
        "just outside [0, 1]": partial(loss, labels, is_true * np.float32(1.00001)),
        "ordinary soft targets": partial(loss, probabilities[::-1].copy(), probabilities),
        "soft targets on subnormals": partial(loss, probabilities, subnormal),
        "soft targets on zeros": partial(loss, probabilities, is_true.astype(np.float32)),
        "subnormal soft targets": partial(loss, subnormal, probabilities),
        "one-hot int8 targets": partial(loss, is_true.astype(np.int8), probabilities),
    }


def values() -> None:
    results = {f"K = {width:,}": nanoseconds(awkward_calls(width)) for width in (2, 10, 1000)}
    rows = [[name, *(column[name] for column in results.values())] for name in results["K = 2"]]
    print_table(["ns a score", *results], rows)


if __name__ == "__main__":
    for sweep in (widths, heights, values):
        if sweep.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            sweep()
