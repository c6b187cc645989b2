"""Whether the rounding of floats could account for a miss."""

import math
from enum import Enum

import numpy as np

from ._conventions import Tolerance
from ._floats import LIMITS
from ._laws import Law, shift_of
from ._metrics import Case
from ._tasks import BINARY_CROSS_ENTROPY, NI

# As shares of 1 + |value|: what a few steps of arithmetic may lose, and what no length of sum excuses.
_FEW_STEPS = {"float64": 1e-10, "float32": 3e-5, "float16": 2.0**-6, "bfloat16": 2.0**-3}
_NEVER_ROUNDING = 0.25


class Rounding(Enum):
    ORDINARY = "within the precision of the floats"
    FLOAT32 = "within the precision of float32, though the input has more"
    LARGE_LOGITS = "within the precision of floats as large as these logits"
    SMALL_ENTROPY = "within the precision of the floats, divided by a tiny H(T)"
    OVERFLOW = "since the sum of the losses is too large for its float type"


def _precision(case: Case, given: float) -> str:
    """A result that fits a float32 was probably worked in one, whatever the input's type."""
    with np.errstate(all="ignore"):
        return "float32" if case.dtype == "float64" and float(np.float32(given)) == given else case.dtype


def _largest_peak(law: Law, case: Case) -> float:
    """A log-sum-exp is rounded at the size of its row's highest logit."""
    if not case.task.from_logits:
        return 0
    if case.task.metric == BINARY_CROSS_ENTROPY:  # where a soft target takes a share of the logit off it
        sizes = np.abs(case.arrays["y_score"].astype(np.float64))
        return float(sizes.max(where=np.isfinite(sizes), initial=0)) if case.task.soft_targets else 0
    peaks = (case.arrays[name].astype(np.float64).max(axis=1) for name in case.score_names)
    shift = shift_of(case) if law.name == "logit shift" else 0
    return shift + max(float(np.abs(peak).max()) for peak in peaks)


def _allowance(law: Law, case: Case) -> float:
    """The absolute error that the convention allows for the way in which a loss is computed."""
    task, eps = case.task, LIMITS[case.dtype].eps
    if task.reference or not task.is_loss:
        return 0
    in_dtype, is_binary = task.convention.computes_in_dtype, task.metric == BINARY_CROSS_ENTROPY
    at_logits = task.convention.rounds_at_logits or (in_dtype and is_binary)
    # Each tiny term that joins a sum near 1 is rounded. Even 16-bit kernels sum a row in float32.
    terms = min(case.width, 256) / 4 if in_dtype and not is_binary else 0
    return (eps * _largest_peak(law, case) if at_logits else 0) + min(eps, LIMITS["float32"].eps) * terms


def tolerance_of(law: Law, case: Case) -> Tolerance:
    relative, absolute = case.tolerance
    return Tolerance(law.slack * relative, law.slack * (absolute + _allowance(law, case)))


def _target_entropy(case: Case) -> float:
    totals = np.bincount(case.arrays["y_true"].astype(np.int64), case.arrays.get("sample_weight"))
    shares = totals[totals > 0] / totals.sum()
    return float(-np.sum(shares * np.log(shares)))


def rounding_behind(law: Law, case: Case, expected: float, given: float) -> Rounding | None:
    """None for a gross miss."""
    rows = case.rows + law.most_rows
    if math.isnan(expected) or math.isnan(given):
        return None
    if math.isinf(expected) or math.isinf(given):
        finite = min(expected, given)
        is_too_large = math.isfinite(finite) and 2 * finite * rows >= LIMITS[case.dtype].largest
        # An infinite exact value is no overflow, but a law may expect what an earlier call gave.
        return Rounding.OVERFLOW if is_too_large and math.isfinite(case.exact) else None

    precision, error = _precision(case, given), abs(given - expected)
    long_sums = LIMITS[precision].eps * (rows + case.width) / 2
    share = min(_FEW_STEPS[precision] + long_sums, _NEVER_ROUNDING)
    allowed = share * (1 + abs(expected))
    if error <= allowed:
        return Rounding.ORDINARY
    if error <= 4 * LIMITS["float32"].eps * (1 + abs(expected)):
        return Rounding.FLOAT32
    eps = LIMITS[case.dtype].eps
    if error <= allowed + 4 * LIMITS[precision].eps * _largest_peak(law, case):
        return Rounding.LARGE_LOGITS
    if case.task.metric == NI and not case.task.reference and error * _target_entropy(case) <= 64 * eps:
        return Rounding.SMALL_ENTROPY
    return None
