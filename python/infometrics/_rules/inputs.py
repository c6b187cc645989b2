"""What rules need of arrays, labels and matrices, on top of the package's readers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from infometrics._inputs.entries import Codes, Floats
from infometrics._inputs.label_columns import Coder, LabelColumn
from infometrics._inputs.labels import (
    Classes,
    Value,
    as_classes,
    default_marker,
    describe_classes,
    plain_value,
)
from infometrics._metrics.confusion import confusion_matrix
from infometrics._metrics.matrix import ConfusionMatrix, wrap_table

if TYPE_CHECKING:
    from numpy.typing import NDArray

Columns: TypeAlias = "NDArray[np.unsignedinteger[Any]]"


def native_floats(values: Floats) -> Floats:
    """Flat, contiguous and aligned, as the searches read them."""
    return np.require(values.reshape(-1), requirements=["C", "A"])


def checked_classes(labels: object) -> Classes:
    classes = as_classes(labels)
    if len(classes) < 2:
        raise ValueError(f"labels must list at least two classes, not {len(classes)}")
    return classes


def reject_marker(reject: object, classes: Classes) -> Value:
    marker = default_marker(classes[0]) if reject is None else plain_value(reject, "reject")
    if not isinstance(marker, float) and marker in tuple(classes):
        raise ValueError(f"the reject marker, {marker!r:.60}, is one of the classes; pass another as reject=")
    if marker in (np.inf, -np.inf):
        raise ValueError("reject may not be infinite; math.nan will do")
    return marker


class TruthCoder(Coder):
    """Words an unknown class for rules, where the likely cause is that `labels` was left out."""

    def refusal(self, column: LabelColumn, row: int, where: str | None = None) -> Exception:
        error, value = super().refusal(column, row, where), column.value_at(row)
        if isinstance(value, float) or (isinstance(value, str) and isinstance(self.classes, range)):
            return error
        return type(error)(
            f"{column.name}: row {row} is {value!r:.60}, not one of the labels "
            f"{describe_classes(self.classes)}; pass labels=[...] with the classes in column order"
        )


def count(truth: Codes, columns: Columns, weights: Floats | None, classes: Classes) -> ConfusionMatrix:
    """The matrix of rows given as codes, in which the code after the last class rejects."""
    size = len(classes)
    matrix = confusion_matrix(truth, columns, labels=range(size), reject=size, sample_weight=weights)
    return wrap_table(matrix._table, classes)
