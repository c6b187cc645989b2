"""Decision rules: fitting them, applying them and storing them."""

from infometrics._base.stored_names import name_publicly
from infometrics._rules.bayes import bayes_rule
from infometrics._rules.curve import RejectCurve, reject_curve
from infometrics._rules.fit import fit_rule
from infometrics._rules.given import threshold_rule
from infometrics._rules.rule import DecisionRule

__all__ = ["DecisionRule", "RejectCurve", "bayes_rule", "fit_rule", "reject_curve", "threshold_rule"]

name_publicly("infometrics", globals())
