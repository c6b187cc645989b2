"""The two pictures of a decomposition."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from infometrics._calibration import Decomposition
from infometrics._plot.style import BLUE, GREY, VERMILION, amount

_BINS = 15
_BAR_COLOURS = (GREY, BLUE, VERMILION, "#009e73")


def draw_reliability(found: Decomposition, ax: Axes) -> None:
    confidence, accuracy, weight = found.reliability(_BINS)
    used, middles = weight > 0, (np.arange(_BINS) + 0.5) / _BINS
    ax.plot([0, 1], [0, 1], color="black", linewidth=1, linestyle="--", label="calibrated")
    ax.plot(confidence[used], accuracy[used], "o-", color=BLUE, clip_on=False, label="accuracy in a bin")
    ax.vlines(confidence[used], accuracy[used], confidence[used], color=VERMILION, label="gap")
    shares = weight / weight.sum()
    ax.bar(middles, shares, 0.92 / _BINS, color=GREY, alpha=0.25, zorder=0, label="share of the rows")
    # The highest of K probabilities is at least 1 / K, so the bins below that stay out of the picture.
    first = min(int(used.argmax()), _BINS // len(found.confusion.labels))
    ax.set(xlim=(first / _BINS, 1), ylim=(0, 1), xlabel="confidence (highest probability)", ylabel="accuracy")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_title(f"ECE {found.ece(_BINS):.2%} in {_BINS} bins   n = {amount(found._n)}", fontsize="medium")
    ax.legend(fontsize="small", loc="upper left")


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
