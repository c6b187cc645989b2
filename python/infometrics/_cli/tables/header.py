"""The header among the first rows of a table, and the table among several.

The header is the first row that is about as wide and as full as the table, unless a later one names both
a truth and an answer, or the columns that flags name. R's unnamed column of row names is read too.
"""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import names
from ..errors import InputError, listed
from ..files import Source

SEARCH_ROWS = 50
_JUDGED_COLUMNS = 200
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+([eE][+-]?\d+)?%?")
_TRUTHS = names.TRUE | names.PROBABLY_TRUE
_ANSWERS = names.DECISION | names.CONFIDENCE | names.SCORE


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


class Header(NamedTuple):
    row: Row
    # How many parts of a log it names: the truth, the model's answer, and each column that a flag names.
    known: int
    # How many of its cells look like the values in their columns.
    values: int

    def are_rows(self, texts: pl.DataFrame, cells: Sequence[str]) -> NDArray[np.bool_]:
        """False for an empty row, and for a sure header that `cat` repeated. `cells` head the columns."""
        is_empty = np.ones(texts.height, np.bool_)
        is_header = np.full(texts.height, self.known > 0 and len(self.row.cells) > 1)
        for column, cell in zip(texts, cells, strict=True):
            if is_empty.any() or is_header.any():
                text = column.fill_null("").str.strip_chars('\ufeff \t"')
                is_empty &= (text == "").to_numpy()
                is_header &= (text == cell).to_numpy()
        return np.asarray(~is_empty & ~is_header)


def count_known(cells: Collection[str], wanted: Collection[str]) -> int:
    asked, folded = set(map(names.fold, wanted)), set(map(names.fold, cells))
    others = folded - asked
    has_answer = bool(others & _ANSWERS) or any(map(names.split_score_name, set(cells) - set(wanted)))
    return len(folded & asked) + bool(others & _TRUTHS) + has_answer


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> Header | None:
    """The first row that is no title. Only one that names two parts of a log overrules it."""
    rows = [row for row in rows if any(row.cells)]
    width = median_high([len(row.cells) for row in rows] or [0])
    # The first column may lack a name. A row of another width counts as empty.
    filled = [1 + sum(map(bool, row.cells[1:])) if abs(len(row.cells) - width) < 2 else 0 for row in rows]
    first = None
    for at, row in enumerate(rows):
        header = _judged(row, rows[at + 1 :] if first is None else rows, wanted)
        if header.known > 1 and (first is None or not header.values):
            return header
        if first is None and 2 * filled[at] > max(filled):
            first = header
    is_data = first and not first.known and 2 * first.values > min(len(first.row.cells), _JUDGED_COLUMNS)
    return None if is_data else first


def _judged(row: Row, others: Sequence[Row], wanted: Collection[str]) -> Header:
    """Rows are aligned at their ends, as R writes no name for the first column."""
    cells, half = row.cells, _JUDGED_COLUMNS // 2
    table = [other.cells for other in others if len(other.cells) >= len(cells) and other.cells != cells]
    possible_names, values = [], 0
    for at in filter(cells.__getitem__, {*range(len(cells))[:half], *range(len(cells))[-half:]}):
        column = {other[at - len(cells)] for other in table}
        if _FRACTION.fullmatch(cells[at]):
            values += _JUDGED_COLUMNS
        elif cells[at].isdecimal():  # The number of a class may head its scores.
            values += not any(map(_FRACTION.fullmatch, column))
        elif cells[at] in column:
            values += 1
        else:
            possible_names.append(cells[at])
    return Header(row, count_known(possible_names, wanted), values)


def choose_table(
    source: Source, word: str, tables: Mapping[str, Sequence[str]], wanted: Collection[str]
) -> str:
    """Which of a file's sheets or keys holds the log, by the names of their columns."""
    if source.part is not None:
        if source.part not in tables:
            raise InputError(f"{source.name}: no such {word}. There are tables in {listed(tables)}")
        return source.part
    truths = _TRUTHS | frozenset(map(names.fold, wanted))
    ranks = {
        name: (not truths.isdisjoint(map(names.fold, cells)), min(2, count_known(cells, wanted)), bool(cells))
        for name, cells in tables.items()
    }
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        raise InputError(
            f"{source.name}: the {word}s {listed(best)} could each hold the log. Name one, or several to "
            f"score them together, as in {shlex.quote(f'{source.name}#{best[0]}')}"
        )
    return best[0]
