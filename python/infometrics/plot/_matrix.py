"""The confusion matrix, with its reject column set apart."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from infometrics._inputs.entries import Floats
from infometrics._metrics.matrix import ConfusionMatrix
from infometrics.plot._style import GREY, amount, axes_or_new, literal, set_summary, short_names, summary

MOST_WITH_COUNTS = 12
_MOST_NAMED = 25
# More classes than this share cells, as a picture has no more pixels for them.
_MOST_CELLS = 250


def draw_matrix(matrix: ConfusionMatrix, ax: Axes | None) -> Axes:
    classes = len(matrix.labels)
    names = short_names(matrix.labels)
    margin = 0.07 * max(map(len, names), default=0)
    side = min(7.0, 3.6 + 0.3 * classes)
    ax = axes_or_new(ax, (side + margin + 1.4, side + 0.7 * margin))

    group = max(1, math.ceil(classes / _MOST_CELLS))
    counts = _grouped_counts(matrix, group)
    supports = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(supports > 0, supports, 1)

    # A square root makes the small shares, where the errors are, visible.
    norm = PowerNorm(0.5, vmin=0, vmax=1)
    edge, drawn = classes - 0.5, len(counts) * group - 0.5
    reject_start, reject_width = edge + max(0.15, classes / 40), max(1, classes / 25)
    reject_middle = reject_start + reject_width / 2
    blocks = [(shares[:, :-1], -0.5, drawn), (shares[:, -1:], reject_start, reject_start + reject_width)]
    for block, left, right in blocks:
        image = ax.imshow(
            block, "Blues", norm, aspect="auto", interpolation="nearest", extent=(left, right, drawn, -0.5)
        )
        width = min(right - left, classes)
        ax.add_patch(Rectangle((left, -0.5), width, classes, fill=False, edgecolor=GREY, clip_on=False))
    ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1), label="share of the true class", aspect=30)

    if classes <= MOST_WITH_COUNTS:
        size = "medium" if classes <= 5 else "x-small"
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.4 else "black" if count else GREY
            x = reject_middle if column == classes else column
            ax.text(x, row, amount(count), ha="center", va="center", color=colour, fontsize=size)

    named = range(0, classes, math.ceil(classes / _MOST_NAMED))
    shown = [names[index] for index in named]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    crowded = max(map(len, shown)) * len(shown) > 40 or classes > MOST_WITH_COUNTS
    ax.set_xticks([*named, reject_middle], [*shown, "reject"], **(slant if crowded else {}))
    ax.set_yticks(named, shown)
    literal([*ax.get_xticklabels(), *ax.get_yticklabels()])
    ax.get_xticklabels()[-1].set_fontstyle("italic")
    ax.tick_params(length=2, labelsize="small")
    ax.set(
        xlim=(-0.5, reject_start + reject_width), ylim=(edge, -0.5), xlabel="decision", ylabel="true class"
    )
    ax.spines[:].set_visible(False)
    ax.grid(False)
    set_summary(ax, matrix)
    return ax


def _grouped_counts(matrix: ConfusionMatrix, group: int) -> Floats:
    """The counts with each `group` consecutive classes as one, and the reject column last."""
    classes = len(matrix.labels)
    size = math.ceil(classes / group)
    rows, columns, amounts = matrix._table.cells()
    counts = np.zeros((size, size + 1))
    np.add.at(counts, (rows // group, np.where(columns == classes, size, columns // group)), amounts)
    return counts


def mark_on_curve(matrix: ConfusionMatrix, name: str, ax: Axes) -> None:
    """Shows the matrix's NI and selective risk beside a reject curve."""
    label = f"{name}: {summary(matrix.ni, matrix.error_rate, matrix.reject_rate, None)}"
    heights = np.array([matrix.ni, matrix.selective_risk])
    rates = [matrix.reject_rate] * 2
    ax.plot(
        rates, heights, "D", label=label, color="black", markerfacecolor="none", markersize=8, clip_on=False
    )
    ax.set_ylim(0, max(ax.get_ylim()[1] * 1.06, 1.35 * np.nan_to_num(heights).max()))
    ax.legend(fontsize="small", loc="upper right")
