"""The account of information, and the matrix that scores expect."""

import json
import math
import pickle

import infometrics as im
import numpy as np
import pytest
from miscalibrated import miscalibrated, softmax

pytestmark = pytest.mark.filterwarnings("error")
CAVEAT = "only as good as their calibration"


def test_the_figures_estimate_the_populations():
    bias = np.array([1.0, 0, -1])
    y_true, logits = miscalibrated(40_000, 3, temperature=3, bias=bias)
    right = softmax(logits / 3 + bias)
    found = im.decompose(y_true, logits, from_logits=True)
    assert found.score_information == pytest.approx(math.log(3) - im.entropy(right), abs=0.01)
    assert found.calibration_loss == pytest.approx(im.kl_divergence(right, softmax(logits)), rel=0.03)
    assert found.cross_entropy == im.cross_entropy(y_true, logits, from_logits=True)
    assert found.confusion == im.confusion_matrix(y_true, logits.argmax(axis=1))
    assert "do worse than always answering" in repr(found)


def test_held_out_rows_show_a_calibrator_that_overfits():
    y_true, logits = miscalibrated(600, 100, temperature=1, spread=8)
    held_out, fitted = (
        im.decompose(y_true, logits, from_logits=True, method="affine", cv=cv) for cv in (5, None)
    )
    assert held_out.calibration_loss < -0.02 < 0.02 < fitted.calibration_loss
    assert "try method='temperature'" in repr(held_out)
    assert f"seem to keep {held_out.confusion.chance_ni:.0%}" in repr(held_out)
    assert "fitted to the same rows" in repr(fitted)
    assert abs(im.decompose(y_true, logits, from_logits=True, method="temperature").calibration_loss) < 0.01


def test_noise_carries_nothing_and_a_perfect_model_everything():
    rng = np.random.default_rng(0)
    y_true = rng.integers(2, size=2000)
    assert im.decompose(y_true, rng.random(2000)).score_information == pytest.approx(0, abs=0.003)
    perfect = im.decompose(y_true, 0.45 + y_true / 10)
    assert perfect.score_information == pytest.approx(perfect.target_entropy, abs=0.001)
    assert "no error among them" in repr(perfect)


def test_one_true_class_leaves_nothing_to_know():
    found = im.decompose([1] * 10, np.linspace(0.3, 0.9, 10))
    assert (found.target_entropy, found.decision_information, found.to_dict()["ni"]) == (0, 0, None)
    assert "nan" not in repr(found)


def test_given_decisions_change_only_the_decisions_figures():
    y_true, logits = miscalibrated(300, 2)
    y_true, y_score = np.array(["a", "b"])[y_true], softmax(logits)[:, 1]
    y_pred = np.select([y_score < 0.1, y_score > 0.9], ["a", "b"], "?")
    plain = im.decompose(y_true, y_score, labels=["a", "b"])
    found = im.decompose(y_true, y_score, labels=["a", "b"], y_pred=y_pred, reject="?")
    assert found.confusion == im.confusion_matrix(y_true, y_pred, reject="?") != plain.confusion
    assert found.decision_information == found.confusion.mutual_information()
    assert (found.score_information, found.ece()) == (plain.score_information, plain.ece())
    with pytest.raises(ValueError, match=r"y_pred: row \d+ is '\?'.*reject="):
        im.decompose(y_true, y_score, labels=["a", "b"], y_pred=y_pred)


def test_ignored_rows_change_nothing_and_the_seed_only_the_folds():
    y_true, logits = miscalibrated(200, 3)
    found = im.decompose(y_true, logits, from_logits=True)
    padded = (
        np.r_[[-1] * 40, y_true].reshape(6, 40),
        np.r_[np.full((40, 3), np.nan), logits].reshape(6, 40, 3),
    )
    assert im.decompose(*padded, from_logits=True, ignore_index=-1).to_dict() == found.to_dict()
    other = im.decompose(y_true, logits, from_logits=True, random_state=1)
    assert 0 < abs(other.calibrated_cross_entropy - found.calibrated_cross_entropy) < 0.03


