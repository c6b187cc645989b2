"""Parquet, through pyarrow: polars would turn some of a file's types into its own."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

import polars as pl

from ...errors import InputError
from .. import LogFile
from ..log_file import rows_per_chunk
from ..parquet import Parquet
from .job import Job

_GROUP_BYTES = 32 << 20


def write_parquet(job: Job, stream: BinaryIO) -> None:
    import pyarrow as pa  # Only now: it is slow to load, and no other output needs it.
    import pyarrow.parquet as pq

    with ExitStack() as cleanup:
        writer = None
        for file in job.files:
            for table in _copied(job, file) if isinstance(file, Parquet) else _converted(job, file):
                writer = writer or cleanup.enter_context(pq.ParquetWriter(stream, table.schema))
                for ours, theirs in zip(writer.schema, table.schema, strict=True):
                    if ours.type != theirs.type or (theirs.nullable and not ours.nullable):
                        problem = f"{file.name} has {theirs} where the rows before have {ours}"
                        raise job.refusal(problem, "Write the files apart, or to a .jsonl file")
                writer.write_table(pa.Table.from_arrays(table.columns, schema=writer.schema))
        if writer is None:
            pq.write_table(_without_rows(job), stream)


def _without_rows(job: Job) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(name, pa.string()) for name in job.names[:-1]])
    if isinstance(job.files[0], Parquet):
        schema = pq.read_schema(job.files[0].source.path)
    return schema.append(pa.field(job.column, pa.string())).empty_table()


def _converted(job: Job, file: LogFile) -> Iterator[Any]:
    import pyarrow as pa

    job.check_distinct()
    for _, columns in job.batches([file]):
        yield pa.table([column.to_arrow() for column in columns], names=job.names)


def _copied(job: Job, file: Parquet) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    order = job.order(file)
    decided = map(job.decide, file.chunks(job.needed(file)))
    waiting = pl.Series([])
    try:
        with pq.ParquetFile(file.source.path, pre_buffer=False, buffer_size=1 << 20) as stored:
            first = next(stored.iter_batches(64), None)
            if not first:
                return
            rows = min(rows_per_chunk(1), max(1, _GROUP_BYTES * len(first) // max(first.nbytes, 1)))
            for batch in stored.iter_batches(rows):
                while len(waiting) < len(batch):
                    waiting = pl.concat([waiting, next(decided)]) if len(waiting) else next(decided)
                values, waiting = waiting[: len(batch)], waiting[len(batch) :]
                yield (
                    pa.Table.from_batches([batch]).select(order).append_column(job.column, values.to_arrow())
                )
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name}: the Parquet file is damaged ({error})") from None
