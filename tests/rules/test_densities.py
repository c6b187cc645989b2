"""Designs from known densities."""

import math
import pickle
import runpy
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest

stats = pytest.importorskip("scipy.stats", reason="infometrics.densities needs SciPy")

from infometrics import densities  # noqa: E402

UNEQUAL = [stats.norm(-1, 2), stats.norm(1, 1)]
SHIFTED = [stats.norm(-1, 1), stats.norm(1, 1)]
OVERLAPPING = [stats.uniform(0, 1), stats.uniform(0.5, 2)]
EVEN = [0.5, 0.5]
ZERO_ONE = [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("distributions", "priors", "costs", "ni", "boundaries", "decisions"),
    [
        (UNEQUAL, EVEN, ZERO_ONE, 0.24532758102560734, [-0.23758391014064134, 3.570917243473975], (0, 1, 0)),
        (
            UNEQUAL,
            EVEN,
            [[0, 1.2, 0.2], [1, 0, 0.6]],
            0.285374126719803,
            [-0.6731116862471628, 0.16201767241751286, 3.1713156609158206, 4.006445019580496],
            (0, -1, 1, -1, 0),
        ),
        (SHIFTED, [0.9, 0.1], ZERO_ONE, 0.25568910584412197, [math.log(9) / 2], (0, 1)),
        (SHIFTED, [0.9999, 0.0001], ZERO_ONE, 0.0001235859600844988, [math.log(9999) / 2], (0, 1)),
    ],
)
def test_bayes_for_gaussians(distributions, priors, costs, ni, boundaries, decisions):
    design = densities.bayes_design(distributions, priors, costs)
    assert design.confusion.ni == pytest.approx(ni, rel=1e-9)
    assert design.boundaries == pytest.approx(boundaries, rel=1e-9)
    assert design.decisions == decisions


@pytest.mark.parametrize(
    ("distributions", "priors", "budget", "ni", "boundaries"),
    [
        (UNEQUAL, EVEN, 0, 0.26028120159112755, [-0.6736149751913761, 4.006948308524709]),
        (
            UNEQUAL,
            EVEN,
            None,
            0.29690760111277115,
            [-1.2376040758910107, -0.07615536907005944, 3.409488702403393, 4.570937409224344],
        ),
        (SHIFTED, [0.9, 0.1], 0, 0.3172601632746337, [0.3674518034738705]),
        (SHIFTED, [0.9999, 0.0001], 0, 0.12521112541218768, [0.600400048928688]),
    ],
)
def test_information_for_gaussians(distributions, priors, budget, ni, boundaries):
    design = densities.mutual_information_design(distributions, priors, max_reject_rate=budget)
    assert design.confusion.ni == pytest.approx(ni, rel=1e-10)
    assert design.boundaries == pytest.approx(boundaries, abs=1e-6)


def test_uniforms_that_overlap():
    design = densities.mutual_information_design(OVERLAPPING, EVEN)
    assert (design.boundaries, design.decisions) == ((0.5, 1), (0, -1, 1))
    assert [design.confusion.ni, design.confusion.reject_rate] == pytest.approx([0.6556390622295665, 0.375])
    matrix = densities.mutual_information_design(OVERLAPPING, EVEN, max_reject_rate=0).confusion
    assert [matrix.ni, matrix.error_rate] == pytest.approx([0.5487949406953986, 0.125], rel=1e-12)
    given = densities.evaluate(OVERLAPPING, EVEN, [0.5], [0, 1])
    assert given.confusion.ni == pytest.approx(0.3112781244591329, rel=1e-12)
    assert densities.bayes_design(OVERLAPPING, EVEN, ZERO_ONE).boundaries == (1,)


