"""The mutual-information classifier, from samples."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from infometrics import _native
from infometrics._confusion_matrix import ConfusionMatrix
from infometrics._inputs.entries import Codes
from infometrics._inputs.labels import Classes
from infometrics._rules.diagnosis import confidence_complaint, two_class_complaint
from infometrics._rules.folds import assign_folds
from infometrics._rules.inputs import reject_marker
from infometrics._rules.options import Goal, Objective, checked_flag
from infometrics._rules.policies import Bands, Confidence, PerClass, Policy
from infometrics._rules.rows import FittingRows, Sample
from infometrics._rules.rule import DecisionRule
from infometrics._rules.scores import Reader


def fit_rule(
    y_true: Any,
    y_score: Any,
    *,
    labels: Iterable[Any] | None = None,
    y_pred: Any = None,
    from_logits: bool = False,
    sample_weight: Any = None,
    max_reject_rate: float | None = None,
    objective: Objective = "ni",
    per_class: bool = False,
    cv: int | None = None,
    random_state: Any = 0,
    reject: Any = None,
) -> DecisionRule:
    """The rule that maximises NI on these rows; of equally good rules, the one that rejects least.

    Its NI on the fitting rows is optimistic. Pass `cv` for the figures to expect on new rows.

    Two columns are read as the second one, or for logits as the second less the first. With more columns,
    thresholds are on the probability, after the softmax for logits. A threshold lies midway between two
    fitting scores, and tied scores stay together. Nothing depends on the order of the rows, not even
    `held_out`.

    Scores are compared as float64, so integers beyond 2⁵³ may tie, and so may rows of logits whose best class
    leads by more than about 37. Fitting takes memory in proportion to the rows, of which there may be 2³² -
    1. With `per_class` it holds all the scores as float64.

    Args:
        y_true: The true classes.
        y_score: For two classes, a 1-D score of the second on any scale, or two columns: the rule is two
            thresholds with a reject band between them. For more, `(N, K)` probabilities or logits: the
            rule is the highest class, rejected below one probability. With `y_pred`, a 1-D confidence on
            any scale: the rule is `y_pred`, rejected below one confidence.
        labels: The classes in column order. They are needed unless they are 0 to K - 1 or a frame's
            column names, or `y_pred` is given.
        y_pred: The decisions that a 1-D `y_score` is the confidence in. Rows that it already rejects
            stay rejected, and use up the budget.
        from_logits: Whether the columns of `y_score` are logits.
        sample_weight: A weight for each row. A row of weight 0 is ignored, whatever it holds.
        max_reject_rate: The largest share of the fitting rows to reject. 0 forbids rejecting.
        objective: `"ni"`, or `"ni_accepted"`, under which a reject earns nothing.
        per_class: With three or more columns, fit a weight and a threshold for each class. The result is
            a local optimum, no worse on the fitting rows than the rule with one threshold.
        cv: A number of stratified folds. Each is decided by a rule fitted on the others, giving `held_out`.
        random_state: The seed of the folds.
        reject: What `predict` gives for a reject: by default -1, or `"reject"` for string labels.

    Raises:
        ValueError: A score is NaN, only one true class occurs, or `reject` is a class.

    Warns:
        UserWarning: If the scores carry no information, or run the wrong way. The test is three standard
            errors of ROC AUC or of accuracy. Below about 100 rows, noise often looks too good to be flagged.

    Examples:
        >>> import infometrics as im
        >>> y_true = [0] * 40 + [0, 1] * 10 + [1] * 40
        >>> y_score = [1.0] * 40 + [2.0] * 20 + [3.0] * 40
        >>> rule = im.fit_rule(y_true, y_score)
        >>> rule.thresholds, rule.confusion.reject_rate
        ((1.5, 2.5), 0.2)
        >>> im.fit_rule(y_true, y_score, max_reject_rate=0).confusion.error_rate
        0.1

    See Also:
        - [`infometrics.DecisionRule`][]: The result.
        - [`infometrics.bayes_rule`][]: For when the costs of errors are known.
    """
    goal = Goal.checked(objective, max_reject_rate)
    if checked_flag(per_class, "per_class") and y_pred is not None:
        raise ValueError("per_class=True needs a score for every class, so it cannot be used with y_pred")
    sample = Sample(y_true, y_score, y_pred, sample_weight)
    form, classes = sample.form(), sample.classes(labels, reject)
    reader = Reader(classes, reject_marker(reject, classes), form, checked_flag(from_logits, "from_logits"))
    rows = sample.read(reader, with_probabilities=per_class and len(classes) > 2)
    if rows.has_one_class():
        raise ValueError(
            f"y_true holds only one class, {classes[rows.truth[0]]!r}; a rule needs rows of at least two"
        )
    held_out = None if cv is None else _held_out(rows, classes, goal, assign_folds(rows, cv, random_state))
    policy, auc, confusion = _fit_within_budget(rows, classes, goal)
    if confusion.reject_rate > goal.max_reject_rate:
        raise ValueError(
            f"y_pred already rejects {confusion.reject_rate:.4g} of the rows, "
            f"which is more than max_reject_rate={max_reject_rate}"
        )
    if auc is None:
        complaint = confidence_complaint(rows, may_reject=goal.max_reject_rate > 0)
    else:
        complaint = two_class_complaint(rows, auc, confusion.ni, confusion.mutual_information())
    if complaint:
        warnings.warn(complaint, UserWarning, stacklevel=2)
    return DecisionRule(reader, policy, confusion, held_out)


class _Fit(NamedTuple):
    policy: Policy
    auc: float | None
    confusion: ConfusionMatrix


def _search(rows: FittingRows, goal: Goal) -> tuple[Policy, float | None]:
    """The best policy and, for two classes, the ROC AUC."""
    evidence = rows.evidence
    if evidence.decisions is None:
        low, high, auc = _native.fit_bands(rows.truth, evidence.score, rows.weights, goal)
        return Bands(low, high), auc
    threshold = _native.fit_confidence(evidence.classes, rows.decided(), goal)
    if evidence.probabilities is None:
        return Confidence(threshold), None
    weights, thresholds = _native.fit_per_class(
        evidence.classes, rows.truth, evidence.probabilities.ravel(), rows.weights, goal, threshold
    )
    return PerClass(tuple(weights), tuple(thresholds)), None


def _fit_within_budget(rows: FittingRows, labels: Classes, goal: Goal) -> _Fit:
    """The matrix is counted from the policy's own decisions, so `predict` cannot disagree with it."""
    # The search rounds minute weights, so a rule that spends the whole budget could pass it by a hair.
    for share in (1.0, 1 - 1e-15):
        policy, auc = _search(rows, goal._replace(max_reject_rate=share * goal.max_reject_rate))
        confusion = rows.confusion(policy.decide(rows.evidence), labels)
        if confusion.reject_rate <= goal.max_reject_rate:
            break
    return _Fit(policy, auc, confusion)


def _held_out(rows: FittingRows, labels: Classes, goal: Goal, folds: Codes) -> ConfusionMatrix:
    columns = np.empty(len(rows), dtype=np.uint32)
    for fold in range(folds.max() + 1):
        is_held_out = folds == fold
        fitting = rows.take(~is_held_out)
        if fitting.has_one_class():
            raise ValueError(
                "cv needs at least two rows in each of two classes, or a fold is fitted on one class"
            )
        columns[is_held_out] = _search(fitting, goal)[0].decide(rows.evidence.take(is_held_out))
    return rows.confusion(columns, labels)
