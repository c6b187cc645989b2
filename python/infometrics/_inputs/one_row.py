"""The quick way for one row, which the binding takes before anything here has read the arguments."""

from __future__ import annotations

from infometrics import _native
from infometrics._inputs.adapters import lent
from infometrics._inputs.label_columns import Coder


def row_reader(truths: Coder, decisions: Coder) -> _native.RowReader:
    """It takes only a good row in a holder without names or nulls, and leaves the rest to the general way."""
    return _native.RowReader(truths, decisions, lent)
