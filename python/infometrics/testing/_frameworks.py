"""Whose arrays the function under test takes. Cases stay NumPy arrays, and each call converts them."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._layouts import LAYOUTS

_TRUTHS = {"label", "labels", "target", "targets", "truth", "y_true"}
_OUTPUTS = {"input", "inputs", "logits", "output", "outputs", "pred", "preds", "predictions", "probs"}
_OUTPUTS |= {"scores", "y_pred", "y_score"}


@dataclass(frozen=True)
class Framework:
    name: str
    module: str
    alias: str  # what scripts call the module
    convention: str  # the default one
    layouts: tuple[str, ...]  # those that its arrays can have

    def load(self) -> Any:
        try:
            return importlib.import_module(self.module)
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f'framework="{self.name}" needs {error.name}, which is not installed', name=error.name
            ) from error

    @property
    def has_64_bits(self) -> bool:
        """JAX narrows every array to 32 bits unless told not to."""
        return self is not JAX or self.load().result_type(float) == np.float64

    @property
    def compiles_each_shape(self) -> bool:
        return self is JAX

    def converted(self, array: str, dtype: np.dtype[Any]) -> str:
        """Code for this framework's form of a NumPy array. A CPU tensor shares its memory and strides."""
        if self is TORCH and dtype.name == "bfloat16":
            return f"torch.as_tensor(np.ndarray.view({array}, np.int16)).view(torch.bfloat16)"
        if self is TORCH:
            return f"torch.as_tensor({array})"
        return f"jnp.asarray({array})" if self is JAX else array

    def takes_truth_last(self, function: Callable[..., Any]) -> bool:
        """The frameworks' own losses do, and the names of their parameters say so."""
        if self is NUMPY:
            return False
        try:
            first, second, *_ = inspect.signature(getattr(function, "forward", function)).parameters
        except (TypeError, ValueError):  # no signature, or fewer than two names
            return False
        return first in _OUTPUTS or (second in _TRUTHS and first not in _TRUTHS)


NUMPY = Framework("numpy", "numpy", "np", "exact", LAYOUTS)
TORCH = Framework("torch", "torch", "torch", "torch", ("c", "fortran", "sliced", "strided", "broadcast"))
JAX = Framework("jax", "jax.numpy", "jnp", "jax", ("c",))
FRAMEWORKS = {framework.name: framework for framework in (NUMPY, TORCH, JAX)}
