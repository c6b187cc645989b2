"""Print what each method of calibration loses on new rows. docs/methods/calibration.md quotes some lines.

python benchmarks/calibrator_choice.py
"""

import warnings
from typing import NamedTuple

import infometrics as im
import numpy as np
from harness import print_table
from numpy.typing import NDArray

DRAWS, NEW_CELLS = 20, 400_000
METHODS = ("temperature", "affine", "auto")


class Model(NamedTuple):
    """Its logits are twice too sure. A reweighted one also takes the classes for equally common."""

    shares: NDArray[np.float64]
    separation: float
    is_reweighted: bool

    def draw(
        self, rows: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
        """The true classes, the model's logits, and the right ones."""
        y_true = rng.choice(len(self.shares), rows, p=self.shares)
        evidence = rng.standard_normal((rows, len(self.shares)))
        evidence[np.arange(rows), y_true] += self.separation
        right = self.separation * evidence + np.log(self.shares)
        return y_true, 2 * (self.separation * evidence if self.is_reweighted else right), right


def long_tail(classes: int) -> NDArray[np.float64]:
    """Shares that fall as 1 / rank."""
    sizes = 1 / np.arange(1, classes + 1)
    return sizes / sizes.sum()


def losses(model: Model, rows: int) -> list[str]:
    """Each method's mean KL from the right probabilities, and how often auto takes the biases."""
    rng = np.random.default_rng(0)
    _, logits, right = model.draw(NEW_CELLS // len(model.shares), rng)
    lost, biased = np.zeros(len(METHODS)), 0
    for _ in range(DRAWS):
        y_true, y_score, _ = model.draw(rows, rng)
        fits = [im.fit_calibrator(y_true, y_score, from_logits=True, method=method) for method in METHODS]
        lost += [
            im.kl_divergence(right, logits / fit.temperature + fit.bias, from_logits=True) for fit in fits
        ]
        biased += bool(fits[-1].bias.any())
    return [*(f"{nats:.4f}" for nats in lost / DRAWS), f"{biased / DRAWS:.0%}"]


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)
    cases = [
        ("2, one of 6%", np.array([0.94, 0.06]), 1.0, (100, 5000)),
        ("2, one of 0.2%", np.array([0.998, 0.002]), 1.5, (5000,)),
        ("10", long_tail(10), 2.0, (100, 1000)),
        ("100", long_tail(100), 3.0, (600, 5000)),
        ("1,000", long_tail(1000), 3.5, (2000,)),
    ]
    table = [
        [
            name,
            f"{rows:,}",
            "reweighted" if is_reweighted else "too sure",
            *losses(Model(shares, separation, is_reweighted), rows),
        ]
        for name, shares, separation, sizes in cases
        for rows in sizes
        for is_reweighted in (False, True)
    ]
    print_table(["classes", "rows", "model", *METHODS, "auto takes biases"], table)


if __name__ == "__main__":
    main()
