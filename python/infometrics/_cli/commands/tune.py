"""`infometrics tune`."""

import json
import math
import re
import warnings
from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import ConfusionMatrix, DecisionRule, confusion_matrix, fit_rule
from ..errors import InputError
from ..files import write_atomically
from ..log.library_names import LibraryLabels
from ..log.log import Log
from ..log.rows import Predictions
from ..output import page, summary, terminal
from ..output.document import Facts, Grid, Note, Part, figure, percent
from ..output.matrix_tables import matrix_table
from .opening import open_log

_FOLDS = 5
# The library's messages name its arguments, and the user knows the flags.
_FLAGS = {
    "y_true": "the true class",
    "y_score": "the score",
    "y_pred": "the decision",
    "max_reject_rate=": "--max-reject-rate ",
}


@dataclass(frozen=True)
class _Tuning:
    log: Log
    rows: Predictions
    rule: DecisionRule
    arguments: dict[str, Any]  # The rows, as `fit_rule` and `plot.rule` take them.
    matrices: dict[str, ConfusionMatrix]
    notes: list[str]


def run(options: Namespace) -> int:
    with open_log(options, options.out) as log:
        if not (log.layout.scores or log.layout.confidence):
            raise InputError("decisions alone leave nothing to tune: pass --score or --confidence")
        tuning = _fit(log, Predictions.join(list(log.rows(any_scale=True))), options)

    choices = {part: choice for part, choice in log.choices.items() if part != "decision" or log.layout.pred}
    if options.out:
        write_atomically(options.out, f"{tuning.rule.to_json().rstrip()}\n".encode())
    if options.html:
        tables = [matrix_table(tuning.matrices["fitted"]), summary.columns_read("Columns", choices)]
        write_atomically(options.html, page.render(log.title, _parts(tuning), _plots(tuning), tables))
    if options.json:
        print(json.dumps(_as_json(tuning, choices), allow_nan=False))
    else:
        saved = f"The rule is in {options.out}." if options.out else "Pass --out RULE.json to keep the rule."
        print(terminal.render([summary.columns_read(log.title, choices), *_parts(tuning), Note(saved)]))
    return 0


def _fit(log: Log, rows: Predictions, options: Namespace) -> _Tuning:
    names = LibraryLabels(log.scheme.labels, log.options.marker, needs_marker=True)
    truth = names.of(rows.truth)
    logged = None if rows.decisions is None else names.of(rows.decisions)
    by_confidence = rows.scores is None
    can_fold = len(truth) >= _FOLDS and np.count_nonzero(np.bincount(rows.truth) > 1) > 1
    arguments: dict[str, Any] = {
        "y_true": truth,
        # A row that was rejected already may have no confidence.
        "y_score": np.where(np.isnan(rows.evidence), -np.inf, rows.evidence)
        if by_confidence
        else rows.evidence,
        "y_pred": logged if by_confidence else None,
        "sample_weight": rows.weights,
    }
    try:
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always", UserWarning)
            rule = fit_rule(
                **arguments,
                labels=names.labels,
                reject=names.reject,
                from_logits=options.logits and not by_confidence,
                max_reject_rate=options.max_reject_rate,
                cv=_FOLDS if can_fold else None,
            )
    except ValueError as error:
        raise InputError(_in_flags(error)) from None

    before = logged if logged is not None else _highest(rows, names, options.logits)
    matrices = {"fitted": rule.confusion, "held_out": rule.held_out}
    if before is not None:
        counted = confusion_matrix(
            truth, before, labels=names.labels, reject=names.reject, sample_weight=rows.weights
        )
        matrices = {"before": counted, **matrices}
    notes = [*(_in_flags(doubt.message) for doubt in doubts), *log.notes]
    if not can_fold:
        notes.append("There are too few rows for held-out figures.")
    found = {name: matrix for name, matrix in matrices.items() if matrix is not None}
    return _Tuning(log, rows, rule, arguments, found, notes)


def _in_flags(message: object) -> str:
    return re.sub(rf"\b(?:{'|'.join(_FLAGS)})(?:\b|(?<==))", lambda match: _FLAGS[match[0]], str(message))


def _highest(rows: Predictions, names: LibraryLabels, from_logits: bool) -> Any:
    """The decisions without a rule; None for a lone score of unknown scale."""
    scores = rows.evidence
    if scores.ndim == 2:
        return names.of(scores.argmax(axis=1).astype(np.int32))
    if not from_logits and not _are_probabilities(rows):
        return None
    return names.of((scores > (0 if from_logits else 0.5)).astype(np.int32))


def _are_probabilities(rows: Predictions) -> bool:
    return bool(rows.evidence.min() >= 0 and rows.evidence.max() <= 1)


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
    parts: list[Part] = [_rule_facts(tuning), Grid("Figures", header, table)]
    if left_out := summary.left_out(tuning.log.n_unlabelled, tuning.log.n_invalid):
        parts.append(Facts("Other rows", left_out))
    return [*parts, *map(Note, tuning.notes)]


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
        found += plots.reject_curves(rows, len(rows.truth), len(rule.labels), from_logits)
    return found


def _as_json(tuning: _Tuning, choices: dict[str, str]) -> dict[str, Any]:
    return {
        "rule": json.loads(tuning.rule.to_json()),
        "n": len(tuning.rows.truth),
        "n_unlabelled": tuning.log.n_unlabelled,
        "n_invalid": tuning.log.n_invalid,
        **dict.fromkeys(["before", "fitted", "held_out"]),
        **{name: summary.matrix_as_json(matrix) for name, matrix in tuning.matrices.items()},
        "columns": choices,
        "notes": tuning.notes,
    }
