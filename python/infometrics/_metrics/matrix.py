"""The confusion matrix with a reject column, and the figures that it gives."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from infometrics import _native
from infometrics._base.intervals.ni import ni_interval
from infometrics._base.intervals.quantiles import tail_of
from infometrics._base.text import amount, html_table, matrix_rows, text_table
from infometrics._inputs.arrays import as_numbers
from infometrics._inputs.labels import Classes, Label, as_classes, describe_classes
from infometrics._inputs.named_columns import class_table

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    Norm = Literal["target", "decision", "arithmetic", "geometric", "min", "max", "joint"]

_OF_A_CLASS = ("support", "precision", "recall", "error_rate", "reject_rate")


class ConfusionMatrix:
    """An immutable m × (m+1) table: rows are true classes, columns decisions, the last column rejects.

    A matrix pickles, compares with `==`, and prints as a labelled table. Matrices with the same labels add
    with `+`, exactly even when weighted. A figure that would be 0/0 is NaN.

    Only the cells in use are kept. `counts` and `np.asarray` build all the cells, so avoid them for very many
    classes. A count must be below 2⁶⁴.

    Args:
        counts: m × m or m × (m+1) counts, weights or joint probabilities. A data frame's
            index and columns are matched by name. Floats make the matrix weighted, even whole ones. An
            `Evaluator`'s matrix is weighted while it holds a row whose weight is not 1.
        labels: The classes in order; 0 to m-1 by default.

    Examples:
        >>> import infometrics as im
        >>> matrix = im.ConfusionMatrix([[8, 1, 1], [0, 9, 1]], labels=["ok", "fraud"])
        >>> matrix.accuracy, matrix.error_rate, matrix.reject_rate
        (0.85, 0.05, 0.1)
        >>> round(matrix.ni, 4), matrix.per_class()["fraud"]["recall"]
        (0.6655, 0.9)
        >>> (matrix + matrix).total
        40

    See Also:
        - [`infometrics.confusion_matrix`][]: Makes one from rows.
    """

    __slots__ = ("_classes", "_found", "_is_expected", "_table")
    # Makes NumPy leave `==` and `+` to this class.
    __array_ufunc__ = None

    _classes: Classes
    _found: _native.Information | None
    # Made from scores alone, with no true classes, which whatever shows it must say.
    _is_expected: bool
    _table: _native.Table

    def __new__(cls, counts: ArrayLike, labels: Iterable[Any] | None = None) -> ConfusionMatrix:
        if isinstance(counts, ConfusionMatrix):
            table, classes = counts._table, counts._classes
        else:
            numbers = as_numbers(_exact_integers(counts), "counts")
            numbers, labels = class_table(numbers, counts, "counts", labels)
            table = _native.Table(numbers)
            classes = range(table.classes)
        if labels is not None:
            classes = as_classes(labels)
        if len(classes) != table.classes:
            raise ValueError(f"labels lists {len(classes)} classes, but counts has {table.classes} rows")
        is_expected = isinstance(counts, ConfusionMatrix) and counts._is_expected
        return wrap_table(table, classes, cls, is_expected=is_expected)

    @property
    def counts(self) -> NDArray[Any]:
        """The read-only m × (m+1) array: int64, or float64 when weighted. It is built on each use.

        If a count reaches 2⁶³, the array is uint64.
        """
        shape = len(self._classes), len(self._classes) + 1
        counts: NDArray[Any] = np.zeros(shape, np.float64 if self._table.weighted else np.int64)
        if self._table.write_dense(counts.view(np.uint64)) >= 2**63:
            counts = counts.view(np.uint64)
        counts.flags.writeable = False
        return counts

    @property
    def labels(self) -> tuple[Label, ...]:
        """The classes, in the order of the rows."""
        return tuple(self._classes)

    @property
    def total(self) -> int | float:
        """n: the number of rows, or their total weight."""
        return self._table.total()

    @property
    def ni(self) -> float:
        """I(T;Y) / H(T) over all m+1 columns; NaN when fewer than two true classes occur."""
        return self._information.normalized("target")

    @property
    def ni_accepted(self) -> float:
        """NI without the reject column's terms in I, so that a reject earns nothing.

        Nothing is renormalised: the shares are still shares of all rows.
        """
        return self._information.normalized_accepted()

    @property
    def accuracy(self) -> float:
        """The share of all rows that were decided correctly."""
        return self._table.rates().accuracy

    @property
    def error_rate(self) -> float:
        """The share of all rows that were decided wrongly."""
        return self._table.rates().error_rate

    @property
    def reject_rate(self) -> float:
        """The share of all rows that were rejected."""
        return self._table.rates().reject_rate

    @property
    def coverage(self) -> float:
        """The share of all rows that were accepted."""
        return self._table.rates().coverage

    @property
    def selective_risk(self) -> float:
        """The share of errors among the accepted rows; NaN if there are none."""
        return self._table.rates().selective_risk

    def mutual_information(self, base: float = math.e) -> float:
        """I(T;Y): how much the decision tells about the true class."""
        return self._information.in_base(base).mutual

    def target_entropy(self, base: float = math.e) -> float:
        """H(T): the uncertainty about the true class before any decision."""
        return self._information.in_base(base).target

    def decision_entropy(self, base: float = math.e) -> float:
        """H(Y), with a reject as one more decision."""
        return self._information.in_base(base).decision

    def conditional_entropy(self, base: float = math.e) -> float:
        """H(T|Y): the uncertainty about the true class that remains after the decision."""
        return self._information.in_base(base).conditional

    def normalized_information(self, norm: Norm = "target") -> float:
        """I(T;Y) over the entropy that `norm` names.

        `"target"` divides by H(T), which gives `ni`, and `"decision"` by H(Y). `"arithmetic"` and
        `"geometric"` divide by that mean of the two, `"min"` and `"max"` by the smaller or the larger, and
        `"joint"` by H(T,Y).
        """
        return self._information.normalized(norm)

    @property
    def chance_ni(self) -> float:
        """The NI expected of these decisions shuffled at random; NaN when weighted, or when NI is.

        This is the mean over every shuffle, rejects included, and it uses no random numbers. A shuffled cell
        is hypergeometric, so its expected term depends only on the totals of its row and column.

        Up to 65,536 pairs of distinct totals, each pair's term is summed over its distribution or, from a
        mean of 512, taken from a series in its moments. That is tested to a relative error of 1e-12, against
        90-digit sums and between the two methods. With more pairs, the terms are computed at 16 Chebyshev
        nodes in each crowded octave of totals, which is tested to 1e-10 against every pair. So the work is
        bounded for any number of classes and any size of count.
        """
        return self._table.chance_ni(self._information)

    def ni_interval(self, level: float = 0.95) -> tuple[float, float]:
        """A `(low, high)` confidence interval for the NI of the population behind independent rows.

        It allows for NI running high on few rows, and for the rows of a rare class that have not been drawn
        yet. It lies in [0, 1] and always holds `ni`. If only one true class has come up, it is all of that
        range. Both ends are NaN when the table is weighted or empty.
        """
        tail = tail_of(level)
        if self._table.weighted or not self.total:
            return math.nan, math.nan
        return ni_interval(self._table.ni_spread(self._information), tail, self.total, self.target_entropy())

    def per_class(self) -> dict[Label, dict[str, float]]:
        """Each label's `support`, `precision`, `recall`, `error_rate` and `reject_rate`; NaN for 0/0.

        The last three are the shares of all the class's rows that were decided rightly, decided as another
        class, and rejected.
        """
        found = self._table.per_class(range(len(self._classes)))
        return {
            label: dict(zip(_OF_A_CLASS, (support, *shares), strict=True))
            for label, (support, shares) in zip(self._classes, found, strict=True)
        }

    @property
    def _information(self) -> _native.Information:
        found = self._found or self._table.information()
        object.__setattr__(self, "_found", found)
        return found

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a ConfusionMatrix is immutable")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("a ConfusionMatrix is immutable")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        return self.labels == other.labels and self._table.shows_same(other._table)

    def __hash__(self) -> int:
        return hash((self.labels, self._table.cells()[1].tobytes()))

    def __add__(self, other: ConfusionMatrix) -> ConfusionMatrix:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        if self.labels != other.labels:
            raise ValueError(
                f"cannot add matrices with the labels {describe_classes(self._classes)} and "
                f"{describe_classes(other._classes)}; pass the same labels= for every batch"
            )
        is_expected = self._is_expected or other._is_expected
        return wrap_table(self._table.plus(other._table), self._classes, is_expected=is_expected)

    def __radd__(self, other: int) -> ConfusionMatrix:
        """Lets `sum` start from 0."""
        return self if type(other) is int and other == 0 else NotImplemented

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        counts = self.counts
        counts.flags.writeable = bool(copy)
        return counts if dtype is None else counts.astype(dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        stored = self._table.to_bytes(), self._classes
        return _unpickle, (*stored, True) if self._is_expected else stored

    def __repr__(self) -> str:
        table = text_table(*matrix_rows(self._classes, self._table.cells()))
        return "\n".join([table, self._summary, *self._caveats])

    def _repr_html_(self) -> str:
        table = html_table(*matrix_rows(self._classes, self._table.cells()))
        return table + "".join(f"<p>{line}</p>" for line in [self._summary, *self._caveats])

    @property
    def _caveats(self) -> list[str]:
        if self._is_expected:
            return ["Expected from the scores, and only as good as their calibration."]
        return []

    @property
    def _summary(self) -> str:
        """NI with the figures that it must be read beside."""
        return (
            f"NI {self.ni:.4f}, error rate {self.error_rate:.4f}, reject rate {self.reject_rate:.4f}, "
            f"{'total weight' if self._table.weighted else 'n'} {amount(self.total)}"
        )


def wrap_table(
    table: _native.Table,
    classes: Classes,
    cls: type[ConfusionMatrix] = ConfusionMatrix,
    *,
    is_expected: bool = False,
) -> ConfusionMatrix:
    matrix = object.__new__(cls)
    object.__setattr__(matrix, "_table", table)
    object.__setattr__(matrix, "_classes", classes)
    object.__setattr__(matrix, "_found", None)
    object.__setattr__(matrix, "_is_expected", is_expected)
    return matrix


def _unpickle(data: bytes, classes: Classes, is_expected: bool = False) -> ConfusionMatrix:
    """Stored pickles name this function: it must keep its name and module."""
    table = _native.Table.from_bytes(data)
    if table.classes != len(classes):
        raise ValueError(f"this pickle holds a matrix of {table.classes} classes, but {len(classes)} labels")
    return wrap_table(table, classes, is_expected=is_expected)


def _exact_integers(counts: object) -> object:
    """Nested lists of integers as integers: NumPy reads 2**63 beside smaller ones as floats."""
    if not isinstance(counts, (list, tuple)) and getattr(counts, "dtype", None) != np.dtype(object):
        return counts
    try:
        objects = np.array(counts, dtype=object)
    except ValueError:
        return counts
    if not all(isinstance(count, (int, np.integer)) and count >= 0 for count in objects.ravel()):
        return counts
    if any(count >= 2**64 for count in objects.ravel()):
        raise ValueError("counts holds an integer of 2**64 or more, which is the limit; pass floats")
    return objects.astype(np.uint64)


# Its name in pickles, which `stored_names` keeps open.
_unpickle.__module__ = "infometrics._confusion_matrix"
