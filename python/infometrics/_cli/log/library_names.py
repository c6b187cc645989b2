"""The log's classes as the library's labels, so that saved states and rules carry their real names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs.batch import Batch
from ..._inputs.label_columns import LabelColumn
from ..._inputs.labels import default_marker, label_array, plain_value
from ..cells.classes import Codes
from ..labels import Label
from .rows import Predictions

_WIDEST_ITEM_BYTES = 64


class LibraryLabels:
    def __init__(self, labels: Sequence[Label], reject: Label | float | None, *, needs_marker: bool) -> None:
        # The library's labels are of one type.
        kind = next((kind for kind in (bool, int) if all(isinstance(label, kind) for label in labels)), str)
        self.labels: list[Label] = [kind(label) for label in labels]
        self.reject = _free_marker(self.labels) if reject is None and needs_marker else reject
        self._values = [*self.labels, plain_value(self.reject, "reject")]

    def batch(self, rows: Predictions) -> Batch:
        decisions = None if rows.decisions is None else self._column("y_pred", rows.decisions)
        return Batch(self._column("y_true", rows.truth), rows.scores, decisions, rows.weights)

    def _column(self, name: str, codes: Codes) -> LabelColumn:
        if len(codes) >= len(self._values):
            return LabelColumn(name, codes, self._values)
        # The library looks up every value, which a small segment of a log with many classes must not pay for.
        used, numbers = np.unique(codes, return_inverse=True)
        return LabelColumn(name, numbers, [self._values[code] for code in used])

    def of(self, codes: Codes) -> NDArray[Any]:
        """For the public functions, which take the labels themselves."""
        values: list[Any] = [*self.labels, self.reject]
        lookup = label_array(values[: codes.max() + 1])
        return (lookup if lookup.itemsize <= _WIDEST_ITEM_BYTES else lookup.astype(object))[codes]


def _free_marker(labels: list[Label]) -> Label | float:
    marker = default_marker(labels[0])
    while marker in labels:
        marker = f"({marker})" if isinstance(marker, str) else marker - 1
    return marker
