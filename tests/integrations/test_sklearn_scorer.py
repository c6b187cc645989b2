"""`infometrics.sklearn.scorer`, against scikit-learn's own metrics."""

import copy
import math
import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn", reason="infometrics.sklearn needs scikit-learn")

import sklearn
from infometrics.sklearn import MutualInformationClassifier, scorer
from infometrics.testing import oracle
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, LogisticRegressionCV
from sklearn.metrics import homogeneity_score, log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

NAMES = ["ni", "neg_cross_entropy"]
LABELS = [[0, 1], [False, True], [-1, 1], ["spam", "ham"], [1, 2, 3], [1.0, 2.0, 5.0], ["fox", "cat", "dog"]]
WEIGHTS = np.random.default_rng(0).integers(0, 5, 150)


def data(labels=(0, 1, 2)):
    y = np.arange(150) % len(labels)
    return np.random.default_rng(1).normal(size=(150, 3)) + 1.5 * np.eye(3)[y], np.array(labels)[y]


def both():
    return {name: scorer(name) for name in NAMES}


def expected(name, model, X, y, weights=None):
    """Whole weights are repeated rows."""
    if weights is not None:
        X, y = X.repeat(weights, axis=0), y.repeat(weights)
    if name == "ni":
        return homogeneity_score(y.astype(str), model.predict(X).astype(str))
    return -log_loss(y, model.predict_proba(X), labels=model.classes_)


def close(value):
    return pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_folds_agree_with_scikit_learn_for_any_labels(labels):
    theirs = {"their_ni": "homogeneity_score", "their_neg_cross_entropy": "neg_log_loss"}
    model = make_pipeline(StandardScaler(), LogisticRegression())
    found = cross_validate(model, *data(labels), scoring=both() | theirs, cv=3)
    for name in NAMES:
        assert found[f"test_{name}"] == close(found[f"test_their_{name}"])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", ["list", "column", "object", "string", "category"])
def test_the_truth_may_come_in_any_form(name, form):
    X, y = data(["fox", "cat", "dog"])
    model = GaussianNB().fit(X, y)
    if form in ("list", "column"):
        given = y.tolist() if form == "list" else y[:, None]
    else:
        given = pytest.importorskip("pandas").Series(y, index=range(150, 0, -1), dtype=form)
    assert scorer(name)(model, X, given) == close(expected(name, model, X, y))


@pytest.mark.parametrize("name", NAMES)
def test_columns_follow_classes_that_are_not_sorted(name):
    class Backwards(GaussianNB):
        def fit(self, X, y):
            self.inner_ = GaussianNB().fit(X, y)
            self.classes_, self.predict = self.inner_.classes_[::-1], self.inner_.predict
            return self

        def predict_proba(self, X):
            return self.inner_.predict_proba(X)[:, ::-1]

    X, y = data()
    model = Backwards().fit(X, y)
    assert scorer(name)(model, X, y) == close(expected(name, model.inner_, X, y))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("labels", [[0, 1, 2], ["fox", "cat", "dog"]], ids=str)
@pytest.mark.parametrize("absent", range(3))
def test_the_test_rows_lack_a_class(name, labels, absent):
    X, y = data(labels)
    model, kept = GaussianNB().fit(X, y), y != labels[absent]
    assert scorer(name)(model, X[kept], y[kept]) == close(expected(name, model, X[kept], y[kept]))


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2], ["fox", "cat", "dog"]], ids=str)
@pytest.mark.parametrize("absent", [0, -1])
def test_the_training_rows_lack_a_class(labels, absent):
    X, y = data(labels)
    kept = y != labels[absent]
    model = GaussianNB().fit(X[kept], y[kept])
    assert scorer("ni")(model, X, y) == close(expected("ni", model, X, y))
    with pytest.warns(RuntimeWarning, match=rf"trained without the classes \[{labels[absent]!r}\]"):
        assert scorer("neg_cross_entropy")(model, X, y) == -math.inf
    by_row = np.log(model.predict_proba(X[kept]))[y[kept, None] == model.classes_]
    assert scorer("neg_cross_entropy")(model, X, y, sample_weight=kept) == close(by_row.mean())


