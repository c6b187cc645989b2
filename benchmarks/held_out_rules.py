"""Prints in full the held-out tables of docs/methods/rules.md.

    python benchmarks/held_out_rules.py DATA_FOLDER

The folder holds `imdb_labels.npy`, `imdb_probabilities.npy`, `cifar10_labels.npy`,
`cifar10_probabilities.npy` and `imagenet_resnet34_top1.csv`. That page says where they come from.

Each run has new folds and, where rows are thinned or simulated, new rows. Every figure but "fitted NI" is
held out. "Let through" is the positives' own error rate. "Gain" is NI less the argmax's, ± its standard
deviation over the runs.
"""

import argparse
from pathlib import Path
from typing import Any

import infometrics as im
import numpy as np

FOLDS = 5
DRAWS = 20

Sample = dict[str, np.ndarray]

Rules = list[dict[str, Any]]

RARE_CLASS: Rules = [
    {"costs": [[0, 1], [1, 0]]},
    {"max_reject_rate": 0, "objective": "ni"},
    {"objective": "ni"},
    {"max_reject_rate": 0.05, "objective": "ni"},
    {"max_reject_rate": 0.05, "objective": "ni_accepted"},
    {"max_reject_rate": 0.05, "max_error_rate": 0.01},
    {"max_reject_rate": 0.05, "min_precision": {1: 0.6}},
    {"max_reject_rate": 0.05, "min_recall": {1: 0.85}},
    {"max_reject_rate": 0.05, "max_class_error_rate": {1: 0.15}},
]
PER_CLASS: Rules = [{}, {"per_class": True}]


def load(folder: Path, name: str) -> Sample:
    return {
        "y_true": np.load(folder / f"{name}_labels.npy"),
        "y_score": np.load(folder / f"{name}_probabilities.npy"),
    }


def thinned(sample: Sample, kept: dict[int, int], seed: int) -> Sample:
    """The sample with only so many random rows of the classes in `kept`."""
    rng, y = np.random.default_rng(seed), sample["y_true"]
    rows = [np.flatnonzero(~np.isin(y, list(kept)))]
    rows += [rng.choice(np.flatnonzero(y == label), count, replace=False) for label, count in kept.items()]
    return {name: values[np.concatenate(rows)] for name, values in sample.items()}


def simulated(seed: int, rows: int = 10_000) -> Sample:
    """The exact posteriors of four Gaussian classes of very different sizes."""
    rng, priors = np.random.default_rng(seed), [0.85, 0.1, 0.04, 0.01]
    y = rng.choice(4, rows, p=priors)
    odds = priors * np.exp(2 * (rng.normal(size=(rows, 4)) + 2 * np.eye(4)[y]))
    return {"y_true": y, "y_score": odds / odds.sum(axis=1, keepdims=True)}


def argmax(sample: Sample) -> im.ConfusionMatrix:
    decisions = sample["y_pred"] if "y_pred" in sample else sample["y_score"].argmax(axis=1)
    return im.confusion_matrix(sample["y_true"], decisions)


def cross_fitted(samples: list[Sample], options: dict[str, Any]) -> list[im.DecisionRule]:
    return [
        im.fit_rule(**sample, **options, cv=FOLDS, random_state=seed) for seed, sample in enumerate(samples)
    ]


def mean(matrices: list[im.ConfusionMatrix], figure: str) -> float:
    return float(np.mean([getattr(matrix, figure) for matrix in matrices]))


def rates(matrices: list[im.ConfusionMatrix]) -> list[str]:
    return [f"{mean(matrices, figure):.2%}" for figure in ("error_rate", "reject_rate")]


def spelt(options: dict[str, Any]) -> str:
    arguments = ", ".join(f"{name}={value!r}" for name, value in options.items()).replace("'", '"')
    return f"`{arguments}`" if options else "no limits"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_rare_class(samples: list[Sample]) -> None:
    print(f"{len(samples[0]['y_true']):,} rows\n")
    print("| rule | NI | errors | rejects | precision | recall | let through |\n" + "|---" * 7 + "|")
    for options in RARE_CLASS:
        matrices = [rule.held_out for rule in cross_fitted(samples, options)]
        names = ("precision", "recall", "error_rate")
        rare = [np.mean([m.per_class()[1][name] for m in matrices]) for name in names]
        print_row(
            spelt(options), f"{mean(matrices, 'ni'):.3f}", *rates(matrices), *(f"{x:.0%}" for x in rare)
        )


def print_many_classes(title: str, samples: list[Sample], rules: Rules) -> None:
    def figures(matrices: list[im.ConfusionMatrix]) -> list[str]:
        recall = np.mean([np.mean(m.counts.diagonal() / m.counts.sum(axis=1)) for m in matrices])
        return [*rates(matrices), f"{recall:.1%}"]

    plain = [argmax(sample) for sample in samples]
    print_row(title, "argmax", f"{mean(plain, 'ni'):.4f}", "", "", *figures(plain))
    for options in rules:
        fits = cross_fitted(samples, options)
        held_out, fitted = [rule.held_out for rule in fits], [rule.confusion for rule in fits]
        gains = np.array([after.ni - before.ni for after, before in zip(held_out, plain, strict=True)])
        ni = (
            f"{mean(held_out, 'ni'):.4f}",
            f"{gains.mean():+z.4f} ± {gains.std():.4f}",
            f"{mean(fitted, 'ni'):.4f}",
        )
        print_row("", spelt(options), *ni, *figures(held_out))


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the held-out tables of docs/methods/rules.md.")
    parser.add_argument("folder", type=Path, help="the folder that holds the data")
    folder = parser.parse_args().folder

    imdb, cifar = load(folder, "imdb"), load(folder, "cifar10")
    positives = round(np.sum(imdb["y_true"] == 0) * 0.02 / 0.98)
    rare = [thinned(imdb, {1: positives}, seed) for seed in range(DRAWS)]
    print_rare_class(rare)
    print("\n| rows | rule | NI | gain | fitted NI | errors | rejects | mean recall |\n" + "|---" * 8 + "|")
    print_many_classes("CIFAR-10", [cifar] * DRAWS, PER_CLASS)
    lopsided = [thinned(cifar, dict.fromkeys(range(5, 10), 50), seed) for seed in range(DRAWS)]
    print_many_classes("CIFAR-10, thinned", lopsided, PER_CLASS)
    log = np.loadtxt(folder / "imagenet_resnet34_top1.csv", delimiter=",", skiprows=1)
    imagenet = {"y_true": log[:, 0].astype(int), "y_pred": log[:, 1].astype(int), "y_score": log[:, 2]}
    print_many_classes(
        "ImageNet", [imagenet] * DRAWS, [{}, {"max_selective_risk": 0.05, "objective": "coverage"}]
    )
    print_many_classes("simulated", [simulated(seed) for seed in range(DRAWS)], PER_CLASS)


if __name__ == "__main__":
    main()
