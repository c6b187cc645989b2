"""The recording rules that turn the exported counters into figures. It needs no optional package."""

from __future__ import annotations

import re

# The labels that the counters carry besides the user's tags.
CELL_LABELS = ("true_class", "decision", "outcome")
# The labels that tell a service's replicas apart. The rules add across them.
REPLICA_LABELS = ("instance", "pod")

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


def rules(window: str = "1h", *, namespace: str = "infometrics") -> str:
    """Prometheus recording rules, as YAML, for the counters of `Metrics`.

    They record `<namespace>:<figure>:<window>` for each set of tags, over all instances and pods. The
    figures are `cross_entropy`, `finite_cross_entropy`, `ni`, `error_rate`, `reject_rate`, `rows` and
    `decided_reject_rate`. A figure that is undefined has no sample, so none is ever NaN.

    Args:
        window: A Prometheus duration, such as "5m" or "1h30m".
        namespace: The one given to `Metrics`.

    Examples:
        >>> from infometrics.prometheus import rules
        >>> "fraud:ni:5m" in rules("5m", namespace="fraud")
        True
    """
    _check_window(window)
    check_name(namespace, "namespace")
    lines = ["groups:", f'  - name: "{namespace}:{window}"', "    rules:"]
    for figure, query in _queries(window, namespace).items():
        lines += [f'      - record: "{namespace}:{figure}:{window}"', "        expr: |-"]
        lines += [f"          {line}" for line in query.splitlines()]
    return "\n".join(lines) + "\n"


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


def _queries(window: str, namespace: str) -> dict[str, str]:
    """Each figure's query. A group's rules run in order at one instant, so later ones read earlier ones."""

    def increase(counter: str) -> str:
        return f"sum without ({', '.join(REPLICA_LABELS)}) (increase({namespace}_{counter}_total[{window}]))"

    def recorded(figure: str) -> str:
        return f"{namespace}:{figure}:{window}"

    def total(vector: str) -> str:
        return f"sum without ({', '.join(CELL_LABELS)}) ({vector})"

    def share(table: str, outcome: str) -> str:
        part = total(f'{table}{{outcome="{outcome}"}}')
        return f"({part}\n  or 0 * {total(table)})\n/ ({total(table)} > 0)"

    def surprise(parts: str, within: str) -> str:
        """The sum of part × ln(whole / part). Empty parts are left out, since 0 × ln 0 would be NaN."""
        whole = f"sum without ({within}) ({parts})"
        return total(f"\n  ({parts} > 0)\n  * ln({whole}\n    / ignoring ({within}) group_right {parts})\n")

    cells = recorded("confusion")
    conditional = surprise(cells, "true_class, outcome")
    target = surprise(recorded("support"), "true_class")
    return {
        "confusion": increase("confusion"),
        "support": f"sum without (decision, outcome) ({cells})",
        "decisions": increase("decisions"),
        "rows": increase("rows"),
        "finite_cross_entropy": f"{increase('finite_loss_nats')}\n/ ({increase('finite_weight')} > 0)",
        "cross_entropy": f"({increase('infinite_rows')} > 0) * Inf\nor {recorded('finite_cross_entropy')}",
        "ni": f"clamp_min(1 - {conditional} / ({target} > 0), 0)",
        "error_rate": share(cells, "error"),
        "reject_rate": share(cells, "reject"),
        "decided_reject_rate": share(recorded("decisions"), "reject"),
    }
