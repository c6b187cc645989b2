"""An evaluator whose totals are Prometheus counters."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from infometrics._base.extras import needs_extra
from infometrics._base.lock import LOCK
from infometrics._figures.promql import check_name
from infometrics._figures.promql.figures import CELL_LABELS, REPLICA_LABELS
from infometrics._inputs.labels import MISSING, Classes, Value, plain_marker
from infometrics._totals.evaluator import Evaluator
from infometrics.prometheus._counters import (
    TOTALS,
    Counters,
    Sums,
    counters_for,
    is_multiprocess,
    series_of_a_set,
)
from infometrics.prometheus._scored_decisions import sum_decisions

with needs_extra("prometheus"):
    from prometheus_client import REGISTRY, CollectorRegistry, Metric, multiprocess
    from prometheus_client.registry import Collector

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_FOLDER_VARIABLES = _FOLDER, _FOLDER.lower()
_MOST_SERIES = 20_000
# A counter is one float64, which would swallow later rows after a huge amount. So a loss counts as infinite
# past that of the least probability, and the weight of an update is limited.
_MOST_LOSS = 745.0
_MOST_WEIGHT = 1e13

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
        self._series_per_set = (len(classes) + 1) * (len(classes) + (reject is not None)) + len(TOTALS)
        if self._series_per_set > _MOST_SERIES:
            raise ValueError(
                f"{len(classes)} classes need {self._series_per_set} series, and the limit is "
                f"{_MOST_SERIES}: group the classes, or merge Evaluators instead"
            )
        columns = _column_names(classes, reject)
        self._width, self._series = len(columns), series_of_a_set(len(classes), columns)
        # The place of each counter's first series.
        self._places = {name: place for place, (name, _) in reversed(list(enumerate(self._series)))}
        self._counters = counters_for(check_name(namespace, "namespace"), tuple(sorted(self._tag_names)))
        self._sets: dict[tuple[str, ...], Sums] = {}
        self._row_counter = self._empty._row_counter(
            self._places, self._tag_names, self._sets, _MOST_WEIGHT, _FOLDER_VARIABLES
        )
        if registry is not None:
            if _reads_the_folder(registry):
                raise ValueError(
                    "registry has a MultiProcessCollector, which exports these counters already, so each "
                    "series would come twice: pass registry=None"
                )
            _REGISTRIES.add(registry)
            registry.register(_Exporter(self._counters, registry))
        if not self._tag_names:
            self._sums(())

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
        if self._row_counter.update(y_true, y_score, y_pred, sample_weight, tags, axis):
            return
        tag_values, batch = self._tag_values(tags), self._empty.copy()
        batch.update(y_true, y_score, y_pred=y_pred, sample_weight=sample_weight, axis=axis)
        sums, cells = batch._sums()
        if sum(amount for _, amount in cells) > _MOST_WEIGHT:
            raise ValueError(
                f"the weights add up to more than a counter can hold beside later rows, {_MOST_WEIGHT:g}; "
                "divide the weights of every update by the same number"
            )
        self._add(
            tag_values,
            [
                (self._places["confusion"] + row * self._width + column, amount)
                for (row, column), amount in cells
            ],
            rows=sums.rows,
            invalid_rows=sums.invalid_rows,
            infinite_rows=sums.infinite_rows,
            finite_loss_nats=sums.finite_loss,
            finite_weight=sums.finite_weight,
            unscored_rows=sums.rows - sums.scored_rows,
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
        if self._row_counter.decided(y_pred, y_score, tags):
            return
        tag_values, totals = self._tag_values(tags), dict[str, float]()
        if y_score is None:
            counts, invalid = self._empty._count_decisions(y_pred)
        else:
            counts, invalid, totals = sum_decisions(self._empty, self._from_logits, y_pred, y_score)
        by_place = enumerate(counts[: self._width], self._places["decisions"])
        self._add(tag_values, by_place, invalid_decisions=invalid, **totals)

    def _add(
        self, tag_values: tuple[str, ...], by_place: Iterable[tuple[int, float]], **totals: float
    ) -> None:
        by_name = [(self._places[name], amount) for name, amount in totals.items()]
        self._sums(tag_values).add([*by_place, *by_name])

    def _tag_values(self, tags: Mapping[str, str | int] | None) -> tuple[str, ...]:
        if tags is None:
            tags = {}
        elif not isinstance(tags, Mapping):
            raise TypeError(f"tags is {tags!r:.60}; it must be a dict from each of labelnames to its value")
        if tags.keys() != set(self._tag_names):
            raise ValueError(f"tags names {list(tags)!r:.200}, but labelnames is {list(self._tag_names)}")
        return tuple(_tag_text(name, tags[name]) for name in self._tag_names)

    def _sums(self, tag_values: tuple[str, ...]) -> Sums:
        _refuse_late_folder()
        if (sums := self._sets.get(tag_values)) is not None:
            return sums
        with LOCK:
            if tag_values not in self._sets:
                if (len(self._sets) + 1) * self._series_per_set > _MOST_SERIES:
                    raise ValueError(
                        f"the tags {dict(zip(self._tag_names, tag_values, strict=True))!r:.200} would pass "
                        f"the limit of {_MOST_SERIES} series: {len(self._sets)} sets of tags have "
                        f"{self._series_per_set} each. A tag must have few values, unlike a user or an id"
                    )
                tags = dict(zip(self._tag_names, tag_values, strict=True))
                self._sets[tag_values] = self._counters.sums_of(self._series, tags)
            return self._sets[tag_values]


class _Exporter(Collector):
    """Leaves the counters to a `MultiProcessCollector` that joins its registry later."""

    def __init__(self, counters: Counters, registry: CollectorRegistry) -> None:
        self._counters, self._registry = counters, registry

    def describe(self) -> list[Metric]:
        return self._counters.describe()

    def collect(self) -> list[Metric]:
        return [] if _reads_the_folder(self._registry) else self._counters.collect()


def _reads_the_folder(registry: CollectorRegistry) -> bool:
    # A registry has no public list of its collectors.
    collectors = list(registry._collector_to_names) if is_multiprocess() else []
    return any(isinstance(each, multiprocess.MultiProcessCollector) for each in collectors)


def _refuse_late_folder() -> None:
    if not is_multiprocess() and any(name in os.environ for name in _FOLDER_VARIABLES):
        raise ValueError(
            f"{_FOLDER} was set after prometheus_client was imported, so no counter would reach that "
            "folder. Set it before the import, best in the environment that starts the process"
        )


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
