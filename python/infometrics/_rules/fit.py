"""The best rule for labelled rows, within limits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_args

import numpy as np

from infometrics._base.warn import warn
from infometrics._inputs.entries import Codes, Floats
from infometrics._inputs.labels import Classes
from infometrics._inputs.named_columns import class_table
from infometrics._metrics.matrix import ConfusionMatrix
from infometrics._rules.diagnosis import confidence_complaint, two_class_complaint, wrong_way_complaint
from infometrics._rules.folds import Generator, assign_folds, generator_of
from infometrics._rules.inputs import reject_marker
from infometrics._rules.limits import NO_LIMITS, Limits
from infometrics._rules.more_errors import refuse_more_errors
from infometrics._rules.options import RuleObjective, checked_costs, checked_flag
from infometrics._rules.policies import Policy
from infometrics._rules.rows import FittingRows, Sample
from infometrics._rules.rule import DecisionRule
from infometrics._rules.scores import Reader, are_probabilities
from infometrics._rules.search import Found, Request, draw_pilot, search
from infometrics._rules.shortfall import NoRuleError, no_rule
from infometrics._rules.stored import Parts


def fit_rule(
    y_true: Any,
    y_score: Any,
    *,
    labels: Iterable[Any] | None = None,
    y_pred: Any = None,
    from_logits: bool = False,
    sample_weight: Any = None,
    max_reject_rate: float | None = None,
    objective: RuleObjective | None = None,
    per_class: bool = False,
    cv: int | None = None,
    random_state: Any = 0,
    reject: Any = None,
    max_error_rate: float | None = None,
    max_selective_risk: float | None = None,
    min_precision: Mapping[Any, float] | None = None,
    min_recall: Mapping[Any, float] | None = None,
    max_class_error_rate: Mapping[Any, float] | None = None,
    costs: Any = None,
    guarantee: float | None = None,
    ignore_index: Any = None,
) -> DecisionRule:
    """The most informative, the least rejecting or the cheapest rule that keeps to the limits.

    By default it maximises NI, and of equally good rules takes the one that rejects least. NI does not count
    errors, so where nothing limits them and the rule makes clearly more than the scores' own decisions, you
    get an error: choose that trade with `objective="ni"`, or forbid it with `max_error_rate`.

    Its figures on the fitting rows are optimistic, and limits bind only those rows. Pass `cv` for the figures
    to expect on new rows, and `guarantee` to make a rule that breaks them there unlikely.

    Two columns are read as the second one, or for logits as the second less the first. With more columns,
    thresholds are on the probability, after the softmax for logits. Tied scores stay together. Without a
    guarantee, a threshold lies midway between two fitting scores, and nothing depends on the order of the
    rows, not even `held_out`.

    Scores are compared as float64, so integers beyond 2⁵³ may tie, and so may rows of logits whose best class
    leads by more than about 37. Fitting takes memory in proportion to the rows, of which there may be 2³² -
    1. With `per_class` it holds all the scores as float64. Ctrl-C stops a search at once, but between
    searches it waits for NumPy to finish a pass over the rows.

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
        objective: `"ni"`; `"ni_accepted"`, under which a reject earns nothing; or `"coverage"`, for the
            fewest rejects and then the highest NI. None is `"ni"`, except that, like `"coverage"`, it refuses
            a rule that makes clearly more errors. That means a fifth more, and more by three standard errors,
            where whole weights count as that many rows. A score that is no probability or logit is held
            against its best single threshold. Only a two-class rule without `per_class` is ever refused.
        per_class: With three or more columns, fit a weight and a threshold for each class. The result is
            a local optimum, no worse on the fitting rows than the rule with one threshold. It takes no
            limit but `max_reject_rate`, no costs, no guarantee and not `objective="coverage"`. The rule picks
            the highest weight times probability, and rejects if that probability is below its threshold.
        cv: A number of stratified folds. Each is decided by a rule fitted on the others, giving `held_out`.
            A row is held out with all of its weight, so a table of counts gives figures that are too poor.
        random_state: The seed of the folds, and of the rows that lay out a guarantee's candidates.
        reject: What `predict` gives for a reject: by default -1, or `"reject"` for string labels.
        max_error_rate: The largest share of all rows to decide wrongly.
        max_selective_risk: The largest share of the accepted rows to decide wrongly.
        min_precision: For some labels, the least share of the rows decided so that must be of that class. A
            class that is never decided meets no floor.
        min_recall: For some labels, the least share of that class to decide rightly. A reject is a miss.
        max_class_error_rate: For some labels, the largest share of that class to decide as another class,
            such as the frauds that are approved. A reject is no error. A class without rows meets no ceiling.
        costs: In place of `objective`, the least cost on these rows. `costs[i][j]` is the cost of decision j
            on true class i: m × (m+1) with the cost of rejecting last, or m × m to reject nothing. `inf`
            rules a cell out. The scores need not be calibrated.
        guarantee: A probability, such as 0.9. The chance of drawing rows that give a rule which breaks any
            of the limits in their population is at most 1 - `guarantee`. A fit that gives no rule counts as
            a success, so where most fits give none, more of the rules that do come may break a limit. The
            rows must be independent, unweighted and new to the model, and the limits chosen without a look at
            them. The rule keeps to the limits on the fitting rows as well. If the rows are sorted, the chance
            includes the draw that `random_state` seeds.
        ignore_index: Rows with this true class are left out, whatever they hold.

    Raises:
        ValueError: No rule that accepts a row meets the limits, or none can be guaranteed on so few rows;
            the message says what could be had. Or the rule makes clearly more errors, and you have not chosen
            that. Or a score is NaN, only one true class occurs, or `reject` is a class. Finding what could be
            had takes a few dozen more searches.
        MemoryError: The working copies of the rows do not fit.

    Warns:
        UserWarning: If the scores carry no information, or run the wrong way. The test is three standard
            errors of ROC AUC or of accuracy. Below about 100 rows, noise often looks too good to be flagged.
            Also if no rule meets the limits for some fold, which leaves `held_out` as None.

    Examples:
        >>> import infometrics as im
        >>> y_true = [0] * 40 + [0, 1] * 10 + [1] * 40
        >>> y_score = [1.0] * 40 + [2.0] * 20 + [3.0] * 40
        >>> rule = im.fit_rule(y_true, y_score)
        >>> rule.thresholds, rule.confusion.reject_rate
        ((1.5, 2.5), 0.2)
        >>> im.fit_rule(y_true, y_score, max_reject_rate=0).confusion.error_rate
        0.1
        >>> im.fit_rule(y_true, y_score, max_reject_rate=0, min_recall={1: 0.95}).thresholds
        (1.5, 1.5)

    See Also:
        - [`infometrics.DecisionRule`][]: The result.
        - [`infometrics.bayes_rule`][]: For known costs and calibrated probabilities, with no rows to fit on.
    """
    asked = {
        "max_reject_rate": max_reject_rate,
        "max_error_rate": max_error_rate,
        "max_selective_risk": max_selective_risk,
        "min_precision": min_precision,
        "min_recall": min_recall,
        "max_class_error_rate": max_class_error_rate,
        "guarantee": guarantee,
    }
    return fit_to_sample(
        Sample(y_true, y_score, y_pred, sample_weight, ignore_index),
        asked,
        labels=labels,
        from_logits=from_logits,
        objective=objective,
        costs=costs,
        per_class=per_class,
        cv=cv,
        random_state=random_state,
        reject=reject,
    )


def fit_to_sample(
    sample: Sample,
    asked: Mapping[str, Any],
    *,
    labels: Iterable[Any] | None,
    from_logits: bool,
    objective: RuleObjective | None,
    costs: Any,
    per_class: bool,
    cv: int | None,
    random_state: Any,
    reject: Any,
    may_add_errors: bool = False,
) -> DecisionRule:
    """`fit_rule`, with the limits and the guarantee in `asked`."""
    if objective is not None and (not isinstance(objective, str) or objective not in get_args(RuleObjective)):
        raise ValueError(f"objective must be 'ni', 'ni_accepted' or 'coverage', not {objective!r:.60}")
    if costs is not None and objective not in (None, "ni"):
        raise ValueError(f"costs take the place of the objective, so leave out objective={objective!r}")
    if checked_flag(per_class, "per_class") and sample.form() == "confidence":
        raise ValueError("per_class=True needs a score for every class, so it cannot be used with y_pred")
    if asked["guarantee"] is not None and sample.is_weighted:
        raise ValueError(
            "guarantee needs independent rows that count once each, so it takes no sample_weight"
        )
    form, classes = sample.form(), sample.classes(labels, reject)
    reader = Reader(classes, reject_marker(reject, classes), form, checked_flag(from_logits, "from_logits"))
    limits = Limits.checked(asked, classes)
    request = Request(
        reader, objective or "ni", None if costs is None else _cost_table(costs, classes), limits
    )
    if per_class and not request.is_plain:
        raise ValueError(
            "per_class=True maximises NI under max_reject_rate alone: it takes no other limit, no guarantee, "
            "no costs and not objective='coverage'"
        )
    rows = sample.read(reader, with_probabilities=per_class and len(classes) > 2)
    if rows.has_one_class():
        raise ValueError(
            f"y_true holds only one class, {classes[rows.truth[0]]!r}; a rule needs rows of at least two"
        )

    # The pilot is drawn first, so that asking for folds cannot change the rule.
    generator = None if cv is None and limits.guarantee is None else generator_of(random_state)
    pilot = _pilot(rows, request, generator)
    folds = None if cv is None or generator is None else assign_folds(rows, cv, generator)

    def is_possible(others: Limits) -> bool:
        return _fit_within_limits(rows, request._replace(limits=others), pilot) is not None

    if (fitted := _fit_within_limits(rows, request, pilot)) is None:
        raise _no_rule(rows, request, is_possible)
    found, confusion = fitted
    if found.auc is None:
        complaint = confidence_complaint(rows, may_reject=request.budget > 0)
    else:
        nats = confusion.mutual_information()
        complaint = two_class_complaint(rows, found.auc, confusion.ni, nats, request.is_plain)
    if not (may_add_errors or per_class or objective in ("ni", "ni_accepted")):
        refuse_more_errors(rows, request, fitted, is_possible, complaint)
    held_out = None if folds is None else _held_out(rows, request, folds, generator)
    if complaint:
        warn(complaint)
    recorded = NO_LIMITS if limits.are_just_a_budget else limits
    return DecisionRule._of(
        Parts(_narrowed(reader, found.policy, rows), found.policy, confusion, held_out, recorded)
    )


def _narrowed(reader: Reader, policy: Policy, rows: FittingRows) -> Reader:
    """A rule for probabilities refuses a logit or a percentage, which it would decide wrongly."""
    seen = rows.evidence
    if reader.form == "confidence" and seen.decisions is not None:
        accepted = seen.score[np.not_equal(seen.decisions, seen.classes)]
        return reader._replace(is_confidence_a_probability=are_probabilities(accepted))
    if reader.form != "score" or reader.from_logits or not are_probabilities(seen.score):
        return reader
    # A probability may be a rounding outside 0 to 1, but no decision may then rest on that.
    outside = seen.take((seen.score < 0) | (seen.score > 1))
    inside = outside._replace(score=outside.score.clip(0, 1))
    is_alike = np.array_equal(policy.decide(outside), policy.decide(inside))
    return reader._replace(form="probability") if is_alike else reader


def _cost_table(costs: object, classes: Classes) -> Floats:
    """m × (m+1), where rejecting is ruled out if it was given no cost."""
    table = checked_costs(costs)
    if len(table) != len(classes):
        raise ValueError(f"costs has {len(table)} rows, but there are {len(classes)} classes")
    table = class_table(table, costs, "costs", classes)[0]
    return np.pad(table, ((0, 0), (0, len(table) + 1 - table.shape[1])), constant_values=np.inf)


def _pilot(rows: FittingRows, request: Request, generator: Generator | None) -> Codes | None:
    return None if request.limits.guarantee is None or generator is None else draw_pilot(len(rows), generator)


def _fit_within_limits(
    rows: FittingRows, request: Request, pilot: Codes | None
) -> tuple[Found, ConfusionMatrix] | None:
    """The matrix is counted from the policy's own decisions, so `predict` cannot disagree with it."""
    limits = request.limits
    # The search rounds minute weights, so a rule that goes right up to a limit could pass it by a hair.
    for margin in (0.0,) if rows.weights is None else (0.0, 1e-15):
        if (found := search(rows, request._replace(limits=limits.tightened(margin)), pilot)) is None:
            break
        confusion = rows.confusion(found.policy.decide(rows.evidence), request.reader.labels)
        if limits.are_met_by(confusion):
            return found, confusion
    return None


