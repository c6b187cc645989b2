"""Scores whose columns lie apart, as a data frame's do. The core reads those without a copy.

Only a column that has nulls, several chunks or a narrower type than the others is copied. Frames of soft
targets are copied whole.
"""

from __future__ import annotations

import numpy as np

from infometrics._inputs.adapters import adapter_for
from infometrics._inputs.arrays import as_numbers
from infometrics._inputs.entries import Array, Columns, Scores

# Fewer are quicker to copy than to hand over column by column.
_FEWEST_ROWS = 4096


def as_scores(values: object, name: str) -> Scores:
    """`as_numbers`, but a long frame of floats keeps its columns where they are."""
    adapter = None if type(values) is np.ndarray else adapter_for(values)
    if adapter is not None and len(parts := adapter.columns(values, _FEWEST_ROWS)) > 1:
        columns = [as_numbers(part, name) for part in parts]
        dtype = np.result_type(*{column.dtype for column in columns})
        return Columns([np.ascontiguousarray(column, dtype) for column in columns])
    return as_numbers(values, name)


def rows_of(scores: Scores, rows: Array) -> Array:
    """A copy of these rows alone."""
    if isinstance(scores, Columns):
        return np.stack([column[rows] for column in scores.columns], axis=1)
    taken: Array = scores[rows]
    return taken


def scores_in_order(scores: Scores, order: list[int] | None, axis: int = -1) -> Scores:
    """With the columns along `axis` in this order."""
    if order is None:
        return scores
    if scores.ndim == 2 and axis % 2 == 1 and len(scores) >= _FEWEST_ROWS:
        columns = scores.columns if isinstance(scores, Columns) else scores.T
        return Columns([columns[index] for index in order])
    return in_order(np.asarray(scores), order, axis)


def in_order(array: Array, order: list[int] | None, axis: int = -1) -> Array:
    return array if order is None else array[(slice(None),) * (axis % array.ndim) + (order,)]
