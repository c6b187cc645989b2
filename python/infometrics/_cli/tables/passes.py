"""One pass over some files, as one table under the same column names, with a progress bar."""

import sys
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager

from .log_file import Chunk, LogFile

_QUIET_SECONDS = 0.5
_BAR = "{desc} [{bar:20}] {percentage:3.0f}%{postfix}"


def chunks_of(
    files: Sequence[LogFile], columns: Sequence[str], activity: str, numbers: Collection[str] = ()
) -> Generator[Chunk, None, None]:
    """`numbers` are the columns that a reader may parse as it reads. A column that a file lacks is null."""
    done = rows = 0
    with _progress(activity, sum(file.source.size for file in files)) as show:
        for file in files:
            file.numbers = file.own_names(name for name in columns if name in numbers)
            for chunk in file.chunks(file.own_names(columns)):
                yield chunk.renamed(columns)
                rows += chunk.frame.height
                show(done + int(file.source.size * chunk.share_read), rows)
            done += file.source.size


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
