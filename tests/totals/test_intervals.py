"""A report's baseline and intervals, the sums of squares behind them, and `axis=`."""

import dataclasses
import math
import pickle

import infometrics as im
import numpy as np
import pytest
from infometrics._base.intervals.quantiles import student_quantile
from infometrics.testing import oracle

GENERATOR = np.random.default_rng(0)
TRUTH = GENERATOR.integers(3, size=2000)
LOGITS = GENERATOR.standard_normal((2000, 3)) + 1.5 * np.eye(3)[TRUTH]
WEIGHTS = GENERATOR.choice([0.0, 1.0, 0.3, 10.0], 2000)


def totals(weights=None, rows=slice(None), intervals=True, **options):
    evaluator = im.Evaluator(3, from_logits=True, intervals=intervals, **options)
    evaluator.update(TRUTH[rows], LOGITS[rows], sample_weight=None if weights is None else weights[rows])
    return evaluator


def is_unknown(*figures):
    return np.isnan(figures).all()


def test_the_baseline_is_the_loss_of_answering_the_class_shares():
    report = totals(WEIGHTS, intervals=False).report()
    shares = np.bincount(TRUTH, WEIGHTS) / WEIGHTS.sum()
    loss = im.cross_entropy(TRUTH, np.tile(shares, (2000, 1)), sample_weight=WEIGHTS)
    assert report.baseline_cross_entropy == pytest.approx(loss, rel=1e-12)
    assert report.normalized_cross_entropy == pytest.approx(report.cross_entropy / loss, rel=1e-12)


def test_the_baseline_needs_scores_for_every_row_and_the_ratio_two_classes():
    evaluator = im.Evaluator(2)
    assert is_unknown(evaluator.report().baseline_cross_entropy, evaluator.report().normalized_cross_entropy)
    evaluator.update(0, 0.25)
    assert evaluator.report().baseline_cross_entropy == 0
    assert is_unknown(evaluator.report().normalized_cross_entropy)
    evaluator.update(1, y_pred=1)
    assert is_unknown(evaluator.report().baseline_cross_entropy, evaluator.report().normalized_cross_entropy)


@pytest.mark.parametrize("rows", [30, 300, 2000])
def test_the_loss_has_a_gamma_interval_with_room_for_unseen_rows(rows):
    stats = pytest.importorskip("scipy.stats")
    losses = im.cross_entropy(TRUTH[:rows], LOGITS[:rows], from_logits=True, reduction="none")
    mean, tail = losses.mean(), stats.norm.sf(stats.t.isf(0.05, rows - 1))
    count = (mean / stats.sem(losses)) ** 2
    low, high = stats.gamma.ppf(tail, count), stats.gamma.isf(tail, count + 1)
    unseen = stats.norm.isf(0.05) ** 2 * math.log1p(rows) / (1 + losses.sum() / 150) / rows
    below, above = (math.hypot(mean * (end / count - 1), unseen) for end in (low, high))
    found = totals(rows=slice(rows)).report().cross_entropy_interval(0.9)
    assert found == pytest.approx((mean - below, mean + above), rel=1e-4)


@pytest.mark.parametrize("degrees", [1.3, 2.5, 7.9, 150.5])
def test_students_quantiles_between_whole_degrees(degrees):
    stats = pytest.importorskip("scipy.stats")
    assert 1 <= student_quantile(0.025, degrees) / stats.t.isf(0.025, degrees) < 1.04


@pytest.mark.parametrize("degrees", [1, 2, 3, 10, 199, 200, 10**6])
def test_students_quantiles_are_scipys(degrees):
    stats = pytest.importorskip("scipy.stats")
    for tail in (0.4, 0.025, 5e-6):
        assert student_quantile(tail, degrees) == pytest.approx(stats.t.isf(tail, degrees), rel=1e-8)


@pytest.mark.parametrize("scale", [1.0, 2.0**-1000, 2.0**-490, 2.0**200, 2.0**1000])
def test_weights_are_sampling_weights_of_any_scale(scale):
    losses = im.cross_entropy(TRUTH, LOGITS, from_logits=True, reduction="none")
    mean, n = np.average(losses, weights=WEIGHTS), np.count_nonzero(WEIGHTS)
    error = math.sqrt(np.sum((WEIGHTS * (losses - mean)) ** 2) * n / (n - 1)) / WEIGHTS.sum()
    report = im.Evaluator.from_bytes(totals(WEIGHTS * scale).to_bytes()).report()
    low, high = report.cross_entropy_interval()
    assert 1 < (high - low) / (2 * error * student_quantile(0.025, n - 1)) < 1.06
    assert (low, high) == pytest.approx(totals(WEIGHTS).report().cross_entropy_interval(), rel=1e-12)
    assert report.ni_interval() == pytest.approx(totals(WEIGHTS).report().ni_interval(), rel=1e-12)


@pytest.mark.parametrize("rows", [8, 40, 2000])
def test_equal_weights_give_the_interval_of_plain_counts(rows):
    plain = totals(rows=slice(rows), intervals=False).report()
    assert plain.ni_interval(0.8) == plain.confusion.ni_interval(0.8)
    weighted = totals(np.full(2000, 0.1), slice(rows)).report()
    assert weighted.ni_interval(0.8) == pytest.approx(plain.ni_interval(0.8), rel=1e-9)


