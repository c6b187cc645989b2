"""What recalibrating would win, from a sample of a log's rows."""

from ... import Decomposition, decompose
from ..log.sampling import Reservoir

# So that it takes a twentieth of a second or so.
MOST_ROWS, MOST_CELLS = 25_000, 1 << 19
_FEWEST_ROWS = 20
# A bias for each of many classes needs rows to fit it.
_FEW_CLASSES, _ROWS_A_BIAS = 20, 100


def decomposed(
    sample: Reservoir, classes: int, from_logits: bool, clip: float | None
) -> Decomposition | None:
    """None without scores, on too few rows or one class, or where a loss is infinite."""
    rows = sample.at_most(MOST_ROWS, MOST_CELLS)
    if (
        rows is None
        or rows.scores is None
        or len(rows.truth) < _FEWEST_ROWS
        or rows.truth.min() == rows.truth.max()
    ):
        return None
    is_affine = classes <= _FEW_CLASSES or len(rows.truth) >= _ROWS_A_BIAS * classes
    try:
        return decompose(
            rows.truth,
            rows.scores,
            method="affine" if is_affine else "temperature",
            from_logits=from_logits,
            sample_weight=rows.weights,
            clip=clip,
        )
    except ValueError:
        return None
