"""How often `ni_interval` covers the true NI, by seeded simulation: the table in docs/uncertainty.md."""

import argparse

import infometrics as im
import numpy as np


def population(priors: list[float], recall: float, reject_rate: float) -> np.ndarray:
    """Joint probabilities where each class has this recall and reject rate, and errs evenly."""
    classes = len(priors)
    table = np.full((classes, classes + 1), (1 - recall - reject_rate) / (classes - 1))
    np.fill_diagonal(table, recall)
    table[:, -1] = reject_rate
    return table * np.array(priors)[:, None]


POPULATIONS = {
    "balanced, recall 85%": population([0.5, 0.5], 0.85, 0.05),
    "balanced, recall 99.5%": population([0.5, 0.5], 0.995, 0.002),
    "balanced, no information": population([0.5, 0.5], 0.475, 0.05),
    "2% prevalence, recall 97%": population([0.98, 0.02], 0.97, 0.02),
    "2% prevalence, recall 85%": population([0.98, 0.02], 0.85, 0.05),
    "2% prevalence, recall 60%": population([0.98, 0.02], 0.60, 0.05),
    "10 classes, recall 85%": population([0.1] * 10, 0.85, 0.05),
    "100 classes, recall 85%": population([0.01] * 100, 0.85, 0.05),
}


def simulate(
    joint: np.ndarray, rows: int, samples: int, seed: int = 0
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """The true NI, and the NI, low end and high end of each sample in which NI is defined."""
    generator = np.random.default_rng(seed)
    found = []
    for _ in range(samples):
        matrix = im.ConfusionMatrix(generator.multinomial(rows, joint.ravel()).reshape(joint.shape))
        if not np.isnan(matrix.ni):
            found.append((matrix.ni, *matrix.ni_interval()))
    # Rounding the probabilities leaves an independent population with an NI of about 1e-33.
    return round(im.ConfusionMatrix(joint).ni, 15), *np.array(found).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10_000)
    samples = parser.parse_args().samples
    print("| population | true NI | rows | mean NI | covered | truth below | truth above | mean width |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, joint in POPULATIONS.items():
        for rows in (200, 10_000):
            truth, ni, low, high = simulate(joint, rows, samples)
            below, above = np.mean(truth < low), np.mean(truth > high)
            print(
                f"| {name} | {truth:.3f} | {rows:,} | {ni.mean():.3f} | {1 - below - above:.1%} "
                f"| {below:.1%} | {above:.1%} | {np.mean(high - low):.3f} |"
            )


if __name__ == "__main__":
    main()
