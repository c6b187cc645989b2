"""Columns are matched by name, and a frame whose names leave doubt is refused."""

import math

import infometrics as im
import numpy as np
import pytest

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))

PETS = ["cat", "dog", "eel"]
SCORES = np.array([[0.5, 0.375, 0.125], [0.125, 0.25, 0.625], [0.25, 0.625, 0.125]])
SOFT = np.array([[0.75, 0.25, 0], [0, 0.5, 0.5], [0.125, 0, 0.875]])
SHUFFLE = [2, 0, 1]
# Row i is of class i.
LOSS = 2 * math.log(2)


def as_struct(columns):
    return pa.StructArray.from_arrays(list(columns.values()), list(columns))


FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "Arrow": pa.table,
    "polars struct": lambda columns: pl.DataFrame(columns).to_struct(),
    "Arrow struct": as_struct,
    "pandas struct": lambda columns: pd.Series(pd.arrays.ArrowExtensionArray(as_struct(columns))),
}


@pytest.fixture(params=FRAMES.values(), ids=FRAMES)
def frame(request):
    def make(table, names=PETS, order=SHUFFLE):
        spell = (lambda name: name) if request.param is pd.DataFrame else str
        return request.param({spell(names[column]): table[:, column] for column in order})

    return make


@pytest.mark.parametrize("labels", [PETS, [0, 1, 2], [1, 2, 3], [-1, 30, 7], ["0", "1", "2"]])
def test_scores_are_matched_with_or_without_labels(frame, labels):
    assert im.cross_entropy(labels, frame(SCORES, labels)) == pytest.approx(LOSS)
    assert im.cross_entropy(labels, frame(SCORES, labels, range(3))) == pytest.approx(LOSS)
    assert im.perplexity(labels, frame(SCORES, labels), labels=labels) == pytest.approx(4)


def test_bools_are_matched(frame):
    scores = frame(np.array([[0.75, 0.25]]), [False, True], [1, 0])
    assert (
        im.perplexity([True], scores)
        == im.perplexity([True], scores, labels=[False, True])
        == pytest.approx(4)
    )


def test_integers_index_columns_that_have_other_names(frame):
    assert im.cross_entropy([0, 1, 2], frame(SCORES, order=range(3))) == pytest.approx(LOSS)


def test_an_evaluator_matches_every_batch(frame):
    expected, evaluator = im.Evaluator(PETS), im.Evaluator(PETS)
    tied = np.array([[0.375, 0.25, 0.375], *SCORES[1:]])
    for order in (SHUFFLE, [0, 1, 2], [2, 1, 0]):
        expected.update(PETS, tied)
        evaluator.update(PETS, frame(tied, order=order))
    assert evaluator == expected


def test_a_window_matches_columns_when_it_splits_a_batch_by_time(frame):
    window = im.WindowedEvaluator(PETS, window=60)
    window.update(PETS, frame(SCORES), timestamp=[100, 110, 120])
    assert window.report(now=120).cross_entropy == pytest.approx(LOSS)
    window, marks = im.WindowedEvaluator(2, window=60), SOFT > 0.3
    window.update(frame(marks), y_pred=frame(marks, order=[1, 0, 2]), timestamp=np.full((3, 3), 100))
    assert window.report(now=120).confusion.accuracy == 1


def test_one_row_of_a_frame_is_matched():
    table = pd.DataFrame(SCORES, columns=PETS).iloc[:, SHUFFLE]
    evaluator = im.Evaluator(PETS)
    evaluator.update("cat", table.iloc[0])
    evaluator.update("cat", as_struct(table.to_dict("list"))[0])
    assert evaluator.report().perplexity == pytest.approx(2)
    assert im.bayes_rule(1 - np.eye(3), labels=PETS).predict(table.iloc[0]) == "cat"
    with pytest.raises(ValueError, match="different indexes"):
        im.entropy([table.iloc[0], table.iloc[1, ::-1]])


def test_with_the_classes_down_the_rows_the_index_names_them():
    table = pd.DataFrame(SCORES, columns=PETS).iloc[:, SHUFFLE].T
    assert im.cross_entropy(PETS, table, labels=PETS, axis=0) == pytest.approx(LOSS)
    assert im.cross_entropy(PETS, table, axis=-2) == pytest.approx(LOSS)


def test_soft_targets_are_matched(frame):
    expected = pytest.approx(im.cross_entropy(SOFT, SCORES))
    assert im.cross_entropy(frame(SOFT, order=[1, 0, 2]), frame(SCORES)) == expected
    assert im.cross_entropy(frame(SOFT, order=[1, 0, 2]), frame(SCORES), labels=PETS) == expected
    assert im.cross_entropy(frame(SOFT, order=[1, 0, 2]), frame(SCORES), labels=[4, 5, 6]) == expected
    assert im.cross_entropy(frame(SOFT), SCORES, labels=PETS) == expected
    assert im.cross_entropy(SOFT, frame(SCORES), labels=PETS) == expected
    assert im.cross_entropy(SOFT[:, SHUFFLE], frame(SCORES)) == expected
    assert im.cross_entropy(frame(SOFT, [0, 1, 2]), SCORES) == expected
    assert im.cross_entropy(pd.get_dummies([0, 1, 2]), frame(SCORES, [0, 1, 2])) == pytest.approx(LOSS)


