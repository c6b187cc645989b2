"""What a check is asked to test."""

import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._conventions import Convention
from ._floats import float_dtype
from ._frameworks import FRAMEWORKS, NUMPY, TORCH, Framework

CROSS_ENTROPY = "cross-entropy"
BINARY_CROSS_ENTROPY = "binary-cross-entropy"
ENTROPY = "entropy"
KL_DIVERGENCE = "kl-divergence"
NI = "ni"
MUTUAL_INFORMATION = "mutual-information"
LOSSES = (CROSS_ENTROPY, BINARY_CROSS_ENTROPY, ENTROPY, KL_DIVERGENCE)
METRICS = (*LOSSES, NI, MUTUAL_INFORMATION)

DEFAULT_CLASSES = 300
MOST_CLASSES = 1 << 20
# A table, and a batch that holds every class, grow with the square of the classes.
MOST_CLASSES_OF_A_TABLE = 2049
MOST_CLASSES_ALL_PRESENT = 1025


@dataclass(frozen=True)
class Stream:
    """How an accumulator is driven."""

    max_rows: int | None
    merges: bool
    needs_labels: bool  # its `update` takes `y_true` even for entropy


@dataclass(frozen=True)
class Reference:
    """The caller's own right answers. The task's metric then only says what the inputs are."""

    function: Callable[..., Any]
    laws: frozenset[str]
    convention: Convention  # as it was given, before it took the caller's tolerances


@dataclass(frozen=True)
class Task:
    """A metric, and how the function under test takes it."""

    metric: str
    convention: Convention
    chosen_dtypes: tuple[np.dtype[Any], ...] | None = None
    from_logits: bool = False
    soft_targets: bool = False
    weighted: bool = False
    max_classes: int = DEFAULT_CLASSES
    stream: Stream | None = None
    reference: Reference | None = None
    framework: Framework = NUMPY
    truth_last: bool | None = False  # among the function's arguments; None if it is first for want of a sign
    ignore_index: int | None = None

    def fitted_to(self, function: Callable[..., Any]) -> "Task":
        return replace(self, truth_last=self.framework.takes_truth_last(function))

    @cached_property
    def dtypes(self) -> tuple[np.dtype[Any], ...]:
        if self.chosen_dtypes is None:
            dtypes = tuple(float_dtype(name) for name in self.convention.dtypes)
            # Right code for a framework often casts to float32, as `logits.float()` does.
            return tuple(d for d in dtypes if d.itemsize < 8 or self.framework is NUMPY) or dtypes
        return self.chosen_dtypes

    @cached_property
    def layouts(self) -> tuple[str, ...]:
        return tuple(name for name in self.convention.layouts if name in self.framework.layouts) or ("c",)

    @cached_property
    def max_total(self) -> int:
        return min(self.convention.max_total, self.framework.largest_integer)

    @property
    def has_float_targets(self) -> bool:
        """PyTorch's binary losses take their labels in the type of the scores."""
        is_binary_loss = self.metric == BINARY_CROSS_ENTROPY and not self.reference
        return self.soft_targets or (is_binary_loss and self.framework is TORCH)

    @property
    def is_loss(self) -> bool:
        return self.metric in LOSSES

    @property
    def takes_table(self) -> bool:
        return self.metric == MUTUAL_INFORMATION and not self.stream

    @property
    def every_class(self) -> bool:
        """No stream can promise every class in each of its batches."""
        has_targets = self.metric in (CROSS_ENTROPY, BINARY_CROSS_ENTROPY)
        return self.convention.every_class and has_targets and not self.stream

    @property
    def widest(self) -> int:
        if self.takes_table:
            return min(self.max_classes, MOST_CLASSES_OF_A_TABLE)
        if self.every_class and self.metric == CROSS_ENTROPY:
            return min(self.max_classes, MOST_CLASSES_ALL_PRESENT)
        return self.max_classes

    @property
    def shortfall(self) -> str | None:
        """Why the inputs stop short of `max_classes`, if they do."""
        if self.widest == self.max_classes:
            return None
        what = "A table" if self.takes_table else "A batch that holds every class"
        return f"{what} grows with the square of the classes, so none has more than {self.widest:,}."


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must lie between {least:,} and {most:,}, not {value}")
    return int(value)


def require_one_of(name: str, value: object, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def make_task(
    metric: str,
    convention: str | Convention | None,
    dtypes: Iterable[DTypeLike] | None = None,
    max_classes: int = DEFAULT_CLASSES,
    framework: str = "numpy",
    ignore_index: int | None = None,
    **options: Any,
) -> Task:
    arrays = FRAMEWORKS[require_one_of("framework", framework, FRAMEWORKS)]
    arrays.load()
    if not isinstance(convention, Convention):
        convention = Convention.named(arrays.convention if convention is None else convention)
    if ignore_index is not None:
        most = arrays.largest_integer
        ignore_index = whole_number("ignore_index", ignore_index, -most - 1, most)
        if options.get("soft_targets"):
            raise ValueError("ignore_index is a label, and soft targets have none")
    if dtypes is not None and (isinstance(dtypes, str) or not isinstance(dtypes, Iterable)):
        dtypes = [dtypes]
    chosen = None if dtypes is None else tuple(float_dtype(dtype) for dtype in dtypes)
    max_classes = whole_number("max_classes", max_classes, 2, MOST_CLASSES)
    options |= {"max_classes": max_classes, "framework": arrays, "ignore_index": ignore_index}
    task = Task(metric, convention, chosen, **options)
    if not task.dtypes:
        raise ValueError("dtypes is empty")
    if task.is_loss and np.float64 in task.dtypes and not arrays.has_64_bits:
        raise ValueError("JAX turns float64 into float32: leave it out of dtypes, or set JAX_ENABLE_X64=1")
    return task
