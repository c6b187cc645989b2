"""Matches the named columns of data frames to the classes, and to each other.

The names 0 to K-1 in order, and polars' `column_0` and so on, count as no names. If the labels are those
numbers in another order, that is ambiguous and an error. A rule sorts numeric labels that it finds in names.

Soft targets and a `class_weight` Series are matched to `labels=`, or else to the columns of `y_score`.
A multi-label frame is matched to the columns of `y_true`, and `kl_divergence`'s `q` to those of `p`. An
index is matched where it runs along the classes: in a Series that is one row, or a frame with `axis=0`.
"""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from infometrics._inputs.adapters import UNWRAPPERS, adapter_for
from infometrics._inputs.arrays import as_numbers
from infometrics._inputs.entries import Array, Scores
from infometrics._inputs.frames import as_scores, in_order, scores_in_order
from infometrics._inputs.label_columns import LabelColumn
from infometrics._inputs.labels import Classes, as_classes, describe_classes, plain_value

# A `range` stands for 0 to K-1 in order, which is what a frame has when nobody named its columns.
Names = Sequence[Any]

_BY_POSITION = "pass a NumPy array to match by position, if the order is right as it is"


def names_of(values: object, shape: tuple[int, ...], axis: Any = -1) -> Names | None:
    """The names along `axis` of what was read into an array of `shape`, if there are any."""
    if isinstance(values, (np.ndarray, list, tuple)) or type(values) in UNWRAPPERS:
        return None
    if not hasattr(axis, "__index__") or not -len(shape) <= (axis := operator.index(axis)) < len(shape):
        return None
    axis %= len(shape)
    if (adapter := adapter_for(values)) is not None:
        found = adapter.names(values, axis)
    else:
        found = getattr(values, "columns", None) if axis == 1 else None
    if found is None or len(found) != shape[axis]:
        return None
    if isinstance(found, range):
        return found
    names = [_plain_name(name) for name in found]
    is_default = all(str(name) == str(index) for index, name in enumerate(names))
    return range(len(names)) if is_default else names


def column_order(names: Names | None, classes: Classes, name: str) -> list[int] | None:
    """The column of each class, or None if the columns are to be taken as they come."""
    if names is None:
        return None
    if isinstance(names, range):
        indices, spelled = list(map(str, names)), list(map(str, classes))
        if spelled != indices and set(spelled) == set(indices):
            raise ValueError(
                f"{name} is numbered {describe_classes(names)} and the labels are "
                f"{describe_classes(classes)}, so the numbers could be labels or positions; put it in the "
                f"labels' order, or {_BY_POSITION}"
            )
        return None
    return _order(names, classes, name, "the labels")


def read_scores(
    y_score: object, is_one_row: bool, axis: int = -1, name: str = "y_score"
) -> tuple[Scores, Names | None]:
    """The scores, with the classes moved from `axis` to the last, and the names along that axis.

    A series's index names classes only if it `is_one_row`. Otherwise its own name is that of one column.
    """
    scores = as_scores(y_score, name)
    is_unnamed = scores is y_score or (scores.ndim < 2 and not (is_one_row and scores.size > 1))
    names = own_name(y_score, scores) if is_unnamed else names_of(y_score, scores.shape, axis)
    if type(axis) is int and axis == -1:
        return scores, names
    if not isinstance(axis, (int, np.integer)):
        raise TypeError(f"axis is {axis!r:.60}; it must be an integer")
    if not -scores.ndim <= axis < scores.ndim:
        raise ValueError(f"{name} has shape {scores.shape}, with no axis {axis} to hold the classes")
    return scores if axis == scores.ndim - 1 else np.moveaxis(np.asarray(scores), axis, -1), names


def in_class_order(scores: Scores, names: Names | None, classes: Classes, name: str = "y_score") -> Scores:
    if names is None:
        return scores
    if scores.ndim == 1 and len(names) == 1:
        check_own_name(names, classes, name)
        return scores
    if scores.shape[-1] == 1 and len(classes) == 2:
        check_positive_column(names, classes, name)
        return scores
    return scores_in_order(scores, column_order(names, classes, name))


def own_name(values: object, array: Scores) -> Names | None:
    """That of the series that was read into `array`."""
    name = getattr(values, "name", None) if array.ndim == 1 and array is not values else None
    return [name] if isinstance(name, str) else None


def check_own_name(names: Names | None, classes: Classes, name: str = "y_score") -> None:
    """A series is often named after its model or fold, so only a plain name of the first class counts."""
    if names and len(classes) == 2:
        own = str(names[0]).casefold()
        first, second = (str(label).casefold() for label in classes)
        stem = re.sub(r"^(p|prob|proba|probability)[_ ]", "", own)
        if stem == first and own != second and (stem != own or isinstance(classes[0], str)):
            check_positive_column(names, classes, name)


def check_positive_column(names: Names | None, classes: Classes, name: str = "y_score") -> None:
    """A frame's only column is the second class's, so it may not be named after the first."""
    if isinstance(names, list) and len(names) == 1 and _names_only(names[0], *classes):
        raise ValueError(
            f"{name}'s one column is named {names[0]!r:.60}, but it must hold the scores of the second "
            f"class, {classes[1]!r:.60}. If it does, pass its to_numpy()"
        )


