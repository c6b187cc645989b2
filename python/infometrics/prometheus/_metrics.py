"""An evaluator whose totals are Prometheus counters."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from infometrics._base.extras import needs_extra
from infometrics._base.lock import LOCK
from infometrics._figures.promql import check_name
from infometrics._figures.promql.figures import CAVEATS, CELL_LABELS, REPLICA_LABELS
from infometrics._inputs.labels import MISSING, Classes, Value, plain_marker
from infometrics._totals.evaluator import Evaluator
from infometrics.prometheus._scored_decisions import sum_decisions

with needs_extra("prometheus"):
    from prometheus_client import REGISTRY, CollectorRegistry, Counter, Metric, multiprocess, values
    from prometheus_client.registry import Collector

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_MOST_SERIES = 20_000
# A counter is one float64, which would swallow later rows after a huge amount. So a loss counts as infinite
# past that of the least probability, and the weight of an update is limited.
_MOST_LOSS = 745.0
_MOST_WEIGHT = 1e13

# The counters that have one series for each set of tags.
_TOTALS = {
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

# The client's store for one series. Its `set`, unlike `Counter.inc`, can be repeated after an interrupt.
_Value: TypeAlias = Any

_SHARED: weakref.WeakValueDictionary[object, _Counters] = weakref.WeakValueDictionary()
_REGISTRIES: weakref.WeakSet[CollectorRegistry] = weakref.WeakSet()


class Metrics:
    """An evaluator whose totals are Prometheus counters. `rules` computes the figures from them.

    Only sums are exported, because a mean or an NI from each worker cannot be combined. It works in
    `prometheus_client`'s multiprocess mode, and threads may share it. A set of tags takes about
    (K+1)² series for K classes, all created at zero when it is first seen; the limit is about 20,000.

    A loss of over 745 nats, whose probability no float64 can hold, counts as infinite.

    Args:
        labels: The classes in column order, or a number K for 0 to K-1.
        labelnames: The names of the tags by which figures are kept apart, such as `("model",)`.
        namespace: The start of every counter's name.
        registry: Where the counters are registered, by default in `prometheus_client`'s own registry.
            None registers them nowhere.
        **evaluator_options: `reject`, `from_logits` and the other options of `Evaluator`.

    Examples:
        >>> from prometheus_client import CollectorRegistry
        >>> from infometrics.prometheus import Metrics
        >>> registry = CollectorRegistry()
        >>> metrics = Metrics(["ok", "fraud"], labelnames=["model"], registry=registry)
        >>> metrics.update(["ok", "fraud"], [0.1, 0.8], tags={"model": "v2"})
        >>> registry.get_sample_value("infometrics_rows_total", {"model": "v2"})
        2.0

    See Also:
        - [`infometrics.prometheus.rules`][]: Turns the counters into figures.
    """

    def __init__(
        self,
        labels: Iterable[Any] | int,
        *,
        labelnames: Iterable[str] = (),
        namespace: str = "infometrics",
        registry: CollectorRegistry | None = REGISTRY,
        **evaluator_options: Any,
    ) -> None:
        _refuse_late_folder()
        self._empty = Evaluator(labels, **evaluator_options)._with_ceiling(_MOST_LOSS)
        self._from_logits = evaluator_options.get("from_logits", False)
        self._tag_names = _checked_tag_names(labelnames)
        classes, reject = self._empty._classes, plain_marker(self._empty._settings().reject, "reject")
        self._series_per_set = (len(classes) + 1) * (len(classes) + (reject is not None)) + len(_TOTALS)
        if self._series_per_set > _MOST_SERIES:
            raise ValueError(
                f"{len(classes)} classes need {self._series_per_set} series, and the limit is "
                f"{_MOST_SERIES}: group the classes, or merge Evaluators instead"
            )
        self._class_count, self._columns = len(classes), _column_names(classes, reject)
        self._counters = _counters_for(check_name(namespace, "namespace"), tuple(sorted(self._tag_names)))
        self._sets: dict[tuple[str, ...], _Series] = {}
        if registry is not None:
            if _reads_the_folder(registry):
                raise ValueError(
                    "registry has a MultiProcessCollector, which exports these counters already, so each "
                    "series would come twice: pass registry=None"
                )
            _REGISTRIES.add(registry)
            registry.register(_Exporter(self._counters, registry))
        if not self._tag_names:
            self._series(())

    def update(
        self,
        y_true: Any,
        y_score: Any = None,
        *,
        y_pred: Any = None,
        sample_weight: ArrayLike | None = None,
        tags: Mapping[str, str | int] | None = None,
        axis: int = -1,
    ) -> None:
        """Count rows when their truth arrives, as `Evaluator.update` does. It is all or nothing.

        `tags` gives a string or an integer for each of `labelnames`. A refused call changes no counter.
        """
        tag_values, batch = self._tag_values(tags), self._empty.copy()
        batch.update(y_true, y_score, y_pred=y_pred, sample_weight=sample_weight, axis=axis)
        sums, cells = batch._sums()
        if sum(amount for _, amount in cells) > _MOST_WEIGHT:
            raise ValueError(
                f"the weights add up to more than a counter can hold beside later rows, {_MOST_WEIGHT:g}; "
                "divide the weights of every update by the same number"
            )
        series = self._series(tag_values)
        totals = series.totals
        _add_all(
            *((series.cells[row][column], amount) for (row, column), amount in cells),
            (totals["rows"], sums.rows),
            (totals["invalid_rows"], sums.invalid_rows),
            (totals["infinite_rows"], sums.infinite_rows),
            (totals["finite_loss_nats"], sums.finite_loss),
            (totals["finite_weight"], sums.finite_weight),
            (totals["unscored_rows"], sums.rows - sums.scored_rows),
        )

    def decided(
        self, y_pred: Any, *, y_score: Any = None, tags: Mapping[str, str | int] | None = None
    ) -> None:
        """Count one decision or a batch as they are made, for the figures that need no labels.

        It is all or nothing. `decided([], tags=...)` only creates that set's series, so that Prometheus sees
        them at zero.

        Args:
            y_pred: The decisions.
            y_score: Their scores, as for `update`, with the classes on the last axis. They give the mean
                entropy and the expected error rate, which is only as good as their calibration. Under
                `on_invalid="count"`, a decision with a bad score is left out whole.
            tags: A string or an integer for each of `labelnames`.
        """
        if y_score is not None:
            self._add_scored(self._tag_values(tags), y_pred, y_score)
            return
        tag_values, (counts, invalid) = self._tag_values(tags), self._empty._count_decisions(y_pred)
        series = self._series(tag_values)
        _add_all(*zip(series.decisions, counts, strict=False), (series.totals["invalid_decisions"], invalid))

    def _add_scored(self, tag_values: tuple[str, ...], y_pred: object, y_score: object) -> None:
        sums, invalid = sum_decisions(self._empty, self._from_logits, y_pred, y_score)
        weight, errors = (sums.expected.total, sums.expected.error_rate) if sums.expected else (0, 0)
        series = self._series(tag_values)
        totals = series.totals
        _add_all(
            *((series.decisions[column], count) for column, count in sums.counts.items()),
            (totals["invalid_decisions"], invalid),
            (totals["scored_decisions"], sums.n),
            (totals["entropy_nats"], sums.entropy if sums.n else 0),
            (totals["expected_errors"], errors * weight),
            (totals["expected_weight"], weight),
        )

    def _tag_values(self, tags: Mapping[str, str | int] | None) -> tuple[str, ...]:
        if tags is None:
            tags = {}
        elif not isinstance(tags, Mapping):
            raise TypeError(f"tags is {tags!r:.60}; it must be a dict from each of labelnames to its value")
        if tags.keys() != set(self._tag_names):
            raise ValueError(f"tags names {list(tags)!r:.200}, but labelnames is {list(self._tag_names)}")
        return tuple(_tag_text(name, tags[name]) for name in self._tag_names)

    def _series(self, tag_values: tuple[str, ...]) -> _Series:
        _refuse_late_folder()
        if (series := self._sets.get(tag_values)) is not None:
            return series
        with LOCK:
            if tag_values not in self._sets:
                if (len(self._sets) + 1) * self._series_per_set > _MOST_SERIES:
                    raise ValueError(
                        f"the tags {dict(zip(self._tag_names, tag_values, strict=True))!r:.200} would pass "
                        f"the limit of {_MOST_SERIES} series: {len(self._sets)} sets of tags have "
                        f"{self._series_per_set} each. A tag must have few values, unlike a user or an id"
                    )
                tags = dict(zip(self._tag_names, tag_values, strict=True))
                self._sets[tag_values] = _Series(self._counters, tags, self._class_count, self._columns)
            return self._sets[tag_values]


class _Exporter(Collector):
    """Leaves the counters to a `MultiProcessCollector` that joins its registry later."""

    def __init__(self, counters: _Counters, registry: CollectorRegistry) -> None:
        self._counters, self._registry = counters, registry

    def describe(self) -> list[Metric]:
        return self._counters.describe()

    def collect(self) -> list[Metric]:
        return [] if _reads_the_folder(self._registry) else self._counters.collect()


def _is_multiprocess() -> bool:
    """`prometheus_client` chooses its mode once, when it is imported."""
    return values.ValueClass is not values.MutexValue


def _reads_the_folder(registry: CollectorRegistry) -> bool:
    # A registry has no public list of its collectors.
    collectors = list(registry._collector_to_names) if _is_multiprocess() else []
    return any(isinstance(each, multiprocess.MultiProcessCollector) for each in collectors)


def _refuse_late_folder() -> None:
    if not _is_multiprocess() and (_FOLDER in os.environ or _FOLDER.lower() in os.environ):
        raise ValueError(
            f"{_FOLDER} was set after prometheus_client was imported, so no counter would reach that "
            "folder. Set it before the import, best in the environment that starts the process"
        )


class _Counters:
    """The counters as one collection, and without the `_created` gauges, which would double the series.

    The client's values have locks of their own. They are used only under `LOCK`, which `fork()` waits for.
    """

    def __init__(self, namespace: str, tag_names: tuple[str, ...]) -> None:
        def counter(name: str, meaning: str, own_labels: tuple[str, ...] = ()) -> Counter:
            return Counter(name, meaning, (*tag_names, *own_labels), namespace=namespace, registry=None)

        self._counters = {
            "confusion": counter("confusion", "Weight of the rows by true class and decision.", CELL_LABELS),
            "decisions": counter("decisions", "Decisions, counted when made.", ("decision", "outcome")),
            **{name: counter(name, meaning) for name, meaning in (_TOTALS | _SCORE_TOTALS).items()},
        }
        self._series: dict[_Value, tuple[str, dict[str, str]]] = {}

    def value(self, name: str, labels: dict[str, str]) -> _Value:
        """One series, which starts at zero if it is new."""
        counter = self._counters[name]
        # By position, since a tag may be named `self`.
        value = (counter.labels(*map(labels.get, counter._labelnames)) if labels else counter)._value
        self._series[value] = name, labels
        return value

    def describe(self) -> list[Metric]:
        return [family for counter in self._counters.values() for family in counter.describe()]

    def collect(self) -> list[Metric]:
        with LOCK:
            series = self._series.copy()
            amounts = [value.get() for value in series]
        families = dict(zip(self._counters, self.describe(), strict=True))
        for (name, labels), amount in zip(series.values(), amounts, strict=True):
            families[name].add_sample(f"{families[name].name}_total", dict(labels), amount)
        return list(families.values())


def _counters_for(namespace: str, tag_names: tuple[str, ...]) -> _Counters:
    """In multiprocess mode a series has one place in the process's file, so it must have one writer."""
    with LOCK:
        if not _is_multiprocess():
            return _Counters(namespace, tag_names)
        key = values.ValueClass, namespace, tag_names
        return _SHARED.get(key) or _SHARED.setdefault(key, _Counters(namespace, tag_names))


