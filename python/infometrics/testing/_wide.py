"""Cases at every width where a kernel's blocks or indices may end, up to `max_classes`.

Each is built by a few lines of Python, which a failure prints in place of its many numbers. A row holds few
distinct values, so its exact value is quick to find.
"""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np

from ._drawn import fitting, layouts_from
from ._metrics import Case
from ._padding import other_class
from ._source import assignment, dtype_name, literal, with_imports
from ._tasks import BINARY_CROSS_ENTROPY, ENTROPY, KL_DIVERGENCE, Task

PERIOD = 11  # a prime, so that the pattern of a row lines up with no block
RANDOM_WIDTHS = 4
FAR = 1000.0  # the exponential of this gap overflows in every dtype


def widths(widest: int, rng: Random) -> list[int]:
    edges = {(1 << bits) + step for bits in range(1, widest.bit_length() + 1) for step in (-1, 0, 1)}
    anywhere = {round(widest ** rng.uniform(0.5, 1)) for _ in range(RANDOM_WIDTHS)}
    return sorted(width for width in {*edges, *anywhere, widest} if 2 <= width <= widest)


def _block_ends(width: int) -> list[int]:
    """The first and last columns, and those on either side of the last three powers of two."""
    top = 1 << (width - 1).bit_length() - 1
    ends = {0, width - 2, width - 1, *((top >> halvings) - side for halvings in range(3) for side in (0, 1))}
    return sorted(column for column in ends if column >= 0)


def _levels(rng: Random) -> list[float]:
    return [eighths / 8 for eighths in rng.sample(range(-8, 9), PERIOD)]


def _label_dtype(task: Task, rng: Random, classes: int, signed: bool = False) -> np.dtype[Any]:
    return fitting(task, rng.choice(task.convention.label_dtypes), classes, signed)


def _scores(
    task: Task, rng: Random, name: str, width: int, dtype: np.dtype[Any], low: float, peak: float | None
) -> list[str]:
    """Four rows, whose mass is spread out, at the ends of blocks, all at the end, and all at the start."""
    ends = _block_ends(width)
    heavy = round(math.log(3 * width / len(ends)) + rng.random(), 1)
    lines = [
        f"x = np.resize({_levels(rng)}, (4, {width}))",
        f"x[1, {ends}] = {min(heavy, task.convention.max_logit)}",
        f"x[2, :-1] = x[3, 1:] = {literal(low)}",
    ]
    if task.every_class:
        lines.append(f"x = np.resize(x[:2], ({2 * width}, {width}))")
    are_logits = task.from_logits and name != "y_true"
    if are_logits and peak:
        lines.append(f"x += {peak} - x.max()")
    values = "x" if are_logits else "(np.exp(x) / np.exp(x).sum(axis=1, keepdims=True))"
    return [*lines, f"{name} = {values}.astype({dtype_name(dtype)})"]


