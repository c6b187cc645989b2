"""A large fit stops for a signal, and raises when memory runs out."""

import linecache
import signal

import infometrics as im
import numpy as np
import pytest
from memory_limit import printed_when_short_of_memory

CALLS = [
    "im.reject_curve(y, scores)",
    "im.reject_curve(y, scores, y_pred=y, sample_weight=scores)",
    "im.fit_rule(y, scores, max_reject_rate=0.01, sample_weight=scores)",
    "im.fit_rule(y, scores, max_error_rate=0.01, sample_weight=scores)",
    "im.fit_rule(y, scores, y_pred=y, max_error_rate=0.01, guarantee=0.9)",
    "im.fit_rule(y, scores, y_pred=y, cv=2)",
]

SHORT_OF_MEMORY = """
import numpy as np
import infometrics as im

scores = np.random.default_rng(0).random(1_000_000)
y = (scores > 0.5).astype(np.uint8)
im.fit_rule([0, 1], [0, 1])
for call in sys.argv[1:]:
    failures = 0
    for spare in range(4, 200, 8):
        leave(spare)
        try:
            eval(call)
            break
        except MemoryError:
            failures += 1
    print(call, 0 < failures < 25)
"""


def test_a_lack_of_memory_at_any_stage_raises():
    """The limit rises until the call succeeds, so each large allocation gets its turn to fail."""
    assert printed_when_short_of_memory(SHORT_OF_MEMORY, CALLS) == [f"{call} True" for call in CALLS]


class Stopped(Exception):
    pass


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs setitimer")
@pytest.mark.parametrize("call", CALLS)
def test_a_signal_stops_the_core_midway(call):
    """Python runs a handler once after a call that never looks, so a second run shows that this one does."""
    scores = np.random.default_rng(0).random(4_000_000)
    seen = []

    def stop(_, frame):
        seen.append((frame.f_code, frame.f_lasti))
        if (
            "_native." in linecache.getline(frame.f_code.co_filename, frame.f_lineno)
            and seen[-1] in seen[:-1]
        ):
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise Stopped

    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        with pytest.raises(Stopped):
            eval(call, {"im": im, "y": (scores > 0.5).astype(np.uint8), "scores": scores})
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
