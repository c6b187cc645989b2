"""Looks inside pipelines, searches and other wrappers."""

from collections.abc import Iterator
from typing import Any


def with_inner_estimators(fitted: Any) -> Iterator[Any]:
    """An estimator, and those within it whose scores and decisions it passes on, from the outside in."""
    yield fitted
    steps = getattr(fitted, "steps", None)
    inner = [steps[-1][1]] if steps else []
    inner += [getattr(fitted, name, None) for name in ("best_estimator_", "final_estimator_", "estimator_")]
    for estimator in inner:
        if estimator is not None:
            yield from with_inner_estimators(estimator)
