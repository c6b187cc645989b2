"""NumPy's `.npz`: each array is a column. The members are streamed, as `numpy.load` reads them whole."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy
from numpy.typing import NDArray

from .. import names
from ..errors import InputError, quoted
from ..files import Source
from .log_file import SAMPLE_ROWS, Chunk, LogFile, rows_per_chunk

_CLASS_LISTS = {"classes", "classnames", "targetnames"}


class _Array:
    """An open member, read from its first row on."""

    def __init__(self, archive: zipfile.ZipFile, name: str, cleanup: ExitStack) -> None:
        self.name = name
        self._stream = cleanup.enter_context(archive.open(f"{name}.npy"))
        version = npy.read_magic(self._stream)
        read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        self.shape, self._is_fortran, self.dtype = read_header(self._stream)
        self.is_column = len(self.shape) in (1, 2) and self.dtype.kind in "biufUSM" and self.row_bytes > 0
        self._unread: NDArray[Any] | None = None

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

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
                    names.fold(name) in _CLASS_LISTS or (name == "labels" and fits_a_matrix)
                ):
                    self.class_names = array.read(array.shape[0]).to_list()
                else:
                    self.columns.append(name)

    def sample(self) -> pl.DataFrame:
        rows = min(SAMPLE_ROWS, self._height)
        with self._open() as arrays:
            return pl.DataFrame(
                [
                    array.read(rows)
                    if array.is_column and array.shape[0] >= rows
                    else pl.Series(name, [None] * rows)
                    for name, array in arrays.items()
                    if name in self.columns
                ]
            )

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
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

    def _check(self, array: _Array, first: _Array) -> None:
        where = f"{self.name}, array {quoted(array.name)}"
        if array.dtype.hasobject:
            raise InputError(f"{where}: pickled objects can run code and are not read. Use .astype(str)")
        if not array.is_column:
            raise InputError(
                f"{where}: expected a column or a matrix, not {array.dtype} of shape {array.shape}"
            )
        if array.shape[0] != first.shape[0]:
            raise InputError(
                f"{where}: {array.shape[0]:,} rows, but {quoted(first.name)} has {first.shape[0]:,}"
            )

    @contextmanager
    def _open(self) -> Iterator[dict[str, _Array]]:
        try:
            with zipfile.ZipFile(self.source.path) as archive, ExitStack() as cleanup:
                members = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
                if not members:
                    raise InputError(
                        f"{self.name}: a zip without NumPy arrays. Unpack it, or save the sheet as CSV"
                    )
                yield {name: _Array(archive, name, cleanup) for name in members}
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
            raise InputError(f"{self.name}: the .npz file is truncated or damaged ({error})") from None


def _series(name: str, rows: NDArray[Any]) -> pl.Series:
    dtype = rows.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    elif dtype.kind == "M":
        dtype = np.dtype("datetime64[us]")
    flat = pl.Series(name, np.ascontiguousarray(rows, dtype).reshape(-1))
    return flat if rows.shape[1] == 1 else flat.reshape(rows.shape)
