"""Arrow arrays, chunked arrays, tables and record batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from infometrics._inputs.adapters.columns import as_rows, coded, common_length, objects, side_by_side
from infometrics._inputs.entries import Array, Entries

# By name, since the view types are recent.
_TEXT = {"string", "large_string", "string_view", "binary", "large_binary", "binary_view"}
_LISTS = ("list<", "large_list<", "list_view<", "large_list_view<", "fixed_size_list<")


def read(values: Any, name: str) -> Entries:
    if isinstance(values, (pa.Table, pa.RecordBatch)):
        return side_by_side([_column(column, name) for column in values.columns], values.num_rows, name)
    if isinstance(values, (pa.Array, pa.ChunkedArray)):
        return _column(values, name)
    if isinstance(values, pa.Scalar):
        data, missing, dictionary = _column(pa.repeat(values, 1), name)
        return Entries(data[0, ...], None if missing is None else missing[0, ...], dictionary)
    if isinstance(values, pa.Tensor):
        return Entries(values.to_numpy())
    raise TypeError(f"{name} is a {type(values).__name__}; it must be an Arrow array or table")


def names(values: Any, axis: int) -> Sequence[object] | None:
    if isinstance(values, pa.StructScalar):
        return list(values) if axis in (0, -1) else None
    if axis not in (1, -1):
        return None
    if isinstance(values, (pa.Table, pa.RecordBatch)):
        if values.num_columns == 1 and types.is_nested(values.schema[0].type):
            return names(values.column(0), axis)
        return list(values.schema.names)
    is_struct = isinstance(values, (pa.Array, pa.ChunkedArray)) and types.is_struct(values.type)
    return [field.name for field in values.type] if is_struct else None


def columns(values: Any, fewest_rows: int) -> Sequence[object]:
    is_table = isinstance(values, (pa.Table, pa.RecordBatch))
    is_struct = isinstance(values, (pa.Array, pa.ChunkedArray)) and types.is_struct(values.type)
    if not (is_table or is_struct) or len(values) < fewest_rows:
        return ()
    parts = values.columns if is_table else values.flatten()
    return parts if all(types.is_floating(part.type) for part in parts) else ()


def _column(column: Any, name: str) -> Entries:
    if str(column.type) in _TEXT:
        column = column.dictionary_encode()
    if isinstance(column, pa.ChunkedArray):
        # Joining chunks unifies their dictionaries.
        column = column.chunk(0) if column.num_chunks == 1 else _joined(column)
    kind = column.type
    if types.is_dictionary(kind):
        codes, missing, _ = _primitive(column.indices)
        return coded(codes, missing, len(column.dictionary), lambda used: _take(column.dictionary, used))
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        return _primitive(column)
    if types.is_decimal(kind):
        return _primitive(column.cast(pa.float64())) if kind.scale > 0 else _whole_decimals(column)
    if types.is_struct(kind):
        return side_by_side([_column(field, name) for field in column.flatten()], len(column), name)
    if str(kind).startswith(_LISTS):
        return _lists(column, name)
    if isinstance(column, pa.FixedShapeTensorArray) and len(column) and not column.null_count:
        return Entries(column.to_numpy_ndarray())
    return objects(column.to_pylist())


def _joined(column: Any) -> Any:
    if types.is_dictionary(column.type):
        # The chunks' dictionaries may not fit their index type together, and may hold nulls.
        has_nulls = any(chunk.dictionary.null_count for chunk in column.chunks)
        if has_nulls:
            column = column.cast(column.type.value_type).dictionary_encode()
        column = column.cast(pa.dictionary(pa.int32(), column.type.value_type))
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)


def _take(dictionary: Any, used: Array) -> list[object]:
    if str(dictionary.type).endswith("_view"):
        return [dictionary[index].as_py() for index in used.tolist()]
    return list(dictionary.take(used).to_pylist())


def _present(column: Any) -> Array:
    present = column.is_valid().to_numpy(zero_copy_only=False) if column.null_count else True
    return np.broadcast_to(present, len(column))


def _primitive(column: Any) -> Entries:
    if not column.null_count:
        return Entries(column.to_numpy(zero_copy_only=False))
    if not types.is_floating(column.type):
        # Left to Arrow, integers beside nulls would be rounded to floats.
        filled = column.fill_null(False if types.is_boolean(column.type) else 0)
        return Entries(filled.to_numpy(zero_copy_only=False), ~_present(column))
    return Entries(column.to_numpy(zero_copy_only=False), ~_present(column))


def _whole_decimals(column: Any) -> Entries:
    try:
        return _primitive(column.cast(pa.int64()))
    except pa.ArrowInvalid:
        return objects([None if value is None else int(value) for value in column.to_pylist()])


def _lists(column: Any, name: str) -> Entries:
    present = _present(column)
    if types.is_fixed_size_list(column.type):
        width = column.type.list_size
    else:
        width = common_length(column.value_lengths().drop_null().to_numpy(), present, name)
    return as_rows(_column(column.flatten(), name), width, present)
