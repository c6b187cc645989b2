"""The plots of a page. Importing this needs matplotlib."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from ... import ConfusionMatrix, plot, reject_curve
from ..log.rows import Predictions
from .page import Plot
from .summary import Segment


def confusion(matrix: ConfusionMatrix) -> Plot:
    margin = 0.06 * min(24, max(len(str(label)) for label in matrix.labels))
    inches = (6 + margin, 4.8 + 0.7 * margin)
    return Plot(
        "The confusion matrix with its reject column", lambda ax: plot.confusion(matrix, ax=ax), inches
    )


def reject_curves(rows: Predictions, rows_in_all: int, classes: int, from_logits: bool) -> list[Plot]:
    """One plot, or none where the rows allow no curve."""
    title = "Rejecting the least confident"
    if rows.scores is not None:
        title += ", deciding by the highest score" if rows.decisions is not None else ""
    elif rows.confidences is None or rows.decisions is None:
        return []
    elif (rows.decisions == classes).any():
        title += " of the accepted rows"
        rows_in_all -= int(np.count_nonzero(rows.decisions == classes))
        rows = rows.take(np.flatnonzero(rows.decisions != classes))
    if len(np.unique(rows.truth)) < 2:
        return []
    if len(rows.truth) < rows_in_all:
        title += f"\n(a random sample of {len(rows.truth):,} rows)"
    curve = reject_curve(
        rows.truth,
        rows.evidence,
        labels=range(classes),
        y_pred=rows.decisions if rows.scores is None else None,
        from_logits=from_logits and rows.scores is not None,
        sample_weight=rows.weights,
    )

    def draw(ax: Any) -> None:
        plot.reject_curve(curve, ax=ax).set_title(title, fontsize="medium")

    return [Plot("NI and selective risk against reject rate", draw)]


def over_time(segments: Sequence[Segment]) -> Plot:
    def draw(ax: Any) -> None:
        times = [datetime.fromisoformat(segment.period or "") for segment in segments]
        for name, member in (("NI", "ni"), ("error rate", "error_rate"), ("reject rate", "reject_rate")):
            values = [getattr(segment.report.confusion, member) for segment in segments]
            ax.plot(times, values, marker="." if len(times) < 100 else "", label=name)
        ax.set(xlabel="period (UTC)", ylim=(0, None))
        ax.legend(fontsize="small")

    return Plot("NI, error rate and reject rate by period", draw, (11, 3.2))
