"""Running totals that merge, subtract and travel exactly."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from infometrics import _native
from infometrics._inputs.batch import Batch, read_batch
from infometrics._inputs.groups import missing_id, read_groups
from infometrics._inputs.labels import MISSING, as_classes, plain_marker
from infometrics._inputs.likelihoods import as_likelihoods, no_truth
from infometrics._inputs.lookalikes import refuse_one_logit
from infometrics._totals.report import Report, report_of
from infometrics._totals.running import RunningTotals

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Evaluator(RunningTotals[_native.State]):
    """Cross-entropy and a confusion matrix over a stream of rows, in memory that does not grow with it.

    The totals are exact, so any split into batches, threads and processes, merged in any order,
    gives the same bytes. Threads may share one evaluator, and it works after `fork()`.

    Its size follows the cells of the matrix that are in use. `a + b` and `sum(evaluators)` give a new
    evaluator with the rows of all. `a - b` gives one without the rows of `b`, and raises `ValueError` if a
    total would go below 0. `a += b` and `a -= b` change `a` in place. `a == b` compares the settings and the
    totals. Evaluators whose settings differ, `threads` aside, refuse to combine. Subtraction cannot notice
    every row that was never added.

    Args:
        labels: The classes in column order, or a number K for 0 to K-1. With `log_likelihood`, None means
            no classes: the matrix stays empty, and `y_true` is None or only marks the rows to ignore.
        reject: The value in `y_pred` that means "abstained". `math.nan` means any missing value.
        from_logits: The scores are logits.
        log_likelihood: A score is one number for each row, the natural log of the probability of what
            happened. With classes, `update` then needs `y_pred` too. `-inf` is an infinite loss. NaN, a
            value above 1e-4 and -9999, which OpenAI's API writes where it has no value, are bad rows.
        clip: Raise every probability below this to it.
        ignore_index: Rows whose `y_true` equals this add nothing.
        on_invalid: "raise" refuses a whole update for one bad row; "count" leaves bad rows out, with their
            decisions. A bad shape or type still raises.
        threads: The most threads that one update may use. It is no part of the stored bytes.
        intervals: Also keep the sums of squares that give the cross-entropy an interval, and NI one under
            sampling weights. Combined with an evaluator that lacks them, the result lacks them too, which
            is refused if it holds groups.

    Examples:
        >>> import infometrics as im
        >>> evaluator = im.Evaluator(["ok", "fraud"], reject="review")
        >>> evaluator.update("fraud", [0.2, 0.8], y_pred="review")
        >>> evaluator.update(["ok", "fraud"], [0.1, 0.9])
        >>> evaluator.report().confusion.counts.tolist()
        [[1, 0, 0], [0, 1, 1]]
        >>> (evaluator + im.Evaluator.from_bytes(evaluator.to_bytes())).report().n
        6

    See Also:
        - [`infometrics.Report`][]: The figures that it gives.
        - [`infometrics.WindowedEvaluator`][]: The same over a sliding window of time.
    """

    __slots__ = ()
    _state_type, _noun = _native.State, "an Evaluator"

    def __init__(
        self,
        labels: Iterable[Any] | int | None,
        *,
        reject: object = None,
        from_logits: bool = False,
        log_likelihood: bool = False,
        clip: float | None = None,
        ignore_index: object = None,
        on_invalid: Literal["raise", "count"] = "raise",
        threads: int | None = None,
        intervals: bool = False,
    ) -> None:
        if not isinstance(on_invalid, str) or on_invalid not in ("raise", "count"):
            raise ValueError(f"on_invalid is {on_invalid!r:.60}; it must be 'raise' or 'count'")
        marker, ignored = plain_marker(reject, "reject"), plain_marker(ignore_index, "ignore_index")
        is_count = isinstance(labels, (int, np.integer)) and not isinstance(labels, bool)
        given = range(labels) if is_count else () if labels is None else labels  # type: ignore[arg-type]
        classes = as_classes(given, marker) or range(0)
        count, listed = (
            None if labels is None else len(classes),
            None if isinstance(classes, range) else classes,
        )
        self._state = _native.State(
            count,
            listed,
            marker,
            ignored,
            from_logits,
            log_likelihood,
            clip,
            on_invalid == "count",
            intervals,
        )
        self._read_as(classes, marker, ignored, bool(log_likelihood))
        self._threads = _native.check_threads(threads)
        if from_logits and len(classes) == 1:
            refuse_one_logit("y_score")

    def update(
        self,
        y_true: Any,
        y_score: Any = None,
        *,
        y_pred: Any = None,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        axis: int = -1,
    ) -> None:
        """Add a batch with any leading axes, or one row. It is all or nothing.

        One row is quick as Python or NumPy scalars, a list, an array, a tensor or a batch of one. A pandas,
        polars or Arrow object is read as a batch, which takes ten times as long or more.

        If a signal's handler raises, nothing has been added, unless the signal came in the few microseconds
        between the addition and the return. Converting a long list or a column of strings holds the GIL.

        Args:
            y_true: The true classes. Distributions are not accepted.
            y_score: A score for each class. With two classes, a scalar or 1-D array shaped like
                `y_true` is the second class's. Without it, only the matrix grows. A data frame's
                columns that are named after the labels are matched by name.
            y_pred: The decisions. Without it, the highest score decides, and the first on a tie.
                None means "not given", so under `reject=math.nan` pass `math.nan` for a single reject.
            sample_weight: A weight for each row.
            groups: An id for each row, such as that of its text or customer, or one id for all. The
                intervals then allow for rows of a group depending on each other, so it needs
                `intervals=True`. An id means the same group in every update and on every worker.
            axis: The axis of `y_score` that holds the classes.
        """
        if not self._state.add_row(self._reader, y_true, y_score, y_pred, sample_weight, groups, axis):
            self._add(self._read(y_true, y_score, y_pred, sample_weight, axis), read_groups(groups))

    def _read(
        self, y_true: object, y_score: object, y_pred: object, sample_weight: object, axis: int = -1
    ) -> Batch:
        lacks_truth = y_true is None and not self._classes
        truth = no_truth() if lacks_truth else MISSING if y_true is None else y_true
        batch = read_batch(truth, y_score, y_pred, sample_weight, axis, len(self._classes))
        if self._reads_likelihoods:
            return as_likelihoods(batch, axis, "y_score", self._truths, lacks_truth=lacks_truth)
        self._columns.check(batch.score_names, self._classes)
        return batch.for_classes(self._classes)

    def _add(self, batch: Batch, groups: _native._CodedGroups | None = None) -> None:
        try:
            self._state.update(self._coded(batch, groups), self._threads)
        except _native.LabelError as error:
            name, row = error.args
            if name == "groups":
                raise missing_id(row) from None
            if batch.decisions is not None and name == "y_pred":
                raise self._decisions.refusal(batch.decisions, row) from None
            raise self._truths.refusal(batch.truth, row) from None

    def _check_shapes(self, batch: Batch) -> None:
        self._state.check_shapes(self._coded(batch))

    def _coded(self, batch: Batch, groups: _native._CodedGroups | None = None) -> _native._CodedBatch:
        truth, scores, decisions, weights, _ = batch
        decided = None if decisions is None else (decisions.numbers, self._decisions.codebook(decisions))
        return (truth.numbers, self._truths.codebook(truth)), scores, decided, weights, groups

    def _with_ceiling(self, ceiling: float) -> Evaluator:
        """An empty one in which a loss above the ceiling counts as infinite. It is not to be stored."""
        return self._with_state(self._state.with_ceiling(ceiling))

    def _counter_layout(self, detail: str) -> _native.CounterLayout:
        """Where rows that are read and scored as this evaluator's go among exported counters."""
        return _native.CounterLayout(self._state, detail)

    def _rows(self) -> int:
        """The rows counted, and the bad ones left out."""
        totals = self._state.totals()
        return totals.rows + totals.invalid_rows

    def _sums(self) -> tuple[_native.StateTotals, _native.Table]:
        """The totals and the matrix, of an evaluator that no other thread updates."""
        return self._state.totals(), self._state.table()

    def report(self) -> Report:
        """The figures over all rows so far."""
        state = self._state.copy()
        table = state.table()
        return report_of(state.totals(), table, self._classes, state.uncertainty(table))

    def __repr__(self) -> str:
        return f"<Evaluator of {len(self._classes)} classes: {self.report()!r}>"
