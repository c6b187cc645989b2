"""`infometrics tune`."""

import json
import math
import re
import shlex
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import ConfusionMatrix, DecisionRule, confusion_matrix, fit_rule
from ..._native import check_scores
from ..._rules.describe import promise
from ..._rules.diagnosis import effective_rows
from ..._rules.limits import CEILINGS, FLOORS, Limit, Limits
from ..._rules.more_errors import is_clearly_more, no_more_than
from ..._rules.shortfall import NoRuleError
from ..errors import InputError, listed, quoted
from ..labels import Label, positions
from ..log.library_names import LibraryLabels
from ..log.log import Log
from ..log.rows import Predictions
from ..output import page, summary, terminal
from ..output.document import Facts, Grid, Note, Part, visible
from ..output.matrix_tables import class_table, matrix_table
from ..outputs import RULE, named, write_atomically
from ..totals.cautions import mostly_invalid
from ..totals.figures import as_json
from ..totals.typicality import Typicality
from ..wording import figure, percent
from .opening import open_log

_FOLDS = 5
# Whole weights of this mean suggest a table of counts.
_SUMMED_UP = 10
# The library's messages name its arguments, and the user knows the flags.
_FLAGS = {
    "y_true": "the true class",
    "y_score": "the score",
    "y_pred": "the decision",
    "labels=": "--labels",
    "max_reject_rate=": "--max-reject-rate ",
    "guarantee needs": "--guarantee needs",
    "sample_weight": "weights",
    'objective="ni"': "--objective ni",
    **{name: f"--{name.replace('_', '-')}" for name in (*CEILINGS, *FLOORS)},
}


@dataclass(frozen=True)
class _Tuning:
    log: Log
    rows: Predictions
    rule: DecisionRule
    limits: Limits  # A rule does not record a lone reject budget.
    arguments: dict[str, Any]  # The rows, as `fit_rule` and `plot.rule` take them.
    matrices: dict[str, ConfusionMatrix]
    notes: list[str]


def run(options: Namespace) -> int:
    with open_log(options, named((options.out, RULE))) as log:
        if not (log.layout.scores or log.layout.confidence):
            raise InputError("decisions alone leave nothing to tune: pass --score or --confidence")
        try:
            tuning = _fit(log, *_labelled_rows(log), options)
        except NoRuleError as error:
            message = _in_flags(error) if error.reason is None else error.reason.worded(_as_flag, _in_flags)
            print("infometrics:", visible(message), file=sys.stderr)
            return 1

    choices = {part: choice for part, choice in log.choices.items() if part != "decision" or log.layout.pred}
    if options.out:
        write_atomically(options.out, f"{tuning.rule.to_json().rstrip()}\n".encode())
    if options.html:
        from ..output.plots import unwritten_counts

        tables = [*unwritten_counts(tuning.matrices["fitted"]), summary.columns_read("Columns", choices)]
        parts = [*_parts(tuning), *map(Note, tuning.notes)]
        write_atomically(options.html, page.render(log.title, parts, _plots(tuning), tables))
    if options.json:
        print(json.dumps(_as_json(tuning, choices), allow_nan=False))
    else:
        saved = f"The rule is in {options.out}." if options.out else "Pass --out RULE.json to keep the rule."
        matrix = matrix_table(tuning.matrices["fitted"], terminal.fits)
        notes = map(Note, [*tuning.notes, saved])
        print(terminal.render([summary.columns_read(log.title, choices), *_parts(tuning), *matrix, *notes]))
    return 0


def _labelled_rows(log: Log) -> tuple[Predictions, list[str]]:
    """With warnings if they may not stand for the log, on which a rule's limits depend."""
    parts, typicality = [], Typicality(log.classes.labels, log.options.logits)
    for chunk in log.rows(any_scale=True):
        if chunk.labelled:
            parts.append(chunk.labelled)
            typicality.labelled.add(chunk.labelled)
        if chunk.unlabelled:
            typicality.unlabelled.add(chunk.unlabelled)
    return Predictions.join(parts), [
        *mostly_invalid(log.counts.invalid, log.counts.labelled),
        *typicality.warnings(),
    ]