def test_the_two_sides_of_a_divergence_are_matched(frame):
    expected = pytest.approx(im.kl_divergence(SOFT, SCORES))
    assert im.kl_divergence(frame(SOFT, order=[1, 0, 2]), frame(SCORES)) == expected
    assert im.kl_divergence(pd.DataFrame(SOFT), frame(SCORES, [0, 1, 2])) == expected
    with pytest.raises(ValueError, match="lacks 'eel'"):
        im.kl_divergence(frame(SOFT), frame(SCORES, ["cat", "dog", "fox"]))


def test_two_value_counts_are_matched():
    p, q = (pd.Series(list(text)).value_counts(normalize=True) for text in ("aaab", "abbb"))
    assert im.kl_divergence(p, q) == pytest.approx(math.log(3) / 2)


def test_multi_label_frames_are_matched(frame):
    marks, weights = SOFT > 0.3, np.arange(9.0).reshape(3, 3)
    loss = im.binary_cross_entropy(
        frame(marks), frame(SCORES, order=[1, 0, 2]), sample_weight=frame(weights, order=[0, 1, 2])
    )
    assert loss == im.binary_cross_entropy(marks, SCORES, sample_weight=weights)
    assert im.confusion_matrix(frame(marks), frame(marks, order=[1, 0, 2])).accuracy == 1
    evaluator = im.Evaluator(2)
    evaluator.update(frame(marks), y_pred=frame(marks, order=[1, 0, 2]))
    assert evaluator.report().confusion.accuracy == 1


@pytest.mark.parametrize("labels", [PETS, [0, 1, 2], [5, 3, 4]])
def test_class_weights_in_a_series_are_matched(frame, labels):
    expected = pytest.approx(im.cross_entropy([0, 1, 2], SCORES, class_weight=[2, 1, 7]))
    for weights in (pd.Series([7, 1, 2], labels[::-1]), pd.Series([7, 2], labels[::-2])):
        assert im.cross_entropy(labels, SCORES, labels=labels, class_weight=weights) == expected
        assert im.cross_entropy(labels, frame(SCORES, labels), class_weight=weights) == expected
        assert (
            im.cross_entropy(np.eye(3)[:, SHUFFLE], frame(SCORES, labels), class_weight=weights) == expected
        )
    assert im.cross_entropy(labels, SCORES, labels=labels, class_weight=pd.Series([2, 1, 7])) == expected
    with pytest.raises(ValueError, match="'fox'"):
        im.cross_entropy(labels, SCORES, labels=labels, class_weight=pd.Series({"fox": 2}))


@pytest.mark.parametrize("labels", [PETS, [1, 2, 3], ["c1", "c0", "c2"]])
@pytest.mark.parametrize(
    "unnamed", [pd.DataFrame, pl.DataFrame, lambda table: pd.DataFrame(table, columns=[*"012"])]
)
def test_default_names_are_no_names(unnamed, labels):
    assert im.cross_entropy(labels, unnamed(SCORES), labels=labels) == pytest.approx(LOSS)


def test_default_names_beside_the_same_numbers_in_another_order_are_refused():
    with pytest.raises(ValueError, match="labels or positions"):
        im.Evaluator(SHUFFLE).update([0, 1, 2], pd.DataFrame(SCORES))
    with pytest.raises(ValueError, match="labels or positions"):
        im.cross_entropy([0, 1, 2], SCORES, labels=SHUFFLE, class_weight=pd.Series([1, 2, 3]))
    with pytest.raises(ValueError, match="pass labels="):
        im.cross_entropy(PETS, pd.DataFrame(SCORES))


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["cat", "dog", "fox"], "lacks 'eel' and 'fox' is not among them"),
        (["p_cat", "p_dog", "p_eel"], "in another order"),
        ([" Cat", "DOG", "Eel"], "in another order"),
        (["P(cat)", "P(dog)", "P(eel)"], "in another order"),
    ],
)
def test_names_that_leave_doubt_are_refused(frame, names, words):
    evaluator = im.Evaluator(PETS, on_invalid="count")
    with pytest.raises(ValueError, match=words):
        evaluator.update(PETS, frame(SCORES, names))
    assert evaluator == im.Evaluator(PETS, on_invalid="count")


def test_lookalike_names_in_the_right_order_are_taken_as_they_come(frame):
    scores = frame(SCORES, ["p_cat", "p_dog", "p_eel"], range(3))
    assert im.cross_entropy(PETS, scores, labels=PETS) == pytest.approx(LOSS)
    with pytest.raises(ValueError, match="in another order"):
        im.cross_entropy([0, 1, 2], frame(SCORES, ["p0", "p1", "p2"]))


