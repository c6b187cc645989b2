"""What a decomposition holds, and the form in which pickle stores it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from infometrics._confusion_matrix import ConfusionMatrix
from infometrics._inputs.entries import Floats, Mask

_VERSION = 1
# As bytes, since NumPy 1 cannot load the arrays that NumPy 2 pickles.
_STORED_AS = {"confidences": np.dtype("<f8"), "hits": np.dtype(bool), "weights": np.dtype("<f8")}


class Findings(NamedTuple):
    method: str
    cv: int | None
    endings: tuple[str, ...]
    """The ways in which the folds' fits ended."""
    cross_entropy: float
    calibrated_cross_entropy: float
    confusion: ConfusionMatrix
    confidences: Floats
    """Each counted row's highest probability."""
    hits: Mask
    """Whether that was its true class's."""
    weights: Floats | None

    def to_state(self) -> dict[str, Any]:
        state = {"version": _VERSION, **self._asdict()}
        for name, dtype in _STORED_AS.items():
            if (column := getattr(self, name)) is not None:
                state[name] = column.astype(dtype, copy=False).tobytes()
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Findings:
        if state["version"] != _VERSION:
            raise ValueError(
                f"this pickle has version {state['version']!r}, and this release of infometrics reads "
                f"version {_VERSION}"
            )
        fields = {name: state[name] for name in cls._fields}
        for name, dtype in _STORED_AS.items():
            if fields[name] is not None:
                fields[name] = np.frombuffer(fields[name], dtype).astype(dtype.type)
        return cls(**fields)
