"""Columns that pair each label with its score, or that list the labels for another column's scores.

As text: `[{"label": "cat", "score": 0.9}, ...]`, `[["cat", 0.9], ...]` or `{"cat": 0.9, ...}`, in JSON or as
Python prints them. Typed: a list of structs, or a map.
"""

import ast
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import names
from .floats import NUMPY_SCALAR, Floats, flatten, plain, to_floats

_TOKEN = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s\[\](){},:"']+"""
LABEL_KEYS = ("label", "class", "classname", "category", "name", "key")


@dataclass(frozen=True)
class FlatPairs:
    """All pairs end to end, with the row that each is from. A row that could not be read has none."""

    rows: NDArray[np.int64]
    labels: pl.Series
    scores: Floats


def looks_like_pairs(column: pl.Series) -> bool:
    column = plain(column)
    if isinstance(column.dtype, pl.List):
        inner = column.dtype.inner
        return isinstance(inner, pl.Struct) and _keys(list(inner.to_schema())) is not None
    if column.dtype != pl.String:
        return False
    # `[[0.2, 0.8]]` is one row's `predict_proba`, not the class 0.2.
    if column.str.contains(r"^\s*\[\[\s*-?\d*\.\d*[1-9][^\[\]]*\]\]\s*$").any():
        return False
    return column.str.contains(r"(?s)^\s*(\{|[\[(]\s*[\[({]).*\d").any()


def read_pairs(column: pl.Series) -> FlatPairs:
    column = plain(column)
    if column.dtype == pl.String:
        return _from_text(column)
    if looks_like_pairs(column):
        items, lengths = flatten(column)
        fields = items.struct.unnest()
        label, score = _keys(fields.columns) or ("", "")
        return FlatPairs(np.repeat(np.arange(len(column)), lengths), fields[label], to_floats(fields[score]))
    return FlatPairs(np.zeros(0, np.int64), pl.Series([], dtype=pl.String), np.zeros(0))


def read_label_lists(column: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """The items end to end, and how many each row has. A row that is no list of labels has none."""
    column = plain(column)
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        return flatten(column)
    if column.dtype != pl.String:
        return pl.Series([], dtype=pl.String), np.zeros(len(column), np.int64)
    is_list = column.str.contains(r"(?s)^\s*(\[.*\]|\(.*\))\s*$").fill_null(False)
    items, lengths = flatten(column.set(~is_list, None).str.extract_all(_TOKEN))
    return _unquoted(items), lengths


def _keys(fields: Sequence[str]) -> tuple[str, str] | None:
    """Which fields of a pair are its label and its score."""
    by_fold = {names.fold(field): field for field in fields}
    label = next((by_fold[key] for key in LABEL_KEYS if key in by_fold), None)
    scores = [field for key, field in by_fold.items() if key in names.SCORE | names.CONFIDENCE | {"value"}]
    return (label, scores[0]) if label is not None and len(scores) == 1 else None


def _from_text(column: pl.Series) -> FlatPairs:
    text = column.str.strip_chars()
    if text.str.contains("np.", literal=True).any():
        text = text.str.replace_all(NUMPY_SCALAR, "$1")
    tokens = text.str.extract_all(_TOKEN)
    is_closed = text.str.contains(r"(?s)^\[.*\]$|^\(.*\)$|^\{.*\}$")
    readable = (is_closed & (tokens.list.len() % 2 == 0)).fill_null(False)
    items, lengths = flatten(tokens.filter(readable))
    rows = np.repeat(np.flatnonzero(readable.to_numpy()), lengths // 2)
    left, right = items.gather_every(2), items.gather_every(2, offset=1)

    if text.str.contains(r"^[\[(\s]+\{").any() and (keys := _keys(_unquoted(left.unique()).to_list())):
        left = _unquoted(left)
        is_label, is_score = ((left == key).to_numpy() for key in keys)
        # A row needs a score for each of its labels.
        is_even = np.bincount(rows, is_label.astype(int) - is_score)[rows] == 0
        is_label, is_score = is_label & is_even, is_score & is_even
        rows, left, right = rows[is_label], right.filter(is_label), right.filter(is_score)
    return FlatPairs(rows, _unquoted(left), to_floats(right))


def _unquoted(tokens: pl.Series) -> pl.Series:
    distinct = tokens.unique()
    return tokens.replace_strict(
        distinct, pl.Series(map(_literal, distinct), dtype=pl.String), return_dtype=pl.String
    )


def _literal(token: str) -> str:
    if token[0] not in "\"'":
        return token
    for parse in (json.loads, ast.literal_eval) if "\\" in token else ():
        try:
            return str(parse(token)).encode(errors="replace").decode()
        except (ValueError, SyntaxError):
            continue
    return token[1:-1]
