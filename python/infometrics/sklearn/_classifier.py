"""The mutual-information classifier as a meta-estimator."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infometrics._base.extras import needs_extra
from infometrics._inputs.arrays import real_array
from infometrics._metrics.confusion import confusion_matrix
from infometrics._rules.fit import fit_to_sample
from infometrics._rules.limits import ARGUMENTS
from infometrics._rules.options import RuleObjective
from infometrics._rules.rows import Sample
from infometrics.sklearn._nesting import with_inner_estimators

with needs_extra("sklearn"):
    from sklearn import get_config
    from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection import StratifiedKFold, check_cv
    from sklearn.pipeline import Pipeline
    from sklearn.utils import _safe_indexing, assert_all_finite, column_or_1d, get_tags, indexable
    from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, has_fit_parameter

# The first release had none of these.
_LATER_PARAMETERS = (
    "max_error_rate",
    "max_selective_risk",
    "min_precision",
    "min_recall",
    "max_class_error_rate",
    "costs",
    "guarantee",
    "ignore_index",
)
_PAIRWISE = (
    "the estimator's decision_function scores pairs of classes, as with decision_function_shape='ovo', and "
    "a rule needs a score for each class: set decision_function_shape='ovr', and fit again"
)


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class MutualInformationClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Decides, or rejects, by the rule that `fit_rule` finds on an estimator's out-of-fold scores.

    `score` is accuracy, as for any classifier, so it favours never rejecting. To select models by NI, pass
    `scoring=scorer("ni")`.

    Args:
        estimator: A classifier with `predict_proba`, or else a `decision_function` with a score for each
            class. Scores for pairs of classes, as from `SVC(decision_function_shape="ovo")`, are refused.
            To use one that is already fitted, wrap it in `sklearn.frozen.FrozenEstimator`.
        max_reject_rate: The largest share of the out-of-fold rows to reject. 0 forbids rejecting.
        objective: `"ni"`, `"ni_accepted"` or `"coverage"`, as for `fit_rule`. Here none of them refuses a
            rule for its errors.
        per_class: With three or more classes, whether to fit a weight and a threshold for each.
        cv: A number of stratified folds, a splitter, or an iterable of splits. A row that several splits
            test counts once for each.
        reject: What `predict` gives for a reject: by default -1, or `"reject"` for string labels.
        random_state: Shuffles the folds when `cv` is a number. With None they are not shuffled.
        max_error_rate: The largest share of the out-of-fold rows to decide wrongly.
        max_selective_risk: The largest share of the accepted ones to decide wrongly.
        min_precision: A mapping from a label to a floor on its precision.
        min_recall: A mapping from a label to a floor on its recall.
        max_class_error_rate: A mapping from a label to a ceiling on the share of its rows that are decided as
            another class.
        costs: In place of `objective`, a table of costs in the order of `classes_`, as for `fit_rule`.
        guarantee: The least probability that a fit gives either no rule or one that keeps to all the limits
            on new rows, as for `fit_rule`. It needs a `FrozenEstimator` that was trained on other rows,
            because a promise about out-of-fold scores says nothing of a model that is then refitted. Each row
            is scored once, so `cv` must not hold any back, and no two rows may share one of the `groups`.
        ignore_index: Rows with this class are left out, for the estimator as for the rule.

    Attributes:
        estimator_: The estimator, refitted on all rows.
        rule_: The `DecisionRule`. Its `confusion` is on the scores that it was tuned on, so optimistic.
        classes_: The classes, in the order of the score columns.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from infometrics.sklearn import MutualInformationClassifier
        >>> X, y = [[-1.0]] * 40 + [[0.0]] * 20 + [[1.0]] * 40, [0] * 40 + [0, 1] * 10 + [1] * 40
        >>> model = MutualInformationClassifier(LogisticRegression(), random_state=0).fit(X, y)
        >>> model.predict([[-1.0], [0.0], [1.0]]).tolist()
        [0, -1, 1]

    See Also:
        - [`infometrics.fit_rule`][]: Fits the rule on scores that you already have.
        - [`infometrics.sklearn.scorer`][]: Scores it in a search.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        max_reject_rate: float | None = None,
        objective: RuleObjective = "ni",
        per_class: bool = False,
        cv: Any = 5,
        reject: Any = None,
        random_state: Any = None,
        max_error_rate: float | None = None,
        max_selective_risk: float | None = None,
        min_precision: Mapping[Any, float] | None = None,
        min_recall: Mapping[Any, float] | None = None,
        max_class_error_rate: Mapping[Any, float] | None = None,
        costs: Any = None,
        guarantee: float | None = None,
        ignore_index: Any = None,
    ) -> None:
        self.estimator = estimator
        self.max_reject_rate = max_reject_rate
        self.objective = objective
        self.per_class = per_class
        self.cv = cv
        self.reject = reject
        self.random_state = random_state
        self.max_error_rate = max_error_rate
        self.max_selective_risk = max_selective_risk
        self.min_precision = min_precision
        self.min_recall = min_recall
        self.max_class_error_rate = max_class_error_rate
        self.costs = costs
        self.guarantee = guarantee
        self.ignore_index = ignore_index

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(dict.fromkeys(_LATER_PARAMETERS) | state)

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None, **params: Any) -> Self:
        """Fits the rule on out-of-fold scores, and the estimator on all rows.

        It takes `sample_weight` and `groups` with or without metadata routing.

        Args:
            X: Whatever the estimator takes.
            y: The true classes.
            sample_weight: Weights for the rule, and for the estimator if its `fit` takes them.
            **params: `groups` for the splitter; the rest go to the estimator's `fit`.
        """
        if self.guarantee is not None and not isinstance(self.estimator, FrozenEstimator):
            raise ValueError(
                "guarantee would not hold for an estimator that is refitted after its scores were tested. "
                "Train it on other rows, and pass FrozenEstimator(estimator)"
            )
        method = self._score_method(self.estimator)
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        X, y = indexable(X, y)
        weights = None if sample_weight is None else real_array(sample_weight, "sample_weight")
        if weights is not None and weights.shape != y.shape:
            raise ValueError(f"sample_weight has shape {weights.shape}, but y has {y.shape}")

        fit_params, split_params = self._routed(weights, params)
        rows = _Rows(X, y, fit_params, _is_split_on_both_axes(self.estimator))
        kept = np.arange(len(y)) if self.ignore_index is None else np.flatnonzero(y != self.ignore_index)
        if len(kept) == len(y):
            estimator = clone(self.estimator).fit(X, y, **fit_params)
        elif rows.is_kernel:
            raise ValueError("ignore_index cannot leave rows out of a precomputed kernel; drop them first")
        else:
            estimator = rows.fitted(self.estimator, kept)
        classes = np.unique(y[kept])
        if not np.array_equal(getattr(estimator, "classes_", classes), classes):
            raise ValueError(f"y has the classes {classes}, but the estimator has {estimator.classes_}")
        _refuse_pairwise_scores(estimator, method)
        if self.guarantee is None:
            splits = self._splitter(y).split(X, y, **split_params)
            tested, scores = _out_of_fold_scores(self.estimator, method, rows, kept, splits)
        else:
            _refuse_shared_groups(split_params.get("groups"), kept)
            if self.cv is not None and not isinstance(self.cv, numbers.Integral):
                _refuse_untested_rows(self._splitter(y).split(X, y, **split_params), kept, len(y))
            tested, scores = kept, _class_scores(estimator, method, rows.features(kept, kept))

        reject = self.reject
        if reject is None and self.max_reject_rate == 0 and {-1, "reject"} & set(classes.tolist()):
            reject = np.nan  # it is never given, and so need not clash with a class
        self.rule_ = fit_to_sample(
            Sample(y[tested], scores, None, None if weights is None else weights[tested], self.ignore_index),
            {name: getattr(self, name) for name in (*ARGUMENTS, "guarantee")},
            labels=classes.tolist(),
            from_logits=method == "decision_function",
            objective=self.objective,
            costs=self.costs,
            per_class=self.per_class,
            cv=None,
            random_state=0 if self.random_state is None else self.random_state,
            reject=reject,
            may_add_errors=True,
        )
        self.estimator_, self.classes_ = estimator, classes
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(estimator, name):
                setattr(self, name, getattr(estimator, name))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class, or the reject marker."""
        check_is_fitted(self)
        method = self._score_method(self.estimator_)
        _refuse_pairwise_scores(self.estimator_, method)
        decided: NDArray[Any] = self.rule_.predict(getattr(self.estimator_, method)(X))
        return decided.astype(self.classes_.dtype) if self.max_reject_rate == 0 else decided

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy, in which a reject counts as wrong."""
        decided = self.predict(X)
        return confusion_matrix(
            column_or_1d(y),
            decided,
            reject=self.rule_.reject,
            sample_weight=sample_weight,
            ignore_index=self.ignore_index,
        ).accuracy

    @available_if(_estimator_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The estimator's probabilities, which the rule leaves unchanged."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @available_if(_estimator_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """The estimator's decision function, which the rule leaves unchanged."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def get_metadata_routing(self) -> Any:
        """Where metadata goes when scikit-learn's routing is enabled: to the estimator and the splitter."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        return router.add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        pairwise = _is_split_on_both_axes(self.estimator)
        tags.input_tags = replace(get_tags(self.estimator).input_tags, pairwise=pairwise)
        return tags

    @staticmethod
    def _score_method(estimator: Any) -> str:
        for method in ("predict_proba", "decision_function"):
            if hasattr(estimator, method):
                return method
        raise TypeError(
            f"estimator must have predict_proba or decision_function, and {estimator!r} has neither"
        )

    def _splitter(self, y: Any) -> Any:
        if isinstance(self.cv, numbers.Integral) and self.random_state is not None:
            return StratifiedKFold(self.cv, shuffle=True, random_state=self.random_state)
        return check_cv(self.cv, y, classifier=True)

    def _routed(self, sample_weight: Any, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments for the estimator's `fit` and for the splitter's `split`."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **weights, **params)
            return dict(routed.estimator.fit), dict(routed.splitter.split)
        groups = {"groups": params.pop("groups")} if "groups" in params else {}
        if weights and not has_fit_parameter(self.estimator, "sample_weight"):
            name = type(self.estimator).__name__
            warnings.warn(f"{name}.fit takes no sample_weight, so only the rule is weighted", stacklevel=3)
            return params, groups
        return params | weights, groups


def _refuse_shared_groups(groups: Any, kept: NDArray[np.intp]) -> None:
    if groups is not None and len(set(np.asarray(groups)[kept].tolist())) < len(kept):
        raise ValueError(
            "guarantee needs independent rows, and some of these share a group. Pass one row of each group"
        )


def _refuse_untested_rows(splits: Iterable[Any], kept: NDArray[np.intp], rows: int) -> None:
    """Rows that no split tests are likely those that the frozen model was trained on."""
    is_untested = np.ones(rows, dtype=bool)
    for _, test in splits:
        is_untested[test] = False
    if is_untested[kept].any():
        raise ValueError(
            "guarantee tests every row, but cv holds some back. Leave out cv, and pass only rows that the "
            "estimator was not trained on"
        )


def _is_split_on_both_axes(estimator: Any) -> bool:
    """Whether X is a kernel whose columns are the training rows. A frozen model's were fixed long ago."""
    while isinstance(estimator, Pipeline):
        estimator = estimator.steps[0][1]
    is_refitted = hasattr(estimator, "fit") and not isinstance(estimator, FrozenEstimator)
    return is_refitted and bool(get_tags(estimator).input_tags.pairwise)


