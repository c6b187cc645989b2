"""Which plots a page has. Importing this needs matplotlib."""

import math
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from ... import ComparisonReport, ConfusionMatrix, plot, reject_curve
from ..._figures.predictions import Predictions
from ..._figures.sampling import Reservoir
from ...plot._calibration import draw_reliability
from ...plot._estimates import draw_changes, draw_periods
from ...plot._matrix import MOST_WITH_COUNTS, mark_on_curve
from ..log.log import Log
from ..log.totals import Findings
from ..log.tuning import Tuning, has_known_scale
from .document import Part
from .matrix_tables import worst_confusions
from .page import Plot
from .segment_tables import TITLES


def of_log(log: Log, found: Findings, sample: Reservoir) -> list[Plot]:
    drawn = []
    if rows := sample.rows:
        whose = "" if rows.decisions is None else "the rule" if log.decider else "as logged"
        drawn += _reject_curves(rows, sample.rows_seen, found.report.confusion, whose)
    if calibration := found.calibration:
        title = "Stated probabilities against the shares that came true"
        drawn.append(
            Plot(title, lambda ax: draw_reliability(calibration, ax, log.classes.labels), (5.2, 4.8))
        )
    if len(found.periods) > 1:
        periods = {datetime.fromisoformat(str(each.period)): each.figures for each in found.periods}
        drawn.append(
            Plot("NI, error rate and reject rate by period", partial(draw_periods, periods), (11, 3.2))
        )
    return drawn


def of_tuning(tuning: Tuning) -> list[Plot]:
    rows, matrix = tuning.rows, tuning.matrices["fitted"]
    rule = Plot("The scores and the rule", lambda ax: plot.rule(tuning.rule, **tuning.arguments, ax=ax))
    has_curve = rows.scores is None or has_known_scale(rows)
    curves = _reject_curves(rows, len(rows), matrix, "the rule") if has_curve else []
    return [rule, confusion(matrix), *curves]


def of_comparison(report: ComparisonReport) -> list[Plot]:
    changes = {title: getattr(report, name) for name, title in TITLES.items()}
    changes = {title: change for title, change in changes.items() if math.isfinite(change.value)}
    if not changes:
        return []
    matrices = [confusion(getattr(report, model).confusion, model) for model in ("baseline", "candidate")]
    return [Plot("Each change with its interval", partial(draw_changes, changes), (11, 1.6)), *matrices]


def confusion(matrix: ConfusionMatrix, whose: str = "") -> Plot:
    def draw(ax: Any) -> None:
        plot.confusion(matrix, ax=ax)
        ax.set_title(f"{whose}\n{ax.get_title()}".lstrip(), fontsize="medium")

    margin = 0.06 * min(24, max(len(str(label)) for label in matrix.labels))
    return Plot("The confusion matrix with its reject column", draw, (6 + margin, 4.8 + 0.7 * margin))


def unwritten_counts(matrix: ConfusionMatrix) -> list[Part]:
    """The picture of a large matrix has no room for numbers."""
    return [worst_confusions(matrix)] if len(matrix.labels) > MOST_WITH_COUNTS else []


def _reject_curves(rows: Predictions, rows_in_all: int, matrix: ConfusionMatrix, whose: str) -> list[Plot]:
    """One plot, or none where the rows allow no curve. The matrix is marked on it if `whose` names it."""
    title, classes = "Rejecting the least confident", len(matrix.labels)
    given: dict[str, Any] = {"y_score": rows.scores, "from_logits": rows.from_logits}
    if rows.confidences is not None and rows.decisions is not None:
        given = {
            "y_score": np.where(rows.decisions == classes, -np.inf, rows.confidences),
            "y_pred": rows.decisions,
        }
    elif rows.decisions is not None:
        title += ", deciding by the highest score"
    if given["y_score"] is None or len(np.unique(rows.truth)) < 2:
        return []
    if len(rows) < rows_in_all:
        title += f"\n(a random sample of {len(rows):,} rows)"
    curve = reject_curve(
        rows.truth, **given, labels=range(classes), reject=classes, sample_weight=rows.weights
    )

    def draw(ax: Any) -> None:
        plot.reject_curve(curve, ax=ax).set_title(title, fontsize="medium")
        if whose:
            mark_on_curve(matrix, whose, ax)

    return [Plot("NI and selective risk against reject rate", draw)]
