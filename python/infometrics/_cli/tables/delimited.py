"""CSV and TSV, in blocks of whole lines."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError, counted
from ..files import Source
from . import quotes, text
from .header import SEARCH_ROWS
from .log_file import SAMPLE_ROWS, Chunk, LogFile
from .separators import find_dialect

_SEARCHED_CHARACTERS = 1 << 20


class Delimited(LogFile):
    position_word = "line"

    def __init__(self, source: Source, encoding: str | None, wanted: Collection[str]) -> None:
        lines = next(text.blocks(source, encoding, _SEARCHED_CHARACTERS))[0].splitlines(True)[:SEARCH_ROWS]
        dialect = find_dialect(source.name, lines, wanted)
        super().__init__(source, dialect.names)
        self.stored_names, self.separator, self._header = dialect.names, dialect.separator, dialect.header
        self._encoding, (first, last, cells) = encoding, self._header.row
        self._body_start = sum(map(len, lines[:last]))
        self._numbers = [str(at + 1) for at in range(len(self.stored_names))]
        self.decimal_mark = "," if self.separator == ";" else "."
        if text.UNDECODED in "".join(cells):
            raise text.undecodable(f"{self.name}: the header")
        if any(line.strip() and not line.startswith(b"sep=") for line in lines[: first - 1]):
            self.note(f"{self.name}: the header is taken from line {first}.")
        if dialect.has_row_names:
            self.note(f"{self.name}: the header is one name short, so the first field is a row name.")

    def first_rows(self) -> Chunk:
        for chunk, data in self._read(
            text.SAMPLE_CHARACTERS, dict.fromkeys(self._places.values(), pl.String())
        ):
            return self._named(next(chunk.parts(SAMPLE_ROWS)), self._places, data)
        return self._no_rows()

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        places = self.places_of(columns)
        # Under names that are numbers themselves, a repeated header would pass for a row.
        has_word = pl.Series(list(self.numbers), dtype=pl.String).cast(pl.Float64, strict=False).has_nulls()
        numbers = set(self.numbers if has_word else ())
        types: dict[int, pl.DataType] = {
            at: pl.Float64() if name in numbers else pl.String() for name, at in places.items()
        }
        for chunk, data in self._read(text.block_characters(len(places)), types):
            yield text.decoded(self._named(chunk, places, data), data)

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        places = self.places_of(columns)
        for chunk, data in self._read(text.block_characters(len(self.stored_names)), is_strict=True):
            yield self._named(text.decoded(chunk, data), places, data), chunk.frame.get_columns()

    @staticmethod
    def _named(chunk: Chunk, places: dict[str, int], data: bytes) -> Chunk:
        columns = [chunk.frame[str(at + 1)].alias(name) for name, at in places.items()]
        return replace(chunk, frame=pl.DataFrame(list(map(_unquoted, columns)) if b'"' in data else columns))

    def _blocks(self, size: int) -> Iterator[tuple[bytes, float]]:
        skipped = self._body_start
        for block, share in text.blocks(self.source, self._encoding, size):
            data, skipped = block[skipped:], max(0, skipped - len(block))
            if data.endswith((b"\n", b"\r")):
                yield data, share
            elif data:
                self.note(f"{self.name} has no line end after its last row, which may be cut short.")
                yield data + b"\n", share

    def _read(
        self, size: int, types: dict[int, pl.DataType] | None = None, *, is_strict: bool = False
    ) -> Iterator[tuple[Chunk, bytes]]:
        """Each chunk and its text. Its columns are named by their numbers, and include those in `types`."""
        line, unfinished = self._header.row.last_line + 1, b""
        for block, share in self._blocks(size):
            data = unfinished + block
            if types and (frame := self._plain(data, types)) is not None:
                yield Chunk(self, frame, np.arange(line, line + frame.height), share), data
                line += frame.height
                continue
            frame, ragged, length = self._parse(data)
            data, unfinished = data[:length], data[length:]
            lines, end = self._lines(frame, ragged, line, data)
            has_long_rows = max(end - line, _count(data, "\r")) > frame.height + len(ragged)
            if (has_long_rows or is_strict) and b'"' in data:
                quotes.check(Chunk(self, frame, lines, share), data, line, self.separator)
            chunk = Chunk(self, frame, lines, share).filter(self._header.are_rows(frame, self.stored_names))
            if chunk.frame.height:
                yield chunk, data
            line = end
            if len(unfinished) > text.LONGEST_RECORD:
                break
        if unfinished:
            raise InputError(
                f"{self.name}, line {line}: a quote is never closed. Is the file truncated? {quotes.ADVICE}"
            )

    def _plain(self, data: bytes, types: dict[int, pl.DataType]) -> pl.DataFrame | None:
        """The chosen columns of a block without quotes, if every line is a row. polars is quicker."""
        if b'"' in data or data.startswith((b"\r", b"\n")):
            return None
        schema = {name: types.get(at, pl.String) for at, name in enumerate(self._numbers)}
        scan = pl.scan_csv(data, has_header=False, separator=self.separator, quote_char=None, schema=schema)
        try:
            frame = scan.select(self._numbers[at] for at in sorted({*types, len(schema) - 1})).collect()
        except (pl.exceptions.PolarsError, OSError):
            types.update(dict.fromkeys(types, pl.String()))  # The next block is likely to be no plainer.
            return None
        if not self._is_even(data, frame):
            return None
        if numbers := [column for column in frame if column.dtype == pl.Float64]:
            # A message about a missing value or a NaN quotes the text.
            return None if any(each.has_nulls() or math.isnan(each.sum()) for each in numbers) else frame
        cells = [self.stored_names[int(number) - 1] for number in frame.columns]
        return frame if self._header.are_rows(frame, cells).all() else None

    def _is_even(self, data: bytes, frame: pl.DataFrame) -> bool:
        """Whether each row is one line of the header's width. polars pads a short one in silence."""
        width, height = len(self._numbers), frame.height
        if _count(data, self.separator) != (width - 1) * height or _count(data, "\r") not in (0, height):
            return False
        if not frame[:, -1].has_nulls():  # Then no row is short, so none has a separator to spare.
            return True
        codes = np.frombuffer(data, np.uint8)
        marks = codes[(codes == ord(self.separator)) | (codes == ord("\n"))]
        return bool((marks[width - 1 :: width] == ord("\n")).all())

    def _parse(self, data: bytes) -> tuple[pl.DataFrame, list[Any], int]:
        """Every column as text, the records that are ragged, and where the last complete record ends."""
        import pyarrow as pa  # Only now: it takes a twentieth of a long run to load.
        from pyarrow import csv

        ragged: list[Any] = []

        def set_aside(record: Any) -> str:
            ragged.append(record)
            return "skip"

        # A ragged last record, which comes back as it is unless a quote swallows it.
        probe = self.separator * len(self._numbers)
        table = csv.read_csv(
            pa.BufferReader(data + probe.encode()),
            csv.ReadOptions(use_threads=False, block_size=len(data) + len(probe), column_names=self._numbers),
            csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(self._numbers, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        frame = pl.DataFrame(table)
        if ragged and ragged[-1].number == frame.height + len(ragged):
            last = ragged.pop().text
        else:
            frame, last = frame.head(-1), "".join(filter(None, frame.row(-1)))
        # The last record is the probe, or else one that is left open, with some line ends in it.
        if not (count := last.count("\n") + last.count("\r")):
            return frame, ragged, len(data)
        codes = np.frombuffer(b"\n" + data, np.uint8)
        return frame, ragged, int(np.flatnonzero((codes == ord("\n")) | (codes == ord("\r")))[-count - 1])

    def _lines(
        self, frame: pl.DataFrame, ragged: list[Any], line: int, data: bytes
    ) -> tuple[NDArray[np.int64], int]:
        """The line of each row, and the line after them all. A ragged record must be empty."""
        is_row = np.ones(frame.height + len(ragged), np.bool_)
        is_row[[record.number - 1 for record in ragged]] = False
        spans = np.ones(len(is_row), np.int64)
        if _count(data, "\n") > len(is_row):
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            spans[is_row] += frame.select(breaks).to_series().to_numpy()
        starts = line + np.cumsum(spans) - spans
        for record in ragged:
            if record.text.strip(f' \t"{self.separator}'):
                is_long = record.actual_columns > record.expected_columns or '"' in record.text
                fields = counted(record.actual_columns, "field")
                raise InputError(
                    f"{self.name}, line {starts[record.number - 1]}: {fields} "
                    f"where the header has {record.expected_columns}. "
                    + (quotes.ADVICE if is_long else "Is the row cut short?")
                )
        return starts[is_row], line + int(spans.sum())


def _unquoted(column: pl.Series) -> pl.Series:
    """A parser keeps the quotes that follow a space."""
    return column.str.replace(r'^ +"(.*)" *$', "$1") if column.str.starts_with(" ").any() else column


def _count(data: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`. Small pieces need no fresh memory."""
    codes, piece = np.frombuffer(data, np.uint8), 1 << 16
    starts = range(0, len(data), piece) if ord(character) in data else ()
    return sum(int(np.count_nonzero(codes[start : start + piece] == ord(character))) for start in starts)
