"""A stored rule, applied to a log's rows."""

import json
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ... import DecisionRule
from ..._figures.predictions import Predictions
from ..cells.classes import Codes
from ..cells.floats import Floats
from ..columns.layout import Layout
from ..errors import InputError, as_input_error, listed, quoted
from ..files import Source
from ..labels import Label, label_of, permutation
from ..options import LogOptions

# A rule holds its matrices, which are large for many classes.
_MOST_BYTES = 256 << 20
# Fewer scores may all lie on one side by chance.
_FEWEST_ROWS = 20


class Decider:
    def __init__(self, source: Source) -> None:
        self.name = source.name
        with source.open() as stream, as_input_error(f"{source.name} is not a rule: "):
            start = stream.read(64)
            text = source.read(_MOST_BYTES) if b"{" in start else start
            self.rule = DecisionRule.from_json(text)
        self._form, self._from_logits = self.rule.scores, self.rule.from_logits
        self.is_any_scale = False
        self.doubts: list[str] = []
        self.takes_decisions = self._form == "confidence"
        self._labels = [label if (own := label_of(label)) is None else own for label in self.rule.labels]

    def options_for(self, options: LogOptions) -> LogOptions:
        """The rule knows the classes, its reject marker, and whether it takes logits."""
        if self._from_logits and (options.probabilities or options.percent):
            raise InputError(f"{self.name} was made for logits, so it cannot decide from probabilities")
        if options.logits and not self._from_logits and self._form in ("columns", "probability"):
            raise InputError(f"{self.name} was made for probabilities, so it cannot decide from --logits")
        self._implies_logits = self._from_logits and not options.logits
        options = replace(
            options, known=self._labels, is_for_rule=True, logits=options.logits or self._from_logits
        )
        if options.marker is None and self.takes_decisions and self.rule.reject not in (-1, "reject"):
            marker = label_of(self.rule.reject)
            options = replace(options, reject=marker, reject_missing=marker is None)
        return options

    def settle(self, layout: Layout, labels: list[Label], has_probabilities: Callable[[], bool]) -> None:
        """Refuses a log whose scores are not of the kind that the rule was made for."""
        form = layout.scores
        order = permutation(self._labels, labels) if len(labels) == len(self._labels) else None
        if order is None:
            raise InputError(
                f"{self.name} decides among {listed(self._labels)}, but the log scores {listed(labels)}"
            )
        # For each of the rule's columns, the log's, and the other way round.
        self._to_log, self.to_rule = order, np.argsort([*order, len(order)])
        # The same rule, with the log's positions for its labels, so that no row's label is looked up.
        stored = json.loads(self.rule.to_json())
        stored |= {"labels": order, "reject": len(order), "confusion": None, "held_out": None}
        if stored.get("limits"):
            stored["limits"] = {"max_error_rate": 1}  # Others may name a label, and none bears on a decision.
        self._by_position = DecisionRule.from_json(json.dumps(stored))
        has_scores = form is not None and not form.shortfall
        if self.takes_decisions and (has_scores or not (form or layout.confidence)):
            raise InputError(f"{self.name} needs a decision and its confidence: pass --pred and --confidence")
        if not self.takes_decisions and not has_scores and not has_probabilities():
            raise InputError(f"{self.name} needs a score for every class: pass --score")
        self._is_lone = form is not None and form.is_lone
        if self._is_lone and order != [0, 1]:
            raise InputError(
                f"{self.name} takes the score of {quoted(self._labels[1])}, but the log's is that of "
                f"{quoted(labels[1])}. If it is not, pass --labels with the scored class second"
            )

    def check_scale(self, scores: Floats, are_probabilities: bool, options: LogOptions) -> None:
        """`scores` are the first, as written. Thresholds that lie apart from them tell of a mix-up."""
        if self._implies_logits and are_probabilities and self._form != "confidence":
            raise InputError(
                f"{self.name} was made for logits, but the first scores look like probabilities. "
                "If they are logits, pass --logits"
            )
        self.is_any_scale = self._is_lone and self._form == "score" and not are_probabilities
        finite = [threshold for threshold in self.rule.thresholds if math.isfinite(threshold)]
        if self._form not in ("score", "confidence") or self._from_logits or not finite or not len(scores):
            return
        about = f"{self.name} has thresholds at {' and '.join(f'{threshold:.4g}' for threshold in finite)}"
        are_shares = min(finite) >= -0.001 and max(finite) <= 1.001
        if not are_shares and (options.percent or (are_probabilities and len(scores) >= _FEWEST_ROWS)):
            advice = ". Leave out --percent, as when it was fitted" if options.percent else ""
            raise InputError(f"{about}, so it was not made for scores from 0 to 1{advice}")
        if are_shares and not options.percent and not are_probabilities:
            problem = (
                f"{about}, but the first scores are no probabilities. Check that it was made for their scale"
            )
            if 0 <= scores.min() <= scores.max() <= 100:
                problem += ". If they are percentages, pass --percent"
            if scores.min() > 1 and len(scores) >= _FEWEST_ROWS:
                raise InputError(problem)
            self.doubts.append(f"Warning: {problem}.")

    def decide(self, rows: Predictions) -> Codes:
        """As positions among the log's classes."""
        scores, decisions = rows.evidence, None
        if self.takes_decisions:
            scores, decisions = rows.known_confidences, rows.decisions
        elif scores.ndim == 1:
            scores = scores[:, None]  # Two bare numbers could be one row.
        elif self._to_log != sorted(self._to_log):
            scores = scores[:, self._to_log]
        with as_input_error(f"{self.name}: "):
            return np.asarray(self._by_position.predict(scores, y_pred=decisions), np.int32)
