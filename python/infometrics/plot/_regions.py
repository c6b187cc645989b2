"""Class densities over a design's regions."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from infometrics.densities._mixture import REJECT, call
from infometrics.plot._style import GREY, add_legend, class_colours, set_summary

if TYPE_CHECKING:
    from infometrics.densities import Design

_MOST_IN_LEGEND = 6
_POINTS = 1500


def draw_regions(design: Design, ax: Axes) -> None:
    mixture = design._mixture
    classes = len(mixture.priors)
    colours = class_colours(classes)
    bulk = np.array([call(each, "ppf", np.array([0.002, 0.1, 0.9, 0.998])) for each in mixture.distributions])
    reach = 2 * (bulk[:, 2].max() - bulk[:, 1].min())
    # Heavy tails and boundaries far out in them would squeeze the rest into a line.
    farthest = (bulk[:, 1].min() - reach, bulk[:, 2].max() + reach)
    shown = [
        *np.clip(bulk.ravel(), *farthest),
        *(x for x in design.boundaries if farthest[0] < x < farthest[1]),
    ]
    margin = 0.05 * (max(shown) - min(shown))
    x = np.linspace(min(shown) - margin, max(shown) + margin, _POINTS)

    entries: list[tuple[Artist, str]] = []
    for index, (each, prior) in enumerate(zip(mixture.distributions, mixture.priors, strict=True)):
        (line,) = ax.plot(
            x, call(each, "pdf", x), color=colours[index], linewidth=1.8 if classes <= 10 else 0.7
        )
        if classes <= _MOST_IN_LEGEND:
            entries.append((line, f"class {index}, prior {prior:.4g}"))

    spans: dict[int, Artist] = {}
    edges = np.clip([-np.inf, *design.boundaries, np.inf], x[0], x[-1])
    for decision, (start, end) in zip(design.decisions, pairwise(edges), strict=True):
        if start < end and decision == REJECT:
            spans[decision] = ax.axvspan(
                start, end, facecolor="none", edgecolor=GREY, hatch="///", alpha=0.5, lw=0
            )
        elif start < end:
            spans[decision] = ax.axvspan(start, end, color=colours[decision], alpha=0.15, lw=0)
    if classes <= _MOST_IN_LEGEND:
        entries += [(spans[index], f"decide {index}") for index in range(classes) if index in spans]
    if REJECT in spans:
        entries.append((spans[REJECT], "reject"))
    if entries:
        add_legend(ax, entries)
    ax.set(xlim=(x[0], x[-1]), ylim=(0, None), xlabel="x", ylabel="density within the class")
    set_summary(ax, design.confusion, with_total=False)