def test_equal_losses_still_leave_room_for_others():
    evaluator = im.Evaluator(2, intervals=True)
    evaluator.update(np.ones(2000, int), np.full(2000, 0.3), sample_weight=WEIGHTS)
    report = evaluator.report()
    low, high = report.cross_entropy_interval()
    assert report.cross_entropy - 0.01 < low < report.cross_entropy < high < report.cross_entropy + 0.01


def test_what_cannot_be_known_is_nan():
    plain = totals(WEIGHTS, intervals=False).report()
    assert is_unknown(*plain.cross_entropy_interval(), *plain.ni_interval())
    empty, single = (totals(np.full(2000, 0.5), slice(rows)).report() for rows in (0, 1))
    assert is_unknown(*empty.cross_entropy_interval(), *empty.ni_interval(), *single.cross_entropy_interval())


def test_ni_may_be_anything_until_a_second_class_comes_up():
    truth, decided = np.zeros(200, int), np.arange(200) % 50 == 0
    for weights in (None, np.full(200, 0.5)):
        report = im.compare(truth, decided * 0.9, decided * 0.2, sample_weight=weights)
        assert is_unknown(report.ni.value, report.baseline.ni)
        assert (report.ni.interval(), report.baseline.ni_interval()) == ((-1, 1), (0, 1))


def test_an_infinite_loss_has_no_interval_until_it_is_taken_back():
    infinite = totals(rows=slice(0))
    infinite.update(0, [-math.inf, 0.0, 0.0])
    assert is_unknown(*(totals() + infinite).report().cross_entropy_interval())
    assert totals() + infinite - infinite == totals()


@pytest.mark.parametrize("method", ["cross_entropy_interval", "ni_interval"])
def test_a_bad_level_is_refused_even_without_an_interval(method):
    for level, error in ((95, ValueError), ("0.95", TypeError)):
        with pytest.raises(error, match="level is"):
            getattr(im.Evaluator(2).report(), method)(level)
    with pytest.raises(TypeError, match="intervals is"):
        im.Evaluator(2, intervals="yes")


def test_with_a_plain_evaluator_the_result_is_plain():
    first, second = slice(500), slice(500, None)
    plain = [totals(WEIGHTS, rows, intervals=False) for rows in (first, second, slice(None))]
    assert totals(WEIGHTS, first) + plain[1] == plain[2] == plain[0] + totals(WEIGHTS, second)
    assert totals(WEIGHTS) - plain[0] == plain[1] == plain[2] - totals(WEIGHTS, first)
    assert totals(WEIGHTS) != plain[2]
    assert (plain[2].to_bytes()[4], totals(WEIGHTS).to_bytes()[4]) == (1, 2)


def test_a_window_and_a_pickled_report_keep_the_intervals():
    window = im.WindowedEvaluator(3, window=60, from_logits=True, intervals=True)
    window.update(TRUTH, LOGITS, sample_weight=WEIGHTS, timestamp=np.linspace(1000, 1030, 2000))
    expected = totals(WEIGHTS).report()
    for report in (pickle.loads(pickle.dumps(window)).report(1030), pickle.loads(pickle.dumps(expected))):
        assert report.cross_entropy_interval() == expected.cross_entropy_interval()
        assert report.ni_interval() == expected.ni_interval()
        assert report.normalized_cross_entropy == expected.normalized_cross_entropy
    assert len(dataclasses.fields(expected)) == 6


@pytest.mark.parametrize("axis", [0, 1, -2, np.int64(2)])
def test_the_classes_may_lie_on_any_axis(axis):
    truth, logits = TRUTH.reshape(40, 50), np.moveaxis(LOGITS.reshape(40, 50, 3), -1, axis)
    evaluator = im.Evaluator(3, from_logits=True, intervals=True)
    evaluator.update(truth, logits, axis=axis)
    assert evaluator == totals()
    for timestamp in (1000, np.linspace(1000, 1030, 2000).reshape(40, 50)):
        window = im.WindowedEvaluator(3, window=60, from_logits=True)
        window.update(truth, logits, timestamp=timestamp, axis=axis)
        assert window.report(1030) == evaluator.report()


def test_metrics_and_named_rows_take_an_axis():
    pandas, client = pytest.importorskip("pandas"), pytest.importorskip("prometheus_client")
    from infometrics.prometheus import Metrics

    registry = client.CollectorRegistry()
    scores = pandas.DataFrame([[0.25, 0.5], [0.75, 0.5]], index=["b", "a"])
    Metrics(["a", "b"], registry=registry).update(["a", "a"], scores, axis=0)
    assert registry.get_sample_value("infometrics_finite_loss_nats_total") == pytest.approx(-math.log(0.375))


def test_a_bad_axis_is_refused():
    for y_true, y_score in ((0, [0.5, 0.5]), ([0], [[0.5, 0.5]])):
        for totals in (im.Evaluator(2), im.WindowedEvaluator(2, window=60)):
            with pytest.raises(ValueError, match="no axis 2"):
                totals.update(y_true, y_score, axis=2)
            with pytest.raises(TypeError, match="axis is None"):
                totals.update(y_true, y_score, axis=None)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_entropy_takes_weights_and_skips_rows_of_weight_0(reduction):
    logits, weights = np.where(WEIGHTS[:50, None] > 0, LOGITS[:50], math.nan), WEIGHTS[:50]
    call = {"from_logits": True, "sample_weight": weights, "reduction": reduction}
    assert im.entropy(logits, **call) == pytest.approx(oracle.entropy(logits, **call), rel=1e-12)
