"""A rule's decision for each row of a log's files."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..cells.classes import NO_VALUE
from ..outputs import Output
from ..tables import Chunk
from ..tables.writers import logs_like, write_log
from .log import Log


def write_decided(log: Log, out: str, column: str, *, force: bool) -> NDArray[np.int64]:
    """Gives the number of each decision, with the rejects last."""
    if not force:
        Output(out, logs_like(log.inputs.files[0], column)).check_replaces()
    decisions, columns = _Decisions(log), log.layout.columns
    write_log(log.inputs.files, out, column, lambda file: file.own_names(columns), decisions.of)
    return decisions.counts


class _Decisions:
    def __init__(self, log: Log) -> None:
        assert log.decider is not None
        self._log, self._to_rule, rule = log, log.decider.to_rule, log.decider.rule
        outcomes = [*rule.labels, None if rule.reject != rule.reject else rule.reject]
        # A column has one type.
        is_mixed = len({type(outcome) for outcome in outcomes if outcome is not None}) > 1
        self._outcomes = pl.Series(
            [str(each) if is_mixed and each is not None else each for each in outcomes]
        )
        self.counts = np.zeros(len(outcomes), np.int64)

    def of(self, chunk: Chunk) -> pl.Series:
        """Null for a row that `--skip-invalid` passes over."""
        log, parts = self._log, [self._outcomes.clear()]
        for part in chunk.renamed(log.layout.columns).parts(log.most_rows):
            rows, faults = log.read(part, np.full(part.frame.height, NO_VALUE, np.int32))
            log.counts.admit(faults)
            columns, good = np.full(part.frame.height, np.nan), np.flatnonzero(~faults.rows)
            if len(good):
                decided = log.for_scoring(rows.where(~faults.rows)).decided
                columns[good] = self._to_rule[decided]
                self.counts += np.bincount(decided, minlength=len(self.counts))
            parts.append(self._outcomes.gather(pl.Series(columns, nan_to_null=True).cast(pl.UInt32)))
        return pl.concat(parts)
