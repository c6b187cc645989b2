"""The default method, which takes biases where the rows support them."""

import math

import infometrics as im
import numpy as np
import pytest
from miscalibrated import miscalibrated, rare_class, sigmoid

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*(had no rows|separable|no temperature)")


def reweighted(rows, prevalence, separation=1.4):
    """The probabilities of a model that was trained with balanced class weights."""
    y_true, log_odds = rare_class(rows, prevalence, separation)
    return y_true, sigmoid(log_odds - math.log(prevalence / (1 - prevalence)))


@pytest.mark.parametrize(
    ("rows", "prevalence"), [(8000, 0.06), (200, 0.06), (20_000, 0.002), (2000, 0.3), (1000, 0.95)]
)
def test_a_reweighted_model_gets_its_base_rate_back(rows, prevalence):
    y_true, y_score = reweighted(rows, prevalence)
    found = im.fit_calibrator(y_true, y_score)
    assert found == im.fit_calibrator(y_true, y_score, method="affine")
    assert found.predict_proba(y_score).mean() == pytest.approx(y_true.mean(), rel=1e-5)
    assert im.decompose(y_true, y_score).to_dict() == im.decompose(y_true, y_score, method="affine").to_dict()


@pytest.mark.parametrize("weight", [1e-200, 0.01, 20])
def test_a_base_rate_that_only_the_weights_show_is_found(weight):
    y_true, log_odds = rare_class(2000, 0.5, 1.4)
    weights = weight * np.where(y_true, 1, 15)
    found = im.fit_calibrator(y_true, sigmoid(log_odds), sample_weight=weights).predict_proba(
        sigmoid(log_odds)
    )
    assert np.average(found, weights=weights) == pytest.approx(np.average(y_true, weights=weights), rel=1e-5)


@pytest.mark.parametrize(("rows", "classes"), [(200, 10), (600, 100), (1500, 500)])
def test_a_reweighted_model_of_many_classes_gets_its_biases_from_few_rows(rows, classes):
    y_true, logits = miscalibrated(2 * rows, classes, bias=-np.log1p(np.arange(classes)), spread=2.5)
    plain, found = (
        im.fit_calibrator(y_true[:rows], logits[:rows], from_logits=True, method=method)
        for method in ("temperature", "auto")
    )
    before, after = (
        im.cross_entropy(y_true[rows:], fit.predict_proba(logits[rows:])) for fit in (plain, found)
    )
    assert found.bias.any()
    assert after < before


def test_a_table_of_counts_is_worth_the_rows_that_it_counts():
    y_true, y_score, counts = np.array([0, 1, 0, 1]), np.array([0.2, 0.2, 0.8, 0.8]), [9000, 100, 800, 100]
    found = im.fit_calibrator(y_true, y_score, sample_weight=counts)
    assert found.predict_proba([0.2, 0.8]) == pytest.approx([100 / 9100, 100 / 900], rel=1e-5)


@pytest.mark.parametrize("weights", ["none", "tiny", "whole", "lopsided"])
@pytest.mark.parametrize(
    ("rows", "classes", "spread"),
    [(600, 100, 8), (600, 100, 0.5), (600, 1000, 8), (300, 10, 3), (5000, 2, 2)],
)
def test_a_calibrated_model_has_no_calibration_loss(rows, classes, spread, weights):
    y_true, logits = miscalibrated(rows, classes, temperature=1, spread=spread)
    drawn = np.random.default_rng(1).uniform(0, 1, rows)
    given = {"none": None, "tiny": drawn * 1e-9, "whole": np.ceil(100 * drawn), "lopsided": 20**drawn}[
        weights
    ]
    options = {"from_logits": True, "sample_weight": given}
    found = im.decompose(y_true, logits, **options)
    assert (found.method, found.to_dict()["method"]) == ("temperature", "temperature")
    assert abs(found.calibration_loss) < 0.02
    assert im.fit_calibrator(y_true, logits, **options) == im.fit_calibrator(
        y_true, logits, method="temperature", **options
    )


def test_a_bias_is_found_where_a_temperature_stands_in_for_it():
    """With a rare class, the best temperature gets the base rate right, and leaves the biases no slope."""
    y_true, log_odds = rare_class(40_000, 0.01, 1.5)
    logits = log_odds / 10 - 6
    plain = im.fit_calibrator(y_true, logits, from_logits=True, method="temperature")
    assert plain.predict_proba(logits).mean() == pytest.approx(y_true.mean(), rel=0.05)
    assert im.fit_calibrator(y_true, logits, from_logits=True).temperature == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("classes", [2, 3, 10, 40])
def test_the_quick_screen_leaves_the_choice_to_the_loss_that_the_biases_save(classes, dtype):
    choices = []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        rows = int(classes * 10 ** rng.uniform(1, 2.3))
        right = 2 * rng.standard_normal((rows, classes)) - seed % 3 * np.log1p(np.arange(classes))
        y_true = (right + rng.gumbel(size=right.shape)).argmax(axis=1)
        logits = (rng.uniform(0.5, 3) * (right + rng.normal(0, seed / 10, classes))).astype(dtype)
        plain, affine, auto = (
            im.fit_calibrator(y_true, logits, from_logits=True, method=method)
            for method in ("temperature", "affine", "auto")
        )
        before, after = (im.cross_entropy(y_true, fit.predict_proba(logits)) for fit in (plain, affine))
        price = min((classes - 1) * math.log(rows) / 2, classes - 1 + math.log(rows) + rows / 100)
        choices.append(rows * (before - after) > price)
        assert auto == (affine if choices[-1] else plain), seed
    assert 0 < sum(choices) < len(choices)


@pytest.mark.parametrize("y_score", [[0.5] * 400, [0.9, 0.8, 0.6, 0.2] * 100])
def test_useless_scores_become_the_base_rate(y_score):
    found = im.fit_calibrator([0, 0, 0, 1] * 100, y_score)
    assert found.predict_proba(y_score) == pytest.approx(np.full(400, 0.25))
