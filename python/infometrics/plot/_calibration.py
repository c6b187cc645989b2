"""The two pictures of a decomposition."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from infometrics._base.intervals.shares import share_interval
from infometrics._calibration import Decomposition
from infometrics.plot._style import BLUE, GREY, VERMILION, amount, literal, short_names

_BINS = 15
_BAR_COLOURS = (GREY, BLUE, VERMILION, "#009e73")


def draw_reliability(found: Decomposition, ax: Axes, names: Sequence[object] | None = None) -> None:
    """`names` stand in for the labels."""
    labels = found.confusion.labels
    # With two classes the highest probability would hide the rarer one, which is seldom the highest.
    label = labels[1] if len(labels) == 2 and found._found.kept is not None else None
    confidence, accuracy, weight, rows, error = found._binned(_BINS, label)
    used, middles = weight > 0, (np.arange(_BINS) + 0.5) / _BINS
    if label is None:
        xlabel, ylabel = "confidence (highest probability)", "accuracy"
        # The highest of K probabilities is at least 1 / K, so the bins below that stay out of the picture.
        first = min(int(used.argmax()), _BINS // len(labels))
    else:
        name = short_names(labels if names is None else names)[1]
        xlabel, ylabel, first = f"probability of class {name}", f"share of class {name}", 0
    ax.plot([0, 1], [0, 1], color="black", linewidth=1, linestyle="--", label="calibrated")
    ax.plot(confidence[used], accuracy[used], "o-", color=BLUE, clip_on=False, label="found in a bin")
    low, high = zip(*map(share_interval, accuracy[used], rows[used]), strict=True)
    ax.vlines(confidence[used], low, high, color=BLUE, alpha=0.45, linewidth=3, label="95% interval")
    shares = weight / weight.sum()
    ax.bar(middles, shares, 0.92 / _BINS, color=GREY, alpha=0.25, zorder=0, label="share of the rows")
    ax.set(xlim=(first / _BINS, 1), ylim=(0, 1), xlabel=xlabel, ylabel=ylabel)
    literal([ax.xaxis.label, ax.yaxis.label])
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    whose = "" if label is None else " for this class"
    ax.set_title(f"ECE {error:.2%}{whose} in {_BINS} bins   n = {amount(found._n)}", fontsize="medium")
    # A rare class has nearly all its rows in the first bin, whose bar then fills the left corner.
    ax.legend(fontsize="small", loc="upper left" if label is None else "upper center")


def draw_account(found: Decomposition, ax: Axes) -> None:
    names, nats = zip(*found._account(), strict=True)
    ax.barh(range(len(nats)), nats, 0.62, color=_BAR_COLOURS, tick_label=names)
    for place, figure in enumerate(nats):
        text = f"{figure:z.3f} ({found._share(figure)})"
        ax.annotate(text, (max(figure, 0), place), (4, 0), textcoords="offset points", va="center")
    low, high = min(0, *nats), max(0, *nats)
    span = (high - low) or 1
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlim=(1.05 * low, high + 0.36 * span), ylim=(len(nats) - 0.5, -0.5))
    ax.set_xlabel("nats (separate estimates, which need not add up)")
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    matrix = found.confusion
    rates = f"errors {100 * matrix.error_rate:.3g}%   rejects {100 * matrix.reject_rate:.3g}%"
    ax.set_title(f"{found._basis()}\n{rates}", fontsize="medium")
