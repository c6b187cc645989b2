"""Classes whose rows come as positions, so that totals and rules still carry the real names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from infometrics._inputs.entries import Array
from infometrics._inputs.label_columns import LabelColumn
from infometrics._inputs.labels import Label, default_marker, label_array, plain_value

_WIDEST_ITEM_BYTES = 64


class CodedLabels:
    def __init__(self, labels: Sequence[Label], reject: Label | float | None, *, needs_marker: bool) -> None:
        """Labels of mixed types become strings."""
        kind = next((kind for kind in (bool, int) if all(isinstance(label, kind) for label in labels)), str)
        self.labels: list[Label] = [kind(label) for label in labels]
        self.reject = _free_marker(self.labels) if reject is None and needs_marker else reject
        self._values = [*self.labels, plain_value(self.reject, "reject")]

    def column(self, codes: Array | None) -> LabelColumn | None:
        """For running totals, which read the codes as they are."""
        return None if codes is None else LabelColumn("", codes, self._values)

    def bad_rows(self, rows: int) -> tuple[LabelColumn | None, Array]:
        """Classes and weights that totals count as invalid, in place of rows that were left out."""
        return self.column(np.broadcast_to(np.int32(0), rows)), np.broadcast_to(np.nan, rows)

    def of(self, codes: Array) -> Array:
        """The labels themselves."""
        values: list[Any] = [*self.labels, self.reject]
        lookup = label_array(values[: codes.max() + 1])
        return np.asarray((lookup if lookup.itemsize <= _WIDEST_ITEM_BYTES else lookup.astype(object))[codes])


def _free_marker(labels: list[Label]) -> Label | float:
    marker = default_marker(labels[0])
    while marker in labels:
        marker = f"({marker})" if isinstance(marker, str) else marker - 1
    return marker
