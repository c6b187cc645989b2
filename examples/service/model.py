"""A stand-in for a trained model, and for the payments that it sees."""

import math
import random
from collections.abc import Iterator
from statistics import NormalDist


def fraud_score(risk: float) -> float:
    return 1 / (1 + math.exp(-risk))


def payments(count: int, seed: int, drift: float = 0.0) -> Iterator[tuple[float, str]]:
    """Each payment's risk and true class. `drift` adds to the log-odds of fraud, unknown to the model."""
    # Of Python's draws, only random() is promised to stay the same from one version to the next.
    uniform, risks = random.Random(seed).random, NormalDist(-4, 4)
    for _ in range(count):
        risk = round(risks.inv_cdf(uniform()), 2)
        yield risk, "fraud" if uniform() < fraud_score(risk + drift) else "ok"
