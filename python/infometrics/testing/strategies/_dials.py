"""How a function that builds an array from a series of choices becomes a strategy.

All the choices of one value come from one drawn string of bytes. Drawn one by one they would cost more than
the array, and Hypothesis would spend six examples in seven on copying one choice over another.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from hypothesis import strategies as st

P = ParamSpec("P")
T = TypeVar("T")

_BYTES = st.binary(min_size=40, max_size=40)


class Dials:
    """A source of choices. Bytes shrink towards 0, so each choice shrinks towards its first option."""

    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw
        self._unused: list[int] = []

    def _byte(self) -> int:
        self._unused = self._unused or list(self._draw(_BYTES))
        return self._unused.pop(0)

    def choose(self, options: Sequence[T]) -> T:
        """One of at most 256 options, or of that many spread evenly over more."""
        return options[self._byte() * len(options) // 256]

    def pick(self, given: T | st.SearchStrategy[T] | None, options: Sequence[T]) -> T:
        """An argument that may be a value, a strategy, or None for one of `options`."""
        if given is None:
            return self.choose(options)
        return self._draw(given) if isinstance(given, st.SearchStrategy) else given

    def one_in(self, n: int) -> bool:
        return self.choose(range(n)) == n - 1

    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self._byte(), self._byte()])

    def noise(self) -> np.random.Generator | None:
        """A generator, or now and then None for no noise at all, which is what a case shrinks to."""
        quiet, rng = self.choose(range(12)) == 0, self.rng()
        return None if quiet else rng


def strategy(build: Callable[Concatenate[Dials, P], T]) -> Callable[P, st.SearchStrategy[T]]:
    signature = inspect.signature(build)
    public = signature.replace(
        parameters=list(signature.parameters.values())[1:], return_annotation=st.SearchStrategy
    )

    @functools.wraps(build)
    def make(*args: P.args, **kwargs: P.kwargs) -> st.SearchStrategy[T]:
        public.bind(*args, **kwargs)
        return _built(lambda dials: build(dials, *args, **kwargs))

    make.__signature__ = public  # type: ignore[attr-defined]
    return make


@st.composite
def _built(draw: st.DrawFn, build: Callable[[Dials], T]) -> T:
    with np.errstate(under="ignore"):  # tiny numbers are wanted, whatever the caller has NumPy raise
        return build(Dials(draw))
