"""A confusion matrix as a table: whole where it fits, or else its worst confusions."""

from collections.abc import Callable

import numpy as np

from ... import ConfusionMatrix
from ..._text import worst_cells
from .document import Grid, Note, Part, amount, percent

_MOST_SHOWN_WHOLE = 20


def matrix_table(matrix: ConfusionMatrix, fits: Callable[[Grid], bool] = lambda _: True) -> Part:
    names = [str(label) for label in matrix.labels]
    if len(names) <= _MOST_SHOWN_WHOLE:
        cells = [[amount(count) for count in row] for row in matrix.counts.tolist()]
        # Long names fit down the side, with numbers for them across the top.
        numbers = [f"({i})" for i in range(1, len(names) + 1)]
        numbered = [f"{number} {name}" for number, name in zip(numbers, names, strict=True)]
        for across, down in ((names, names), (numbers, numbered)):
            rows = [[name, *row] for name, row in zip(down, cells, strict=True)]
            grid = Grid(
                "True class (rows) by decision (columns)", ["", *across, "reject"], rows, last_is_apart=True
            )
            if fits(grid):
                return grid
    return _worst_confusions(matrix, names)


def _worst_confusions(matrix: ConfusionMatrix, names: list[str]) -> Part:
    truths, _, counts = cells = matrix._table.cells()
    if not (worst := worst_cells(cells)):
        return Note(f"Every decision is right, over {len(names):,} classes.")
    supports, columns = np.bincount(truths, counts), [*names, "(reject)"]
    rows = [[names[i], columns[j], amount(count), percent(count / supports[i])] for i, j, count in worst]
    header = ["true class", "decision", "count", "of the class"]
    return Grid(f"Worst confusions among {len(names):,} classes", header, rows, text_columns=2)