def _fit(log: Log, rows: Predictions, cautions: list[str], options: Namespace) -> _Tuning:
    names = LibraryLabels(log.classes.labels, log.options.marker, needs_marker=True)
    truth = names.of(rows.truth)
    logged = None if rows.decisions is None else names.of(rows.decisions)
    by_confidence = rows.scores is None
    can_fold = len(truth) >= _FOLDS and np.count_nonzero(np.bincount(rows.truth) > 1) > 1
    scores = rows.evidence
    arguments: dict[str, Any] = {
        "y_true": truth,
        # A row that was rejected already may have no confidence.
        "y_score": np.where(np.isnan(scores), -np.inf, scores) if by_confidence else scores,
        "y_pred": logged if by_confidence else None,
        "sample_weight": rows.weights,
    }
    limits = {name: getattr(options, name) for name in (*CEILINGS, "guarantee")}
    limits |= {name: _floors(name, getattr(options, name), log, names) for name in FLOORS}

    def fit(**changes: Any) -> DecisionRule:
        return fit_rule(
            **arguments,
            labels=names.labels,
            reject=names.reject,
            from_logits=options.logits and not by_confidence,
            objective=options.objective,
            **(limits | changes),
        )

    def allows(max_error_rate: float) -> bool:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            try:
                fit(max_error_rate=max_error_rate)
            except NoRuleError:
                return False
        return True

    try:
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always", UserWarning)
            rule = fit(cv=_FOLDS if can_fold else None)
    except NoRuleError:
        raise
    except ValueError as error:
        raise InputError(_in_flags(error)) from None

    before = logged if logged is not None else _highest(rows, names, options.logits)
    matrices = {"fitted": rule.confusion, "held_out": rule.held_out}
    if before is not None:
        counted = confusion_matrix(
            truth, before, labels=names.labels, reject=names.reject, sample_weight=rows.weights
        )
        matrices = {"before": counted, **matrices}
    notes = [*(_in_flags(doubt.message) for doubt in doubts), *log.notes, *cautions]
    if not can_fold:
        notes.append("There are too few rows for held-out figures.")
    cases = effective_rows(len(truth), None if rows.weights is None else rows.weights.astype(np.float64))
    if rule.held_out is not None and cases >= _SUMMED_UP * len(truth):
        notes.append(
            "A row is held out with all of its weight. If each row counts all the cases of one class and "
            "score, the held-out figures can be far too poor: tune on one row for each case."
        )
    found = {name: matrix for name, matrix in matrices.items() if matrix is not None}
    if options.max_error_rate is None and options.max_selective_risk is None:
        source = "logged decisions" if logged is not None else "highest score"
        notes += _more_errors(found, cases, source, allows)
    return _Tuning(log, rows, rule, Limits.checked(limits, rule.labels), arguments, found, notes)


def _floors(
    name: str, given: list[tuple[Label, float]], log: Log, names: LibraryLabels
) -> dict[Label, float]:
    floors: dict[Label, float] = {}
    places = positions([label for label, _ in given], log.classes.labels)
    for (label, floor), place in zip(given, places, strict=True):
        if place is None:
            raise InputError(
                f"{_FLAGS[name]} names {quoted(label)}, but the classes are {listed(names.labels)}"
            )
        if names.labels[place] in floors:
            raise InputError(f"{_FLAGS[name]} names {quoted(label)} twice")
        floors[names.labels[place]] = floor
    return floors


def _as_flag(limit: Limit) -> str:
    value = f"{limit.label}={limit.bound}" if limit.is_floor else str(limit.bound)
    # argparse would take the value in `--min-recall -1=0.8` for a flag.
    return f"{_FLAGS[limit.argument]}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def _more_errors(
    matrices: dict[str, ConfusionMatrix], rows: float, source: str, allows: Callable[[float], bool]
) -> list[str]:
    """A warning, if a rule that was not refused makes clearly more errors than what it would replace."""
    if "before" not in matrices:
        return []
    before, after = matrices["before"].error_rate, matrices.get("held_out", matrices["fitted"]).error_rate
    if not is_clearly_more(after, before, rows):
        return []
    ceiling = no_more_than(before)
    limit = _as_flag(ceiling)
    if allows(ceiling.bound):
        advice = f"To allow no more than before, pass {limit}."
    else:
        advice = f"No rule meets {limit} as things stand; pass it to see what could be had."
    return [
        f"Warning: this rule gets {percent(after)} of the rows wrong, against {percent(before)} for the "
        f"{source}. NI does not count errors. {advice}"
    ]


def _in_flags(message: object) -> str:
    return re.sub(rf"\b(?:{'|'.join(_FLAGS)})(?:\b|(?<=[=\"]))", lambda match: _FLAGS[match[0]], str(message))


