"""The rules with which Prometheus makes figures and alerts of the counters. They need no optional package."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from infometrics._figures.promql.alerts import (
    alert_annotations,
    alert_labels,
    alert_query,
    each_alert_query,
    quoted,
    read_requirements,
)
from infometrics._figures.promql.figures import (
    CAVEATS,
    CELL_LABELS,
    REPLICA_LABELS,
    Names,
    overall_queries,
    queries_by_tags,
)
from infometrics._figures.requirement import Requirement

_UNIT_SECONDS = {"y": 31_536_000, "w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_DURATION = "".join(f"(?:([0-9]{{1,12}}){unit})?" for unit in _UNIT_SECONDS)


def check_name(name: object, argument: str) -> str:
    """A name that stands in a query as it is."""
    if not isinstance(name, str):
        raise TypeError(f"{argument} is {name!r:.60}; it must be a string")
    if not re.fullmatch("(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name):
        raise ValueError(
            f"{argument} is {name!r:.60}; it must be letters, digits and underscores, "
            "and start with neither a digit nor two underscores"
        )
    return name


def check_names(names: Iterable[str], argument: str, example: str) -> tuple[str, ...]:
    if isinstance(names, (str, bytes)) or not isinstance(names, Iterable):
        raise TypeError(f"{argument} is {names!r:.60}; it must list names, such as {example}")
    return tuple(check_name(name, f"a name in {argument}") for name in names)


def rules(
    window: str = "1h",
    *,
    namespace: str = "infometrics",
    require: Iterable[str] = (),
    require_each: Iterable[str] = (),
    replica_labels: Iterable[str] = REPLICA_LABELS,
) -> str:
    """Prometheus recording and alerting rules, as YAML, for the counters of `Metrics`.

    They record `<namespace>:<figure>:<window>` for each set of tags, over all of its replicas, and
    `<namespace>:overall:<figure>:<window>` from the counters of all of a job's tags. The figures, such as
    `ni`, `error_rate` and `recall`, are named as in `infometrics report --json`. A figure that is undefined
    has no sample, so none is ever NaN. The same rules serve every `detail`, and a figure has no sample while
    the window holds a row that was counted in too little detail for it. Rules for several windows can be
    loaded together, one file for each.

    An alert's value is the figure, or NaN if that is undefined. Over no rows a count is 0, so `n_invalid<=0`
    holds and `n>=1` fails. If nothing is scraped, the alert has no `job`. If one of several jobs dies, its
    alert ends after a day, when the job is taken to be retired.

    Args:
        window: A Prometheus duration, such as "5m" or "1h30m". It must span at least four scrapes: a
            shorter one is often undefined, and then alerts on a healthy service.
        namespace: The one given to `Metrics`.
        require: Tests such as `"error_rate<=0.05"` or `"recall[fraud]>=0.8"`. Each becomes an alert that
            fires while the overall figure breaks the bound or is undefined, as it is when nothing is scraped.
            A class is spelt as in the counters' labels, and `error_rate[fraud]` tests `class_error_rate`.
        require_each: Tests that every set of tags must pass. Each becomes an alert that fires for every set
            that fails, with its tags. A set that is idle for the whole window may leave a figure undefined.
            If all of a job's sets are idle or gone, the alert fires as the overall one does. A tag with the
            name of an alert's own label, such as `test`, comes as `exported_test`.
        replica_labels: The labels that tell a service's replicas apart. The rules add across them, and take
            every other label for a tag.

    Raises:
        ValueError: A test names a figure that Prometheus cannot compute. The message lists those that it can.
            Or a test cannot fail.

    Examples:
        >>> from infometrics.prometheus import rules
        >>> text = rules("5m", namespace="fraud", require=["ni>=0.5"])
        >>> "fraud:ni:5m" in text, "fraud_ni_failed" in text
        (True, True)

    See Also:
        - [`infometrics.prometheus.Metrics`][]: Exports the counters.
    """
    _check_window(window)
    names = Names(check_name(namespace, "namespace"), window, _checked_replicas(replica_labels))
    lines = []
    for name_of, queries in (names.by_tags, queries_by_tags), (names.overall, overall_queries):
        for figure, query in queries(names).items():
            if figure in CAVEATS:
                lines.append(f"# {CAVEATS[figure]}")
            lines += _rule("record", name_of(figure), query)
    for test in read_requirements(require, "require", names):
        lines += _alert(test.name, alert_query(test, names), test, names)
    for test in read_requirements(require_each, "require_each", names):
        lines += _alert(f"each_{test.name}", each_alert_query(test, names), test, names)
    head = f'groups:\n  - name: "{namespace}:{window}"\n    rules:\n'
    return head + "".join(f"      {line}\n" for line in lines)


def _rule(kind: str, name: str, query: str) -> list[str]:
    return [f'- {kind}: "{name}"', "  expr: |-", *(f"    {line}" for line in query.splitlines())]


def _alert(name: str, query: str, test: Requirement, names: Names) -> Iterator[str]:
    yield from _rule("alert", f"{names.namespace}_{name}_failed", query)
    for section, entries_of in ("labels", alert_labels), ("annotations", alert_annotations):
        yield f"  {section}:"
        yield from (f"    {key}: {quoted(text)}" for key, text in entries_of(test, names).items())


def _checked_replicas(replica_labels: Iterable[str]) -> tuple[str, ...]:
    names = check_names(replica_labels, "replica_labels", "('instance', 'pod')")
    for name in names:
        if name in ("job", *CELL_LABELS):
            raise ValueError(f"replica_labels holds {name!r}, by which the figures must be kept apart")
        if name.lower() in ("inf", "nan", "without"):
            raise ValueError(f"replica_labels holds {name!r}, which PromQL does not read as a label")
    return names


def _check_window(window: object) -> None:
    if not isinstance(window, str):
        raise TypeError(f"window is {window!r:.60}; it must be a string, such as '1h'")
    parts = match.groups("0") if (match := re.fullmatch(_DURATION, window)) else ()
    seconds = sum(int(part) * unit for part, unit in zip(parts, _UNIT_SECONDS.values(), strict=False))
    if not 0 < seconds <= 100 * _UNIT_SECONDS["y"]:
        raise ValueError(
            f"window is {window!r:.60}; it must be a Prometheus duration above 0 and up to 100y, "
            "such as '5m' or '1h30m'"
        )
