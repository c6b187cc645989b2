"""Targets, decisions and weights."""

import numpy as np

from .._floats import LIMITS, rounded_to
from .._layouts import Array
from ._basics import DType, Layout, Size, float_type, label_options, laid_out, size_options
from ._dials import Dials
from ._scores import binary_probabilities, probabilities


def _random_classes(dials: Dials, rows: int, classes: int, skew: float = 1) -> Array:
    if rng := dials.noise():
        return (rng.random(rows) ** skew * classes).astype(np.int64)
    return np.arange(rows) % classes


def hard_targets(dials: Dials, y_score: Array, *, dtype: DType = None, layout: Layout = None) -> Array:
    """A class for each row of `y_score`: the likeliest, a random one, the last, or the least likely.

    Targets follow the scores because tiny losses arise only where a confident row is right.

    Examples:
        >>> import numpy as np
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.hard_targets(np.array([[0.9, 0.1]])))
        ... def test(y_true):
        ...     assert y_true.tolist() in ([0], [1])
        >>> test()
    """
    rows, classes = y_score.shape
    scores = y_score.astype(np.float64)
    kind = dials.choose(["likeliest"] * 5 + ["random", "last", "least likely"] * 2)
    if kind == "likeliest":
        targets = scores.argmax(axis=1)
    elif kind == "least likely":
        targets = scores.argmin(axis=1)
    else:
        targets = np.full(rows, classes - 1) if kind == "last" else _random_classes(dials, rows, classes)
    return laid_out(dials, targets.astype(dials.pick(dtype, label_options(classes))), layout)


def soft_targets(dials: Dials, y_score: Array, *, dtype: DType = None, layout: Layout = None) -> Array:
    """A distribution for each row of `y_score`: one-hot, nearly so, or any row of `probabilities`.

    Examples:
        >>> import numpy as np
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.soft_targets(np.full((2, 4), 0.25)))
        ... def test(y_true):
        ...     assert y_true.shape == (2, 4)
        >>> test()
    """
    rows, classes = y_score.shape
    found = float_type(dials, dtype)
    if dials.one_in(2):
        return probabilities(dials, rows, classes, dtype=found, layout=layout)
    hard = hard_targets(dials, y_score, dtype=np.int64, layout="c")
    smoothing = dials.choose([0, 0, 0.1, 1e-6, 1e-20])
    targets = (hard[:, None] == np.arange(classes)) * (1.0 - smoothing) + smoothing / classes
    return laid_out(dials, rounded_to(targets, found), layout)


def binary_targets(
    dials: Dials,
    y_score: Array,
    *,
    from_logits: bool = False,
    soft: bool = False,
    dtype: DType = None,
    layout: Layout = None,
) -> Array:
    """0 or 1 for each element of a 1-D `y_score`: right, random or wrong. With `soft`, floats in [0, 1].

    Examples:
        >>> import numpy as np
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.binary_targets(np.array([0.1, 0.9])))
        ... def test(y_true):
        ...     assert set(y_true.tolist()) <= {0, 1}
        >>> test()
    """
    if soft and dials.one_in(2):
        return binary_probabilities(dials, len(y_score), dtype=dtype, layout=layout)
    right = y_score.astype(np.float64) > (0 if from_logits else 0.5)
    kind = dials.choose(["right"] * 4 + ["random", "wrong"] * 2)
    # Not `^`, whose True in NumPy 1.24.0 is the byte 254, which is then 254 as a bfloat16.
    decided = ~right if kind == "wrong" else right
    targets = _random_classes(dials, len(right), 2) if kind == "random" else decided
    if soft:
        return laid_out(dials, targets.astype(float_type(dials, dtype)), layout)
    return laid_out(dials, targets.astype(dials.pick(dtype, [*label_options(2), np.dtype(bool)])), layout)


def decisions(
    dials: Dials,
    rows: Size = None,
    classes: Size = None,
    *,
    rejects: bool = True,
    dtype: DType = None,
    layout: Layout = None,
) -> tuple[Array, Array]:
    """`(y_true, y_pred)` over the classes 0..classes-1, with -1 for a reject.

    Classes are balanced or skewed, and some may not occur. Decisions run from perfect to random or constant.

    Examples:
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.decisions(rows=5, classes=2))
        ... def test(pair):
        ...     assert set(pair[1].tolist()) <= {-1, 0, 1}
        >>> test()
    """
    m, n = dials.pick(classes, size_options(2)), dials.pick(rows, size_options(1, 1100))
    rng = dials.rng()
    y_true = _random_classes(dials, n, m, skew=dials.choose([1, 1, 3, 8]))
    kind = dials.choose(["random", "random", "next", "constant"])
    mistakes = {"random": rng.integers(m, size=n), "next": (y_true + 1) % m, "constant": 0}[kind]
    y_pred = np.where(rng.random(n) < dials.choose([0, 0.02, 0.3, 0.3, 0.6, 1]), mistakes, y_true)
    if rejects:
        rate = dials.choose([0, 0, 0, 0.02, 0.2, 0.2, 0.5, 0.5, 1])
        y_pred[(rng.random(n) < rate) | (dials.one_in(8) & (y_true == 0))] = -1
    found = dials.pick(dtype, label_options(m, signed=rejects))
    return laid_out(dials, y_true.astype(found), layout), laid_out(dials, y_pred.astype(found), layout)


def weights(dials: Dials, rows: Size = None, *, dtype: DType = None, layout: Layout = None) -> Array:
    """`(rows,)` weights: equal, whole, fractional or far apart, tiny or huge. Some, never all, are 0.

    Examples:
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.weights(3))
        ... def test(sample_weight):
        ...     assert (sample_weight > 0).any()
        >>> test()
    """
    n = dials.pick(rows, size_options())
    found = float_type(dials, dtype)
    rng = dials.rng()
    # Far enough inside the dtype's range that products and sums of weights stay in it.
    reach = min(np.log2(LIMITS[found.name].largest) // 5, 40)
    kind = dials.choose(["equal", "whole", "fractional", "far apart"])
    values: Array = {
        "equal": np.ones(n),
        "whole": rng.integers(1, 5, n).astype(np.float64),
        "fractional": rng.uniform(0.01, 2, n),
        "far apart": 2 ** rng.uniform(-reach, reach, n),
    }[kind] * 2.0 ** dials.choose([0, 0, 0, 1, -reach, reach])
    if n and dials.one_in(3):
        values[(rng.random(n) < 0.4) & (np.arange(n) != rng.integers(n))] = 0
    return laid_out(dials, rounded_to(values, found), layout)
