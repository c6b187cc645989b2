"""Scores Dask arrays and data frame columns chunk by chunk, and merges the totals exactly."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from infometrics._base.extras import needs_extra
from infometrics._totals.evaluator import Evaluator

with needs_extra("dask"):
    import dask
    import dask.array

    from infometrics.dask._order import check_same_order

__all__ = ["evaluate"]

# How many evaluators one task merges.
_FAN_IN = 8


class _Column(NamedTuple):
    """One argument as delayed chunks of whole rows, with their lengths, which may be delayed too."""

    chunks: list[Any]
    lengths: list[Any]


def evaluate(
    y_true: Any,
    y_score: Any = None,
    *,
    labels: Iterable[Any] | int,
    y_pred: Any = None,
    sample_weight: Any = None,
    **evaluator_options: Any,
) -> Evaluator:
    """The `Evaluator` that one `update` with all the rows would give, computed on the current scheduler.

    Each argument is a Dask array, series or data frame, or an array or column in memory. Rows are
    matched by position, and the chunks need not line up. Where chunk lengths are unknown, as in a data
    frame, one more pass finds them: persist a frame that is costly to compute.

    Args:
        y_true: The true classes.
        y_score: The scores, with the classes on the last axis.
        labels: The classes in column order, or a number K for 0 to K-1.
        y_pred: The decisions.
        sample_weight: A weight for each row.
        **evaluator_options: The options of `Evaluator`. Each task uses one thread unless `threads` is given.

    Raises:
        ValueError: A row is bad, or the arguments come from separate shuffles, as `.values` of a merged
            frame's columns do. Pass the columns themselves, or persist the frame first.

    Examples:
        >>> import dask.array as da
        >>> from infometrics.dask import evaluate
        >>> y_true, y_score = da.from_array([0, 1, 1], chunks=2), da.from_array([0.1, 0.8, 0.4], chunks=1)
        >>> evaluate(y_true, y_score, labels=2).report().confusion.counts.tolist()
        [[1, 0, 0], [1, 1, 0]]
    """
    total = Evaluator(labels, **evaluator_options)
    if y_score is None and y_pred is None:
        raise ValueError("evaluate needs y_score, y_pred or both")
    given = {"y_score": y_score, "y_pred": y_pred, "sample_weight": sample_weight}
    columns = {"y_true": _as_column(y_true, "y_true")}
    columns |= {name: _as_column(values, name) for name, values in given.items() if values is not None}
    check_same_order({name: column.chunks for name, column in columns.items()})
    starts = _chunk_starts(columns)

    empty = total.copy()
    empty._threads = total._threads or 1
    settings = dask.delayed(empty, name=f"evaluator-{dask.base.tokenize(empty.__getstate__())}")
    parts = []
    for first, end in itertools.pairwise(sorted(set().union(*starts.values()))):
        pieces = {}
        for name, column in columns.items():
            chunk = bisect.bisect_right(starts[name], first) - 1
            pieces[name] = column.chunks[chunk], starts[name][chunk], starts[name][chunk + 1]
        parts.append(dask.delayed(_score)(settings, first, end, **pieces))
    while len(parts) > 1:
        parts = [dask.delayed(sum)(parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
    return total.merge(parts[0].compute()) if parts else total


def _as_column(values: Any, name: str) -> _Column:
    # Optimising each argument by itself would compute their common source once for each, and a
    # source that shuffles or draws at random would then pair the wrong rows.
    if dask.is_dask_collection(values) and hasattr(type(values), "map_partitions"):
        chunks = values.to_delayed(optimize_graph=False)
        return _Column(chunks, [dask.delayed(len)(chunk) for chunk in chunks])
    if not dask.is_dask_collection(values):
        has_rows = getattr(values, "shape", ()) != () or isinstance(values, (list, tuple))
        if not has_rows:
            raise TypeError(f"{name} is {values!r:.60}; it must be an array or a column")
        return _Column([dask.delayed(values, traverse=False)], [len(values)])
    if not isinstance(values, dask.array.Array) or values.ndim == 0:
        raise TypeError(f"{name} must be a Dask array, series or data frame that has rows")
    if math.prod(values.numblocks[1:]) > 1:
        values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
    chunks = list(values.to_delayed(optimize_graph=False).flat)
    lengths = zip(chunks, values.chunks[0], strict=True)
    return _Column(
        chunks, [dask.delayed(len)(chunk) if math.isnan(rows) else rows for chunk, rows in lengths]
    )


def _chunk_starts(columns: dict[str, _Column]) -> dict[str, list[int]]:
    """The first row of each chunk, and then the number of rows."""
    (lengths,) = dask.compute({name: column.lengths for name, column in columns.items()})
    starts = {name: [0, *itertools.accumulate(each)] for name, each in lengths.items()}
    for name, each in starts.items():
        if each[-1] != starts["y_true"][-1]:
            raise ValueError(f"{name} has {each[-1]} rows, but y_true has {starts['y_true'][-1]}")
    return starts


def _score(empty: Evaluator, first: int, end: int, **pieces: tuple[Any, int, int]) -> Evaluator:
    """The totals of rows `first` to `end`. Each piece is a chunk that holds them, and its own span."""
    arguments = {}
    for name, (chunk, start, stop) in pieces.items():
        if len(chunk) != stop - start:
            raise ValueError(
                f"{name}: a chunk of {stop - start} rows was computed with {len(chunk)}. "
                "If the input changes from one pass to the next, persist the one source of all the arguments"
            )
        arguments[name] = getattr(chunk, "iloc", chunk)[first - start : end - start]
    part = empty.copy()
    try:
        part.update(**arguments)
    except ValueError as error:
        raise type(error)(f"{error} (in the chunk whose row 0 is row {first} of the whole)") from None
    return part
