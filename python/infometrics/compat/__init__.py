"""Four functions of `sklearn.metrics`, as in scikit-learn 1.9, on this library's kernels.

They keep scikit-learn's conventions, which differ from the rest of infometrics: labels are sorted,
probabilities are clipped, and a data frame's columns are read by position. scikit-learn is not imported.
"""

from infometrics._base.stored_names import name_publicly
from infometrics.compat._confusion import confusion_matrix
from infometrics.compat._information import mutual_info_score, normalized_mutual_info_score
from infometrics.compat._loss import log_loss

__all__ = ["confusion_matrix", "log_loss", "mutual_info_score", "normalized_mutual_info_score"]

name_publicly(__name__, globals())
