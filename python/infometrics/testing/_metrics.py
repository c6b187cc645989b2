"""One input of a metric, with its exact value and its tolerance."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import _grouped, oracle
from ._conventions import Tolerance, clip_of, divergence_tolerance, loss_tolerance
from ._floats import LIMITS
from ._layouts import Array
from ._tasks import BINARY_CROSS_ENTROPY, CROSS_ENTROPY, ENTROPY, KL_DIVERGENCE, NI, Task


class Run(NamedTuple):
    """Some rows of a case, each of them `times` over."""

    start: int
    stop: int
    times: int = 1


@dataclass(frozen=True, repr=False)
class Case:
    """One valid input, as contiguous arrays by argument name, with the choices that some laws need."""

    task: Task
    arrays: dict[str, Array]
    layouts: tuple[str, ...]
    doublings: int  # how far the laws that enlarge the input or shift the logits go
    program: int = 0  # which random batches and merges an accumulator gets
    source: str | None = None  # the lines that built the arrays, where Hypothesis did not draw them
    stream_rows: int = 0  # the length of the long stream, if it is made of this case's rows
    reference: Callable[[list[Run] | None], float] | None = None  # its value for these rows, or for all

    @property
    def rows(self) -> int:
        return len(next(iter(self.arrays.values())))

    @property
    def score_names(self) -> list[str]:
        return [name for name in ("y_score", "p", "q") if name in self.arrays]

    @property
    def dtype(self) -> str:
        """That of the scores. Counts and decisions are worked in float64."""
        return self.arrays[self.score_names[0]].dtype.name if self.task.is_loss else "float64"

    @cached_property
    def width(self) -> int:
        """The number of classes, or of binary scores."""
        if self.task.is_loss:
            return int(self.arrays[self.score_names[0]].shape[-1])
        if self.task.takes_table:
            return self.rows
        return int(max(self.arrays["y_true"].max(), self.arrays["y_pred"].max())) + 1

    @property
    def is_padding(self) -> Array:
        if self.task.ignore_index is None:
            return np.zeros(self.rows, bool)
        return np.asarray(self.arrays["y_true"] == self.task.ignore_index)

    @property
    def weights(self) -> Array:
        """How much each row counts."""
        given = self.arrays.get("sample_weight", np.ones(self.rows)).astype(np.float64)
        return np.where(self.is_padding, 0, given)

    @cached_property
    def exact(self) -> float:
        arrays, task = self.arrays, self.task
        if self.reference:
            return self.reference(None)
        if task.takes_table and self.source:
            cells = np.nonzero(arrays["counts"])
            return _grouped.information(task.metric, cells[0], cells[1], arrays["counts"][cells])
        if task.takes_table:
            return oracle.ConfusionMatrix(arrays["counts"]).mutual_information()
        if self.source or task.stream:
            return self._exact_with(self.weights)
        if task.metric == NI:
            return oracle.normalized_information(**arrays, reject=-1)  # type: ignore[arg-type]

        options: dict[str, Any] = {**self._widened(), "from_logits": task.from_logits}
        if task.metric == CROSS_ENTROPY:
            options["ignore_index"] = task.ignore_index
            return float(oracle.cross_entropy(**options, clip=self._clip, validate=False))
        if task.metric == BINARY_CROSS_ENTROPY:
            return float(oracle.binary_cross_entropy(**options, clip=self._clip))
        return float(oracle.entropy(**options) if task.metric == ENTROPY else oracle.kl_divergence(**options))

    @cached_property
    def headroom(self) -> float:
        """How many times over the convention admits these rows."""
        if not (self.task.convention.computes_in_dtype and self.task.is_loss):
            return math.inf
        room = LIMITS[self.dtype].largest / 2
        scores = np.concatenate([self.arrays[name].astype(np.float64).ravel() for name in self.score_names])
        if (np.abs(scores[np.isfinite(scores)]) > room).any():
            return 0
        mean = abs(self.exact) if not self.task.reference and math.isfinite(self.exact) else 0
        return room / (max(self.rows, float(self.weights.sum())) * max(1, mean))

    def exact_of(self, runs: list[Run]) -> float:
        """The value of a stream of these rows."""
        if self.reference:
            return self.reference(runs)
        times = np.zeros(self.rows)
        for run in runs:
            times[run.start : run.stop] += run.times
        return self._exact_with(times)

    def _exact_with(self, times: Array) -> float:
        """The value when each row occurs a whole number of times."""
        if self.task.is_loss:
            return _grouped.mean(self._row_losses, times)
        return _grouped.information(self.task.metric, self.arrays["y_true"], self.arrays["y_pred"], times)

    @property
    def tolerance(self) -> Tolerance:
        convention = self.task.convention
        if self.task.metric == KL_DIVERGENCE:
            return divergence_tolerance(convention, self.dtype)
        if self.task.is_loss:
            return loss_tolerance(convention, self.dtype)
        absolute = convention.ni_atol if self.task.metric == NI else convention.information_atol
        return Tolerance(convention.information_rtol, absolute)

    @property
    def _clip(self) -> float | None:
        if self.task.from_logits or "y_score" not in self.arrays:
            return None
        return clip_of(self.task.convention, self.dtype, self.task.metric == BINARY_CROSS_ENTROPY)

    def _widened(self) -> dict[str, Array]:
        """The arrays, with the scores in float64 and clipped from above as the convention asks."""
        arrays = self.arrays | {name: self.arrays[name].astype(np.float64) for name in self.score_names}
        if self._clip and self.task.convention.clip_high:
            arrays["y_score"] = np.clip(arrays["y_score"], self._clip, 1 - self._clip)
        return arrays

    @cached_property
    def _row_losses(self) -> Array:
        arrays = self._widened()
        if self.is_padding.any():  # any class will do for a row of no weight
            arrays["y_true"] = np.where(self.is_padding, 0, arrays["y_true"])
        return _grouped.row_losses(self.task, arrays, self._clip)
