"""For scikit-learn: the mutual-information classifier as a meta-estimator, and scorers for `scoring=`."""

from infometrics._base.stored_names import name_publicly
from infometrics.sklearn._classifier import MutualInformationClassifier
from infometrics.sklearn._scorer import scorer

__all__ = ["MutualInformationClassifier", "scorer"]

name_publicly(__name__, globals())
