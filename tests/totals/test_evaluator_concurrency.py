"""Evaluators shared by threads and carried through `fork()`."""

import multiprocessing
import os
import sys
import threading

import infometrics as im
import numpy as np
import pytest

PATIENCE = 120
GENERATOR = np.random.default_rng(0)
# Large enough that an update releases the GIL and starts threads of its own.
Y_TRUE, LOGITS = GENERATOR.integers(10, size=60_000), GENERATOR.standard_normal((60_000, 10))


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def run_together(*jobs):
    """Daemon threads, so that a deadlock fails the test and lets the run end."""
    finished = []
    threads = [threading.Thread(target=lambda job=job: finished.append(job()), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(PATIENCE)
    assert len(finished) == len(jobs)


def new_evaluator():
    return im.Evaluator(10, from_logits=True, threads=2)


def test_threads_that_update_and_drain_lose_no_row():
    shared, drained, expected = new_evaluator(), new_evaluator(), new_evaluator()

    def rows(evaluator):
        for y_true, y_score in zip(Y_TRUE[:3000].tolist(), LOGITS[:3000].tolist(), strict=True):
            evaluator.update(y_true, y_score, sample_weight=0.1)

    def batches(evaluator):
        for _ in range(3):
            evaluator.update(Y_TRUE, LOGITS)

    def drain():
        for _ in range(500):
            drained.merge(shared.drain())

    run_together(*[lambda: rows(shared), lambda: batches(shared)] * 2, drain)
    rows(expected)
    batches(expected)
    assert (drained + shared).to_bytes() == (expected + expected).to_bytes()


def test_threads_that_share_segments_lose_no_row_and_see_no_half_update():
    shared, drained, expected = (im.Segments(new_evaluator()) for _ in range(3))
    keys, seen = np.arange(len(Y_TRUE)) % 300, set()

    def feed(segments):
        for _ in range(4):
            segments.update(Y_TRUE, LOGITS, by=keys)
            for key in range(200):
                segments.update([0] * 200, y_pred=[1] * 200, by=key)

    def drain():
        for _ in range(100):
            seen.update(totals.report().n % 200 for _, totals in shared._items()[::50])
            drained.merge(shared.drain())

    run_together(lambda: feed(shared), lambda: feed(shared), drain)
    feed(expected)
    assert (drained + shared).to_bytes() == (expected + expected).to_bytes()
    assert seen <= {0}


def test_a_reader_never_sees_half_an_update():
    shared, seen, done, looks = new_evaluator(), set(), threading.Event(), threading.Semaphore(0)

    def write():
        for updates in range(1, 6):
            shared.update(Y_TRUE, LOGITS)
            while updates * len(Y_TRUE) not in seen and looks.acquire(timeout=60):
                pass
        done.set()

    def read():
        while not done.wait(1e-4):
            report = im.Evaluator.from_bytes(shared.to_bytes()).report()
            seen.update((report.n, report.confusion.total))
            looks.release()

    run_together(read, write)
    assert seen - {0} == {updates * len(Y_TRUE) for updates in range(1, 6)}


def test_merging_into_itself_doubles():
    evaluator = new_evaluator()
    evaluator.update(Y_TRUE[:10], LOGITS[:10])
    doubled = evaluator + evaluator
    run_together(lambda: evaluator.merge(evaluator))
    assert evaluator == doubled


@pytest.mark.parametrize("new", [new_evaluator, lambda: im.WindowedEvaluator(10, window=3600)])
def test_crossed_merges_do_not_deadlock(new):
    for _ in range(50):
        a, b = new(), new()
        a.update(0, y_pred=0)
        b.update(1, y_pred=1)
        run_together(*(lambda x=x, y=y: [x.merge(y) for _ in range(20)] for x, y in [(a, b), (b, a), (a, a)]))
        assert min(a.report().n, b.report().n) > 20


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork()")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_children_forked_while_threads_update_go_on_counting():
    shared, window = new_evaluator(), im.WindowedEvaluator(2, window=3600)
    alone, done, exits = new_evaluator(), threading.Event(), []
    alone.update(Y_TRUE, LOGITS)
    segments = im.Segments(new_evaluator())

    def child():
        before = segments.total()
        segments.update(Y_TRUE, LOGITS, by=Y_TRUE)
        assert segments.total() - before == alone
        inherited, rows = shared.copy(), window.report().n
        shared.update(Y_TRUE, LOGITS)
        run_together(lambda: window.update(1, 0.5))
        assert (shared - inherited).to_bytes() == alone.to_bytes()
        assert window.report().n == rows + 1

    def fork():
        for _ in range(8):
            process = multiprocessing.get_context("fork").Process(target=child)
            process.start()
            process.join(PATIENCE / 10)
            exits.append(process.exitcode)
            process.kill()
        done.set()

    def repeat(call):
        while not done.wait(1e-4):
            call()

    run_together(
        fork,
        lambda: repeat(lambda: shared.update(Y_TRUE[:8000], LOGITS[:8000])),
        lambda: repeat(lambda: segments.update(Y_TRUE[:8000], LOGITS[:8000], by=Y_TRUE[:8000])),
        lambda: repeat(lambda: (shared.update(1, [0.0] * 10), window.update(0, 0.5), window.report())),
    )
    assert exits == [0] * 8


@pytest.mark.parametrize("kind", [im.Evaluator, im.Comparison])
def test_adding_and_subtracting_in_place_lose_no_row_of_another_thread(kind):
    scores = (LOGITS,) * (1 + (kind is im.Comparison))
    shared, one, expected = (kind(10, from_logits=True) for _ in range(3))
    one.update(0, *(each[0] for each in scores))
    holder, done = [shared], threading.Event()

    def batches(totals):
        for _ in range(10):
            totals[0].update(Y_TRUE, *scores)
        done.set()

    def corrections():
        while not done.is_set():
            holder[0] += one
            holder[0] -= one

    run_together(lambda: batches(holder), corrections)
    batches([expected])
    assert holder[0] is shared
    assert shared == expected
    with pytest.raises(ValueError, match="never added"):
        shared -= expected + one
    assert shared == expected
