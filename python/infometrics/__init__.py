"""Score classifiers by information: cross-entropy, and normalized mutual information with rejects."""

import typing as _typing

from infometrics import _command_start as _command_start
from infometrics._build_info import build_info
from infometrics._comparison import Comparison, ComparisonReport, compare
from infometrics._confusion import confusion_matrix, normalized_information
from infometrics._confusion_matrix import ConfusionMatrix
from infometrics._cross_entropy import (
    binary_cross_entropy,
    cross_entropy,
    entropy,
    kl_divergence,
    perplexity,
)
from infometrics._estimate import Estimate
from infometrics._evaluator import Evaluator
from infometrics._native import VERSION as _VERSION
from infometrics._report import Report
from infometrics._windowed import WindowedEvaluator

if _typing.TYPE_CHECKING:
    from infometrics._calibration import (
        Calibrator,
        Decomposition,
        calibration_error,
        decompose,
        expected_confusion,
        fit_calibrator,
    )
    from infometrics._rules import (
        DecisionRule,
        RejectCurve,
        bayes_rule,
        fit_rule,
        reject_curve,
        threshold_rule,
    )
else:
    # The rules and calibration would double the time of `import infometrics`, so they load on first use.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'infometrics' has no attribute {name!r}")
        from infometrics import _rules

        if name in _rules.__all__:
            globals()[name] = getattr(_rules, name)
        else:
            from infometrics import _calibration

            globals()[name] = getattr(_calibration, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = _VERSION

__all__ = [
    "Calibrator",
    "Comparison",
    "ComparisonReport",
    "ConfusionMatrix",
    "DecisionRule",
    "Decomposition",
    "Estimate",
    "Evaluator",
    "RejectCurve",
    "Report",
    "WindowedEvaluator",
    "bayes_rule",
    "binary_cross_entropy",
    "build_info",
    "calibration_error",
    "compare",
    "confusion_matrix",
    "cross_entropy",
    "decompose",
    "entropy",
    "expected_confusion",
    "fit_calibrator",
    "fit_rule",
    "kl_divergence",
    "normalized_information",
    "perplexity",
    "reject_curve",
    "threshold_rule",
]
