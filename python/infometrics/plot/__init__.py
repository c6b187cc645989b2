"""Pictures of confusion matrices, reject curves, rules, designs and decompositions.

Each function draws on `ax`, or on a new figure, and returns the axes.

Class names are drawn as plain text, and long ones are shortened.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from infometrics._base.extras import needs_extra
from infometrics._calibration import Decomposition
from infometrics._metrics.matrix import ConfusionMatrix
from infometrics._rules import DecisionRule, RejectCurve
from infometrics._rules.rows import Sample

with needs_extra("plot"):
    from matplotlib.axes import Axes
    from matplotlib.ticker import PercentFormatter

    from infometrics.plot import _style as style
    from infometrics.plot._calibration import draw_account, draw_reliability
    from infometrics.plot._matrix import draw_matrix
    from infometrics.plot._regions import draw_regions
    from infometrics.plot._scores import draw_scores

if TYPE_CHECKING:
    from infometrics.densities import Design

__all__ = ["confusion", "decomposition", "design", "reject_curve", "reliability", "rule"]

_MOST_CURVE_POINTS = 2000


def confusion(cm: ConfusionMatrix, *, ax: Axes | None = None) -> Axes:
    """The matrix, shaded by each cell's share of its true class, with the reject column set apart.

    Counts are written in up to 12 classes. Beyond 250 classes, neighbouring ones share a cell.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import plot
        >>> ax = plot.confusion(im.ConfusionMatrix([[8, 1, 1], [0, 9, 1]], labels=["ok", "fraud"]))
        >>> ax.figure.savefig("matrix.png")
    """
    _expect("cm", cm, ConfusionMatrix)
    if not cm.labels:
        raise ValueError("cm has no classes, so there is nothing to draw")
    return draw_matrix(cm, ax)


def reject_curve(curve: RejectCurve, *, ax: Axes | None = None) -> Axes:
    """NI and selective risk against reject rate.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import plot
        >>> ax = plot.reject_curve(im.reject_curve([0, 1, 0, 1], [0.05, 0.9, 0.2, 0.4]))
        >>> ax.figure.savefig("curve.png")

    See Also:
        - [`infometrics.reject_curve`][]: Computes the curve.
    """
    _expect("curve", curve, RejectCurve)
    ax = style.axes_or_new(ax)
    peak = int(np.nan_to_num(curve.ni).argmax())
    evenly = np.linspace(0, curve.reject_rate[-1], _MOST_CURVE_POINTS)
    shown = np.union1d(np.searchsorted(curve.reject_rate, evenly), [peak])
    if len(curve.ni) <= _MOST_CURVE_POINTS:
        shown = np.arange(len(curve.ni))
    rates, marker = curve.reject_rate[shown], "." if len(shown) < 50 else ""
    ax.plot(rates, curve.ni[shown], color=style.BLUE, marker=marker, label="NI")
    risk_label = f"selective risk (AURC {curve.aurc:.3g})"
    ax.plot(rates, curve.selective_risk[shown], color=style.VERMILION, marker=marker, label=risk_label)
    ax.set(xlim=(0, 1), ylim=(0, 1.25 * ax.get_ylim()[1]))
    ax.set(xlabel=f"reject rate (n = {style.amount(curve._total)})", ylabel="NI, selective risk")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_yticks([tick for tick in ax.get_yticks() if tick <= min(1.001, ax.get_ylim()[1])])
    ax.legend(fontsize="small", loc="upper right")
    return ax


def rule(
    rule: DecisionRule,
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    y_pred: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Histograms of the scores with the rule's bands, and in the title its figures on these rows.

    Two classes are drawn one histogram each. More are drawn by confidence, as right and wrong decisions.
    The counts are on a log scale. Pass `y_pred` if the rule was fitted with it.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import plot
        >>> y_true, y_score = [0] * 50 + [1] * 50, list(range(100))
        >>> ax = plot.rule(im.fit_rule(y_true, y_score), y_true, y_score)
        >>> ax.figure.savefig("rule.png")
    """
    _expect("rule", rule, DecisionRule)
    rows = Sample(y_true, y_score, y_pred, sample_weight).read(
        rule._reader, with_probabilities=rule._needs_probabilities
    )
    ax = style.axes_or_new(ax)
    draw_scores(rule, rows, ax)
    return ax


def design(design: Design, *, ax: Axes | None = None) -> Axes:
    """Each class's density over the regions of a design from `infometrics.densities`.

    Examples:
        >>> from scipy.stats import norm
        >>> from infometrics import densities, plot
        >>> ax = plot.design(densities.evaluate([norm(-1), norm(1)], [0.5, 0.5], [0], [0, 1]))
        >>> ax.figure.savefig("design.png")
    """
    from infometrics.densities import Design  # only now, since it needs SciPy

    _expect("design", design, Design)
    ax = style.axes_or_new(ax)
    draw_regions(design, ax)
    return ax


def reliability(decomposition: Decomposition, *, ax: Axes | None = None) -> Axes:
    """Stated probabilities against the shares that came true, in 15 equal bins, with 95% intervals.

    With two classes it shows the second class's probability, and with more the highest. A point below the
    diagonal marks a probability that is too high, and grey bars give the share of the rows in each bin. The
    intervals are Wilson's, and allow for weights. The scores are drawn as they are, before calibration.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import plot
        >>> ax = plot.reliability(im.decompose([0, 1, 1, 0] * 10, [0.1, 0.7, 0.9, 0.9] * 10))
        >>> ax.figure.savefig("reliability.png")

    See Also:
        - [`infometrics.Decomposition.reliability`][]: The table that is drawn.
    """
    _expect("decomposition", decomposition, Decomposition)
    ax = style.axes_or_new(ax, (5.2, 4.8))
    draw_reliability(decomposition, ax)
    return ax


def decomposition(decomposition: Decomposition, *, ax: Axes | None = None) -> Axes:
    """A bar for each line of the printed account, in nats and as a share of what there is to know.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import plot
        >>> ax = plot.decomposition(im.decompose([0, 1, 1, 0] * 10, [0.1, 0.7, 0.9, 0.9] * 10))
        >>> ax.figure.savefig("decomposition.png")

    See Also:
        - [`infometrics.decompose`][]: Computes the figures.
    """
    _expect("decomposition", decomposition, Decomposition)
    ax = style.axes_or_new(ax, (7.5, 3.2))
    draw_account(decomposition, ax)
    return ax


def _expect(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
