"""Threads, `fork()` and the choice of back end."""

import os
import platform
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import infometrics as im
import numpy as np
import pytest


def run(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def large(width):
    rng = np.random.default_rng(width)
    rows = 3_000_000 // width
    return rng.integers(width, size=rows), rng.standard_normal((rows, width), np.float32), rng.random(rows)


@pytest.mark.parametrize("width", [3, 1000, 300_000])
def test_any_number_of_threads_gives_the_same_bits(width):
    labels, logits, weights = large(width)

    def results(threads):
        options = {"from_logits": True, "sample_weight": weights, "threads": threads}
        terms = im.cross_entropy(labels, logits, reduction="none", **options)
        matrix = im.confusion_matrix(labels, labels[::-1], sample_weight=weights, threads=threads)
        return terms.tobytes(), im.cross_entropy(labels, logits, **options), matrix

    assert results(1) == results(2) == results(5) == results(None)


def test_threads_agree_on_the_first_bad_row():
    labels, logits, _ = large(3)
    logits[400_123::1000, 1] = np.nan
    for threads in (1, 2, 5):
        with pytest.raises(ValueError, match="row 400123,"):
            im.cross_entropy(labels, logits, from_logits=True, threads=threads)


def test_concurrent_calls_do_not_disturb_each_other():
    labels, logits, _ = large(10)

    def loss(count):
        return im.cross_entropy(labels[:count], logits[:count], from_logits=True)

    counts = [1, 33, 10_000, 300_000] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(loss, counts)) == list(map(loss, counts))


def test_labels_that_change_during_a_call_cannot_crash_it():
    labels, logits, _ = large(10)
    stop = threading.Event()

    def scribble():
        while not stop.is_set():
            labels[::1000] = 10**9
            labels[::1000] = 0

    writer = threading.Thread(target=scribble)
    writer.start()
    try:
        for _ in range(20):
            try:
                assert im.cross_entropy(labels, logits, from_logits=True) > 0
            except ValueError as error:
                assert "y_true" in str(error)  # noqa: PT017
    finally:
        stop.set()
        writer.join()


def test_a_large_call_releases_the_gil():
    # With switching turned off in effect, the other thread runs only if the call lets go.
    result = run("""
import sys, threading, numpy as np, infometrics as im
logits = np.broadcast_to(np.zeros(1000, np.float32), (20_000, 1000))
im.entropy(logits, from_logits=True)
sys.setswitchinterval(1000)
go, ran = threading.Event(), []
threading.Thread(target=lambda: (go.wait(), ran.append(True))).start()
go.set()
for _ in range(200):
    if not ran:
        im.entropy(logits, from_logits=True, threads=1)
print(ran)
""")
    assert result.stdout.strip() == "[True]", result.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform has no fork()")
def test_threads_work_after_fork():
    result = run("""
import os, numpy as np, infometrics as im
logits = np.random.default_rng(0).standard_normal((3000, 1000), np.float32)
before = im.entropy(logits, from_logits=True, threads=4)
if os.fork() == 0:
    os._exit(0 if im.entropy(logits, from_logits=True, threads=4) == before else 1)
print(os.wait()[1])
""")
    assert result.stdout.strip() == "0", result.stderr


def test_the_environment_picks_the_back_end():
    info = im.build_info()
    assert info["version"] == im.__version__
    # Every aarch64 CPU has NEON, so that is the portable back end there.
    portable = "neon" if platform.machine().lower() in ("aarch64", "arm64") else "portable"
    assert info["simd_available"][-1] == portable
    for name, chosen in {"portable": portable, **{name: name for name in info["simd_available"]}}.items():
        result = run("import infometrics; print(infometrics.build_info()['simd'])", INFOMETRICS_SIMD=name)
        assert result.stdout.strip() == chosen, result.stderr
    assert 'INFOMETRICS_SIMD is "mmx"' in run("import infometrics", INFOMETRICS_SIMD="mmx").stderr
