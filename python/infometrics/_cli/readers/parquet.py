"""Parquet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import polars as pl

from ..errors import InputError
from ..files import Source
from .log_file import SAMPLE_ROWS, Chunk, LogFile, rows_per_chunk


class Parquet(LogFile):
    """A field of a struct is a column with a dotted name, such as `request.region`."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
        with self._reading():
            schema = self._scan.collect_schema()
            self._height: int = self._scan.select(pl.len()).collect().item()
        self._expressions: dict[str, pl.Expr] = {}
        for position, (name, dtype) in enumerate(schema.items()):
            self._expressions.update(_flattened(name, pl.nth(position), dtype))
        self.columns = list(self._expressions)

    def sample(self) -> pl.DataFrame:
        return self._slice(self.columns, 0, SAMPLE_ROWS)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        step = rows_per_chunk(sum(map(_cells, self._slice(columns, 0, 16))))
        for start in range(0, self._height, step):
            frame = self._slice(columns, start, step)
            end = start + frame.height
            yield Chunk(self, frame, np.arange(start, end) + 1, end / self._height)

    def _slice(self, columns: Sequence[str], start: int, length: int) -> pl.DataFrame:
        with self._reading():
            chosen = (self._expressions[name].alias(name) for name in columns)
            return self._scan.slice(start, length).select(chosen).collect()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"{self.name}: the Parquet file is truncated or damaged ({reason})") from None


def _flattened(name: str, column: pl.Expr, dtype: object) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct):
        for position, field in enumerate(dtype.fields):
            yield from _flattened(f"{name}.{field.name}", column.struct[position], field.dtype)
    else:
        yield name, column


def _cells(column: pl.Series) -> int:
    """About how many numbers a row of the column weighs."""
    return max(1, int(column.rechunk().estimated_size()) // (8 * max(len(column), 1)))
