"""`infometrics apply`."""

import sys
from argparse import Namespace

import numpy as np
import polars as pl

from ..cells.classes import NO_VALUE
from ..columns.passes import own_names, renamed
from ..errors import InputError, with_notes
from ..log.log import Log
from ..output import summary, terminal
from ..output.document import Facts, Note
from ..outputs import Output, is_stdout, named
from ..tables import Chunk
from ..tables.writers import logs_like, write_log
from ..totals.cautions import mostly_invalid
from ..wording import percent
from .opening import open_log


def run(options: Namespace) -> int:
    if not options.column.strip():
        raise InputError("--column needs a name")
    if options.out == "-":
        raise InputError("--out needs the name of a file. For standard output, pass /dev/stdout")
    with open_log(options, named((options.out, None)), is_scored=False) as log:
        if not options.force:
            Output(options.out, logs_like(log.inputs.files[0], options.column)).check_replaces()
        decisions, columns = _Decisions(log), log.layout.columns
        with with_notes(log.inputs.column_notes):
            write_log(
                log.inputs.files, options.out, options.column, lambda f: own_names(f, columns), decisions.of
            )
    counts = decisions.counts
    rows = [("decided", f"{counts.sum():,}", "rows"), *summary.left_out(0, log.counts.invalid)]
    rows.append(("reject rate", percent(counts[-1] / counts.sum() if counts.any() else np.nan), ""))
    notes = [*log.notes, *mostly_invalid(log.counts.invalid, int(counts.sum()))]
    if np.count_nonzero(counts) == 1 and counts.sum() >= 100:
        notes.append("Warning: every row got the same decision. Are the scores on the rule's scale?")
    parts = [summary.columns_read(log.title, log.choices), Facts(f"Written to {options.out}", rows)]
    # The log itself may be going to standard output.
    print(terminal.render([*parts, *map(Note, notes)]), file=sys.stderr if is_stdout(options.out) else None)
    return 0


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
        for part in renamed(chunk, log.layout.columns).parts(log.most_rows):
            rows, faults = log.read(part, np.full(part.frame.height, NO_VALUE, np.int32))
            log.counts.admit(faults)
            columns, good = np.full(part.frame.height, np.nan), np.flatnonzero(~faults.rows)
            if len(good):
                decided = log.for_scoring(rows.take(good) if faults.first_message else rows).decisions
                assert decided is not None
                columns[good] = self._to_rule[decided]
                self.counts += np.bincount(decided, minlength=len(self.counts))
            parts.append(self._outcomes.gather(pl.Series(columns, nan_to_null=True).cast(pl.UInt32)))
        return pl.concat(parts)