def test_uniforms_that_lie_apart_or_nest():
    apart = [stats.uniform(0, 1), stats.uniform(2, 1)]
    for design in (
        densities.mutual_information_design(apart, EVEN),
        densities.bayes_design(apart, EVEN, ZERO_ONE),
    ):
        assert (design.confusion.ni, design.confusion.accuracy, design.boundaries) == (1, 1, (1.5,))
    nested = densities.mutual_information_design([stats.uniform(0, 4), stats.uniform(1, 1)], EVEN)
    assert (nested.boundaries, nested.decisions) == ((1, 2), (0, 1, 0))


def test_uniforms_that_touch_leave_no_sliver():
    touching = [stats.uniform(-1, 1), stats.uniform(0, 1)]
    design = densities.bayes_design(touching, EVEN, [[0, 1, 0.1], [1, 0, 0.1]])
    assert (design.boundaries, design.decisions) == ((0,), (0, 1))


def test_jumps_inside_a_density_are_found():
    steps = [
        stats.rv_histogram((heights, [0, 0.3, 1.1, 1.7, 2]), density=True)
        for heights in ([5, 0, 2, 1], [1, 3, 2, 9])
    ]
    design = densities.bayes_design(steps, EVEN, ZERO_ONE)
    assert design.boundaries == pytest.approx([0.3, 1.1, 1.7], abs=1e-12)
    assert densities.mutual_information_design(steps, EVEN).boundaries == pytest.approx(
        [0.3, 1.1, 1.7], abs=1e-12
    )


def best_pair_of_cuts(distributions, priors, budget, objective, x):
    """Brute force over pairs of points, where the likelihood ratio rises with x."""
    below = np.array([prior * each.cdf(x) for each, prior in zip(distributions, priors, strict=True)])
    low, high = np.triu_indices(len(x))
    priors = np.array(priors)[:, None]
    bands = [below[:, low], priors - below[:, high], below[:, high] - below[:, low]]
    with np.errstate(all="ignore"):
        terms = [np.nansum(band * np.log(band / (priors * band.sum(axis=0))), axis=0) for band in bands]
    values = sum(terms if objective == "ni" else terms[:2]) / -(priors * np.log(priors)).sum()
    return values[bands[2].sum(axis=0) <= budget].max()


@pytest.mark.parametrize("objective", ["ni", "ni_accepted"])
@pytest.mark.parametrize(
    ("distributions", "priors", "budget", "span"),
    [
        (SHIFTED, [0.8, 0.2], 0.1, (-1, 2)),
        (OVERLAPPING, EVEN, 0.3, (0.4, 1.1)),
        ([stats.laplace(0), stats.laplace(1)], [0.3, 0.7], 0.05, (-0.5, 1.5)),
        ([stats.expon(0, 1), stats.expon(0, 4)], [0.99, 0.01], 0.01, (1, 7)),
    ],
)
def test_a_budget_is_kept_and_no_pair_of_cuts_does_better(distributions, priors, budget, span, objective):
    design = densities.mutual_information_design(
        distributions, priors, max_reject_rate=budget, objective=objective
    )
    best = best_pair_of_cuts(distributions, priors, budget, objective, np.linspace(*span, 561))
    assert best - 1e-12 <= getattr(design.confusion, objective) <= best + 2e-3
    assert design.confusion.reject_rate <= budget


def test_under_a_budget_both_sides_are_cut_at_the_same_likelihood_ratios():
    design = densities.mutual_information_design(UNEQUAL, EVEN, max_reject_rate=0.1)
    ratios = UNEQUAL[1].logpdf(design.boundaries) - UNEQUAL[0].logpdf(design.boundaries)
    assert design.decisions == (0, -1, 1, -1, 0)
    assert ratios == pytest.approx(ratios[::-1], abs=1e-9)
    assert 0.1 - 1e-12 < design.confusion.reject_rate <= 0.1


