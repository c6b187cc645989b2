"""Other libraries' entropies and KL divergences in the form that `infometrics fuzz` calls.

docs/methods/findings.md has the commands.
"""

from typing import SupportsFloat

import numpy as np

Array = np.ndarray


def scipy_entropy(p: Array) -> SupportsFloat:
    from scipy.stats import entropy

    return entropy(p, axis=1).mean()


def scipy_kl_divergence(p: Array, q: Array) -> SupportsFloat:
    from scipy.stats import entropy

    return entropy(p, q, axis=1).mean()


def torchmetrics_kl_divergence(p: Array, q: Array) -> SupportsFloat:
    import torch
    from torchmetrics.functional.regression import kl_divergence

    return kl_divergence(torch.from_numpy(p), torch.from_numpy(q))


def torchmetrics_kl_of_logs(p: Array, q: Array) -> SupportsFloat:
    import torch
    from torchmetrics.functional.regression import kl_divergence

    return kl_divergence(torch.from_numpy(p).log(), torch.from_numpy(q).log(), log_prob=True)
