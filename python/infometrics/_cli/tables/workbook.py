"""One sheet of an `.xlsx` workbook. Every cell is read as text, as a CSV file's would be.

The header is found as in CSV. A cell gives its value and not what it shows, and `#N/A` is empty.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import Any

import numpy as np
import polars as pl

from ..errors import InputError, listed, quoted
from ..files import Source
from .header import SEARCH_ROWS, Row, choose_table, find_header
from .log_file import SAMPLE_ROWS, Chunk, LogFile, rows_per_chunk
from .sheets import NO_RESULT, CellError, Sheets
from .typed import common_type, kind_of

_RECALCULATE = "Open the workbook in a spreadsheet program, recalculate it and save it"


class Workbook(LogFile):
    def __init__(self, source: Source, wanted: Collection[str]) -> None:
        self._sheets = sheets = Sheets(source)
        self._stated_rows = max((sheet.max_row or 1 for sheet in sheets.book.worksheets), default=1)
        tops = {sheet.title: _top(sheets, sheet.title) for sheet in sheets.book.worksheets}
        headers = {name: header for name, top in tops.items() if (header := find_header(top, wanted))}
        if not headers:
            raise InputError(f"{source.name}: no sheet holds a table with a header")
        # A hidden sheet is read only if it is named, or is the only one.
        shown = {
            n: h.row.cells if sheets.book[n].sheet_state == "visible" else [] for n, h in headers.items()
        }
        self.sheet = choose_table(source, "sheet", shown, wanted)
        self._header = headers[self.sheet]
        self.stored_names = self._header.row.cells
        super().__init__(source, self.stored_names)
        self.other_sheets = [
            name for name in sheets.book.sheetnames if name != self.sheet and tops.get(name, 1)
        ]
        has_title = tops[self.sheet][0].line < self._header.row.line
        self.has_more_than_the_table = has_title or len(sheets.book.sheetnames) > 1
        if len(headers) > 1 and source.part is None:
            self.note(f"{self.name}: the rows are taken from the sheet {quoted(self.sheet)}.")
        if has_title:
            self.note(f"{self.name}: the header is taken from row {self._header.row.line}.")

    @property
    def has_hidden_columns(self) -> bool:
        return self._sheets.has_hidden_columns(self.sheet, len(self.stored_names))

    def first_rows(self) -> Chunk:
        for chunk, stored in self._read(self._places, (), SAMPLE_ROWS):
            # Such a column looks empty, and may be passed over for that reason.
            if unread := [name for name, at in self._places.items() if NO_RESULT in stored[at]]:
                self.note(f"{self.name}: formulas in {listed(unread)} have no stored result. {_RECALCULATE}.")
            return chunk
        return self._no_rows()

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        places = self.places_of(columns)
        return (chunk for chunk, _ in self._read(places, places.values()))

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        places, width = self.places_of(columns), len(self.stored_names)
        kinds: list[set[type]] = [set() for _ in range(width)]
        for _, stored in self._read(places, range(width), is_whole=True):
            for held, values in zip(kinds, stored, strict=True):
                held.update(map(kind_of, values))
        types = list(map(common_type, kinds))
        for chunk, stored in self._read(places, ()):
            yield chunk, [pl.Series(values, dtype=dtype) for values, dtype in zip(stored, types, strict=True)]

    def _read(
        self,
        places: dict[str, int],
        used: Collection[int],
        most_rows: int = 1 << 13,
        *,
        is_whole: bool = False,
    ) -> Iterator[tuple[Chunk, list[list[Any]]]]:
        """Each chunk, and the values of all its columns. The formulas at the `used` places need results."""
        rows = (row for row in self._sheets.rows(self.sheet) if row[0] > self._header.row.line)
        width = len(self.stored_names)
        while batch := dict(islice(rows, min(most_rows, rows_per_chunk(8 * width)))):
            for number in (number for number, row in batch.items() if is_whole and len(row) > width):
                raise InputError(f"{self.name}, row {number}: a cell beside the table would be lost")
            numbers = np.array(list(batch))
            stored = [[row[at] if at < len(row) else None for row in batch.values()] for at in range(width)]
            for at in used:
                self._check(stored[at], self.stored_names[at] or f"column {at + 1}", list(batch))
            texts = pl.DataFrame({str(at): _texts(values) for at, values in enumerate(stored)})
            are_rows = self._header.are_rows(texts, self.stored_names)
            frame = pl.DataFrame([texts[str(at)].alias(name) for name, at in places.items()])
            if are_rows.any():
                chunk = Chunk(self, frame, numbers, min(1, numbers[-1] / self._stated_rows))
                yield chunk.filter(are_rows), [list(compress(values, are_rows)) for values in stored]

    def _check(self, values: list[Any], name: str, numbers: list[int]) -> None:
        if NO_RESULT in values:
            raise InputError(
                f"{self.name}, row {numbers[values.index(NO_RESULT)]}, column {quoted(name)}: a formula has "
                f"no stored result. {_RECALCULATE}"
            )
        if CellError in map(type, values):
            self.note(f"{self.name}: errors such as #N/A in column {quoted(name)} are read as empty.")


def _top(sheets: Sheets, name: str) -> list[Row]:
    """The first rows, equally wide."""
    rows = list(islice(sheets.rows(name), SEARCH_ROWS))
    width = max((len(values) for _, values in rows), default=0)
    padded = ((number, _texts(values).extend_constant(None, width - len(values))) for number, values in rows)
    return [Row(number, number, cells.fill_null("").str.strip_chars().to_list()) for number, cells in padded]


def _texts(values: Iterable[Any]) -> pl.Series:
    gaps = (None, "", NO_RESULT)
    texts = [None if value in gaps or type(value) is CellError else str(value) for value in values]
    return pl.Series(texts, dtype=pl.String)