def _names_only(name: object, label: object, other: object) -> bool:
    """Whether a name such as "ham", "p_ham" or "False" is about this label and not the other."""
    text = str(name).strip().casefold()

    def is_about(label: object) -> bool:
        spelled = str(label).casefold()
        is_number = isinstance(label, int) and _as_number(name) == label
        return is_number or text == spelled or text.endswith((f"_{spelled}", f" {spelled}"))

    return name == label or (is_about(label) and not is_about(other))


def implied_classes(names: Names | None, truth: LabelColumn) -> Classes | None:
    """The classes that the scores' names stand for when `labels=` is absent; None for column indices."""
    if names is None:
        return None
    if any(isinstance(value, str) for value in truth.values or ()):
        if isinstance(names, range):
            # Labels such as "1" name their columns. Other strings are refused, and told to pass labels=.
            spelled = [str(index) for index in names]
            return as_classes(spelled) if not set(spelled).isdisjoint(truth.values or ()) else None
        _check_distinct(names, "y_score")
        return as_classes([str(name) for name in names])
    if isinstance(names, range):
        return None
    numbers = [_as_number(name) for name in names]
    if None not in numbers:
        _check_distinct(numbers, "y_score")
        return as_classes(numbers)
    if any(number is not None for number in numbers):
        odd = names[numbers.index(None)]
        raise ValueError(
            f"y_score has columns named after numeric labels, and one named {odd!r:.60}; select the "
            f"columns of scores, or {_BY_POSITION}"
        )
    _refuse_lookalikes(names, range(len(names)), "y_score", "the labels")
    return None


class ColumnWatch:
    """Notices columns that are taken by position, and change places from one batch to a later one."""

    def __init__(self) -> None:
        self._first: list[str] | None = None

    def check(self, names: Names | None, classes: Classes, name: str = "y_score") -> None:
        if not isinstance(names, list) or len(names) != len(classes):
            return
        spelled = list(map(str, names))
        if spelled == self._first or not _are_other_names(names, classes):
            return
        if self._first is not None and sorted(spelled) == sorted(self._first):
            raise ValueError(
                f"{name} has the columns {describe_classes(spelled)}, but an earlier batch had "
                f"{describe_classes(self._first)}. They are not the labels, so they are taken by position: "
                "select them in the labels' order for every batch"
            )
        self._first = spelled


def order_like(names: Names | None, model: Names | None, name: str, model_name: str) -> list[int] | None:
    """The order that lines up the columns of one frame with those of another."""
    if names is None or model is None or len(names) < 2:
        return None
    is_unnamed = isinstance(names, range) or isinstance(model, range)
    if is_unnamed and set(map(str, names)) != set(map(str, model)):
        return None
    return _order(names, model, name, f"those of {model_name}")


def in_model_order(
    array: Scores, source: object, name: str, model: Names | None, model_name: str = "y_true", axis: int = -1
) -> Array:
    """`array`, which was read from `source`, with its columns in the order of the `model`'s."""
    if model is None or len(model) < 2:
        return np.asarray(array)
    order = order_like(names_of(source, array.shape, axis), model, name, model_name)
    return in_order(np.asarray(array), order, axis)


def matched_targets(
    shares: Scores, y_true: object, classes: Classes | None, score_names: Names | None, axis: int
) -> Scores:
    """Soft targets in the order of the scores, which are in that of the `classes` if there are any."""
    names = names_of(y_true, shares.shape, axis)
    if names is None:
        return shares
    if classes is not None and not (
        _are_other_names(names, classes) and _are_other_names(score_names, classes)
    ):
        order = column_order(names, classes, "y_true")
    else:
        model = range(len(names)) if score_names is None else score_names
        order = order_like(names, model, "y_true", "y_score")
    return scores_in_order(shares, order, axis)


def named_classes(names: Names | None) -> Classes | None:
    """The classes of distributions whose columns are named by distinct numbers."""
    numbers = [_as_number(name) for name in names] if isinstance(names, list) else [None]
    return None if None in numbers or len(set(numbers)) < len(numbers) else as_classes(numbers)


def class_weights(class_weight: object, classes: Classes, names: Names | None = None) -> Array:
    """A weight for each class in column order. `names`, those of the scores' columns, may serve as keys."""
    if type(class_weight) is np.ndarray:
        return as_numbers(class_weight, "class_weight")
    if isinstance(class_weight, Mapping):
        keys, weights = [plain_value(key, "class_weight") for key in class_weight], [*class_weight.values()]
    else:
        listed = as_numbers(class_weight, "class_weight")
        index = names_of(class_weight, listed.shape) if listed.ndim == 1 else None
        if index is None or isinstance(index, range):
            return in_order(listed, column_order(index, classes, "class_weight"))
        _check_distinct(index, "class_weight")
        keys, weights = list(index), listed.tolist()
    by_label = dict(zip(keys, weights, strict=True))
    are_names = isinstance(names, list) and by_label.keys() <= set(names)
    if are_names and by_label.keys().isdisjoint(classes):
        classes = names  # type: ignore[assignment]
    ordered = [by_label.pop(label, 1.0) for label in classes]
    if by_label:
        raise ValueError(
            f"class_weight has a weight for {next(iter(by_label))!r:.60}, which is not one of the labels "
            f"{describe_classes(classes)}"
        )
    return as_numbers(ordered, "class_weight")


