"""Rows whose label is `ignore_index`, which must not count."""

import numpy as np

from ._layouts import Array
from .strategies._dials import Dials


def other_class(label: int, classes: int, ignore_index: int) -> int:
    """The padding's label may be a class, as a vocabulary's first token often is."""
    return (label + 1) % classes if label == ignore_index else label


def pad(dials: Dials, arrays: dict[str, Array], ignore_index: int, spared: int) -> None:
    """Mark the last rows, as after a short sequence, the first, as for a prompt, or any at all.

    One row of some weight always counts, and `spared` rows at either end keep their labels.
    """
    y_true, classes = arrays["y_true"], arrays["y_score"].shape[1]
    rows, rng = len(y_true), dials.rng()
    where, share = dials.choose(["last", "first", "any"]), dials.choose([0.5, 0.5, 0.1, 0.9, 1, 0])
    rank = {"last": np.arange(rows)[::-1], "first": np.arange(rows), "any": rng.permutation(rows)}[where]
    is_padding = (rank < share * rows) & (np.minimum(np.arange(rows), np.arange(rows)[::-1]) >= spared)

    weights = arrays.get("sample_weight", np.ones(rows))
    counted = np.argmax(np.where(weights > 0, rank, -1))
    is_padding[counted] = False
    y_true[is_padding] = ignore_index
    y_true[counted] = other_class(int(y_true[counted]), classes, ignore_index)
