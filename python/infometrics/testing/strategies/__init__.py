"""Hypothesis strategies for the inputs of a classifier's metrics. All give valid input as NumPy arrays.

A size, `dtype` or `layout` may be a value or a strategy; left out, it is drawn. An array is built from a few
drawn numbers and a seed, so a large one costs Hypothesis no more than a small one, and shrinks as fast.
"""

from ..._base.extras import needs_extra

with needs_extra("testing"):
    import hypothesis  # noqa: F401

from .._layouts import LAYOUTS, with_layout
from . import _basics, _labels, _scores, _tables
from ._basics import float_dtypes, label_dtypes, layouts, sizes
from ._dials import strategy as _strategy

shapes = _strategy(_basics.shapes)
logits = _strategy(_scores.logits)
probabilities = _strategy(_scores.probabilities)
binary_logits = _strategy(_scores.binary_logits)
binary_probabilities = _strategy(_scores.binary_probabilities)
hard_targets = _strategy(_labels.hard_targets)
soft_targets = _strategy(_labels.soft_targets)
binary_targets = _strategy(_labels.binary_targets)
decisions = _strategy(_labels.decisions)
weights = _strategy(_labels.weights)
count_tables = _strategy(_tables.count_tables)

__all__ = [
    "LAYOUTS",
    "binary_logits",
    "binary_probabilities",
    "binary_targets",
    "count_tables",
    "decisions",
    "float_dtypes",
    "hard_targets",
    "label_dtypes",
    "layouts",
    "logits",
    "probabilities",
    "shapes",
    "sizes",
    "soft_targets",
    "weights",
    "with_layout",
]
