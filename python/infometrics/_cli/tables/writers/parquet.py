"""Parquet, through pyarrow: polars would turn some of a file's types into its own."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ..log_file import LogFile
from ..parquet import Parquet
from .job import Job, in_one_type

# Spark would go by this list of the old columns, and never see the new one.
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


def write_parquet(job: Job, stream: BinaryIO) -> None:
    first = job.files[0]
    own = first.schema if isinstance(first, Parquet) else pa.schema((n, pa.string()) for n in job.names[:-1])
    tables = ((file, table) for file in job.files for table in _tables(job, file))
    start = next(tables, (first, own.append(pa.field(job.column, pa.string())).empty_table()))
    schema = start[1].schema.with_metadata(
        {k: v for k, v in (own.metadata or {}).items() if k != _SPARK_SCHEMA}
    )
    as_int96 = isinstance(first, Parquet) and first.has_only_int96
    with pq.ParquetWriter(stream, schema, use_deprecated_int96_timestamps=as_int96) as writer:
        for file, table in chain([start], tables):
            for ours, theirs in zip(schema, table.schema, strict=True):
                if ours.type != theirs.type or (theirs.nullable and not ours.nullable):
                    problem = f"{file.name} has {theirs} where the rows before have {ours}"
                    raise job.refusal(problem, "Write the files apart, or to a .jsonl file")
            writer.write_table(pa.Table.from_arrays(table.columns, schema=schema))


def _tables(job: Job, file: LogFile) -> Iterator[Any]:
    if isinstance(file, Parquet):
        order = job.order(file)
        for chunk, batch in file.arrow_chunks(file.own_names(job.needed)):
            table = pa.Table.from_batches([batch]).select(order)
            yield table.append_column(job.column, job.decide(chunk).to_arrow())
        return
    job.check_distinct()
    for columns in job.batches(file):
        yield pa.table([in_one_type(column).to_arrow() for column in columns], names=job.names)
