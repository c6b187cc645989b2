"""Arrays and calls, written as Python."""

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np

from ._frameworks import JAX, Framework
from ._layouts import Array
from ._metrics import Case
from ._tasks import BINARY_CROSS_ENTROPY, Task

_IMPORTS = {
    "jnp.": "import jax.numpy as jnp",
    "ml_dtypes.": "import ml_dtypes",
    "np.": "import numpy as np",
    "torch.": "import torch",
    "with_layout(": "from infometrics.testing.strategies import with_layout",
}


def literal(values: float | list[Any]) -> str:
    return repr(values).replace("inf", "np.inf")


def dtype_name(dtype: np.dtype[Any]) -> str:
    return "ml_dtypes.bfloat16" if dtype.name == "bfloat16" else f"np.{dtype.name}"


def _shortest(array: Array) -> Array:
    """The values in the fewest digits that give the same array back."""
    if array.dtype.kind in "iu":
        return array
    short = np.array([float(str(value)) for value in array.flat]).reshape(array.shape)
    return short if short.astype(array.dtype).tobytes() == array.tobytes() else array.astype(np.float64)


def assignment(name: str, array: Array, tidy: bool = True) -> str:
    """Tidy text takes ten times as long to write."""
    dtype = dtype_name(array.dtype)
    if array.size > 8 and array.tobytes() == array.flat[0].tobytes() * array.size:
        value = literal(_shortest(array.ravel()[:1]).item())
        return f"{name} = np.full({array.shape}, {value}, dtype={dtype})"
    line = f"{name} = np.array({literal((_shortest(array) if tidy else array).tolist())}, dtype={dtype})"
    if not tidy:
        return line
    return textwrap.fill(line, 100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)


def inputs(case: Case, tidy: bool = True) -> str:
    return case.source or "\n".join(assignment(name, array, tidy) for name, array in case.arrays.items())


def with_imports(body: str, earlier: str = "") -> str:
    """What the `earlier` lines of the script use is imported already."""
    lines = [line for used, line in _IMPORTS.items() if used in body and used not in earlier]
    return "\n".join([*lines, body])


def variables(case: Case, each: str = "{}") -> str:
    return ", ".join(each.format(name) for name in case.arrays)


def _arguments(case: Case, framework: Framework, truth_last: bool | None, each: str, **special: str) -> str:
    """The case's arrays, with the template `each` around every one not given in `special`."""
    given = {
        name: framework.converted(special.get(name, each.format(name)), array.dtype)
        for name, array in case.arrays.items()
    }
    if case.task.stream and case.task.stream.needs_labels:  # entropy has no true classes, so it gets zeros
        zeros = f"np.zeros(len({each.format('p')}), np.int64)"
        given = {"y_true": framework.converted(zeros, np.dtype(np.int64)), **given}
    keywords = [f"sample_weight={given.pop('sample_weight')}"] if case.task.weighted else []
    order = -1 if truth_last and "y_true" in given else 1
    return ", ".join([*list(given.values())[::order], *keywords])


def _number(result: str, task: Task) -> str:
    # optax gives the loss of each row. With weights or padding, the divisor is for the function to choose.
    if task.framework is JAX and task.is_loss and not task.weighted and task.ignore_index is None:
        result = f"np.array({result}, np.float64, ndmin=1).mean(axis=0)"
    return f"float({result})"


def call(case: Case, each: str = "{}", **special: str) -> str:
    task = case.task
    if task.stream:  # whose `fn` is the script's own, and takes the arrays as they are
        return f"float(fn({variables(case, each)}))"
    return _number(f"fn({_arguments(case, task.framework, task.truth_last, each, **special)})", task)


def call_of_reference(case: Case, reference: Callable[..., Any], arrays: Framework, each: str) -> str:
    truth_last = case.task.framework.takes_truth_last(reference)
    return _number(f"reference({_arguments(case, arrays, truth_last, each)})", case.task)


def new_accumulator(case: Case) -> str:
    return f"make({2 if case.task.metric == BINARY_CROSS_ENTROPY else case.width})"


def update(case: Case, accumulator: str, each: str = "{}") -> str:
    return f"{accumulator}.update({_arguments(case, case.task.framework, case.task.truth_last, each)})"


def first_call(case: Case) -> str:
    """Sets `result`. For an accumulator it first defines `fn`, which gives a fresh one a single batch."""
    result = f"result = {call(case, '{}.copy()')}"
    if not case.task.stream:
        return result
    return (
        f"def fn({variables(case)}):\n"
        f"    fresh = {new_accumulator(case)}\n"
        f"    {update(case, 'fresh')}\n"
        f"    return fresh.compute()\n{result}"
    )


def legend(case: Case) -> str:
    """What the reader must supply to run a script."""
    return "with make as yours" if case.task.stream else "with fn as your function"