def test_test_rows_of_one_class_have_a_loss_and_no_ni():
    X, y = data([0, 1])
    model, rows = GaussianNB().fit(X, y), (X[y == 1], y[y == 1])
    assert scorer("neg_cross_entropy")(model, *rows) == close(expected("neg_cross_entropy", model, *rows))
    with pytest.warns(RuntimeWarning, match="NI is undefined.*stratified"):
        assert math.isnan(scorer("ni")(model, *rows))


def test_probability_0_is_not_clipped_and_the_advice_mends_it():
    tree, scoring = DecisionTreeClassifier(random_state=0), scorer("neg_cross_entropy")
    with pytest.warns(RuntimeWarning, match="probability 0.*CalibratedClassifierCV"):
        assert cross_val_score(tree, *data(), scoring=scoring, cv=2).tolist() == [-math.inf] * 2
    assert np.isfinite(cross_val_score(CalibratedClassifierCV(tree), *data(), scoring=scoring, cv=2)).all()


def test_a_search_runs_in_other_processes_and_pickles():
    X, y = data(["fox", "cat", "dog"])
    grid = {"C": [1e-3, 1.0]}
    search = GridSearchCV(LogisticRegression(), grid, scoring=both(), refit="ni", cv=3, n_jobs=2).fit(X, y)
    for name, theirs in zip(NAMES, ["homogeneity_score", "neg_log_loss"], strict=True):
        reference = GridSearchCV(LogisticRegression(), grid, scoring=theirs, cv=3).fit(X, y).cv_results_
        assert search.cv_results_[f"mean_test_{name}"] == close(reference["mean_test_score"])
    assert pickle.loads(pickle.dumps(search)).score(X, y) == close(expected("ni", search, X, y))
    assert repr(clone(search).scoring["ni"]) == "scorer('ni')"


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("labels", [["spam", "ham"], [1, 2, 3]], ids=str)
def test_an_estimator_that_cross_validates_itself(labels):
    ours, theirs = (
        LogisticRegressionCV(Cs=2, cv=2, scoring=scoring).fit(*data(labels)).scores_
        for scoring in (scorer("neg_cross_entropy"), "neg_log_loss")
    )
    if isinstance(theirs, dict):  # By class, before scikit-learn 1.10.
        ours, theirs = ours[labels[0]], theirs[labels[0]]
    assert ours == close(theirs)


def weighted_folds(name, X, y, weights):
    return [
        expected(name, model, X[test], y[test], None if weights is None else weights[test])
        for train, test in StratifiedKFold(2).split(X, y)
        for model in [GaussianNB().fit(X[train], y[train], sample_weight=WEIGHTS[train])]
    ]


@pytest.mark.parametrize("name", NAMES)
def test_weights_without_routing(name):
    X, y = data([1, 2, 3])
    model = GaussianNB().fit(X, y)
    weighted = expected(name, model, X, y, WEIGHTS)
    assert scorer(name)(model, X, y, sample_weight=WEIGHTS) == close(weighted)
    ours, theirs = (
        permutation_importance(model, X, y, scoring=each, sample_weight=WEIGHTS, n_repeats=1, random_state=0)
        for each in (both(), lambda *rows, sample_weight: expected(name, *rows, sample_weight))
    )
    assert ours[name].importances == pytest.approx(theirs.importances, abs=1e-12)


@pytest.mark.skipif(sklearn.__version__.startswith("1.6."), reason="its searches weight no scorer unasked")
@pytest.mark.parametrize("is_multimetric", [False, True])
def test_a_search_passes_its_weights_without_routing(is_multimetric):
    X, y = data()
    scoring = {"score": scorer("ni"), "other": "accuracy"} if is_multimetric else scorer("ni")
    search = GridSearchCV(GaussianNB(), {}, scoring=scoring, cv=2, refit=False)
    found = search.fit(X, y, sample_weight=WEIGHTS).cv_results_["mean_test_score"]
    assert found == close([np.mean(weighted_folds("ni", X, y, WEIGHTS))])


