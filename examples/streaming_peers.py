"""Runs `check_accumulator` on torchmetrics's classes. docs/methods/findings.md has the results."""

import math
from dataclasses import replace
from typing import Any

from infometrics import testing
from torch import Tensor
from torchmetrics.clustering import HomogeneityScore, MutualInfoScore
from torchmetrics.regression import KLDivergence
from torchmetrics.text import Perplexity

# Logits stay small, so that the known underflow of `Perplexity` does not end the search.
FLOAT32 = replace(testing.Convention.named("torch"), dtypes=("float32",), max_logit=30)


class Adapter:
    def __init__(self, metric: Any, merges: bool) -> None:
        self.metric = metric
        self.merge = (lambda other: metric.merge_state(other.metric)) if merges else None

    def update(self, first: Tensor, second: Tensor) -> None:
        self.metric.update(first, second)

    def compute(self) -> float:
        return float(self.metric.compute())


class Clustering(Adapter):
    def update(self, y_true: Tensor, y_pred: Tensor) -> None:
        super().update(y_pred, y_true)


class LogPerplexity(Adapter):
    def update(self, y_true: Tensor, logits: Tensor) -> None:
        super().update(logits[None], y_true[None])

    def compute(self) -> float:
        return math.log(super().compute())


CHECKS: dict[Any, tuple[type[Adapter], dict[str, Any]]] = {
    KLDivergence: (Adapter, {"metric": "kl-divergence"}),
    Perplexity: (LogPerplexity, {"metric": "cross-entropy", "from_logits": True}),
    MutualInfoScore: (Clustering, {"metric": "mutual-information"}),
    HomogeneityScore: (Clustering, {"metric": "ni"}),
}


def verdict(metric: Any, merges: bool) -> str:
    adapter, options = CHECKS[metric]
    try:
        testing.check_accumulator(
            lambda k: adapter(metric(), merges), framework="torch", convention=FLOAT32, seed=0, **options
        )
    except AssertionError as failure:
        return str(failure)
    return "It passes."


if __name__ == "__main__":
    for metric in CHECKS:
        # A check stops at the first gross failure, so the second run leaves merging out.
        for merges in (True, False):
            print(f"{metric.__name__}, {'with' if merges else 'without'} merges: {verdict(metric, merges)}\n")
