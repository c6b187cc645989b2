"""Holding figures to the tests of `--require`."""

import math
from collections.abc import Iterator, Sequence

from ..._figures.requirements import Requirement
from ..errors import InputError, as_input_error, listed, quoted
from ..labels import Label, label_of, positions
from .figures import Figures

_ENDS = ("low", "high")
_LOSSES = ("cross_entropy", "finite_cross_entropy", "perplexity")
_SHARES = ("_rate", "_share", "_risk", "accuracy", "coverage", "precision", "recall", "agreement", "ni")


class Gate:
    """One test, checked against the names of the figures before any row is read."""

    def __init__(self, flag: str, test: Requirement, like: Figures, labels: Sequence[Label]) -> None:
        self.flag, self.test = f"{flag} {quoted(test.text)}", test
        with as_input_error(f"{flag} "):
            test.check_known(_names(like))
        name, _, end = test.name.rpartition(".")
        self.name = name if end in _ENDS else test.name
        self._end = _ENDS.index(end) if end in _ENDS else None
        self._label = None
        if test.label is not None:
            spelt = [label_of(label) or label for label in labels]
            (place,) = positions([_label_of(test.label)], spelt)
            if place is None:
                raise InputError(
                    f"{self.flag} names {quoted(test.label)}, but the classes are {listed(labels)}"
                )
            self._label = labels[place]

    def value(self, figures: Figures) -> float:
        # Only totals whose rows all came with scores have a base rate.
        if self.name in _LOSSES and math.isnan(figures.get("baseline_cross_entropy", 0)):
            return math.nan
        found = figures[self.name if self._end is None else f"{self.name}_interval"]
        if self._label is not None:
            # A class without rows has none of anything, and no share of them.
            found = found.get(self._label, 0 if self.name.endswith(("support", "_share")) else None)
        return math.nan if found is None else float(found if self._end is None else found[self._end])

    def failure(self, figures: Figures) -> str | None:
        value = self.value(figures)
        if self.test.holds(value):
            return None
        shown = "undefined" if math.isnan(value) else f"{value:.6g}"
        if shown != "undefined" and self.test.holds(float(shown)):
            shown = repr(value)
        figure = self.test.text[: self.test.text.rindex(">=" if self.test.is_floor else "<=")].strip()
        return f"{figure} is {shown}, against {self.flag}"

    @property
    def is_floor_on_ni(self) -> bool:
        return self.name.rpartition(".")[2] == "ni" and self.test.is_floor

    @property
    def doubt(self) -> str | None:
        """`error_rate<=5` may mean 5%."""
        if self.name.endswith(_SHARES) and not self.test.is_floor and self.test.bound > 1:
            return f"Warning: {self.flag} cannot fail, as the figure is at most 1. Write 5% as 0.05."
        return None


def _label_of(text: str) -> Label:
    """A class may stand in quotes, as it would in Python."""
    bare = text[1:-1] if len(text) > 2 and text[0] == text[-1] == "'" else text
    label = label_of(bare)
    return text if label is None else label


def _names(figures: Figures) -> Iterator[str]:
    for name, value in figures.items():
        by_class = "[CLASS]" * isinstance(value, dict)
        if name.endswith("_interval"):
            yield from (f"{name.removesuffix('_interval')}{by_class}.{end}" for end in _ENDS)
        else:
            yield name + by_class
