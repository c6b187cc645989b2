"""The scikit-learn meta-estimator."""

import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn", reason="infometrics.sklearn needs scikit-learn")

import infometrics as im
import sklearn
from infometrics.sklearn import MutualInformationClassifier
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

# scikit-learn excuses its own TunedThresholdClassifierCV from this one too.
EXCUSED = {"check_classifiers_train": "the decision is not the highest probability"}


def data(classes=2):
    weights = [0.8] + [0.2 / (classes - 1)] * (classes - 1)
    return make_classification(400, n_informative=5, n_classes=classes, weights=weights, random_state=0)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [MutualInformationClassifier(LogisticRegression(), max_reject_rate=0, cv=3)],
    expected_failed_checks=lambda _: EXCUSED,
)
def test_scikit_learn_s_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("estimator", "method"), [(GaussianNB(), "predict_proba"), (RidgeClassifier(), "decision_function")]
)
def test_the_rule_is_fitted_on_out_of_fold_scores(estimator, method, classes):
    X, y = data(classes)
    options = {"max_reject_rate": 0.2, "objective": "ni_accepted", "per_class": True}
    model = MutualInformationClassifier(estimator, **options).fit(X, y)
    scores = cross_val_predict(estimator, X, y, cv=5, method=method)
    assert model.rule_ == im.fit_rule(y, scores, from_logits=method == "decision_function", **options)
    assert model.predict(X).tolist() == model.rule_.predict(getattr(model, method)(X)).tolist()


def test_in_a_pipeline_in_a_grid_search_and_under_pickle():
    X, y = data()
    y = np.array(["ok", "fraud"])[y]
    search = GridSearchCV(
        make_pipeline(StandardScaler(), MutualInformationClassifier(GaussianNB(), cv=3, random_state=0)),
        {"mutualinformationclassifier__max_reject_rate": [0, 0.3]},
        scoring=make_scorer(im.normalized_information, reject="reject"),
        cv=2,
        error_score="raise",
    ).fit(X, y)
    assert set(search.predict(X)) == {"ok", "fraud", "reject"}
    assert pickle.loads(pickle.dumps(search)).predict(X).tolist() == search.predict(X).tolist()
    assert search.best_estimator_.score(X, y) == np.mean(search.predict(X) == y)


def test_score_takes_any_reject_marker():
    X, y = data()
    for marker in (np.nan, "review"):
        model = MutualInformationClassifier(GaussianNB(), reject=marker).fit(X, y)
        assert model.score(X, y) == np.mean(model.predict(X) == y)


def test_a_class_called_minus_one_needs_another_marker_only_if_rejecting():
    X, y = data()
    assert set(MutualInformationClassifier(GaussianNB(), max_reject_rate=0).fit(X, 2 * y - 1).predict(X)) == {
        -1,
        1,
    }
    assert set(MutualInformationClassifier(GaussianNB(), reject=0).fit(X, 2 * y - 1).predict(X)) == {-1, 0, 1}
    with pytest.raises(ValueError, match="reject"):
        MutualInformationClassifier(GaussianNB()).fit(X, 2 * y - 1)


def test_weights_and_groups_reach_their_places_with_and_without_routing():
    X, y = data()
    weights, groups = np.random.default_rng(0).random(len(y)), np.arange(len(y)) % 7
    scores = cross_val_predict(
        GaussianNB(),
        X,
        y,
        groups=groups,
        cv=GroupKFold(3),
        method="predict_proba",
        params={"sample_weight": weights},
    )
    expected = im.fit_rule(y, scores, sample_weight=weights)
    model = MutualInformationClassifier(GaussianNB(), cv=GroupKFold(3))
    assert model.fit(X, y, sample_weight=weights, groups=groups).rule_ == expected
    with sklearn.config_context(enable_metadata_routing=True):
        model.estimator.set_fit_request(sample_weight=True)
        assert model.fit(X, y, sample_weight=weights, groups=groups).rule_ == expected


def test_weights_that_the_estimator_cannot_take_get_a_warning():
    X, y = data()
    with pytest.warns(UserWarning, match="only the rule"):
        model = MutualInformationClassifier(KNeighborsClassifier()).fit(
            X, y, sample_weight=np.full(len(y), 2)
        )
    assert model.rule_.confusion.total == 2 * len(y)


def test_class_weights_keep_their_labels_in_the_folds():
    X, y = data()
    by_index = MutualInformationClassifier(RidgeClassifier(class_weight={0: 1, 1: 9})).fit(X, y)
    by_label = MutualInformationClassifier(RidgeClassifier(class_weight={1: 1, 2: 9})).fit(X, y + 1)
    assert by_label.rule_.thresholds == by_index.rule_.thresholds


def test_splits_need_not_test_every_row():
    model = MutualInformationClassifier(GaussianNB(), cv=TimeSeriesSplit(3)).fit(*data())
    assert model.rule_.confusion.total == 300


@pytest.mark.parametrize("estimator", [GaussianNB(), RidgeClassifier()])
def test_a_class_that_a_fold_lacks_is_never_decided_there(estimator):
    X, y = data(3)
    train = np.flatnonzero(y != 1)[::2]
    splits = [(train, np.setdiff1d(np.arange(len(y)), train))]
    counts = MutualInformationClassifier(estimator, cv=splits).fit(X, y).rule_.confusion.counts
    assert counts[:, 1].sum() == 0 < counts[2, 2]


def test_a_precomputed_kernel_is_split_on_both_axes():
    X, y = data()
    by_kernel = MutualInformationClassifier(SVC(kernel="precomputed", C=0.01), cv=2).fit(X @ X.T, y)
    by_features = MutualInformationClassifier(SVC(kernel="linear", C=0.01), cv=2).fit(X, y)
    assert by_kernel.rule_.confusion == by_features.rule_.confusion


def test_a_frozen_estimator_is_not_refitted():
    X, y = data()
    fitted = GaussianNB().fit(X[:200], y[:200])
    model = MutualInformationClassifier(FrozenEstimator(fitted)).fit(X[200:], y[200:])
    assert model.rule_ == im.fit_rule(y[200:], fitted.predict_proba(X[200:]))


def test_an_estimator_without_scores_is_refused():
    with pytest.raises(TypeError, match="predict_proba or decision_function"):
        MutualInformationClassifier(LinearRegression()).fit(*data())
