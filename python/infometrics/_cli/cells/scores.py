"""The check of a chunk's scores."""

from collections.abc import Sequence

import numpy as np

from ..._native import ROUNDING, sum_tolerance
from .faults import Faults
from .floats import Floats


def check_scores(values: Floats, name: str, columns: Sequence[str], logits: bool, faults: Faults) -> None:
    """The library's rules, applied first so that a message can name line, column and flag."""
    matrix = values.reshape(len(values), -1)
    if logits and values.ndim == 1:
        return
    if logits:
        bad, problem = np.isposinf(matrix), "is not a usable logit"
        faults.add(np.isneginf(matrix).all(axis=1), name, "no logit of the row is finite")
    else:
        bad = (matrix < np.float64(-ROUNDING)) | (matrix > np.float64(1 + ROUNDING))
        problem = "is not a probability. If the scores are logits, pass --logits"
    if bad.any():
        row, item = np.argwhere(bad)[0]
        column = columns[item] if len(columns) > 1 else name
        faults.add(bad.any(axis=1), column, f"{matrix[row, item]:g} {problem}")
    if not logits and values.ndim == 2:
        sums = matrix.clip(0, 1).sum(axis=1, dtype=np.float64)
        faults.add(
            np.abs(sums - 1) > sum_tolerance(matrix.shape[1]),
            name,
            lambda row: f"the probabilities sum to {sums[row]:.6g}, not 1",
        )
