"""Parquet."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import polars as pl

from ..errors import InputError
from ..files import Source, scratch_file
from .header import check_unique, first_places
from .log_file import SAMPLE_ROWS, Chunk, LogFile, check_width, rows_per_chunk
from .typed import or_nulls, readable

_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class Parquet(LogFile):
    """A field of a struct is a column with a dotted name, such as `request.region`."""

    def __init__(self, source: Source, cleanup: ExitStack) -> None:
        super().__init__(source)
        # Otherwise polars panics at a zone such as +05:30. The times themselves are stored in UTC.
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
        self._check_footer()
        self._scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
        try:
            schema = self._scan.collect_schema()
            self._stored_names = list(schema)
        except _POLARS_ERRORS:
            schema = self._scan_plain_copy(cleanup)
        check_width(self.name, len(schema))
        with self._reading():
            self._height: int = self._scan.select(pl.len()).collect().item()
        self._expressions: dict[str, pl.Expr] = {}
        for position, (name, dtype) in enumerate(schema.items()):
            self._expressions.update(_flattened(name or f"column {position + 1}", pl.nth(position), dtype))
        self.columns = list(self._expressions)
        check_width(self.name, len(self.columns))

    def _check_footer(self) -> None:
        with self.source.path.open("rb") as file:
            file.seek(-4, os.SEEK_END)
            if file.read() != b"PAR1":
                raise InputError(f"{self.name}: the Parquet file is truncated, or still being written")

    def _scan_plain_copy(self, cleanup: ExitStack) -> pl.Schema:
        """polars opens no file that has a repeated name or an Arrow type unknown to it, in any column."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        path = scratch_file(cleanup)
        with self._reading(pa.ArrowException), pq.ParquetFile(self.source.path) as file:
            self._stored_names = file.schema_arrow.names
            check_width(self.name, len(self._stored_names))
            places = list(first_places(self._stored_names).values())
            schema = file.schema_arrow.empty_table().select(places).schema
            with pq.ParquetWriter(path, schema, store_schema=False) as copy:
                for batch in file.iter_batches(rows_per_chunk(file.metadata.num_columns)):
                    copy.write_batch(batch.select(places))
            self._scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            return self._scan.collect_schema()

    def stored_names(self) -> list[str]:
        import pyarrow.parquet as pq  # Older versions of polars pass over a repeated name.

        with self._reading(ValueError):
            return list(pq.read_schema(self.source.path).names)

    def sample(self) -> pl.DataFrame:
        rows = min(SAMPLE_ROWS, self._height, max(16, 8 * rows_per_chunk(len(self.columns))))
        return pl.DataFrame(list(map(or_nulls, self._first_rows(self.columns, rows))))

    def _first_rows(self, columns: Sequence[str], rows: int) -> list[pl.Series]:
        """Halving finds the few columns that polars cannot read."""
        with suppress(InputError):
            return self._slice(self._named(columns), 0, rows).get_columns()
        if len(columns) == 1:
            return [pl.Series(columns[0], [None] * rows)]
        half = len(columns) // 2
        return self._first_rows(columns[:half], rows) + self._first_rows(columns[half:], rows)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        return (chunk for chunk, _ in self._read(columns, []))

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        stored = self.stored_names()
        check_unique(self.name, stored, stored)
        return self._read(columns, [pl.all()])

    def _read(self, columns: Sequence[str], stored: list[pl.Expr]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        check_unique(self.name, self._stored_names, columns)
        chosen = self._named(columns)
        step = rows_per_chunk(sum(map(_cells, self._slice(stored or chosen, 0, 16))))
        for start in range(0, self._height, step):
            frame = readable(self.name, self._slice(chosen, start, step))
            end = start + frame.height
            whole = self._slice(stored, start, step).get_columns() if stored else []
            yield Chunk(self, frame, np.arange(start, end) + 1, end / self._height), whole

    def _named(self, columns: Sequence[str]) -> list[pl.Expr]:
        return [self._expressions[name].alias(name) for name in columns]

    def _slice(self, columns: list[pl.Expr], start: int, length: int) -> pl.DataFrame:
        with self._reading():
            return self._scan.slice(start, length).select(columns).collect()

    @contextmanager
    def _reading(self, *more_errors: type[Exception]) -> Iterator[None]:
        errors: tuple[type[BaseException], ...] = (*_POLARS_ERRORS, *more_errors)
        try:
            yield
        except errors as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"{self.name}: the Parquet file is damaged, or a column that is needed has a type "
                f"that cannot be read ({reason})"
            ) from None


def _flattened(name: str, column: pl.Expr, dtype: object) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct):
        for position, field in enumerate(dtype.fields):
            yield from _flattened(f"{name}.{field.name}", column.struct[position], field.dtype)
    elif isinstance(dtype, getattr(pl, "BaseExtension", ())):
        yield name, column.ext.storage()
    else:
        yield name, column


def _cells(column: pl.Series) -> int:
    """About how many numbers a row of the column weighs."""
    return max(1, int(column.rechunk().estimated_size()) // (8 * max(len(column), 1)))
