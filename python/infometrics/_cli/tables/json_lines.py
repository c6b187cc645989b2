"""JSON Lines. Every value is read as text, so that no type is guessed from the first rows.

A key counts wherever in the file it first comes, and a repeated key has its first value.
"""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl

from .. import names
from ..errors import InputError, quoted
from ..files import Source
from . import text
from .log_file import SAMPLE_ROWS, Chunk, LogFile, check_width, rows_per_chunk
from .typed import common_type, kind_of

Keys = tuple[str, ...]
Record = dict[str, Any]

_SAMPLE_CELLS, _DEEPEST = 1 << 22, 5
# Past these, late keys are data, such as ids or tokens, unless they have a usual name or a flag names them.
_MOST_LATE_KEYS = 1000
# polars sets aside room for a thousand rows of each column.
_MOST_FOR_POLARS, _MOST_IN_PATTERN = 4096, 300
_TEXT = r'"(?:[^"\\]|\\.)*"'
_LIST = reduce(lambda inner, _: rf'\[(?:{_TEXT}|[^"\[\]]|{inner})*\]', range(3), _TEXT)

# Python refuses to convert thousands of digits. A raw tab in a string is not standard, but has one reading.
_DECODER = json.JSONDecoder(
    parse_int=lambda text: int(text) if len(text) < 600 else float(text),
    object_pairs_hook=lambda pairs: dict(pairs + pairs[::-1]),  # A repeated key's first value, as in polars.
    strict=False,
)
KEY_DECODER = json.JSONDecoder(parse_int=len, parse_float=len, strict=False)


class JsonLines(LogFile):
    """A nested value is a column with a dotted name, such as `request.region`."""

    position_word = "line"

    def __init__(self, source: Source, encoding: str | None, wanted: Collection[str], lines: Source) -> None:
        """`lines` is `source`, or its rows written one to a line. All are read, to find every key."""
        self.source, self.name, self._lines, self._encoding = source, source.name, lines, encoding
        self._keys: dict[Keys, str] = {}
        self._sampled: dict[int, Record] = {}
        self.leading_rows, self._fits_pattern = 0, True
        self._telling, self._n_late = names.USUAL | frozenset(map(names.fold, wanted)), 0
        for number, (chunk, _) in enumerate(self._blocks(text.SAMPLE_CHARACTERS)):
            shapes: set[object] = set()
            for row, (line, position) in enumerate(_numbered(self._with_other_keys(chunk))):
                record = self._load(line, position, KEY_DECODER)
                is_first = number == 0 and row < SAMPLE_ROWS
                if is_first or (shape := _shape(record)) not in shapes:
                    shapes.add(None if is_first else shape)
                    if self._learn(record, is_first):
                        self._sampled[position] = self._load(line, position)
                        self.leading_rows += is_first
        super().__init__(source, list(self._keys.values()))
        self._paths = list(self._keys)

    def _with_other_keys(self, lines: Chunk) -> Chunk:
        """A pattern passes over the rows that have known keys alone many times as fast as Python would."""
        if self._fits_pattern and 0 < len(self._keys) <= _MOST_IN_PATTERN:
            try:
                return lines.filter(
                    ~lines.frame.to_series().str.contains(f"^{_pattern(self._keys)}$").to_numpy()
                )
            except pl.exceptions.PolarsError:
                self._fits_pattern = False
        return lines

    def _learn(self, record: Record, is_first: bool) -> bool:
        """Takes a record's new keys, and tells whether the sample should show it."""
        has_room, is_shown = len(self._sampled) * len(self._keys) < _SAMPLE_CELLS, False
        for keys in (keys for keys in _nested_keys(record) if keys not in self._keys):
            is_telling = names.is_one_of(name := _valid(".".join(keys)), self._telling)
            if is_telling or is_first or self._n_late < _MOST_LATE_KEYS:
                self._keys[keys], self._n_late = name or "no name", self._n_late + (not is_first)
                is_shown |= is_telling or has_room
        check_width(self.name, len(self._keys))
        return is_shown or (is_first and has_room)

    def first_rows(self) -> Chunk:
        paths = {name: self._paths[place] for name, place in self._places.items()}
        return Chunk(self, _frame(list(self._sampled.values()), paths), np.array(list(self._sampled), int), 0)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        return (chunk for chunk, _ in self.chunks_with_lines(columns))

    def chunks_with_lines(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, Chunk]]:
        """Each chunk, and the JSON text of its rows."""
        paths = {name: self._paths[place] for name, place in self.places_of(columns).items()}
        for lines, data in self._blocks(text.block_characters(len(columns))):
            frame = _plain_frame(data, paths)
            if frame is None or frame.height != lines.frame.height:
                frame = _frame([self._load(*line) for line in _numbered(lines)], paths)
            yield replace(lines, frame=frame), lines

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        types = {key: common_type(kinds) for key, kinds in self._kinds.items()}
        for key in (key for key, dtype in types.items() if dtype == pl.Object):
            raise InputError(
                f"{self.name}: the values of {quoted(key)} are nested, too large or of several types, "
                "which only JSON keeps. Write to a .jsonl or .json file"
            )
        rows = rows_per_chunk(len(types))
        for chunk, lines in self.chunks_with_lines(columns):
            for part, own in zip(chunk.parts(rows), lines.parts(rows), strict=True):
                records = [self._load(*line) for line in _numbered(own)]
                yield part, [pl.Series([row.get(key) for row in records], dtype=types[key]) for key in types]

    @property
    def stored_names(self) -> list[str]:  # type: ignore[override]
        return list(self._kinds)

    @cached_property
    def _kinds(self) -> dict[str, set[type]]:
        kinds: dict[str, set[type]] = {}
        for lines, _ in self._blocks(text.BLOCK_CHARACTERS):
            for line in _numbered(lines):
                for key, value in self._load(*line).items():
                    kinds.setdefault(key, set()).add(kind_of(value))
            check_width(self.name, len(kinds))
        return kinds

    def _blocks(self, size: int) -> Iterator[tuple[Chunk, bytes]]:
        """The lines that are not blank, and their block."""
        last = 0
        for data, share in text.blocks(self._lines, self._encoding, size):
            self.source.check_inflation(len(data) - size)  # A line is loaded whole.
            if not data.isascii() and text.UNDECODED.encode() in data:
                raise text.undecodable(self.name)
            lines = pl.Series([data]).cast(pl.String).str.strip_suffix("\n").str.split("\n")[0]
            lines = lines.str.strip_chars(" \t\r\ufeff")
            chunk = Chunk(self, lines.to_frame(), np.arange(len(lines)) + last + 1, share)
            last += len(lines)
            if (chunk := chunk.filter((lines != "").to_numpy())).frame.height:
                yield chunk, data

    def _load(self, line: str, position: int, decoder: json.JSONDecoder = _DECODER) -> Record:
        try:
            record, end = decoder.raw_decode(line)
            if end == len(line) and isinstance(record, dict):
                return record
            problem = "not a JSON object"
        except (json.JSONDecodeError, RecursionError) as error:
            problem = f"not valid JSON ({getattr(error, 'msg', error)}). Each line must be one whole object"
        raise InputError(f"{self.name}, {self.position_word} {position}: {problem}")


