"""How often the intervals of `compare` and of a report hold the truth, by seeded simulation.

It prints the tables in docs/comparing.md. Rows are drawn from a finite population, whose figures are exact.
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import infometrics as im
import numpy as np

Array = np.typing.NDArray[Any]
Rows = dict[str, Array]

POPULATION = 200_000
CHANGES = ("cross_entropy", "ni", "error_rate", "reject_rate", "kl", "agreement")
FIGURES = (*CHANGES, "one loss", "one NI")
GROUP = 20


@cache
def population(priors: tuple[float, ...], gain: float = 0.1, drift: float = 0.5, shared: float = 0.0) -> Rows:
    """Two models whose errors mostly coincide, and which reject below a confidence of 0.6.

    The candidate's signal is stronger by `gain`, and `drift` is each model's own noise. Each run of `GROUP`
    rows has a difficulty and a candidate's luck in common, of size `shared`.
    """
    generator, classes = np.random.default_rng(0), len(priors)
    truth = generator.choice(classes, POPULATION, p=priors)
    ease, luck = shared * generator.standard_normal((2, POPULATION // GROUP, 1)).repeat(GROUP, axis=1)
    signal = np.eye(classes, dtype=np.float32)[truth]
    common = (
        generator.standard_normal(signal.shape, np.float32) + (1.5 + 0.5 * math.log(classes) + ease) * signal
    )
    rows = {"y_true": truth}
    for name, extra in (("baseline", 0.0), ("candidate", gain + luck / 2)):
        noise = drift * generator.standard_normal(signal.shape, np.float32)
        logits = (2 * (common + extra * signal + noise) + np.log(priors)).astype(np.float32)
        confidence = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)
        rows |= {name: logits, f"{name}_pred": np.where(confidence < 0.6, -1, logits.argmax(axis=1))}
    return rows


def independent(generator: np.random.Generator, rows: Rows, count: int) -> Rows:
    chosen = generator.integers(POPULATION, size=count)
    return {name: column[chosen] for name, column in rows.items()}


def every_reject_and_a_tenth(generator: np.random.Generator, rows: Rows, count: int) -> Rows:
    """About `count` rows get their truth: those that the candidate rejects, and a tenth of the others."""
    rejects = rows["candidate_pred"] == -1
    drawn = generator.integers(POPULATION, size=round(count / (0.1 + 0.9 * rejects.mean())))
    chosen = drawn[rejects[drawn] | (generator.random(len(drawn)) < 0.1)]
    weights = np.where(rejects[chosen], 1.0, 10.0)
    return {name: column[chosen] for name, column in rows.items()} | {"sample_weight": weights}


def in_groups(generator: np.random.Generator, rows: Rows, count: int, declared: bool = True) -> Rows:
    starts = GROUP * generator.integers(POPULATION // GROUP, size=(count // GROUP, 1))
    sample = {name: column[starts + np.arange(GROUP)] for name, column in rows.items()}
    return sample | {"groups": np.arange(len(starts))[:, None]} if declared else sample


@dataclass
class Case:
    rows: Callable[[], Rows]
    count: int = 5000
    draw: Callable[[np.random.Generator, Rows, int], Rows] = independent


balanced, rare = partial(population, (0.5, 0.5)), partial(population, (0.98, 0.02))
clustered = partial(balanced, shared=1.0)
SOUND = {
    "two classes": Case(balanced),
    "2% prevalence": Case(rare),
    "10 classes": Case(partial(population, (0.1,) * 10)),
    "every reject and a tenth of the rest": Case(balanced, draw=every_reject_and_a_tenth),
    "the same at 2% prevalence": Case(rare, draw=every_reject_and_a_tenth),
    "250 groups of 20": Case(clustered, draw=in_groups),
}
WEAK = {
    "the same without `groups=`": Case(clustered, draw=partial(in_groups, declared=False)),
    "10 groups of 20": Case(clustered, 200, in_groups),
    "two classes, 200 rows": Case(balanced, 200),
    "2% prevalence, 200 rows": Case(rare, 200),
    "decisions differ on 1 row in 2,500": Case(partial(balanced, gain=0.0, drift=0.0012)),
    "100 classes": Case(partial(population, (0.01,) * 100, gain=0.5)),
}


def compare(rows: Rows) -> im.ComparisonReport:
    return im.compare(**rows, from_logits=True, reject=-1, threads=1)  # type: ignore[arg-type]


def coverage(case: Case, samples: int, seed: int = 0) -> dict[str, float]:
    """The share of the 95% intervals that held each figure of the population; NaN if there were none."""
    generator, whole = np.random.default_rng(seed), compare(case.rows())
    truth = [getattr(whole, name).value for name in CHANGES] + [
        whole.candidate.cross_entropy,
        whole.candidate.ni,
    ]
    ends = []
    for _ in range(samples):
        report = compare(case.draw(generator, case.rows(), case.count))
        own = [report.candidate.cross_entropy_interval(), report.candidate.ni_interval()]
        ends.append([getattr(report, name).interval() for name in CHANGES] + own)
    low, high = np.moveaxis(np.array(ends), -1, 0)
    with np.errstate(invalid="ignore"):
        shares = ((low <= truth) & (truth <= high)).sum(axis=0) / np.isfinite(low).sum(axis=0)
    return dict(zip(FIGURES, shares, strict=True))


def false_alarms(rows: Rows, batch: int, runs: int, looks: int = 1000, seed: int = 0) -> Array:
    """For the anytime and the usual interval of each change: the share of runs in which it ever lacked 0.

    The models are equal, because a coin decides for each row which of the two is the candidate.
    """
    generator, alarms = np.random.default_rng(seed), np.zeros((runs, 2, 4), bool)
    for run in alarms:
        sample, swaps = independent(generator, rows, batch * looks), generator.random(batch * looks) < 0.5
        for old, new in (("baseline", "candidate"), ("baseline_pred", "candidate_pred")):
            sample[old][swaps], sample[new][swaps] = sample[new][swaps], sample[old][swaps]
        totals = im.Comparison(sample["baseline"].shape[1], from_logits=True, reject=-1)
        for start in range(0, batch * looks, batch):
            totals.update(**{name: column[start : start + batch] for name, column in sample.items()})  # type: ignore[arg-type]
            report = totals.report()
            for place, name in enumerate(CHANGES[:4]):
                for kind, anytime in enumerate((True, False)):
                    if not run[kind, place]:
                        low, high = getattr(report, name).interval(anytime=anytime)
                        run[kind, place] = low > 0 or high < 0
    return np.asarray(alarms.mean(axis=0))


def print_line(*cells: object) -> None:
    shown = (
        ("none" if math.isnan(cell) else f"{cell:.1%}") if isinstance(cell, float) else cell for cell in cells
    )
    print("|", " | ".join(map(str, shown)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=4000)
    parser.add_argument("--runs", type=int, default=300)
    arguments = parser.parse_args()
    print_line("rows", *FIGURES)
    print("|---" + "|--:" * len(FIGURES) + "|")
    for name, case in (SOUND | WEAK).items():
        print_line(name, *coverage(case, arguments.samples).values())
    print()
    print_line("batches", "interval", *CHANGES[:4])
    print("|---|---" + "|--:" * 4 + "|")
    for name, rows, batch in (("two classes", balanced, 1), ("2% prevalence", rare, 100)):
        for kind, shares in zip(
            ("anytime", "usual"), false_alarms(rows(), batch, arguments.runs), strict=True
        ):
            print_line(f"{name}, {batch} a batch", kind, *shares)


if __name__ == "__main__":
    main()
