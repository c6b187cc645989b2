"""An evaluator whose totals are Prometheus counters."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from infometrics import _native
from infometrics._base.extras import needs_extra
from infometrics._figures.promql import check_name
from infometrics._inputs.label_columns import as_label_column
from infometrics._inputs.labels import MISSING, plain_marker
from infometrics._totals.evaluator import Evaluator
from infometrics._totals.segments import Segments
from infometrics.prometheus._counters import Counters, counters_for, is_multiprocess
from infometrics.prometheus._decisions import read_scores_beside, sum_decisions
from infometrics.prometheus._series import SetOfSeries
from infometrics.prometheus._sets import Added, TagSets
from infometrics.prometheus._tags import RowTags, checked_tag_names, read_tags

with needs_extra("prometheus"):
    from prometheus_client import REGISTRY, CollectorRegistry, Metric, multiprocess
    from prometheus_client.registry import Collector

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_FOLDER_VARIABLES = _FOLDER, _FOLDER.lower()
# A counter is one float64, which would swallow later rows after a huge amount. So a loss counts as infinite
# past that of the least probability, and the weight of an update is limited.
_MOST_LOSS = 745.0
_MOST_WEIGHT = 1e13

_REGISTRIES: weakref.WeakSet[CollectorRegistry] = weakref.WeakSet()


class Metrics:
    """An evaluator whose totals are Prometheus counters. `rules` computes the figures from them.

    Only sums are exported, because a mean or an NI from each worker cannot be combined. It works in
    `prometheus_client`'s multiprocess mode, and threads may share it. The series of a set of tags are all
    created at zero when it is first seen. The limit is about 20,000 series, and past it the rows of a new set
    count under the value `other` for every tag. That set takes no room, and can be created at zero like any
    other. Without `labelnames`, the series are created at once.

    It works after `fork()`. In multiprocess mode, objects with the same namespace add to the same series,
    and a call takes several times as long, since it writes to a file. That mode has one lock for all metrics,
    so a fork while a thread uses a metric of your own can still hang the child.

    A loss of over 745 nats, whose probability no float64 can hold, counts as infinite.

    Args:
        labels: The classes in column order, or a number K for 0 to K-1. With `log_likelihood=True`, None
            exports the loss alone, and `decided` then takes only an empty call.
        labelnames: The names of the tags by which figures are kept apart, such as `("model",)`.
        namespace: The start of every counter's name.
        registry: Where the counters are registered, by default in `prometheus_client`'s own registry.
            None registers them nowhere. The registry of a `MultiProcessCollector` is refused, since it would
            export every series twice.
        detail: "matrix" keeps every cell, in about K² series for a set of tags. "classes" keeps each class's
            outcomes and decisions, in 4K or 5K, and so has no NI. "totals" keeps nothing by class, and so has
            no baseline either. None takes the most of which one set of tags fits the limit.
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
        labels: Iterable[Any] | int | None,
        *,
        labelnames: Iterable[str] = (),
        namespace: str = "infometrics",
        registry: CollectorRegistry | None = REGISTRY,
        detail: Literal["matrix", "classes", "totals"] | None = None,
        **evaluator_options: Any,
    ) -> None:
        _refuse_late_folder()
        self._empty = Evaluator(labels, **evaluator_options)._with_ceiling(_MOST_LOSS)
        self._from_logits = evaluator_options.get("from_logits", False)
        self._tag_names = names = checked_tag_names(labelnames)
        reject = plain_marker(self._empty._settings().reject, "reject")
        of_each = SetOfSeries.that_fits(detail, self._empty._classes, reject)
        self._layout = self._empty._counter_layout(of_each.detail)
        counters = counters_for(check_name(namespace, "namespace"), tuple(sorted(names)))
        self._sets = sets = TagSets(counters, of_each, names)
        self._row_counter = _native.RowCounter(
            self._layout,
            self._empty._reader,
            sets.places,
            names,
            sets.starts,
            sets.sums,
            _MOST_WEIGHT,
            _FOLDER_VARIABLES,
        )
        if registry is not None:
            if _reads_the_folder(registry):
                raise ValueError(
                    "registry has a MultiProcessCollector, which exports these counters already, so each "
                    "series would come twice: pass registry=None"
                )
            _REGISTRIES.add(registry)
            registry.register(_Exporter(counters, registry))
        if not names:
            sets.add([((), [], {})])

    def update(
        self,
        y_true: Any,
        y_score: Any = None,
        *,
        y_pred: Any = None,
        sample_weight: ArrayLike | None = None,
        tags: Mapping[str, Any] | None = None,
        axis: int = -1,
    ) -> None:
        """Count rows when their truth arrives, as `Evaluator.update` does. It is all or nothing.

        `tags` gives each of `labelnames` a string or an integer, or a column of them with one for each row.
        A missing value counts as the empty string. A refused call changes no counter.
        """
        if self._row_counter.update(y_true, y_score, y_pred, sample_weight, tags, axis):
            return
        batch = self._empty._read(y_true, y_score, y_pred, sample_weight, axis)
        sets, numbers = self._tags_of_rows(tags, batch.truth.numbers.shape)
        if numbers is None:
            parts = [self._empty.copy()]
            parts[0]._add(batch)
        else:
            segments, by = Segments(self._empty), numbers.reshape(batch.truth.numbers.shape)
            segments.update(
                batch.truth, batch.scores, y_pred=batch.decisions, sample_weight=batch.weights, by=by
            )
            in_use = dict(segments._items())
            parts = [in_use.get(number, self._empty) for number in range(len(sets))]
        added, weight = [], 0.0
        for texts, part in zip(sets, parts, strict=True):
            sums, table = part._sums()
            added.append((texts, self._layout.fold(table), _by_counter(sums)))
            weight += table.total()
        if weight > _MOST_WEIGHT:
            raise ValueError(
                f"the weights add up to more than a counter can hold beside later rows, {_MOST_WEIGHT:g}; "
                "divide the weights of every update by the same number"
            )
        self._add(added)

    def decided(self, y_pred: Any, *, y_score: Any = None, tags: Mapping[str, Any] | None = None) -> None:
        """Count one decision or a batch as they are made, for the figures that need no labels.

        It is all or nothing. `decided([], tags=...)` only creates that set's series, so that Prometheus sees
        them at zero.

        Args:
            y_pred: The decisions.
            y_score: Their scores, as for `update`, with the classes on the last axis. They give the mean
                entropy and the expected error rate, which is only as good as their calibration. Under
                `on_invalid="count"`, a decision with a bad score is left out whole. `clip` does not apply.
            tags: A value or a column for each of `labelnames`, as for `update`.
        """
        if self._row_counter.decided(y_pred, y_score, tags):
            return
        decisions = as_label_column(MISSING if y_pred is None else y_pred, "y_pred")
        if y_score is not None and self._empty._reads_likelihoods:
            raise ValueError("a log-likelihood needs the truth, so pass y_score to update and not to decided")
        if decisions.numbers.size and not self._empty._classes:
            raise ValueError("labels is None, so there are no decisions to count; list the classes")
        row_tags = self._tags_of_rows(tags, decisions.numbers.shape)
        scores = None if y_score is None else read_scores_beside(decisions, y_pred, y_score, self._empty)
        self._add(sum_decisions(self._empty, self._layout, self._from_logits, decisions, scores, row_tags))

    def _tags_of_rows(self, tags: Mapping[str, Any] | None, shape: tuple[int, ...]) -> RowTags:
        return self._sets.within_limit(read_tags(tags, self._tag_names, shape))

    def _add(self, by_set: list[Added]) -> None:
        _refuse_late_folder()
        self._sets.add(by_set)


def _by_counter(sums: _native.StateTotals) -> dict[str, float]:
    return {
        "rows": sums.rows,
        "invalid_rows": sums.invalid_rows,
        "infinite_rows": sums.infinite_rows,
        "finite_loss_nats": sums.finite_loss,
        "finite_weight": sums.finite_weight,
        "unscored_rows": sums.rows - sums.scored_rows,
    }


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
