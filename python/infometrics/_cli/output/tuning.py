"""What `tune` prints and writes."""

import json
import math
from argparse import Namespace
from typing import Any

from ... import ConfusionMatrix
from ..._figures.named import as_json
from ..._rules.describe import promise
from ..log.tuning import FOLDS, Tuning, as_flag
from ..outputs import write_atomically
from ..wording import figures_like, short_percent
from . import page, summary, terminal
from .cautions import mostly_invalid
from .document import Grid, Note, Part, facts
from .matrix_tables import class_table, matrix_table


def publish(tuning: Tuning, options: Namespace) -> None:
    log = tuning.log
    notes = [*tuning.notes, *mostly_invalid(log.counts.invalid, log.counts.labelled)]
    choices = {part: choice for part, choice in log.choices.items() if part != "decision" or log.layout.pred}
    if options.out:
        write_atomically(options.out, f"{tuning.rule.to_json().rstrip()}\n".encode())
    if options.html:
        from .plots import of_tuning, unwritten_counts

        tables = [*unwritten_counts(tuning.matrices["fitted"]), summary.columns_read("Columns", choices)]
        parts = [*_parts(tuning), *map(Note, notes)]
        write_atomically(options.html, page.render(log.title, parts, of_tuning(tuning), tables))
    if options.json:
        print(json.dumps(_as_json(tuning, choices, notes), allow_nan=False))
    else:
        saved = f"The rule is in {options.out}." if options.out else "Pass --out RULE.json to keep the rule."
        matrix = matrix_table(tuning.matrices["fitted"], terminal.fits)
        parts = [summary.columns_read(log.title, choices), *_parts(tuning), *matrix]
        print(terminal.render([*parts, *map(Note, [*notes, saved])]))


def _parts(tuning: Tuning) -> list[Part]:
    captions = {
        "before": "as logged" if tuning.log.layout.pred else "the highest score",
        "fitted": "the rule, fitted (optimistic)",
        "held_out": f"the rule, held out ({FOLDS} folds)",
    }
    ni = figures_like(matrix.ni for matrix in tuning.matrices.values())
    n = f"{len(tuning.rows):,}"
    table = [
        [captions[name], ni(m.ni), short_percent(m.error_rate), short_percent(m.reject_rate), n]
        for name, m in tuning.matrices.items()
    ]
    header = ["decisions", "NI", "error rate", "reject rate", "n"]
    parts: list[Part] = [_rule_facts(tuning), Grid("Figures", header, table), _by_class(tuning)]
    if left_out := summary.left_out(tuning.log.counts.unlabelled, tuning.log.counts.invalid):
        parts.append(facts("Other rows", left_out))
    return parts


def _by_class(tuning: Tuning) -> Grid:
    which = "held_out" if "held_out" in tuning.matrices else "fitted"
    return class_table(tuning.matrices[which], remark=f", {which.replace('_', ' ')}")


def _rule_facts(tuning: Tuning) -> Grid:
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
    bands += [("limit", as_flag(limit)) for limit in limits.each]
    if limits.guarantee is not None:
        bands.append(("guarantee", f"{limits.guarantee}: {promise(limits.guarantee)}"))
    elif limits.each:
        bands.append(("guarantee", "none: the limits hold on these rows only. See --guarantee"))
    return facts("Rule", [(action, condition, "") for action, condition in bands])


def _as_json(tuning: Tuning, choices: dict[str, str], notes: list[str]) -> dict[str, Any]:
    return {
        "rule": json.loads(tuning.rule.to_json()),
        "n": len(tuning.rows),
        "n_unlabelled": tuning.log.counts.unlabelled,
        "n_invalid": tuning.log.counts.invalid,
        **dict.fromkeys(["before", "fitted", "held_out"]),
        **{name: _matrix_as_json(matrix) for name, matrix in tuning.matrices.items()},
        "columns": choices,
        "notes": notes,
    }


def _matrix_as_json(matrix: ConfusionMatrix) -> dict[str, float | None]:
    return {name: as_json(getattr(matrix, name)) for name in ("ni", "accuracy", "error_rate", "reject_rate")}
