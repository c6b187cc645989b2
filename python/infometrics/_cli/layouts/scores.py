"""The scores of a batch, in any form, as an array that the library will accept."""

import numpy as np
import polars as pl

from ..._native import ROUNDING, sum_tolerance
from ..cells.classes import Codes, Encoder
from ..cells.faults import Faults
from ..cells.floats import Floats, read_lists, read_numbers
from ..cells.pairs import Pairs, read_pairs
from ..errors import quoted
from .finder import Form, Scores


def read_scores(
    frame: pl.DataFrame, scores: Scores, encoder: Encoder, classes: int, logits: bool, faults: Faults
) -> Floats:
    """One value a row, or a column for each class."""
    column = frame[scores.columns[0]]
    if scores.form is Form.ONE:
        return read_numbers(column, faults)
    if scores.form is Form.COLUMNS:
        return np.stack([read_numbers(frame[name], faults) for name in scores.columns]).T
    if scores.form is Form.LIST:
        matrix = read_lists(column, scores.width, faults)
        return matrix[:, 0] if scores.width == 1 else matrix
    pairs, codes = _checked_pairs(column, encoder, classes, faults)
    matrix = np.full((len(column), classes), -np.inf if logits else 0.0, pairs.scores.dtype)
    matrix[pairs.rows, codes] = pairs.scores
    return matrix


def read_best_pairs(
    column: pl.Series, encoder: Encoder, classes: int, faults: Faults
) -> tuple[Codes, Floats]:
    """The class with the highest score in each row, the first listed on a tie, and that score."""
    pairs, codes = _checked_pairs(column, encoder, classes, faults)
    order = np.lexsort((-pairs.scores, pairs.rows))
    rows, firsts = np.unique(pairs.rows[order], return_index=True)
    decisions, confidences = np.zeros(len(column), np.int32), np.zeros(len(column), pairs.scores.dtype)
    decisions[rows], confidences[rows] = codes[order[firsts]], pairs.scores[order[firsts]]
    return decisions, confidences


def _checked_pairs(column: pl.Series, encoder: Encoder, classes: int, faults: Faults) -> tuple[Pairs, Codes]:
    pairs = read_pairs(column)
    codes = encoder.encode(pairs.labels)
    faults.add(
        np.bincount(pairs.rows, minlength=len(column)) == 0,
        column.name,
        lambda row: (
            "the value is missing"
            if column[row] is None
            else f"{quoted(column[row])} is not a whole list of pairs"
        ),
    )
    unknown = (codes < 0) | (codes >= classes)
    codes = np.where(unknown, 0, codes)
    repeated = ~pl.Series(pairs.rows * classes + codes).is_first_distinct().to_numpy()
    for bad, problem in (
        (unknown, "is not one of the classes"),
        (np.isnan(pairs.scores), "has no number for its score"),
        (repeated, "is listed twice"),
    ):
        if bad.any():
            message = f"{quoted(pairs.labels[int(bad.argmax())])} {problem}"
            faults.add(np.bincount(pairs.rows[bad], minlength=len(column)) > 0, column.name, message)
    return pairs, codes


def check_scores(values: Floats, scores: Scores, logits: bool, faults: Faults) -> None:
    """The library's rules, applied first so that a message can name line, column and flag."""
    matrix = values.reshape(len(values), -1)
    if logits and values.ndim == 1:
        return
    if logits:
        bad, problem = np.isposinf(matrix), "is not a usable logit"
        faults.add(np.isneginf(matrix).all(axis=1), scores.name, "no logit of the row is finite")
    else:
        bad = (matrix < np.float64(-ROUNDING)) | (matrix > np.float64(1 + ROUNDING))
        problem = "is not a probability. If the scores are logits, pass --logits"
    if bad.any():
        row, item = np.argwhere(bad)[0]
        name = scores.columns[item] if scores.form is Form.COLUMNS else scores.name
        faults.add(bad.any(axis=1), name, f"{matrix[row, item]:g} {problem}")
    if not logits and values.ndim == 2:
        sums = matrix.clip(0, 1).sum(axis=1, dtype=np.float64)
        faults.add(
            np.abs(sums - 1) > sum_tolerance(matrix.shape[1]),
            scores.name,
            lambda row: f"the probabilities sum to {sums[row]:.6g}, not 1",
        )
