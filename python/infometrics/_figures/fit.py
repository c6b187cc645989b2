"""How well scores, decisions and classes fit each other, to tell whether a log is misread."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infometrics import _native
from infometrics._inputs.arrays import both_columns
from infometrics._inputs.entries import Array

# Beyond this, a table of every pair of classes is too large.
_MOST_CLASSES = 1000
# Of the rows. The order at hand stands unless another is right this much more often.
_CLEARLY_MORE = 0.15
# Within this many nats of the other decision, a row is a close call.
_CLOSE = 0.5
# A gap is wider than the spread of this many scores on each side of it.
_NEIGHBOURS = 5


def are_few(bad: Array) -> bool:
    return bool(10 * np.count_nonzero(bad) <= len(bad))


def are_mostly_probabilities(values: Array) -> bool:
    return are_few(_native.check_scores(values, False, None)[0])


def share_above(high: Array, low: Array) -> float:
    """How often one of the first numbers lies above one of the second, a tie counting half."""
    if not len(low) or not len(high):
        return math.nan
    low, high = np.sort(low), np.sort(high)
    return float((low.searchsorted(high, "left") + low.searchsorted(high, "right")).mean() / (2 * len(low)))


def separation(numbers: Array, codes: Array) -> float:
    """How often a row of class 1 has a higher number than one of class 0."""
    return share_above(*(numbers[(codes == code) & ~np.isnan(numbers)] for code in (1, 0)))


def margins(scores: Array) -> Array:
    """Of two classes, the second's score over the first's."""
    with np.errstate(invalid="ignore", over="ignore"):
        return scores if scores.ndim == 1 else scores[:, 1] - scores[:, 0]


def agreement(one: Array, other: Array, classes: int) -> float:
    """From 0.5 for what chance gives to 1, as `separation` is. It is Cohen's kappa on that scale."""
    both = (one >= 0) & (one < classes) & (other >= 0) & (other < classes)
    one, other, rows = one[both], other[both], int(both.sum())
    if not _minority(one) or not _minority(other):
        return math.nan
    by_chance = np.bincount(one, minlength=classes) @ np.bincount(other, minlength=classes) / rows
    return float(0.5 + 0.5 * (np.count_nonzero(one == other) - by_chance) / (rows - by_chance))


def beats(fit: float, other: float, truth: Array) -> bool:
    """Whether one fit is good and the other about what chance gives. Few rows leave chance more room."""
    room = 1 / math.sqrt(max(_minority(truth[truth >= 0]), 1))
    return other < 0.5 + max(0.05, 0.75 * room) and fit > max(0.7, 0.5 + room, other + _CLEARLY_MORE)


class Following(NamedTuple):
    """How a column of classes stands to what the best threshold decides, or the highest of more scores."""

    has_gap: bool = True  # Whether the scores keep away from the line between the classes.
    minority: int = 0  # The rows outside the column's commonest class.
    misfits: int = 0
    close: int = 0  # The close calls on each side.
    close_misfits: int = 0


def following(scores: Array, codes: Array, *, are_logits: bool) -> Following:
    known = (codes >= 0) & (codes < (2 if scores.ndim == 1 else scores.shape[1]))
    if not known.any():
        return Following()
    has_scale = are_logits or are_mostly_probabilities(scores)
    scores, codes = scores[known].astype(np.float64), codes[known]
    if has_scale and not are_logits:
        scores = np.log(both_columns(scores, from_logits=False).clip(1e-300))
    scores = scores.clip(-1e300, 1e300)
    if scores.ndim == 1 or scores.shape[1] == 2:
        values, places = np.unique(margins(scores), return_inverse=True)
        # The cut after each value, and the change that it makes to the number of misfits.
        last = int(np.cumsum(np.bincount(places, 2.0 * codes - 1)).argmin())
        leads = values[places] - values[last : last + 2].mean()
        is_misfit, is_close = (places > last) != codes, (abs(leads) < _CLOSE) & has_scale
        close = min(np.count_nonzero(is_close & side) for side in (places > last, places <= last))
        around = np.take(values, [last - _NEIGHBOURS, last, last + 1, last + 1 + _NEIGHBOURS], mode="clip")
        gap, span = around[2] - around[1], around[3] - around[0]
    else:
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T
        is_misfit, is_close = scores[np.arange(len(codes)), codes] < first, first - second < _CLOSE
        close = np.count_nonzero(is_close) // 2
        gap, span = np.take(np.unique(first - second), [0, 2 * _NEIGHBOURS], mode="clip")
    counts = (int(rows) for rows in (is_misfit.sum(), close, (is_misfit & is_close).sum()))
    return Following(bool(2 * gap >= span), _minority(codes), *counts)


def _minority(codes: Array) -> int:
    return len(codes) - int(np.bincount(codes).max(initial=0))


def better_order(scores: Array, codes: Array) -> list[int] | None:
    """For each column of scores the class whose rows it marks, if that is clearly not their own order."""
    count = 2 if scores.ndim == 1 else scores.shape[1]
    if count == 2:
        return [1, 0] if separation(margins(scores), codes) < 0.5 - _CLEARLY_MORE else None
    if count > _MOST_CLASSES:
        return None
    known = (codes >= 0) & (codes < count)
    table = np.zeros((count, count))
    np.add.at(table, (scores[known].argmax(axis=1), codes[known]), 1)
    order, left = np.arange(count), table + np.eye(count) / 2
    for _ in range(count):
        column, code = divmod(int(left.argmax()), count)
        order[column], left[column], left[:, code] = code, -1, -1
    gain = table[np.arange(count), order].sum() - table.trace()
    return [int(code) for code in order] if gain > _CLEARLY_MORE * table.sum() else None
