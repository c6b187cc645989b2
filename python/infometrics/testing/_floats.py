"""The four float types and their limits."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._base.extras import needs_extra
from ._layouts import Array


class Limits(NamedTuple):
    eps: float
    smallest_normal: float
    largest: float

    @property
    def smallest(self) -> float:
        return self.smallest_normal * self.eps


# float32 comes first, since failing cases shrink towards the first.
LIMITS = {
    "float32": Limits(2.0**-23, 2.0**-126, (2 - 2.0**-23) * 2.0**127),
    "float64": Limits(2.0**-52, 2.0**-1022, (2 - 2.0**-52) * 2.0**1023),
    "float16": Limits(2.0**-10, 2.0**-14, (2 - 2.0**-10) * 2.0**15),
    "bfloat16": Limits(2.0**-7, 2.0**-126, (2 - 2.0**-7) * 2.0**127),
}


def float_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    if isinstance(dtype, str) and dtype == "bfloat16":
        with needs_extra("testing"):
            import ml_dtypes

        dtype = ml_dtypes.bfloat16
    found = np.dtype(dtype)
    if found.name not in LIMITS:
        raise ValueError(f"dtype must be one of {', '.join(LIMITS)}, not {found.name}")
    return found


def rounded_to(values: Array, dtype: np.dtype[Any]) -> Array:
    with np.errstate(under="ignore"):
        return values.astype(dtype)
