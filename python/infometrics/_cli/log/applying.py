"""A rule's decision for each row of a log's files."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..outputs import Output
from ..tables import Chunk
from ..tables.writers import logs_like, write_log
from ..tables.writers.job import Job
from .log import Log


def write_decided(log: Log, out: str, column: str, *, force: bool) -> NDArray[np.int64]:
    """Gives the number of each decision, with the rejects last."""
    if not force:
        Output(out, logs_like(log.inputs.first, column)).check_replaces()
    assert log.decider is not None
    rule, to_rule = log.decider.rule, log.decider.to_rule
    values = [*rule.labels, None if rule.reject != rule.reject else rule.reject]
    # A column has one type.
    is_mixed = len({type(value) for value in values if value is not None}) > 1
    outcomes = pl.Series([str(value) if is_mixed and value is not None else value for value in values])
    counts = np.zeros(len(outcomes), np.int64)

    def decide(chunk: Chunk) -> pl.Series:
        """Null for a row that `--skip-invalid` passes over."""
        parts = [outcomes.clear()]
        for part in chunk.renamed(log.layout.columns).parts(log.most_rows):
            rows, faults = log.read(part, log.reader.truth(part))
            log.counts.admit(faults)
            places = np.full(len(rows), np.nan)
            if good := rows.where(~faults.rows):
                places[~faults.rows] = to_rule[decided := log.for_scoring(good).decided]
                counts[:] += np.bincount(decided, minlength=len(counts))
            parts.append(outcomes.gather(pl.Series(places, nan_to_null=True).cast(pl.UInt32)))
        return pl.concat(parts)

    write_log(Job(log.inputs.files, out, column, log.layout.columns, decide))
    return counts
