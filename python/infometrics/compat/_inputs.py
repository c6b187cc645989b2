"""Arguments as scikit-learn reads them."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from infometrics import _native
from infometrics._inputs.arrays import as_numbers
from infometrics._inputs.entries import Array, is_bfloat16, position, to_float64
from infometrics._inputs.label_columns import LabelColumn, as_label_column
from infometrics._inputs.labels import MISSING, Value


class ArgumentError(ValueError, TypeError):
    """scikit-learn's parameter errors are of both kinds, so callers may catch either."""


def check_array_like(values: object, name: str) -> None:
    is_sized = any(hasattr(values, attribute) for attribute in ("__len__", "shape", "__array__"))
    if not is_sized or np.isscalar(values) or is_sparse(values):
        raise ArgumentError(f"{name} is a {type(values).__name__}; it must be a dense array or a list")


def is_sparse(values: object) -> bool:
    return hasattr(values, "tocoo")


def check_choice(value: object, name: str, choices: tuple[str | None, ...]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ArgumentError(f"{name} is {value!r:.60}; it must be one of {', '.join(map(repr, choices))}")


def check_same_length(**arrays: Array | None) -> None:
    lengths = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"the arguments have different numbers of rows: {found}")


def read_numbers(values: object, name: str) -> Array:
    check_array_like(values, name)
    try:
        return as_numbers(values, name)
    except TypeError as error:
        raise ArgumentError(str(error)) from None


def refuse_where(is_bad: Array, values: Array, name: str, rule: str) -> None:
    if is_bad.any():
        index = int(is_bad.argmax())
        raise ValueError(f"{name}: {position(values.shape, index)} is {values.ravel()[index]}; {rule}")


def read_weights(sample_weight: object) -> tuple[Array | None, float]:
    """One finite weight for each row, and the lowest of them, which may be negative."""
    if sample_weight is None:
        return None, 1.0
    weights = read_numbers(sample_weight, "sample_weight")
    if weights.ndim != 1:
        raise ValueError(f"sample_weight has shape {weights.shape}; it must be one-dimensional")
    if is_bfloat16(weights.dtype):
        weights = to_float64(weights)
    lowest, highest = (weights.min().item(), weights.max().item()) if weights.size else (0, 0)
    if not -math.inf < lowest <= highest < math.inf:
        refuse_where(~np.isfinite(weights), weights, "sample_weight", "a weight must be finite")
    if lowest == highest == 0:
        raise ValueError("sample_weight holds nothing but 0; at least one weight must be non-zero")
    return weights, lowest


def read_labels(labels: Any, name: str, *, numbers_as_text: bool = True) -> LabelColumn:
    """Labels of any shape but a scalar's. As in NumPy, a list's numbers beside strings may become text."""
    check_array_like(labels, name)
    try:
        column = as_label_column(labels, name)
    except TypeError as error:
        raise ArgumentError(str(error)) from None
    if column.numbers.ndim == 0:
        raise ArgumentError(f"{name} is one value; it must hold one for each row")
    is_plain = isinstance(labels, (list, tuple, np.ndarray))
    if is_plain and column.values and isinstance(labels[0], bytes):
        raise TypeError(f"{name} holds bytes; decode them to strings")
    if numbers_as_text and isinstance(labels, (list, tuple)) and _is_mixed(column.values or ()):
        return as_label_column(np.asarray(labels), name)
    return column


def read_classes(labels: Any, name: str, *, numbers_as_text: bool = True) -> LabelColumn:
    """`read_labels` for a classification metric, which takes Python objects only if they are strings."""
    column = read_labels(labels, name, numbers_as_text=numbers_as_text)
    holds_objects = getattr(labels, "dtype", None) is np.dtype(object)
    if holds_objects and column.values and not isinstance(column.values[0], str):
        raise ArgumentError(f"{name} has dtype object but does not hold strings; give it a numeric dtype")
    return column


def one_for_each_row(column: LabelColumn) -> LabelColumn:
    if column.numbers.shape[1:] not in ((), (1,)):
        raise ValueError(f"{column.name} has shape {column.numbers.shape}; it must hold one label a row")
    return LabelColumn(column.name, column.numbers.reshape(-1), column.values)


def values_seen(column: LabelColumn, numbers: Iterable[float]) -> dict[Any, Value]:
    """The label that each of the column's distinct `numbers` stands for. None may be missing."""
    values = {number: column.value_of(number) for number in numbers}
    if any(value is MISSING or value in (np.inf, -np.inf) for value in values.values()):
        raise ArgumentError(f"{column.name} holds a missing value, NaN or infinity")
    if _is_mixed(values.values()):
        raise ArgumentError(f"{column.name} holds both strings and numbers")
    return values


def sorted_classes(name: str, values: Collection[Value]) -> list[Value]:
    if (fraction := next((value for value in values if isinstance(value, float)), None)) is not None:
        raise ValueError(f"{name} holds {fraction!r}; continuous values are not classes")
    if _is_mixed(values):
        raise ValueError(f"{name} hold both strings and numbers")
    return sorted(set(values))


def codebook(size: int, codes: dict[Any, int]) -> _native.Codebook:
    return _native.Codebook(size, list(codes.items()), None, None)


def _is_mixed(values: Iterable[Value]) -> bool:
    return len({isinstance(value, str) for value in values}) > 1