def class_table(table: Array, source: object, name: str, labels: object) -> tuple[Array, Any]:
    """An m × m or m × (m+1) frame with its rows and columns in the labels' order, and the labels.

    The column that is named after no class is the reject column, wherever it stands.
    """
    if table.ndim != 2 or (columns := names_of(source, table.shape, 1)) is None:
        return table, labels
    rows = names_of(source, table.shape, 0)
    if labels is None and isinstance(rows, list):
        labels = rows
    classes = range(len(table)) if labels is None else as_classes(labels)
    table = in_order(table, column_order(rows, classes, f"the index of {name}"), 0)
    spelled = set(map(str, classes))
    others = [column for column in columns if str(column) not in spelled]
    has_rejects = len(columns) == len(classes) + 1
    # Columns 0 to m are a frame's default names, unless its index shows that they name classes.
    if has_rejects and len(others) == 1 and (isinstance(columns, list) or isinstance(rows, list)):
        return in_order(table, _order(columns, [*classes, *others], name, "the labels")), classes
    if has_rejects and isinstance(columns, list) and len(others) == len(columns):
        if _stems(columns[:-1]) != _stems(classes):
            raise ValueError(
                f"{name} has the columns {describe_classes(columns)}, which do not show which is the "
                f"reject column; name them after the labels {describe_classes(classes)}, or {_BY_POSITION}"
            )
        return table, classes
    return in_order(table, column_order(columns, classes, name)), classes


def _plain_name(name: object) -> object:
    try:
        return plain_value(name, "a column name")
    except TypeError:
        return name


def _as_number(name: object) -> int | None:
    """The integer or bool that a name is or spells. polars and Arrow allow only strings as names."""
    if not isinstance(name, str):
        return name if isinstance(name, int) else None
    if name.lower() in ("false", "true"):
        return name.lower() == "true"
    digits = name.removesuffix(".0")
    return int(digits) if digits.removeprefix("-").isdecimal() and len(digits) < 40 else None


def _keys(names: Names, model: Names) -> list[object]:
    """The names in the form in which the model's are compared."""
    if all(isinstance(name, str) for name in names) and all(isinstance(name, str) for name in model):
        return list(names)
    return [name if (number := _as_number(name)) is None else number for name in names]


def _are_other_names(names: Names | None, classes: Classes) -> bool:
    return isinstance(names, list) and set(_keys(names, classes)).isdisjoint(_keys(classes, names))


def _order(names: Names, model: Names, name: str, model_name: str) -> list[int] | None:
    keys, wanted = _keys(names, model), _keys(model, names)
    if keys == wanted:
        return None
    place, is_wanted = {key: index for index, key in enumerate(keys)}, set(wanted)
    if is_wanted.isdisjoint(place):
        _refuse_lookalikes(names, model, name, model_name)
        return None
    _check_distinct(keys, name)
    absent = [f"it lacks {key!r:.60}" for key in wanted if key not in place][:1]
    spare = [f"{key!r:.60} is not among them" for key in keys if key not in is_wanted][:1]
    if absent or spare or len(keys) != len(wanted):
        fault = " and ".join(absent + spare) or "one of those occurs twice"
        raise ValueError(
            f"{name} has the names {describe_classes(names)}, which are partly {model_name}, "
            f"{describe_classes(model)}: {fault}. Give it exactly those names, or {_BY_POSITION}"
        )
    return [place[key] for key in wanted]


def _check_distinct(names: Names, name: str) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"{name} has the name {Counter(names).most_common(1)[0][0]!r:.60} more than once")


def _refuse_lookalikes(names: Names, model: Names, name: str, model_name: str) -> None:
    """Names such as "p_dog" are not matched, but position must not contradict them."""
    stems, wanted = _stems(names), _stems(model)
    if stems != wanted and sorted(stems) == sorted(wanted):
        raise ValueError(
            f"{name} has the names {describe_classes(names)}, which look like {model_name}, "
            f"{describe_classes(model)}, in another order. Reorder or rename the columns, or {_BY_POSITION}"
        )


def _stems(names: Names) -> list[str]:
    """The names without case, outer spaces, or what they all start or end with."""
    texts = [str(name).strip().casefold() for name in names]
    backwards = [text[::-1] for text in _without_common_start(texts)]
    return [text[::-1] for text in _without_common_start(backwards)]


def _without_common_start(texts: list[str]) -> list[str]:
    first, last = min(texts, default=""), max(texts, default="")
    shared = next((place for place, letter in enumerate(first) if letter != last[place]), len(first))
    return [text[shared:] for text in texts]
