"""The pictures: what they show, and that they render."""

import io
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("matplotlib", reason="infometrics.plot needs matplotlib")

import infometrics as im
from infometrics import plot
from matplotlib.figure import Figure

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore:.*carries no information", "ignore::DeprecationWarning:matplotlib"
)

# Mathtext that does not parse, and a name that legends would leave out.
AWKWARD = ["$\\nonsense{$", "_a\nb"]


@pytest.fixture
def ax():
    axes = Figure(figsize=(5, 4), dpi=30).subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="png")


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_the_matrix_shows_counts_and_sets_rejects_apart(ax):
    assert plot.confusion(im.ConfusionMatrix([[6, 1, 1], [0, 1, 1]], labels=AWKWARD), ax=ax) is ax
    decided, rejected = ax.images
    assert decided.get_array().tolist() == [[0.75, 0.125], [0, 0.5]]
    assert rejected.get_array().tolist() == [[0.125], [0.5]]
    assert decided.get_extent()[1] < rejected.get_extent()[0]
    assert texts(ax.texts) == ["6", "1", "1", "0", "1", "1"]
    assert texts(ax.get_xticklabels()) == [AWKWARD[0], "_a\\nb", "reject"]
    assert "errors 10%   rejects 20%   n = 10" in ax.get_title()


def test_many_classes_with_long_names_stay_small_and_distinct(ax):
    labels = [f"{'a' * 30}{index}{'z' * 30}" for index in range(20_001)]
    plot.confusion(im.confusion_matrix(labels, labels, labels=labels), ax=ax)
    shown = texts(ax.get_yticklabels())
    assert len(set(shown)) == len(shown) <= 25
    assert max(map(len, shown)) < 35
    assert ax.images[0].get_array().tolist() == np.eye(247).tolist()


def test_the_curve_keeps_its_peak_when_thinned_and_recommends_no_point(ax):
    rng = np.random.default_rng(0)
    p = rng.random(20_000)
    curve = im.reject_curve(rng.random(len(p)) < p, p)
    ni, risk = plot.reject_curve(curve, ax=ax).lines
    assert len(ni.get_xdata()) <= 2001
    assert ni.get_ydata().max() == curve.ni.max()
    assert risk.get_ydata()[0] == curve.selective_risk[0]


def test_a_two_class_rule_shows_its_bands_and_every_row(ax):
    y, scores = [AWKWARD[i] for i in (0, 0, 0, 1, 1, 1)], [-math.inf, 0, 1, 1, 2, math.inf]
    plot.rule(im.fit_rule(y, scores, labels=AWKWARD), y, scores, ax=ax)
    assert [line.get_xdata()[0] for line in ax.lines] == [0.5, 1.5]
    assert [patch.get_data().values.sum() for patch in ax.patches[:2]] == pytest.approx([1, 1])
    assert f"true {AWKWARD[0]}" in texts(ax.get_legend().get_texts())


@pytest.mark.parametrize("kind", ["plain", "per class", "confidence", "costs"])
def test_a_many_class_rule_shows_every_row(ax, kind):
    rng = np.random.default_rng(0)
    p = rng.dirichlet([0.5] * 3, 300)
    y = (rng.random((300, 1)) > p.cumsum(axis=1)).sum(axis=1)
    scores, given = (p.max(axis=1), {"y_pred": p.argmax(axis=1)}) if kind == "confidence" else (p, {})
    rule = im.fit_rule(y, scores, per_class=kind == "per class", **given)
    if kind == "costs":
        rule = im.bayes_rule([[0, 1, 2, 0.5], [3, 0, 1, 0.5], [1, 1, 0, 0.25]])
    plot.rule(rule, y, scores, ax=ax, **given)
    assert sum(patch.get_data().values.sum() for patch in ax.patches if hasattr(patch, "get_data")) == 300
    assert (
        f"NI {im.normalized_information(y, rule.predict(scores, **given), reject=-1):.3f}" in ax.get_title()
    )


