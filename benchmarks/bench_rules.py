"""Fitting a rule beside `sklearn.metrics.roc_curve`, and applying one beside PyTorch, on one CPU."""

import warnings
from functools import partial
from typing import Any

from harness import duration, pin_to_one_cpu, print_table, race

ROWS = 10**6
# The share of the second class, how far its scores lie above the first's in standard deviations, and an
# error rate that binds but can be had.
SCORES = {
    "informative": (0.5, 1.5, 0.207),
    "2% positives": (0.02, 2.0, 0.015),
    "pure noise": (0.5, 0.0, 0.48),
}
LOGIT_ROWS, CLASSES = 5000, 1000


def time_fitting() -> None:
    import infometrics as im
    import numpy as np
    from sklearn.metrics import roc_curve

    warnings.filterwarnings("ignore", "y_score carries no information")
    table = []
    for name, (share, signal, error_rate) in SCORES.items():
        rng = np.random.default_rng(0)
        y = (rng.random(ROWS) < share).astype(np.int64)
        scores = rng.normal(size=ROWS) + signal * y
        both = {"max_reject_rate": 0.05, "max_error_rate": error_rate}
        fits: dict[str, dict[str, Any]] = {
            "none": {},
            "5% rejects": {"max_reject_rate": 0.05},
            "rejects and errors": both,
            "both, guaranteed": both | {"max_error_rate": error_rate + 0.005, "guarantee": 0.9},
        }
        calls = {"roc_curve": partial(roc_curve, y, scores)}
        for kind, limits in fits.items():
            for rows in (ROWS, ROWS // 10):
                calls[f"{kind} {rows}"] = partial(
                    im.fit_rule, y[:rows], scores[:rows], objective="ni", **limits
                )
        seconds = race(calls)
        for kind in fits:
            ours, tenth, peer = (
                seconds[f"{kind} {ROWS}"],
                seconds[f"{kind} {ROWS // 10}"],
                seconds["roc_curve"],
            )
            speed = [f"{peer / ours:.1f}×", f"{ours / tenth:.1f}×"]
            table.append([name, kind, duration(ours), duration(peer), *speed])
    print(f"Fitting a two-class rule to {ROWS:,} float64 scores\n")
    print_table(["scores", "limits", "fit_rule", "roc_curve", "as fast", "time for 10× the rows"], table)


def time_predicting() -> None:
    import infometrics as im
    import numpy as np
    import torch

    def softmax_and_max(logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """It checks nothing, and leaves the threshold to the caller."""
        return torch.softmax(logits, dim=-1).max(dim=-1)

    rng = np.random.default_rng(0)
    y = rng.integers(0, CLASSES, 2 * LOGIT_ROWS)
    logits = 2 * rng.standard_normal((len(y), CLASSES), np.float32)
    logits[np.arange(len(y)), y] += 9
    fitting, new = slice(LOGIT_ROWS), logits[LOGIT_ROWS:]
    rule = im.fit_rule(
        y[fitting], logits[fitting], from_logits=True, objective="coverage", max_selective_risk=0.05
    )
    table = []
    for name, batch in {f"{LOGIT_ROWS:,} × {CLASSES:,}": new, f"one row of {CLASSES:,}": new[:1]}.items():
        tensor = torch.from_numpy(batch)
        given = {"NumPy": batch, "PyTorch": tensor}
        calls = {kind: partial(rule.predict, scores) for kind, scores in given.items()}
        seconds = race(calls | {"peer": partial(softmax_and_max, tensor)})
        for kind in given:
            ours, peer = seconds[kind], seconds["peer"]
            table.append([name, kind, duration(ours), duration(peer), f"{peer / ours:.2f}×"])
    print("Applying a rule to float32 logits\n")
    print_table(["logits", "held by", "rule.predict", "PyTorch softmax and max", "as fast"], table)


if __name__ == "__main__":
    pin_to_one_cpu()
    time_fitting()
    time_predicting()
