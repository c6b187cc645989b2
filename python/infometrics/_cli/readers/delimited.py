"""CSV and TSV."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError, counted, quoted
from ..files import Source
from . import text as text_files
from .header import SEARCH_LINES, find_header
from .log_file import SAMPLE_ROWS, Chunk, LogFile
from .records import count_byte, find_records, uses_quoting


class Delimited(LogFile):
    position_word = "line"

    def __init__(self, source: Source, encoding: str | None, wanted: Collection[str]) -> None:
        super().__init__(source)
        self._encoding = encoding
        with text_files.open_text(source, encoding) as text:
            lines = text.first_lines(SEARCH_LINES)
        header = find_header(lines, wanted)
        if header is None:
            raise InputError(
                f"{source.name}: found no header with commas, semicolons, tabs or bars between its names"
            )
        self._header_line, self._separator = header.line, header.separator
        self._header = [name or f"column {i + 1}" for i, name in enumerate(header.names)]
        self.columns = list(dict.fromkeys(self._header))
        if self._separator == ";":
            self.decimal_mark = ","
        if any(line.strip() and not line.startswith("sep=") for line in lines[: self._header_line - 1]):
            self.notes.append(f"{source.name}: the header is taken from line {self._header_line}.")

    def sample(self) -> pl.DataFrame:
        for chunk in self._read(self.columns, (), text_files.SAMPLE_CHARACTERS):
            return chunk.frame.head(SAMPLE_ROWS)
        return pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String))

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        copies = Counter(self._header)
        for column in columns:
            if copies[column] > 1:
                raise InputError(f"{self.name}: {copies[column]} columns are named {quoted(column)}")
        # Under names that are numbers themselves, a repeated header would pass for a row.
        has_word = pl.Series(list(self.numbers), dtype=pl.String).cast(pl.Float64, strict=False).has_nulls()
        return self._read(columns, self.numbers if has_word else (), text_files.BLOCK_CHARACTERS)

    def _read(self, columns: Sequence[str], numbers: Collection[str], characters: int) -> Iterator[Chunk]:
        with text_files.open_text(self.source, self._encoding) as text:
            for _ in range(self._header_line):
                text.line()
            line = self._header_line + 1
            while block := text.block(characters):
                block, quoting = self._complete(block, text, line)
                if not block.endswith(b"\n"):
                    block += b"\n"
                    self._warn_of_open_end()
                frame = self._with_numbers(block, quoting, columns, numbers) if numbers else None
                if frame is not None and not quoting and self._has_a_row_a_line(frame, block):
                    chunk = Chunk(self, frame, np.arange(line, line + frame.height), text.share_read)
                    line += frame.height
                else:
                    block_line, line = line, line + count_byte(block, "\n")
                    block, positions = self._without_blanks(block, quoting, block_line)
                    if frame is None:
                        numbers = ()  # The next block is likely to be no plainer.
                        chunk = self._as_text(block, quoting, positions, columns, text.share_read)
                    else:
                        chunk = Chunk(self, frame, positions, text.share_read)
                if chunk.frame.height:
                    yield chunk

    def _warn_of_open_end(self) -> None:
        """Many programs end a file so, but a cut inside the last field looks the same."""
        note = f"{self.name} has no line end after its last row: check that it is complete."
        if note not in self.notes:
            self.notes.append(note)

    def _complete(self, block: bytes, text: text_files.Text, line: int) -> tuple[bytes, bool]:
        """Extend a block that ends inside a quoted field, and say whether it uses quoting."""
        if not uses_quoting(block, self._separator):
            return block, False
        quotes = block.count(b'"')
        if quotes % 2 == 0:
            return block, True
        rest = bytearray()
        while quotes % 2:
            more = text.line().encode()
            if not more or len(rest) > text_files.LONGEST_RECORD:
                line += block.count(b"\n", 0, find_records(block, self._separator, True).lengths.sum())
                raise InputError(f"{self.name}, line {line}: a quote is never closed. Is the file truncated?")
            rest += more
            quotes += more.count(b'"')
        block += rest
        return block, uses_quoting(block, self._separator)

    def _with_numbers(
        self, block: bytes, quoting: bool, columns: Sequence[str], numbers: Collection[str]
    ) -> pl.DataFrame | None:
        """The quick way, for a block in which every row has a plain number in each of `numbers`."""
        last = self._header[-1]
        if not quoting and last not in columns and self._header.count(last) == 1:
            columns = [*columns, last]  # It is quicker to read than to count each line's fields.
        try:
            frame = self._parse(block, quoting, columns, numbers)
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
        is_filled = last in frame and not frame[last].has_nulls()
        return is_filled and count_byte(block, self._separator) == (len(self._header) - 1) * frame.height

    def _as_text(
        self, block: bytes, quoting: bool, positions: NDArray[np.int64], columns: Sequence[str], share: float
    ) -> Chunk:
        chunk = Chunk(self, self._parse(block, quoting, columns, ()), positions, share)
        return self._without_repeated_headers(chunk)

    def _without_blanks(self, block: bytes, quoting: bool, line: int) -> tuple[bytes, NDArray[np.int64]]:
        """The records that hold something, and the line of each. A ragged one is an error."""
        records = find_records(block, self._separator, quoting)
        ragged = np.flatnonzero((records.field_counts != len(self._header)) & ~records.blank)
        if len(ragged):
            raise self._ragged(line + records.lines[ragged[0]], int(records.field_counts[ragged[0]]))
        if records.blank.any():
            block = np.frombuffer(block, np.uint8)[np.repeat(~records.blank, records.lengths)].tobytes()
        return block, line + records.lines[~records.blank]

    def _parse(
        self, block: bytes, quoting: bool, columns: Sequence[str], numbers: Collection[str]
    ) -> pl.DataFrame:
        # A header of our own also stops polars from taking the first bytes for a compressed stream.
        header = self._separator.join(map(str, range(len(self._header)))) + "\n"
        index = {name: str(i) for i, name in reversed(list(enumerate(self._header)))}
        return pl.read_csv(
            header.encode() + block,
            separator=self._separator,
            quote_char='"' if quoting else None,
            infer_schema=False,
            schema_overrides={index[name]: pl.Float64 for name in numbers},
            columns=[index[column] for column in columns],
        ).rename({index[column]: column for column in columns})

    @staticmethod
    def _without_repeated_headers(chunk: Chunk) -> Chunk:
        """Files joined with `cat` repeat their header, perhaps with its byte-order mark."""
        first = chunk.frame.to_series()
        if chunk.frame.width < 2 or not first.str.contains(first.name, literal=True).any():
            return chunk
        same = [
            column.str.strip_chars('\ufeff "').eq_missing(column.name).to_numpy() for column in chunk.frame
        ]
        return chunk.filter(~np.all(same, axis=0))

    def _ragged(self, line: int, fields: int) -> InputError:
        if fields < len(self._header):
            hint = f"Column {quoted(self._header[fields])} is absent: is the file truncated?"
        else:
            hint = f"A value that holds {self._separator!r} needs double quotes right around it."
        return InputError(
            f"{self.name}, line {line}: {counted(fields, 'field')} where the header has "
            f"{len(self._header)}. {hint}"
        )
