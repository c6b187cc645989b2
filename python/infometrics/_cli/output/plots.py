"""The plots of a page. Importing this needs matplotlib."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from ... import ConfusionMatrix, Decomposition, Estimate, plot, reject_curve
from ...plot import _style as style
from ...plot._calibration import draw_reliability
from ...plot._matrix import MOST_WITH_COUNTS
from ..log.findings import Findings, Segment
from ..log.log import Log
from ..log.rows import Predictions
from ..log.sampling import Reservoir
from .document import Part
from .matrix_tables import worst_confusions
from .page import Plot

_GREEN = "#009e73"
_MOST_WITH_BARS = 40


def of_log(log: Log, found: Findings, sample: Reservoir) -> list[Plot]:
    drawn, labels = [], log.classes.labels
    if rows := sample.rows:
        mark = ("the rule" if log.decider else "as logged", found.report.confusion)
        own = None if rows.decisions is None else mark
        drawn += reject_curves(rows, sample.rows_seen, len(labels), log.options.logits, own)
    if found.calibration:
        drawn.append(reliability(found.calibration, labels))
    if len(found.periods) > 1:
        drawn.append(over_time(found.periods, has_labels=bool(found.report.n)))
    return drawn


def confusion(matrix: ConfusionMatrix, whose: str = "") -> Plot:
    def draw(ax: Any) -> None:
        plot.confusion(matrix, ax=ax)
        ax.set_title(f"{whose}\n{ax.get_title()}".lstrip(), fontsize="medium")

    margin = 0.06 * min(24, max(len(str(label)) for label in matrix.labels))
    return Plot("The confusion matrix with its reject column", draw, (6 + margin, 4.8 + 0.7 * margin))


def unwritten_counts(matrix: ConfusionMatrix) -> list[Part]:
    """The picture of a large matrix has no room for numbers."""
    return [worst_confusions(matrix)] if len(matrix.labels) > MOST_WITH_COUNTS else []


def reliability(found: Decomposition, labels: Sequence[object]) -> Plot:
    title = "Stated probabilities against the shares that came true"
    return Plot(title, lambda ax: draw_reliability(found, ax, labels), (5.2, 4.8))


def reject_curves(
    rows: Predictions,
    rows_in_all: int,
    classes: int,
    from_logits: bool,
    mark: tuple[str, ConfusionMatrix] | None,
) -> list[Plot]:
    """One plot, or none where the rows allow no curve. `mark` names some decisions, to show beside it."""
    title = "Rejecting the least confident"
    by_confidence = rows.confidences is not None and rows.decisions is not None
    if by_confidence:
        assert rows.confidences is not None
        # Rows that were rejected already are the least confident of all.
        evidence = np.where(rows.decisions == classes, -np.inf, rows.confidences)
    elif rows.scores is not None:
        evidence = rows.scores
        title += ", deciding by the highest score" if rows.decisions is not None else ""
    else:
        return []
    if len(np.unique(rows.truth)) < 2:
        return []
    if len(rows.truth) < rows_in_all:
        title += f"\n(a random sample of {len(rows.truth):,} rows)"
    curve = reject_curve(
        rows.truth,
        evidence,
        labels=range(classes),
        y_pred=rows.decisions if by_confidence else None,
        reject=classes,
        from_logits=from_logits and not by_confidence,
        sample_weight=rows.weights,
    )

    def draw(ax: Any) -> None:
        plot.reject_curve(curve, ax=ax).set_title(title, fontsize="medium")
        if mark:
            name, matrix = mark
            figures = style.summary(matrix.ni, matrix.error_rate, matrix.reject_rate, None)
            heights = np.array([matrix.ni, matrix.selective_risk])
            look = {"color": "black", "markerfacecolor": "none", "markersize": 8, "clip_on": False}
            ax.plot([matrix.reject_rate] * 2, heights, "D", label=f"{name}: {figures}", **look)
            ax.set_ylim(0, max(ax.get_ylim()[1] * 1.06, 1.35 * np.nan_to_num(heights).max()))
            ax.legend(fontsize="small", loc="upper right")

    return [Plot("NI and selective risk against reject rate", draw)]


def over_time(periods: Sequence[Segment], has_labels: bool) -> Plot:
    lines = [("NI", "ni", style.BLUE), ("error rate", "error_rate", style.VERMILION)]
    lines.append(("reject rate", "reject_rate", _GREEN))
    if not has_labels:
        lines = [("expected error rate", "expected_error_rate", style.VERMILION)]
    if any(period.figures["labelled_share"] < 1 for period in periods):
        lines.append(("reject rate of all decisions", "decided_reject_rate", style.GREY))

    def draw(ax: Any) -> None:
        times = [datetime.fromisoformat(period.period or "") for period in periods]
        for title, name, colour in lines:
            values = [period.figures[name] for period in periods]
            if np.isnan(values).all():
                continue
            ax.plot(times, values, marker="." if len(times) < 100 else "", color=colour, label=title)
            if f"{name}_interval" in periods[0].figures:
                low, high = np.array([period.figures[f"{name}_interval"] for period in periods]).T
                ax.fill_between(times, low, high, color=colour, alpha=0.15, linewidth=0)
                if len(times) <= _MOST_WITH_BARS:
                    ax.vlines(times, low, high, color=colour, alpha=0.5, linewidth=1)
        ax.set(xlabel="period (UTC)", ylim=(0, None))
        ax.set_title("By period, with 95% intervals" if has_labels else "By period", fontsize="medium")
        ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))

    return Plot("NI, error rate and reject rate by period", draw, (11, 3.2))


def changes(estimates: dict[str, Estimate]) -> Plot:
    """Each on a scale of its own, since nats and shares do not compare."""

    def draw(first: Any) -> None:
        figure = first.figure
        first.remove()
        for ax, (title, change) in zip(
            figure.subplots(1, len(estimates), squeeze=False)[0], estimates.items(), strict=True
        ):
            ends = np.nan_to_num(change.interval(), nan=change.value)
            reach = 1.25 * float(np.abs(ends).max()) or 0.01
            ax.axvline(0, color="black", linewidth=1, linestyle="--")
            ax.plot(ends, [0, 0], "|-", color=style.BLUE, markersize=10)
            ax.plot(change.value, 0, "o", color=style.BLUE)
            ax.set(xlim=(-reach, reach), yticks=[])
            ax.set_title(title, fontsize="medium")
            ax.locator_params(axis="x", nbins=4)
            if title.endswith("rate"):
                ax.xaxis.set_major_formatter(PercentFormatter(1))
        figure.supxlabel("the candidate less the baseline, with its 95% interval", fontsize="medium")

    return Plot("Each change with its interval", draw, (11, 1.6))
