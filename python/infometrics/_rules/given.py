"""A rule from thresholds that the user has chosen."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, get_args

from infometrics._inputs.arrays import real_array, refuse_nan
from infometrics._rules.inputs import checked_classes, reject_marker
from infometrics._rules.options import checked_flag
from infometrics._rules.policies import Bands, Confidence, Policy
from infometrics._rules.rule import DecisionRule
from infometrics._rules.scores import Form, Reader


def threshold_rule(
    thresholds: Any, *, labels: Iterable[Any], scores: Form, from_logits: bool = False, reject: Any = None
) -> DecisionRule:
    """The rule with these thresholds, such as one that you read from a `reject_curve`.

    Args:
        thresholds: `(low, high)` for two classes: the first below `low`, the second from `high` up, reject
            between. Or `(threshold,)` for `"columns"` and `"confidence"`: the lowest confidence to accept,
            on the scale of `RejectCurve.thresholds`.
        labels: The classes in column order.
        scores: What the rule will be given. `"score"` is the second of two classes' score on any scale, and
            `"probability"` its probability or logit. `"columns"` is a probability or logit for each class.
            `"confidence"` is a confidence in `y_pred`, on any scale.
        from_logits: Whether the rule will be given logits. Thresholds for two classes are then logits too.
            For more classes the threshold is a probability all the same.
        reject: What `predict` gives for a reject: by default -1, or `"reject"` for string labels.

    Examples:
        >>> import infometrics as im
        >>> rule = im.threshold_rule((0.2, 0.7), labels=["ok", "fraud"], scores="probability")
        >>> rule.predict([0.1, 0.2, 0.7]).tolist()
        ['ok', 'reject', 'fraud']

    See Also:
        - [`infometrics.reject_curve`][]: The figures at every threshold.
        - [`infometrics.fit_rule`][]: Finds the thresholds for you.
    """
    classes = checked_classes(labels)
    if not isinstance(scores, str) or scores not in get_args(Form):
        raise ValueError(f"scores must be one of {', '.join(map(repr, get_args(Form)))}, not {scores!r:.60}")
    if len(classes) > 2 and scores in ("score", "probability"):
        raise ValueError(f"scores={scores!r} serves two classes, but labels has {len(classes)}")
    reader = Reader(classes, reject_marker(reject, classes), scores, checked_flag(from_logits, "from_logits"))
    values = real_array(thresholds, "thresholds")
    if values.shape not in ((1,), (2,)):
        raise ValueError(f"thresholds has shape {values.shape}; it must be (low, high) or (threshold,)")
    refuse_nan(values, "thresholds")
    on_probability = scores in ("probability", "columns") and not (reader.from_logits and len(classes) == 2)
    for value in values.tolist():
        if on_probability and math.isfinite(value) and not 0 <= value <= 1:
            raise ValueError(f"thresholds holds {value}, but here a threshold is a probability, from 0 to 1")
    return DecisionRule(reader, _policy(reader, *values.tolist()))


def _policy(reader: Reader, low: float, high: float | None = None) -> Policy:
    has_bands = len(reader.labels) == 2 and reader.form != "confidence"
    if high is not None:
        if not has_bands:
            raise ValueError("thresholds must be (threshold,) for a confidence, or for more than two classes")
        if low > high:
            raise ValueError(f"the low threshold, {low}, is above the high one, {high}")
        return Bands(low, high)
    if not has_bands:
        return Confidence(low)
    if reader.form != "columns":
        raise ValueError(
            f"thresholds must be (low, high) for scores={reader.form!r}. For one cut with no rejects, pass "
            "it twice. For a confidence in the likelier class, pass scores='columns'"
        )
    return _less_confident_than(low, reader.from_logits)


def _less_confident_than(confidence: float, from_logits: bool) -> Bands:
    """The band that `reject_curve` rejects, to the last bit. It gives an even row to the first class."""
    high = max(confidence, math.nextafter(0.0 if from_logits else 0.5, 1))
    if from_logits:
        return Bands(min(math.nextafter(-confidence, math.inf), high), high)
    # Many small probabilities round to one confidence, so bisect for the first that falls short.
    sure, low = -1.0, min(high, 1.0)
    while sure < (middle := (sure + low) / 2) < low:
        sure, low = (middle, low) if 1 - middle >= confidence else (sure, middle)
    return Bands(low, high)
