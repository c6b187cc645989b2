"""Our time and error beside each peer's, on one thread, in one interleaved run.

python benchmarks/bench_scores.py [WORDS...] [--chart OUT.png]

Words pick workloads by name: `bench_scores.py KL binary` runs those alone.
"""

import argparse
import os
import warnings
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING

from harness import duration, pin_to_one_cpu, print_table, race

if TYPE_CHECKING:
    from workloads import Workload

OURS, READ = "infometrics", "one read"


@dataclass
class Result:
    name: str
    seconds: dict[str, float]
    errors: dict[str, str]

    @property
    def peer(self) -> str:
        return min(self.seconds.keys() - {OURS, READ}, key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.peer] / self.seconds[OURS]


def measure(name: str, workload: "Workload") -> Result:
    calls = {OURS: workload.ours, **workload.peers}
    errors = {who: workload.error(calls[who]()) for who in (calls if workload.same_answer else [OURS])}
    # An integer maximum is the quickest full read that NumPy offers.
    words = [array.ravel("K").view("u4") for array in workload.inputs]
    seconds = race({**calls, READ: lambda: [array.max() for array in words]}, rounds=15)
    return Result(name, seconds, errors)


def print_summary(results: list[Result]) -> None:
    from peers import CHECKING

    header = ["workload", "time", "× a read", "error", "fastest peer", "its time", "its error", "ratio"]
    rows = [
        [
            result.name,
            duration(result.seconds[OURS]),
            f"{result.seconds[OURS] / result.seconds[READ]:.1f}",
            result.errors[OURS],
            result.peer + ("" if result.peer.startswith(CHECKING) else " †"),
            duration(result.seconds[result.peer]),
            result.errors.get(result.peer, ""),
            f"{result.ratio:.2f}×",
        ]
        for result in results
    ]
    print_table(header, rows)
    print("† This peer checks nothing, except that some notice a label that is out of range.")


def draw(results: list[Result], path: str) -> None:
    from matplotlib.figure import Figure

    shown = [result for result in reversed(results) if not result.peer.startswith("ours")]
    ratios = [result.ratio for result in shown]
    figure = Figure(figsize=(9, 0.34 * len(shown) + 1), layout="constrained")
    axes = figure.subplots()
    axes.barh([result.name for result in shown], [ratio - 1 for ratio in ratios], left=1)
    for place, result in enumerate(shown):
        axes.text(max(1, result.ratio), place, f" {result.ratio:.2f}× {result.peer}", va="center", fontsize=9)
    axes.set(xscale="log", xlim=(0.8 * min(1, *ratios), 8 * max(ratios)))
    axes.set_xlabel("times as fast as the fastest peer, on one thread")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the workloads whose name holds one of these")
    parser.add_argument("--chart", help="draw the ratios to this file")
    arguments = parser.parse_args()
    all_cpus = pin_to_one_cpu()
    warnings.simplefilter("ignore")
    import infometrics
    from workloads import workloads

    packages = ("torch", "jax", "onnxruntime", "numba", "numpy", "scikit-learn")
    peers = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"{infometrics.build_info()}; {peers}\nErrors are relative, of the mean.\n")
    results = []
    for name, build in workloads():
        if arguments.words and not any(word in name for word in arguments.words):
            continue
        workload = build()
        if workload.threads > 1 and all_cpus:
            del os.environ["OMP_NUM_THREADS"]  # It caps our default too.
            os.sched_setaffinity(0, all_cpus)
        result = measure(name, workload)
        pin_to_one_cpu()
        results.append(result)
        rows = [[who, duration(time), result.errors.get(who, "")] for who, time in result.seconds.items()]
        print_table([name, "time", "error"], rows)
    print_summary(results)
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
