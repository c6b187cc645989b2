"""Four functions of `sklearn.metrics`, as in scikit-learn 1.9, on this library's kernels.

They keep scikit-learn's conventions, which differ from the rest of infometrics: labels are sorted,
probabilities are clipped, and a data frame's columns are read by position. scikit-learn is not imported.

They compute in float64 or exactly, so results for float32 and float16 differ by scikit-learn's rounding.
Each argument may have at most 1,048,576 classes or clusters, and a tensor must be on the CPU. Results are
NumPy arrays and floats, whatever `array_api_dispatch` says. Errors and warnings are of scikit-learn's kinds,
but worded differently.

The tests compare them with scikit-learn's on generated input. They also run scikit-learn's own tests, without
the checks of wording and of array API dispatch. One of those fails, because it expects the integer overflow
that `confusion_matrix` avoids.
"""

from infometrics._base.stored_names import name_publicly
from infometrics.compat._confusion import confusion_matrix
from infometrics.compat._information import mutual_info_score, normalized_mutual_info_score
from infometrics.compat._loss import log_loss

__all__ = ["confusion_matrix", "log_loss", "mutual_info_score", "normalized_mutual_info_score"]

name_publicly(__name__, globals())
