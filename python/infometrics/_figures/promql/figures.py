"""The queries that turn the exported counters into figures."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

# The labels that the counters carry besides the user's tags.
CELL_LABELS = ("true_class", "decision", "outcome")
# The labels that tell a service's replicas apart. The rules add across them.
REPLICA_LABELS = ("instance", "pod")
# The label that names the class, for each figure that has one value for each class.
CLASS_LABELS = {"precision": "decision", "recall": "true_class", "decision_share": "decision"}
CAVEATS = {"expected_error_rate": "The expected error rate is only as good as the calibration of the scores."}


class Names(NamedTuple):
    """What the counters and the recorded figures are called."""

    namespace: str
    window: str

    def increase(self, counter: str) -> str:
        return f"increase({self.namespace}_{counter}_total[{self.window}])"

    def by_tags(self, figure: str) -> str:
        return f"{self.namespace}:{figure}:{self.window}"

    def overall(self, figure: str) -> str:
        return f"{self.namespace}:overall:{figure}:{self.window}"


def queries_by_tags(names: Names) -> dict[str, str]:
    """Each figure's query, for each set of tags."""

    def increase(counter: str) -> str:
        return f"sum without ({', '.join(REPLICA_LABELS)}) ({names.increase(counter)})"

    return _queries(increase, names.by_tags)


def overall_queries(names: Names) -> dict[str, str]:
    """The same from the counters of all of a job's tags, added up before anything is divided."""

    def increase(counter: str) -> str:
        # The tables have most of the series, so their increase is not worked out a second time.
        if counter in ("confusion", "decisions"):
            return f"sum by (job, {', '.join(CELL_LABELS)}) ({names.by_tags(counter)})"
        return f"sum by (job) ({names.increase(counter)})"

    return _queries(increase, names.overall)


def _total(vector: str, but: str | None = None) -> str:
    return f"sum without ({', '.join(label for label in CELL_LABELS if label != but)}) ({vector})"


def _share(part: str, whole: str, of_each: str | None = None) -> str:
    part, whole = _total(part, of_each), _total(whole, of_each)
    return f"({part}\n  or 0 * {whole})\n/ ({whole} > 0)"


def _surprise(parts: str, within: str) -> str:
    """The sum of part × ln(whole / part). Empty parts are left out, since 0 × ln 0 would be NaN."""
    whole = f"sum without ({within}) ({parts})"
    return _total(f"\n  ({parts} > 0)\n  * ln({whole}\n    / ignoring ({within}) group_right {parts})\n")


def _queries(increase: Callable[[str], str], recorded: Callable[[str], str]) -> dict[str, str]:
    """A group's rules run in order at one instant, so later ones read earlier ones."""

    def mean(counter: str, over: str) -> str:
        return f"{increase(counter)}\n/ ({increase(over)} > 0)"

    cells, decisions, loss = recorded("confusion"), recorded("decisions"), recorded("cross_entropy")
    correct, wrong, rejected = (f'{cells}{{outcome="{word}"}}' for word in ("correct", "error", "reject"))
    accepted = f'{cells}{{outcome!="reject"}}'
    conditional = _surprise(cells, "true_class, outcome")
    target = _surprise(recorded("support"), "true_class")
    return {
        "confusion": increase("confusion"),
        "support": _total(cells, but="true_class"),
        "decisions": increase("decisions"),
        "rows": increase("rows"),
        "n": recorded("rows"),
        "n_invalid": increase("invalid_rows"),
        "n_infinite": increase("infinite_rows"),
        "finite_cross_entropy": mean("finite_loss_nats", "finite_weight"),
        "cross_entropy": f"({recorded('n_infinite')} > 0) * Inf\nor {recorded('finite_cross_entropy')}",
        "perplexity": f"exp({loss})",
        "baseline_cross_entropy": f"{target} / ({_total(cells)} > 0)\nand {increase('unscored_rows')} == 0",
        "normalized_cross_entropy": f"{loss} / ({recorded('baseline_cross_entropy')} > 0)",
        "ni": f"clamp_min(1 - {conditional} / ({target} > 0), 0)",
        "accuracy": _share(correct, cells),
        "error_rate": _share(wrong, cells),
        "reject_rate": _share(rejected, cells),
        "coverage": _share(accepted, cells),
        "selective_risk": _share(wrong, accepted),
        "precision": _share(correct, accepted, of_each=CLASS_LABELS["precision"]),
        "recall": _share(correct, cells, of_each=CLASS_LABELS["recall"]),
        "n_decisions": _total(decisions),
        "decided_reject_rate": _share(f'{decisions}{{outcome="reject"}}', decisions),
        "decision_share": f"{_total(decisions, but='decision')}\n"
        f"/ ignoring (decision) group_left () ({recorded('n_decisions')} > 0)",
        "labelled_share": f"{recorded('n')} / ({recorded('n_decisions')} > 0)",
        "mean_entropy": mean("entropy_nats", "scored_decisions"),
        "expected_error_rate": mean("expected_errors", "expected_weight"),
    }
