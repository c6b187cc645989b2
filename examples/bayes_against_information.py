"""Bayes against mutual information as one class grows rare, for N(-1, 1) and N(1, 1).

With equal costs the Bayes classifier gives the minority up. The classifier that maximises NI keeps
finding most of it, with no costs to set, and pays in false alarms. The comparison is Bao-Gang Hu's idea
(arXiv:1105.0051); the figures are computed here.

    python examples/bayes_against_information.py
"""

from infometrics import densities
from scipy.stats import norm

CLASSES = [norm(-1, 1), norm(1, 1)]
RATIOS = [1, 2, 4, 9, 99, 999, 9999]


def cells(design: densities.Design) -> str:
    matrix = design.confusion
    miss_rate = matrix.counts[1, 0] / matrix.counts[1].sum()
    return f"{design.boundaries[0]:z9.3f} {miss_rate:9.3f} {matrix.error_rate:10.4f} {matrix.ni:6.3f}"


def main() -> None:
    heading = f"{'boundary':>9} {'miss rate':>9} {'error rate':>10} {'NI':>6}"
    print(f"{'':>7} | {'Bayes, equal costs':^37} | {'mutual information, no rejects':^37}")
    print(f"{'priors':>7} | {heading} | {heading}")
    for ratio in RATIOS:
        priors = [ratio / (ratio + 1), 1 / (ratio + 1)]
        bayes = densities.bayes_design(CLASSES, priors, costs=[[0, 1], [1, 0]])
        information = densities.mutual_information_design(CLASSES, priors, max_reject_rate=0)
        print(f"{ratio:>5}:1 | {cells(bayes)} | {cells(information)}")


if __name__ == "__main__":
    main()