def test_the_place_and_scale_of_the_feature_do_not_matter():
    expected = densities.mutual_information_design(UNEQUAL, EVEN, max_reject_rate=0.1).confusion.ni
    for shift, scale in ((1e6, 1), (0, 1e-9), (0, 1e9)):
        moved = [stats.norm(shift - scale, 2 * scale), stats.norm(shift + scale, scale)]
        matrix = densities.mutual_information_design(moved, EVEN, max_reject_rate=0.1).confusion
        assert matrix.ni == pytest.approx(expected, rel=1e-7)
        assert matrix.reject_rate <= 0.1


def test_three_classes_with_a_reject_band_narrower_than_the_grid():
    costs = np.column_stack([1 - np.eye(3), [0.49999] * 3])
    design = densities.bayes_design([stats.norm(mean) for mean in (-9, 0, 9)], [1 / 3] * 3, costs)
    half = math.log(0.50001 / 0.49999) / 9
    assert design.decisions == (0, -1, 1, -1, 2)
    assert design.boundaries == pytest.approx([-4.5 - half, -4.5 + half, 4.5 - half, 4.5 + half], abs=1e-11)


def test_a_distribution_needs_only_scalar_pdf_cdf_and_ppf():
    class Normal(NormalDist):
        ppf = NormalDist.inv_cdf

    design = densities.mutual_information_design([Normal(-1, 2), Normal(1, 1)], EVEN)
    assert design.confusion.ni == pytest.approx(0.29690760111277115, rel=1e-10)
    assert design.decisions == (0, -1, 1, -1, 0)


def test_evaluate_keeps_tiny_tails_and_predict_follows_the_regions():
    design = densities.evaluate(SHIFTED, EVEN, [0, 19], [0, -1, 1])
    assert design.confusion.counts[0, 1] == pytest.approx(
        0.25 * math.erfc(20 / math.sqrt(2)), rel=1e-12, abs=0
    )
    assert design.predict([-math.inf, -1, 0, 19]).tolist() == [0, 0, -1, 1]
    assert design.predict(3) == -1
    assert pickle.loads(pickle.dumps(design)) == design
    assert "reject_rate=0.5" in repr(design)


def test_the_example_gives_the_minority_s_miss_rates(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/bayes_against_information.py", run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    miss_rates = {row[0]: (row[3], row[8]) for row in rows}
    assert (miss_rates["1:1"], miss_rates["9999:1"]) == (("0.159", "0.159"), ("1.000", "0.345"))


def test_identical_distributions_get_a_warning():
    with pytest.warns(UserWarning, match="no information"):
        design = densities.mutual_information_design([stats.norm(), stats.norm()], [0.3, 0.7])
    assert design.decisions == (1,)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: densities.evaluate(SHIFTED, [0.5, 0.6], [0], [0, 1]), ValueError, "sum to 1"),
        (lambda: densities.evaluate(SHIFTED, [1], [0], [0, 1]), ValueError, "priors has shape"),
        (lambda: densities.evaluate(SHIFTED, EVEN, [1, 0], [0, 1, 0]), ValueError, "ascending"),
        (lambda: densities.evaluate(SHIFTED, EVEN, [0], [0]), ValueError, "2 intervals"),
        (lambda: densities.evaluate(SHIFTED, EVEN, [0], [0, 2]), ValueError, r"decisions\[1\] is 2"),
        (lambda: densities.evaluate(SHIFTED, EVEN, [0], [0, 1]).predict([0, math.nan]), ValueError, "row 1"),
        (lambda: densities.evaluate([stats.poisson(1)] * 2, EVEN, [0], [0, 1]), TypeError, "no pdf"),
        (lambda: densities.evaluate([stats.norm(0, -1)] * 2, EVEN, [0], [0, 1]), ValueError, "parameters"),
        (lambda: densities.mutual_information_design(SHIFTED, [1, 0]), ValueError, "single class"),
        (lambda: densities.mutual_information_design(SHIFTED * 2, [0.25] * 4), ValueError, "two classes"),
        (lambda: densities.bayes_design(SHIFTED, EVEN, 1 - np.eye(3)), ValueError, "costs has 3 rows"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()
