"""A long call lets other threads run, stops for a signal, and raises when memory runs out."""

import gc
import pickle
import signal
import sys
import threading

import infometrics as im
import numpy as np
import pytest
from memory_limit import printed_when_short_of_memory

CLASSES = 50_257
# Far more than any machine gets through, in no memory.
ENDLESS = 2**44


class Stopped(Exception):
    pass


@pytest.fixture
def alarm():
    """Starts a timer whose signal raises, as Ctrl-C's does."""
    if not hasattr(signal, "setitimer"):
        pytest.skip("needs setitimer")

    sent = []

    def stop(*_):
        sent.append(1)
        raise Stopped

    previous = signal.signal(signal.SIGALRM, stop)
    # Python discards what a handler raises inside the collector's callbacks, and hypothesis has one.
    gc.disable()
    # The timer repeats, so that a lost signal fails the test instead of hanging it.
    yield lambda seconds: signal.setitimer(signal.ITIMER_REAL, seconds, 30)
    signal.setitimer(signal.ITIMER_REAL, 0)
    gc.enable()
    signal.signal(signal.SIGALRM, previous)
    assert len(sent) <= 1


def endless(value, *width, dtype=None):
    return np.broadcast_to(np.asarray(value, dtype), (ENDLESS, *width))


def scattered(rows, seed=0):
    return np.random.default_rng(seed).integers(CLASSES, size=(2, rows))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "call",
    [
        lambda **options: im.cross_entropy(endless(0), endless(0.25, 4, dtype="f4"), **options),
        lambda **options: im.cross_entropy(
            endless(0), endless([1e308, -1e308], 2), from_logits=True, **options
        ),
        lambda **options: im.binary_cross_entropy(endless(1), endless(0.5), **options),
        lambda **options: im.kl_divergence(endless(0.5, 2), endless(0.5, 2), **options),
        lambda **options: im.confusion_matrix(endless(0), endless(1), **options),
        lambda **options: im.fit_calibrator(endless(0), endless(0.5), **options),
        lambda **options: im.expected_confusion(endless(0.5), **options),
    ],
)
def test_a_signal_stops_an_endless_call(alarm, call, threads):
    alarm(0.02)
    with pytest.raises(Stopped):
        call(threads=threads)


@pytest.mark.parametrize("on_invalid", ["raise", "count"])
@pytest.mark.parametrize(
    "new", [im.Evaluator, lambda *k, **options: im.WindowedEvaluator(*k, window=60, **options)]
)
@pytest.mark.parametrize("rows", [{"y_pred": endless(1)}, {"y_score": endless([1e308, -1e308], 2)}])
def test_an_interrupted_update_adds_nothing(alarm, new, rows, on_invalid):
    evaluator = new(2, from_logits=True, on_invalid=on_invalid)
    evaluator.update(0, y_pred=0)
    before = pickle.dumps(evaluator)
    alarm(0.02)
    with pytest.raises(Stopped):
        evaluator.update(endless(1), **rows)
    assert pickle.dumps(evaluator) == before


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("by", ["a", endless(7)])
def test_an_interrupted_update_makes_no_segment(alarm, by, threads):
    segments = im.Segments(im.Evaluator(2, threads=threads))
    alarm(0.02)
    with pytest.raises(Stopped):
        segments.update(endless(1), endless(0.5), by=by)
    assert list(segments) == []


def test_a_handler_may_use_the_evaluator_that_it_interrupts(alarm):
    evaluator, seen = im.Evaluator(2), []

    def look(*_):
        evaluator.update(0, y_pred=0)
        seen.append(evaluator.report().n)
        raise Stopped

    signal.signal(signal.SIGALRM, look)
    alarm(0.02)
    with pytest.raises(Stopped):
        evaluator.update(endless(1), y_pred=endless(1))
    assert seen == [evaluator.report().n] == [1]


