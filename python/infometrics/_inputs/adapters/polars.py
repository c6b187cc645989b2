"""polars frames and series, without pyarrow."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from infometrics import _native
from infometrics._inputs.adapters.columns import as_rows, coded, common_length, objects, side_by_side
from infometrics._inputs.entries import Array, Entries
from infometrics._inputs.labels import check_distinct_count

# The last releases of polars 1 warn unless they are given this option, which earlier ones lack.
_EXPLODE = dict.fromkeys({"empty_as_null"} & inspect.signature(pl.Series.explode).parameters.keys(), False)


def read(values: Any, name: str) -> Entries:
    if isinstance(values, pl.DataFrame):
        return side_by_side([_column(column, name) for column in values.get_columns()], values.height, name)
    if isinstance(values, pl.Series):
        return _column(values, name)
    fix = "; call .collect() first" if isinstance(values, pl.LazyFrame) else ""
    raise TypeError(f"{name} is a {type(values).__name__}, not a polars DataFrame or Series{fix}")


def names(values: Any, axis: int) -> Sequence[object] | None:
    if axis not in (1, -1):
        return None
    if isinstance(values, pl.Series):
        return values.struct.fields if values.dtype == pl.Struct else None
    if not isinstance(values, pl.DataFrame):
        return None
    if values.width == 1 and values.dtypes[0].is_nested():
        return names(values.to_series(), axis)
    is_default = all(column == f"column_{index}" for index, column in enumerate(values.columns))
    return range(values.width) if is_default else values.columns


def columns(values: Any, fewest_rows: int) -> Sequence[object]:
    if not isinstance(values, (pl.DataFrame, pl.Series)) or len(values) < fewest_rows:
        return ()
    if isinstance(values, pl.Series):
        return columns(values.struct.unnest(), fewest_rows) if values.dtype == pl.Struct else ()
    return values.get_columns() if all(kind.is_float() for kind in values.dtypes) else ()


def _column(column: pl.Series, name: str) -> Entries:
    kind = column.dtype
    if kind == pl.String:
        return _strings(column)
    if kind in (pl.Categorical, pl.Enum):
        return _categories(column)
    if isinstance(kind, pl.Decimal) and kind.scale:
        return _primitive(column.cast(pl.Float64))
    if kind.is_decimal() or str(kind).endswith("Int128"):
        narrow = column.cast(pl.Int64, strict=False)
        if narrow.null_count() == column.null_count():
            return _primitive(narrow)
        return objects([None if value is None else int(value) for value in column.to_list()])
    if kind.is_integer() or kind.is_float() or kind == pl.Boolean:
        return _primitive(column)
    if kind == pl.Struct:
        return read(column.struct.unnest(), name)
    if kind in (pl.List, pl.Array):
        return _lists(column, name)
    return objects(column.to_list())


def _missing(column: pl.Series) -> Array | None:
    return column.is_null().to_numpy() if column.null_count() else None


def _primitive(column: pl.Series) -> Entries:
    if (missing := _missing(column)) is not None:
        # Left to polars, integers beside nulls would be rounded to floats.
        column = column.fill_null(False if column.dtype == pl.Boolean else 0)
    return Entries(column.to_numpy(), missing)


def _strings(column: pl.Series) -> Entries:
    """The core numbers them where they lie, several times as fast as a cast to categories."""
    export = getattr(column, "__arrow_c_stream__", None)  # From polars 1.3 on.
    if export is None or (numbered := _native.number_views(export())) is None:
        return objects(column.to_list())
    numbers, first_rows = numbered
    return Entries(numbers, None, column.gather(np.array(first_rows, np.int64)).to_list())


def _categories(column: pl.Series) -> Entries:
    """The physical codes may index a dictionary that the whole process shares."""
    distinct = column.drop_nulls().unique()
    check_distinct_count(len(distinct))
    physical, (codes, missing, _) = distinct.to_physical().to_numpy(), _primitive(column.to_physical())
    dense = np.zeros(int(physical.max(initial=0)) + 1, np.uint32)
    dense[physical] = np.arange(len(physical))
    return coded(dense[codes], missing, len(distinct), lambda used: distinct.gather(used).to_list())


def _lists(column: pl.Series, name: str) -> Entries:
    missing = _missing(column)
    present = np.broadcast_to(True, len(column)) if missing is None else ~missing
    lists = column.drop_nulls()
    if isinstance(column.dtype, pl.Array):
        width = column.dtype.size
    else:
        width = common_length(lists.list.len().to_numpy(), present, name)
    # An empty list may explode into a null.
    items = (lists if width else lists.clear()).explode(**_EXPLODE)
    return as_rows(_column(items, name), width, present)