def _highest(rows: Predictions, names: LibraryLabels, from_logits: bool) -> Any:
    """The decisions without a rule; None for a lone score of unknown scale."""
    is_known_scale = rows.evidence.ndim == 2 or from_logits or _are_probabilities(rows)
    return names.of(rows.decided(from_logits)) if is_known_scale else None


def _are_probabilities(rows: Predictions) -> bool:
    return check_scores(rows.evidence, False, None)[1] is None


def _is_one_probability(rows: Predictions) -> bool:
    return rows.evidence.ndim == 1 and _are_probabilities(rows)


def _parts(tuning: _Tuning) -> list[Part]:
    captions = {
        "before": "as logged" if tuning.log.layout.pred else "the highest score",
        "fitted": "the rule, fitted (optimistic)",
        "held_out": f"the rule, held out ({_FOLDS} folds)",
    }
    table = [
        [
            captions[name],
            figure(matrix.ni),
            percent(matrix.error_rate),
            percent(matrix.reject_rate),
            f"{len(tuning.rows.truth):,}",
        ]
        for name, matrix in tuning.matrices.items()
    ]
    header = ["decisions", "NI", "error rate", "reject rate", "n"]
    parts: list[Part] = [_rule_facts(tuning), Grid("Figures", header, table), _by_class(tuning)]
    if left_out := summary.left_out(tuning.log.counts.unlabelled, tuning.log.counts.invalid):
        parts.append(Facts("Other rows", left_out))
    return parts


def _by_class(tuning: _Tuning) -> Grid:
    which = "held_out" if "held_out" in tuning.matrices else "fitted"
    return class_table(tuning.matrices[which], remark=f", {which.replace('_', ' ')}")


def _rule_facts(tuning: _Tuning) -> Facts:
    """Thresholds are given in full: rounded, one could move a group of tied rows."""
    labels, thresholds, scores = tuning.rule.labels, tuning.rule.thresholds, tuning.rows.scores
    if scores is not None and len(labels) == 2:
        low, high = thresholds
        bands = [(f"decide {labels[0]}", f"below {low}"), (f"decide {labels[1]}", f"from {high} up")]
        bands.append(("reject", "between them" if low < high else "never"))
    else:
        (threshold,) = thresholds
        decision, measure = (
            ("as logged", "confidence") if scores is None else ("the highest score", "probability")
        )
        bands = [
            ("decide", decision),
            ("reject", f"below {measure} {threshold}" if threshold > -math.inf else "never"),
        ]
    if tuning.rule.scores == "probability":
        bands.append(("refuse", "a score outside 0 to 1, since these are probabilities"))
    limits = tuning.limits
    bands += [("limit", _as_flag(limit)) for limit in limits.each]
    if limits.guarantee is not None:
        bands.append(("guarantee", f"{limits.guarantee}: {promise(limits.guarantee)}"))
    elif limits.each:
        bands.append(("guarantee", "none: the limits hold on these rows only. See --guarantee"))
    return Facts("Rule", [(action, condition, "") for action, condition in bands])


def _plots(tuning: _Tuning) -> list[page.Plot]:
    from ... import plot
    from ..output import plots

    rows, rule, from_logits = tuning.rows, tuning.rule, tuning.log.options.logits
    found = [
        page.Plot("The scores and the rule", lambda ax: plot.rule(rule, **tuning.arguments, ax=ax)),
        plots.confusion(tuning.matrices["fitted"]),
    ]
    if rows.scores is None or rows.scores.ndim == 2 or from_logits or _are_probabilities(rows):
        found += plots.reject_curves(
            rows, len(rows.truth), len(rule.labels), from_logits, ("the rule", tuning.matrices["fitted"])
        )
    return found


def _as_json(tuning: _Tuning, choices: dict[str, str]) -> dict[str, Any]:
    return {
        "rule": json.loads(tuning.rule.to_json()),
        "n": len(tuning.rows.truth),
        "n_unlabelled": tuning.log.counts.unlabelled,
        "n_invalid": tuning.log.counts.invalid,
        **dict.fromkeys(["before", "fitted", "held_out"]),
        **{name: _matrix_as_json(matrix) for name, matrix in tuning.matrices.items()},
        "columns": choices,
        "notes": tuning.notes,
    }


def _matrix_as_json(matrix: ConfusionMatrix) -> dict[str, float | None]:
    return {name: as_json(getattr(matrix, name)) for name in ("ni", "accuracy", "error_rate", "reject_rate")}
