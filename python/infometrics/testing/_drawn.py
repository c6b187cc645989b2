"""The cases that Hypothesis draws. A seed must keep its cases, so the order of the choices is fixed."""

from typing import Any

import numpy as np

from ._floats import LIMITS, rounded_to
from ._layouts import Array
from ._metrics import Case
from ._padding import pad
from ._tasks import BINARY_CROSS_ENTROPY, CROSS_ENTROPY, DEFAULT_CLASSES, ENTROPY, KL_DIVERGENCE, NI, Task
from .strategies._basics import shapes, size_options
from .strategies._dials import Dials, strategy
from .strategies._labels import binary_targets, decisions, hard_targets, soft_targets, weights
from .strategies._scores import binary_logits, binary_probabilities, logits, probabilities
from .strategies._tables import count_tables

# These inputs grow with the square of the classes.
MAX_CLASSES_ALL_PRESENT = 33
MAX_CLASSES_OF_A_TABLE = 17
LAYOUTS_PER_CASE = 3
# Where each new shape takes a compilation, there are few. Half of one of these lengths is another.
FEW_LENGTHS = (1, 2, 3, 6, 12, 24, 48, 96)
FEW_CLASSES = (2, 3, 10, 100)
# The two primes leave a remainder in any kernel's blocks of rows.
FEW_ROWS = (1, 2, 3, 6, 13, 131)


def _plant_classes(y_true: Array, classes: int) -> None:
    """Put every class into each half of the targets, so that the halves are valid input too."""
    y_true[:classes] = y_true[-classes:] = np.eye(classes) if y_true.ndim == 2 else np.arange(classes)


def fitting(task: Task, name: str, classes: int, signed: bool = False) -> np.dtype[Any]:
    """That type of label, or int64 where it cannot hold the labels, a reject's and the padding's included."""
    dtype: np.dtype[Any] = np.dtype(name)
    labels = (classes, -1 if signed else 0, task.ignore_index or 0)
    fits = all(np.iinfo(dtype).min <= label <= np.iinfo(dtype).max for label in labels)
    return dtype if fits else np.dtype(np.int64)


def layouts_from(task: Task, start: int) -> tuple[str, ...]:
    accepted = task.layouts
    return (accepted[start:] + accepted[:start])[:LAYOUTS_PER_CASE]


def _label_dtype(dials: Dials, task: Task, classes: int, signed: bool = False) -> np.dtype[Any]:
    return fitting(task, dials.choose(task.convention.label_dtypes), classes, signed)


def _rounded_down(task: Task, size: int, few: tuple[int, ...], least: int = 1) -> int:
    if not task.framework.compiles_each_shape:
        return size
    return max(least, *(each for each in few if each <= size))


def _shape(dials: Dials, task: Task) -> tuple[int, int]:
    most = MAX_CLASSES_ALL_PRESENT if task.every_class else DEFAULT_CLASSES
    # The oracle takes up to four exponentials for each cell of a divergence, and one for a cross-entropy.
    cells = 4096 if task.metric == CROSS_ENTROPY and not task.stream else 1024
    rows, classes = shapes(dials, max_classes=min(most, task.max_classes), max_cells=cells)
    rows = _rounded_down(task, rows, FEW_ROWS)
    classes = _rounded_down(task, classes, FEW_CLASSES if rows <= 6 else (2,))
    return rows + (2 * classes - 1) * task.every_class, classes


def _scores(dials: Dials, task: Task, dtype: np.dtype[Any], rows: int, classes: int) -> Array:
    if task.from_logits:
        masks, bound = task.convention.infinite_logits, task.convention.max_logit
        return logits(dials, rows, classes, dtype=dtype, layout="c", masks=masks, max_magnitude=bound)
    return probabilities(dials, rows, classes, dtype=dtype, layout="c")


def _multiclass(dials: Dials, task: Task) -> dict[str, Array]:
    dtype, (rows, classes) = dials.choose(task.dtypes), _shape(dials, task)
    y_score = _scores(dials, task, dtype, rows, classes)
    if task.soft_targets:
        y_true = soft_targets(dials, y_score, dtype=dtype, layout="c")
    else:
        y_true = hard_targets(dials, y_score, dtype=_label_dtype(dials, task, classes), layout="c")
    if task.every_class:
        _plant_classes(y_true, classes)
    return {"y_true": y_true, "y_score": y_score}


