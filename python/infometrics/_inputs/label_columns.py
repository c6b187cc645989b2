"""Arrays of labels in a form that the core reads, and the codes that make them classes."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from infometrics import _native
from infometrics._inputs.adapters import unwrapped
from infometrics._inputs.arrays import holds_rows, plain_items, read_entries
from infometrics._inputs.entries import (
    READABLE,
    Array,
    Entries,
    as_objects,
    is_bfloat16,
    is_missing,
    to_float64,
    with_nan,
)
from infometrics._inputs.labels import (
    MISSING,
    Classes,
    MixedLabelsError,
    Value,
    check_class_count,
    describe_classes,
    plain_value,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Python objects are numbered this many at a time, so that too many classes are refused early.
# A pandas or Arrow column of strings is encoded whole before it can be refused.
_OBJECTS_PER_STEP = 1 << 18


class LabelColumn:
    """Numeric labels as they lie, or any others as `numbers` that index the distinct `values`."""

    __slots__ = ("name", "numbers", "values")

    def __init__(self, name: str, numbers: Array, values: list[Value] | None = None) -> None:
        self.name = name
        self.numbers = numbers
        self.values = values

    def value_of(self, number: object) -> Value:
        """What an entry of `numbers` stands for."""
        value = plain_value(number, self.name)
        return value if self.values is None else self.values[int(value)]

    def value_at(self, row: int) -> Value:
        entry = np.asarray(self.numbers[np.unravel_index(row, self.numbers.shape)])
        return self.value_of((to_float64(entry) if is_bfloat16(entry.dtype) else entry).item())

    def holds_bools(self) -> bool:
        if self.values is None:
            return self.numbers.dtype.kind == "b"
        return any(isinstance(value, bool) for value in self.values)

    def number_of(self, value: Value | None) -> Value | None:
        """The entry of `numbers` that stands for this value, if there can be one."""
        if self.values is None or value is None:
            return value
        return self.values.index(value) if value in self.values else None


class Coder:
    """Gives labels their class codes. The reject marker's code is the number of classes."""

    __slots__ = ("_codes", "_numeric", "classes", "ignore_index", "reject")

    def __init__(
        self, classes: Classes, *, ignore_index: Value | None = None, reject: Value | None = None
    ) -> None:
        self.classes = classes
        self.ignore_index = ignore_index
        self.reject = reject
        self._codes: dict[Value, int] | None = None
        self._numeric: _native.Codebook | None = None

    @property
    def codes(self) -> dict[Value, int]:
        if self._codes is None:
            codes: dict[Value, int] = dict(zip(self.classes, itertools.count()))
            if self.reject is not None:
                codes[self.reject] = len(self.classes)
            if self.ignore_index is not None:
                codes[self.ignore_index] = _native.IGNORED
            self._codes = codes
        return self._codes

    @property
    def numeric(self) -> _native.Codebook:
        """For labels that are numbers as they lie."""
        if self._numeric is None:
            named = None
            if not isinstance(self.classes, range):
                named = [(label, code) for code, label in enumerate(self.classes) if isinstance(label, int)]
            self._numeric = _native.Codebook(len(self.classes), named, self.ignore_index, self.reject)
        return self._numeric

    def codebook(self, column: LabelColumn) -> _native.Codebook:
        if column.values is None:
            return self.numeric
        codes = self.codes
        known = [(number, codes[value]) for number, value in enumerate(column.values) if value in codes]
        return _native.Codebook(len(self.classes), known, None, None)

    def encode(self, column: LabelColumn, sample_weight: Array | None = None) -> NDArray[np.uint32]:
        """Every row's code in C order, and `IGNORED` for a row that adds nothing."""
        try:
            return _native.encode_labels(column.numbers, self.codebook(column), sample_weight)
        except _native.LabelError as error:
            raise self.refusal(column, error.args[1]) from None

    def refusal(self, column: LabelColumn, row: int, where: str | None = None) -> Exception:
        """The error for a row whose label has no code."""
        value = column.value_at(row)
        start = f"{column.name}: {where or f'row {row}'}"
        is_decision = column.name.endswith("_pred")
        if value is MISSING:
            fix = "pass reject=math.nan if that means" if is_decision else "drop the rows whose class is"
            return ValueError(f"{start} is missing; {fix} {'an abstention' if is_decision else 'not known'}")
        start += f" is {value!r:.60}"
        if isinstance(value, float):
            return ValueError(f"{start}; a label must be an integer, a bool or a string, not a score")
        if isinstance(value, str) and isinstance(self.classes, range) and not is_decision:
            return ValueError(f"{start}; pass labels=[...] to name the classes in column order")
        marker = f"reject={value!r:.60} if it means an abstention"
        message = (
            f"{start}, not one of the labels {describe_classes(self.classes)}; list every class in labels=, "
            f"in column order, or pass {marker if is_decision else 'ignore_index= if it marks padding'}"
        )
        mixed = self.classes and isinstance(value, str) != isinstance(self.classes[0], str)
        return MixedLabelsError(message) if mixed else ValueError(message)