@pytest.mark.parametrize(
    "call",
    [
        lambda evaluator: evaluator.report(),
        lambda evaluator: evaluator.to_bytes(),
        lambda evaluator: evaluator - evaluator,
        lambda evaluator: evaluator == evaluator.copy(),
    ],
)
def test_other_threads_run_during_work_on_many_cells(call):
    """With no switching by the clock, the other thread gets a turn only if the call gives up the GIL."""
    evaluator, (truth, decisions) = im.Evaluator(CLASSES), scattered(300_000)
    for part in (slice(None), slice(100_000)):
        evaluator.update(truth[part], y_pred=decisions[part])
    go, turns, interval = threading.Event(), [], sys.getswitchinterval()
    other = threading.Thread(target=lambda: go.wait() and turns.append(1))
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(call(evaluator) is not None and turns for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("weighted", [False, True])
def test_many_cells_add_up_the_same_in_any_batches(weighted):
    truth, decisions = scattered(120_000) % [[CLASSES], [7]]
    weights = np.where(np.arange(len(truth)) // 20_000 == 3, 0.1, 1) if weighted else None
    whole, parts, start = im.Evaluator(CLASSES), im.Evaluator(CLASSES), 0
    whole.update(truth, y_pred=decisions, sample_weight=weights)
    for size in np.resize([1, 200, 256, 257, 3000, 90], 200):
        rows = slice(start, start := start + size)
        is_weighted = weighted and (weights[rows] != 1).any()
        parts.update(
            truth[rows], y_pred=decisions[rows], sample_weight=weights[rows] if is_weighted else None
        )
    assert start >= len(truth)
    assert parts.to_bytes() == whole.to_bytes()
    assert (parts + whole) - whole == im.Evaluator.from_bytes(whole.to_bytes())
    per_class = parts.report().confusion.per_class()
    supports = np.bincount(truth, weights, CLASSES)
    assert [per_class[label]["support"] for label in range(CLASSES)] == pytest.approx(supports, rel=1e-14)
    matrix = im.confusion_matrix(truth, decisions, labels=range(CLASSES), sample_weight=weights)
    assert matrix == parts.report().confusion


TRY_EACH_CALL = """
leave(20)
for call in sys.argv[1:]:
    try:
        eval(call)
    except MemoryError:
        print(call)
resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
"""
SHORT_OF_MEMORY = f"""
import numpy as np
import infometrics as im

truth, decisions = np.random.default_rng(0).integers(50_000, size=(2, 4_000_000), dtype=np.uint16)
weights = np.broadcast_to(0.5, truth.shape)
evaluator = im.Evaluator(50_000, threads=1)
evaluator.update(truth, y_pred=decisions)
evaluator.update(decisions[:100_000], y_pred=truth[:100_000])
stored, matrix = evaluator.to_bytes(), evaluator.report().confusion
{TRY_EACH_CALL}
assert evaluator.to_bytes() == stored
"""


def test_a_lack_of_memory_raises_and_changes_nothing():
    calls = [
        "im.confusion_matrix(truth, decisions, threads=1)",
        "im.confusion_matrix(truth, decisions, sample_weight=weights, threads=2)",
        "evaluator.update(decisions, y_pred=truth)",
        "evaluator.update(decisions, y_pred=truth, sample_weight=weights)",
        "evaluator.report()",
        "evaluator.to_bytes()",
        "evaluator - evaluator",
        "im.Evaluator.from_bytes(stored)",
        "matrix + matrix",
        "matrix.__reduce__()",
        "hash(matrix)",
    ]
    assert printed_when_short_of_memory(SHORT_OF_MEMORY, calls) == calls


SEGMENTS_SHORT_OF_MEMORY = f"""
import numpy as np
import infometrics as im

keys, (truth, decisions) = np.arange(800_000) % 8000, np.random.default_rng(0).integers(40, size=(2, 800_000))
segments, other = im.Segments(im.Evaluator(40, threads=1)), im.Segments(im.Evaluator(40))
segments.update(truth, y_pred=decisions, by=keys)
other.update(decisions, y_pred=truth, by=keys)
stored = segments.to_bytes()
{TRY_EACH_CALL}
assert segments.to_bytes() == stored
"""


def test_many_small_segments_that_outgrow_memory_raise_and_change_nothing():
    calls = [
        "segments.merge(other)",
        "segments + other",
        "segments.update(decisions, y_pred=truth, by=keys)",
        "im.Segments.from_bytes(stored)",
    ]
    assert printed_when_short_of_memory(SEGMENTS_SHORT_OF_MEMORY, calls) == calls
