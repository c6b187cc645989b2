"""Finding a file's columns by their names."""

import re
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from ..labels import Spellings
from ..tables import LogFile

_SPELLINGS: WeakKeyDictionary[LogFile, Spellings] = WeakKeyDictionary()


def find_column(file: LogFile, name: str) -> str | None:
    """The column of that name, or the only one that differs from it by case or word marks alone."""
    if file not in _SPELLINGS:
        _SPELLINGS[file] = Spellings(file.columns)
    found = _SPELLINGS[file].find(name)
    return None if found is None else str(found)


def match_glob(pattern: str, columns: Iterable[str]) -> dict[str, str]:
    """The columns that match, each with the part that `*` stands for."""
    before, _, after = pattern.partition("*")
    columns = list(columns)
    exact = f"{re.escape(before)}(.+){re.escape(after)}"
    loose = "(?i)" + re.sub(r"\\[ .-]|_", "[ _.-]", f"{re.escape(before)}\0{re.escape(after)}").replace(
        "\0", "(.+)"
    )
    for expression in (exact, loose):
        matches = (re.fullmatch(expression, column, re.DOTALL) for column in columns)
        if found := {match[0]: match[1] for match in matches if match}:
            return found
    return {}
