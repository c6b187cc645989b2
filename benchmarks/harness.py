"""Times rivals in one interleaved run, so that the machine's noise falls on all of them alike."""

import gc
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

Call = Callable[[], object]

# A call quicker than this is repeated within each timing.
_SHORTEST_TIMING = 0.005

_MEASURE_WORK = """
def _kib(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field))
with open("/proc/self/clear_refs", "w") as counters:
    counters.write("5")  # Resets the peak.
_before = _kib("VmRSS")
work()
print((_kib("VmHWM") - _before) / 1024)
"""


def pin_to_one_cpu() -> set[int]:
    """Call before importing a peer, which sizes its thread pools on import. Gives the CPUs it had."""
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[name] = "1"
    if not hasattr(os, "sched_setaffinity"):
        return set()
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cpus)})
    return cpus


def race(calls: Mapping[str, Call], *, rounds: int = 9, budget: float = 2.0) -> dict[str, float]:
    """The median seconds of each call, warmed up. One that has had `budget` seconds stops at 3 rounds."""
    repeats = {}
    for name, call in calls.items():
        call()
        repeats[name] = max(1, round(_SHORTEST_TIMING / _time(call, 1)))
    timings: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            if len(timings[name]) < 3 or sum(timings[name]) * repeats[name] < budget:
                timings[name].append(_time(call, repeats[name]))
    return {name: statistics.median(seconds) for name, seconds in timings.items()}


def _wait_until_idle() -> None:
    """JAX frees its buffers on another thread after a call returns, which the next call must not pay for."""
    for _ in range(250):
        busy = time.process_time()
        time.sleep(0.002)
        if time.process_time() - busy < 0.0005:
            return


def _time(call: Call, repeats: int) -> float:
    _wait_until_idle()
    gc.disable()
    try:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats
    finally:
        gc.enable()


def peak_memory(program: str) -> float:
    """The MiB that `work()`, which `program` defines, adds at its peak in a fresh process. Linux only."""
    if sys.platform != "linux":
        return math.nan
    return float(subprocess.check_output([sys.executable, "-c", program + _MEASURE_WORK]))


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a Markdown table whose columns line up."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print(flush=True)