def _refuse_pairwise_scores(fitted: Any, method: str) -> None:
    """By the settings that can be seen, which needs no rows."""
    shapes = (getattr(source, "decision_function_shape", None) for source in with_inner_estimators(fitted))
    if method == "decision_function" and "ovo" in shapes and len(fitted.classes_) > 2:
        raise ValueError(_PAIRWISE)


def _class_scores(fitted: Any, method: str, X: Any) -> NDArray[Any]:
    """A score for each class. A wrapper may hide that they are for pairs, which its decisions then show."""
    _refuse_pairwise_scores(fitted, method)
    scores = np.asarray(getattr(fitted, method)(X))
    if method == "decision_function" and scores.ndim == 2 and _are_pairwise(scores, fitted, X):
        raise ValueError(_PAIRWISE)
    return scores


def _are_pairwise(scores: NDArray[Any], fitted: Any, X: Any) -> bool:
    classes = np.asarray(fitted.classes_)
    if len(classes) != 3 or scores.shape[1] != 3 or not hasattr(fitted, "predict"):
        return len(classes) > 3 and scores.shape[1] == math.comb(len(classes), 2)
    # Three classes make three pairs, so the width cannot tell.
    decided, winners = fitted.predict(X), np.where(scores > 0, [0, 0, 1], [1, 2, 2])
    votes = (winners[:, :, None] == np.arange(3)).sum(axis=1)
    by_votes, by_highest = ((classes[each.argmax(axis=1)] == decided).mean() for each in (votes, scores))
    return bool(by_votes > max(by_highest, 0.9))


