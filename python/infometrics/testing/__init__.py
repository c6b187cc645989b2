"""Tools that tell whether an implementation of a metric is right.

`oracle` and `Convention` are always there. The checks and `strategies` need the `testing` extra.
"""

import importlib
from typing import TYPE_CHECKING, Any

from . import oracle
from ._conventions import Convention

if TYPE_CHECKING:
    from . import strategies
    from ._checks import (
        check_accumulator,
        check_against,
        check_binary_cross_entropy,
        check_cross_entropy,
        check_entropy,
        check_kl_divergence,
        check_mutual_information,
        check_normalized_information,
    )

__all__ = [
    "Convention",
    "check_accumulator",
    "check_against",
    "check_binary_cross_entropy",
    "check_cross_entropy",
    "check_entropy",
    "check_kl_divergence",
    "check_mutual_information",
    "check_normalized_information",
    "oracle",
    "strategies",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # This import says which extra to install where Hypothesis is missing.
    module = importlib.import_module(".strategies", __name__)
    return module if name == "strategies" else getattr(importlib.import_module("._checks", __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