class _Series:
    """Every series of one set of tags."""

    def __init__(self, counters: _Counters, tags: dict[str, str], classes: int, columns: list[str]) -> None:
        def cell(row: int, column: int) -> _Value:
            outcome = "reject" if column == classes else "correct" if column == row else "error"
            own = zip(CELL_LABELS, (columns[row], columns[column], outcome), strict=True)
            return counters.value("confusion", tags | dict(own))

        def decision(column: int) -> _Value:
            outcome = "reject" if column == classes else "accept"
            return counters.value("decisions", tags | {"decision": columns[column], "outcome": outcome})

        self.cells = [[cell(row, column) for column in range(len(columns))] for row in range(classes)]
        self.decisions = [decision(column) for column in range(len(columns))]
        self.totals = {name: counters.value(name, tags) for name in _TOTALS | _SCORE_TOTALS}


def _add_all(*amounts: tuple[_Value, float]) -> None:
    """Adds all or none. An interrupted write is finished, as Prometheus reads any fall as a restart."""
    with LOCK:
        totals = [(value, value.get() + amount) for value, amount in amounts if amount]
        try:
            for value, total in totals:
                value.set(total)
        except BaseException:
            for value, total in totals:
                value.set(total)
            raise


def _unlock_registries() -> None:
    """A scrape holds its registry's lock for a moment, and the thread that would release it is gone."""
    for registry in _REGISTRIES:
        registry._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_registries)


