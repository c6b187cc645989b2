"""Any sequence of operations on three sets of segments, against lists of rows fed one by one."""

import math
import pickle

import infometrics as im
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

LABELS = ["b", "a", "c"]
LIMIT = 6
SLOTS = st.integers(0, 2)
LOGITS = st.sampled_from([[0.0, 1.0, 2.0], [0.1, -30.0, 0.1], [1e4, 0.0, -math.inf], [-0.7, 0.3, 1e-9]])
ROWS = st.fixed_dictionaries(
    {
        "key": st.tuples(
            st.sampled_from([1, True, 1.0, "1", "north", -5, 0, None]), st.sampled_from([7, None])
        ),
        "y_true": st.sampled_from([*LABELS * 4, "pad", "unknown"]),
        "scores": st.tuples(LOGITS, LOGITS),
        "weight": st.sampled_from([1.0, 1.0, 0.0, 0.1, 1e30]),
        "group": st.integers(0, 3),
    }
)


def is_bad(row):
    return row["y_true"] == "unknown" and row["weight"] > 0


def order(key):
    values = key if isinstance(key, tuple) else (key,)
    return [(value is None, isinstance(value, str), value or 0) for value in values]


class SegmentsMachine(RuleBasedStateMachine):
    @initialize(
        kind=st.sampled_from([im.Evaluator, im.Comparison]),
        on_invalid=st.sampled_from(["raise", "count"]),
        intervals=st.booleans(),
        is_named=st.booleans(),
    )
    def start(self, kind, on_invalid, intervals, is_named):
        self.pattern = kind(
            LABELS, ignore_index="pad", from_logits=True, on_invalid=on_invalid, intervals=intervals
        )
        self.on_invalid, self.intervals, self.is_named = on_invalid, intervals, is_named
        self.segments = [self.of([]) for _ in range(3)]
        self.rows = [[], [], []]
        self.changed = {0, 1, 2}

    def add(self, totals, rows, **by):
        scores = [[row["scores"][model] for row in rows] for model in (0, 1)]
        totals.update(
            [row["y_true"] for row in rows],
            *scores[: 1 + isinstance(self.pattern, im.Comparison)],
            sample_weight=[row["weight"] for row in rows],
            groups=[row["group"] for row in rows] if rows[0]["is_grouped"] else None,
            **by,
        )

    def key_of(self, row):
        return row["key"] if self.is_named else row["key"][0]

    def of(self, rows):
        segments = im.Segments(self.pattern, max_segments=LIMIT)
        for row in rows:
            key = self.key_of(row)
            self.add(segments, [row], by=dict(zip("xy", key, strict=True)) if self.is_named else key)
        return segments

    def model(self, rows):
        totals = {}
        for row in rows:
            if row["y_true"] != "pad" and row["weight"]:
                self.add(totals.setdefault(self.key_of(row), self.pattern.copy()), [row])
        return totals

    def expect(self, slot, rows):
        self.rows[slot] = rows
        self.changed.add(slot)

    def grow(self, slot, rows, action):
        if len(self.model(self.rows[slot] + rows)) > LIMIT:
            with pytest.raises(ValueError, match="max_segments"):
                action()
            rows = []
        else:
            action()
        self.expect(slot, self.rows[slot] + rows)

    @rule(
        slot=SLOTS,
        rows=st.lists(ROWS, min_size=1, max_size=5),
        is_grouped=st.booleans(),
        turned=st.booleans(),
    )
    def update(self, slot, rows, is_grouped, turned):
        rows = [row | {"is_grouped": is_grouped and self.intervals} for row in rows]
        segments, by = self.segments[slot], [row["key"][0] for row in rows]
        if self.is_named:
            columns = [("x", by), ("y", [row["key"][1] for row in rows])]
            by = dict(reversed(columns) if turned and len(segments) else columns)
        if self.on_invalid == "raise" and any(map(is_bad, rows)):
            with pytest.raises(ValueError, match=f"row {list(map(is_bad, rows)).index(True)} "):
                self.add(segments, rows, by=by)
            self.changed.add(slot)
        else:
            self.grow(slot, rows, lambda: self.add(segments, rows, by=by))

    @rule(slot=SLOTS, other=SLOTS)
    def merge(self, slot, other):
        if len(self.rows[slot] + self.rows[other]) <= 40:
            self.grow(slot, self.rows[other], lambda: self.segments[slot].merge(self.segments[other]))
            self.changed.add(other)

    @rule(slot=SLOTS, choices=st.integers(0, 2**60))
    def take_back(self, slot, choices):
        parts = [], []
        for index, row in enumerate(self.rows[slot]):
            parts[choices >> index & 1].append(row)
        self.segments[slot] -= self.of(parts[1])
        self.expect(slot, parts[0])

    @rule(slot=SLOTS, into=SLOTS, keeps=st.booleans())
    def copy_or_drain(self, slot, into, keeps):
        rows = self.rows[slot]
        self.segments[into] = self.segments[slot].copy() if keeps else self.segments[slot].drain()
        self.expect(slot, rows if keeps else [])
        self.expect(into, rows)

    @rule(slot=SLOTS, pickled=st.booleans())
    def round_trip(self, slot, pickled):
        old = self.segments[slot]
        self.segments[slot] = (
            pickle.loads(pickle.dumps(old))
            if pickled
            else self.of([]).merge(im.Segments.from_bytes(old.to_bytes()))
        )
        self.changed.add(slot)

    @invariant()
    def each_segment_holds_its_rows_alone(self):
        while self.changed:
            slot = self.changed.pop()
            segments, model = self.segments[slot], self.model(self.rows[slot])
            assert [(key, segments[key]) for key in segments] == [
                (key, model[key]) for key in sorted(model, key=order)
            ]
            assert segments.total() == sum(model.values(), self.pattern)
            assert segments.to_bytes() == self.of(reversed(self.rows[slot])).to_bytes()

    def teardown(self):
        """A change to one must not have reached another through a segment that they shared."""
        if hasattr(self, "segments"):
            assert self.segments == [self.of(rows) for rows in self.rows]


TestSegments = SegmentsMachine.TestCase
TestSegments.settings = settings(max_examples=settings().max_examples // 2, stateful_step_count=25)