def _binary(dials: Dials, task: Task) -> dict[str, Array]:
    convention, dtype = task.convention, dials.choose(task.dtypes)
    least = 4 if task.every_class else 1
    rows = _rounded_down(task, dials.choose(size_options(least)), FEW_LENGTHS, least)
    if task.from_logits:
        infinite, bound = convention.infinite_logits, convention.max_logit
        y_score = binary_logits(dials, rows, dtype=dtype, layout="c", infinite=infinite, max_magnitude=bound)
    else:
        y_score = binary_probabilities(dials, rows, dtype=dtype, layout="c")
    soft = task.soft_targets
    dtype = dtype if task.has_float_targets else _label_dtype(dials, task, 2)
    y_true = binary_targets(dials, y_score, from_logits=task.from_logits, soft=soft, dtype=dtype, layout="c")
    if task.every_class:
        _plant_classes(y_true, 2)
    return {"y_true": y_true, "y_score": y_score}


def _distributions(dials: Dials, task: Task) -> dict[str, Array]:
    return {"p": _scores(dials, task, dials.choose(task.dtypes), *_shape(dials, task))}


def _nearby(dials: Dials, task: Task, p: Array) -> Array:
    """Scores as an export or a retrained model would give, where the terms of a divergence cancel."""
    noise = dials.choose([0, 1e-6, 1e-3, 0.1, 1, 1]) * dials.rng().standard_normal(p.shape)
    values = p.astype(np.float64)
    if task.from_logits:
        bound = min(task.convention.max_logit, LIMITS[p.dtype.name].largest)
        values = np.where(np.isinf(values), values, np.clip(values + noise, -bound, bound))
    else:
        values *= np.exp(noise)
        values /= values.sum(axis=1, keepdims=True)
    return rounded_to(values, p.dtype)


def _pairs(dials: Dials, task: Task) -> dict[str, Array]:
    p = _distributions(dials, task)["p"]
    q = _nearby(dials, task, p) if dials.one_in(2) else _scores(dials, task, p.dtype, *p.shape)
    # Right implementations differ where p / q overflows or is -inf, and where q rules out a class whose p
    # underflows.
    normal = LIMITS[p.dtype.name].smallest_normal
    if task.from_logits:
        values = p.astype(np.float64)
        p[(q == -np.inf) & (values - values.max(axis=1, keepdims=True) < np.log(normal) / 2)] = -np.inf
    else:
        q = np.abs(q)
        if q.dtype != np.float16:  # whose subnormal numbers are ordinary probabilities
            q[(q > 0) & (q < normal)] = normal
    return {"p": p, "q": q}


def _decisions(dials: Dials, task: Task) -> dict[str, Array]:
    classes = dials.choose(size_options(2, min(DEFAULT_CLASSES, task.max_classes)))
    rejects = task.convention.rejects
    dtype = _label_dtype(dials, task, classes, signed=rejects)
    rows = _rounded_down(task, dials.choose(size_options(2, 600)), FEW_LENGTHS)
    y_true, y_pred = decisions(dials, rows, classes, rejects=rejects, dtype=dtype, layout="c")
    # NI is undefined for one true class, and implementations may fairly differ there.
    if y_true[0] == y_true[-1]:
        y_true[-1] = (y_true[0] + 1) % classes
    return {"y_true": y_true, "y_pred": y_pred}


def _table(dials: Dials, task: Task) -> dict[str, Array]:
    reject_column, total = None if task.convention.rejects else False, task.max_total
    classes = dials.choose(size_options(2, min(MAX_CLASSES_OF_A_TABLE, task.max_classes)))
    classes = _rounded_down(task, classes, FEW_CLASSES)
    return {"counts": count_tables(dials, classes, reject_column=reject_column, max_total=total, layout="c")}


_SCORED = {
    CROSS_ENTROPY: _multiclass,
    BINARY_CROSS_ENTROPY: _binary,
    ENTROPY: _distributions,
    KL_DIVERGENCE: _pairs,
}


@strategy
def cases(dials: Dials, task: Task) -> Case:
    arrays = _SCORED.get(task.metric, _table if task.takes_table else _decisions)(dials, task)
    for array in arrays.values():
        task.framework.flush(array)
    last = list(arrays.values())[-1]
    if task.weighted:
        dtype = (
            last.dtype if task.is_loss else np.dtype(np.float64 if task.framework.has_64_bits else np.float32)
        )
        sample_weight = weights(dials, len(last), dtype=dtype, layout="c")
        if task.metric == NI:
            sample_weight[[0, -1]] = sample_weight.max()  # these two rows differ in class
        arrays["sample_weight"] = sample_weight
    if task.ignore_index is not None:
        pad(dials, arrays, task.ignore_index, spared=last.shape[1] if task.every_class else 0)
    layouts = layouts_from(task, dials.choose(range(len(task.layouts))))
    if layouts[0] == "broadcast" and task.is_loss:
        for name in arrays.keys() & {"y_score", "p", "q"}:
            arrays[name][1:] = arrays[name][:1]
    doublings = dials.choose(range(1, 17))
    return Case(task, arrays, layouts, doublings, dials.choose(range(256)) if task.stream else 0)
