"""Two models on the same rows: which is better, and how sure that is."""

from infometrics._totals.comparison.report import ComparisonReport
from infometrics._totals.comparison.totals import Comparison, compare

__all__ = ["Comparison", "ComparisonReport", "compare"]
