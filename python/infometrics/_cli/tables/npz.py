"""NumPy's files: each array is a column. The arrays are streamed, as `numpy.load` reads them whole."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.lib import format as npy
from numpy.typing import NDArray

from .. import names
from ..errors import InputError, quoted
from ..files import Source
from .log_file import SAMPLE_ROWS, Chunk, LogFile, check_width, rows_per_chunk
from .typed import or_nulls, readable

CLASS_LISTS = {"classes", "classnames", "targetnames"}
_LARGEST_ROW = 64 << 20
_SAMPLE_BYTES = 64 << 20


class Array:
    """An open array, read from its first row on."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name = name
        self._stream = stream
        version = npy.read_magic(self._stream)
        read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        self.shape, self._is_fortran, self.dtype = read_header(self._stream)
        self.is_column = len(self.shape) in (1, 2) and self.dtype.kind in "biufUSM"
        self.is_column &= 0 < self.row_bytes <= _LARGEST_ROW
        self._unread: NDArray[Any] | None = None

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def check(self, where: str) -> None:
        if self.dtype.hasobject:
            raise InputError(f"{where}: pickled objects can run code and are not read. Use .astype(str)")
        if not self.is_column:
            raise InputError(
                f"{where}: expected a column or a matrix, not {self.dtype} of shape {self.shape}"
            )

    def _values(self, rows: int) -> NDArray[Any]:
        data = self._stream.read(rows * self.row_bytes)
        if len(data) != rows * self.row_bytes:
            raise EOFError(f"array {quoted(self.name)} ends early")
        return np.frombuffer(data, self.dtype)

    def read(self, rows: int) -> pl.Series:
        if not self._is_fortran:
            return _series(self.name, self._values(rows).reshape(rows, math.prod(self.shape[1:])))
        if self._unread is None:  # Stored column after column, so no row is complete before the end.
            self._unread = self._values(self.shape[0]).reshape(self.shape[0], -1, order="F")
        values, self._unread = self._unread[:rows], self._unread[rows:]
        return _series(self.name, values)


class Npz(LogFile):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        with self._open() as arrays:
            self._height = max((array.shape[0] for array in arrays.values() if array.is_column), default=0)
            matrix_widths = {array.shape[1:] for array in arrays.values() if len(array.shape) == 2}
            for name, array in arrays.items():
                # `labels` is the truth too often to go by its name alone.
                fits_a_matrix = array.shape in matrix_widths and array.shape[0] < self._height
                if array.is_column and (
                    names.fold(name) in CLASS_LISTS or (name == "labels" and fits_a_matrix)
                ):
                    self.class_names = or_nulls(array.read(array.shape[0])).to_list()
                else:
                    self.columns.append(name)

    def sample(self) -> pl.DataFrame:
        with self._open() as arrays:
            row_bytes = sum(array.row_bytes for array in arrays.values() if array.is_column)
            rows = min(SAMPLE_ROWS, self._height, max(1, _SAMPLE_BYTES // max(row_bytes, 1)))
            return pl.DataFrame([self._first_rows(arrays[name], rows) for name in self.columns])

    @staticmethod
    def _first_rows(array: Array, rows: int) -> pl.Series:
        if array.is_column and array.shape[0] >= rows:
            with suppress(EOFError, ValueError, pl.exceptions.PolarsError):
                return or_nulls(array.read(rows))
        return pl.Series(array.name, [None] * rows)

    def stored_names(self) -> list[str]:
        """An array of another length, such as a seed, is no column."""
        with self._open() as arrays:
            return [name for name in self.columns if arrays[name].shape[:1] == (self._height,)]

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        stored = self.stored_names()
        for chunk in self._read(list(dict.fromkeys([*columns, *stored]))):
            whole = list(map(self._with_class_names, readable(self.name, chunk.frame[stored])))
            yield replace(chunk, frame=readable(self.name, chunk.frame[list(columns)])), whole

    def _with_class_names(self, column: pl.Series) -> pl.Series:
        """No other format has a place for the array of class names."""
        if self.class_names and getattr(column.dtype, "size", 0) == len(self.class_names):
            return column.arr.to_struct(list(map(str, self.class_names)))
        return column

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        return (replace(chunk, frame=readable(self.name, chunk.frame)) for chunk in self._read(columns))

    def _read(self, columns: Sequence[str]) -> Iterator[Chunk]:
        with self._open() as arrays:
            chosen = [arrays[name] for name in columns]
            for array in chosen:
                self._check(array, chosen[0])
            height = chosen[0].shape[0]
            step = rows_per_chunk(sum(array.row_bytes for array in chosen) // 8)
            for start in range(0, height, step):
                end = min(start + step, height)
                frame = pl.DataFrame([array.read(end - start) for array in chosen])
                yield Chunk(self, frame, np.arange(start, end) + 1, end / height)

    def _check(self, array: Array, first: Array) -> None:
        where = f"{self.name}, array {quoted(array.name)}"
        array.check(where)
        if array.shape[0] != first.shape[0]:
            raise InputError(
                f"{where}: {array.shape[0]:,} rows, but {quoted(first.name)} has {first.shape[0]:,}"
            )

    @contextmanager
    def _open(self) -> Iterator[dict[str, Array]]:
        with reading_arrays(self.name), ExitStack() as cleanup:
            yield {name: Array(name, stream) for name, stream in self._streams(cleanup).items()}

    def _streams(self, cleanup: ExitStack) -> dict[str, IO[bytes]]:
        archive = cleanup.enter_context(zipfile.ZipFile(self.source.path))
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        if not members:
            raise InputError(f"{self.name}: a zip with neither NumPy arrays nor an .xlsx workbook. Unpack it")
        check_width(self.name, len(members))
        return {name.removesuffix(".npy"): cleanup.enter_context(archive.open(name)) for name in members}


@contextmanager
def reading_arrays(file_name: str) -> Iterator[None]:
    try:
        yield
    except EOFError as error:
        raise InputError(f"{file_name}: the NumPy file is truncated ({error})") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, NotImplementedError) as error:
        raise InputError(f"{file_name}: the NumPy file is damaged ({error})") from None


def _series(name: str, rows: NDArray[Any]) -> pl.Series:
    dtype = rows.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    elif dtype.kind == "M":
        dtype = dtype if dtype == "datetime64[ns]" else np.dtype("datetime64[us]")
    flat = pl.Series(name, np.ascontiguousarray(rows, dtype).reshape(-1))
    return flat if rows.shape[1] == 1 else flat.reshape(rows.shape)
