"""NI and cross-entropy for scikit-learn's `scoring=`."""

from __future__ import annotations

import math
import warnings
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from infometrics._base.extras import needs_extra
from infometrics._inputs.labels import describe_classes, plain_marker
from infometrics._metrics.confusion import confusion_matrix
from infometrics._metrics.cross_entropy import cross_entropy
from infometrics._rules import DecisionRule
from infometrics.sklearn._nesting import with_inner_estimators

with needs_extra("sklearn"):
    from sklearn import get_config
    from sklearn.utils import column_or_1d
    from sklearn.utils.metadata_routing import MetadataRequest

ScoreName: TypeAlias = Literal["ni", "neg_cross_entropy"]

_STRATIFY = "Use stratified folds, and no more of them than the rarest class has rows"


def scorer(name: ScoreName, *, reject: object = None) -> Scorer:
    """A scorer for `scoring=` in scikit-learn's searches and cross-validation. Higher is better.

    It takes the labels from the fitted classifier's `classes_`, which may be strings or any integers. From a
    `MutualInformationClassifier`, even one inside a pipeline or a search, it also takes the reject marker
    and `ignore_index`.

    The scorer is called as `(estimator, X, y_true, *, sample_weight=None)`, and pickles. Under metadata
    routing, ask for the weights with its `set_score_request(sample_weight=True)`. Without routing,
    `cross_validate` and the searches of scikit-learn 1.6 weight only the fit, and later searches weight the
    score too.

    A true class of probability 0, such as one that the training rows lacked, gives a `"neg_cross_entropy"`
    of `-inf`. Test rows of a single class give an `"ni"` of NaN. Both come with a `RuntimeWarning`. In
    every other case, a fold that lacks a class is scored as usual.

    `TunedThresholdClassifierCV` takes only what `make_scorer` gives, so pass it
    `make_scorer(infometrics.normalized_information)` instead.

    Args:
        name: `"ni"` scores `predict`. `"neg_cross_entropy"` scores `predict_proba`, in nats.
        reject: What `predict` gives for "abstained". Cross-entropy counts every row, rejected or not.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from sklearn.model_selection import cross_val_score
        >>> from infometrics.sklearn import scorer
        >>> X, y = [[-1.0], [1.0]] * 10, ["ham", "spam"] * 10
        >>> cross_val_score(LogisticRegression(), X, y, scoring=scorer("ni"), cv=2).tolist()
        [1.0, 1.0]

    See Also:
        - [`infometrics.normalized_information`][]: NI of decisions that you already have.
        - [`infometrics.cross_entropy`][]: The loss of scores that you already have.
    """
    if not isinstance(name, str) or name not in get_args(ScoreName):
        raise ValueError(f"name is {name!r:.60}; it must be 'ni' or 'neg_cross_entropy'")
    return Scorer(name, plain_marker(reject, "reject"))


class Scorer:
    """What `scorer` gives. `make_scorer` will not do, since it hides the estimator from the metric."""

    def __init__(self, name: ScoreName, reject: object) -> None:
        self._name, self._reject = name, reject
        # As for scikit-learn's own scorers, routed weights are an error until the user says what to do.
        self._weight_request: bool | str | None = None

    def __call__(
        self, estimator: Any, X: Any, y_true: Any, *, sample_weight: ArrayLike | None = None
    ) -> float:
        if not hasattr(estimator, "classes_"):
            raise TypeError(f"{self!r} needs a fitted classifier, and {estimator!r} has no classes_")
        truth, known = column_or_1d(y_true), list(estimator.classes_)
        marker, ignored = _markers_of(estimator)
        tested = confusion_matrix(truth, truth, ignore_index=ignored).labels
        unseen = sorted(set(tested) - set(known))
        options = {"labels": known + unseen, "sample_weight": sample_weight, "ignore_index": ignored}
        if self._name == "ni":
            return _ni(truth, estimator.predict(X), marker if self._reject is None else self._reject, options)
        return -_loss(truth, estimator.predict_proba(X), unseen, options)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing: whether the scorer takes `sample_weight`, or the name that it goes by."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError("set_score_request needs sklearn.set_config(enable_metadata_routing=True)")
        self._request_for(sample_weight)  # It refuses a bad value.
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        """What the scorer asks of scikit-learn's metadata routing."""
        return self._request_for(self._weight_request)

    def _request_for(self, sample_weight: bool | str | None) -> Any:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=sample_weight)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without metadata routing, scikit-learn asks this of each scorer in a dict."""
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        """Through the public function, so that a saved search pins no private file."""
        return scorer, (self._name,), {"reject": self._reject, "sample_weight": self._weight_request}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._reject, self._weight_request = state["reject"], state["sample_weight"]

    def __repr__(self) -> str:
        reject = "" if self._reject is None else f", reject={self._reject!r}"
        return f"scorer({self._name!r}{reject})"


def _markers_of(fitted: Any) -> tuple[object, object]:
    """The reject marker and `ignore_index` of a `MutualInformationClassifier`, however it is wrapped."""
    for estimator in with_inner_estimators(fitted):
        # Not by its type, since a `FrozenEstimator` only passes its attributes on.
        if isinstance(rule := getattr(estimator, "rule_", None), DecisionRule):
            return rule.reject, getattr(estimator, "ignore_index", None)
    return None, None


def _ni(truth: Any, decisions: Any, reject: object, options: dict[str, Any]) -> float:
    ni = confusion_matrix(truth, decisions, reject=reject, **options).ni
    if math.isnan(ni):
        message = f"NI is undefined: fewer than two true classes occur in the test rows. {_STRATIFY}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return ni


def _loss(truth: Any, probabilities: Any, unseen: list[Any], options: dict[str, Any]) -> float:
    scores = np.asarray(probabilities)
    if scores.ndim != 2:
        raise ValueError(f"predict_proba gave the shape {scores.shape}; it must give a column for each class")
    if unseen:
        scores = np.pad(scores, [(0, 0), (0, len(unseen))])
    loss: float = cross_entropy(truth, scores, **options)
    if math.isinf(loss):
        cause = (
            f"the classifier was trained without the classes {describe_classes(unseen)}. {_STRATIFY}"
            if unseen
            else "the classifier gives a true class probability 0. Smooth its probabilities, for example "
            "with CalibratedClassifierCV"
        )
        warnings.warn(f"the cross-entropy is infinite: {cause}", RuntimeWarning, stacklevel=3)
    return loss
