"""Readers of other libraries' objects. Each is imported when the first such object is passed."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from infometrics._arrays import Array

# By the package that defines an object's class.
_MODULES = {
    "jax": "jax",
    "jaxlib": "jax",
    "pandas": "pandas",
    "polars": "polars",
    "pyarrow": "arrow",
    "torch": "torch",
}


class Entries(NamedTuple):
    """What any array-like holds, before it is read as numbers or as labels."""

    data: Array
    missing: Array | None = None
    """Where `data` holds a filler for a null, if it does anywhere."""
    dictionary: Sequence[object] | None = None
    """With it, `data` holds indices into it, and a null is one of its values."""


class Adapter(Protocol):
    def read(self, values: Any, name: str) -> Entries:
        """The entries, which share the object's memory where NumPy can."""

    def names(self, values: Any, axis: int) -> Sequence[object] | None:
        """The names along an axis, if it has any. Those that the library made up are a `range`."""


def adapter_for(values: object) -> Adapter | None:
    return _adapter_of(type(values))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=256)
def _adapter_of(kind: type) -> Adapter | None:
    for base in kind.__mro__:
        if module := _MODULES.get(str(base.__module__).partition(".")[0]):
            return importlib.import_module(f"{__name__}.{module}")
    return None
