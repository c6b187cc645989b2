"""Other libraries' metrics as `infometrics fuzz` calls them. docs/methods/findings.md has the commands.

Each function imports its own library, so only the one under test need be installed.
"""

from typing import Any, SupportsFloat

import numpy as np

Array = np.ndarray


def sklearn_log_loss(y_true: Array, y_score: Array) -> SupportsFloat:
    from sklearn.metrics import log_loss

    classes = y_score.shape[1] if y_score.ndim == 2 else 2
    return log_loss(y_true, y_score, labels=range(classes))


def sklearn_mutual_information(counts: Array) -> SupportsFloat:
    from sklearn.metrics import mutual_info_score

    return mutual_info_score(None, None, contingency=counts)


def sklearn_ni(y_true: Array, y_pred: Array) -> SupportsFloat:
    """Homogeneity is I(T;Y) / H(T), with a reject as one more cluster."""
    from sklearn.metrics import homogeneity_score

    return homogeneity_score(y_true, y_pred)


def torchmetrics_cross_entropy(y_true: Any, logits: Any) -> SupportsFloat:
    """The mean that `Perplexity` holds before it takes the exponential, which could rightly overflow."""
    from torchmetrics.text import Perplexity

    metric = Perplexity()
    metric.update(logits[None], y_true[None])
    return metric.total_log_probs / metric.count


def torchmetrics_kl_of_logs(p: Any, q: Any) -> SupportsFloat:
    from torchmetrics.functional.regression import kl_divergence

    return kl_divergence(p.log(), q.log(), log_prob=True)


def scipy_entropy(p: Array) -> SupportsFloat:
    from scipy.stats import entropy

    return entropy(p, axis=1).mean()


def scipy_kl_divergence(p: Array, q: Array) -> SupportsFloat:
    from scipy.stats import entropy

    return entropy(p, q, axis=1).mean()
