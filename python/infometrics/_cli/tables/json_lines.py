"""JSON Lines. Every value is read as text, so that no type is guessed from the first rows."""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError, quoted
from ..files import Source
from . import text as text_files
from .late_keys import Keys, LateKeys, nested_keys
from .log_file import SAMPLE_ROWS, Chunk, LogFile, check_width, rows_per_chunk
from .typed import common_type, kind_of

_SAMPLE_CELLS = 1 << 22
# polars sets aside room for a thousand rows of each column.
_MOST_FOR_POLARS = 4096


def _integer(text: str) -> int | float:
    """Python refuses to convert thousands of digits."""
    return int(text) if len(text) < 600 else float(text)


# A raw tab inside a string is against the standard, but has only one reading.
_DECODER = json.JSONDecoder(parse_int=_integer, strict=False)


class _Block(NamedTuple):
    """Lines that are not blank, their numbers, and the share of the file read."""

    lines: pl.Series
    positions: NDArray[np.int64]
    share_read: float


class JsonLines(LogFile):
    """A nested value is a column with a dotted name, such as `request.region`."""

    position_word = "line"
    has_open_columns = True

    def __init__(self, source: Source, encoding: str | None, wanted: Collection[str]) -> None:
        super().__init__(source)
        self._encoding = encoding
        self._keys: dict[str, Keys] = {}
        self._first_records: list[dict[str, Any]] = []
        self._unended_line = 0
        for lines, positions, _ in self._blocks(text_files.SAMPLE_CHARACTERS):
            for line, position in zip(lines.head(SAMPLE_ROWS), positions, strict=False):
                if len(self._first_records) * len(self._keys) < _SAMPLE_CELLS:
                    self._learn(self.load(line, position))
            break
        self._look_further({name for name in wanted if name not in self._keys})
        self.columns = list(self._keys)
        self._late_keys = LateKeys(self._keys.values(), self.load, self.late_columns)

    def _learn(self, record: dict[str, Any]) -> None:
        self._first_records.append(record)
        for keys in nested_keys(record):
            self._keys[_valid(".".join(keys)) or "no name"] = keys
            check_width(self.name, len(self._keys))

    def _look_further(self, absent: set[str]) -> None:
        """Add to the sample the first record with each named key. The truth often arrives late."""
        if not absent:
            return
        for lines, positions, _ in self._blocks(text_files.BLOCK_CHARACTERS):
            rows: Iterable[int] = range(len(lines))
            if len(absent) < 20:
                rows = may_have_key(lines, *absent, *(name.rpartition(".")[2] for name in absent))
            for row in rows:
                record = self.load(lines[row], positions[row])
                if found := absent.intersection(map(".".join, nested_keys(record))):
                    self._learn(record)
                    absent -= found
                if not absent:
                    return

    def sample(self) -> pl.DataFrame:
        return _frame(self._first_records, self._keys)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        return (chunk for chunk, _ in self.chunks_with_lines(columns))

    def chunks_with_lines(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, pl.Series]]:
        """Each chunk, and the JSON text of its rows."""
        for lines, positions, share in self._blocks(text_files.block_characters(len(columns))):
            suspects = self._late_keys.scan(lines, positions, list(map(self._path, columns)))
            paths = {name: self._path(name) for name in columns} | suspects
            frame = self._parse(lines, paths)
            if frame is None:
                # Python's parser says which line is wrong, and accepts the NaN that Python writes.
                frame = _frame(list(map(self.load, lines, positions)), paths)
            for name in suspects:
                for row in frame[name].is_not_null().arg_true().head(1):
                    self.late_columns.setdefault(name, int(positions[row]))
            yield Chunk(self, frame, positions, share), lines

    def stored_names(self) -> list[str]:
        return list(self._stored_types)

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        types = self._stored_types
        for chunk, lines in self.chunks_with_lines(columns):
            start = 0
            for part in chunk.parts(rows_per_chunk(len(types))):
                records = list(map(self.load, lines.slice(start, part.frame.height), part.positions))
                start += len(records)
                yield part, [pl.Series([row.get(key) for row in records], dtype=types[key]) for key in types]

    @cached_property
    def _stored_types(self) -> dict[str, pl.DataType]:
        """A pass of its own, since any line may bring a new key or another type."""
        kinds: dict[str, set[type]] = {}
        for lines, positions, _ in self._blocks(text_files.BLOCK_CHARACTERS):
            for record in map(self.load, lines, positions):
                for key, value in record.items():
                    kinds.setdefault(key, set()).add(kind_of(value))
            check_width(self.name, len(kinds))
        types = {}
        for key, held in kinds.items():
            if (dtype := common_type(held)) is None:
                raise InputError(
                    f"{self.name}: the values of {quoted(key)} are nested, too large or of several types, "
                    "which only JSON keeps. Write to a .jsonl or .json file"
                )
            types[key] = dtype
        return types

    def _open(self) -> AbstractContextManager[text_files.Text]:
        return text_files.open_text(self.source, self._encoding, self.note)

    def _blocks(self, characters: int) -> Iterator[_Block]:
        with self._open() as text:
            first = 1
            while block := text.block(characters):
                lines = pl.Series([block.removesuffix(b"\n")]).cast(pl.String).str.split("\n")[0]
                if not block.endswith(b"\n"):
                    self._unended_line = first + len(lines) - 1
                lines = lines.str.strip_chars(" \t\ufeff")
                filled = lines != ""
                if filled.any():
                    yield _Block(
                        lines.filter(filled), first + np.flatnonzero(filled.to_numpy()), text.share_read
                    )
                first += len(lines)

    def _path(self, column: str) -> Keys:
        return self._keys.get(column) or tuple(column.split("."))

    @staticmethod
    def _parse(lines: pl.Series, paths: dict[str, Keys]) -> pl.DataFrame | None:
        """The quick way. polars cannot read an object both whole and by its keys."""
        objects = {path[:depth] for path in paths.values() for depth in range(1, len(path))}
        if len(paths) > _MOST_FOR_POLARS or not objects.isdisjoint(paths.values()):
            return None
        try:
            parsed = pl.read_ndjson(lines.str.join("\n").cast(pl.Binary)[0], schema=_schema(paths.values()))
        except pl.exceptions.PolarsError:
            return None
        if parsed.height != len(lines):
            return None
        fields: dict[Keys, pl.Series] = {(column.name,): column for column in parsed}
        values = []
        for column, path in paths.items():
            for depth in range(1, len(path)):
                if path[: depth + 1] not in fields:
                    inner = fields[path[:depth]].struct.unnest()
                    fields.update(((*path[:depth], field.name), field) for field in inner)
            values.append(fields[path].alias(column))
        return pl.DataFrame(_with_escapes(lines, values, paths.values()))

    def load(self, line: str, position: int) -> dict[str, Any]:
        where = f"{self.name}, {self.position_word} {position}"
        try:
            record = _DECODER.decode(line)
        except json.JSONDecodeError as error:
            is_cut = int(position) == self._unended_line and ends_early(error)
            raise InputError(
                f"{where}, character {error.colno}: not valid JSON ({error.msg}). "
                f"Each line must be one whole object{': is the file truncated?' * is_cut}"
            ) from None
        except RecursionError as error:
            raise InputError(f"{where}: cannot read this JSON ({error})") from None
        if not isinstance(record, dict):
            raise InputError(f"{where}: not a JSON object")
        return record


