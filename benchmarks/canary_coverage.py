"""How often the intervals hold on split traffic, and for log-likelihoods: see docs/methods/intervals.md.

The first five figures are the lowest percentage over the pairs of arms; a line of 10 groups has 10 in each
arm. The next is the percentage of runs in which an anytime interval held at every look. The last is of paired
log-likelihoods without classes, at the sample sizes of interval_coverage.py.
"""

import argparse
from typing import Any

import infometrics as im
import numpy as np
from interval_coverage import BETTER, LOOKS, print_line, truth_of
from interval_regimes import MODELS, REGIMES, Array, Regime, Rows, settings_of

CHANGES = (*BETTER, "reject_rate", "selective_risk")
# The baseline's rows and the candidate's.
ARMS = ((50_000, 500), (500, 50_000), (500, 500))
# So many rows of 1,000 logits would take most of the time.
WIDE_ARMS = ((5000, 500), (500, 5000), (500, 500))


def arms_of(rows: Rows) -> tuple[tuple[int, int], ...]:
    return WIDE_ARMS if rows.get("classes", 2) >= 1000 else ARMS


def own_rows(sample: Rows, model: str) -> Rows:
    """One model's part of a sample, as the arguments of an evaluator's update."""
    shared = {name: sample[name] for name in ("y_true", "sample_weight", "groups") if name in sample}
    return shared | {"y_score": sample[model], "y_pred": sample[f"{model}_pred"]}


def evaluator_of(rows: Rows, arguments: Any = None) -> im.Evaluator:
    evaluator = im.Evaluator(**settings_of(rows), intervals=True)
    if arguments:
        evaluator.update(**arguments)
    return evaluator


def holds(interval: tuple[float, float], value: float) -> bool:
    return interval[0] <= value <= interval[1]


def coverage(
    regime: Regime, rows: Rows, truth: im.ComparisonReport, arms: tuple[int, int], samples: int
) -> dict[str, float]:
    """The share of the 95% intervals of `compare_totals` that held each change. NaN is a miss."""
    generator, held = np.random.default_rng(arms), []
    for _ in range(samples):
        drawn = [
            own_rows(regime.draw(generator, rows, size), model)
            for model, size in zip(MODELS, arms, strict=True)
        ]
        report = im.compare_totals(*(evaluator_of(rows, arm) for arm in drawn))
        held.append([holds(getattr(report, name).interval(), getattr(truth, name).value) for name in CHANGES])
    return dict(zip(CHANGES, np.mean(held, axis=0), strict=True))


def anytime_misses(regime: Regime, rows: Rows, truth: im.ComparisonReport, runs: int) -> dict[str, float]:
    """The share of runs in which an anytime interval ever missed. The canary grows from 1% to a half."""
    generator, missed = np.random.default_rng(4), np.zeros((runs, len(CHANGES)), bool)
    shares = np.geomspace(0.01, 0.5, LOOKS)
    for run in missed:
        totals, batches = [evaluator_of(rows) for _ in MODELS], []
        for model, weights in zip(MODELS, (1 - shares, shares), strict=True):
            arm = own_rows(regime.draw(generator, rows, round(250 * weights.sum())), model)
            ends = (len(arm["y_true"]) * weights.cumsum() / weights.sum()).round().astype(int)
            parts = np.split(np.arange(len(arm["y_true"])), ends[:-1])
            batches.append([{name: column[part] for name, column in arm.items()} for part in parts])
        for look in zip(*batches, strict=True):
            for evaluator, batch in zip(totals, look, strict=True):
                evaluator.update(**batch)  # type: ignore[arg-type]
            report = im.compare_totals(*totals)
            for place, name in enumerate(CHANGES):
                (low, high), wanted = getattr(report, name).interval(anytime=True), getattr(truth, name).value
                run[place] |= wanted < low or high < wanted
    return dict(zip(CHANGES, missed.mean(axis=0), strict=True))


def log_likelihoods(sample: Rows, model: str) -> Array:
    score = im.cross_entropy if sample[model].ndim == 2 else im.binary_cross_entropy
    return -np.asarray(score(sample["y_true"], sample[model], from_logits=True, reduction="none", threads=1))


def likelihood_coverage(
    regime: Regime, rows: Rows, truth: im.ComparisonReport, size: int, samples: int
) -> float:
    """From log-likelihoods without classes, the least for the paired change in loss and each model's loss."""
    generator, held = np.random.default_rng(size), []
    for _ in range(samples):
        sample = regime.draw(generator, rows, size)
        others: Any = {name: sample.get(name) for name in ("sample_weight", "groups")}
        old, new = (log_likelihoods(sample, model) for model in MODELS)
        report = im.compare(None, old, new, log_likelihood=True, **others)
        held.append(
            [
                holds(report.cross_entropy.interval(), truth.cross_entropy.value),
                holds(report.baseline.cross_entropy_interval(), truth.baseline.cross_entropy),
                holds(report.candidate.cross_entropy_interval(), truth.candidate.cross_entropy),
            ]
        )
    return float(np.mean(held, axis=0).min())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="run the regimes whose names hold this text")
    arguments = parser.parse_args()
    print_line("rows", *CHANGES, "anytime, at every look", "log-likelihoods")
    print("|---" + "|--:" * (len(CHANGES) + 2) + "|")
    for name, regime in REGIMES.items():
        if arguments.only in name:
            truth = truth_of(rows := regime.population())
            found = [coverage(regime, rows, truth, arms, arguments.samples) for arms in arms_of(rows)]
            shares = [min(each[change] for each in found) for change in CHANGES]
            shares.append(1 - max(anytime_misses(regime, rows, truth, arguments.runs).values()))
            shares.append(
                min(
                    likelihood_coverage(regime, rows, truth, size, arguments.samples) for size in regime.sizes
                )
            )
            print_line(name, *(f"{100 * share:.1f}" for share in shares))


if __name__ == "__main__":
    main()
