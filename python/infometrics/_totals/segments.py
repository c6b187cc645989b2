"""Running totals for each tenant, model version or other key."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from infometrics import _native
from infometrics._figures.gates import failures_of, gates_of
from infometrics._figures.named import ENDS, Figures, single_numbers
from infometrics._inputs.keys import key_value, read_keys
from infometrics._inputs.labels import Label
from infometrics._inputs.named_columns import ColumnWatch
from infometrics._totals.comparison import Comparison
from infometrics._totals.comparison.report import paired_figures
from infometrics._totals.evaluator import Evaluator
from infometrics._totals.report import figures_of
from infometrics._totals.running import RunningTotals

if TYPE_CHECKING:
    from typing import Self

TotalsT = TypeVar("TotalsT", Evaluator, Comparison)

# No machine holds this many, and the core counts them in 32 bits.
_MOST_SEGMENTS = 2**31


class _KeyedState(NamedTuple):
    """Stands in for the pattern's state, so that the pattern reads the arguments and words the errors."""

    segments: _native.SegmentedState
    keys: _native._CodedKeys

    def update(self, batch: _native._CodedBatch | _native._CodedPair, threads: int | None) -> None:
        self.segments.update(batch, self.keys, threads)

    def add_row(self, *_: object) -> bool:
        """The segments have declined the quick way already."""
        return False


