"""Finding the true classes that `--true` names, or that have a usual name."""

from collections.abc import Collection, Iterator

import numpy as np

from .. import names
from ..cells.floats import plain
from ..errors import quoted
from ..labels import Label
from ..options import flag
from .families import Family, families, names_classes
from .forms.pairs import lists_labels
from .pool import Pool
from .truth import OneHotColumns, OneHotLists, Truth, bits, is_mostly_one_hot


def given_truth(pool: Pool) -> Truth | None:
    name = pool.options.true
    if name is not None and pool.is_glob(name):
        parts = pool.take_glob("--true", name)
        return OneHotColumns(name, pool.classes_of(parts)) if len(parts) > 1 else _truth_in(pool, *parts)
    column = pool.take("--true", name)
    return None if column is None else _truth_in(pool, column)


def usual_truth(pool: Pool) -> Truth | None:
    for usual in (names.TRUE, names.PROBABLY_TRUE):
        found = [name for name in pool.with_names(usual) if not names.is_one_of(name, names.DECISION)]
        found = [name for name in found if not why_no_truth(pool, name) and not _lists_classes(pool, name)]
        if not pool.with_names(names.DECISION):
            # With no decision, `label` beside `target` is the model's, as is `output.label` beside `label`.
            found = [name for name in found if "." not in name] or found
            found = [name for name in found if not names.is_one_of(name, names.PERHAPS_DECISION)] or found
        if len(found) > 1 and not pool.options.is_scored:
            return None
        if (column := pool.take_only("true", "the true class", found)) is not None:
            return _truth_in(pool, column)
    return None


def why_no_truth(pool: Pool, name: str) -> str | None:
    values = pool.values
    if values.is_packed(name) and not OneHotLists.holds(values.sample[name]):
        return f"column {quoted(name)} holds lists: the truth must be one class a row, or one-hot"
    if values.is_continuous(name):
        return f"column {quoted(name)} holds fractions, not classes"
    return None


def _lists_classes(pool: Pool, name: str) -> bool:
    """As `labels` does beside `scores`."""
    return any(lists_labels(pool.values, name, other) for other in pool.unused)


def _truth_in(pool: Pool, name: str) -> Truth:
    if problem := why_no_truth(pool, name):
        raise pool.error(problem)
    return OneHotLists(pool.values.sample[name]) if pool.values.is_packed(name) else Truth(name)


def truth_alone(pool: Pool) -> Truth:
    """For a file that holds the truth and no model's answer, so that all it has but ids must be that."""
    if truth := given_truth(pool) or usual_truth(pool):
        return truth
    if len(pool.free) == 1:
        return _truth_in(pool, *pool.free)
    one_hot = list(one_hot_families(pool, ()))
    if len(one_hot) == 1 and len(one_hot[0][1]) == len(pool.free):
        return OneHotColumns(one_hot[0][0], pool.classes_of(one_hot[0][1]))
    plain_columns = [name for name in pool.unused if not why_no_truth(pool, name)]
    offers = [flag("true", name) for name in [*(glob for glob, _ in one_hot), *plain_columns[:40]]]
    raise pool.error(
        f"found no column of true classes: pass {' or '.join(offers) or '--true COL'} to name it"
    )


def one_hot_families(pool: Pool, classes: Collection[Label]) -> Iterator[Family]:
    """The sets of unused columns that are one-hot, and are named after the classes if those are known."""
    values = pool.values
    whole = (name for name in pool.unused if not values.has_fractions(name))
    ones = {
        name: bits(plain(values.sample[name])) for name in whole if set() < set(values.counts(name)) <= {0, 1}
    }

    def is_one_hot(members: Collection[str]) -> bool:
        return is_mostly_one_hot(np.stack([ones[name] for name in members]).T)

    found = families(list(ones), classes, is_one_hot)
    return (family for family in found if not classes or names_classes(family[1].values(), classes))
