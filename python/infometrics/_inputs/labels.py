"""Labels, markers and lists of classes as plain Python values."""

from __future__ import annotations

import itertools
import math
import operator
from collections import Counter
from collections.abc import Collection, Iterable, KeysView, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from infometrics._inputs.entries import TIMES, Array, is_missing
from infometrics._native import MAX_CLASSES

Label: TypeAlias = int | str
# What an array of labels can hold besides labels: a float that is not whole, or MISSING.
Value: TypeAlias = int | str | float
# The classes in column order. `range(K)` stands for labels that are their own indices.
Classes: TypeAlias = Sequence[Label]

# Every missing value becomes this one object, so that dictionaries can find it.
MISSING = math.nan


class MixedLabelsError(TypeError, ValueError):
    """Strings beside numbers. Callers reasonably expect either kind of error."""


def plain_value(value: object, name: str) -> Value:
    """One form for each value: 1.0 and `np.int8(1)` are 1, and bytes are their text."""
    if type(value) is str or type(value) is int or type(value) is bool:
        return value
    if is_missing(value):
        return MISSING
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, (float, np.floating)):
        number = float(value)
        return int(value) if abs(number) < 1e38 and number.is_integer() else number
    if isinstance(value, np.bool_):
        return bool(value)
    try:
        return int(operator.index(value))  # type: ignore[arg-type]
    except TypeError:
        if hasattr(value, "as_py"):  # An Arrow scalar.
            return plain_value(value.as_py(), name)
        raise TypeError(f"{name} holds {value!r:.60}; labels must be integers, bools or strings") from None


def plain_marker(marker: object, name: str) -> Value | None:
    """`reject` or `ignore_index`, where None means that there is none."""
    return None if marker is None else plain_value(marker, name)


def check_class_count(count: int) -> None:
    if count > MAX_CLASSES:
        raise ValueError(f"there are {count} classes; the limit is {MAX_CLASSES}")


def check_distinct_count(count: int) -> None:
    """For the distinct values of a column, among which may be a reject marker and `ignore_index`."""
    if count > MAX_CLASSES + 2:
        check_class_count(count)


def check_one_type(values: Collection[Value], name: str) -> None:
    text = next((value for value in values if isinstance(value, str)), None)
    number = next((value for value in values if isinstance(value, int)), None)
    if text is not None and number is not None:
        raise MixedLabelsError(
            f"{name}: labels of mixed types, such as {number!r} and {text!r:.60}. Write each class "
            "in one way throughout, by its name or by its number, or pass reject= if one of them means "
            "that the model abstained. Clusters, which name no class, may simply be made strings"
        )


def as_classes(labels: Any, reject: Value | None = None) -> Classes:
    """The `labels=` argument, checked, in the order given or in that of a mapping's column numbers."""
    unordered_or_flat = (str, bytes, set, frozenset)
    if isinstance(labels, unordered_or_flat) or not isinstance(labels, Iterable):
        raise TypeError(f"labels is {labels!r:.60}; it must list the classes in column order")
    try:
        check_class_count(len(labels))  # type: ignore[arg-type]
    except TypeError:
        return as_classes(list(itertools.islice(labels, MAX_CLASSES + 1)), reject)
    except OverflowError:
        check_class_count(MAX_CLASSES + 1)
    classes: Classes
    if isinstance(labels, range) and labels == range(len(labels)):
        classes = labels
    elif type(labels) in (list, tuple):
        classes = _listed_classes(labels)
    elif isinstance(labels, Mapping):
        classes = _mapped_classes(labels)
    else:
        holds_times = getattr(getattr(labels, "dtype", None), "kind", None) in TIMES
        classes = _listed_classes(
            labels.tolist() if hasattr(labels, "tolist") and not holds_times else labels
        )
        _refuse_other_numbering(classes, _other_half(labels), are_keys=isinstance(labels, KeysView))
    if isinstance(reject, (int, str)) and reject in classes:
        raise ValueError(f"reject is {reject!r}, which is one of the labels; the marker may not be a class")
    return classes


def _listed_classes(labels: Iterable[object]) -> Classes:
    values = [plain_value(label, "labels") for label in labels]
    classes = tuple(value for value in values if not isinstance(value, float))
    if len(classes) < len(values):
        odd = next(value for value in values if isinstance(value, float))
        raise ValueError(f"labels holds {odd!r}; a class must be an integer, a bool or a string")
    if any(isinstance(label, int) and label.bit_length() > 127 for label in classes):
        raise ValueError("labels holds an integer of more than 127 bits")
    check_one_type(classes, "labels")
    if len(set(classes)) < len(classes):
        raise ValueError(f"labels holds {Counter(classes).most_common(1)[0][0]!r:.60} more than once")
    return compact(classes)