@dataclass(frozen=True)
class _Rows:
    """The arguments of `fit`, from which folds are taken."""

    X: Any
    y: NDArray[Any]
    fit_params: dict[str, Any]
    is_kernel: bool

    def features(self, rows: NDArray[np.intp], train: NDArray[np.intp]) -> Any:
        taken = _safe_indexing(self.X, rows)
        return _safe_indexing(taken, train, axis=1) if self.is_kernel else taken

    def fitted(self, estimator: Any, train: NDArray[np.intp]) -> Any:
        def of_rows(value: Any) -> Any:
            shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
            return _safe_indexing(value, train) if tuple(shape[:1]) == self.y.shape else value

        params = {name: of_rows(value) for name, value in self.fit_params.items()}
        return clone(estimator).fit(self.features(train, train), self.y[train], **params)


def _out_of_fold_scores(
    estimator: Any, method: str, rows: _Rows, kept: NDArray[np.intp], splits: Iterable[Any]
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The tested rows among those `kept`, split by split, and their scores for the sorted classes.

    `cross_val_predict` will not do. It fits on renumbered classes, which breaks a `class_weight` keyed by
    label, and it takes only splits that test every row once.
    """
    classes, everything = np.unique(rows.y[kept]), np.arange(len(rows.y))
    is_kept = np.isin(everything, kept)
    tested, scores = [], []
    for split in splits:
        train, test = (everything[part][is_kept[part]] for part in split)
        fitted = rows.fitted(estimator, train)
        found = _class_scores(fitted, method, rows.features(test, train))
        tested.append(test)
        scores.append(_for_every_class(found, method, fitted, classes))
    if not tested:
        raise ValueError("cv gives no splits")
    return np.concatenate(tested), np.concatenate(scores)


def _for_every_class(scores: Any, method: str, fitted: Any, classes: NDArray[Any]) -> NDArray[Any]:
    """Adds columns that rule out the classes that a fold lacks."""
    scores, known = np.asarray(scores), np.asarray(fitted.classes_)
    if len(known) == len(classes):
        return np.asarray(scores)
    if scores.ndim == 1:
        scores = np.stack([np.zeros(len(scores)), scores], axis=1)
    every = np.full((len(scores), len(classes)), 0.0 if method == "predict_proba" else -np.inf)
    every[:, np.searchsorted(classes, known)] = scores
    return every
