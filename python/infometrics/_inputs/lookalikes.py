"""Refuses input that could be scored, but would give another figure than was meant."""

from __future__ import annotations

import itertools
import math
from typing import NoReturn

import numpy as np

from infometrics._inputs.entries import Array, to_float64

# One-hot rows are looked for in steps of about this many entries, so that other arrays are cleared early.
_STEP = 1 << 14


def refuse_one_logit(name: str) -> NoReturn:
    raise ValueError(
        f"{name} has one column of logits, so its one class would have probability 1 whatever they are. If "
        "they are the positive class's logits, add a column of zeros before them, or use "
        "binary_cross_entropy. If they are the true classes' log-probabilities, the cross-entropy is minus "
        "their mean"
    )


def refuse_one_hot(truth: Array | None, decisions: Array) -> None:
    """Each entry counts as a row, which is right for masks and multi-label arrays but not for these."""
    model = decisions if truth is None else truth
    if model.ndim < 2 or model.shape != decisions.shape or not model.size:
        return
    for axis in (-1, 1)[: model.ndim - 1]:
        if _is_one_hot(model, axis) and _is_one_hot(decisions, axis, may_abstain=True):
            raise ValueError(
                "these classes look one-hot, and each entry would count as a row of class 0 or 1. For one "
                f"class a row, pass argmax(axis={axis}) of the truth and the decisions, with the reject "
                "marker for a row of zeros. If each entry is a row, as in multi-label input, pass reshape(-1)"
            )


def _is_one_hot(array: Array, axis: int, *, may_abstain: bool = False) -> bool:
    rows = array.swapaxes(axis, -1)
    # The first row clears nearly every mask, in a time that does not grow with the rows.
    first = rows[(0,) * (rows.ndim - 1)]
    if not 1 - may_abstain <= len(first.nonzero()[0]) <= 1 < len(first):
        return False
    *leading, width = rows.shape
    count, step = math.prod(leading), _STEP // width + 1
    for start, end in itertools.pairwise(itertools.chain(range(0, count, step), [count])):
        block = to_float64(rows[np.unravel_index(np.arange(start, end), leading)])
        ones = np.count_nonzero(block == 1, axis=1)
        if ones.max() > 1 or ones.min() < 1 - may_abstain or ones.sum() < np.count_nonzero(block):
            return False
    return True
