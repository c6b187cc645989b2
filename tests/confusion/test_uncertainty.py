"""`chance_ni` against shuffling and exact fractions, and how often `ni_interval` covers the truth."""

import itertools
import math
from decimal import Decimal, localcontext

import infometrics as im
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from infometrics.testing import oracle


def simulate(priors, recall, rows, samples):
    """The true NI, and each sample's NI and ends. Each class has this recall, rejects 5% and errs evenly."""
    classes, generator = len(priors), np.random.default_rng(0)
    table = np.full((classes, classes + 1), (0.95 - recall) / (classes - 1))
    np.fill_diagonal(table, recall)
    table[:, -1] = 0.05
    table *= np.array(priors)[:, None]
    drawn = generator.multinomial(rows, table.ravel(), samples).reshape(samples, *table.shape)
    found = [(matrix.ni, *matrix.ni_interval()) for matrix in map(im.ConfusionMatrix, drawn)]
    return round(im.ConfusionMatrix(table).ni, 15), *np.array(found).T


def exact_chance_ni(counts):
    """The textbook sum over the hypergeometric distribution, to 90 digits."""
    rows, columns = [sum(row) for row in counts], [sum(column) for column in zip(*counts, strict=True)]
    n = sum(rows)
    with localcontext(prec=90):
        mutual = Decimal(0)
        for r, s in itertools.product(rows, columns):
            # Either total may be the one that is drawn; the choice keeps the binomials small.
            drawn, marked = sorted((r, s), key=lambda total: min(total, n - total))
            for c in range(max(1, r + s - n), min(r, s) + 1):
                ways = math.comb(marked, c) * math.comb(n - marked, drawn - c)
                mutual += Decimal(ways) / math.comb(n, drawn) * c * (Decimal(n * c) / (r * s)).ln()
        return float(mutual / sum(r * (Decimal(n) / r).ln() for r in rows if r))


def test_chance_ni_is_the_mean_over_every_shuffle():
    y_true, y_pred = [0, 0, 0, 1, 1, 2], [0, 0, 1, -1, 1, 1]
    shuffles = set(itertools.permutations(y_pred))
    mean = math.fsum(oracle.normalized_information(y_true, each, reject=-1) for each in shuffles) / len(
        shuffles
    )
    assert im.confusion_matrix(y_true, y_pred, reject=-1).chance_ni == pytest.approx(mean, rel=1e-13)


