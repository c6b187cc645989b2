"""Notices scores that carry no information or run the wrong way."""

from __future__ import annotations

import math

import numpy as np

from infometrics import _native
from infometrics._inputs.entries import Floats, Mask
from infometrics._rules.options import Goal
from infometrics._rules.rows import FittingRows

# A statistic within this many standard errors of its value for random scores may be chance.
_CHANCE = 3.0
# Few rows prove nothing either way, so scores that look this good are not accused of being noise.
_PROMISING_NI, _PROMISING_KAPPA, _PROMISING_AUC = 0.1, 0.2, 0.6
# The G statistic 2 n I(T;Y) that the best three bands of random scores rarely pass.
_CHANCE_G = 25.0

_NO_INFORMATION = "y_score carries no information about y_true that can be told from chance"


def two_class_complaint(rows: FittingRows, auc: float, ni: float, nats: float, is_best: bool) -> str | None:
    """What is wrong with scores of this ROC AUC, given a rule's NI and I(T;Y).

    Only if that rule `is_best` by NI does an NI of 0 speak against the scores.
    """
    tells_nothing = is_best and ni == 0
    z = _auc_z(auc, np.not_equal(rows.truth, 0), rows.weights)
    if z < -_CHANCE or auc < 0.25 or (auc < 0.5 and tells_nothing):
        return (
            f"y_score runs the wrong way (ROC AUC {auc:.3f}): a higher score must point to the second "
            "class. Negate the scores, or swap the classes in labels="
        )
    looks_random = z < _CHANCE and 2 * effective_rows(len(rows), rows.weights) * nats < _CHANCE_G
    if tells_nothing or (looks_random and ni < _PROMISING_NI):
        return f"{_NO_INFORMATION} (ROC AUC {auc:.3f}), so the rule means nothing"
    return None


def confidence_complaint(rows: FittingRows, may_reject: bool) -> str | None:
    """What is wrong with decisions and their confidence."""
    decisions, classes = rows.evidence.decisions, rows.evidence.classes
    assert decisions is not None
    rows = rows.take(decisions != classes) if (decisions == classes).any() else rows
    decisions = rows.evidence.decisions
    if decisions is None or not len(rows):
        return "y_pred rejects every row, so it carries no information about y_true"
    right, weights = np.equal(decisions, rows.truth), rows.weights
    scaled = None if weights is None else weights / weights.max()
    supports = np.bincount(rows.truth, scaled, classes)
    luck = (supports / supports.sum())[decisions]
    accuracy, chance = np.average(right, weights=scaled), np.average(luck, weights=scaled)
    spread = math.sqrt(np.average(luck * (1 - luck), weights=scaled) / effective_rows(len(rows), weights))
    if accuracy - chance < -_CHANCE * spread - 1e-12:
        return (
            f"the decisions run the wrong way: {accuracy:.1%} are right, where chance gives {chance:.1%}. "
            "Check that labels= is in the order of the score columns, and that higher means more likely"
        )
    if right.all():
        return None

    auc, z = 0.5, 0.0
    if right.any():
        auc = _native.fit_bands(right.astype(np.uint32), rows.evidence.score, weights, Goal(False, 0.0))[2]
        z = _auc_z(auc, right, weights)
    if z < _CHANCE and accuracy - chance <= min(_CHANCE * spread, _PROMISING_KAPPA * (1 - chance)) + 1e-12:
        return (
            f"{_NO_INFORMATION}: {accuracy:.1%} of the decisions are right, where chance gives {chance:.1%}"
        )
    if may_reject and z < -_CHANCE:
        return f"y_score runs the wrong way: wrong decisions are the more confident (ROC AUC {auc:.3f})"
    enough_rows = right.any() and _auc_z(_PROMISING_AUC, right, weights) > _CHANCE
    if may_reject and (
        (enough_rows and z < _CHANCE) or np.equal(rows.evidence.score, rows.evidence.score[0]).all()
    ):
        return f"the confidence carries no information about which decisions are right (ROC AUC {auc:.3f})"
    return None


def wrong_way_complaint(rows: FittingRows) -> str | None:
    """Whether the scores run the wrong way, for when there is no rule to judge them by."""
    if rows.evidence.decisions is not None:
        complaint = confidence_complaint(rows, may_reject=True)
    else:
        auc = _native.fit_bands(rows.truth, rows.evidence.score, rows.weights, Goal(False, 0.0))[2]
        complaint = two_class_complaint(rows, auc, ni=0.0, nats=0.0, is_best=False)
    return complaint if complaint and "the wrong way" in complaint else None


def effective_rows(rows: int, weights: Floats | None) -> float:
    """How many independent rows these are worth. Whole weights are taken for counts."""
    if weights is None:
        return rows
    if weights.max() < 2**53 and (weights % 1 == 0).all():
        return float(weights.sum())
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled**2).sum())


def _auc_z(auc: float, is_second: Mask, weights: Floats | None) -> float:
    """Standard errors above one half, as in the Mann-Whitney test."""
    first, second = (
        effective_rows(int(np.count_nonzero(side)), None if weights is None else weights[side])
        for side in (~is_second, is_second)
    )
    return (auc - 0.5) / math.sqrt((first + second + 1) / (12 * first * second))
