"""How long a service waits: for a request, for large calls on other threads, Ctrl-C, and a window."""

import signal
import statistics
import threading
import time
from functools import partial

import infometrics as im
import numpy as np
from harness import Call, duration, peak_memory, print_table, race
from infometrics.prometheus import Metrics
from prometheus_client import Counter

ROUNDS = 5

SPREAD_ROWS = """
import numpy as np, infometrics as im
labels, times = np.arange(10**6) % 2, 1.7e9 + np.arange(10**6)
def work():
    im.WindowedEvaluator(2, window=60).update(labels, y_pred=labels, timestamp=times)
"""


def decisions(rows: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A fifth are wrong at random."""
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=rows)
    return truth, np.where(random.random(rows) < 0.2, random.integers(classes, size=rows), truth)


def longest_stall(call: Call) -> float:
    """The longest that a thread which wakes every half millisecond goes without the GIL."""
    ticks, done = [time.perf_counter()], threading.Event()

    def tick() -> None:
        while not done.wait(0.0005):
            ticks.append(time.perf_counter())

    ticker = threading.Thread(target=tick)
    ticker.start()
    call()
    done.set()
    ticker.join()
    return float(np.diff([*ticks, time.perf_counter()]).max())


def time_to_stop(call: Call, after: float) -> float:
    """From a signal like Ctrl-C's, sent `after` seconds into the call, until it is caught."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.perf_counter()
    signal.setitimer(signal.ITIMER_REAL, after)
    try:
        while True:
            call()
    except KeyboardInterrupt:
        return time.perf_counter() - start - after


def one_request() -> None:
    labels, row, tags = ["ok", "fraud"], np.array([0.2, 0.8]), {"model": "v2"}
    rule = im.threshold_rule((0.3, 0.7), labels=labels, scores="columns", reject="review")
    metrics = Metrics(labels, reject="review", labelnames=["model"], registry=None)
    decided = Counter("decisions", "Decisions.", ["model", "decision"], registry=None)
    cells = Counter("confusion", "Rows.", ["model", "true_class", "decision"], registry=None)
    losses, rows = (Counter(name, "A sum.", ["model"], registry=None) for name in ("loss", "rows"))

    def request() -> None:
        decision = rule.predict(row)
        metrics.decided(decision, y_score=row, tags=tags)
        metrics.update("fraud", row, y_pred=decision, tags=tags)

    def by_hand() -> None:
        """It decides nothing, checks nothing and works out no loss."""
        decided.labels("v2", "fraud").inc()
        cells.labels("v2", "fraud", "fraud").inc()
        losses.labels("v2").inc(0.22)
        rows.labels("v2").inc()

    ours, peer = race({"request": request, "by hand": by_hand}, rounds=51).values()
    name = "predict, Metrics.decided and Metrics.update"
    print_table(
        ["one request", "time", "four labelled counters by hand", "as fast"],
        [[name, duration(ours), duration(peer), f"{peer / ours:.2f}×"]],
    )


def many_classes() -> None:
    rows = []
    for classes in (1000, 50_257):
        truth, decided = decisions(2_000_000, classes)
        filled = im.Evaluator(classes)
        filled.update(truth, y_pred=decided)
        calls = {
            "update": lambda k=classes, t=truth, d=decided: im.Evaluator(k).update(t, y_pred=d),
            "report().ni": lambda evaluator=filled: evaluator.report().ni,
            "to_bytes()": filled.to_bytes,
        }
        for name, seconds in race(calls, rounds=ROUNDS).items():
            stall = statistics.median(longest_stall(calls[name]) for _ in range(ROUNDS))
            rows.append([f"{classes:,}", name, duration(seconds), duration(stall)])
    print_table(["classes", "call on 2,000,000 rows", "time", "longest stall of another thread"], rows)


def interrupts() -> None:
    truth, decided = decisions(15_000_000, 50_000)
    random = np.random.default_rng(0)
    scores = random.random(len(truth))
    labels = (random.random(len(truth)) < scores).astype(np.int8)
    logits = np.broadcast_to(random.normal(size=50_000).astype(np.float32), (200_000, 50_000))
    calls = {
        "cross_entropy, 200,000 × 50,000": partial(
            im.cross_entropy, truth[: len(logits)], logits, from_logits=True
        ),
        "Evaluator.update, 15M rows of 50,000 classes": lambda: im.Evaluator(50_000).update(
            truth, y_pred=decided
        ),
        "confusion_matrix, the same": partial(im.confusion_matrix, truth, decided),
        "reject_curve, 15M scores": partial(im.reject_curve, labels, scores),
        "fit_rule, the same": partial(im.fit_rule, labels, scores, max_reject_rate=0.1),
    }
    rows = [
        [name, duration(max(time_to_stop(call, after) for after in (0.02, 0.15, 0.3, 0.5, 0.8)))]
        for name, call in calls.items()
    ]
    print_table(["call", "longest wait after Ctrl-C"], rows)


def windows() -> None:
    program: dict[str, Call] = {}
    exec(SPREAD_ROWS, program)
    full = im.WindowedEvaluator(2, window=10_000, buckets=10_000)
    clock = iter(range(1_700_000_000, 2_000_000_000))

    def open_bucket() -> None:
        full.update(1, y_pred=1, timestamp=next(clock))

    for _ in range(10_000):
        open_bucket()
    spread, opening = race({"spread": program["work"], "opening": open_bucket}).values()
    rows = [
        ["1,000,000 rows a second apart, into a 60 s window", duration(spread)],
        ["the memory that this adds", f"{peak_memory(SPREAD_ROWS):.0f} MiB"],
        ["a row that opens a bucket, with 10,000 kept", duration(opening)],
    ]
    print_table(["WindowedEvaluator", "measured"], rows)


if __name__ == "__main__":
    one_request()
    many_classes()
    interrupts()
    windows()
