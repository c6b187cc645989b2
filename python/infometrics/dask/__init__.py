"""Scores Dask arrays and data frame columns chunk by chunk, and merges the totals exactly."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from infometrics._base.extras import needs_extra
from infometrics._totals.evaluator import Evaluator
from infometrics._totals.segments import Segments

with needs_extra("dask"):
    import dask
    import dask.array

    from infometrics.dask._pairing import Proofs, check_pairing, is_series, keeps_order, not_aligned
    from infometrics.dask._shuffles import fingerprint

__all__ = ["evaluate"]

# How many evaluators one task merges.
_FAN_IN = 8


class _Column(NamedTuple):
    """One argument as delayed chunks of whole rows, with their lengths, or NaN where those are unknown."""

    chunks: list[Any]
    lengths: list[Any]


class _Piece(NamedTuple):
    """What a first pass found of a chunk."""

    start: int
    stop: int
    fingerprint: str | None


@dataclass(frozen=True)
class _Job:
    """What every task needs beside its chunks."""

    empty: Any
    proofs: Proofs
    key_names: list[Any] | None
    fixed_keys: dict[str, Any]


def evaluate(
    y_true: Any,
    y_score: Any = None,
    *,
    labels: Iterable[Any] | int | None,
    y_pred: Any = None,
    sample_weight: Any = None,
    by: Any = None,
    **evaluator_options: Any,
) -> Any:
    """The `Evaluator` that one `update` with all the rows would give, computed on the current scheduler.

    Each argument is a Dask array, series or data frame, or an array or column in memory. Rows are
    matched by position, and the chunks need not line up. Where chunk lengths are unknown, as in a data
    frame, one more pass finds them: persist a frame that is costly to compute. Read only the columns that you
    need, because the arguments' graphs are left unoptimised so that their rows stay paired.

    These arguments are refused, since their rows may be in different orders:

    - Series whose indexes differ, as after sorting one. A function in `map_partitions` may still give its
      result a new index.
    - Series of different frames, unless their index is unique, and has a name or known divisions.
    - Columns of a shuffled frame that were persisted one by one.
    - Arrays from `.values` or `.to_dask_array()` whose shuffles may differ. Shuffles by `"tasks"` and `"p2p"`
      with equal numbers of partitions pass. So do those that a later sort undoes, which takes one more pass.
    - Arrays of unknown length that come out differently each time that they are computed.

    The order of a NumPy array, or of a persisted array of known length, is taken on trust.

    Args:
        y_true: The true classes. It may be None for log-likelihoods with `labels=None`.
        y_score: The scores, with the classes on the last axis.
        labels: The classes in column order, or a number K for 0 to K-1.
        y_pred: The decisions.
        sample_weight: A weight for each row.
        by: A column of keys, or a data frame or mapping of such columns. The result is then `Segments`.
        **evaluator_options: The options of `Evaluator`, and with `by` also `max_segments`. Each task uses
            one thread unless `threads` is given.

    Raises:
        ValueError: A row is bad, or the arguments' rows may be in different orders, as those of a merged
            frame's columns are after `.values` or `.persist()`. Pass the columns of one frame as they are.

    Examples:
        >>> import dask.array as da
        >>> from infometrics.dask import evaluate
        >>> y_true, y_score = da.from_array([0, 1, 1], chunks=2), da.from_array([0.1, 0.8, 0.4], chunks=1)
        >>> evaluate(y_true, y_score, labels=2).report().confusion.counts.tolist()
        [[1, 0, 0], [1, 1, 0]]
    """
    limit = {name: evaluator_options.pop(name) for name in {"max_segments"} & evaluator_options.keys()}
    total: Any = Evaluator(labels, **evaluator_options)
    if by is None and limit:
        raise TypeError("max_segments serves by=, which is None")
    if by is not None:
        total = Segments(total, **limit)
    if y_score is None and y_pred is None:
        raise ValueError("evaluate needs y_score, y_pred or both")
    given = {"y_score": y_score, "y_pred": y_pred, "sample_weight": sample_weight}
    keys = {f"by[{name!r}]": column for name, column in by.items()} if isinstance(by, Mapping) else {"by": by}
    # One key for all the rows is no column, and goes to every task as it is.
    fixed = {name: key for name, key in keys.items() if by is not None and not _has_rows(key)}
    given |= {name: column for name, column in keys.items() if name not in fixed}
    # The first of them is the one that the others are held against.
    arguments = {} if y_true is None and labels is None else {"y_true": y_true}
    arguments |= {name: values for name, values in given.items() if values is not None}
    columns = {name: _as_column(values, name) for name, values in arguments.items()}
    proofs = check_pairing(arguments, {name: column.chunks for name, column in columns.items()})
    pieces = _first_pass(columns, with_fingerprints=proofs.by_repeating)

    empty = total.copy()
    empty._threads = total._threads or 1
    key_names = list(by) if isinstance(by, Mapping) else None
    job = dask.delayed(_Job(empty, proofs, key_names, fixed), traverse=False)
    parts = []
    edges = {0, *(piece.stop for each in pieces.values() for piece in each)}
    for first, end in itertools.pairwise(sorted(edges)):
        chunks = {}
        for name, column in columns.items():
            at = bisect.bisect_right(pieces[name], first, key=lambda piece: piece.stop)
            chunks[name] = column.chunks[at], *pieces[name][at]
        parts.append(dask.delayed(_score)(job, first, end, **chunks))
    while len(parts) > 1:
        parts = [dask.delayed(sum)(parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
    return total.merge(parts[0].compute()) if parts else total


def _has_rows(values: Any) -> bool:
    return dask.is_dask_collection(values) or isinstance(values, (list, tuple)) or np.ndim(values) > 0


def _as_column(values: Any, name: str) -> _Column:
    # Optimising each argument by itself would compute their common source once for each, and a
    # source that shuffles or draws at random would then pair the wrong rows.
    if is_series(values):
        chunks = values.to_delayed(optimize_graph=False)
        return _Column(chunks, [math.nan] * len(chunks))
    if not dask.is_dask_collection(values):
        if not _has_rows(values):
            raise TypeError(f"{name} is {values!r:.60}; it must be an array or a column")
        return _Column([dask.delayed(values, traverse=False)], [len(values)])
    if not isinstance(values, dask.array.Array) or values.ndim == 0:
        raise TypeError(f"{name} must be a Dask array, series or data frame that has rows")
    if math.prod(values.numblocks[1:]) > 1:
        values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
    return _Column(list(values.to_delayed(optimize_graph=False).flat), list(values.chunks[0]))


def _first_pass(columns: dict[str, _Column], *, with_fingerprints: bool) -> dict[str, list[_Piece]]:
    """It computes only the chunks whose length is unknown."""

    def measured(chunk: Any, rows: float) -> Any:
        return dask.delayed(_measure)(chunk, with_fingerprints) if math.isnan(rows) else (rows, None)

    (found,) = dask.compute({name: list(map(measured, *column)) for name, column in columns.items()})
    pieces, leader = {}, next(iter(columns))
    for name, chunks in found.items():
        spans = itertools.pairwise([0, *itertools.accumulate(rows for rows, _ in chunks)])
        pieces[name] = [_Piece(*span, chunk[1]) for span, chunk in zip(spans, chunks, strict=True)]
        rows, true_rows = (sum(rows for rows, _ in found[each]) for each in (name, leader))
        if rows != true_rows:
            raise ValueError(f"{name} has {rows} rows, but {leader} has {true_rows}")
    return pieces


def _measure(chunk: Any, with_fingerprint: bool) -> tuple[int, str | None]:
    return len(chunk), fingerprint(chunk) if with_fingerprint else None


def _score(job: _Job, first: int, end: int, **chunks: Any) -> Any:
    """The totals of rows `first` to `end`. Each chunk holds them, and comes with its `_Piece`."""
    arguments: dict[str, Any] = {"y_true": None} | job.fixed_keys
    leader = job.proofs.leader
    for name, (chunk, start, stop, earlier) in chunks.items():
        if _measure(chunk, earlier is not None) != (stop - start, earlier):
            raise ValueError(
                f"{name}: a chunk of {stop - start} rows came out otherwise when it was computed again. "
                "If the input changes from one pass to the next, persist the one source of all the arguments"
            )
        arguments[name] = getattr(chunk, "iloc", chunk)[first - start : end - start]
        if name in job.proofs.by_index or name in job.proofs.by_order:
            is_same = arguments[name].index.equals(arguments[leader].index)
            if name in job.proofs.by_index and not (is_same and chunk.index.is_unique):
                raise not_aligned(name, leader)
            if not (is_same or keeps_order(chunk.index, chunks[leader][0].index)):
                raise not_aligned(name, leader)
    if job.key_names is not None:
        arguments["by"] = {name: arguments.pop(f"by[{name!r}]") for name in job.key_names}
    part = job.empty.copy()
    try:
        part.update(**arguments)
    except ValueError as error:
        raise type(error)(f"{error} (in the chunk whose row 0 is row {first} of the whole)") from None
    return part
