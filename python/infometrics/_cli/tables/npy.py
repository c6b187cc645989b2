"""`.npy` files as a log. The names of two say which holds the truth, and which the model's answers.

Flags know the columns as `y_true`, and as `scores`, `logits` or `y_pred`. One file of scores is a log
without labels.
"""

import re
from itertools import pairwise
from pathlib import PurePath
from shlex import quote

import numpy as np

from .. import names
from ..errors import InputError
from ..files import Source
from .arrays import Arrays, load
from .log_file import CHUNK_CELLS

_ANSWERS = names.DECISION | names.SCORE | {"output", "outputs"}


def is_npy(source: Source) -> bool:
    with source.open() as stream:
        return stream.read(6) == b"\x93NUMPY"


def open_alone(source: Source) -> Arrays:
    """Scores need no truth to be decided on. Classes could be either the truth or the decisions."""
    source = source.decompressed()
    if load(source).dtype.kind != "f":
        raise InputError(
            f"{source.name} is a single array of classes: give two .npy files, the truth and the scores "
            "or decisions"
        )
    file = Arrays(source, {(column := _score_name(source)): source})
    file.note(f"{source.name} is taken for {column}. To score them, give the truth's .npy file too.")
    return file


def open_pair(truth: Source, answers: Source) -> Arrays:
    truth, answers, both = truth.decompressed(), answers.decompressed(), f"{truth.name} and {answers.name}"
    classes, (rows, *width) = load(truth), load(answers).shape
    if len(classes) != rows:
        raise InputError(f"{both} have {len(classes):,} and {rows:,} rows, and must have as many")
    if classes.dtype.kind == "f" and (abs(np.modf(classes.flat[:CHUNK_CELLS])[0]) > 0).any():
        raise InputError(f"{truth.name} is named as the truth, but holds fractions and not classes")
    # As in any log, `y_pred` may hold either decisions or scores.
    are_scores = width not in ([], [1]) or not _words(answers).isdisjoint(names.SCORE)
    column = _score_name(answers) if are_scores else "y_pred"
    file = Arrays(Source(both, answers.path), {"y_true": truth, column: answers})
    file.note(f"The truth is taken from {truth.name}, and the model's answers from {answers.name}.")
    return file


def truth_first(one: Source, other: Source) -> tuple[Source, Source]:
    lead = _likeness_to_truth(_words(one) - _words(other)) - _likeness_to_truth(_words(other) - _words(one))
    if not lead:
        first, second = quote(one.name), quote(other.name)
        raise InputError(
            f"{one.name} and {other.name} could each be the truth. Name the truth last, as in "
            f"{first} --join {second} or {second} --join {first}"
        )
    return (one, other) if lead > 0 else (other, one)


def _score_name(source: Source) -> str:
    return "logits" if _words(source) & {"logit", "logits"} else "scores"


def _words(source: Source) -> set[str]:
    """The words of a name such as `val_y_test.npy` or `testLabels.npy`, alone and in twos."""
    words = list(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", PurePath(source.name).name)))
    return {*words, *map("".join, pairwise(words))}


def _likeness_to_truth(words: set[str]) -> int:
    """By the words that the other file's name lacks: `pred_labels` is no truth, and `labels` probably is."""
    is_answer = not words.isdisjoint(_ANSWERS)
    if not words.isdisjoint(names.TRUE):
        return 0 if is_answer else 2
    return -2 if is_answer else int(not words.isdisjoint(names.PROBABLY_TRUE - {"y", "class"}))
