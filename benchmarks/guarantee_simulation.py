"""How often a guaranteed rule breaks its limits, and what it gives up: see docs/methods/guarantee.md.

    python benchmarks/guarantee_simulation.py LOG.csv

The log stands for the population, and rows are drawn from it with replacement. After a header, each line
has a true class and a decision, both whole numbers, and a confidence from 0 to 1. MAPIE is in the `bench`
dependency group. It controls the precision of accepting, on its default 100 thresholds.

For one threshold, the log's classes are merged into 4, or into 50 of 2% each. The two classes are whether the
decision is wrong, as logged or reweighted so that 2% are. Tied scores are rounded to steps of 0.05.
Precision, recall and class errors are those of the second class. The draws are seeded.
"""

import argparse
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import infometrics as im
import numpy as np

GUARANTEE = 0.9
SIZES = (500, 5000, 50_000)
OF_CLASS_1 = ("min_precision", "min_recall", "max_class_error_rate")

Request = dict[str, Any]


@dataclass(frozen=True)
class Population:
    """Rows with the chance of drawing each. Without decisions there are two classes and one score."""

    truth: np.ndarray
    score: np.ndarray
    decisions: np.ndarray | None
    chances: np.ndarray

    @property
    def classes(self) -> int:
        return int(self.truth.max()) + 1

    def samples(self, rows: int, draws: int) -> Iterator[Request]:
        rng, places = np.random.default_rng(rows), np.arange(len(self.truth))
        for _ in range(draws):
            drawn = rng.permutation(np.repeat(places, rng.multinomial(rows, self.chances)))
            y_pred = None if self.decisions is None else self.decisions[drawn]
            yield {"y_true": self.truth[drawn], "y_score": self.score[drawn], "y_pred": y_pred}

    def table(self, thresholds: tuple[float, ...]) -> np.ndarray:
        """The joint probabilities of true class and decision, worked out without the library."""
        if self.decisions is None:
            columns = np.where(self.score < thresholds[0], 0, np.where(self.score < thresholds[1], 2, 1))
        else:
            columns = np.where(self.score < thresholds[0], self.classes, self.decisions)
        width = self.classes + 1
        return np.bincount(self.truth * width + columns, self.chances, self.classes * width).reshape(
            -1, width
        )

    def figures(self, thresholds: tuple[float, ...]) -> dict[str, float]:
        """Each under the name of its limit."""
        table = self.table(thresholds)
        accepted = table[:, :-1].sum()
        errors = accepted - table.trace()
        return {
            "max_reject_rate": table[:, -1].sum(),
            "max_error_rate": errors,
            "max_selective_risk": errors / accepted,
            "min_precision": table[1, 1] / max(table[:, 1].sum(), 1e-300),
            "min_recall": table[1, 1] / table[1].sum(),
            "max_class_error_rate": np.delete(table[1, :-1], 1).sum() / table[1].sum(),
        }

    def breaks(self, thresholds: tuple[float, ...], request: Request) -> bool:
        figures = self.figures(thresholds)
        bounds = {
            name: request[name][1] if name in OF_CLASS_1 else request[name]
            for name in figures.keys() & request
        }
        return any(
            figures[name] < bound if name.startswith("min") else figures[name] > bound
            for name, bound in bounds.items()
        )

    def cut(self, share: float) -> float:
        """The score with this share of the population below it."""
        order = np.argsort(self.score)
        return float(self.score[order][np.searchsorted(self.chances[order].cumsum(), share)])


def populations(truth: np.ndarray, decisions: np.ndarray, confidence: np.ndarray) -> dict[str, Population]:
    """One threshold, on classes merged into 4 or 50; and two classes, for a right or wrong decision."""
    even, is_wrong = np.full(len(truth), 1 / len(truth)), truth != decisions
    merged = Population(truth % 4, confidence, decisions % 4, even)
    two_classes = Population(is_wrong.astype(int), 1 - confidence, None, even)
    rare = np.where(is_wrong, 0.02 / is_wrong.sum(), 0.98 / (~is_wrong).sum())
    return {
        "one threshold": merged,
        "one threshold, tied": replace(merged, score=(20 * confidence).round()),
        "one threshold, 2% classes": Population(truth % 50, confidence, decisions % 50, even),
        "two classes": two_classes,
        "two classes, tied": replace(two_classes, score=(20 * two_classes.score).round()),
        "two classes, 2% class": replace(two_classes, chances=rare),
    }


