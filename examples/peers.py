"""Other libraries' metrics as `infometrics fuzz` calls them. docs/methods/findings.md has the commands.

Each function imports its own library, so only the one under test need be installed.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, SupportsFloat

import numpy as np
from infometrics.testing import Convention

Array = np.ndarray

# JAX, and the states of torchmetrics, are float32 unless told otherwise.
FLOAT32 = replace(Convention.named("torch"), dtypes=("float32",))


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


def _tensor(array: Array) -> Any:
    """A tensor on the array's own memory where PyTorch allows that, and else on a copy."""
    import torch

    shareable = (
        array.dtype.isnative
        and array.flags.aligned
        and all(step > 0 and step % array.itemsize == 0 for step in array.strides)
    )
    return torch.from_numpy(array if shareable else np.array(array, array.dtype.newbyteorder("="), order="C"))


def torch_cross_entropy(y_true: Array, logits: Array) -> SupportsFloat:
    from torch.nn import functional

    return functional.cross_entropy(_tensor(logits), _tensor(y_true))


def torch_binary(y_true: Array, y_score: Array) -> SupportsFloat:
    from torch.nn import functional

    scores = _tensor(y_score)
    return functional.binary_cross_entropy(scores, _tensor(y_true).to(scores.dtype))


def torch_binary_logits(y_true: Array, logits: Array) -> SupportsFloat:
    from torch.nn import functional

    scores = _tensor(logits)
    return functional.binary_cross_entropy_with_logits(scores, _tensor(y_true).to(scores.dtype))


def torchmetrics_cross_entropy(y_true: Array, logits: Array) -> SupportsFloat:
    """The mean that `Perplexity` holds before it takes the exponential, which could rightly overflow."""
    from torchmetrics.text import Perplexity

    metric = Perplexity()
    metric.update(_tensor(logits)[None], _tensor(y_true)[None])
    return metric.total_log_probs / metric.count


def torchmetrics_ni(y_true: Array, y_pred: Array) -> SupportsFloat:
    from torchmetrics.functional.clustering import homogeneity_score

    return homogeneity_score(_tensor(y_pred), _tensor(y_true))


@functools.cache
def _optax_mean(name: str) -> Callable[[Array, Array], SupportsFloat]:
    """Compiled whole: JAX would otherwise compile each step anew for each shape."""
    import jax
    import optax

    return jax.jit(lambda y_true, logits: getattr(optax, name)(logits, y_true).mean())


def optax_cross_entropy(y_true: Array, logits: Array) -> SupportsFloat:
    return _optax_mean("softmax_cross_entropy_with_integer_labels")(y_true, logits)


def optax_binary_logits(y_true: Array, logits: Array) -> SupportsFloat:
    return _optax_mean("sigmoid_binary_cross_entropy")(y_true, logits)
