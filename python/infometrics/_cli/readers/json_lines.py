"""JSON Lines. Every value is read as text, so that no type is guessed from the first rows."""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ..files import Source
from . import text as text_files
from .log_file import SAMPLE_ROWS, Chunk, LogFile

_Keys = tuple[str, ...]


class JsonLines(LogFile):
    """A nested value is a column with a dotted name, such as `request.region`."""

    position_word = "line"
    has_open_columns = True

    def __init__(self, source: Source, encoding: str | None, wanted: Collection[str]) -> None:
        super().__init__(source)
        self._encoding = encoding
        self._keys: dict[str, _Keys] = {}
        self._first_records: list[dict[str, Any]] = []
        for lines, positions, _ in self._blocks(text_files.SAMPLE_CHARACTERS):
            for line, position in zip(lines.head(SAMPLE_ROWS), positions, strict=False):
                self._learn(self._load(line, position))
            break
        self._look_further({name for name in wanted if name not in self._keys})
        self.columns = list(self._keys)

    def _learn(self, record: dict[str, Any]) -> None:
        self._first_records.append(record)
        self._keys.update((".".join(keys), keys) for keys in _nested_keys(record))

    def _look_further(self, absent: set[str]) -> None:
        """Add to the sample the first record with each named key. The truth often arrives late."""
        if not absent:
            return
        for lines, positions, _ in self._blocks(text_files.BLOCK_CHARACTERS):
            for name in list(absent):
                key = json.dumps(name.rpartition(".")[2], ensure_ascii=False)
                for row in lines.str.contains(key, literal=True).arg_true().head(1):
                    self._learn(self._load(lines[row], positions[row]))
            absent -= self._keys.keys()
            if not absent:
                return

    def sample(self) -> pl.DataFrame:
        return self._frame(self._first_records, self.columns)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        for lines, positions, share in self._blocks(text_files.BLOCK_CHARACTERS):
            try:
                frame = self._parse(lines, columns)
            except pl.exceptions.PolarsError:
                # Python's parser says which line is wrong, and accepts the NaN that Python writes.
                frame = self._frame(list(map(self._load, lines, positions)), columns)
            yield Chunk(self, frame, positions, share)

    def _blocks(self, characters: int) -> Iterator[tuple[pl.Series, NDArray[np.int64], float]]:
        """The lines that are not blank, their numbers, and the share of the file read."""
        with text_files.open_text(self.source, self._encoding) as text:
            first = 1
            while block := text.block(characters):
                lines = pl.Series([block.removesuffix(b"\n")]).cast(pl.String).str.split("\n")[0]
                lines = lines.str.strip_chars(" \t\ufeff")
                filled = lines != ""
                if filled.any():
                    yield lines.filter(filled), first + np.flatnonzero(filled.to_numpy()), text.share_read
                first += len(lines)

    def _path(self, column: str) -> _Keys:
        return self._keys.get(column) or tuple(column.split("."))

    def _parse(self, lines: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        paths = [self._path(column) for column in columns]
        if {path[:depth] for path in paths for depth in range(1, len(path))} & set(paths):
            raise pl.exceptions.SchemaError("an object cannot be read both whole and by its keys")
        parsed = pl.read_ndjson(lines.str.join("\n").cast(pl.Binary)[0], schema=_schema(paths))
        if parsed.height != len(lines):
            raise pl.exceptions.ShapeError("not one object a line")
        values = []
        for column, (top, *inner) in zip(columns, paths, strict=True):
            series = parsed[top]
            for key in inner:
                series = series.struct.unnest()[key]
            values.append(series.alias(column))
        return pl.DataFrame(values)

    def _load(self, line: str, position: int) -> dict[str, Any]:
        where = f"{self.name}, line {position}"
        if line.startswith("["):
            raise InputError(f"{where}: a JSON array, not one object a line. Convert it with: jq -c '.[]'")
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{where}, character {error.colno}: not valid JSON ({error.msg}). "
                "Each line must be one whole object: is the file truncated?"
            ) from None
        except (RecursionError, ValueError) as error:
            raise InputError(f"{where}: cannot read this JSON ({error})") from None
        if not isinstance(record, dict):
            raise InputError(f"{where}: not a JSON object")
        return record

    def _frame(self, records: list[dict[str, Any]], columns: Sequence[str]) -> pl.DataFrame:
        paths = {column: self._path(column) for column in columns}
        return pl.DataFrame(
            [
                pl.Series(name, [_text_at(record, keys) for record in records], pl.String)
                for name, keys in paths.items()
            ]
        )


def _nested_keys(record: dict[str, Any], above: _Keys = ()) -> Iterator[_Keys]:
    for key, value in record.items():
        yield (*above, key)
        if isinstance(value, dict) and len(above) < 4:
            yield from _nested_keys(value, (*above, key))


def _schema(paths: Sequence[_Keys]) -> dict[str, pl.DataType]:
    below: dict[str, list[_Keys]] = {}
    for path in paths:
        below.setdefault(path[0], []).append(path[1:])
    return {key: pl.Struct(_schema(rest)) if rest[0] else pl.String() for key, rest in below.items()}


def _text_at(record: dict[str, Any], keys: _Keys) -> str | None:
    value: Any = record
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # An escape may spell half a surrogate pair.