@pytest.mark.parametrize(
    ("classes", "rows", "shuffles"), [(2, 200, 3000), (10, 500, 500), (400, 150_000, 10)]
)
def test_chance_ni_agrees_with_random_shuffles(classes, rows, shuffles):
    generator = np.random.default_rng(classes)
    priors = generator.dirichlet(np.ones(classes))
    y_true, y_pred = generator.choice(classes, (2, rows), p=priors)
    y_pred[: rows // 10] = -1
    seen = [
        im.normalized_information(y_true, generator.permutation(y_pred), reject=-1) for _ in range(shuffles)
    ]
    chance = im.confusion_matrix(y_true, y_pred, reject=-1).chance_ni
    assert abs(chance - np.mean(seen)) < 4 * np.std(seen) / math.sqrt(shuffles)


@pytest.mark.parametrize(
    "counts",
    [
        [[3, 1, 0], [0, 2, 2]],
        [[90, 4, 6], [1, 3, 0]],
        [[5, 0, 0, 1], [0, 0, 0, 0], [2, 0, 9, 0]],
        [[600, 450], [450, 600]],
        [[2**63, 1], [2, 3]],
        [[2**64 - 1, 0, 7], [0, 1, 0]],
    ],
)
def test_chance_ni_is_the_hypergeometric_expectation(counts):
    assert im.ConfusionMatrix(counts).chance_ni == pytest.approx(exact_chance_ni(counts), rel=1e-12, abs=0)


@pytest.mark.parametrize("scale", [2**40, 2**59])
def test_chance_ni_of_huge_counts_is_the_chi_squared_limit(scale):
    matrix = im.ConfusionMatrix([[count * scale for count in row] for row in [[16, 2, 1], [3, 15, 2]]])
    degrees_of_freedom = 2
    limit = degrees_of_freedom / (2 * matrix.total * matrix.target_entropy())
    assert matrix.chance_ni == pytest.approx(limit, rel=1e-11, abs=0)


def test_chance_ni_of_50_000_classes_with_thousands_of_distinct_totals():
    generator = np.random.default_rng(0)
    y_true = np.repeat(np.arange(50_000, dtype=np.int32), 1 + 150_000 // np.arange(10, 50_010))
    shuffled = im.confusion_matrix(y_true, generator.permutation(y_true))
    assert shuffled.chance_ni == pytest.approx(shuffled.ni, rel=2e-3)
    assert shuffled.ni_interval()[0] == 0


def test_chance_ni_at_its_ends():
    assert im.ConfusionMatrix([[0, 0, 5], [0, 0, 7]]).chance_ni == 0
    assert im.ConfusionMatrix(np.eye(7, dtype=int)).chance_ni == 1
    assert im.ConfusionMatrix(np.eye(7, dtype=int)).ni_interval() == (0, 1)


@pytest.mark.parametrize(
    "matrix",
    [
        im.ConfusionMatrix([[0.4, 0.1], [0.1, 0.4]]),
        im.confusion_matrix([0, 1, 1], [0, 1, 0], sample_weight=[1, 2, 3]),
        im.ConfusionMatrix([[0, 0], [0, 0]]),
    ],
    ids=["probabilities", "weights", "no rows"],
)
def test_undefined_figures_are_nan(matrix):
    assert all(map(math.isnan, (matrix.chance_ni, *matrix.ni_interval())))


def test_one_true_class_leaves_ni_open():
    matrix = im.ConfusionMatrix([[3, 4], [0, 0]])
    assert math.isnan(matrix.chance_ni)
    assert matrix.ni_interval() == (0, 1)


@pytest.mark.parametrize("prevalence", [0.5, 0.02, 0.002])
@pytest.mark.parametrize("recall", [0.475, 0.6, 0.85, 0.945])
@pytest.mark.parametrize("rows", [200, 1000, 10_000])
def test_interval_covers_the_truth(prevalence, recall, rows):
    truth, _, low, high = simulate([1 - prevalence, prevalence], recall, rows, 2000)
    covered = np.mean((low <= truth) & (truth <= high))
    assert covered >= 0.93
    if prevalence * rows > 100 and recall == 0.85:
        assert covered <= 0.97


@pytest.mark.parametrize(("classes", "rows"), [(5, 1000), (10, 5000), (30, 20_000)])
def test_shuffled_labels_are_seldom_said_to_hold_information(classes, rows):
    _, _, low, _ = simulate([1 / classes] * classes, 0.95 / classes, rows, 500)
    assert np.mean(low > 0) <= 0.025


def test_interval_allows_for_the_bias_of_a_sparse_table():
    truth, ni, low, _ = simulate([0.01] * 100, 0.85, 10_000, 20)
    assert (ni > truth + 0.03).all()
    assert (low < truth).all()


def test_a_perfect_table_of_few_rows_proves_little():
    few, many = (im.ConfusionMatrix([[n, 0], [0, n]]).ni_interval() for n in (5, 5000))
    assert few[0] < 0.3
    assert 0.99 < many[0] < many[1] == 1


cell = st.one_of(st.integers(0, 3), st.integers(0, 1000), st.integers(0, 2**63))


@given(st.integers(2, 4).flatmap(lambda m: st.tuples(*[st.tuples(*[cell] * (m + 1))] * m)))
def test_intervals_nest_and_hold_ni(counts):
    matrix = im.ConfusionMatrix(counts)
    if not math.isnan(matrix.ni):
        (low, high), (lower, higher) = matrix.ni_interval(0.5), matrix.ni_interval(0.999)
        assert 0 <= lower <= low <= matrix.ni <= high <= higher <= 1
        assert 0 <= matrix.chance_ni <= 1


@pytest.mark.parametrize(
    ("level", "error"),
    [(0, ValueError), (1, ValueError), (95, ValueError), (math.nan, ValueError), ("x", TypeError)],
)
def test_a_bad_level_is_refused(level, error):
    with pytest.raises(error, match="level is"):
        im.ConfusionMatrix([[3, 1], [1, 3]]).ni_interval(level)
