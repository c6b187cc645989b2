"""Whose arrays the function under test takes. Cases stay NumPy arrays, and each call converts them."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._floats import LIMITS
from ._layouts import LAYOUTS, Array

_TRUTHS = {"label", "labels", "target", "targets", "truth", "y_true"}
_OUTPUTS = {"input", "inputs", "logits", "output", "outputs", "pred", "preds", "predictions", "probs"}
_OUTPUTS |= {"scores", "x", "y_hat", "y_pred", "y_score"}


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
    def largest_integer(self) -> int:
        return 2**63 - 1 if self.has_64_bits else 2**31 - 1

    @property
    def compiles_each_shape(self) -> bool:
        return self is JAX

    def flush(self, array: Array) -> None:
        """JAX takes a subnormal number for 0, so it is given none."""
        if self is JAX and array.dtype.name in LIMITS and array.dtype != np.float16:
            array[np.abs(array.astype(np.float64)) < LIMITS[array.dtype.name].smallest_normal] = 0

    def converted(self, array: str, dtype: np.dtype[Any]) -> str:
        """Code for this framework's form of a NumPy array. A CPU tensor shares its memory and strides."""
        if self is TORCH and dtype.name == "bfloat16":
            return f"torch.as_tensor(np.ndarray.view({array}, np.int16)).view(torch.bfloat16)"
        if self is TORCH:
            return f"torch.as_tensor({array})"
        return f"jnp.asarray({array})" if self is JAX else array

    def takes_truth_last(self, function: Callable[..., Any]) -> bool | None:
        """The frameworks' own losses do, as the names of their parameters say. None if those do not tell."""
        if self is NUMPY:
            return False
        try:
            first, second, *_ = inspect.signature(getattr(function, "forward", function)).parameters
        except (TypeError, ValueError):  # no signature, or fewer than two names
            return None
        is_first, is_last = first in _TRUTHS or second in _OUTPUTS, second in _TRUTHS or first in _OUTPUTS
        return None if is_first == is_last else is_last

    @property
    def for_a_reference(self) -> tuple["Framework", ...]:
        """Whose arrays to offer one, in turn. On JAX's, code for NumPy would run, and lose its float64."""
        return (NUMPY, JAX) if self is JAX else (TORCH, NUMPY) if self is TORCH else (NUMPY,)


NUMPY = Framework("numpy", "numpy", "np", "exact", LAYOUTS)
TORCH = Framework("torch", "torch", "torch", "torch", ("c", "fortran", "sliced", "strided", "broadcast"))
JAX = Framework("jax", "jax.numpy", "jnp", "jax", ("c",))
FRAMEWORKS = {framework.name: framework for framework in (NUMPY, TORCH, JAX)}
