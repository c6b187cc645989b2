"""What an implementation promises: its clipping, the input it accepts, and its accuracy."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ._floats import LIMITS
from ._layouts import LAYOUTS


class Tolerance(NamedTuple):
    relative: float
    absolute: float

    def around(self, expected: float) -> float:
        return self.relative * abs(expected) + self.absolute if math.isfinite(expected) else 0.0


@dataclass(frozen=True, kw_only=True)
class Convention:
    """What a check may expect of an implementation. The defaults are `"exact"`, infometrics's own contract.

    Attributes:
        clip: Probabilities below this are raised to it; `"eps"` is the dtype's machine epsilon. Only the
            cross-entropies are clipped, and never their logits.
        binary_clip: The same for binary cross-entropy, for p and 1 - p, where it differs from `clip`.
        clip_high: Probabilities above 1 - clip are lowered to it too.
        dtypes: The float types of the scores. With `framework=`, float64 is left out unless it stands alone.
        label_dtypes: The integer types of the labels.
        layouts: The memory layouts accepted, out of `strategies.LAYOUTS`.
        infinite_logits: Whether logits may be `-inf`, and binary logits either infinity.
        max_logit: The largest magnitude of a finite logit.
        computes_in_dtype: Whether the work is done in the scores' dtype. The count of the rows, the sum of
            their losses and the gaps between logits are then kept within its range, which for float16 ends
            at 65,504. A loss may then also be off by one epsilon for every four classes, up to 64, and a
            binary loss with soft targets by epsilon times the logit.
        every_class: Whether `y_true` must hold each class that has a score.
        rejects: Whether `y_pred` may hold -1, and a table a reject column.
        max_total: The largest total of a table of counts.
        rtol: The relative error allowed in a loss: a number, or one for each dtype name.
            None is 1e-12 for float64 and 1e-5 for the others.
        atol: The absolute error allowed on top. None is 1e-300 for float64 and 1e-30 for the others.
            A KL divergence is allowed at least 1e-13 for float64 and 2e-6 for the others.
        rounds_at_logits: Whether a loss may also be off by the dtype's epsilon times the highest logit of a
            row, as it is where one logit is taken from a finished log-sum-exp.
        information_rtol: The relative error allowed in mutual information and NI.
        information_atol: The absolute error allowed on top in mutual information.
        ni_atol: The absolute error allowed on top in NI.

    Examples:
        >>> from dataclasses import replace
        >>> from infometrics.testing import Convention
        >>> replace(Convention.named("torch"), clip=1e-7).clip
        1e-07
    """

    clip: float | Literal["eps"] | None = None
    binary_clip: float | Literal["eps"] | None = None
    clip_high: bool = False
    dtypes: tuple[str, ...] = ("float32", "float64", "float16")
    label_dtypes: tuple[str, ...] = ("int64",)
    layouts: tuple[str, ...] = LAYOUTS
    infinite_logits: bool = True
    max_logit: float = 1e280
    computes_in_dtype: bool = False
    every_class: bool = False
    rejects: bool = True
    max_total: int = 2**63 - 1
    rtol: float | Mapping[str, float] | None = None
    atol: float | Mapping[str, float] | None = None
    rounds_at_logits: bool = False
    information_rtol: float = 1e-12
    information_atol: float = 0.0
    ni_atol: float = 1e-12

    def __post_init__(self) -> None:
        for name in ("clip", "binary_clip"):
            clip = getattr(self, name)
            if clip not in (None, "eps") and (isinstance(clip, str) or not 0 < clip < 0.5):
                raise ValueError(f"{name} must be None, 'eps' or a number between 0 and 0.5, not {clip!r}")
        if not self.layouts or not set(self.layouts) <= set(LAYOUTS):
            raise ValueError(f"layouts must be some of {LAYOUTS}, not {self.layouts!r}")
        for name in ("rtol", "atol", "information_rtol", "information_atol", "ni_atol"):
            given = getattr(self, name) or 0
            if isinstance(given, Mapping) and not set(given) <= set(LIMITS):
                raise ValueError(f"the keys of {name} must be some of {tuple(LIMITS)}, not {tuple(given)}")
            if not all(
                0 <= x < math.inf for x in (given.values() if isinstance(given, Mapping) else [given])
            ):
                raise ValueError(f"{name} must be finite and not negative, not {given!r}")
        if not self.max_logit >= 1:
            raise ValueError(f"max_logit must be at least 1, not {self.max_logit!r}")

    @staticmethod
    def named(name: str) -> "Convention":
        """`"exact"`, `"sklearn"`, `"torch"` or `"jax"`. Vary one with `dataclasses.replace`."""
        if not isinstance(name, str) or name not in NAMED:
            raise ValueError(f"convention must be a Convention or one of {', '.join(NAMED)}, not {name!r}")
        return NAMED[name]


def clip_of(convention: Convention, dtype: str, binary: bool) -> float | None:
    clip = (binary and convention.binary_clip) or convention.clip
    return LIMITS[dtype].eps if clip == "eps" else clip


def divergence_tolerance(convention: Convention, dtype: str) -> Tolerance:
    """The terms of a divergence cancel, so no implementation keeps the digits of a tiny one."""
    relative, absolute = loss_tolerance(convention, dtype)
    return Tolerance(relative, max(absolute, 1e-13 if dtype == "float64" else 2e-6))


def loss_tolerance(convention: Convention, dtype: str) -> Tolerance:
    def chosen(given: float | Mapping[str, float] | None, default: float) -> float:
        if isinstance(given, Mapping):
            return given.get(dtype, default)
        return default if given is None else given

    exact = Tolerance(1e-12, 1e-300) if dtype == "float64" else Tolerance(1e-5, 1e-30)
    return Tolerance(chosen(convention.rtol, exact.relative), chosen(convention.atol, exact.absolute))


# A library that computes in the scores' own dtype rounds numbers near 1 on the way, so its error is some
# epsilons however small the loss is.
_WORKING_PRECISION = {name: 16 * limits.eps for name, limits in LIMITS.items()}
_WORKING_RELATIVE = {"float16": 8 * LIMITS["float16"].eps, "bfloat16": 8 * LIMITS["bfloat16"].eps}

NAMED = {
    "exact": Convention(),
    "sklearn": Convention(
        clip="eps",
        clip_high=True,
        dtypes=("float32", "float64"),
        # It widens byte-swapped scores to float64 first, and so clips them at another eps.
        layouts=tuple(name for name in LAYOUTS if name != "swapped"),
        infinite_logits=False,
        every_class=True,
        rtol=_WORKING_RELATIVE,
        atol=_WORKING_PRECISION,
        information_atol=1e-12,
        ni_atol=1e-10,
    ),
    "torch": Convention(
        binary_clip=math.exp(-100),
        dtypes=("float32", "float64"),
        layouts=("c", "fortran", "sliced", "strided"),
        infinite_logits=False,
        max_logit=1e30,
        computes_in_dtype=True,
        rtol=_WORKING_RELATIVE,
        atol=_WORKING_PRECISION,
        information_rtol=1e-5,
        information_atol=1e-5,
        ni_atol=1e-4,
    ),
}
NAMED["jax"] = replace(NAMED["torch"], binary_clip=None, rounds_at_logits=True)
