"""The log's classes as the library's labels, so that saved states and rules carry their real names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cells.classes import Codes
from ..labels import Label

_WIDEST_ITEM_BYTES = 64


class LibraryLabels:
    def __init__(self, labels: Sequence[Label], reject: Label | float | None, *, needs_marker: bool) -> None:
        self.labels = _of_one_type(labels)
        self.reject = _usual_marker(self.labels) if reject is None and needs_marker else reject
        self._classes = _lookup(self.labels)
        self._with_reject = self._classes if self.reject is None else _lookup([*self.labels, self.reject])

    def of(self, codes: Codes) -> NDArray[Any]:
        has_rejects = codes.max() == len(self.labels)
        return (self._with_reject if has_rejects else self._classes)[codes]


def _of_one_type(labels: Sequence[Label]) -> list[Label]:
    if all(isinstance(label, bool) for label in labels):
        return list(labels)
    if all(isinstance(label, int) for label in labels):
        return [int(label) for label in labels]
    return [str(label) for label in labels]


def _usual_marker(labels: list[Label]) -> Label:
    marker: Label = "reject" if isinstance(labels[0], str) else -1
    while marker in labels:
        marker = f"({marker})" if isinstance(marker, str) else marker - 1
    return marker


def _lookup(values: Sequence[Label | float]) -> NDArray[Any]:
    """A native array, which the library reads fastest, unless it would alter the values or be very wide."""
    native = np.array(values)
    if native.itemsize <= _WIDEST_ITEM_BYTES and native.tolist() == list(values):
        return native
    return np.array(values, dtype=object)
