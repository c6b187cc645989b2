"""`infometrics report --json` on a large CSV, beside a polars scan that only sums it, on one CPU."""

import compileall
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import infometrics
from harness import duration, pin_to_one_cpu, print_table, race

ROWS = 5_000_000
CLASSES = ["bird", "cat", "deer", "dog", "frog"]

# It checks nothing, and leaves the labels unread.
SCAN = "import sys, polars as pl; print(pl.scan_csv(sys.argv[1]).select(pl.col('^p_.*$').sum()).collect())"


def write_log(path: Path, decimals: int | None) -> None:
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    truth = rng.integers(len(CLASSES), size=ROWS)
    odds = np.exp(rng.standard_normal((ROWS, len(CLASSES)), np.float32))
    odds[np.arange(ROWS), truth] *= 8
    log = pl.DataFrame(odds / odds.sum(axis=1, keepdims=True), [f"p_{name}" for name in CLASSES])
    log.insert_column(0, pl.Series("label", CLASSES).gather(truth)).write_csv(path, float_precision=decimals)


def main() -> None:
    pin_to_one_cpu()
    os.environ["POLARS_MAX_THREADS"] = "1"
    compileall.compile_dir(infometrics.__path__[0], quiet=1)  # As pip does, and has done for polars.
    table = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for name, decimals in {"float32 in full": None, "4 decimals": 4}.items():
            write_log(path, decimals)
            commands = {"report": ["-m", "infometrics", "report", path, "--json"], "scan": ["-c", SCAN, path]}
            calls = {
                rival: partial(subprocess.check_output, [sys.executable, *map(str, arguments)])
                for rival, arguments in commands.items()
            }
            seconds = race(calls, rounds=7, budget=20)
            ours, peer = seconds["report"], seconds["scan"]
            size = f"{path.stat().st_size / 1e6:.0f} MB"
            table.append([name, size, duration(ours), duration(peer), f"{peer / ours:.2f}×"])
    print(f"A CSV of {ROWS:,} rows, with a label and {len(CLASSES)} probabilities\n")
    print_table(["scores", "file", "report --json", "polars scan", "as fast"], table)


if __name__ == "__main__":
    main()
