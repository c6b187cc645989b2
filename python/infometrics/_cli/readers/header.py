"""The header of a CSV file, perhaps below a title, and the separator that goes with it."""

import csv
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .. import names

SEARCH_LINES = 50
_SEPARATORS = ",;\t|"


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


class _Evidence(NamedTuple):
    """Compared in this order."""

    known_names: int
    is_as_wide_as_next: bool
    words: int


def find_header(lines: Sequence[str], wanted: Collection[str]) -> Header | None:
    """The first line that heads a table with a column of true classes, or else the likeliest one."""
    wanted_names = set(map(names.fold, wanted))
    truth_names = names.TRUE | names.PROBABLY_TRUE | wanted_names
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    best, best_evidence = None, None
    for (number, line), (_, next_line) in zip(filled, [*filled[1:], *filled[-1:]], strict=True):
        readings = [
            (_weigh(fields, _split(next_line, separator), wanted_names), Header(number, separator, fields))
            for separator in _SEPARATORS
            if len(fields := _split(line, separator)) > 1
        ]
        if not readings:
            continue
        evidence, header = max(readings, key=lambda reading: reading[0])
        folded = set(map(names.fold, header.names)) - {""}
        if (
            folded & truth_names
            and len(folded) > 1
            and evidence.known_names + evidence.is_as_wide_as_next > 1
        ):
            return header
        # Words alone do not count here: a row of data may well have more of them than its header.
        if best_evidence is None or evidence.known_names > best_evidence.known_names:
            best, best_evidence = header, evidence
    return best


def _split(line: str, separator: str) -> list[str]:
    # numpy.savetxt writes its header as a comment.
    reader = csv.reader([line.removeprefix("# ")], delimiter=separator, skipinitialspace=True)
    try:
        return [field.strip() for field in next(reader, [])]
    except csv.Error:
        return []


def _weigh(fields: list[str], next_fields: list[str], wanted_names: set[str]) -> _Evidence:
    words = {names.fold(field) for field in fields if re.search(r"[^\W\d]", field)}
    known = words & (names.USUAL | wanted_names)
    # "true" on its own is a value in a table of booleans.
    return _Evidence(len(known) * (known != {"true"}), len(fields) == len(next_fields), len(words))
