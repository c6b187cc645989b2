"""The segments of `--by` and `--every`, numbered as they come."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..._figures.named import Figures
from ..._totals import tallies
from ..cells.classes import Codes, cached_label_of, single_values
from ..errors import InputError
from ..labels import Label

# The start of the period, which is None without `--every`, and then the `--by` values.
Key = tuple[Label | None, ...]


class Segment(NamedTuple):
    period: Label | None
    by: Mapping[str, Label | None]
    figures: Figures
    report: Any

    @property
    def names(self) -> list[str]:
        period = [str(self.period).removesuffix("Z").replace("T", " ")] if self.period else []
        return period + ["(missing)" if value is None else str(value) for value in self.by.values()]

    @property
    def title(self) -> str:
        return ", ".join(self.names)

    @property
    def keys_as_json(self) -> dict[str, Any]:
        return {"period": self.period, "by": dict(self.by)}


class Keys:
    def __init__(self, by: Sequence[str], *, has_period: bool) -> None:
        self.by, self.has_period = by, has_period
        self.numbers: dict[Key, int] = {}

    def of_rows(self, periods: pl.Series | None, columns: Sequence[pl.Series]) -> Codes | int:
        """The number of each row's segment."""

        def number(values: tuple[Any, ...]) -> int:
            period = None if periods is None or values[0] is None else f"{values[0].isoformat()}Z"
            return self.number((period, *map(cached_label_of, values[len(values) - len(columns) :])))

        parts = [*([] if periods is None else [periods]), *map(single_values, columns)]
        return numbered(parts, number) if parts else 0

    def number(self, key: Key) -> int:
        """A bad row may lack its time, and then lies in no segment."""
        if self.has_period and key[0] is None:
            return tallies.NO_SEGMENT
        if (number := self.numbers.setdefault(key, len(self.numbers))) >= tallies.MOST_SEGMENTS:
            raise InputError(f"over {number:,} segments: choose a coarser --by or a longer --every")
        return number

    def segments(
        self, figures: Callable[[list[int]], tuple[Figures, Any]], *, by_period_alone: bool = False
    ) -> Iterator[Segment]:
        """In the order of their keys."""
        members: dict[Key, list[int]] = {}
        for key in sorted(self.numbers, key=lambda key: [(v is None, type(v) is str, v or 0) for v in key]):
            members.setdefault(key[:1] if by_period_alone else key, []).append(self.numbers[key])
        for (period, *values), numbers in members.items():
            yield Segment(period, dict(zip(self.by, values, strict=False)), *figures(numbers))


def numbered(columns: Sequence[pl.Series], number: Callable[[tuple[Any, ...]], int]) -> Codes:
    """A number for each row. Python sees only the distinct ones."""
    frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    distinct = frame.unique(maintain_order=True)
    distinct = distinct.with_columns(number=np.fromiter(map(number, distinct.iter_rows()), np.int32))
    return frame.join(distinct, frame.columns, nulls_equal=True, maintain_order="left")["number"].to_numpy()