def eased(figures: dict[str, float], room: float) -> Request:
    """Limits that leave each figure this share of itself as room."""
    bounds = {name: x * (1 - room if name.startswith("min") else 1 + room) for name, x in figures.items()}
    return {name: {1: bound} if name in OF_CLASS_1 else bound for name, bound in bounds.items()}


def requests(population: Population) -> dict[str, Request]:
    """Limits that bind, each with an aim that presses against it.

    A bound is a shade stricter than the figure of some rule, so that even among tied scores there is a rule
    that only just breaks it.
    """
    cut = population.cut
    if population.decisions is None:
        middle = 1 - population.chances @ population.truth
        bands = [(cut(middle - width), cut(middle + width * (1 - middle))) for width in (0.1, 0.3)]
        bands[1] = bands[1][0], max(bands[1][1], cut(1 - (1 - middle) / 2))
    else:
        bands = [(cut(0.15),), (cut(0.45),)]
    few, many = (eased(population.figures(thresholds), -0.001) for thresholds in bands)
    # Two thresholds can meet both of the stricter bounds, by raising more false alarms.
    budget, slips = (few, many) if population.decisions is None else (many, few)
    classes = population.classes
    fewest_errors = {"costs": np.pad(1 - np.eye(classes), ((0, 0), (0, 1)))}
    most_right = {"costs": 1 - np.eye(classes, classes + 1)}
    fewest_rejects = {"objective": "coverage"}

    def only(figures: Request, *names: str) -> Request:
        return {name: figures[name] for name in names}

    return {
        "rejects": only(few, "max_reject_rate") | fewest_errors,
        "errors": only(many, "max_error_rate") | fewest_rejects,
        "selective risk": only(many, "max_selective_risk") | fewest_rejects,
        "precision": only(few, "min_precision") | fewest_rejects,
        "recall": only(few, "min_recall") | fewest_errors,
        "class errors": only(many, "max_class_error_rate") | most_right,
        "rejects and errors": only(many, "max_reject_rate") | only(few, "max_error_rate") | fewest_errors,
        "precision and recall": only(few, "min_precision") | only(many, "min_recall") | fewest_rejects,
        "rejects and class errors": only(budget, "max_reject_rate")
        | only(slips, "max_class_error_rate")
        | fewest_errors,
    }


