"""Fitting a rule beside `sklearn.metrics.roc_curve`, and applying one beside code by hand, on one CPU."""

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


def time_every_policy() -> None:
    import infometrics as im
    import numpy as np
    import torch

    rng = np.random.default_rng(0)
    logits, scores = 2 * rng.standard_normal((ROWS, 10), np.float32), rng.random(10 * ROWS)
    tensor = torch.from_numpy(logits)
    shares, row = torch.softmax(tensor.double(), dim=-1).numpy(), rng.dirichlet(np.ones(CLASSES))
    costs, many_costs = rng.random((10, 11)), rng.random((CLASSES, CLASSES + 1))
    confident = im.threshold_rule((0.5,), labels=range(10), scores="columns", from_logits=True)
    bands = im.threshold_rule((0.3, 0.7), labels=range(2), scores="probability")
    races = {
        (f"logits {ROWS:,} × 10", "PyTorch softmax and max"): (
            partial(confident.predict, logits),
            lambda: torch.softmax(tensor, dim=-1).max(dim=-1),
        ),
        (f"{len(scores):,} two-class scores", "np.where"): (
            partial(bands.predict, scores),
            lambda: np.where(scores < 0.3, 0, np.where(scores >= 0.7, 1, -1)),
        ),
        (f"a cost table, {ROWS:,} × 10", "NumPy's product and argmin"): (
            partial(im.bayes_rule(costs).predict, shares),
            lambda: (shares @ costs).argmin(axis=1),
        ),
        (f"a cost table, one row of {CLASSES:,}", "NumPy's product and argmin"): (
            partial(im.bayes_rule(many_costs).predict, row),
            lambda: (row @ many_costs).argmin(),
        ),
    }
    table = []
    for (name, rival), (predict, by_hand) in races.items():
        ours, peer = race({"ours": predict, "peer": by_hand}).values()
        table.append([name, duration(ours), rival, duration(peer), f"{peer / ours:.2f}×"])
    print("Applying each kind of rule, beside code that checks nothing\n")
    print_table(["scores", "rule.predict", "against", "its time", "as fast"], table)


def time_many_classes() -> None:
    import infometrics as im
    import numpy as np

    table = []
    for rows, classes, per_class in ((20_000, CLASSES, False), (20_000, 100, True)):
        rng = np.random.default_rng(0)
        y = rng.integers(0, classes, rows)
        logits = 2 * rng.standard_normal((rows, classes), np.float32)
        logits[np.arange(rows), y] += 6
        options: dict[str, Any] = {"objective": "ni", "max_reject_rate": 0.1, "per_class": per_class}
        seconds = race({"fit": partial(im.fit_rule, y, logits, from_logits=True, **options)})["fit"]
        table.append([f"{rows:,} × {classes:,}", str(per_class), duration(seconds)])
    print("Fitting a rule to float32 logits, with at most 10% rejects\n")
    print_table(["logits", "per_class", "fit_rule"], table)


if __name__ == "__main__":
    pin_to_one_cpu()
    time_fitting()
    time_many_classes()
    time_predicting()
    time_every_policy()