class Segments(RunningTotals[_native.SegmentedState], Generic[TotalsT]):
    """An `Evaluator` or a `Comparison` for each tenant, model version or other key, fed by one call.

    `segments[key]` gives a copy of one segment's totals, with the very bytes that its rows alone would give.
    `len` and `in` work as for a dict, and iterating gives the keys in sorted order: integers, then strings,
    then None. Keys are compared by value, so `True` and `1.0` are the key 1.

    It has the verbs of an `Evaluator`: `+`, `-`, `==`, `sum`, `merge`, `copy`, `drain`, `to_bytes`,
    `from_bytes` and pickling. Any split into batches, threads and processes, merged in any order, gives the
    same bytes. Threads may share one, and it works after `fork()`. Two combine only if their patterns have
    the same settings, and their keys the same columns in the same order.

    Args:
        pattern: An empty `Evaluator` or `Comparison`, whose settings every segment has. It is not changed.
        max_segments: An update or a merge that would make more segments is refused whole, which stops a
            column of ids from filling memory. `a + b` has the higher limit of the two. A pickle keeps the
            limit and the bytes do not, so `from_bytes` allows 10,000, or as many as the bytes hold. To go
            beyond that, merge what it gives into segments with a higher limit.

    Examples:
        >>> import infometrics as im
        >>> tenants = im.Segments(im.Evaluator(["ok", "fraud"]))
        >>> tenants.update(["ok", "fraud", "fraud"], [0.1, 0.9, 0.4], by=["acme", "acme", "zenith"])
        >>> tenants.update("ok", 0.2, by="zenith")
        >>> {key: tenants[key].report().confusion.error_rate for key in tenants}
        {'acme': 0.0, 'zenith': 0.5}
        >>> tenants.failures("error_rate<=0.1")
        ["in 'zenith', error_rate is 0.5, against 'error_rate<=0.1'"]
        >>> tenants.table()["segment"], tenants.table()["n"]
        (['acme', 'zenith'], [2, 2])
        >>> tenants.total().report().n
        4
        >>> versions = im.Segments(im.Evaluator(2))
        >>> versions.update([0, 1], [0.1, 0.9], by={"region": ["us", "eu"], "model": 7})
        >>> list(versions)
        [('eu', 7), ('us', 7)]

    See Also:
        - [`infometrics.Evaluator`][]: The totals of one segment.
        - [`infometrics.Comparison`][]: Those of two models.
    """

    __slots__ = ()
    _state_type, _noun = _native.SegmentedState, "Segments"

    def __init__(self, pattern: TotalsT, *, max_segments: int = 10_000) -> None:
        if not isinstance(pattern, (Evaluator, Comparison)):
            raise TypeError(f"pattern is {pattern!r:.60}; it must be an empty Evaluator or Comparison")
        complaint = f"max_segments is {max_segments!r:.60}; it must be a positive integer"
        if isinstance(max_segments, bool) or not isinstance(max_segments, (int, np.integer)):
            raise TypeError(complaint)
        if max_segments < 1:
            raise ValueError(complaint)
        self._state = _native.SegmentedState(pattern._state, min(int(max_segments), _MOST_SEGMENTS))
        self._read_like(pattern)
        self._columns = ColumnWatch()

    def update(self, *arguments: Any, by: Any, **options: Any) -> None:
        """Add a batch with any leading axes, or one row, to the segments of its keys. It is all or nothing.

        An ignored row, or one of weight 0, makes no segment. Under `on_invalid="count"`, a bad row counts in
        its own segment's `n_invalid`.

        Args:
            *arguments: `y_true` and the scores, as the pattern's `update` takes them.
            by: One key for all the rows, or a column of keys shaped as `sample_weight` may be. A key is an
                integer, a bool, a string, or None for any missing value. A mapping or a data frame of such
                columns makes keys that are tuples. Their order is that of the first update, and later
                ones are matched to it by name.
            **options: `sample_weight`, `groups` and the other options of the pattern's `update`.
        """
        if not self._state.add_row(self._reader, by, arguments, options):
            self._totals_of(_KeyedState(self._state, read_keys(by))).update(*arguments, **options)

    def total(self) -> TotalsT:
        """The totals of all rows, as if one evaluator or comparison had been given them."""
        return self._totals_of(self._state.total())

    def table(self) -> dict[str, list[Any]]:
        """A list for each column of the keys and for each figure that is a single number, for a data frame.

        A key that has no name is in the column `segment`. The figures are named as in `Report.to_dict`, and
        what is undefined is NaN. For comparisons they are named as in tests, such as `error_rate`,
        `error_rate.high` and `candidate.ni`.
        """
        frozen = self.copy()
        names, keys = frozen._key_names, list(frozen)
        table = {"segment": keys}
        if names is not None:
            table = {str(name): [key[at] for key in keys] for at, name in enumerate(names)}
        columns = _row_of(_figures(frozen._empty())).keys()
        if taken := table.keys() & columns:
            raise ValueError(
                f"a column of the keys is named {taken.pop()!r}, as a figure is; rename it in by="
            )
        rows = [_row_of(_figures(frozen[key])) for key in keys]
        return table | {name: [row[name] for row in rows] for name in columns}

    def failures(self, *tests: str) -> list[str]:
        """A sentence for each segment and test that does not hold there, as from `Report.failures`.

        With no segment at all, the tests are held against no rows, so that missing data does not pass.
        """
        blank, items = _figures(self._empty()), self._items()
        gates = gates_of(tests, blank, self._classes)
        if not items:
            return [f"with no segment, {failure}" for failure in failures_of(gates, blank)]
        return [
            f"in {key!r}, {failure}" for key, own in items for failure in failures_of(gates, _figures(own))
        ]

    def __getitem__(self, key: object) -> TotalsT:
        if (state := self._find(key)) is None:
            raise KeyError(key)
        return self._totals_of(state)

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def __iter__(self) -> Iterator[Any]:
        return iter(self._state.keys())

    def __len__(self) -> int:
        return self._state.count()

    @property
    def _key_names(self) -> tuple[Label, ...] | None:
        """The names of the keys' columns, or None if a key is one plain value."""
        return self._state.columns() or None

    def _empty(self) -> TotalsT:
        emptied = self.copy()
        emptied.drain()
        return emptied.total()

    def _items(self) -> list[tuple[Any, TotalsT]]:
        """Every key in order with its totals, as they all were at one moment."""
        frozen = self.copy()
        return [(key, frozen[key]) for key in frozen]

    @property
    def _kind(self) -> Any:
        return Comparison if self._state.holds_comparisons else Evaluator

    def _find(self, key: object) -> _native.State | _native.PairedState | None:
        values = key if isinstance(key, tuple) else (key,)
        try:
            return self._state.get([key_value(value) for value in values], isinstance(key, tuple))
        except (TypeError, ValueError):
            return None  # What can be no key is the key of no segment.

    def _totals_of(self, state: Any) -> TotalsT:
        totals: TotalsT = self._as_kind(self._kind, state)
        return totals

    def __add__(self, other: Self) -> Self:
        if not self._is_like(other):
            return NotImplemented
        both = self.copy()
        both._state.set_limit(max(self._state.limit(), other._state.limit()))
        return both.merge(other)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.to_bytes(), self._threads, self._state.limit()

    def __setstate__(self, stored: tuple[Any, ...]) -> None:
        """`from_bytes` gives no limit."""
        data, threads, *limit = stored
        super().__setstate__((data, threads))
        if limit:
            self._state.set_limit(*limit)

    def __repr__(self) -> str:
        frozen = self.copy()
        count, names = len(frozen), frozen._key_names
        by = f" by {list(names)}" if names else ""
        keys = "1 key" if count == 1 else f"{count} keys"
        return f"<Segments of {self._kind.__name__}s of {len(self._classes)} classes: {keys}{by}>"


def _figures(totals: Evaluator | Comparison) -> Figures:
    return figures_of(totals.report()) if isinstance(totals, Evaluator) else paired_figures(totals.report())


def _row_of(figures: Figures) -> dict[str, float]:
    """A change means little without its interval, so an estimate brings its ends along."""
    row: dict[str, float] = {}
    for name in single_numbers(figures):
        if name.endswith(".value"):
            ends = figures[f"{name.removesuffix('.value')}_interval"]
            row |= {name.replace("value", end): figure for end, figure in zip(ENDS, ends, strict=True)}
        else:
            row[name] = figures[name]
    return row