def as_label_column(labels: object, name: str) -> LabelColumn:
    """Any array-like of labels."""
    if type(labels) is np.ndarray and labels.dtype.char in READABLE:
        return LabelColumn(name, labels)
    if type(labels) is LabelColumn:
        return LabelColumn(name, labels.numbers, labels.values)
    if (view := unwrapped(labels)) is not labels:
        return LabelColumn(name, view)
    if isinstance(labels, str):
        # NumPy would drop a NUL from its end.
        return _number_objects([labels], (), name)
    if isinstance(labels, (list, tuple)):
        labels = plain_items(labels, name)
        if labels and isinstance(labels[0], str):
            return _number_objects(labels if type(labels) is list else list(labels), (len(labels),), name)
    array, missing, dictionary = read_entries(labels, name)
    if dictionary is not None:
        return numbered_column(name, array, dictionary)
    if missing is not None:
        return _with_missing(array, missing, name)
    if isinstance(labels, (list, tuple)) and _was_coerced(array):
        array = np.array(labels, dtype=object)
    if array.dtype.char in READABLE or is_bfloat16(array.dtype):
        return LabelColumn(name, array)
    if array.dtype.kind in "UST" and array.itemsize:
        return _number_strings(array, name)
    if holds_rows(array) and not isinstance(labels, (list, tuple)):
        return as_label_column(array.ravel().tolist(), name)
    if array.dtype.kind in "OUSf":
        return _number_objects(array.ravel().tolist(), array.shape, name)
    if array.dtype.kind == "V" and np.can_cast(array.dtype, np.float64):
        return LabelColumn(name, array.astype(np.float64))
    raise TypeError(f"{name} has dtype {array.dtype}; labels must be integers, bools or strings")


def numbered_column(name: str, numbers: Array, originals: Sequence[object]) -> LabelColumn:
    """The column in which number i stands for `originals[i]`. Equal values come to share a number."""
    values = [plain_value(original, name) for original in originals]
    distinct = dict(zip(dict.fromkeys(values), itertools.count()))
    if len(distinct) < len(values):
        numbers = np.asarray(np.array([distinct[value] for value in values], np.uint32)[numbers])
    return LabelColumn(name, numbers, list(distinct))


def _with_missing(array: Array, missing: Array, name: str) -> LabelColumn:
    kind = array.dtype.kind
    if kind == "b":
        return LabelColumn(name, np.where(missing, np.uint8(2), array), [False, True, MISSING])
    fits_floats = kind in "iu" and int(array.min()) >= -(2**53) and int(array.max()) <= 2**53
    if fits_floats or (kind == "f" and array.dtype.char in READABLE):
        return LabelColumn(name, with_nan(array, missing))
    return as_label_column(as_objects(Entries(array, missing)), name)


def _was_coerced(array: Array) -> bool:
    """Whether NumPy may have turned a list's numbers into strings, or rounded its large integers."""
    return array.dtype.kind in "US" or (array.dtype.kind == "f" and bool((abs(array) >= 2.0**53).any()))


def _number_strings(array: Array, name: str) -> LabelColumn:
    if array.dtype.kind == "T":
        flat = array.reshape(-1)
        numbers, first_rows = _native.number_texts(flat)
    else:
        flat = np.ascontiguousarray(array).reshape(-1)
        numbers, first_rows = _native.number_strings(flat.view(np.uint8), flat.itemsize)
    return numbered_column(name, numbers.reshape(array.shape), flat[first_rows].tolist())


def _number_objects(objects: list[Any], shape: tuple[int, ...], name: str) -> LabelColumn:
    if (strings := _native.number_list(objects)) is not None:
        return numbered_column(name, strings[0].reshape(shape), [objects[row] for row in strings[1]])
    seen: dict[object, int] = defaultdict(itertools.count().__next__)
    numbered = map(seen.__getitem__, objects)
    numbers = np.empty(len(objects), np.uint32)
    next_check = _native.MAX_CLASSES + 2
    for start in range(0, len(objects), _OBJECTS_PER_STEP):
        step = numbers[start : start + _OBJECTS_PER_STEP]
        try:
            step[:] = np.fromiter(numbered, np.uint32, len(step))
        except TypeError as error:
            raise TypeError(f"{name}: labels must be integers, bools or strings ({error})") from None
        if len(seen) > next_check:
            # Each NaN object is a key of its own, and two markers are not classes.
            check_class_count(len(seen) - sum(map(is_missing, seen)) - 2)
            next_check *= 2
    return numbered_column(name, numbers.reshape(shape), list(seen))