@pytest.mark.parametrize(("asked", "weights"), [(True, WEIGHTS), (False, None), ("other", WEIGHTS[::-1])])
def test_weights_under_routing(asked, weights):
    X, y = data()
    with sklearn.config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight=True)
        scoring = {name: scorer(name).set_score_request(sample_weight=asked) for name in NAMES}
        params = {"sample_weight": WEIGHTS} | ({"other": weights} if asked == "other" else {})
        found = cross_validate(model, X, y, scoring=pickle.loads(pickle.dumps(scoring)), cv=2, params=params)
        search = clone(GridSearchCV(model, {}, scoring=scoring["ni"], cv=2)).fit(X, y, **params)
    for name in NAMES:
        assert found[f"test_{name}"] == close(weighted_folds(name, X, y, weights))
    assert search.best_score_ == close(found["test_ni"].mean())


def test_routed_weights_are_never_dropped_unasked():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        scorer("ni").set_score_request(sample_weight=True)
    with sklearn.config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight=True)
        with pytest.raises(UnsetMetadataPassedError, match="sample_weight"):
            cross_validate(model, *data(), scoring=scorer("ni"), params={"sample_weight": WEIGHTS})
        with pytest.raises(ValueError, match="alias"):
            scorer("ni").set_score_request(sample_weight="no name")


WRAPPERS = {
    "bare": lambda model, X, y: model.fit(X, y),
    "pipeline": lambda model, X, y: make_pipeline(StandardScaler(), make_pipeline(model)).fit(X, y),
    "search": lambda model, X, y: GridSearchCV(make_pipeline(model), {}, scoring=scorer("ni"), cv=2).fit(
        X, y
    ),
    "frozen": lambda model, X, y: FrozenEstimator(model.fit(X, y)),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("labels", "reject"),
    [([0, 1], None), (["fox", "cat", "dog"], None), ([-1, 1], 0), ([1, 2, 3], "?"), ([0, 1], math.nan)],
    ids=str,
)
def test_the_classifier_s_reject_marker_is_found(wrapper, labels, reject):
    X, y = data(labels)
    model = WRAPPERS[wrapper](MutualInformationClassifier(GaussianNB(), reject=reject, cv=2), X, y)
    decided = [each if each in labels else "rejected" for each in model.predict(X).tolist()]
    assert "rejected" in decided
    assert scorer("ni")(model, X, y) == close(
        oracle.normalized_information(y.tolist(), decided, reject="rejected")
    )
    assert scorer("neg_cross_entropy")(model, X, y) == close(expected("neg_cross_entropy", model, X, y))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_classifier_s_ignored_rows_are_not_a_class(name, wrapper):
    X, y = data([0, 1, -100])
    model = WRAPPERS[wrapper](MutualInformationClassifier(GaussianNB(), ignore_index=-100, cv=2), X, y)
    assert scorer(name)(model, X, y) == close(expected(name, model, X[y >= 0], y[y >= 0]))


def test_another_classifier_s_marker_must_be_named():
    class Hesitant(GaussianNB):
        def predict(self, X):
            return np.where(self.predict_proba(X).max(axis=1) < 0.7, 9, super().predict(X))

    X, y = data()
    model = Hesitant().fit(X, y)
    with pytest.raises(ValueError, match="reject="):
        scorer("ni")(model, X, y)
    assert copy.deepcopy(scorer("ni", reject=9))(model, X, y) == close(expected("ni", model, X, y))
    with pytest.raises(ValueError, match="may not be a class"):
        scorer("ni", reject=1)(model, X, y)


def test_what_cannot_be_scored_is_refused():
    X, y = data()
    with pytest.raises(ValueError, match="'ni' or 'neg_cross_entropy'"):
        scorer("cross_entropy")
    with pytest.raises(TypeError, match="reject"):
        scorer("ni", reject=[])
    for model in (GaussianNB(), LinearRegression().fit(X, y)):
        with pytest.raises(TypeError, match="needs a fitted classifier"):
            scorer("ni")(model, X, y)
    with pytest.raises(AttributeError, match="predict_proba"):
        scorer("neg_cross_entropy")(LinearSVC().fit(X, y), X, y)
    several = np.eye(3, dtype=int)[y]
    for name in NAMES:
        with pytest.raises(ValueError, match="1d array"):
            scorer(name)(OneVsRestClassifier(GaussianNB()).fit(X, several), X, several)
        with pytest.raises(ValueError, match="mixed types"):
            scorer(name)(GaussianNB().fit(X, y), X, y.astype(str))
