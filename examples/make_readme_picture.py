"""Draw docs/images/digits.png: the confusion matrix and the reject curve of digits_predictions.csv.

python examples/make_readme_picture.py
"""

from pathlib import Path

import infometrics as im
import numpy as np
from infometrics import plot
from matplotlib.figure import Figure

HERE = Path(__file__).parent


def main() -> None:
    table = np.loadtxt(HERE / "digits_predictions.csv", dtype=str, delimiter=",", skiprows=1)
    truth, scores, decisions = table[:, 0], table[:, 1:-1].astype(float), table[:, -1]

    figure = Figure((10.5, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(1.15, 1))
    plot.confusion(im.confusion_matrix(truth, decisions, reject="reject"), ax=left)
    plot.reject_curve(im.reject_curve(truth.astype(int), scores), ax=right)
    right.set_title("Rejecting the least confident", fontsize="medium")
    right.set(xlim=(0, 0.4), xticks=[0, 0.1, 0.2, 0.3, 0.4])
    figure.savefig(HERE.parent / "docs" / "images" / "digits.png", dpi=90)


if __name__ == "__main__":
    main()