def _frame(records: list[dict[str, Any]], paths: dict[str, Keys]) -> pl.DataFrame:
    return pl.DataFrame([_texts_at(records, path).alias(name) for name, path in paths.items()])


def may_have_key(lines: pl.Series, *keys: str) -> pl.Series:
    """The rows in which one of the keys is spelt, at any depth."""
    spellings = {json.dumps(key, ensure_ascii=escapes) for key in keys for escapes in (True, False)}
    return lines.str.contains(rf"(?:{'|'.join(map(pl.escape_regex, spellings))})\s*:").arg_true()


def ends_early(error: json.JSONDecodeError) -> bool:
    """Whether more text could have made the JSON valid."""
    rest = error.doc[error.pos :]
    return error.msg.startswith("Unterminated") or (
        error.msg != "Extra data" and re.fullmatch(r"[\w.+\\-]{0,9}\s*", rest) is not None
    )


def _with_escapes(lines: pl.Series, columns: list[pl.Series], paths: Iterable[Keys]) -> list[pl.Series]:
    """polars writes a nested value back as text without escaping its quotes and backslashes."""
    has_escape = lines.str.contains(r'\\(?:["\\]|u0022|u005[cC])')
    if has_escape.any():
        for column, path in zip(columns, paths, strict=True):
            if len(rows := (has_escape & column.str.contains(r"^[\[{]")).arg_true()):
                column.scatter(rows, _texts_at(map(_DECODER.decode, lines.gather(rows)), path))
    return columns


def _schema(paths: Iterable[Keys]) -> dict[str, pl.DataType]:
    below: dict[str, list[Keys]] = {}
    for path in paths:
        below.setdefault(path[0], []).append(path[1:])
    return {key: pl.Struct(_schema(rest)) if rest[0] else pl.String() for key, rest in below.items()}


def _texts_at(records: Iterable[dict[str, Any]], keys: Keys) -> pl.Series:
    return pl.Series([_text_at(record, keys) for record in records], dtype=pl.String)


def _text_at(record: dict[str, Any], keys: Keys) -> str | None:
    value: Any = record
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if type(value) in (int, float):
        return repr(value)  # Many times as fast as `json.dumps`.
    return _valid(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _valid(text: str) -> str:
    """An escape may spell half a surrogate pair."""
    return text.encode(errors="replace").decode()
