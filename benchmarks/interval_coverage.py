"""How often each interval holds the truth, by seeded simulation: the figures in docs/methods/intervals.md.

Each figure is the lowest percentage over a population's sample sizes; a line of 10 groups has only one size.
A model's own figures are those of whichever model did less well. The last column is the percentage of runs in
which an anytime interval of the loss, NI or the error rate ever favoured the wrong model, for the worst of
the three. A run looks 40 times on its way to twice the largest sample.
"""

import argparse
from collections.abc import Callable
from typing import Any

import infometrics as im
import numpy as np
from infometrics._base.intervals.quantiles import anytime_quantile, normal_quantile
from infometrics._base.intervals.shares import share_interval
from interval_regimes import (
    BEYOND_REACH,
    REGIMES,
    Array,
    Regime,
    Rows,
    everyone,
    independent,
    settings_of,
    swapped,
)

# The sign of each change where the candidate is better.
BETTER = {"cross_entropy": -1, "ni": 1, "error_rate": -1}
ESTIMATES = (*BETTER, "reject_rate", "selective_risk", "kl", "agreement")
FIGURES = (*ESTIMATES, "one loss", "one NI", "one share")
LOOKS = 40


def empty(rows: Rows) -> im.Comparison:
    return im.Comparison(**settings_of(rows))


def report_on(rows: Rows, *samples: Any) -> im.ComparisonReport:
    totals = empty(rows)
    for sample in samples:
        totals.update(**sample)
    return totals.report()


def truth_of(rows: Rows) -> im.ComparisonReport:
    totals = empty(rows)
    for part in everyone(rows):
        totals.update(**part)  # type: ignore[arg-type]
    return totals.report()


def values(report: im.ComparisonReport) -> Array:
    """By figure and then by model. An estimate stands for both models."""
    own = [
        (each.cross_entropy, each.ni, each.confusion.error_rate)
        for each in (report.baseline, report.candidate)
    ]
    return np.array([[getattr(report, name).value] * 2 for name in ESTIMATES] + list(zip(*own, strict=True)))


def intervals(report: im.ComparisonReport) -> Array:
    """As `values`, with the two ends last."""
    own = [
        (each.cross_entropy_interval(), each.ni_interval(), share_interval(each.confusion.error_rate, each.n))
        for each in (report.baseline, report.candidate)
    ]
    return np.array(
        [[getattr(report, name).interval()] * 2 for name in ESTIMATES] + list(zip(*own, strict=True))
    )


def coverage(
    regime: Regime, rows: Rows, truth: im.ComparisonReport, size: int, samples: int
) -> dict[str, float]:
    """The share of the 95% intervals that held each figure, for the less lucky model. NaN is a miss."""
    generator, held, wanted = np.random.default_rng(size), [], values(truth)
    for _ in range(samples):
        ends = intervals(report_on(rows, regime.draw(generator, rows, size)))
        held.append((ends[..., 0] <= wanted) & (wanted <= ends[..., 1]))
    shares = dict(zip(FIGURES, np.mean(held, axis=0).min(axis=1), strict=True))
    if regime.draw is not independent:
        del shares["one share"]  # It has no interval under weights or groups.
    return shares


def wrong_verdicts(regime: Regime, rows: Rows, truth: im.ComparisonReport, runs: int) -> dict[str, float]:
    """For each change, the share of runs in which an anytime interval ever called the worse model better."""
    generator, wrong = np.random.default_rng(1), np.zeros((runs, len(BETTER)), bool)
    for run in wrong:
        sample, canary = regime.draw(generator, rows, 2 * regime.sizes[-1]), empty(rows)
        for part in np.array_split(np.arange(len(sample["y_true"])), LOOKS):
            canary.update(**{name: column[part] for name, column in sample.items()})  # type: ignore[arg-type]
            report = canary.report()
            for place, (name, better) in enumerate(BETTER.items()):
                low, high = getattr(report, name).interval(anytime=True)
                is_higher = (getattr(truth, name).value or -better) > 0
                run[place] |= high < 0 if is_higher else low > 0
    return dict(zip(BETTER, wrong.mean(axis=0), strict=True))


def widths(rows: Rows, samples: int) -> dict[str, float]:
    """On 5,000 rows, each estimate's mean width over that of 1.96 standard errors to each side."""
    generator = np.random.default_rng(2)
    reports = [report_on(rows, independent(generator, rows, 5000)) for _ in range(samples)]

    def mean(of: Callable[[im.Estimate], float], name: str) -> float:
        return float(np.mean([of(getattr(report, name)) for report in reports]))

    return {
        name: mean(lambda each: np.ptp(each.interval()), name)
        / mean(lambda each: 2 * normal_quantile(0.025) * each.standard_error, name)
        for name in ESTIMATES
    }


def delays(rows: Rows, runs: int) -> dict[str, float]:
    """The rows that an anytime interval takes to find a better candidate, over the bare boundary's."""
    generator, needed = np.random.default_rng(3), np.zeros((runs, len(BETTER), 2))
    for run in needed:
        canary, count = empty(rows), 0
        while not run.all():
            batch = max(100, count // 20)
            canary.update(**independent(generator, rows, batch))  # type: ignore[arg-type]
            report, count = canary.report(), count + batch
            for found, (name, better) in zip(run, BETTER.items(), strict=True):
                change = getattr(report, name)
                is_clear = min(better * end for end in change.interval(anytime=True)) > 0
                is_past = better * change.value > anytime_quantile(0.025, count) * change.standard_error
                found[(found == 0) & [is_clear, is_past]] = count
    means = needed.mean(axis=0)
    return dict(zip(BETTER, means[:, 0] / means[:, 1], strict=True))


def print_line(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--only", default="", help="run the regimes whose names hold this text")
    arguments = parser.parse_args()
    print_line("rows", *FIGURES, "worse called better")
    print("|---" + "|--:" * (len(FIGURES) + 1) + "|")
    for name, regime in (REGIMES | BEYOND_REACH).items():
        if arguments.only in name:
            truth = truth_of(rows := regime.population())
            found = [coverage(regime, rows, truth, size, arguments.samples) for size in regime.sizes]
            lowest = {figure: f"{100 * min(each[figure] for each in found):.1f}" for figure in found[0]}
            wrong = max(wrong_verdicts(regime, rows, truth, arguments.runs).values())
            print_line(name, *(lowest.get(figure, "") for figure in FIGURES), f"{100 * wrong:.1f}")
    rows = swapped(REGIMES["ordinary rows"].population())
    for title, ratios in (("width", widths(rows, 200)), ("rows to a verdict", delays(rows, arguments.runs))):
        print(f"\n{title}:", ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))


if __name__ == "__main__":
    main()
