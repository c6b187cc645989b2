"""Warnings about figures that look better than they are, or that stand for the wrong rows."""

import math
from collections.abc import Iterator

import numpy as np

from ... import ConfusionMatrix, Report
from ..cells.floats import Floats
from ..errors import quoted
from ..layouts.values import ranking
from ..log.rows import Predictions
from ..wording import percent
from .figures import Margins
from .tally import Unlabelled

# Standard errors. The second is high, as it is tried on every decision.
_CLEAR, _VERY_CLEAR = 3.0, 4.0
# Smaller differences do not matter, however sure they are.
_LEAST_RATIO, _LEAST_GAP = 1.2, 0.05


def worse_than_chance(matrix: ConfusionMatrix, *, only_if_clear: bool) -> str | None:
    """NI is as high for decisions that are always wrong as for those that are always right."""
    margins = Margins(matrix)
    accepted = float(margins.accepted.sum())
    if not 0 < accepted < math.inf:
        return None
    right, chance = (
        1 - matrix.selective_risk,
        float((margins.accepted / accepted) @ (margins.decided[:-1] / accepted)),
    )
    error = _CLEAR * math.sqrt(chance * (1 - chance) / accepted) if only_if_clear else 0
    if right >= chance - max(error, 1e-9):
        return None
    return (
        f"Warning: the decisions are worse than chance. Of those accepted {percent(right)} are right, where "
        f"shuffling them would give {percent(chance)}. NI cannot see that: check the order of the classes, "
        "and gate on errors too, as with --require 'error_rate<=0.05'."
    )


def worse_than_base_rate(report: Report) -> Iterator[str]:
    """An infinite loss has a note of its own."""
    if 1 + 1e-9 < report.normalized_cross_entropy < math.inf:
        yield (
            "Warning: the scores are worse than the base rate. Always answering with the classes' shares "
            "would give a lower cross-entropy."
        )


def mostly_invalid(report: Report) -> Iterator[str]:
    share = report.n_invalid / max(report.n + report.n_invalid, 1)
    if report.n_invalid > 1 and share > 0.1:
        yield (
            f"Warning: {percent(share)} of the rows are invalid, and the figures are of the others alone. "
            "A gate such as --require 'n_invalid<=0' would stop that."
        )


def untypical_decisions(report: Report, unlabelled: Unlabelled) -> str | None:
    """Whether the labelled rows have their share of each decision."""
    if not report.n or not unlabelled.n:
        return None
    labelled = Margins(report.confusion).decided
    others = np.zeros_like(labelled)
    others[list(unlabelled.decisions)] = list(unlabelled.decisions.values())
    with np.errstate(all="ignore"):
        own, rest = labelled / labelled.sum(), others / others.sum()
        whole = (labelled + others) / (labelled + others).sum()
        errors = np.abs(own - rest) / np.sqrt(whole * (1 - whole) * (1 / report.n + 1 / unlabelled.n))
        matters = (np.abs(own - whole) > _LEAST_GAP) | (np.abs(np.log(own / whole)) > math.log(_LEAST_RATIO))
    # The test needs a few rows of each kind.
    is_odd = (errors > _VERY_CLEAR) & matters & (np.maximum(own, whole) * report.n >= 5)
    if not is_odd.any():
        return None
    at = len(own) - 1 if is_odd[-1] else int(np.where(is_odd, errors, 0).argmax())
    what = "rejected" if at == len(own) - 1 else f"decided {quoted(report.confusion.labels[at])}"
    return _untypical(f"{percent(own[at])} of them are {what}, against {percent(whole[at])} of all rows")


def untypical_confidence(labelled: Predictions, unlabelled: Predictions, from_logits: bool) -> str | None:
    """Labels are often sought for the doubtful rows."""
    if labelled.scores is None and labelled.confidences is None:
        return None
    relation = ranking(*(_confidences(rows, from_logits) for rows in (labelled, unlabelled)))
    if abs(relation.strength) > _VERY_CLEAR and abs(relation.share - 0.5) > _LEAST_GAP:
        return _untypical(f"the model is {'less' if relation.share > 0.5 else 'more'} sure of them")
    return None


def _untypical(reason: str) -> str:
    return (
        f"Warning: the labelled rows are not typical, since {reason}. "
        "The figures that need labels describe those rows, and not the whole log."
    )


def _confidences(rows: Predictions, from_logits: bool) -> Floats:
    if rows.scores is None:
        return rows.evidence
    scores = rows.by_class(from_logits)
    highest: Floats = scores.max(axis=1)
    return 1 / np.exp(scores - highest[:, None]).sum(axis=1) if from_logits else highest
