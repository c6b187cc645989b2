"""For each metric: the cases to try, and the exact value and tolerance of a case."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from . import oracle
from ._conventions import Convention, Tolerance, clip_of, loss_tolerance
from ._layouts import Array
from .strategies._basics import shapes, size_options
from .strategies._dials import Dials, strategy
from .strategies._labels import binary_targets, decisions, hard_targets, soft_targets, weights
from .strategies._scores import binary_logits, binary_probabilities, logits, probabilities
from .strategies._tables import count_tables

CROSS_ENTROPY = "cross-entropy"
BINARY_CROSS_ENTROPY = "binary-cross-entropy"
NI = "ni"
MUTUAL_INFORMATION = "mutual-information"

# Where every class must occur in each half of a batch, the cells grow with the square of the classes.
MAX_CLASSES_ALL_PRESENT = 33
LAYOUTS_PER_CASE = 3


@dataclass(frozen=True)
class Task:
    """A metric, and how the function under test takes it."""

    metric: str
    convention: Convention
    dtypes: tuple[np.dtype[Any], ...] = ()
    from_logits: bool = False
    soft_targets: bool = False
    weighted: bool = False

    @property
    def is_loss(self) -> bool:
        return self.metric in (CROSS_ENTROPY, BINARY_CROSS_ENTROPY)


@dataclass(frozen=True, repr=False)
class Case:
    """One valid input, as contiguous arrays by argument name, with the choices that some laws need."""

    task: Task
    arrays: dict[str, Array]
    layouts: tuple[str, ...]
    doublings: int  # how far the laws that enlarge the input or shift the logits go

    @cached_property
    def exact(self) -> float:
        arrays, task = self.arrays, self.task
        if task.metric == MUTUAL_INFORMATION:
            return oracle.ConfusionMatrix(arrays["counts"]).mutual_information()
        if task.metric == NI:
            return oracle.normalized_information(**arrays, reject=-1)  # type: ignore[arg-type]

        binary = task.metric == BINARY_CROSS_ENTROPY
        clip = None if task.from_logits else clip_of(task.convention, arrays["y_score"].dtype.name, binary)
        scores = arrays["y_score"].astype(np.float64)
        if clip and task.convention.clip_high:
            scores = np.clip(scores, clip, 1 - clip)
        options: dict[str, Any] = {**arrays, "y_score": scores, "from_logits": task.from_logits, "clip": clip}
        if binary:
            return float(oracle.binary_cross_entropy(**options))
        return float(oracle.cross_entropy(**options, validate=False))

    @property
    def tolerance(self) -> Tolerance:
        convention = self.task.convention
        if self.task.is_loss:
            return loss_tolerance(convention, self.arrays["y_score"].dtype.name)
        absolute = convention.ni_atol if self.task.metric == NI else convention.information_atol
        return Tolerance(convention.information_rtol, absolute)


def _plant_classes(y_true: Array, classes: int) -> None:
    """Put every class into each half of the targets, so that the halves are valid input too."""
    y_true[:classes] = y_true[-classes:] = np.eye(classes) if y_true.ndim == 2 else np.arange(classes)


def _label_dtype(dials: Dials, task: Task, classes: int, signed: bool = False) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(dials.choose(task.convention.label_dtypes))
    fits = np.iinfo(dtype).max >= classes and not (signed and dtype.kind == "u")
    return dtype if fits else np.dtype(np.int64)


def _multiclass(dials: Dials, task: Task) -> dict[str, Array]:
    convention, dtype = task.convention, dials.choose(task.dtypes)
    if convention.every_class:
        rows, classes = shapes(dials, max_classes=MAX_CLASSES_ALL_PRESENT)
        rows += 2 * classes - 1
    else:
        rows, classes = shapes(
            dials,
        )
    if task.from_logits:
        masks, bound = convention.infinite_logits, convention.max_logit
        y_score = logits(dials, rows, classes, dtype=dtype, layout="c", masks=masks, max_magnitude=bound)
    else:
        y_score = probabilities(dials, rows, classes, dtype=dtype, layout="c")
    if task.soft_targets:
        y_true = soft_targets(dials, y_score, dtype=dtype, layout="c")
    else:
        y_true = hard_targets(dials, y_score, dtype=_label_dtype(dials, task, classes), layout="c")
    if convention.every_class:
        _plant_classes(y_true, classes)
    return {"y_true": y_true, "y_score": y_score}


def _binary(dials: Dials, task: Task) -> dict[str, Array]:
    convention, dtype = task.convention, dials.choose(task.dtypes)
    rows = dials.choose(size_options(4 if convention.every_class else 1))
    if task.from_logits:
        infinite, bound = convention.infinite_logits, convention.max_logit
        y_score = binary_logits(dials, rows, dtype=dtype, layout="c", infinite=infinite, max_magnitude=bound)
    else:
        y_score = binary_probabilities(dials, rows, dtype=dtype, layout="c")
    soft = task.soft_targets
    dtype = dtype if soft else _label_dtype(dials, task, 2)
    y_true = binary_targets(dials, y_score, from_logits=task.from_logits, soft=soft, dtype=dtype, layout="c")
    if convention.every_class:
        _plant_classes(y_true, 2)
    return {"y_true": y_true, "y_score": y_score}


def _decisions(dials: Dials, task: Task) -> dict[str, Array]:
    classes, rejects = dials.choose(size_options(2)), task.convention.rejects
    dtype = _label_dtype(dials, task, classes, signed=rejects)
    rows = dials.choose(size_options(2, 600))
    y_true, y_pred = decisions(dials, rows, classes, rejects=rejects, dtype=dtype, layout="c")
    # NI is undefined for one true class, and implementations may fairly differ there.
    if y_true[0] == y_true[-1]:
        y_true[-1] = (y_true[0] + 1) % classes
    return {"y_true": y_true, "y_pred": y_pred}


def _table(dials: Dials, task: Task) -> dict[str, Array]:
    reject_column, total = None if task.convention.rejects else False, task.convention.max_total
    return {"counts": count_tables(dials, reject_column=reject_column, max_total=total, layout="c")}


ARGUMENTS = {
    CROSS_ENTROPY: _multiclass,
    BINARY_CROSS_ENTROPY: _binary,
    NI: _decisions,
    MUTUAL_INFORMATION: _table,
}


@strategy
def cases(dials: Dials, task: Task) -> Case:
    arrays = ARGUMENTS[task.metric](dials, task)
    if task.weighted:
        dtype = arrays["y_score"].dtype if task.is_loss else np.dtype(np.float64)
        sample_weight = weights(dials, len(arrays["y_true"]), dtype=dtype, layout="c")
        if task.metric == NI:
            sample_weight[[0, -1]] = sample_weight.max()  # these two rows differ in class
        arrays["sample_weight"] = sample_weight
    accepted = task.convention.layouts
    start = dials.choose(range(len(accepted)))
    layouts = (accepted[start:] + accepted[:start])[:LAYOUTS_PER_CASE]
    if layouts[0] == "broadcast" and task.is_loss:
        arrays["y_score"][1:] = arrays["y_score"][:1]
    return Case(task, arrays, layouts, dials.choose(range(1, 17)))
