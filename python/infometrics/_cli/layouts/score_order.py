"""Which of several scores belongs to which of the classes that the user or the file lists."""

from collections.abc import Sequence

from ..errors import InputError, listed, quoted
from ..labels import Label, same_but_for_spelling
from .finder import Scores

_MOST_SHOWN = 12


def of_columns(scores: Scores, labels: Sequence[Label], file_classes: Sequence[Label] | None) -> list[int]:
    """For each class, the position of its column. The order of a file's columns says nothing."""
    count = len(labels)
    if count != len(scores.columns):
        raise InputError(f"{count} classes are named, but there are {len(scores.columns)} score columns")
    named = _positions(labels, scores.classes)
    if (order := _complete(named)) is not None:
        return order
    if _are_indices(scores.classes):
        if scores.is_listed and list(scores.classes) != list(range(count)):
            raise InputError(
                f"--score lists {listed(scores.columns)} against the order of their numbers, so either order "
                f"may be that of {listed(labels)}: list the columns from 0 up, and --labels to match"
            )
        by_number = _complete(_positions(range(count), scores.classes))
        assert by_number is not None
        return [by_number[number] for number in of_list(labels, file_classes)]
    count_from_one = list(scores.classes) == list(range(1, count + 1))
    if scores.is_listed and (count_from_one or all(at in (None, i) for i, at in enumerate(named))):
        return list(range(count))
    raise InputError(
        f"the classes are {listed(labels)}, but the score columns name {listed(scores.classes)}: "
        "list the columns one by one, --score COL COL ..., in the order of the classes"
    )


def of_list(labels: Sequence[Label], file_classes: Sequence[Label] | None) -> list[int]:
    """For each class, its position in a list of scores, whose classes the file may name."""
    if file_classes is None:
        return list(range(len(labels)))
    named = _positions(labels, file_classes)
    order = _complete(named)
    if order is None and _are_indices(file_classes):
        order = _complete(_positions(range(len(labels)), file_classes))
    elif order is None and _are_indices(labels) and all(at is None for at in named):
        order = [int(label) for label in labels]
    if order is None or len(labels) != len(file_classes):
        raise InputError(
            f"--labels lists {listed(labels)}, but the file's scores are for {listed(file_classes)}: "
            "pass those to --labels, in any order"
        )
    return order


def describe(scores: Scores, labels: Sequence[Label], order: Sequence[int]) -> str:
    is_list = len(scores.columns) == 1
    shown = [
        f"{quoted(label)} from {f'{scores.name}[{at}]' if is_list else scores.columns[at]}"
        for label, at in zip(labels[:_MOST_SHOWN], order, strict=False)
    ]
    more = f" and {len(labels) - len(shown):,} more" if len(labels) > len(shown) else ""
    return ", ".join(shown) + more


def _positions(labels: Sequence[Label], among: Sequence[Label]) -> list[int | None]:
    position = {label: i for i, label in enumerate(among)}
    own = (same_but_for_spelling(label, position) for label in labels)
    return [None if label is None else position[label] for label in own]


def _complete(positions: list[int | None]) -> list[int] | None:
    found = [at for at in positions if at is not None]
    return found if len(set(found)) == len(positions) else None


def _are_indices(labels: Sequence[Label]) -> bool:
    return all(type(label) is int for label in labels) and set(labels) == set(range(len(labels)))
