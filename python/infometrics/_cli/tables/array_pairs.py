"""Two `.npy` files as one log: the truth, and the scores or decisions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from .. import names
from ..errors import InputError, listed
from ..files import Source
from .arrays import load
from .log_file import SAMPLE_ROWS, rows_per_chunk

NPY_MAGIC = b"\x93NUMPY"


@dataclass(frozen=True, kw_only=True)
class Pair(Source):
    """`path` is that of the model's answers."""

    # The file of each column.
    columns: tuple[tuple[str, Source], ...]
    note: str


class _Half(NamedTuple):
    source: Source
    rows: int
    # Whether it holds classes: text, whole numbers, or rows with a single 1.
    may_be_truth: bool
    is_matrix: bool
    words: set[str]


def as_logs(sources: Sequence[Source]) -> list[Source]:
    """One source for each log. Two `.npy` files make one."""
    arrays = [source for source in sources if _is_array(source)]
    if len(arrays) < 2:
        return list(sources)
    if len(arrays) > 2:
        raise InputError(
            f"{listed(source.name for source in arrays)}: give just two .npy files, the truth and the scores "
            "or decisions. Save more arrays together with numpy.savez"
        )
    pair = _paired(*map(_half, arrays))
    return [pair if source is arrays[0] else source for source in sources if source is not arrays[1]]


def alone(source: Source) -> Pair:
    """Scores need no truth to be decided on. Classes could be either the truth or the decisions."""
    half = _half(source)
    if half.may_be_truth:
        raise InputError(
            f"{source.name} is a single array of classes: give two .npy files, the truth and the scores "
            "or decisions"
        )
    note = f"{source.name} is taken for {_score_name(half)}. To score them, give the truth's .npy file too."
    return Pair(source.name, source.path, columns=((_score_name(half), source),), note=note)


def _score_name(half: _Half) -> str:
    return "logits" if half.words & {"logit", "logits"} else "scores"


def _is_array(source: Source) -> bool:
    if isinstance(source, Pair):
        return False
    with source.open() as stream:
        return stream.read(len(NPY_MAGIC)) == NPY_MAGIC


def _half(source: Source) -> _Half:
    array = load(source.decompressed())
    rows, first = len(array), array[: min(100 * SAMPLE_ROWS, rows_per_chunk(array[:1].size))].copy()
    del array  # Windows removes no file that is mapped.
    is_matrix, may_be_truth = first.shape[1:] not in ((), (1,)), True
    if first.dtype.kind in "biuf" and is_matrix:
        may_be_truth = bool(np.isin(first, (0, 1)).all() and (first.sum(axis=1) <= 1).all())
    elif first.dtype.kind == "f":
        may_be_truth = np.array_equal(first, np.floor(first), equal_nan=True)
    return _Half(source, rows, may_be_truth, is_matrix, _words(source.name))


def _words(file_name: str) -> set[str]:
    """The words of a name such as `val_y_test.npy` or `testLabels.npy`, alone and in twos."""
    words = list(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", PurePath(file_name).name)))
    return {*words, *map("".join, pairwise(words))}


def _likeness_to_truth(words: set[str]) -> int:
    """By the words that the other file's name lacks: `pred_labels` is no truth, and `labels` probably is."""
    is_answer = not words.isdisjoint(names.DECISION | names.SCORE | {"output", "outputs"})
    if not words.isdisjoint(names.TRUE):
        return 0 if is_answer else 2
    return -2 if is_answer else int(not words.isdisjoint(names.PROBABLY_TRUE - {"y", "class"}))


def _paired(one: _Half, other: _Half) -> Pair:
    both = f"{one.source.name} and {other.source.name}"
    if one.rows != other.rows:
        raise InputError(f"{both} have {one.rows:,} and {other.rows:,} rows, and must have as many")
    if not one.rows:
        raise InputError(f"{both} have no rows")
    if not (one.may_be_truth or other.may_be_truth):
        raise InputError(f"{both} both hold scores, and one must hold the true classes")
    lead = one.may_be_truth - other.may_be_truth
    lead = lead or _likeness_to_truth(one.words - other.words) - _likeness_to_truth(other.words - one.words)
    if not lead:
        raise InputError(
            f"{both} could each be the truth: name the files after what they hold, "
            "as y_true.npy and y_pred.npy"
        )
    truth, answers = (one, other) if lead > 0 else (other, one)
    if _likeness_to_truth(answers.words - truth.words) > max(
        0, _likeness_to_truth(truth.words - answers.words)
    ):
        raise InputError(f"{answers.source.name} is named like the truth, but holds scores and not classes")
    if answers.may_be_truth and not answers.is_matrix:
        column, meaning = "y_pred", "decisions"
    else:
        column = meaning = _score_name(answers)
    return Pair(
        both,
        answers.source.path,
        columns=(("y_true", truth.source), (column, answers.source)),
        note=f"The truth is taken from {truth.source.name}, and the {meaning} from {answers.source.name}.",
    )
