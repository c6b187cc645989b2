"""Readers of other libraries' objects. Each is imported when the first such object is passed."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from infometrics._inputs.entries import Entries

# By the package that defines an object's class.
_MODULES = {
    "jax": "jax",
    "jaxlib": "jax",
    "pandas": "pandas",
    "polars": "polars",
    "pyarrow": "arrow",
    "torch": "torch",
}

# An adapter lists here the exact types that are arrays without names or nulls, each with its `unwrapped`.
UNWRAPPERS: dict[type, Callable[[Any], Any]] = {}
# And here those that can lend their memory for one call, each with its `lent`.
LENDERS: dict[type, Callable[[Any], Any]] = {}


class Adapter(Protocol):
    def read(self, values: Any, name: str) -> Entries:
        """The entries, which share the object's memory where NumPy can."""

    def names(self, values: Any, axis: int) -> Sequence[object] | None:
        """The names along an axis, if it has any. Those that the library made up are a `range`."""

    def columns(self, values: Any, fewest_rows: int) -> Sequence[object]:
        """Those of a frame of floats that has so many rows, if `read` would copy them. Else none."""


def unwrapped(values: Any) -> Any:
    """The short way for small calls: a NumPy view that the core can read, or else the object itself."""
    unwrap = UNWRAPPERS.get(type(values))
    return values if unwrap is None else unwrap(values)


def lent(values: Any) -> Any:
    """A DLPack capsule or a NumPy view, or else None. Nothing may keep it after the call."""
    lend = LENDERS.get(type(values))
    return None if lend is None else lend(values)


def adapter_for(values: object) -> Adapter | None:
    return _adapter_of(type(values))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=256)
def _adapter_of(kind: type) -> Adapter | None:
    for base in kind.__mro__:
        if module := _MODULES.get(str(base.__module__).partition(".")[0]):
            return importlib.import_module(f"{__name__}.{module}")
    return None
