"""Figures with their intervals: over time, and as the changes from one model to another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from infometrics._base.estimate import Estimate
from infometrics.plot import _style as style

_MOST_WITH_BARS = 40


def draw_periods(periods: Mapping[datetime, Mapping[str, Any]], ax: Any) -> None:
    """Each period has its start and its figures."""
    times, each = list(periods), list(periods.values())
    has_labels = any(figures["n"] for figures in each)
    lines = [("NI", "ni", style.BLUE), ("error rate", "error_rate", style.VERMILION)]
    lines.append(("reject rate", "reject_rate", style.GREEN))
    if not has_labels:
        lines = [("expected error rate", "expected_error_rate", style.VERMILION)]
    if any(figures["labelled_share"] < 1 for figures in each):
        lines.append(("reject rate of all decisions", "decided_reject_rate", style.GREY))
    for title, name, colour in lines:
        values = [figures[name] for figures in each]
        if np.isnan(values).all():
            continue
        ax.plot(times, values, marker="." if len(times) < 100 else "", color=colour, label=title)
        if f"{name}_interval" in each[0]:
            _draw_band(times, [figures[f"{name}_interval"] for figures in each], colour, ax)
    ax.set(xlabel="period (UTC)", ylim=(0, None))
    ax.set_title("By period, with 95% intervals" if has_labels else "By period", fontsize="medium")
    ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def _draw_band(times: Sequence[datetime], intervals: Sequence[Any], colour: str, ax: Any) -> None:
    low, high = np.array(intervals).T
    ax.fill_between(times, low, high, color=colour, alpha=0.15, linewidth=0)
    if len(times) <= _MOST_WITH_BARS:
        ax.vlines(times, low, high, color=colour, alpha=0.5, linewidth=1)


def draw_changes(changes: Mapping[str, Estimate], first: Any) -> None:
    """Each on axes of its own in place of the `first`, since nats and shares do not compare."""
    figure = first.figure
    first.remove()
    axes = figure.subplots(1, len(changes), squeeze=False)[0]
    for ax, (title, change) in zip(axes, changes.items(), strict=True):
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
