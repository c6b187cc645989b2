"""Counters for Prometheus that add across workers, and the rules that make figures and alerts of them."""

from infometrics._base.stored_names import name_publicly
from infometrics._figures.promql import rules
from infometrics.prometheus._metrics import Metrics

__all__ = ["Metrics", "rules"]

name_publicly(__name__, globals())
