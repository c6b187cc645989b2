"""The names by which pickles know this package's objects, which no move of a file may change."""

import importlib
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

# Modules that released pickles name and that no longer exist. Each has the module that holds its objects
# today, and their names.
_MOVED = {
    "_build_info": ("", "build_info"),
    "_comparison": ("", ""),
    "_comparison.report": ("", "ComparisonReport"),
    "_comparison.totals": ("", "Comparison"),
    "_compat": (".compat", ""),
    "_compat.confusion": (".compat", "confusion_matrix"),
    "_compat.information": (".compat", "mutual_info_score normalized_mutual_info_score"),
    "_compat.loss": (".compat", "log_loss"),
    "_confusion": ("", "confusion_matrix normalized_information"),
    "_confusion_matrix": ("._metrics.matrix", "ConfusionMatrix _unpickle"),
    "_cross_entropy": ("", "binary_cross_entropy cross_entropy entropy kl_divergence perplexity"),
    "_densities": (".densities", ""),
    "_densities.mixture": (".densities._mixture", "Mixture"),
    "_estimate": ("", "Estimate"),
    "_evaluator": ("", "Evaluator"),
    "_prometheus_rules": ("._figures.promql", "rules"),
    "_report": ("", "Report"),
    "_running": ("._totals.running", "RunningTotals"),
    "_windowed": ("", "WindowedEvaluator"),
}


class _StandIn(ModuleType):
    """Imports nothing until a pickle asks for one of its objects."""

    def __getattr__(self, name: str) -> Any:
        home, names = _MOVED[self.__name__.removeprefix("infometrics.")]
        if name not in names.split():
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"infometrics{home}"), name)


def open_moved_modules() -> None:
    for name in _MOVED:
        sys.modules[f"infometrics.{name}"] = _StandIn(f"infometrics.{name}")


def name_publicly(module: str, namespace: Mapping[str, Any]) -> None:
    """Makes pickles call the objects of a namespace's `__all__` by this public module."""
    for name in namespace["__all__"]:
        if name in namespace:
            namespace[name].__module__ = module
