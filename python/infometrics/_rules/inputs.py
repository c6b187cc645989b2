"""What rules need of arrays, labels and matrices, on top of the package's readers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from infometrics._arrays import as_numbers, position, to_float64
from infometrics._confusion import confusion_matrix
from infometrics._confusion_matrix import ConfusionMatrix, wrap_table
from infometrics._label_columns import Coder, LabelColumn
from infometrics._labels import Classes, Value, as_classes, describe_classes, plain_value

if TYPE_CHECKING:
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float64]"
Codes: TypeAlias = "NDArray[np.uint32]"
Columns: TypeAlias = "NDArray[np.unsignedinteger[Any]]"
Mask: TypeAlias = "NDArray[np.bool_]"


def real_array(values: object, name: str) -> Floats:
    return to_float64(as_numbers(values, name))


def native_floats(values: Floats) -> Floats:
    """Flat, contiguous and aligned, as the searches read them."""
    return np.require(values.reshape(-1), requirements=["C", "A"])


def refuse_nan(values: Floats, name: str, counted: Mask | None = None) -> None:
    is_nan = np.isnan(values) if counted is None else np.isnan(values) & counted
    if is_nan.any():
        raise ValueError(
            f"{name}: {position(values.shape, int(is_nan.argmax()))} is nan; it must be a number"
        )


def checked_classes(labels: object) -> Classes:
    classes = as_classes(labels)
    if len(classes) < 2:
        raise ValueError(f"labels must list at least two classes, not {len(classes)}")
    return classes


def default_marker(label: object) -> Value:
    """The reject marker that goes with labels of this one's type."""
    return "reject" if isinstance(label, str) else -1


def reject_marker(reject: object, classes: Classes) -> Value:
    marker = default_marker(classes[0]) if reject is None else plain_value(reject, "reject")
    if not isinstance(marker, float) and marker in tuple(classes):
        raise ValueError(f"the reject marker, {marker!r:.60}, is one of the classes; pass another as reject=")
    if marker in (np.inf, -np.inf):
        raise ValueError("reject may not be infinite; math.nan will do")
    return marker


class TruthCoder(Coder):
    """Words an unknown class for rules, which have no `ignore_index` to suggest."""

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


def used_cells(matrix: ConfusionMatrix) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The row, the column and the amount of each cell in use."""
    return matrix._table.cells()
