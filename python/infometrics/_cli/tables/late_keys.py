"""Notices the keys of JSON Lines that first come after the sample, without parsing whole lines."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import names

Keys = tuple[str, ...]

_STRING = r'"(?:[^"\\\n]|\\.)*"'
# Past these, only usual names are followed up: the keys are then data, such as ids or tokens.
_MOST_NAMES = 300
_MOST_SUSPECTS = 200


def nested_keys(record: dict[str, Any], above: Keys = ()) -> Iterator[Keys]:
    for key, value in record.items():
        yield (*above, key)
        if isinstance(value, dict) and len(above) < 4:
            yield from nested_keys(value, (*above, key))


def _is_usual(name: str) -> bool:
    return names.is_one_of(name, names.USUAL)


class LateKeys:
    """A new spelling shows in the text. A usual name that the text has elsewhere must be parsed for."""

    def __init__(
        self,
        columns: Iterable[Keys],
        load: Callable[[str, int], dict[str, Any]],
        found: dict[str, int],
    ) -> None:
        self._paths = set(columns)
        self._load, self._found = load, found
        self._spellings: set[str] = set()
        self._usual: set[str] = set()
        # Keys of the sample that cannot be late under a usual name. A wide log has them in every line.
        self._plain = {f"{json.dumps(path[-1])}:" for path in self._paths if not _is_usual(path[-1])}

    def scan(self, lines: pl.Series, positions: NDArray[np.int64], used: Collection[Keys]) -> dict[str, Keys]:
        """Records the keys with a new spelling, and gives the columns that the caller must parse for."""
        if not self._spellings:
            self._follow_up(lines.head(1), positions)
        known = "".join(rf"|{pl.escape_regex(spelling)}\s*:" for spelling in sorted(self._spellings))
        is_known = lines.str.contains(rf'^(?:[^"]|{_STRING}\s*[,\]}}]{known})*$')
        if not is_known.all():
            self._follow_up(lines.filter(~is_known), positions[~is_known.to_numpy()])
        return self._suspects(set(used))

    def _follow_up(self, lines: pl.Series, positions: NDArray[np.int64]) -> None:
        # Values are matched too, so that a key is never looked for from a closing quote on.
        tokens = lines.str.join("\n").str.extract_all(rf"{_STRING}[ \t]*:?|\n")[0]
        keys = pl.DataFrame({"row": (tokens == "\n").cum_sum(), "text": tokens})
        keys = keys.filter(tokens.str.ends_with(":"))
        rows = set()
        for row, text in keys.unique("text", keep="first", maintain_order=True).iter_rows():
            if text in self._plain and len(self._spellings) >= _MOST_NAMES:
                continue
            spelling, name = text[:-1].rstrip(), ""
            with suppress(ValueError):
                name = json.loads(spelling)
            is_usual = _is_usual(name)
            if spelling not in self._spellings and (is_usual or len(self._spellings) < _MOST_NAMES):
                rows.add(row)
                if len(self._spellings) < 2 * _MOST_NAMES and len(spelling) < 100:
                    self._spellings.add(spelling)
                if is_usual:
                    self._usual.add(name)
        for row in sorted(rows):
            for path in nested_keys(self._load(lines[row], positions[row])):
                if path not in self._paths and (len(self._found) < _MOST_NAMES or _is_usual(path[-1])):
                    self._paths.add(path)
                    self._found.setdefault(".".join(path), int(positions[row]))

    def _suspects(self, used: set[Keys]) -> dict[str, Keys]:
        """Each usual name in each object that lacks it so far, unless that object is read whole."""
        objects = sorted({(), *(path[:-1] for path in self._paths)}, key=lambda path: (len(path), path))
        paths = [
            (*above, name)
            for above in objects[:_MOST_SUSPECTS]
            if not any(above[:depth] in used for depth in range(1, len(above) + 1))
            for name in sorted(self._usual)
            if (*above, name) not in self._paths
        ]
        return {".".join(path): path for path in paths[:_MOST_SUSPECTS]}