@pytest.mark.parametrize("bins", [2, 5, 10, 15, 49, 100])
def test_a_confidence_on_an_edge_falls_in_the_bin_below_it(bins):
    for upper in range(bins // 2 + 1, bins + 1):
        edge = upper / bins
        y_score = [edge, np.nextafter(edge, 0), np.nextafter(edge, 2)]
        weight = im.decompose([1, 1, 1], y_score, cv=None, method="temperature").reliability(bins).weight
        assert weight[upper - 1 : upper + 1].tolist() == ([2, 1] if upper < bins else [3])


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickled_table_names_no_private_module(protocol):
    table = im.decompose(*miscalibrated(50, 3), from_logits=True).reliability()
    stored = pickle.dumps(table, protocol)
    assert b"infometrics._" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).accuracy, table.accuracy)


def test_the_dict_is_strict_json():
    found = im.decompose(*miscalibrated(50, 3), from_logits=True)
    figures = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (figures["n"], figures["method"], figures["cv"], figures["ece"]) == (
        50,
        found.method,
        5,
        found.ece(),
    )
    assert figures["score_information"] == found.score_information


@pytest.mark.parametrize(
    ("cv", "error"), [(1, ValueError), (5, ValueError), (2.0, TypeError), (True, TypeError)]
)
def test_a_bad_number_of_folds_is_refused(cv, error):
    with pytest.raises(error, match="cv must be"):
        im.decompose([0, 1, 1, 0], [0.1, 0.2, 0.7, 0.8], cv=cv)


@pytest.mark.parametrize(("bins", "error"), [(0, ValueError), (10**30, ValueError), (2.0, TypeError)])
def test_a_bad_number_of_bins_is_refused(bins, error):
    with pytest.raises(error, match="bins"):
        im.decompose([0, 1, 1, 0], [0.1, 0.2, 0.7, 0.8], cv=2).ece(bins)


def test_calibrated_scores_expect_the_matrix_that_comes():
    y_true, logits = miscalibrated(40_000, 3)
    actual = im.confusion_matrix(y_true, logits.argmax(axis=1))
    calibrated = im.fit_calibrator(y_true, logits, from_logits=True).predict_proba(logits)
    assert im.expected_confusion(calibrated).counts == pytest.approx(actual.counts, rel=0.06)
    assert im.expected_confusion(logits, from_logits=True).error_rate < 0.6 * actual.error_rate


def test_expected_batches_add_exactly_and_keep_their_caveat():
    logits = miscalibrated(100, 3)[1]
    whole, *parts = (im.expected_confusion(z, from_logits=True) for z in (logits, logits[:30], logits[30:]))
    assert sum(parts) == whole
    counted = im.confusion_matrix([0, 1, 2], [0, 1, 2])
    for matrix in (
        whole,
        sum(parts),
        counted + whole,
        im.ConfusionMatrix(whole),
        pickle.loads(pickle.dumps(whole)),
    ):
        assert CAVEAT in repr(matrix)
        assert CAVEAT in matrix._repr_html_()
    assert CAVEAT not in repr(counted)


def test_expected_decisions_are_checked():
    options = {"labels": ["a", "b"], "y_pred": ["a", None]}
    matrix = im.expected_confusion([0.25, 0.5], reject=math.nan, **options)
    assert (matrix.labels, matrix.counts.tolist()) == (("a", "b"), [[0.75, 0, 0.5], [0.25, 0, 0.5]])
    with pytest.raises(ValueError, match="y_pred: row 1 is missing"):
        im.expected_confusion([0.25, 0.5], **options)
    with pytest.raises(ValueError, match="overflows"):
        im.expected_confusion([1.0, 1.0], sample_weight=[1e308, 1e308])
    assert im.expected_confusion(np.empty((0, 3))).total == 0


def test_many_classes_cost_only_the_decisions_that_occur():
    logits = np.broadcast_to(np.float32(0), (300, 50_000))
    assert im.expected_confusion(logits[:4], y_pred=[0, 7, 7, 9], from_logits=True).total == pytest.approx(4)
    with pytest.raises(ValueError, match=r"10000000 cells.*limit"):
        im.expected_confusion(logits, y_pred=np.arange(300), from_logits=True)
