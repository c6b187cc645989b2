"""A confusion matrix as a table: whole where it fits, or else its worst confusions and classes."""

from collections.abc import Callable

import numpy as np

from ... import ConfusionMatrix
from ..._base.text import worst_cells
from ..._rules.describe import class_figures
from ..wording import amount, percent
from .document import Grid, Note, Part

_MOST_SHOWN_WHOLE = 20
_FEW_CLASSES = 5


def matrix_table(
    matrix: ConfusionMatrix, fits: Callable[[Grid], bool] = lambda _: True, *, by_class: bool = False
) -> list[Part]:
    """`by_class` adds precision and recall, beside the matrix if there is room."""
    names = [str(label) for label in matrix.labels]
    beside = class_figures(matrix) if by_class and len(names) <= _MOST_SHOWN_WHOLE else None
    if beside and (grid := _whole(matrix, fits, [list(map(percent, shares[:2])) for _, shares in beside])):
        return [grid]
    grid = _whole(matrix, fits, None) if len(names) <= _MOST_SHOWN_WHOLE else None
    return [grid or worst_confusions(matrix), *([class_table(matrix, _FEW_CLASSES)] if by_class else [])]


def class_table(matrix: ConfusionMatrix, most: int = _MOST_SHOWN_WHOLE, remark: str = "") -> Grid:
    shown, classes = class_figures(matrix), len(matrix.labels)
    if len(shown) > most:
        shown = sorted(shown, key=lambda row: np.nan_to_num(row[1][1], nan=2))[:most]
    title = "By class" if len(shown) == classes else f"The lowest recalls of {classes:,} classes"
    rows = [[str(label), *map(percent, shares)] for label, shares in shown]
    return Grid(title + remark, ["class", "precision", "recall", "reject rate"], rows)


def worst_confusions(matrix: ConfusionMatrix) -> Part:
    names = [str(label) for label in matrix.labels]
    truths, _, counts = cells = matrix._table.cells()
    if not (worst := worst_cells(cells)):
        return Note(f"Every decision is right, over {len(names):,} classes.")
    supports, columns = np.bincount(truths, counts), [*names, "(reject)"]
    rows = [[names[i], columns[j], amount(count), percent(count / supports[i])] for i, j, count in worst]
    header = ["true class", "decision", "count", "of the class"]
    return Grid(f"Worst confusions among {len(names):,} classes", header, rows, text_columns=2)


def _whole(
    matrix: ConfusionMatrix, fits: Callable[[Grid], bool], beside: list[list[str]] | None
) -> Grid | None:
    names = [str(label) for label in matrix.labels]
    cells = [[amount(count) for count in row] for row in matrix.counts.tolist()]
    # Long names fit down the side, with numbers for them across the top.
    numbers = [f"({i})" for i in range(1, len(names) + 1)]
    numbered = [f"{number} {name}" for number, name in zip(numbers, names, strict=True)]
    for across, down in ((names, names), (numbers, numbered)):
        header = ["", *across, "reject", *(["precision", "recall"] if beside else [])]
        rows = [[down[at], *row, *(beside[at] if beside else [])] for at, row in enumerate(cells)]
        grid = Grid("True class (rows) by decision (columns)", header, rows, apart=len(names) + 1)
        if fits(grid):
            return grid
    return None
