"""Warnings about likely mistakes, and that following a message gives the right number."""

import math

import infometrics as im
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("error")

TRUTH, DECISIONS = np.array([0, 1, 2, 2, 1]), np.array([0, 1, 2, 1, 1])
HOT_TRUTH, HOT_DECISIONS = np.eye(3)[TRUTH], np.eye(3, dtype=bool)[DECISIONS]


@pytest.mark.parametrize(
    "count",
    [
        im.confusion_matrix,
        im.normalized_information,
        lambda truth, decisions: im.Evaluator(3).update(truth, y_pred=decisions),
        lambda truth, decisions: im.WindowedEvaluator(3, window=60).update(truth, y_pred=decisions),
    ],
)
def test_one_hot_arrays_warn_once_at_the_callers_line(count):
    with pytest.warns(UserWarning, match=r"one-hot.*argmax\(axis=-1\)") as caught:
        count(HOT_TRUTH.tolist(), HOT_DECISIONS)
    assert [warning.filename for warning in caught] == [__file__]


def test_one_hot_masks_name_their_class_axis_and_are_still_counted_by_entry():
    masks = np.moveaxis(
        np.eye(3, dtype=np.uint8)[np.random.default_rng(0).integers(3, size=(2, 8, 8))], -1, 1
    )
    with pytest.warns(UserWarning, match=r"argmax\(axis=1\)"):
        assert im.confusion_matrix(masks, masks).total == masks.size


def test_thresholded_decisions_with_rows_of_zeros_warn():
    with pytest.warns(UserWarning, match="reject marker for a row of zeros"):
        im.confusion_matrix(HOT_TRUTH, HOT_DECISIONS & (TRUTH > 0)[:, None])


def test_masks_multi_label_arrays_and_columns_do_not_warn():
    multi_label = np.tile(HOT_TRUTH, (4000, 1))
    multi_label[-1, 0] = 1
    masks = np.random.default_rng(0).integers(2, size=(3, 16, 16))
    for array in (
        multi_label,
        masks,
        masks * 0,
        np.ones((4, 1)),
        HOT_TRUTH * 2,
        HOT_TRUTH.ravel(),
        np.ones((0, 3)),
    ):
        assert im.confusion_matrix(array, array, labels=range(3)).total == array.size


ONE_COLUMN = np.log([[0.1], [0.1]])


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (lambda: im.cross_entropy(np.zeros(2, int), ONE_COLUMN, from_logits=True), 0),
        (lambda: im.cross_entropy(np.zeros(2, int), ONE_COLUMN, from_logits=True, reduction="none").sum(), 0),
        (lambda: im.perplexity([0, 0], ONE_COLUMN.T, from_logits=True, axis=0), 1),
        (lambda: im.entropy(ONE_COLUMN, from_logits=True), 0),
        (lambda: im.kl_divergence(ONE_COLUMN, -ONE_COLUMN, from_logits=True), 0),
        (lambda: im.Evaluator(1, from_logits=True).report().n, 0),
    ],
)
def test_one_column_of_logits_warns(call, result):
    with pytest.warns(UserWarning, match="one column of logits.*minus their mean") as caught:
        assert call() == result
    assert [warning.filename for warning in caught] == [__file__]


def test_a_loss_of_0_over_two_columns_does_not_warn():
    assert im.cross_entropy(np.array([0]), np.array([[0, -math.inf]]), from_logits=True) == 0


def test_the_advice_for_a_top_k_list_gives_its_perplexity():
    top_two = np.log([[0.1, 0.1]])
    for options in {}, {"validate": False}:
        with pytest.raises(ValueError, match=r"top-k list, pass np.exp\(y_score\) and validate=False"):
            im.perplexity([0], top_two, **options)
    with pytest.raises(ValueError, match=r"sums to 0\.2.*top-k list, pass validate=False"):
        im.perplexity([0], np.exp(top_two))
    assert im.perplexity([0], np.exp(top_two), validate=False) == pytest.approx(10)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: im.cross_entropy([0], [[-2.0, 1.0]]), "look like logits: pass from_logits=True"),
        (lambda: im.cross_entropy([0], [[90, 10]]), "divide percentages by 100"),
        (lambda: im.cross_entropy([0, 0], ONE_COLUMN), "minus their mean"),
        (lambda: im.Evaluator(3).update(0, [-1, -2, -3]), "Only if every class has one"),
        (lambda: im.bayes_rule(1 - np.eye(3)).predict([[-1, -2, -3]]), "Only if every class has one"),
        (lambda: im.binary_cross_entropy([1], [-0.1]), r"np.exp\(y_score\) for log-probabilities"),
        (lambda: im.Evaluator(2).update(1, 90.0), "y_score / 100 for percentages"),
        (lambda: im.cross_entropy([0, 1], [0.3, 0.7]), "If each score is the positive class's"),
        (lambda: im.cross_entropy([[0, 0]], [[0.3, 0.7]]), "give padding a sample_weight of 0"),
        (lambda: im.cross_entropy([1, 2], np.eye(2)), "ignore_index= if it marks padding"),
        (lambda: im.confusion_matrix(["a", "b"], [0, 1]), "by its name or by its number"),
    ],
)
def test_advice_says_when_it_is_right(call, advice):
    with pytest.raises(ValueError, match=advice):
        call()


def test_the_advice_for_two_columns_of_logits_gives_their_loss():
    truth, logits = [0, 1, 1], np.array([[3.0, 1.0], [2.0, 2.5], [-1.0, -4.0]])
    with pytest.raises(ValueError, match="positive class's column minus the negative class's"):
        im.binary_cross_entropy(truth, logits, from_logits=True)
    loss = im.binary_cross_entropy(truth, logits[:, 1] - logits[:, 0], from_logits=True)
    assert loss == pytest.approx(im.cross_entropy(truth, logits, from_logits=True))
