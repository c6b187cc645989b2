"""CSV and TSV."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError, counted, quoted
from ..files import Source
from . import text as text_files
from .header import SEARCH_LINES, check_unique, column_names, find_header, first_places
from .log_file import SAMPLE_ROWS, Chunk, LogFile
from .quotes import Block, Blocks
from .records import count_byte, find_records

_Lines = NDArray[np.int64]
_MOST_NAMELESS = 1000


class Delimited(LogFile):
    position_word = "line"

    def __init__(self, source: Source, encoding: str | None, wanted: Collection[str]) -> None:
        super().__init__(source)
        self._encoding = encoding
        with self.open() as text:
            lines = text.first_lines(SEARCH_LINES)
        self.header = header = find_header(source.name, lines, wanted)
        self._decline_weka(lines[header.last_line :])
        self._separator = header.separator
        stored = self.stored_names()
        self._header = column_names(stored)
        # A spreadsheet may pad every line with thousands of separators.
        padding = {name for at, name in enumerate(self._header) if at >= _MOST_NAMELESS and not stored[at]}
        self.columns = [name for name in dict.fromkeys(self._header) if name not in padding]
        self._places = first_places(self._header)
        if self._separator == ";":
            self.decimal_mark = ","
        if any(line.strip() and not line.startswith("sep=") for line in lines[: header.line - 1]):
            self.note(f"{source.name}: the header is taken from line {header.line}.")
        if header.has_row_names:
            self.note(
                f"{source.name}: the header is one name short, so the first field is taken as a row name."
            )

    def _decline_weka(self, rows: list[str]) -> None:
        if "distribution" not in self.header.names or not any(re.search(r"[,\t]\*[01]", row) for row in rows):
            return
        message = (
            f"{self.name}: Weka's starred 'distribution' is not read. For cross-entropy, take out the stars "
            "and name each of its columns after its class, as in p_1:yes"
        )
        if rows[0].count(self.header.separator) >= len(self.header.names):
            raise InputError(message)
        self.note(f"{message}.")

    def open(self, *, keep_line_ends: bool = False) -> AbstractContextManager[text_files.Text]:
        return text_files.open_text(self.source, self._encoding, self.note, keep_line_ends=keep_line_ends)

    def stored_names(self) -> list[str]:
        return [""] * self.header.has_row_names + self.header.names

    def sample(self) -> pl.DataFrame:
        places = {name: self._places[name] for name in self.columns}
        for chunk, _ in self._read(places, (), text_files.SAMPLE_CHARACTERS):
            return chunk.frame.head(SAMPLE_ROWS)
        return pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String))

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        return (chunk for chunk, _ in self.chunks_with_last_lines(columns))

    def chunks_with_last_lines(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, _Lines]]:
        """Each chunk, and the line on which each of its rows ends."""
        # Under names that are numbers themselves, a repeated header would pass for a row.
        has_word = pl.Series(list(self.numbers), dtype=pl.String).cast(pl.Float64, strict=False).has_nulls()
        characters = text_files.block_characters(len(columns))
        return self._read(self._chosen(columns), self.numbers if has_word else (), characters)

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        self._chosen(columns)
        # No column's own name starts with a space.
        every = {n if self._places[n] == at else f" {at}": at for at, n in enumerate(self._header)}
        for chunk, _ in self._read(every, (), text_files.block_characters(len(every))):
            yield chunk, chunk.frame.get_columns()

    def _chosen(self, columns: Sequence[str]) -> dict[str, int]:
        check_unique(self.name, self._header, columns)
        # One column alone could not tell a repeated header from a row.
        others = self.columns[-2:] if len(columns) < 2 else []
        return {name: self._places[name] for name in (*columns, *others)}

    def _read(
        self, places: dict[str, int], numbers: Collection[str], characters: int
    ) -> Iterator[tuple[Chunk, _Lines]]:
        """`places` gives each column's place in a row."""
        with self.open() as text:
            for _ in range(self.header.last_line):
                text.line()
            line = self.header.last_line + 1
            blocks = Blocks(self, text, self._separator, len(self._header))
            while block := blocks.read(characters, line):
                frame = self._with_numbers(block, places, numbers) if numbers else None
                if frame is not None and not block.quoting and self._has_a_row_a_line(frame, block.data):
                    last_lines = np.arange(line, line + frame.height)
                    chunk = Chunk(self, frame, last_lines, text.share_read)
                    line += frame.height
                else:
                    block_line, line = line, line + count_byte(block.data, "\n")
                    block, positions, last_lines = self._without_blanks(block, block_line)
                    if frame is None:
                        numbers = ()  # The next block is likely to be no plainer.
                        chunk = self._as_text(block, positions, places, text.share_read)
                        last_lines = last_lines[np.searchsorted(positions, chunk.positions)]
                    else:
                        chunk = Chunk(self, frame, positions, text.share_read)
                if chunk.frame.height:
                    yield chunk, last_lines

    def _with_numbers(
        self, block: Block, places: dict[str, int], numbers: Collection[str]
    ) -> pl.DataFrame | None:
        """The quick way, for a block in which every row has a plain number in each of `numbers`."""
        last = self._header[-1]
        if not block.quoting and self._places[last] == len(self._header) - 1:
            places = {**places, last: self._places[last]}  # It is quicker to read than to count fields.
        try:
            frame = self._parse(block, places, numbers)
        except pl.exceptions.PolarsError:
            return None
        # A message about a missing value or a NaN quotes the text.
        is_plain = all(not frame[name].has_nulls() and not math.isnan(frame[name].sum()) for name in numbers)
        return frame if is_plain else None

    def _has_a_row_a_line(self, frame: pl.DataFrame, block: bytes) -> bool:
        """If every line reaches the last column, and there are no separators to spare, none is ragged.

        polars gives a row of nulls for an empty line.
        """
        last = self._header[-1]
        is_filled = self._places[last] == len(self._header) - 1 and not frame[last].has_nulls()
        return is_filled and count_byte(block, self._separator) == (len(self._header) - 1) * frame.height

    def _as_text(self, block: Block, positions: _Lines, places: dict[str, int], share: float) -> Chunk:
        chunk = Chunk(self, self._parse(block, places, ()), positions, share)
        return self._without_repeated_headers(chunk, places)

    def _without_blanks(self, block: Block, line: int) -> tuple[Block, _Lines, _Lines]:
        """The records that hold something, and the first and last line of each. A ragged one is an error."""
        records = find_records(block.data, self._separator, block.quoting)
        filled = ~records.blank
        for at in np.flatnonzero((records.field_counts != len(self._header)) & filled)[:1]:
            is_cut = block.lacks_line_end and at == len(filled) - 1
            raise self._ragged(line + records.lines[at], int(records.field_counts[at]), is_cut)
        if not filled.all():
            data = np.frombuffer(block.data, np.uint8)[np.repeat(filled, records.lengths)]
            block = block._replace(data=data.tobytes())
        return block, line + records.lines[filled], line + records.last_lines[filled]

    def _parse(self, block: Block, places: dict[str, int], numbers: Collection[str]) -> pl.DataFrame:
        # A header of our own also stops polars from taking the first bytes for a compressed stream.
        header = self._separator.join(map(str, range(len(self._header)))) + "\n"
        return pl.read_csv(
            header.encode() + block.data,
            separator=self._separator,
            quote_char='"' if block.quoting else None,
            infer_schema=False,
            schema_overrides={str(places[name]): pl.Float64 for name in numbers},
            columns=list(map(str, places.values())),
        ).rename({str(place): name for name, place in places.items()})

    def _without_repeated_headers(self, chunk: Chunk, places: dict[str, int]) -> Chunk:
        """Files joined with `cat` repeat their header, perhaps with its byte-order mark."""
        stored = self.stored_names()
        named = [(name, stored[place]) for name, place in places.items() if stored[place]]
        if len(named) < 2 or not chunk.frame[named[0][0]].str.contains(named[0][1], literal=True).any():
            return chunk
        same = np.ones(chunk.frame.height, np.bool_)
        for name, spelt in named:
            if same.any():
                same &= chunk.frame[name].str.strip_chars('\ufeff "').eq_missing(spelt).to_numpy()
        return chunk.filter(~same)

    def _ragged(self, line: int, fields: int, is_cut: bool) -> InputError:
        if fields > len(self._header):
            hint = f"A value that holds {self._separator!r} needs double quotes right around it."
        else:
            hint = f"Column {quoted(self._header[fields])} is absent"
            hint += ": is the file truncated?" if is_cut else "."
        return InputError(
            f"{self.name}, line {line}: {counted(fields, 'field')} where the header has "
            f"{len(self._header)}. {hint}"
        )
