"""Warnings about input that is valid, but probably not what was meant."""

from __future__ import annotations

import inspect
import itertools
import math
import warnings

import numpy as np

from infometrics._inputs.entries import Array, to_float64

# One-hot rows are looked for in steps of about this many entries, so that other arrays are cleared early.
_STEP = 1 << 14


def warn(message: str) -> None:
    """Blames the nearest caller outside this package, since Python shows a warning once for each place."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and str(frame.f_globals.get("__name__")).startswith("infometrics."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)


def warn_of_one_logit(name: str) -> None:
    warn(
        f"{name} has one column of logits, so its one class has probability 1 whatever they are. If they are "
        "the positive class's logits, use binary_cross_entropy or add a column of zeros before them. If "
        "they are the true classes' log-probabilities, the cross-entropy is minus their mean"
    )


def warn_if_one_hot(truth: Array | None, decisions: Array) -> None:
    """Each entry counts as a row, which is right for masks and multi-label arrays but not for these."""
    model = decisions if truth is None else truth
    if model.ndim < 2 or model.shape != decisions.shape or not model.size:
        return
    for axis in (-1, 1)[: model.ndim - 1]:
        if _is_one_hot(model, axis) and _is_one_hot(decisions, axis, may_abstain=True):
            warn(
                f"{'y_pred looks' if truth is None else 'y_true and y_pred look'} one-hot, but each entry "
                f"is counted as a row of class 0 or 1. For one class a row, pass argmax(axis={axis}), with "
                "the reject marker for a row of zeros. For multi-label input, flatten the arrays"
            )
            return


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
