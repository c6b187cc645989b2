"""The figures of an evaluator at one moment."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from infometrics._confusion_matrix import ConfusionMatrix
from infometrics._cross_entropy import perplexity_of

# Past this many classes `to_dict` lists the cells in use instead of all m × (m+1).
_MOST_DENSE_CLASSES = 2048


@dataclass(frozen=True, repr=False)
class Report:
    """What `Evaluator.report` gives. A figure with no rows to stand on is NaN.

    Attributes:
        n: The rows counted: not those that were ignored, had weight 0 or were invalid.
        n_invalid: The bad rows left out under `on_invalid="count"`.
        n_infinite: The rows of infinite loss.
        cross_entropy: The weighted mean loss in nats, over the rows that came with scores.
        finite_cross_entropy: The same without the rows of infinite loss.
        confusion: The matrix, with its reject column.

    Examples:
        >>> import infometrics as im
        >>> evaluator = im.Evaluator(2)
        >>> evaluator.update([0, 1, 1], [0.5, 0.5, 0.0])
        >>> report = evaluator.report()
        >>> report.cross_entropy, report.n_infinite, round(report.finite_cross_entropy, 4)
        (inf, 1, 0.6931)
        >>> report.to_dict()["cross_entropy"] is None
        True
    """

    n: int
    n_invalid: int
    n_infinite: int
    cross_entropy: float
    finite_cross_entropy: float
    confusion: ConfusionMatrix

    @property
    def perplexity(self) -> float:
        """The exponential of `cross_entropy`."""
        return perplexity_of(self.cross_entropy)

    @property
    def ni(self) -> float:
        """I(T;Y) / H(T) of the matrix."""
        return self.confusion.ni

    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON values: one that is not finite is None.

        Past 2,048 classes `counts` is None, and `cells` lists `[row, column, count]` instead.
        """
        matrix = self.confusion
        figures = {
            "n": self.n,
            "n_invalid": self.n_invalid,
            "n_infinite": self.n_infinite,
            "cross_entropy": self.cross_entropy,
            "finite_cross_entropy": self.finite_cross_entropy,
            "perplexity": self.perplexity,
            "ni": self.ni,
            "accuracy": matrix.accuracy,
            "error_rate": matrix.error_rate,
            "reject_rate": matrix.reject_rate,
        }
        result: dict[str, Any] = {name: _finite(figure) for name, figure in figures.items()}
        result["labels"] = list(matrix.labels)
        if len(result["labels"]) <= _MOST_DENSE_CLASSES:
            counts = matrix.counts
            rows = counts.tolist()
            result["counts"] = rows if np.isfinite(counts).all() else [[*map(_finite, row)] for row in rows]
        else:
            cells = zip(*(part.tolist() for part in matrix._table.cells()), strict=True)
            result["counts"] = None
            result["cells"] = [[row, column, _finite(count)] for row, column, count in cells]
        return result

    def __repr__(self) -> str:
        return (
            f"Report(n={self.n}, n_invalid={self.n_invalid}, n_infinite={self.n_infinite}, "
            f"cross_entropy={self.cross_entropy:.6g}, ni={self.ni:.6g}, "
            f"error_rate={self.confusion.error_rate:.6g}, reject_rate={self.confusion.reject_rate:.6g})"
        )


def _finite(figure: float) -> float | None:
    return figure if math.isfinite(figure) else None
