"""JAX arrays."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from infometrics._inputs.entries import Entries


def read(values: Any, name: str) -> Entries:
    if isinstance(values, jax.core.Tracer):
        raise TypeError(f"{name} is being traced by JAX; call infometrics outside jit, grad and vmap")
    devices = values.devices() if isinstance(values, jax.Array) else ()
    if elsewhere := [device for device in devices if device.platform != "cpu"]:
        raise TypeError(
            f"{name} is a JAX array on the device {elsewhere[0]}; pass jax.device_get({name}), "
            "which is JAX's .cpu()"
        )
    return Entries(np.asarray(values))


def names(values: Any, axis: int) -> None:
    return None
