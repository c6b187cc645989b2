"""One sheet of an `.xlsx` workbook. Every cell is read as text, as a CSV file's would be."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from ..errors import InputError, listed, quoted
from ..files import Source
from .header import (
    SEARCH_LINES,
    Header,
    check_unique,
    choose_table,
    column_names,
    first_places,
    likeliest,
    weigh,
)
from .log_file import SAMPLE_ROWS, Chunk, LogFile, rows_per_chunk
from .sheets import EMPTY, Cell, open_sheets
from .typed import common_type, kind_of

Rows = list[tuple[int, list[Cell]]]

_RECALCULATE = "Open the workbook in a spreadsheet program, recalculate it and save it"
_BATCH_CHARACTERS = 16 << 20
# A cell can repeat a long text, or leave thousands empty, in a few bytes.
_MOST_EXPANSION, _ALWAYS_EXPANDED = 200, 64 << 20


class Workbook(LogFile):
    def __init__(self, source: Source, wanted: Collection[str]) -> None:
        super().__init__(source)
        tops, headers = {}, {}
        with open_sheets(source) as sheets:
            for name in sheets.names:
                tops[name] = top = list(islice(sheets.rows(name), SEARCH_LINES))
                if found := likeliest(
                    (weigh(texts, len(below) <= len(cells), wanted), Header(number, number, "", texts))
                    for (number, cells), (_, below) in zip(top, [*top[1:], *top[-1:]], strict=True)
                    if any(texts := [(_text(cell) or "").strip() for cell in cells])
                    and (len(cells) > 1 or len(below) == 1)
                ):
                    headers[name] = found
        if not headers:
            raise InputError(f"{self.name}: no sheet holds a table")
        evidence = {name: found[0] if sheets.names[name] else None for name, found in headers.items()}
        self.sheet = choose_table(source, "sheet", evidence)
        header, top = headers[self.sheet][1], tops[self.sheet]
        self._header_row, self._stated_rows = header.line, sheets.stated_rows[self.sheet]
        self.has_more_than_the_table = sheets.count > 1 or top[0][0] < header.line
        width = max(len(cells) for number, cells in top if number >= header.line)
        self._stored_names = header.names + [""] * (width - len(header.names))
        self._header = column_names(self._stored_names)
        self._places = first_places(self._header)
        self.columns = list(self._places)
        if len(headers) > 1 and source.part is None:
            self.note(f"{self.name}: the rows are taken from the sheet {quoted(self.sheet)}.")
        if top[0][0] < header.line:
            self.note(f"{self.name}: the header is taken from row {header.line}.")

    def stored_names(self) -> list[str]:
        return self._stored_names

    def sample(self) -> pl.DataFrame:
        rows = next(self._batches(SAMPLE_ROWS), [])
        # Such a column looks empty, and may be passed over for that reason.
        unread = [name for name, at in self._places.items() if any(c.lacks_result for c in _column(rows, at))]
        if unread:
            self.note(f"{self.name}: formulas in {listed(unread)} have no stored result. {_RECALCULATE}.")
        return pl.DataFrame([_texts(_column(rows, at)).alias(name) for name, at in self._places.items()])

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        check_unique(self.name, self._header, columns)
        return (self._chunk(rows, columns) for rows in self._batches())

    def chunks_with_cells(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[list[Cell]]]]:
        """Each chunk, and all the cells of its rows."""
        check_unique(self.name, self._header, columns)
        width = len(self._header)
        for rows in self._batches():
            for number, cells in rows:
                if len(cells) > width:
                    raise InputError(
                        f"{self.name}, row {number}: a cell lies beside the table, and would be lost"
                    )
                self._check_results(number, cells, range(len(cells)))
            yield self._chunk(rows, columns), [cells + [EMPTY] * (width - len(cells)) for _, cells in rows]

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        types = self._stored_types
        for chunk, rows in self.chunks_with_cells(columns):
            yield (
                chunk,
                [
                    pl.Series(
                        [cell.value if dtype else _spelt(cell.value) for cell in cells],
                        dtype=dtype or pl.String,
                    )
                    for cells, dtype in zip(zip(*rows, strict=True), types, strict=True)
                ],
            )

    @cached_property
    def _stored_types(self) -> list[pl.DataType | None]:
        """None for a column of several types."""
        kinds: list[set[type]] = [set() for _ in self._header]
        for rows in self._batches():
            for _, cells in rows:
                for held, cell in zip(kinds, cells, strict=False):
                    held.add(kind_of(cell.value))
        return list(map(common_type, kinds))

    def _batches(self, most_rows: int = 1 << 14) -> Iterator[Rows]:
        most_rows = min(most_rows, rows_per_chunk(8 * len(self._header)))
        with open_sheets(self.source) as sheets:
            rows: Rows = []
            size = batch_start = 0
            for number, cells in sheets.rows(self.sheet):
                texts = [cell.value for cell in cells if isinstance(cell.value, str)]
                size += 8 * max(len(cells), len(self._header)) + sum(map(len, texts))
                if size > max(_ALWAYS_EXPANDED, _MOST_EXPANSION * sheets.inflated_size):
                    raise InputError(
                        f"{self.name}: the sheet's cells expand too far to read. Save the table as CSV"
                    )
                if number > self._header_row and self._is_row(cells):
                    rows.append((number, cells))
                if rows and (len(rows) == most_rows or size - batch_start > _BATCH_CHARACTERS):
                    yield rows
                    rows, batch_start = [], size
            if rows:
                yield rows

    def _is_row(self, cells: list[Cell]) -> bool:
        """Neither blank nor the header again."""
        is_header = len(cells) > 1 and all(
            name == (_text(cell) or "").strip() for name, cell in zip(self._stored_names, cells, strict=False)
        )
        return not is_header and any(
            cell.lacks_result or (_spelt(cell.value) or "").strip() for cell in cells
        )

    def _chunk(self, rows: Rows, columns: Sequence[str]) -> Chunk:
        texts = []
        for name in columns:
            cells = _column(rows, self._places[name])
            for (number, row), cell in zip(rows, cells, strict=True):
                if cell.lacks_result:
                    self._check_results(number, row, [self._places[name]])
            if any(cell.is_error for cell in cells):
                self.note(f"{self.name}: errors such as #N/A in column {quoted(name)} are read as empty.")
            texts.append(_texts(cells).alias(name))
        positions = np.array([number for number, _ in rows], np.int64)
        return Chunk(self, pl.DataFrame(texts), positions, min(1, rows[-1][0] / self._stated_rows))

    def _check_results(self, number: int, cells: list[Cell], places: Sequence[int]) -> None:
        for place in places:
            if cells[place].lacks_result:
                raise InputError(
                    f"{self.name}, row {number}, column {quoted(self._header[place])}: a formula has no "
                    f"stored result. {_RECALCULATE}"
                )


def _column(rows: Rows, place: int) -> list[Cell]:
    return [cells[place] if place < len(cells) else EMPTY for _, cells in rows]


def _texts(cells: list[Cell]) -> pl.Series:
    return pl.Series(list(map(_text, cells)), dtype=pl.String)


def _text(cell: Cell) -> str | None:
    return None if cell.is_error or cell.lacks_result else _spelt(cell.value)


def _spelt(value: object) -> str | None:
    return None if value is None or value == "" else str(value)
