"""Nested lists, labels, weights and probabilities, read by the documented input rules."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

Shape = tuple[int, ...]

ROUNDING = 1e-4


def plain(value: Any) -> Any:
    """Arrays, tuples and ranges as nested lists of Python values."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value


def flatten(name: str, nested: Any) -> tuple[list[Any], Shape]:
    """The values of a nested list in reading order, and its shape."""
    values = [plain(nested)]
    shape: Shape = ()
    while list in map(type, values):
        if not all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
            raise ValueError(f"{name} has rows of different lengths")
        shape += (len(values[0]),)
        values = [item for value in values for item in value]
    return values, shape


def nest(values: list[Any], shape: Shape) -> Any:
    """The reverse of `flatten`."""
    if not shape:
        return values[0]
    step = math.prod(shape[1:])
    return [nest(values[i * step : (i + 1) * step], shape[1:]) for i in range(shape[0])]


def rows_along(name: str, nested: Any, axis: int) -> tuple[list[list[Any]], Shape]:
    """The rows that run along `axis`, and the shape of the other axes."""
    values, shape = flatten(name, nested)
    if shape == (0,):
        return [], (0,)
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"{name} has no axis {axis}")
    axis %= len(shape)
    if shape[axis] == 0:
        raise ValueError(f"{name} has no classes")
    step = math.prod(shape[axis + 1 :])
    block = shape[axis] * step
    rows = [
        values[outer * block + inner : (outer + 1) * block : step]
        for outer in range(math.prod(shape[:axis]))
        for inner in range(step)
    ]
    return rows, shape[:axis] + shape[axis + 1 :]


def column(name: str, nested: Any, shape: Shape) -> list[Any]:
    """One value for each row; either side may have a further last axis of length 1."""
    values, found = flatten(name, nested)
    if found not in (shape, (*shape, 1)) and (*found, 1) != shape:
        raise ValueError(f"{name} has shape {found}, not {shape}")
    return values


def weights(name: str, nested: Any, shape: Shape) -> list[float]:
    """A finite weight of at least 0 for each row, 1 by default."""
    if nested is None:
        return [1] * math.prod(shape)
    values = column(name, nested, shape)
    for row, weight in enumerate(values):
        if not 0 <= weight < math.inf:
            raise ValueError(f"{name}: row {row} holds {weight!r}, which is negative or not finite")
    return values


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def check_label(name: str, row: int, label: Any) -> None:
    if is_missing(label) or (isinstance(label, float) and not label.is_integer()):
        raise ValueError(f"{name}: row {row} holds {label!r}, which is not a label")


def classes(labels: Any) -> Any:
    """The classes in column order. Those of a mapping are its keys, and one side may number the columns."""
    if not isinstance(labels, Mapping):
        return plain(labels)
    keys, values = plain(list(labels)), plain(list(labels.values()))

    def arranged(items: list[Any], numbers: list[Any]) -> list[Any] | None:
        at = {
            str(int(n) if isinstance(n, int | float) and n % 1 == 0 else n): i for i, n in enumerate(numbers)
        }
        places = [at.get(str(column)) for column in range(len(items))]
        return None if None in places else [items[place] for place in places if place is not None]

    by_value, reverse = arranged(keys, values), arranged(values, keys)
    if by_value and reverse and list(map(int, by_value)) != list(map(int, reverse)):
        raise ValueError("either side of labels could be the column numbers")
    by_key = arranged(keys, keys) if all(isinstance(name, str) for name in values) else None
    return by_value or by_key or keys


def positions(labels: Sequence[Any]) -> dict[Any, int]:
    """The column of each class."""
    if len(set(labels)) != len(labels):
        raise ValueError("labels lists a class twice")
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("labels mixes strings and numbers")
    return {label: index for index, label in enumerate(labels)}


def position(name: str, row: int, label: Any, columns: dict[Any, int], fix: str = "labels=") -> int:
    if label not in columns:
        raise ValueError(f"{name}: row {row} holds {label!r}, which is not a class: see {fix}")
    return columns[label]


def probability(name: str, row: int, value: float) -> float:
    """A value just outside [0, 1] is rounding, and reads as 0 or 1."""
    if not -ROUNDING <= value <= 1 + ROUNDING:
        raise ValueError(
            f"{name}: row {row} holds {value!r}, not a probability (logits need from_logits=True)"
        )
    return min(max(value, 0.0), 1.0)


def distribution(name: str, row: int, values: list[float]) -> list[float]:
    """A row of probabilities that sums to about 1. It is never renormalised."""
    read = [probability(name, row, value) for value in values]
    if abs(math.fsum(read) - 1) > min(0.005 * len(read), 0.05) + 1e-6:
        raise ValueError(f"{name}: row {row} sums to {math.fsum(read)!r}, not 1")
    return read


def check_logits(name: str, row: int, values: list[float]) -> None:
    if any(math.isnan(value) or value == math.inf for value in values) or max(values) == -math.inf:
        raise ValueError(f"{name}: row {row} holds NaN, +inf or no finite logit")


def check_base(base: float) -> None:
    if not 1 < base < math.inf:
        raise ValueError(f"base must be finite and above 1, not {base!r}")