def _mapped_classes(labels: Mapping[object, object]) -> Classes:
    """The keys, ordered by whichever side numbers the columns: `label2id`'s values, `id2label`'s keys."""
    keys, values = _listed_classes(labels), _integers(labels.values())
    by_value, by_key = _column_order(values), _column_order(_integers(keys))
    if by_value and by_key and [int(keys[at]) for at in by_value] != [values[at] for at in by_key]:
        raise ValueError(
            "labels maps 0 to K-1 to those numbers in another order, so either side could be the columns; "
            "pass a list of the classes in column order"
        )
    if order := by_value or (all(isinstance(name, str) for name in labels.values()) and by_key):
        return compact(tuple(keys[at] for at in order))
    if values != sorted(values) and not isinstance(keys, range):
        raise ValueError(
            f"the values of labels are not the column numbers 0 to {len(keys) - 1}, and are in another order "
            f"than its keys, {describe_classes(keys)}; pass a list of the classes in column order"
        )
    return keys


def _other_half(labels: Any) -> Collection[object]:
    """What stands beside the labels, if they are a mapping's keys or values, or a pandas Series."""
    # Only a dict's views give their mapping a public name.
    if isinstance(mapping := getattr(labels, "mapping", getattr(labels, "_mapping", None)), Mapping):
        return mapping.values() if isinstance(labels, KeysView) else mapping.keys()
    return index if isinstance(index := getattr(labels, "index", None), Collection) else ()


def _refuse_other_numbering(classes: Classes, beside: Collection[object], *, are_keys: bool) -> None:
    """A mapping's values may count from 1 as well."""
    if not len(beside) or isinstance(classes, range):
        return
    are_names = all(isinstance(value, str) for value in beside)
    numbers = _integers(beside)
    order = _column_order([number - 1 for number in numbers] if are_keys and 0 not in numbers else numbers)
    order = order or (_column_order(_integers(classes)) if are_names else [])
    if order and order != sorted(order):
        raise ValueError(
            f"labels lists {describe_classes(classes)}, but its mapping or its index numbers the classes in "
            "another order. Pass that mapping as a dict, or else a list in column order, such as list(labels)"
        )


def _integers(values: Iterable[object]) -> list[int]:
    """Nothing unless all are integers, or their digits, which is how JSON keeps keys."""
    try:
        plain = [plain_value(value, "labels") for value in values]
    except TypeError:
        return []
    are_integers = all(
        isinstance(value, int) or (str(value).isdecimal() and len(str(value)) < 40) for value in plain
    )
    return [int(value) for value in plain] if are_integers else []


def _column_order(numbers: list[int]) -> list[int]:
    """Where 0, 1, 2 and so on stand, if those are the numbers."""
    order = sorted(range(len(numbers)), key=numbers.__getitem__)
    return order if all(numbers[at] == column for column, at in enumerate(order)) else []


def compact(classes: tuple[Label, ...]) -> Classes:
    """`range(K)` if that is what the classes are, since the core reads indices fastest."""
    are_indices = all(type(label) is int and label == index for index, label in enumerate(classes))
    return range(len(classes)) if are_indices else classes


def describe_classes(classes: Sequence[object]) -> str:
    if isinstance(classes, range) and len(classes) > 2:
        return f"0 to {len(classes) - 1}"
    shown = ", ".join(f"{label!r:.40}" for label in classes[:6])
    return f"[{shown}{', ...' if len(classes) > 6 else ''}]"


def default_marker(label: object) -> Value:
    """The reject marker that goes with labels of this one's type."""
    return "reject" if isinstance(label, str) else -1


def label_array(values: Sequence[Value]) -> Array:
    """Labels and markers in a plain dtype if one holds them all unchanged, and otherwise as objects."""
    plain = np.array(values)
    is_unchanged = plain.tolist() == list(values) or all(
        kept == value or (kept != kept and value != value)
        for kept, value in zip(plain.tolist(), values, strict=True)
    )
    if is_unchanged and (plain.dtype.kind != "f" or any(isinstance(value, float) for value in values)):
        return plain
    return np.array(values, dtype=object)
