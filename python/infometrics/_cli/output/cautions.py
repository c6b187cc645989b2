"""Warnings about figures that look better than they are."""

import math
from collections.abc import Iterator

from ... import ConfusionMatrix, Report
from ..._figures import matrix as matrix_figures
from ..wording import percent


def worse_than_chance(matrix: ConfusionMatrix, *, only_if_clear: bool) -> Iterator[str]:
    """NI is as high for decisions that are always wrong as for those that are always right."""
    if shares := matrix_figures.worse_than_chance(matrix, only_if_clear=only_if_clear):
        right, chance = map(percent, shares)
        yield (
            f"Warning: the decisions are worse than chance. Of those accepted {right} are right, where "
            f"shuffling them would give {chance}. NI cannot see that: check the order of the classes, "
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