def _no_rule(rows: FittingRows, request: Request, is_possible: Callable[[Limits], bool]) -> NoRuleError:
    decisions = rows.evidence.decisions
    already = 0.0 if decisions is None else rows.confusion(decisions, request.reader.labels).reject_rate
    if request.is_plain:
        return NoRuleError(
            f"y_pred already rejects {already:.4g} of the rows, "
            f"which is more than max_reject_rate={request.budget:.15g}"
        )
    if already == 1:
        return NoRuleError("y_pred rejects every row, so no rule can accept one")
    return no_rule(request.limits, len(rows), is_possible, wrong_way_complaint(rows))


def _held_out(
    rows: FittingRows, request: Request, folds: Codes, generator: Generator | None
) -> ConfusionMatrix | None:
    columns = np.empty(len(rows), dtype=np.uint32)
    for fold in range(folds.max() + 1):
        is_held_out = np.equal(folds, fold)
        fitting = rows.take(~is_held_out)
        if fitting.has_one_class():
            raise ValueError(
                "cv needs at least two rows in each of two classes, or a fold is fitted on one class"
            )
        if (found := search(fitting, request, _pilot(fitting, request, generator))) is None:
            warn(
                f"there are no held-out figures: on the {len(fitting):,} rows of one fold's fit, no rule "
                "meets the limits. They are close to the most that these rows allow"
            )
            return None
        columns[is_held_out] = found.policy.decide(rows.evidence.take(is_held_out))
    return rows.confusion(columns, request.reader.labels)
