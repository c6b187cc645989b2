"""The quick way for one row gives the general way's bytes and errors, for every holder and every sink."""

import importlib.util
import math
import pickle

import infometrics as im
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from infometrics._inputs.label_columns import Coder, LabelColumn
from infometrics._inputs.one_row import row_reader
from row_holders import BITS, LABELS, NUMBERS, ODD, held_label, held_numbers, outcome, pick

GROUPED = ["evaluator", "segments", "comparison", "compared segments"]
SINKS = [*GROUPED, "window"]
if importlib.util.find_spec("prometheus_client"):
    SINKS += ["metrics", "decided"]
WEIGHTS = [1.0, 2.0, 0.1, 0.0, -0.0, -1.0, math.inf, math.nan, 1e-320, 1e-170, 1e-70, 1e13, 1e14, 1e70, 1e300]
# It knows no label, so it declines every row that has one.
BLIND = row_reader(Coder([]), Coder([]))


class Declining:
    """A state or a row counter without its quick way."""

    def __init__(self, inner, *names):
        self.inner = inner
        vars(self).update(dict.fromkeys(names, lambda *_: False))

    def __getattr__(self, name):
        return getattr(self.inner, name)


class Sink:
    def __init__(self, kind, labels, options, is_quick=True):
        self.kind, self.is_paired = kind, kind.startswith("compar")
        pattern = (im.Comparison if self.is_paired else im.Evaluator)(labels, **options)
        if kind == "window":
            self.totals = im.WindowedEvaluator(labels, window=60, **options)
        elif kind in ("metrics", "decided"):
            from infometrics.prometheus import Metrics
            from prometheus_client import CollectorRegistry

            self.registry = CollectorRegistry()
            self.totals = Metrics(labels, labelnames=["shop", "model"], registry=self.registry, **options)
        else:
            self.totals = im.Segments(pattern) if "segments" in kind else pattern
        if is_quick:
            return
        if kind in ("metrics", "decided"):
            self.totals._row_counter = Declining(None, "update", "decided")
        if hasattr(self.totals, "_empty") and "segments" not in kind:
            self.totals._empty._reader = BLIND
        else:
            self.totals._state = Declining(self.totals._state, "add_row")

    def update(self, truth, scores, decisions, **options):
        if self.kind == "decided":
            return self.totals.decided(decisions[0], y_score=scores[0], tags=options.get("tags"))
        if self.is_paired:
            return self.totals.update(
                truth, *scores, baseline_pred=decisions[0], candidate_pred=decisions[1], **options
            )
        return self.totals.update(truth, scores[0], y_pred=decisions[0], **options)

    def contents(self):
        if self.kind in ("metrics", "decided"):
            return [sample for family in self.registry.collect() for sample in family.samples]
        return pickle.dumps(self.totals) if self.kind == "window" else self.totals.to_bytes()


def draw_settings(random, kind):
    classes = pick(random, [2, 2, 2, 3, 10, 1, 40 if kind in ("metrics", "decided") else 200])
    labels, marker = pick(
        random,
        [
            ([f"class {k}" for k in range(classes)], "review"),
            (range(classes), -1),
            (range(classes, 0, -1), 0),
        ],
    )
    options = {
        "reject": pick(random, [marker, marker, math.nan, None]),
        "from_logits": classes > 1 and pick(random, [True, False]),
        "clip": pick(random, [None, None, 0.01]),
        "ignore_index": pick(random, [None, None, None, -1, labels[0]]),
        "on_invalid": pick(random, ["raise", "count"]),
        "intervals": pick(random, [True, False]),
    }
    return list(labels), options


def draw_scores(random, classes, from_logits, is_single):
    logits = random.normal(size=classes) * pick(random, [0, 1, 1, 1, 30, 1000])
    if random.random() < 0.1:
        logits[random.integers(classes)] = -1e30 if classes == 1 else pick(random, [-math.inf, -1e30])
    shares = np.exp(logits - logits.max())
    row = logits if from_logits else shares / shares.sum()
    if random.random() < 0.1:
        row[-1] = row[-1].item() + pick(random, [math.nan, math.inf, 5e-5, -5e-5, 0.01, 0.5])
    return row[-1].item() if is_single else row.tolist()


def draw_place(random, kind, has_named_keys):
    """The options that say where in a sink the row goes."""
    value = pick(random, [0, 1, "a", "1"])
    if kind == "window":
        return {"timestamp": 1.7e9 + pick(random, [0, 0, 1, 1, -500, math.nan])}
    if kind in ("metrics", "decided"):
        tags = {"model": pick(random, [value, value, True, 1.0, np.int8(1), np.str_("a")]), "shop": "x"}
        return {"tags": pick(random, [tags] * 9 + [None, {"shop": "x"}, tags | {"user": "b"}])}
    if "segments" not in kind:
        return {}
    key = held_label(random, value) if random.random() < 0.9 else pick(random, ODD)
    named = [{"a": key, "b": 2}, {"b": 2, "a": key}]
    return {
        "by": pick(random, [*(named if has_named_keys else [key, key]) * 10, key, named[0], {"a": key}, {}])
    }


