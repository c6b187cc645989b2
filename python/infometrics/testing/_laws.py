"""The laws that a metric obeys.

A law turns a case into a few lines of Python that set `given` and `expected`. The lines that are run are
the lines that a failure prints, so the printed code cannot drift from the test. They see `np`, the framework,
`fn`, `with_layout`, the case's arrays, and `result`, which is what `fn` gave for those arrays.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ._floats import LIMITS
from ._metrics import Case
from ._source import call, literal
from ._tasks import BINARY_CROSS_ENTROPY, CROSS_ENTROPY, ENTROPY, MUTUAL_INFORMATION, NI, Task

MAX_REPEATED_CELLS = 1 << 17
# Most of the few lengths that are drawn divide these, so the cases of one width come to one shape.
FEW_REPEATED_ROWS = (0, 96, 96 * 11, 96 * 101, 96 * 683)


@dataclass(frozen=True)
class Law:
    name: str
    statement: str
    code: Callable[[Case], Iterable[str]]  # a script for each way in which the law bears on the case
    applies: Callable[[Task], bool] = lambda task: True
    slack: int = 2  # two results that are each within the tolerance may be twice that apart
    most_rows: int = 0  # how many rows it may sum beyond those of the case


def _same_as(source: str) -> str:
    return f"expected = result\ngiven = {source}"


def _value(case: Case) -> Iterator[str]:
    yield f"expected = {literal(case.exact)}\ngiven = result"


def _range(case: Case) -> Iterator[str]:
    top = "np.inf"
    if case.task.metric == NI and not case.task.reference:
        top = "1"
    elif case.task.metric == MUTUAL_INFORMATION:
        top = f"np.log({case.width})"
    elif case.task.metric == ENTROPY:  # rounded probabilities can sum to a little more than 1
        top = literal(max(math.log(case.width), case.exact))
    yield f"expected = np.fmin(np.fmax(result, 0), {top})\ngiven = result"


def _layout(case: Case) -> Iterator[str]:
    for layout in case.layouts:
        if layout != "c":
            yield _same_as(call(case, f"with_layout({{}}, {layout!r})"))


def _no_side_effects(case: Case) -> Iterator[str]:
    yield (
        f"arrays = [{', '.join(case.arrays)}]\n"
        "before = [array.tobytes() for array in arrays]\n"
        f"{_same_as(call(case))}\n"
        "assert before == [array.tobytes() for array in arrays], 'fn changed its arguments'"
    )


def _row_order(case: Case) -> Iterator[str]:
    if case.rows < 2:
        return
    yield f"order = np.random.RandomState(0).permutation({case.rows})\n{_same_as(call(case, '{}[order]'))}"


def _splitting(case: Case) -> Iterator[str]:
    weights, cut = case.weights, case.rows // 2
    head, tail = math.fsum(weights[:cut]), math.fsum(weights[cut:])
    if not head or not tail:
        return
    yield (
        f"head = {call(case, f'{{}}[:{cut}]')}\n"
        f"tail = {call(case, f'{{}}[{cut}:]')}\n"
        f"expected = ({head!r} * head + {tail!r} * tail) / {head + tail!r}\n"
        "given = result"
    )


def _repetition(case: Case) -> Iterator[str]:
    cells = max(array.size for array in case.arrays.values())
    most = int(min(MAX_REPEATED_CELLS // cells, case.headroom))
    times = min(2**case.doublings + 1, most)
    if case.task.framework.compiles_each_shape:
        times = max(rows for rows in FEW_REPEATED_ROWS if rows <= most * case.rows) // case.rows
    if times > 1:
        yield _same_as(call(case, f"np.repeat({{}}, {times}, axis=0)"))


def _scaling(case: Case) -> Iterator[str]:
    times = min(3**case.doublings, case.task.max_total // int(case.arrays["counts"].sum()))
    if times > 1:
        yield _same_as(call(case, f"{{}} * {times}"))


def _transposition(case: Case) -> Iterator[str]:
    rows, columns = case.arrays["counts"].shape
    if rows == columns:
        yield _same_as(call(case, "{}.T.copy()"))


def _relabelling(case: Case) -> Iterator[str]:
    task = case.task
    if task.metric == MUTUAL_INFORMATION:
        yield _same_as(call(case, "np.roll({}, 1, axis=(0, 1))"))
    elif task.metric == NI:
        yield "last = max(y_true.max(), y_pred.max())\n" + _same_as(
            call(case, y_true="last - y_true", y_pred="np.where(y_pred < 0, y_pred, last - y_pred)")
        )
    elif task.ignore_index is not None:
        yield _rotated_around(case, task.ignore_index)
    elif task.metric == CROSS_ENTROPY:
        y_true = "np.roll(y_true, 1, axis=1)" if task.soft_targets else "(y_true + 1) % y_score.shape[1]"
        yield _same_as(call(case, y_true=y_true, y_score="np.roll(y_score, 1, axis=1)"))
    elif task.metric == BINARY_CROSS_ENTROPY:
        yield _swapped_classes(case)
    else:
        yield _same_as(call(case, **{name: f"np.roll({name}, 1, axis=1)" for name in case.score_names}))


def _rotated_around(case: Case, ignore_index: int) -> str:
    """The padding keeps its label, and so does the class of that number if there is one."""
    return (
        f"new = np.arange({case.width})\n"
        f"new[new != {ignore_index}] = np.roll(new[new != {ignore_index}], -1)\n"
        f"renumbered, counted = y_true.copy(), y_true != {ignore_index}\n"
        "renumbered[counted] = new[y_true[counted]]\n"
    ) + _same_as(call(case, y_true="renumbered", y_score="np.take(y_score, np.argsort(new), axis=1)"))


def _swapped_classes(case: Case) -> str:
    # 1 - x may round, but 1 - (1 - x) is then exact: compare those two.
    score, back = (
        ("-y_score", "-flipped_score") if case.task.from_logits else ("flip(y_score)", "flip(flipped_score)")
    )
    return (
        "flip = lambda x: np.ones_like(x) - x\n"
        f"flipped_true, flipped_score = flip(y_true), {score}\n"
        f"expected = {call(case, '{}.copy()', y_true='flip(flipped_true)', y_score=back)}\n"
        f"given = {call(case, y_true='flipped_true', y_score='flipped_score')}"
    )


def shift_of(case: Case) -> float:
    """Adding a shift at least as large as any logit may round, but taking it off again is exact."""
    logits = case.arrays[case.score_names[-1]].astype(np.float64)
    return 2.0 ** max(case.doublings, math.frexp(np.abs(logits[np.isfinite(logits)]).max())[1])


def _logit_shift(case: Case) -> Iterator[str]:
    name, shift = case.score_names[-1], shift_of(case)
    if 2 * shift > min(case.task.convention.max_logit, LIMITS[case.dtype].largest):
        return
    yield (
        f"shift = {name}.dtype.type({shift * (-1) ** case.doublings!r})\n"
        f"shifted = {name} + shift\n"
        f"expected = {call(case, '{}.copy()', **{name: 'shifted - shift'})}\n"
        f"given = {call(case, **{name: 'shifted'})}"
    )


def _has_rows(task: Task) -> bool:
    return not task.takes_table


def _is_table(task: Task) -> bool:
    return task.takes_table


def _has_logit_rows(task: Task) -> bool:
    return task.from_logits and task.metric != BINARY_CROSS_ENTROPY


NO_EXCEPTION = Law("no exception", "valid input gives a number", lambda case: [""])
VALUE = Law("value", "the result is the exact value, within the tolerance", _value, slack=1)

LAWS = (
    NO_EXCEPTION,
    VALUE,
    Law("range", "the result is not NaN, and lies between the least and the most possible", _range, slack=1),
    Law(
        "no side effects",
        "a second call gives the same result, and the arguments are left alone",
        _no_side_effects,
    ),
    Law("layout", "the layout of the arrays in memory does not matter", _layout),
    Law("row order", "the order of the rows does not matter", _row_order, _has_rows),
    Law(
        "splitting",
        "the mean of a batch follows from the means of its parts",
        _splitting,
        lambda task: task.is_loss or task.reference is not None,
    ),
    Law(
        "repetition",
        "repeating every row equally often changes nothing",
        _repetition,
        _has_rows,
        most_rows=MAX_REPEATED_CELLS,
    ),
    Law("scaling", "multiplying every count by one number changes nothing", _scaling, _is_table),
    Law("transposition", "rows and columns may change places", _transposition, _is_table),
    Law("relabelling", "the numbering of the classes does not matter", _relabelling),
    Law("logit shift", "adding one number to every logit changes nothing", _logit_shift, _has_logit_rows),
)
