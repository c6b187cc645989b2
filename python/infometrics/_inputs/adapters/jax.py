"""JAX arrays."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from infometrics._inputs.adapters import LENDERS
from infometrics._inputs.entries import Array, Entries


def read(values: Any, name: str) -> Entries:
    if isinstance(values, jax.core.Tracer):
        raise TypeError(f"{name} is being traced by JAX; call infometrics outside jit, grad and vmap")
    devices = values.devices() if isinstance(values, jax.Array) else ()
    if elsewhere := [device for device in devices if device.platform != "cpu"]:
        raise TypeError(
            f"{name} is a JAX array on the device {elsewhere[0]}; pass jax.device_get({name}), "
            "which is JAX's .cpu()"
        )
    entries = Entries(np.asarray(values))
    if devices:
        # The class of an array that has values has no public name.
        LENDERS[type(values)] = _lent
    return entries


def _lent(values: Any) -> Array | None:
    """One that is sharded would be copied."""
    first, *others = values.devices()
    return np.asarray(values) if first.platform == "cpu" and not others else None


def names(values: Any, axis: int) -> None:
    return None


def columns(values: Any, fewest_rows: int) -> tuple[()]:
    return ()
