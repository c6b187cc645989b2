"""NumPy's files: each array is a column."""

import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import names
from ..errors import InputError, quoted
from ..files import MOST_UNPACKED, Source
from ..temporary import scratch_folder
from .log_file import SAMPLE_ROWS, Chunk, LogFile, check_width, reading, rows_per_chunk
from .typed import readable

CLASS_LISTS = {"classes", "classnames", "targetnames"}
_MOST_ARRAYS, _LARGEST_ROW = 10_000, 64 << 20


def members(source: Source, archive: zipfile.ZipFile) -> dict[str, Source]:
    """The arrays of an `.npz` file, unpacked. That checks their checksums, and lets them be mapped."""
    parts = [part for part in archive.infolist() if part.filename.endswith(".npy")]
    if not 0 < len(parts) <= _MOST_ARRAYS:
        raise InputError(f"{source.name}: a zip must be an .xlsx workbook, or 1 to {_MOST_ARRAYS:,} arrays")
    source.check_inflation(sum(part.file_size for part in parts), always_allowed=MOST_UNPACKED)
    unpacked, folder = {}, scratch_folder()
    for number, part in enumerate(parts):
        name = part.filename.removesuffix(".npy")
        unpacked[name] = Source(f"{source.name}, array {quoted(name)}", folder / str(number))
        with archive.open(part) as stream, unpacked[name].path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
    return unpacked


def load(source: Source) -> NDArray[Any]:
    """A column or a matrix, mapped. Memory holds only what is read of it, and only while it lives."""
    with reading(source.name, "NumPy file"):
        try:
            array = np.load(source.path, mmap_mode="r")
        except ValueError as error:
            if "Python objects" not in str(error):
                raise
            raise InputError(f"{source.name}: pickled objects can run code. Use .astype(str)") from None
    if array.offset + array.nbytes != source.size:
        raise InputError(
            f"{source.name}: more follows the first array. Save them as one, with np.concatenate"
        )
    is_table = array.ndim in (1, 2) and array.dtype.kind in "biufUSM" and 0 not in array.shape[1:]
    if not is_table or array[:1].nbytes > _LARGEST_ROW:
        raise InputError(
            f"{source.name}: expected a column or a matrix, not {array.dtype} of shape {array.shape}"
        )
    check_width(source.name, array[:1].size)
    return np.asarray(array)


class Arrays(LogFile):
    def __init__(self, source: Source, arrays: Mapping[str, Source]) -> None:
        self._arrays, self._shapes, self._row_cells = dict(arrays), {}, {}
        for name in arrays:
            try:
                array = load(arrays[name])
                self._shapes[name], self._row_cells[name] = array.shape, 1 + array[:1].nbytes // 8
            except InputError:
                if names.is_one_of(name, names.USUAL | CLASS_LISTS):
                    raise
        self._height = max(
            (s[0] for n, s in self._shapes.items() if names.fold(n) not in CLASS_LISTS), default=0
        )
        widths = {shape[1:] for shape in self._shapes.values()}
        for name, shape in self._shapes.items():
            # `labels` is the truth too often to go by its name alone.
            if names.fold(name) in CLASS_LISTS or (name == "labels" and shape in widths - {(self._height,)}):
                check_width(arrays[name].name, shape[0])
                source.check_inflation(arrays[name].size)
                self.class_names = readable(self._rows(name, slice(None))).to_list()
                del self._arrays[name]
        super().__init__(source, list(self._arrays))
        self._arrays = dict(zip(self.columns, self._arrays.values(), strict=True))
        # An array of another length, such as a seed, is no column.
        self.stored_names = [name for name in self.columns if self._shapes.get(name, [-1])[0] == self._height]

    def first_rows(self) -> Chunk:
        rows = min(SAMPLE_ROWS, self._height, 4 * rows_per_chunk(sum(self._row_cells.values())))
        columns = {name: pl.Series([None] * rows) for name in self.columns}
        for name in (name for name in self.columns if self._shapes.get(name, [0])[0] >= rows):
            with suppress(InputError):
                columns[name] = readable(self._rows(name, slice(rows)))
        return Chunk(self, pl.DataFrame(columns), np.arange(rows) + 1, 0)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        height = len(load(self._arrays[columns[0]]))
        for name in columns:
            if (rows := len(load(source := self._arrays[name]))) != height:
                raise InputError(f"{source.name}: {rows:,} rows, but {quoted(columns[0])} has {height:,}")
        step = rows_per_chunk(sum(self._row_cells[name] for name in columns))
        for start in range(0, height, step):
            frame = pl.DataFrame([readable(self._rows(name, slice(start, start + step))) for name in columns])
            yield Chunk(self, frame, np.arange(frame.height) + start + 1, start / height)

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        for name in self._arrays.keys() - self._shapes.keys():
            self.note(f"{self._arrays[name].name} is no column or matrix that can be read, and is left out.")
        for chunk in self.chunks(list(dict.fromkeys([*columns, *self.stored_names]))):
            stored = [self._with_class_names(chunk.frame[name]) for name in self.stored_names]
            yield replace(chunk, frame=chunk.frame[list(columns)]), stored

    def _with_class_names(self, column: pl.Series) -> pl.Series:
        """No other format has a place for the array of class names."""
        if self.class_names and getattr(column.dtype, "size", 0) == len(self.class_names):
            return column.arr.to_struct(list(map(str, self.class_names)))
        return column

    def _rows(self, name: str, rows: slice) -> pl.Series:
        values = load(source := self._arrays[name])[rows]
        dtype = values.dtype.newbyteorder("=")
        if dtype.kind == "f":
            dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
        elif dtype.kind == "M" and dtype != "datetime64[ns]":
            dtype = np.dtype("datetime64[us]")
        with reading(source.name, "NumPy file"):
            flat = np.array(values, dtype, order="C").reshape(-1)
            column = pl.Series(name, flat.tolist() if dtype.kind in "US" else flat)
        return column if values.shape[1:] in ((), (1,)) else column.reshape(values.shape)
