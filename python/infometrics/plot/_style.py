"""Colours and text that the pictures share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text

from infometrics._base.text import printable
from infometrics._metrics.matrix import ConfusionMatrix

# From the Okabe-Ito palette, which readers with colour blindness can tell apart.
BLUE, VERMILION, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#7f7f7f"
_CLASS_COLOURS = (BLUE, VERMILION, GREEN, "#cc79a7", "#e69f00", "#56b4e9")

_LONGEST_NAME = 24


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (7, 4.5)) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only now, since it starts a GUI back end

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def class_colours(classes: int) -> Sequence[Any]:
    if classes <= len(_CLASS_COLOURS):
        return _CLASS_COLOURS
    return [matplotlib.colormaps["turbo"](index / (classes - 1)) for index in range(classes)]


def short_names(labels: Sequence[object]) -> list[str]:
    """One line for each label, cut in the middle if long, and numbered where that makes two alike."""
    names = [printable(label) for label in labels]
    keep = _LONGEST_NAME // 2
    names = [name if len(name) <= _LONGEST_NAME else f"{name[:keep]}…{name[1 - keep :]}" for name in names]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} [{index}]" for index, name in enumerate(names)]


def literal(texts: Sequence[Text]) -> None:
    """Keeps dollar signs and backslashes in class names from being read as mathtext or TeX."""
    for text in texts:
        text.set_parse_math(False)
        text.set_usetex(False)


def add_legend(ax: Axes, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    # Named afterwards, because matplotlib leaves out entries whose names begin with an underscore.
    legend = ax.legend([handle for handle, _ in entries], ["-"] * len(entries), fontsize="small", **options)
    literal(legend.get_texts())
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(name)


def summary(ni: float, error_rate: float, reject_rate: float, total: float | None) -> str:
    """NI, with the figures that it must be read beside."""
    rates = f"NI {ni:.3f}   errors {100 * error_rate:.3g}%   rejects {100 * reject_rate:.3g}%"
    return rates if total is None else f"{rates}   n = {amount(total)}"


def set_summary(ax: Axes, matrix: ConfusionMatrix, *, with_total: bool = True) -> None:
    total = matrix.total if with_total else None
    figures = summary(matrix.ni, matrix.error_rate, matrix.reject_rate, total)
    ax.set_title("\n".join([figures, *matrix._caveats]), fontsize="medium")


def amount(value: float) -> str:
    if value < 1e9 and (value >= 1000 or value == int(value)):
        return f"{value:,.0f}"
    return f"{value:.3g}"