def test_repeated_spare_and_wrong_single_columns_are_refused():
    with pytest.raises(ValueError, match="'cat' more than once"):
        im.cross_entropy(PETS, pd.DataFrame(SCORES, columns=["cat", "cat", "dog"]))
    with pytest.raises(ValueError, match="'id'"):
        im.cross_entropy([0, 1, 1], pd.DataFrame(SCORES, columns=["id", 0, 1]), from_logits=True)
    with pytest.raises(ValueError, match="second class, 'dog'"):
        im.Evaluator(["cat", "dog"]).update(["cat"], pd.DataFrame({"cat": [0.75]}))
    with pytest.raises(ValueError, match="second class, 'dog'"):
        im.binary_cross_entropy(["cat"], pl.DataFrame({"cat": [0.75]}), labels=["cat", "dog"])


@pytest.mark.parametrize("labels", [PETS, [0, 1, 2], [1, 2, 3]])
def test_rules_match_columns_when_fitting_and_predicting(frame, labels):
    random = np.random.default_rng(0)
    scores = random.dirichlet(np.ones(3), 60)
    truth = np.array(labels)[(scores + 0.3 * random.random((60, 3))).argmax(axis=1)]
    expected = im.fit_rule(truth, scores, labels=labels)
    assert im.fit_rule(truth, frame(scores, labels), labels=labels) == expected
    rule = im.fit_rule(truth, frame(scores, labels))
    assert rule.predict(frame(scores, labels, [1, 0, 2])).tolist() == expected.predict(scores).tolist()
    assert (
        im.reject_curve(truth, frame(scores, labels)).aurc
        == im.reject_curve(truth, scores, labels=labels).aurc
    )


def test_a_frame_of_costs_is_matched():
    costs = pd.DataFrame([[0, 4, 1], [9, 0, 2]], ["ham", "spam"], ["ham", "spam", "ask"])
    expected = im.bayes_rule(costs.to_numpy(), labels=["ham", "spam"])
    assert im.bayes_rule(costs.iloc[:, ::-1]) == expected
    assert im.bayes_rule(costs.iloc[::-1, SHUFFLE], labels=["ham", "spam"]) == expected
    assert im.bayes_rule(pd.DataFrame(costs.to_numpy()), labels=["ham", "spam"]) == expected


@pytest.mark.parametrize(("name", "labels"), [("p_a", ["a", "b"]), ("False", [0, 1]), ("prob_0", [0, 1])])
def test_a_lone_column_about_the_first_class_is_refused(name, labels):
    with pytest.raises(ValueError, match="second class"):
        im.binary_cross_entropy(labels, pd.DataFrame({name: [0.9, 0.2]}), labels=labels)


def test_an_evaluator_takes_a_lone_column_as_the_second_class():
    evaluator = im.Evaluator(["ok", "fraud"])
    evaluator.update(["ok", "fraud"], pd.DataFrame({"fraud": [0.1, 0.8]}))
    assert evaluator.report().cross_entropy == im.binary_cross_entropy([0, 1], [0.1, 0.8])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_columns_taken_by_position_may_not_change_places(library):
    frame = pytest.importorskip(library).DataFrame({"cat": [0.9], "dog": [0.1]})
    evaluator, window, comparison = im.Evaluator(2), im.WindowedEvaluator(2, window=60), im.Comparison(2)
    for update in (evaluator.update, window.update, lambda y, scores: comparison.update(y, scores, scores)):
        update([0], frame)
        with pytest.raises(ValueError, match=r"\['dog', 'cat'\], but an earlier batch had \['cat', 'dog'\]"):
            update([0], frame[["dog", "cat"]])
        update([0], frame)
    assert evaluator.report() == window.report() == comparison.report().baseline
    assert (evaluator.report().n, evaluator.report().confusion.accuracy) == (2, 1)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    "call",
    [
        lambda truth, scores, labels: im.binary_cross_entropy(truth, scores, labels=labels),
        lambda truth, scores, labels: im.Evaluator(labels).update(truth, scores),
        lambda truth, scores, labels: im.compare(truth, scores, scores, labels=labels),
        lambda truth, scores, labels: im.reject_curve(truth, scores, labels=labels).aurc,
        lambda truth, scores, labels: im.calibration_error(truth, scores, labels=labels),
        lambda _, scores, labels: im.expected_confusion(scores, labels=labels),
        lambda _, scores, labels: im.bayes_rule(1 - np.eye(2), labels=labels).predict(scores).tolist(),
    ],
)
def test_a_series_named_after_the_first_class_is_refused(library, call):
    truth, scores, labels = ["ham", "spam", "ham"], [0.2, 0.7, 0.6], ["ham", "spam"]
    names = ["ham", "p_ham", "spam", "not_ham", "model_0"]
    frame = pytest.importorskip(library).DataFrame(dict.fromkeys(names, scores))
    for name in names[:2]:
        with pytest.raises(ValueError, match=r"the second class, 'spam'.*to_numpy"):
            call(truth, frame[name], labels)
    for name in names[2:]:
        assert call(truth, frame[name], labels) == call(truth, scores, labels)
