"""Parquet."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from .. import names
from ..errors import InputError, quoted
from ..files import Source
from .log_file import SAMPLE_ROWS, Chunk, LogFile, reading, rows_per_chunk
from .typed import readable


class Parquet(LogFile):
    """A field of a struct is a column with a dotted name, such as `request.region`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        with reading(source.name, "Parquet file"), self._open() as file:
            self.schema, self._height = file.schema_arrow, file.metadata.num_rows
            times = {leaf.physical_type for leaf in file.schema if leaf.logical_type.type == "TIMESTAMP"}
            # Spark, Hive and Impala write times so. Parquet's own nanoseconds end in the year 2262.
            self.has_int96 = any(leaf.physical_type == "INT96" for leaf in file.schema)
            self.has_only_int96 = self.has_int96 and not times
            self.stored_names = self.schema.names
            _check_one_file(source)
            self._leaves = [leaf for field in self.schema for leaf in _leaves(field, field.name)]
        super().__init__(source, [name for name, _ in self._leaves])

    def _open(self, int96_unit: str = "us") -> Any:
        return pq.ParquetFile(
            self.source.path,
            buffer_size=1 << 20,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
        )

    def first_rows(self) -> Chunk:
        rows = min(SAMPLE_ROWS, max(16, 8 * self._rows_per_batch(None)))
        if not (batch := next(self._batches(None, rows), None)):
            return self._no_rows()
        arrays, columns = _flat(batch), []
        for name in self.columns:
            try:
                columns.append(readable(self._series(name, arrays[self._places[name]])))
            except InputError:
                if names.is_one_of(name, names.USUAL):
                    raise
                columns.append(pl.Series(name, [None] * len(batch)))
        return Chunk(self, pl.DataFrame(columns), np.arange(len(batch)) + 1, 0)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        tops = {self._leaves[place][1] for place in self.places_of(columns).values()}
        return (chunk for chunk, _ in self._chunks(columns, self._batches(list(tops))))

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        for chunk, batch in self.arrow_chunks(columns):
            yield chunk, list(map(self._series, self.stored_names, batch.columns))

    def arrow_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, Any]]:
        """Each chunk, and its rows in the file's own types."""
        return self._chunks(columns, self._batches(None, int96_unit=self._exact_unit()))

    def _exact_unit(self) -> str:
        """An INT96 time may have nanoseconds or lie after 2262, and no type of Arrow holds both."""
        units = {"us", "ns"}
        if self.has_int96:
            for coarse, fine in zip(self._batches(None, 1024), self._batches(None, 1024, "ns"), strict=True):
                for us, ns in zip(coarse.columns, fine.columns, strict=True):
                    if us.type != ns.type and not us.cast(ns.type, safe=False).equals(ns):
                        units.discard("us")
                    if us.type != ns.type and not ns.cast(us.type, safe=False).equals(us):
                        units.discard("ns")
        if not units:
            raise InputError(
                f"{self.name} has nanoseconds and also times beyond 2262. Round or drop one kind"
            )
        return max(units)

    def _chunks(self, columns: Sequence[str], batches: Iterator[Any]) -> Iterator[tuple[Chunk, Any]]:
        stored, end = {name: self._leaves[at][0] for name, at in self.places_of(columns).items()}, 0
        for batch in batches:
            leaves = (name for field in batch.schema for name, _ in _leaves(field, ""))
            arrays, end = dict(zip(leaves, _flat(batch), strict=True)), end + len(batch)
            frame = pl.DataFrame([readable(self._series(name, arrays[own])) for name, own in stored.items()])
            yield Chunk(self, frame, np.arange(end - len(batch), end) + 1, end / self._height), batch
        if end != self._height:
            raise InputError(f"{self.name}: the Parquet file is damaged ({end:,} of {self._height:,} rows)")

    def _batches(self, columns: list[str] | None, rows: int = 0, int96_unit: str = "us") -> Iterator[Any]:
        rows = rows or self._rows_per_batch(columns)
        with reading(self.name, "Parquet file"), self._open(int96_unit) as file:
            yield from file.iter_batches(rows, columns=columns, use_threads=False)

    def _rows_per_batch(self, columns: list[str] | None) -> int:
        first = next(self._batches(columns, 16), None)
        return rows_per_chunk(first.nbytes // (8 * len(first)) if first else 0)

    def _series(self, name: str, array: Any) -> pl.Series:
        try:
            array.validate(full=True)
            plain = _plain_type(array.type)
            return pl.Series(name, array if plain == array.type else array.cast(plain))
        except (pa.ArrowException, pl.exceptions.PolarsError) as error:
            raise InputError(f"{self.name}: column {quoted(name)} cannot be read ({error})") from None


def _check_one_file(source: Source) -> None:
    """Of files that `cat` joined, pyarrow would read the first one's rows by the last one's footer."""
    with source.open() as stream:
        piece = b""
        while len(piece := piece[-8:] + stream.read(1 << 20)) > 8:
            if b"\0PAR1PAR1" in piece:
                raise ValueError("there is more than one file in it")


def _leaves(field: Any, top: str) -> list[tuple[str, str]]:
    """The dotted names in a field, each with the name of the stored column."""
    if not pa.types.is_struct(field.type):
        return [(field.name, top)]
    return [leaf for inner in field.flatten() for leaf in _leaves(inner, top)]


def _flat(batch: Any) -> list[Any]:
    table = pa.Table.from_batches([batch])
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return list(table.columns)


def _plain_type(kind: Any) -> Any:
    """One that polars takes. It panics at some zones and decimals, and a time is stored in UTC anyway."""
    if isinstance(kind, pa.BaseExtensionType):
        return _plain_type(kind.storage_type)
    if pa.types.is_timestamp(kind) and kind.tz:
        return pa.timestamp(kind.unit, "UTC")
    if pa.types.is_decimal(kind) and not pa.types.is_decimal128(kind):
        return pa.string()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain_type(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.list_(_plain_type(pa.struct([kind.key_field, kind.item_field])))
    if pa.types.is_nested(kind) and not pa.types.is_floating(kind.value_type):
        return pa.list_(_plain_type(kind.value_type))
    return _plain_type(kind.value_type) if pa.types.is_dictionary(kind) else kind
