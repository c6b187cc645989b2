"""Any sequence of operations on three evaluators, against lists of rows and the oracle."""

import math
import pickle

import infometrics as im
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from infometrics.testing import oracle

LABELS = ["b", "a", "c"]
SLOTS = st.integers(0, 2)
LOGITS = st.lists(st.floats(-50, 50) | st.sampled_from([0.0, -math.inf, 1e4]), min_size=3, max_size=3)
WEIGHTS = st.sampled_from([1.0, 1.0, 0.0, 0.1, 3.0]) | st.floats(1e-30, 1e30)
GOOD_ROWS = st.fixed_dictionaries(
    {
        "y_true": st.sampled_from([*LABELS, "pad"]),
        "y_score": LOGITS.filter(lambda logits: max(logits) > -math.inf),
        "y_pred": st.sampled_from([*LABELS, "?"]),
        "sample_weight": WEIGHTS,
    }
)
BAD_ROWS = st.sampled_from(
    [
        {"y_true": "a", "y_score": [0.0, 1.0, 2.0], "y_pred": "a", "sample_weight": 1.0} | fault
        for fault in ({"y_true": "z"}, {"sample_weight": -1.0}, {"sample_weight": math.nan})
    ]
)
OMITTED = st.sampled_from([None, "y_score", "y_pred"])


def is_bad(row):
    return row["y_true"] == "z" or not row["sample_weight"] >= 0


def columns(rows, *names):
    return {name: [row[name] for row in rows] for name in names}


def decision(row):
    return row.get("y_pred") or LABELS[row["y_score"].index(max(row["y_score"]))]


def mean_loss(rows):
    arrays = columns(rows, "y_true", "y_score", "sample_weight")
    return oracle.cross_entropy(**arrays, labels=LABELS, from_logits=True) if rows else math.nan


def close_to(value):
    return pytest.approx(value, rel=2e-12, abs=1e-300, nan_ok=True)


class Evaluators(RuleBasedStateMachine):
    @initialize(on_invalid=st.sampled_from(["raise", "count"]), intervals=st.booleans())
    def start(self, on_invalid, intervals):
        self.on_invalid, self.intervals = on_invalid, intervals
        self.evaluators = [self.of([]) for _ in range(3)]
        self.rows = [[], [], []]
        self.changed = {0, 1, 2}

    def of(self, rows):
        evaluator = im.Evaluator(
            LABELS,
            reject="?",
            ignore_index="pad",
            from_logits=True,
            on_invalid=self.on_invalid,
            intervals=self.intervals,
        )
        for row in rows:
            evaluator.update(**row)
        return evaluator

    def expect(self, slot, rows):
        self.rows[slot] = rows
        self.changed.add(slot)

    @rule(
        slot=SLOTS,
        rows=st.lists(GOOD_ROWS, min_size=1, max_size=5),
        bad=st.lists(BAD_ROWS, max_size=1),
        omitted=OMITTED,
    )
    def update(self, slot, rows, bad, omitted):
        rows = [{name: value for name, value in row.items() if name != omitted} for row in rows + bad]
        if bad and self.on_invalid == "raise":
            with pytest.raises(ValueError, match=f"row {len(rows) - 1}"):
                self.evaluators[slot].update(**columns(rows, *rows[0]))
        else:
            self.evaluators[slot].update(**columns(rows, *rows[0]))
            self.expect(slot, self.rows[slot] + rows)

    @rule(slot=SLOTS, other=SLOTS, in_place=st.booleans())
    def merge(self, slot, other, in_place):
        if len(rows := self.rows[slot] + self.rows[other]) <= 60:
            a, b = self.evaluators[slot], self.evaluators[other]
            self.evaluators[slot] = a.merge(b) if in_place else a + b
            self.expect(slot, rows)

    @rule(slot=SLOTS, choices=st.integers(0, 2**60))
    def take_back(self, slot, choices):
        parts = [], []
        for index, row in enumerate(self.rows[slot]):
            parts[choices >> index & 1].append(row)
        self.evaluators[slot] -= self.of(parts[1])
        self.expect(slot, parts[0])

    @rule(slot=SLOTS)
    def take_back_too_much(self, slot):
        with pytest.raises(ValueError, match="never added"):
            self.evaluators[slot] - self.of([*self.rows[slot], {"y_true": "a", "y_pred": "a"}])

    @rule(slot=SLOTS, into=SLOTS)
    def drain(self, slot, into):
        rows = self.rows[slot]
        self.evaluators[into] = self.evaluators[slot].drain()
        self.expect(slot, [])
        self.expect(into, rows)

    @rule(slot=SLOTS, pickled=st.booleans())
    def round_trip(self, slot, pickled):
        old = self.evaluators[slot]
        self.evaluators[slot] = (
            pickle.loads(pickle.dumps(old)) if pickled else im.Evaluator.from_bytes(old.to_bytes())
        )
        self.changed.add(slot)

    @invariant()
    def bytes_depend_on_the_rows_alone(self):
        for evaluator, rows in zip(self.evaluators, self.rows, strict=True):
            assert evaluator.to_bytes() == self.of(reversed(rows)).to_bytes()

    @invariant()
    def reports_agree_with_the_oracle(self):
        while self.changed:
            slot = self.changed.pop()
            report, given = self.evaluators[slot].report(), self.rows[slot]
            rows = [
                row for row in given if not is_bad(row) and row["y_true"] != "pad" and row["sample_weight"]
            ]
            scored = [row for row in rows if "y_score" in row]
            finite = [row for row in scored if row["y_score"][LABELS.index(row["y_true"])] > -math.inf]
            assert (report.n, report.n_invalid) == (len(rows), sum(map(is_bad, given)))
            assert report.n_infinite == len(scored) - len(finite)
            assert report.cross_entropy == close_to(mean_loss(scored))
            assert report.finite_cross_entropy == close_to(mean_loss(finite))
            arrays = columns(rows, "y_true", "sample_weight")
            matrix = oracle.confusion_matrix(
                **arrays, y_pred=list(map(decision, rows)), labels=LABELS, reject="?"
            )
            assert report.confusion.counts.tolist() == matrix.counts
            assert report.ni == close_to(matrix.ni)


TestEvaluators = Evaluators.TestCase
TestEvaluators.settings = settings(max_examples=settings().max_examples // 2, stateful_step_count=25)
