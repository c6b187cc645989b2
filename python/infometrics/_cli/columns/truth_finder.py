"""Finding the true classes that `--true` names, or that have a usual name."""

from collections.abc import Collection

import numpy as np

from .. import names
from ..cells.floats import holds_lists, plain
from ..errors import quoted
from ..labels import Label
from .families import families, names_classes
from .forms.beside import ScoresBesideLabels
from .pool import Pool
from .truth import OneHotColumns, OneHotLists, Truth, bits, is_mostly_one_hot


def given_truth(pool: Pool) -> Truth | None:
    name = pool.options.true
    if name is not None and pool.is_glob(name):
        parts = pool.take_glob("--true", name)
        if len(parts) > 1:
            return OneHotColumns(name, pool.classes_of(parts))
        column: str | None = next(iter(parts))
    else:
        column = pool.take("--true", name)
    if column is not None and (problem := _problem(pool, column)):
        raise pool.error(problem)
    return None if column is None else _truth_in(pool, column)


def usual_truth(pool: Pool) -> Truth | None:
    for named in _usual_names(pool):
        found = [name for name in named if not _problem(pool, name) and not _lists_classes(pool, name)]
        if not pool.with_names(names.DECISION):
            # With no decision, `label` beside `target` is the model's, as is `output.label` beside `label`.
            found = [name for name in found if "." not in name] or found
            found = [name for name in found if not names.is_one_of(name, names.PERHAPS_DECISION)] or found
        if len(found) > 1 and not pool.options.is_scored:
            return None
        column = pool.take_only("--true", "the true class", found)
        if column is not None:
            return _truth_in(pool, column)
    return None


def ruled_out(pool: Pool) -> str | None:
    """Why an unused column that is named like the truth is not it."""
    return next(filter(None, (_problem(pool, name) for found in _usual_names(pool) for name in found)), None)


def _usual_names(pool: Pool) -> tuple[list[str], list[str]]:
    """The plain ones, and those that a model's answer may have too."""
    likely = [
        name for name in pool.with_names(names.PROBABLY_TRUE) if not names.is_one_of(name, names.DECISION)
    ]
    return pool.with_names(names.TRUE), likely


def _problem(pool: Pool, name: str) -> str | None:
    values = pool.values
    if values.is_packed(name) and not OneHotLists.holds(values.sample[name]):
        return f"column {quoted(name)} holds lists: the truth must be one class a row, or one-hot"
    if values.is_continuous(name):
        return f"column {quoted(name)} holds fractions, not classes: pass another as --true"
    return None


def _lists_classes(pool: Pool, name: str) -> bool:
    """As `labels` does beside `scores`."""
    values = pool.values
    lists = (
        other
        for other in pool.judged
        if other != name and values.is_packed(other) and holds_lists(values.sample[other])
    )
    return any(ScoresBesideLabels.are_labels(values, name, scores, set()) for scores in lists)


def _truth_in(pool: Pool, name: str) -> Truth:
    return OneHotLists(pool.values.sample[name]) if pool.values.is_packed(name) else Truth(name)


def truth_alone(pool: Pool) -> Truth:
    """For a file that holds the truth and no model's answer, so that its only other column must be that."""
    truth = given_truth(pool) or usual_truth(pool)
    others = list(pool.free)
    if truth is None and len(others) == 1 and not _problem(pool, others[0]):
        truth = _truth_in(pool, others[0])
    if truth is None:
        found = one_hot_families(pool, set())
        truth = found[0] if len(found) == 1 else None
    if truth is None:
        raise pool.error(ruled_out(pool) or "found no column of true classes: pass --true COL")
    return truth


def one_hot_families(pool: Pool, classes: set[Label]) -> list[Truth]:
    """The sets of unused columns that are one-hot, and are named after the classes."""
    values, ones = pool.values, {}
    for name in pool.free:
        if not values.has_fractions(name) and set() < values.classes(name) <= {0, 1}:
            ones[name] = bits(plain(values.sample[name]))

    def is_one_hot(members: Collection[str]) -> bool:
        return is_mostly_one_hot(np.stack([ones[name] for name in members]).T)

    return [
        OneHotColumns(glob, pool.classes_of(parts))
        for glob, parts in families(list(ones), classes, is_one_hot)
        if names_classes(parts.values(), classes)
    ]
