"""The library's check of scores, applied first so that a message can name line, column and flag."""

from collections.abc import Sequence

import numpy as np

from ... import _native
from ..._figures.fit import are_few, are_mostly_probabilities
from .faults import Faults
from .floats import Floats

# The logarithm of a probability of 1 may come out this far above 0.
_ROUNDING = 1e-4
_PROBLEMS = {
    "probability": "{:g} is not a probability",
    "sum": "the probabilities sum to {:.6g}, not 1",
    "logit": "{:g} is not a usable logit",
    "all_masked": "no logit of the row is finite",
}


def check_scores(values: Floats, name: str, columns: Sequence[str], logits: bool, faults: Faults) -> None:
    """`name` stands for all of the `columns`."""
    bad, fault = _native.check_scores(values, logits, None)
    if fault is None:
        return
    problem = _PROBLEMS[fault.kind].format(fault.value)
    if not logits:
        readable = ~faults.rows
        strays = bad[readable]
        # The first bad row of some logits may happen to lie from 0 to 1.
        is_outside = fault.kind == "sum" and not are_few(
            (abs(values[readable] - 0.5) > 0.5 + _ROUNDING).ravel()
        )
        if (fault.kind == "probability" and fault.value != np.inf) or is_outside:
            problem += _advice(values[readable], are_few(strays))
        elif fault.kind == "sum" and fault.value < 1:
            problem += ". Write a top-k list as label and score pairs"
        elif fault.kind == "sum" and len(columns) > 1 and not are_few(strays):
            problem += ". If each column is a score of its own, choose one with --score"
    faults.add(bad, columns[fault.column] if len(columns) > 1 and fault.column is not None else name, problem)


def _advice(values: Floats, are_strays: bool) -> str:
    other = why_not_logits(values)
    # A stray among probabilities, such as -1 for "no answer", does not make the others logits. But the
    # percentages of a rare class are mostly below 1 too.
    if are_strays:
        return f". {other}" if other and values.ndim == 1 else ""
    logits = "logits, log(p / (1 - p))" if values.ndim == 1 else "logits and every class has one"
    if other:
        return f". {other}. Otherwise pass --logits only if they are {logits}"
    return f". Pass --logits if the scores are {logits}"


def why_not_logits(values: Floats) -> str | None:
    """Logits seldom all have one sign."""
    if (values >= 0).all():
        by_sum = "divide counts by their row's sum" if values.ndim == 2 else ""
        advice = ", and ".join(filter(None, ["pass --percent to divide percentages by 100", by_sum]))
        if (values > 100).any():
            advice = by_sum or "check that the column is the right one"
        return f"No score is negative, and --logits misreads amounts: {advice}"
    if (values > _ROUNDING).any():
        return None
    if values.ndim == 1:
        return (
            "No score is positive, and --logits misreads a column of log-probabilities. If they are the "
            "positive class's, store their exponentials. If they are the decision's, pass them as "
            "--confidence. If they are the true class's, the cross-entropy is minus their mean"
        )
    if are_mostly_probabilities(np.exp(values)):
        return None  # The logarithms of a whole distribution are logits.
    return (
        "No score is positive, and --logits misreads the log-probabilities of a top-k list, since it "
        "renormalises each row: write their exponentials as label and score pairs"
    )