def test_constant_scores_can_be_drawn(ax):
    plot.rule(im.fit_rule([0, 1], [3, 3]), [0, 1], [3, 3], ax=ax)
    assert ax.get_xlim()[0] < 3 < ax.get_xlim()[1]


def test_a_design_shows_each_region(ax):
    stats = pytest.importorskip("scipy.stats", reason="infometrics.densities needs SciPy")
    from infometrics import densities

    plot.design(
        densities.evaluate([stats.norm(-1, 2), stats.cauchy(1)], [0.5, 0.5], [-1, 0, 3], [0, -1, 1, 0]), ax=ax
    )
    assert (len(ax.lines), len(ax.patches)) == (2, 4)
    assert texts(ax.get_legend().get_texts())[2:] == ["decide 0", "decide 1", "reject"]


def test_without_axes_a_figure_is_made():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = plot.confusion(im.ConfusionMatrix([[1, 0], [0, 1]])).figure
    assert pyplot.fignum_exists(figure.number)
    pyplot.close(figure)


def test_the_wrong_kind_of_argument_is_named():
    with pytest.raises(TypeError, match="cm must be a ConfusionMatrix, not list"):
        plot.confusion([[1, 0], [0, 1]])


@pytest.mark.parametrize("weights", [None, [1e-3] * 50, [1, 1e-12] * 25])
def test_two_classes_show_the_second_ones_probability_with_intervals(ax, weights):
    y_true, y_score = [AWKWARD[1]] * 38 + [AWKWARD[0]] * 12, [0.02] * 30 + [0.3] * 20
    plot.reliability(im.decompose(y_true, y_score, labels=AWKWARD[::-1], sample_weight=weights), ax=ax)
    assert ax.lines[1].get_xydata() == pytest.approx(np.array([[0.02, 0], [0.3, 0.6]]))
    assert (ax.get_xlim(), ax.get_xlabel()) == ((0, 1), f"probability of class {AWKWARD[0]}")
    ends = [segment[:, 1] for segment in ax.collections[0].get_segments()]
    binomtest, rows = pytest.importorskip("scipy.stats").binomtest, 5 if weights and weights[0] == 1 else 10
    want = [
        binomtest(*bin).proportion_ci(method="wilsoncc") for bin in ((0, 3 * rows), (rows * 6 // 5, 2 * rows))
    ]
    np.testing.assert_allclose(ends, want, atol=1e-4)


def test_a_decomposition_that_was_stored_without_scores_is_drawn_by_confidence(ax):
    plot.reliability(
        pickle.loads((Path(__file__).parents[1] / "golden/decomposition_v1.pickle").read_bytes()), ax=ax
    )
    assert (ax.lines[1].get_xydata().tolist(), ax.get_ylabel()) == ([[0.75, 0.75]], "accuracy")


def test_the_reliability_picture_shows_the_table(ax):
    found = im.decompose([0, 1, 1, 1] * 5, ([[0, 1, 0]] * 2 + [[0.25, 0.75, 0]] * 2) * 5, clip=0.01)
    assert plot.reliability(found, ax=ax) is ax
    assert ax.lines[1].get_xydata().tolist() == [[0.75, 1], [1, 0.5]]
    assert [bar.get_height() for bar in ax.patches if bar.get_height()] == [0.5, 0.5]
    assert "ECE 37.50%" in ax.get_title()


@pytest.mark.parametrize("y_true", [[0, 1, 0, 1, 1, 0] * 2, [1] * 12])
def test_the_account_has_a_bar_for_each_figure_even_if_negative(ax, y_true):
    found = im.decompose(y_true, np.linspace(0.4, 0.6, 12))
    assert plot.decomposition(found, ax=ax) is ax
    figures = [
        found.target_entropy,
        found.score_information,
        found.calibration_loss,
        found.decision_information,
    ]
    assert [bar.get_width() for bar in ax.patches] == figures
    assert ax.get_xlim()[0] <= min(figures) < 0 <= max(figures) < ax.get_xlim()[1]


def test_an_expected_matrix_is_drawn_with_its_caveat(ax):
    assert "calibration" in plot.confusion(im.expected_confusion([0.25, 0.75]), ax=ax).get_title()