def _checked_tag_names(labelnames: Iterable[str]) -> tuple[str, ...]:
    if isinstance(labelnames, (str, bytes)) or not isinstance(labelnames, Iterable):
        raise TypeError(f"labelnames is {labelnames!r:.60}; it must list names, such as ('model',)")
    names = tuple(check_name(name, "a name in labelnames") for name in labelnames)
    for index, name in enumerate(names):
        if name in (*CELL_LABELS, *REPLICA_LABELS):
            raise ValueError(f"labelnames holds {name!r}, which the recording rules add across; rename it")
        if name in names[:index]:
            raise ValueError(f"labelnames holds {name!r} more than once")
    return names


def _column_names(classes: Classes, reject: Value | None) -> list[str]:
    """The decisions as text. The rules tell columns apart by it, so no two may be the same."""
    names = [str(label) for label in classes]
    if reject is not None:
        name = "reject" if reject is MISSING else str(reject)
        while name in names:
            name += "_"
        names.append(name)
    return names


def _tag_text(name: str, value: object) -> str:
    if not isinstance(value, (str, int, np.integer, np.bool_)):
        raise TypeError(f"tags[{name!r}] is {value!r:.60}; it must be a string or an integer")
    text = str.__str__(value) if isinstance(value, str) else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        # One such series would make every later scrape fail.
        raise ValueError(f"tags[{name!r}] is {text!r:.60}, which UTF-8 cannot encode") from None
    return text
