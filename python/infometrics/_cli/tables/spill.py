"""Rows set aside in buckets, so that one bucket at a time can be worked on in memory."""

import io
import tempfile
from collections.abc import Iterator
from typing import IO

import polars as pl

from ..temporary import this_run

BUCKETS = 256
MOST_BYTES = 32 << 20


class Spill:
    """Rows stay in memory while they are few. After that they go to a temporary file that has no name."""

    def __init__(self, bucket: pl.Expr) -> None:
        """`bucket` gives each row a number below `BUCKETS`."""
        self._bucket = bucket
        self._held: list[pl.DataFrame] = []
        self._held_bytes = 0.0
        self._empty = pl.DataFrame()
        self._file: IO[bytes] | None = None
        self._pieces: dict[int, list[tuple[int, int]]] = {}

    @property
    def is_small(self) -> bool:
        return self._file is None

    def add(self, frame: pl.DataFrame) -> None:
        self._empty = frame.clear()
        self._held.append(frame)
        # The estimate leaves out the 16 bytes that polars keeps for each string.
        self._held_bytes += frame.estimated_size() + 16 * frame.height * frame.dtypes.count(pl.String())
        if self._held_bytes > MOST_BYTES:
            self._flush()

    def whole(self) -> pl.DataFrame:
        """Every row of a small spill."""
        return self._joined(self._held)

    def bucket(self, number: int) -> pl.DataFrame:
        self._flush()
        assert self._file is not None
        frames = []
        for start, size in self._pieces.get(number, ()):
            self._file.seek(start)
            frames.append(pl.read_ipc_stream(self._file.read(size)))
        return self._joined(frames)

    def _joined(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        # Files may differ in their types.
        return pl.concat(frames, how="vertical_relaxed", rechunk=True) if frames else self._empty

    def _flush(self) -> None:
        self._file = self._file or this_run.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        if not self._held:
            return
        rows = self.whole().with_columns(_bucket=self._bucket)
        self._held, self._held_bytes = [], 0
        for (number,), piece in rows.partition_by("_bucket", include_key=False, as_dict=True).items():
            piece.write_ipc_stream(data := io.BytesIO())
            start = self._file.seek(0, io.SEEK_END)
            self._pieces.setdefault(number, []).append((start, self._file.write(data.getbuffer())))


def side_by_side(*spills: Spill) -> Iterator[list[pl.DataFrame]]:
    """The rows of each spill, a bucket at a time, or all at once where they are few."""
    if all(spill.is_small for spill in spills):
        yield [spill.whole() for spill in spills]
        return
    for number in range(BUCKETS):
        yield [spill.bucket(number) for spill in spills]
