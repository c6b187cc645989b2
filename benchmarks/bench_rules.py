"""Fitting a two-class rule, beside `sklearn.metrics.roc_curve` on the same scores, on one CPU."""

import warnings
from functools import partial

from harness import duration, pin_to_one_cpu, print_table, race

ROWS = 10**6
# The share of the second class, and how far its scores lie above the first's, in standard deviations.
SCORES = {"informative": (0.5, 1.5), "2% positives": (0.02, 2.0), "pure noise": (0.5, 0.0)}
# The reject budget, and how many times as fast as roc_curve the fit should be.
BUDGETS = {"none": (None, 4), "5%": (0.05, 1)}


def main() -> None:
    pin_to_one_cpu()
    import infometrics as im
    import numpy as np
    from sklearn.metrics import roc_curve

    warnings.filterwarnings("ignore", "y_score carries no information")
    table = []
    for name, (share, signal) in SCORES.items():
        rng = np.random.default_rng(0)
        y = (rng.random(ROWS) < share).astype(np.int64)
        scores = rng.normal(size=ROWS) + signal * y
        calls = {"roc_curve": partial(roc_curve, y, scores)}
        for budget, (rate, _) in BUDGETS.items():
            for rows in (ROWS, ROWS // 10):
                calls[f"{budget} {rows}"] = partial(
                    im.fit_rule, y[:rows], scores[:rows], max_reject_rate=rate
                )
        seconds = race(calls)
        for budget, (_, target) in BUDGETS.items():
            ours, tenth, peer = (
                seconds[f"{budget} {ROWS}"],
                seconds[f"{budget} {ROWS // 10}"],
                seconds["roc_curve"],
            )
            speed = [f"{peer / ours:.1f}×", f"{target}×", f"{ours / tenth:.1f}×"]
            table.append([name, budget, duration(ours), duration(peer), *speed])
    print(f"Fitting a two-class rule to {ROWS:,} float64 scores\n")
    print_table(
        ["scores", "budget", "fit_rule", "roc_curve", "as fast", "target", "time for 10× the rows"], table
    )


if __name__ == "__main__":
    main()