def _rows_of_scores(
    task: Task, rng: Random, width: int, dtype: np.dtype[Any], is_extreme: bool = False
) -> list[str]:
    """Extreme rows have logits whose exponentials overflow, and a confident row that is wrong."""
    # Such a row has so large a loss as to hide the others, so most widths have none.
    is_wrong = is_extreme or width <= 3
    far = min(FAR, task.convention.max_logit)
    is_masked = task.convention.infinite_logits and not is_wrong and rng.random() < 0.5
    low = -math.inf if is_masked else -far

    def scores(name: str) -> list[str]:
        return _scores(task, rng, name, width, dtype, low, far if is_extreme else None)

    if task.metric == ENTROPY:
        return scores("p")
    if task.metric == KL_DIVERGENCE:
        # Unlike rows are paired, so that the ends of the blocks weigh much. The last pair shares its masks.
        return [*scores("p"), *scores("q"), f"q = q[{[1, 0, 3 if is_wrong else 1, 3]}]"]
    lines = scores("y_score")
    labels = dtype if task.soft_targets else _label_dtype(task, rng, width)
    if task.every_class:
        classes = f"np.arange({2 * width}) % {width}"
        targets = f"np.eye({width})[{classes}]" if task.soft_targets else f"({classes})"
        return [*lines, f"y_true = {targets}.astype({dtype_name(labels)})"]
    if task.soft_targets:
        return lines + scores("y_true")
    chosen = [rng.randrange(width // 2, width), width - 2, 0 if is_wrong else width - 1, 0]
    if (padding := task.ignore_index) is not None:
        chosen = [padding, *(other_class(label, width, padding) for label in chosen), padding]
        lines.append("y_score = y_score[[2, 0, 1, 2, 3, 0]]")
    return [*lines, assignment("y_true", np.array(chosen, labels))]


def _binary(task: Task, rng: Random, width: int, dtype: np.dtype[Any]) -> list[str]:
    """The last quarter differs from the rest, and the last score is badly wrong."""
    rows = max(width, 4) if task.every_class else width
    labels = dtype if task.has_float_targets else _label_dtype(task, rng, 2)
    pattern = [0.125, 0.75] if task.soft_targets and not task.every_class else [0, 1]
    return [
        f"x = np.resize({_levels(rng)}, {rows})",
        f"x[{rows - rows // 4}:] /= 4",
        f"x[-1] = {min(6.0, task.convention.max_logit) * (1 if rows % 2 else -1)}",
        f"y_score = {'x' if task.from_logits else '(1 / (1 + np.exp(-x)))'}.astype({dtype_name(dtype)})",
        f"y_true = np.resize({pattern}, {rows}).astype({dtype_name(labels)})",
    ]


def _decisions(task: Task, rng: Random, width: int) -> Iterator[list[str]]:
    """A few rows of the classes that a narrow type would confuse, each pair of those, and every class."""
    rejects = task.convention.rejects
    dtype = _label_dtype(task, rng, width, signed=rejects)
    few = _block_ends(width)
    truths = few * 2 + rng.choices(few, k=8)
    decided = few + [
        rng.choice([truth, truth, rng.choice(few + [-1] * 4 * rejects)]) for truth in truths[len(few) :]
    ]
    yield [assignment("y_true", np.array(truths, dtype)), assignment("y_pred", np.array(decided, dtype))]
    yield [
        f"few = np.array({few}, dtype={dtype_name(dtype)})",
        f"y_true, y_pred = np.repeat(few, {len(few)}), np.tile(few, {len(few)})",
        "y_true, y_pred = np.append(y_true, few), np.append(y_pred, few)",
    ]
    yield [
        f"y_true = (np.arange({width + width // 2}) % {width}).astype({dtype_name(dtype)})",
        "y_pred = y_true.copy()",
        f"y_pred[{rng.randrange(3)}::3] = {width - 1}",
        f"y_pred[{rng.randrange(7)}::7] = {-1 if rejects else 0}",
    ]


def _table(task: Task, rng: Random, width: int) -> list[str]:
    """Two diagonals, and a quarter of the total in the last corner."""
    columns = width + (task.convention.rejects and rng.random() < 0.5)
    lines = [f"counts = np.zeros(({width}, {columns}), np.int64)"]
    if task.max_total < 20 * width:
        return [*lines, f"counts[0, 0], counts[-1, -1] = {min(1, task.max_total - 1)}, 1"]
    return [
        *lines,
        f"classes = np.arange({width})",
        f"counts[classes, classes] = np.resize({rng.sample(range(1, PERIOD + 1), PERIOD)}, {width})",
        f"counts[classes, classes - 1] = np.resize([1, 0, 3], {width})",
        f"counts[-1, -1] += {2 * width}",
    ]


def _sources(task: Task, rng: Random, width: int) -> Iterator[list[str]]:
    if task.takes_table:
        yield _table(task, rng, width)
    elif not task.is_loss:
        yield from _decisions(task, rng, width)
    elif task.metric == BINARY_CROSS_ENTROPY:
        yield from (_binary(task, rng, width, dtype) for dtype in task.dtypes)
    else:
        for is_extreme in (False, True) if width == task.widest else (False,):
            yield from (_rows_of_scores(task, rng, width, dtype, is_extreme) for dtype in task.dtypes)


def built_case(task: Task, rng: Random, lines: list[str], stream_rows: int = 0) -> Case:
    names: dict[str, Any] = {}
    if task.weighted:
        like = "p" if task.metric in (ENTROPY, KL_DIVERGENCE) else "y_score" if task.is_loss else "y_pred"
        dtype = f"{like}.dtype" if task.is_loss else "np.float64"
        pattern = rng.sample(range(1, 5), 3)
        lines = [*lines, f"sample_weight = np.resize({pattern}, len({like})).astype({dtype})"]
    source = "\n".join(lines)
    with np.errstate(under="ignore"):
        exec(with_imports(source), names)
    order = ("counts", "y_true", "y_score", "y_pred", "p", "q", "sample_weight")
    arrays = {name: names[name] for name in order if name in names}
    layouts = layouts_from(task, rng.randrange(len(task.layouts)))
    return Case(task, arrays, layouts, rng.randint(1, 16), rng.randrange(256), source, stream_rows)


def wide_cases(task: Task, seed: int) -> Iterator[Case]:
    """The narrowest first, and each width in every dtype."""
    rng = Random(str(seed))
    for width in widths(task.widest, rng):
        for lines in _sources(task, rng, width):
            yield built_case(task, rng, lines)
