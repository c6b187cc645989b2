"""The oracle's arithmetic, done once for each distinct value, so that a wide input of few values is quick."""

import functools
import math
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from . import oracle
from ._layouts import Array
from ._tasks import BINARY_CROSS_ENTROPY, ENTROPY, KL_DIVERGENCE, NI, Task
from .oracle._information import ratio, sum_of_logs
from .oracle._losses import divergence, dot, log, log_floor, log_softmax_by_value, precise


def _groups(*columns: Array) -> tuple[list[list[Any]], list[int], Array]:
    """These columns without repeated rows, how often each row occurs, and where each went."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values = np.unique(column)
        codes = codes * len(values) + np.searchsorted(values, column)
    _, first, places, times = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
    return [column[first].tolist() for column in columns], times.tolist(), places


@precise
def row_losses(task: Task, arrays: dict[str, Array], clip: float | None) -> Array:
    """The loss of each row, from float64 scores."""
    if task.metric == BINARY_CROSS_ENTROPY:
        columns, _, places = _groups(arrays["y_true"].astype(np.float64), arrays["y_score"])
        options: dict[str, Any] = {"from_logits": task.from_logits, "clip": clip, "reduction": "none"}
        losses: Array = np.array(oracle.binary_cross_entropy(*columns, **options))[places]
        return losses

    @functools.cache
    def softmax_logs(row: bytes) -> dict[float, Decimal]:
        values, times = np.unique(np.frombuffer(row), return_counts=True)
        return log_softmax_by_value(dict(zip(values.tolist(), times.tolist(), strict=True)))

    def with_logs(row: Array, values: Iterable[float]) -> list[tuple[Decimal, Decimal]]:
        """The probability, and its logarithm, of each of these values of the row."""
        if not task.from_logits:
            return [(Decimal(value), log(value)) for value in values]
        logs = softmax_logs(row.tobytes())
        return [(logs[value].exp(), logs[value]) for value in values]

    def entropy(p: Array) -> Decimal:
        values, times = np.unique(p, return_counts=True)
        terms = zip(times.tolist(), with_logs(p, values.tolist()), strict=True)
        return dot((n * p_k, -log_p) for n, (p_k, log_p) in terms)

    def kl_divergence(p: Array, q: Array) -> Decimal:
        (of_p, of_q), times, _ = _groups(p, q)
        terms = zip(times, with_logs(p, of_p), with_logs(q, of_q), strict=True)
        return divergence((n * p_k, log_p, log_q) for n, (p_k, log_p), (_, log_q) in terms)

    def cross_entropy(target: Array, scores: Array) -> Decimal:
        if task.soft_targets:
            (shares, values), times, _ = _groups(target[target > 0].astype(np.float64), scores[target > 0])
        else:
            shares, values, times = [1], [float(scores[target])], [1]
        terms = zip(times, shares, with_logs(scores, values), strict=True)
        return dot((n * Decimal(t), -max(log_y, log_floor(clip))) for n, t, (_, log_y) in terms)

    if task.metric == ENTROPY:
        rows = map(entropy, arrays["p"])
    elif task.metric == KL_DIVERGENCE:
        rows = map(kl_divergence, arrays["p"], arrays["q"])
    else:
        rows = map(cross_entropy, arrays["y_true"], arrays["y_score"])
    return np.array([float(loss) for loss in rows])


def mean(losses: Array, weights: Array) -> float:
    counted = weights > 0
    with np.errstate(under="ignore"):
        return math.fsum(losses[counted] * (weights[counted] / math.fsum(weights)))


def _totals(keys: Array, counts: Array) -> Array:
    totals = np.zeros(keys.max() + 1, np.int64)
    np.add.at(totals, keys, counts)
    return totals


def information(metric: str, truths: Array, decisions: Array, counts: Array) -> float:
    """Mutual information or NI of pairs that each occur a whole number of times. A reject may be -1."""
    truths, decisions = truths[counts > 0].astype(np.int64), decisions[counts > 0].astype(np.int64) + 1
    counts = counts[counts > 0].astype(np.int64)
    n, rows, columns = int(counts.sum()), _totals(truths, counts), _totals(decisions, counts)
    codes, places = np.unique(truths * len(columns) + decisions, return_inverse=True)
    cells, times, _ = _groups(
        _totals(places, counts), rows[codes // len(columns)], columns[codes % len(columns)]
    )
    shared = sum_of_logs(
        (Fraction(k * cell, n), Fraction(cell * n, row * column))
        for cell, row, column, k in zip(*cells, times, strict=True)
    )
    if metric != NI:
        return float(shared)
    sizes, times, _ = _groups(rows[rows > 0])
    terms = ((Fraction(k * size, n), Fraction(n, size)) for size, k in zip(*sizes, times, strict=True))
    return ratio(shared, sum_of_logs(terms))
