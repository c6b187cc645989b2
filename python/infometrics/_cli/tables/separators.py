"""The separator of a CSV file, found with its header."""

import csv
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import InputError
from .header import Header, Row, find_header
from .log_file import check_width

# For a file of one column.
NO_SEPARATOR = "\x1f"
_LONGEST_HEADER = 8 << 20


class Dialect(NamedTuple):
    separator: str
    header: Header
    rows_below: list[list[str]]

    @property
    def has_row_names(self) -> bool:
        """R names no first column. Row names are distinct and no fractions, and no separator is to spare."""
        rows = [row for row in self.rows_below if len(row) == len(self.header.row.cells) + 1]
        firsts = {row[0] for row in rows if not re.fullmatch(r"-?0[.,]\d+|", row[0])}
        return len(firsts) >= max(2, len(rows), len(self.rows_below) - 1) and any(row[-1] for row in rows)

    @property
    def names(self) -> list[str]:
        return ["", *self.header.row.cells] if self.has_row_names else self.header.row.cells

    @property
    def fitting_rows(self) -> int:
        return list(map(len, self.rows_below)).count(len(self.names))


def find_dialect(name: str, lines: Sequence[bytes], wanted: Collection[str]) -> Dialect:
    """Titles have spaces and decimals have commas, so those two come last."""
    found: list[Dialect] = []
    # numpy.savetxt writes its header as a comment.
    texts = [line[:_LONGEST_HEADER].decode(errors="ignore").removeprefix("# ") for line in lines]
    for separator in f"\t;|, {NO_SEPARATOR}":
        rows = _rows(texts, separator)
        if separator != " ":
            check_width(name, max((len(row.cells) for row in rows), default=0))
        if header := find_header(rows, wanted):
            below = [row.cells for row in rows if row.line > header.row.last_line and any(row.cells)]
            dialect, cells = Dialect(separator, header, below), header.row.cells
            if separator == NO_SEPARATOR:
                is_possible = not found and bool(header.known or below) and not re.search("[\t;|,]", cells[0])
            else:
                is_prose = separator == " " and not (header.known and dialect.fitting_rows)
                is_possible = len(cells) > 1 and not is_prose
            found += [dialect] if is_possible else []
    if not found:
        raise InputError(
            f"{name}: found no header. Put a line above the rows that names their columns, with commas, "
            "semicolons, tabs, bars or single spaces between the names"
        )
    return max(found, key=lambda each: (bool(each.header.known), each.fitting_rows, each.header.known))


def _rows(lines: Sequence[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator)
    rows: list[Row] = []
    with suppress(csv.Error):  # A huge field ends the search.
        for cells in reader:
            line = rows[-1].last_line + 1 if rows else 1
            rows.append(Row(line, reader.line_num, list(map(_tidy, cells))))
    return rows


def _tidy(cell: str) -> str:
    """A parser keeps the quotes that follow a space."""
    return cell.strip()[1:-1] if cell.startswith(' "') and cell.rstrip().endswith('"') else cell.strip()