def draw_call(random, kind, labels, options):
    def sometimes_odd(value):
        return pick(random, ODD) if random.random() < 0.03 else value

    is_single, has_scores = len(labels) == 2 and random.random() < 0.5, random.random() < 0.8
    rows = [draw_scores(random, len(labels), options["from_logits"], is_single) for _ in range(2)]
    holder = random.integers(2**32)
    # Two models' scores must have one shape, which one holder gives them.
    scores = [
        held_numbers(np.random.default_rng(holder + (random.random() < 0.2)), row) if has_scores else None
        for row in rows
    ]
    outcomes = [*labels[:3], -1 if options["reject"] is None else options["reject"]]
    decisions = [
        held_label(random, pick(random, outcomes)) if not has_scores or random.random() < 0.5 else None
        for _ in range(2)
    ]
    truth = held_label(random, pick(random, labels)) if random.random() < 0.85 else None
    others = draw_place(random, kind, has_named_keys=options["intervals"])
    if random.random() < 0.4:
        others["sample_weight"] = sometimes_odd(held_numbers(random, pick(random, WEIGHTS)))
    if kind in GROUPED and random.random() < 0.3:
        others["groups"] = sometimes_odd(
            held_label(random, pick(random, [0, 1, 7, 0.5, 2.0**60, "7", "a\0"]))
        )
    if random.random() < 0.05:
        others["axis"] = pick(random, [0, 1, -1.0, None])
    return (sometimes_odd(truth), [*map(sometimes_odd, scores)], [*map(sometimes_odd, decisions)]), others


@pytest.mark.filterwarnings("ignore:.*masked element")
@pytest.mark.parametrize("kind", SINKS)
@given(st.integers(0, 2**32))
def test_any_row_gives_the_bytes_or_the_error_of_the_general_way(kind, seed):
    random = np.random.default_rng(seed)
    labels, options = draw_settings(random, kind)
    quick, general = (Sink(kind, labels, options, is_quick) for is_quick in (True, False))
    for _ in range(40):
        arguments, others = draw_call(random, kind, labels, options)
        assert outcome(quick.update, *arguments, **others) == outcome(general.update, *arguments, **others)
    assert quick.contents() == general.contents()


@pytest.mark.parametrize("kind", SINKS)
def test_every_holder_takes_the_quick_way(kind, monkeypatch):
    place = {"timestamp": 1.7e9} if kind == "window" else {"by": {"a": 1}} if "segments" in kind else {}
    if kind in ("metrics", "decided"):
        place = {"tags": {"model": 7, "shop": "x"}}
    numbered, named = Sink(kind, 2, {}), Sink(kind, ["a", "b"], {"intervals": True})
    calls = [(numbered, hold(1), 0.25, None) for hold in (LABELS | BITS).values()]
    calls += [(named, hold("b"), 0.25, None) for hold in LABELS.values()]
    calls += [(named, "b", hold(row), hold(2.0)) for hold in NUMBERS.values() for row in (0.25, [0.25, 0.75])]

    def feed():
        for sink, label, scores, weight in calls:
            sink.update(label, [scores] * 2, [label] * 2, sample_weight=weight, **place)
            if kind in GROUPED and sink is named:
                sink.update(label, [scores] * 2, [None] * 2, groups=label, **place)

    # The general way opens each bucket, segment and set of tags, and loads a library's adapter.
    feed()
    monkeypatch.setattr(LabelColumn, "__init__", lambda *_: pytest.fail("the general way read a label"))
    feed()


@pytest.mark.parametrize("kind", GROUPED)
def test_rows_in_many_cells_add_up_to_their_batch(kind):
    random, place = np.random.default_rng(0), {"by": "a"} if "segments" in kind else {}
    truth, first, second = random.integers(300, size=(3, 30_000))
    rows, batch = (Sink(kind, 300, {"intervals": True}) for _ in range(2))
    for label, *decisions in zip(truth.tolist(), first.tolist(), second.tolist(), strict=True):
        rows.update(label, [None] * 2, decisions, **place)
    batch.update(truth, [None] * 2, [first, second], **place)
    assert rows.contents() == batch.contents()


def test_segments_refuse_the_calls_that_their_pattern_refuses():
    segments = im.Segments(im.Evaluator(2))
    segments.update(0, 0.5, by="a")
    segments.update(y_score=0.5, y_true=0, by="a")
    for arguments, options in [((0, 0.5, 1), {}), ((0, 0.5), {"y_true": 0}), ((), {}), ((0, 0.5), {"w": 1})]:
        with pytest.raises(TypeError, match="argument"):
            segments.update(*arguments, by="a", **options)
    assert segments["a"].report().n == 2
