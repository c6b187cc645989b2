"""Write digits_predictions.csv: a small prediction log from a classifier that may abstain.

The images and their labels are scikit-learn's copy of "Optical Recognition of Handwritten Digits"
(E. Alpaydin and C. Kaynak, UCI Machine Learning Repository). Each row is scored by a logistic regression
that was fitted on the other folds.

    python examples/make_digits_predictions.py
"""

import csv
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

REJECT_BELOW = 0.6


def main() -> None:
    images, digits = load_digits(return_X_y=True)
    model = LogisticRegression(max_iter=1000)
    probabilities = cross_val_predict(model, images / 16, digits, cv=5, method="predict_proba")

    with Path(__file__).with_name("digits_predictions.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["true_label", *(f"p_{digit}" for digit in range(10)), "decision"])
        for digit, row in zip(digits, probabilities, strict=True):
            decision = row.argmax() if row.max() >= REJECT_BELOW else "reject"
            # Significant digits, not decimals: a probability rounded to 0 would cost an infinite loss.
            writer.writerow([digit, *(f"{p:.4g}" for p in row), decision])


if __name__ == "__main__":
    main()
