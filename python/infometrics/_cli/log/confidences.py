"""Whether a confidence in one of two classes is that class's probability, and so gives the other's too.

A saved state omits the cross-entropy that this gives, because the next day's log may not give one.
"""

from contextlib import closing

import numpy as np

from ..cells.classes import NO_VALUE, Encoder
from ..cells.floats import to_floats, without_percent_sign
from ..columns.inputs import Inputs
from ..columns.layout import Layout
from ..options import LogOptions, flag

_ROUNDING = 1e-6


def why_no_probability(inputs: Inputs, layout: Layout, encoder: Encoder, options: LogOptions) -> str | None:
    """It takes a pass of its own, since a mean over only some of the rows would mislead."""
    assert layout.pred is not None
    assert layout.confidence is not None
    least = np.full(2, np.inf)
    with closing(inputs.chunks([layout.pred, layout.confidence], "Checking the confidences")) as chunks:
        for chunk in chunks:
            decisions, column = encoder.encode(chunk.frame[layout.pred]), chunk.frame[layout.confidence]
            values = to_floats(without_percent_sign(column)) / 100 if options.percent else to_floats(column)
            if (decisions >= 2).any() or (options.reject_missing and (decisions == NO_VALUE).any()):
                return "a rejected row does not say which class its confidence is about"
            for decision in (0, 1):
                own = values[decisions == decision]
                if options.logits or ((own < 0) | (own > 1)).any():
                    return "this confidence is no probability. If it is a percentage, pass --percent"
                least[decision] = np.fmin.reduce(own, initial=least[decision])
    # One threshold parts the decisions only if their lowest probabilities add up to 1 or more.
    if np.where(np.isinf(least), 0.5, least).sum() < 1 - _ROUNDING:
        return (
            "this confidence is too low to be the decided class's probability. "
            f"Pass {flag('score', layout.confidence)} if it is the positive class's"
        )
    return None
