"""Warnings about figures that look better than they are."""

import math
from collections.abc import Iterator

from ... import ConfusionMatrix, Report
from ..wording import percent
from .figures import Margins

_STANDARD_ERRORS = 3.0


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
    error = _STANDARD_ERRORS * math.sqrt(chance * (1 - chance) / accepted) if only_if_clear else 0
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


def mostly_invalid(n_invalid: int, n_others: int) -> Iterator[str]:
    share = n_invalid / max(n_invalid + n_others, 1)
    if n_invalid > 1 and share > 0.1:
        yield f"Warning: {percent(share)} of the rows are invalid, and the rest alone are counted."
