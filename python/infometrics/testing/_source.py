"""Arrays and calls, written as Python."""

import textwrap
from typing import Any

import numpy as np

from ._layouts import Array
from ._metrics import Case
from ._tasks import BINARY_CROSS_ENTROPY

_IMPORTS = {
    "ml_dtypes.": "import ml_dtypes",
    "np.": "import numpy as np",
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


def with_imports(body: str) -> str:
    return "\n".join([*(line for used, line in _IMPORTS.items() if used in body), body])


def arguments(case: Case, each: str = "{}", **special: str) -> str:
    """The case's arrays, with the template `each` around every one not given in `special`."""
    return ", ".join(
        ("sample_weight=" if name == "sample_weight" else "") + special.get(name, each.format(name))
        for name in case.arrays
    )


def call(case: Case, each: str = "{}", **special: str) -> str:
    return f"float(fn({arguments(case, each, **special)}))"


def new_accumulator(case: Case) -> str:
    return f"make({2 if case.task.metric == BINARY_CROSS_ENTROPY else case.width})"


def update(case: Case, accumulator: str, given: str) -> str:
    """A call of `update`. Entropy has no true classes, so an accumulator that wants some gets zeros."""
    assert case.task.stream
    labels = f"np.zeros(len({given}), np.int64), " if case.task.stream.needs_labels else ""
    return f"{accumulator}.update({labels}{given})"


def first_call(case: Case) -> str:
    """Sets `result`. For an accumulator it first defines `fn`, which gives a fresh one a single batch."""
    result = f"result = {call(case, '{}.copy()')}"
    if not case.task.stream:
        return result
    return (
        f"def fn({arguments(case)}):\n"
        f"    fresh = {new_accumulator(case)}\n"
        f"    {update(case, 'fresh', arguments(case))}\n"
        f"    return fresh.compute()\n{result}"
    )


def legend(case: Case) -> str:
    """What the reader must supply to run a script."""
    return "with make as yours" if case.task.stream else "with fn as your function"
