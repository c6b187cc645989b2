"""The rule of least expected cost."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from infometrics._inputs.entries import Floats
from infometrics._inputs.named_columns import class_table
from infometrics._rules.inputs import checked_classes, reject_marker
from infometrics._rules.options import checked_costs, checked_flag
from infometrics._rules.policies import Bands, Confidence, LeastCost, Policy
from infometrics._rules.rule import DecisionRule
from infometrics._rules.scores import Form, Reader


def bayes_rule(
    costs: Any, *, labels: Iterable[Any] | None = None, from_logits: bool = False, reject: Any = None
) -> DecisionRule:
    """The rule that minimises expected cost, for scores that are calibrated probabilities.

    Args:
        costs: `costs[i][j]` is the cost of decision j on true class i. m × m, or m × (m+1) with the cost
            of rejecting last. `inf` rules a decision out wherever that class is possible.
        labels: The classes in the order of the rows of `costs`; 0 to m - 1 by default.
        from_logits: Whether the rule will be given logits.
        reject: What `predict` gives for a reject: by default -1, or `"reject"` for string labels.

    Returns:
        A rule whose `thresholds` are `(low, high)` for two classes, `(confidence,)` for Chow's rule (one
        cost for every error and one for every reject), and `()` where no thresholds describe it.

    Examples:
        >>> import infometrics as im
        >>> rule = im.bayes_rule([[0, 1, 0.25], [1, 0, 0.25]], labels=["ok", "fraud"])
        >>> rule.predict([0.1, 0.5, 0.9]).tolist()
        ['ok', 'reject', 'fraud']

    See Also:
        - [`infometrics.fit_rule`][]: For when the costs are not known.
    """
    table, labels = class_table(checked_costs(costs), costs, "costs", labels)
    classes = len(table)
    names = checked_classes(range(classes) if labels is None else labels)
    if len(names) != classes:
        raise ValueError(f"labels has {len(names)} classes, but costs has {classes} rows")
    if np.isinf(table[:, classes:]).all():
        table = table[:, :classes]
    from_logits = checked_flag(from_logits, "from_logits")
    policy: Policy | None = _bands(table, from_logits) if classes == 2 else _chow(table)
    form: Form = "probability" if classes == 2 else "columns"
    reader = Reader(names, reject_marker(reject, names), form, from_logits)
    return DecisionRule(reader, policy or LeastCost(tuple(map(tuple, table.tolist()))))


def _bands(costs: Floats, from_logits: bool) -> Bands | None:
    """Thresholds, if each decision is the cheapest for its own class."""
    if np.isinf(costs).any():
        return None
    regret = costs - costs.diagonal()[:, None]
    if not (regret[0, 1] > 0 and regret[1, 0] > 0 and (regret >= 0).all()):
        return None

    def crossing(before: int, after: int) -> float:
        """The score of the second class at which `after` becomes as cheap as `before`."""
        loss, gain = float(regret[0, after] - regret[0, before]), float(regret[1, before] - regret[1, after])
        if loss == 0 or gain == 0:
            return (-math.inf if from_logits else 0.0) if gain else (math.inf if from_logits else 1.0)
        return math.log(loss) - math.log(gain) if from_logits else loss / (loss + gain)

    if costs.shape[1] == 3 and regret[0, 2] < regret[0, 1] and regret[1, 2] < regret[1, 0]:
        low, high = crossing(0, 2), crossing(2, 1)
        if low < high:
            return Bands(low, high)
    return Bands(crossing(0, 1), crossing(0, 1))


def _chow(costs: Floats) -> Confidence | None:
    """One threshold on the highest probability, if the costs treat all classes alike."""
    classes = len(costs)
    right, wrong = float(costs[0, 0]), float(costs[0, 1])
    symmetric = np.where(np.eye(classes, dtype=bool), right, wrong)
    if not right < wrong < math.inf or (costs[:, :classes] != symmetric).any():
        return None
    if costs.shape[1] == classes:
        return Confidence(-math.inf)
    if (costs[:, classes] != costs[0, classes]).any():
        return None
    return Confidence((wrong - float(costs[0, classes])) / (wrong - right))
