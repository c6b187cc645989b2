"""Histograms of scores, with what a rule makes of them."""

from __future__ import annotations

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import NDArray

from infometrics._inputs.entries import Floats
from infometrics._rules import DecisionRule
from infometrics._rules.policies import Bands, Confidence, PerClass
from infometrics._rules.rows import FittingRows
from infometrics.plot._style import BLUE, GREY, VERMILION, add_legend, set_summary, short_names

_BINS = 60


def draw_scores(rule: DecisionRule, rows: FittingRows, ax: Axes) -> None:
    policy, evidence = rule._policy, rows.evidence
    columns = policy.decide(evidence)
    score = evidence.score
    if isinstance(policy, PerClass):
        assert evidence.probabilities is not None
        score = policy.choose(evidence.probabilities)[1]
    edges = _bin_edges(score, policy.thresholds)
    # Infinite scores and far outliers are counted in the outermost bins.
    score = np.clip(score, edges[0], edges[-1])
    entries: list[tuple[Artist, str]] = []

    def histogram(among: NDArray[np.bool_], name: str, colour: str, *, as_share: bool = False) -> None:
        heights = np.histogram(
            score[among], edges, weights=None if rows.weights is None else rows.weights[among]
        )[0]
        if heights.any():
            heights = heights / heights.sum() if as_share else heights
            steps = ax.stairs(
                heights, edges, fill=True, facecolor=(colour + "55"), edgecolor=colour, linewidth=1.2
            )
            entries.append((steps, name))

    def reject_band(start: float, end: float, name: str) -> None:
        start, end = np.clip([start, end], edges[0], edges[-1])
        if start < end:
            entries.append((ax.axvspan(start, end, color=GREY, alpha=0.2, linewidth=0, zorder=0), name))

    def threshold(at: float, name: str) -> None:
        if np.isfinite(at):
            entries.append((ax.axvline(at, color="black", linewidth=1, linestyle="--"), name))

    if isinstance(policy, Bands):
        first, second = short_names(rule.labels)
        histogram(rows.truth == 0, f"true {first}", BLUE, as_share=True)
        histogram(rows.truth == 1, f"true {second}", VERMILION, as_share=True)
        threshold(policy.low, f"decide {first} below {policy.low:.4g}")
        reject_band(policy.low, policy.high, "reject")
        threshold(policy.high, f"decide {second} from {policy.high:.4g}")
        ax.set(xlabel="score", ylabel="share of the true class")
    else:
        # With one threshold the band shows what is rejected. Otherwise the rejects are a third histogram.
        decided = evidence.decisions if isinstance(policy, Confidence) else columns
        assert decided is not None
        rejected = decided == evidence.classes
        histogram(decided == rows.truth, "right", BLUE)
        histogram((decided != rows.truth) & ~rejected, "wrong", VERMILION)
        histogram(rejected, "rejected", GREY)
        if isinstance(policy, Confidence):
            reject_band(-np.inf, policy.threshold, "reject")
            threshold(policy.threshold, f"accept from {policy.threshold:.4g}")
        elif finite := [at for at in policy.thresholds if np.isfinite(at)]:
            (marks,) = ax.plot(
                finite, [0.98] * len(finite), "kv", markersize=4, transform=ax.get_xaxis_transform()
            )
            entries.append((marks, "a class's threshold"))
        ax.set(xlabel="confidence", ylabel="rows" if rows.weights is None else "weight")
    # Scores pile up at the ends of their range, which would flatten the middle, where the thresholds are.
    ax.set_yscale("log")
    ax.set_xlim(edges[0], edges[-1])
    add_legend(ax, entries)
    set_summary(ax, rows.confusion(columns, rule._reader.labels))


def _bin_edges(score: Floats, thresholds: tuple[float, ...]) -> Floats:
    """Even bins over all but the far outliers, and over the thresholds."""
    finite = score[np.isfinite(score)]
    shown = [at for at in thresholds if np.isfinite(at)]
    if finite.size:
        low, high = np.quantile(finite, [0.01, 0.99], method="nearest").tolist()
        shown += [max(finite.min(), low - 2 * (high - low)), min(finite.max(), high + 2 * (high - low))]
    start, end = np.clip([min(shown, default=0.0), max(shown, default=0.0)], -1e300, 1e300)
    padding = max(0.5, abs(start) / 2) if end - start <= 1e-12 * abs(start) else 0
    return np.linspace(start - padding, end + padding, _BINS + 1)
