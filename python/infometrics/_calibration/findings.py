"""What a decomposition holds, and the form in which pickle stores it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from infometrics._calibration.bins import Judged
from infometrics._calibration.kept import KeptScores
from infometrics._metrics.matrix import ConfusionMatrix

_VERSION = 2
# As bytes, since NumPy 1 cannot load the arrays that NumPy 2 pickles.
_STORED_AS = {
    "confidences": np.dtype("<f8"),
    "hits": np.dtype(bool),
    "weights": np.dtype("<f8"),
    "complements": np.dtype(bool),
}
# Version 1 kept no scores, so it opens, but cannot answer for `label=`.
_NOT_IN_VERSION_1: dict[str, Any] = {"complements": None, "precision": "float64", "kept": None}


class Findings(NamedTuple):
    method: str
    cv: int | None
    endings: tuple[str, ...]
    """The ways in which the folds' fits ended."""
    cross_entropy: float
    calibrated_cross_entropy: float
    confusion: ConfusionMatrix
    highest: Judged
    """Each counted row's highest probability, and whether that was its true class's."""
    kept: KeptScores | None

    def to_state(self) -> dict[str, Any]:
        state = {"version": _VERSION, **self._asdict(), **self.highest._asdict()}
        del state["highest"]
        for name, dtype in _STORED_AS.items():
            if (column := getattr(self.highest, name)) is not None:
                state[name] = column.astype(dtype, copy=False).tobytes()
        return state | {"kept": None if self.kept is None else self.kept.to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Findings:
        if state["version"] not in (1, _VERSION):
            raise ValueError(
                f"this pickle has version {state['version']!r}, and this release of infometrics reads "
                f"versions 1 and {_VERSION}"
            )
        fields = _NOT_IN_VERSION_1 | state
        for name, dtype in _STORED_AS.items():
            if fields[name] is not None:
                fields[name] = np.frombuffer(fields[name], dtype).astype(dtype.type)
        fields["highest"] = Judged._make(fields[name] for name in Judged._fields)
        if fields["kept"] is not None:
            fields["kept"] = KeptScores.from_state(fields["kept"], len(fields["confusion"].labels))
        return cls._make(fields[name] for name in cls._fields)
