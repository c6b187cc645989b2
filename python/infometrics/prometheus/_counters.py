"""The series behind `Metrics`: their names, where their sums are kept, and how they are collected."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, TypeAlias

from infometrics import _native
from infometrics._base.extras import needs_extra
from infometrics._base.lock import LOCK
from infometrics._figures.promql.figures import CAVEATS, CELL_LABELS

with needs_extra("prometheus"):
    from prometheus_client import Counter, Metric, values

# The counters that have one series for each set of tags.
TOTALS = {
    "rows": "Rows whose true class has arrived.",
    "invalid_rows": "Bad rows that were left out.",
    "infinite_rows": "Rows whose true class had probability 0.",
    "finite_loss_nats": "Weighted cross-entropy of the rows of finite loss.",
    "finite_weight": "Weight of the rows of finite loss.",
    "invalid_decisions": "Decisions left out: neither a class nor the reject marker, or with a bad score.",
}
# More of those. They do not count towards the limit, so that no set of tags that once fitted is refused.
_SCORE_TOTALS = {
    "unscored_rows": "Rows whose true class came without scores.",
    "scored_decisions": "Decisions that came with scores.",
    "entropy_nats": "Entropy of the scores of those decisions.",
    "expected_errors": f"Errors that those scores expect. {CAVEATS['expected_error_rate']}",
    "expected_weight": "Sum of those scores as probabilities, which is about 1 for each decision.",
}

# A counter's name and a series's labels.
Series: TypeAlias = tuple[str, dict[str, str]]
# The sums of one set of tags, in the order of its series.
Sums: TypeAlias = "_native.Sums | _SumsInFile"

_SHARED: weakref.WeakValueDictionary[object, Counters] = weakref.WeakValueDictionary()


def is_multiprocess() -> bool:
    """`prometheus_client` chooses its mode once, when it is imported."""
    return values.ValueClass is not values.MutexValue


def series_of_a_set(classes: int, columns: list[str]) -> list[Series]:
    """Those that each set of tags has, with their own labels alone. A counter's series are adjacent."""

    def cell(row: int, column: int) -> dict[str, str]:
        outcome = "reject" if column == classes else "correct" if column == row else "error"
        return dict(zip(CELL_LABELS, (columns[row], columns[column], outcome), strict=True))

    return [
        *(("confusion", cell(row, column)) for row in range(classes) for column in range(len(columns))),
        *(
            ("decisions", {"decision": name, "outcome": "reject" if column == classes else "accept"})
            for column, name in enumerate(columns)
        ),
        *((name, {}) for name in TOTALS | _SCORE_TOTALS),
    ]


class _SumsInFile:
    """The client's own values, which in multiprocess mode write to this process's file.

    They have locks of their own, and are used only under `LOCK`, which `fork()` waits for.
    """

    def __init__(self, stores: list[Any]) -> None:
        self._stores = stores

    def add(self, amounts: Sequence[tuple[int, float]]) -> None:
        """Adds all or none. An interrupted write is finished, as Prometheus reads any fall as a restart."""
        stores = self._stores
        with LOCK:
            # `set`, unlike `Counter.inc`, can be repeated after an interrupt.
            totals = [(stores[place], stores[place].get() + amount) for place, amount in amounts if amount]
            try:
                for store, total in totals:
                    store.set(total)
            except BaseException:
                for store, total in totals:
                    store.set(total)
                raise

    def values(self) -> list[float]:
        with LOCK:
            return [store.get() for store in self._stores]


class Counters:
    """The counters as one collection, and without the `_created` gauges, which would double the series."""

    def __init__(self, namespace: str, tag_names: tuple[str, ...]) -> None:
        def counter(name: str, meaning: str, own_labels: tuple[str, ...] = ()) -> Counter:
            self._label_names[name] = label_names = (*tag_names, *own_labels)
            return Counter(name, meaning, label_names, namespace=namespace, registry=None)

        self._label_names: dict[str, tuple[str, ...]] = {}
        self._counters = {
            "confusion": counter("confusion", "Weight of the rows by true class and decision.", CELL_LABELS),
            "decisions": counter("decisions", "Decisions, counted when made.", ("decision", "outcome")),
            **{name: counter(name, meaning) for name, meaning in (TOTALS | _SCORE_TOTALS).items()},
        }
        # By a counter's name and its labels' values, the sums that hold that series and its place there.
        self._places: dict[tuple[str, ...], tuple[Sums, int]] = {}

    def sums_of(self, series: list[Series], tags: dict[str, str]) -> Sums:
        """For these series under these tags, which start at zero if they are new. `LOCK` must be held."""
        keys = [(name, *map((tags | own).__getitem__, self._label_names[name])) for name, own in series]
        sums: Sums = _native.Sums(len(keys))
        if is_multiprocess():
            sums = _SumsInFile([self._store(*key) for key in keys])
        self._places.update({key: (sums, place) for place, key in enumerate(keys)})
        return sums

    def _store(self, name: str, *labels: str) -> Any:
        # By position, since a tag may be named `self`.
        return (self._counters[name].labels(*labels) if labels else self._counters[name])._value

    def describe(self) -> list[Metric]:
        return [family for counter in self._counters.values() for family in counter.describe()]

    def collect(self) -> list[Metric]:
        with LOCK:
            places = self._places.copy()
        amounts = {sums: sums.values() for sums in {sums for sums, _ in places.values()}}
        families = dict(zip(self._counters, self.describe(), strict=True))
        for (name, *texts), (sums, place) in places.items():
            labels = dict(zip(self._label_names[name], texts, strict=True))
            families[name].add_sample(f"{families[name].name}_total", labels, amounts[sums][place])
        return list(families.values())


def counters_for(namespace: str, tag_names: tuple[str, ...]) -> Counters:
    """In multiprocess mode a series has one place in the process's file, so it must have one writer."""
    with LOCK:
        if not is_multiprocess():
            return Counters(namespace, tag_names)
        key = values.ValueClass, namespace, tag_names
        return _SHARED.get(key) or _SHARED.setdefault(key, Counters(namespace, tag_names))
