"""Prints the held-out tables of docs/choosing-a-rule.md.

    python benchmarks/held_out_rules.py DATA_FOLDER

The folder holds `imdb_labels.npy`, `imdb_probabilities.npy`, `cifar10_labels.npy`,
`cifar10_probabilities.npy` and `imagenet_resnet34_top1.csv`. That page says where they come from.
"""

import argparse
from pathlib import Path
from typing import Any

import infometrics as im
import numpy as np

FOLDS = 5
DRAWS = 20

Sample = dict[str, np.ndarray]

ONE_THRESHOLD: dict[str, dict[str, Any]] = {
    "default": {},
    "max_reject_rate=0.05": {"max_reject_rate": 0.05},
    'objective="ni_accepted"': {"objective": "ni_accepted"},
}
TWO_CLASSES = {"max_reject_rate=0": {"max_reject_rate": 0}} | ONE_THRESHOLD
MANY_CLASSES = ONE_THRESHOLD | {
    "per_class=True, max_reject_rate=0": {"per_class": True, "max_reject_rate": 0},
    "per_class=True": {"per_class": True},
}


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


def print_row(
    name: str, fitted: list[im.ConfusionMatrix], held_out: list[im.ConfusionMatrix], plain: list[float]
) -> None:
    def mean(figure: str, matrices: list[im.ConfusionMatrix] = held_out) -> float:
        return float(np.mean([getattr(matrix, figure) for matrix in matrices]))

    gains = np.array([matrix.ni for matrix in held_out]) - plain
    recall = np.mean([np.mean(m.counts.diagonal() / m.counts.sum(axis=1)) for m in held_out])
    tuned = [f"{gains.mean():+z.4f} ± {gains.std():.4f}", f"{mean('ni', fitted):.4f}"] if fitted else ["", ""]
    rates = [f"{share:.2%}" for share in (mean("error_rate"), mean("reject_rate"), recall)]
    print("| " + " | ".join([name, f"{mean('ni'):.4f}", *tuned, *rates]) + " |")


def print_table(title: str, samples: list[Sample], rules: dict[str, dict[str, Any]]) -> None:
    print(f"\n### {title}: {len(samples[0]['y_true']):,} rows\n")
    print("| rule | NI | gain | fitted NI | errors | rejects | mean recall |\n|---|---|---|---|---|---|---|")
    plain = [argmax(sample) for sample in samples]
    plain_ni = [matrix.ni for matrix in plain]
    print_row("argmax", [], plain, plain_ni)
    for name, options in rules.items():
        fits = [
            im.fit_rule(**sample, **options, cv=FOLDS, random_state=seed)
            for seed, sample in enumerate(samples)
        ]
        shown = name if name == "default" else f"`{name}`"
        print_row(shown, [fit.confusion for fit in fits], [fit.held_out for fit in fits], plain_ni)


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the held-out tables of docs/choosing-a-rule.md.")
    parser.add_argument("folder", type=Path, help="the folder that holds the data")
    folder = parser.parse_args().folder

    imdb, cifar = load(folder, "imdb"), load(folder, "cifar10")
    positives = round(np.sum(imdb["y_true"] == 0) * 0.02 / 0.98)
    rare = [thinned(imdb, {1: positives}, seed) for seed in range(DRAWS)]
    print_table("IMDB thinned to 2% positives", rare, TWO_CLASSES)
    print_table("CIFAR-10", [cifar] * DRAWS, MANY_CLASSES)
    lopsided = [thinned(cifar, dict.fromkeys(range(5, 10), 50), seed) for seed in range(DRAWS)]
    print_table("CIFAR-10, thinned", lopsided, MANY_CLASSES)
    log = np.loadtxt(folder / "imagenet_resnet34_top1.csv", delimiter=",", skiprows=1)
    imagenet = {"y_true": log[:, 0].astype(int), "y_pred": log[:, 1].astype(int), "y_score": log[:, 2]}
    print_table("ImageNet, ResNet-34", [imagenet] * DRAWS, ONE_THRESHOLD)
    print_table("Four simulated classes", [simulated(seed) for seed in range(DRAWS)], MANY_CLASSES)


if __name__ == "__main__":
    main()
