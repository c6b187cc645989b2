"""What recalibrating would win, from a sample of a log's rows."""

from ... import Decomposition, decompose
from ..log.sampling import Reservoir

# So that it takes a twentieth of a second or so.
MOST_ROWS, MOST_CELLS = 25_000, 1 << 19
_FEWEST_ROWS = 20


def decomposed(sample: Reservoir, from_logits: bool, clip: float | None) -> Decomposition | None:
    """None without scores, on too few rows or one class, or where a loss is infinite."""
    rows = sample.at_most(MOST_ROWS, MOST_CELLS)
    if (
        rows is None
        or rows.scores is None
        or len(rows.truth) < _FEWEST_ROWS
        or rows.truth.min() == rows.truth.max()
    ):
        return None
    try:
        return decompose(
            rows.truth,
            rows.scores,
            from_logits=from_logits,
            sample_weight=rows.weights,
            clip=clip,
        )
    except ValueError:
        return None