def _numbered(lines: Chunk) -> Iterator[tuple[str, int]]:
    return zip(lines.frame.to_series().to_list(), lines.positions.tolist(), strict=True)


def _shape(record: Record, depth: int = 1) -> tuple[object, ...]:
    """Equal for records with the same keys at every depth."""
    if depth == _DEEPEST or dict not in map(type, record.values()):
        return tuple(record)
    return tuple(
        [(key, _shape(value, depth + 1)) if type(value) is dict else key for key, value in record.items()]
    )


def _by_first_key(paths: Iterable[Keys]) -> dict[str, list[Keys]]:
    below: dict[str, list[Keys]] = {}
    for first, *rest in paths:
        below.setdefault(first, []).extend([tuple(rest)] if rest else [])
    return below


def _pattern(paths: Iterable[Keys]) -> str:
    """Matches an object that has no keys but these, in any order. Those inside lists are no columns."""

    def spelt(key: str) -> str:
        return "|".join(
            {pl.escape_regex(_valid(json.dumps(key, ensure_ascii=each))) for each in (False, True)}
        )

    below = _by_first_key(paths)
    members = [rf'(?:{"|".join(map(spelt, below))}) *:(?: *(?:{_TEXT}|{_LIST})|[^"\[\]{{}},]+)']
    members += [f"(?:{spelt(key)}) *: *{_pattern(rest)}" for key, rest in below.items() if rest]
    return rf"\{{(?: *(?:{'|'.join(members)}) *,?)*\}}"


def _nested_keys(record: Record, above: Keys = ()) -> Iterator[Keys]:
    for key, value in record.items():
        yield (*above, key)
        if isinstance(value, dict) and len(above) + 1 < _DEEPEST:
            yield from _nested_keys(value, (*above, key))


def _plain_frame(data: bytes, paths: dict[str, Keys]) -> pl.DataFrame | None:
    """polars is quicker. It refuses NaN and an object beside its own keys, and drops nested escapes."""
    objects = {path[:depth] for path in paths.values() for depth in range(1, len(path))}
    if len(paths) <= _MOST_FOR_POLARS and objects.isdisjoint(paths.values()):
        with suppress(pl.exceptions.PolarsError, UnicodeError):
            parsed = pl.read_ndjson(data, schema=_schema(paths.values())).to_struct()
            frame = pl.DataFrame([reduce(_field, path, parsed).alias(name) for name, path in paths.items()])
            if b"\\" not in data or not any(column.str.contains(r"^[\[{]").any() for column in frame):
                return frame
    return None


def _field(objects: pl.Series, key: str) -> pl.Series:
    return objects.struct.unnest()[key]


def _schema(paths: Iterable[Keys]) -> dict[str, pl.DataType]:
    return {
        key: pl.Struct(_schema(rest)) if rest else pl.String() for key, rest in _by_first_key(paths).items()
    }


def _frame(records: list[Record], paths: dict[str, Keys]) -> pl.DataFrame:
    texts = {name: [_text_at(record, keys) for record in records] for name, keys in paths.items()}
    return pl.DataFrame(texts, dict.fromkeys(paths, pl.String))


def _text_at(value: Any, keys: Keys) -> str | None:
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