def fitted(sample: Request, classes: int, request: Request) -> tuple[float, ...] | None:
    """The thresholds, or None if there is no rule."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            return im.fit_rule(**sample, labels=range(classes), **request).thresholds
        except ValueError as error:
            if not str(error).startswith(("no rule", "y_true holds only one class")):
                raise
            return None


class Shares(NamedTuple):
    """Of all the draws: those that gave a rule, and those that gave one which breaks a limit."""

    found: float
    broken: float


def simulate(population: Population, request: Request, rows: int, draws: int) -> Shares:
    rules = [fitted(sample, population.classes, request) for sample in population.samples(rows, draws)]
    broken = [population.breaks(rule, request) for rule in rules if rule is not None]
    return Shares(len(broken) / draws, sum(broken) / draws)


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_broken_limits(every: dict[str, Population], draws: int) -> None:
    kinds = requests(every["two classes"])
    title = f"Of {draws} draws, the % with a broken limit (and the % with no rule, if any)"
    print_header(title, "population", "rows", *kinds)
    for name, population in every.items():
        runs = [(rows, GUARANTEE) for rows in SIZES] + [(SIZES[1], None)] * ("," not in name)
        for rows, guarantee in runs:
            cells = []
            for request in requests(population).values():
                found, broken = simulate(population, request | {"guarantee": guarantee}, rows, draws)
                cells.append(f"{100 * broken:.1f}" + f" ({100 - 100 * found:.0f})" * (found < 0.995))
            print_row(name + ", no guarantee" * (guarantee is None), f"{rows:,}", *cells)


def mapie(sample: Request, risk: float, method: str) -> tuple[float] | None:
    """Selective risk is one less the precision of accepting. Its lowest valid threshold is taken."""
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda confidence: np.stack([1 - confidence, confidence], axis=1),
        risk="precision",
        target_level=1 - risk,
        confidence_level=GUARANTEE,
        fwer_method=method,
    )
    confidence, is_right = sample["y_score"], (sample["y_true"] == sample["y_pred"]).astype(int)
    pilot = len(is_right) // 10 if method == "split_fixed_sequence" else 0
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if pilot:
            controller.learn_fixed_sequence_order(confidence[:pilot], is_right[:pilot])
        controller.calibrate(confidence[pilot:], is_right[pilot:])
    return (min(controller.valid_predict_params),) if len(controller.valid_predict_params) else None


def print_coverage(log: Population, draws: int, rows: int = 5000, risk: float = 0.05) -> None:
    assert log.decisions is not None
    request = {"objective": "coverage", "max_selective_risk": risk}
    ours = partial(fitted, classes=log.classes)
    methods: dict[str, Callable[[Request], tuple[float, ...] | None]] = {
        "no guarantee": partial(ours, request=request),
        f"guarantee={GUARANTEE}": partial(ours, request=request | {"guarantee": GUARANTEE}),
    }
    for method in ("bonferroni_holm", "split_fixed_sequence", "fixed_sequence"):
        methods[f"MAPIE, {method}"] = partial(mapie, risk=risk, method=method)
    title = f"A selective risk of {risk:.0%} on {rows:,} rows"
    print_header(title, "method", "draws", "mean coverage", "limit broken", "no rule")
    for name, fit in methods.items():
        # Learning the order takes MAPIE a third of a second.
        rules = [
            fit(sample) for sample in log.samples(rows, math.ceil(draws / 8) if "split" in name else draws)
        ]
        accepted = [log.score >= (np.inf if rule is None else rule[0]) for rule in rules]
        coverage = np.array([each.mean() for each in accepted])
        broken = np.mean([(log.truth != log.decisions)[each].sum() > risk * each.sum() for each in accepted])
        mean = f"{coverage.mean():.1%} ± {100 * coverage.std() / len(rules) ** 0.5:.1f}"
        print_row(name, f"{len(rules):,}", mean, f"{broken:.1%}", f"{rules.count(None) / len(rules):.1%}")


def print_information_kept(population: Population, draws: int, rows: int = 4000) -> None:
    """Limits that the rule of highest NI meets with room. A draw with no rule counts as an NI of 0."""
    best = im.fit_rule(population.truth, population.score, objective="ni")
    figures = population.figures(best.thresholds)

    def mean_ni(request: Request) -> float:
        rules = [fitted(sample, 2, request) for sample in population.samples(rows, draws)]
        return sum(im.ConfusionMatrix(population.table(rule)).ni for rule in rules if rule) / draws

    rooms = (0, 0.05, 0.1, 0.25)
    title = f"The share of the unguaranteed rule's NI that is kept on {rows:,} rows, over {draws} draws"
    print_header(title, "limits", *(f"{room:.0%} room" for room in rooms))
    pairs = [("max_reject_rate", "max_error_rate"), ("max_reject_rate", "max_selective_risk")]
    for pair in [*pairs, ("min_precision", "min_recall")]:
        cells = []
        for room in rooms:
            request = eased({name: figures[name] for name in pair}, room)
            cells.append(f"{mean_ni(request | {'guarantee': GUARANTEE}) / mean_ni(request):.1%}")
        print_row(" and ".join(pair), *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log", help="the population")
    parser.add_argument(
        "--draws", type=int, default=40, help="for each cell; four times as many for coverage"
    )
    options = parser.parse_args()
    truth, decisions, confidence = np.loadtxt(options.log, delimiter=",", skiprows=1, unpack=True)
    truth, decisions = truth.astype(int), decisions.astype(int)
    every = populations(truth, decisions, confidence)
    print_coverage(replace(every["one threshold"], truth=truth, decisions=decisions), 4 * options.draws)
    print_information_kept(every["two classes"], options.draws)
    print_broken_limits(every, options.draws)


if __name__ == "__main__":
    main()
