"""One pass over some files, as one table under the same column names, with a progress bar."""

import sys
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from ..errors import InputError, listed, quoted
from ..tables import Chunk, LogFile
from .columns import find_column

_QUIET_SECONDS = 0.5
_BAR = "{desc} [{bar:20}] {percentage:3.0f}%{postfix}"


def chunks_of(
    files: Sequence[LogFile], columns: Sequence[str], activity: str, numbers: Collection[str] = ()
) -> Generator[Chunk, None, None]:
    """`numbers` are the columns that a reader may parse as it reads. A column that a file lacks is null."""
    sizes = [file.source.path.stat().st_size for file in files]
    done = rows = 0
    with _progress(activity, sum(sizes)) as show:
        for file, size in zip(files, sizes, strict=True):
            file.numbers = own_names(file, [name for name in columns if name in numbers])
            own = [name for name in columns if find_column(file, name) is not None]
            for chunk in file.chunks(list(dict.fromkeys(own_names(file, own)))):
                yield renamed(chunk, columns)
                rows += chunk.frame.height
                show(done + int(size * chunk.share_read), rows)
            done += size


def own_names(file: LogFile, columns: Sequence[str]) -> list[str]:
    """As this file spells them."""
    return [find_column(file, name) or name for name in columns]


def renamed(chunk: Chunk, columns: Sequence[str]) -> Chunk:
    """With these columns alone, spelt so."""
    frame, pairs = chunk.frame, zip(own_names(chunk.file, columns), columns, strict=True)
    found, absent = {column.name: column for column in frame}, pl.Series(dtype=pl.String).clear(frame.height)
    return replace(chunk, frame=pl.DataFrame([found.get(own, absent).alias(name) for own, name in pairs]))


def check_columns(file: LogFile, columns: Sequence[str], first: LogFile) -> None:
    for name in columns:
        if find_column(file, name) is None:
            raise InputError(
                f"{file.name} has no column {quoted(name)}, as {first.name} has. "
                f"Its columns are {listed(file.columns, 40)}"
            )


@contextmanager
def _progress(activity: str, size: int) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, which is told the bytes and the rows read so far."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done, rows: None
        return
    from tqdm import tqdm  # Only now: it takes a tenth of a short run's time to load.

    def show(done: int, rows: int) -> None:
        bar.set_postfix_str(f"{rows:,} rows", refresh=False)
        bar.update(done - bar.n)

    with tqdm(desc=activity, total=size, leave=False, delay=_QUIET_SECONDS, bar_format=_BAR) as bar:
        yield show
