"""The library's check of scores, applied first so that a message can name line, column and flag."""

from collections.abc import Sequence

from ... import _native
from .faults import Faults
from .floats import Floats

_PROBLEMS = {
    "probability": "{:g} is not a probability. If the scores are logits, pass --logits",
    "sum": "the probabilities sum to {:.6g}, not 1",
    "logit": "{:g} is not a usable logit",
    "all_masked": "no logit of the row is finite",
}


def check_scores(values: Floats, name: str, columns: Sequence[str], logits: bool, faults: Faults) -> None:
    """`name` stands for all of the `columns`."""
    bad, fault = _native.check_scores(values, logits, None)
    if fault:
        column = columns[fault.column] if len(columns) > 1 and fault.column is not None else name
        faults.add(bad, column, _PROBLEMS[fault.kind].format(fault.value))
