"""The header of a table, perhaps below a title, and in a CSV file the separator that goes with it."""

import csv
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .. import names
from ..errors import InputError, listed, quoted
from ..files import Source
from . import log_file

SEARCH_LINES = 50
_SEPARATORS = ",;\t|"


class Header(NamedTuple):
    line: int
    last_line: int
    separator: str
    names: list[str]
    # Whether each row starts with a field that has no name, as R's `write.table` writes it.
    has_row_names: bool = False


class Evidence(NamedTuple):
    """That a row is the header. Compared in this order."""

    known_names: int
    is_as_wide_as_next: bool
    words: int
    has_truth: bool


def weigh(fields: Sequence[str], is_as_wide_as_next: bool, wanted: Collection[str]) -> Evidence:
    wanted_names = set(map(names.fold, wanted))
    folded = set(map(names.fold, set(fields))) - {""}
    words = {name for name in folded if re.search(r"[^\W\d]", name)}
    known = words & (names.USUAL | wanted_names)
    # "true" on its own is a value in a table of booleans.
    count = len(known) * (known != {"true"}) or int(any(map(names.split_score_name, fields[-50:])))
    has_truth = len(folded) > 1 and bool(folded & (names.TRUE | names.PROBABLY_TRUE | wanted_names))
    return Evidence(count, is_as_wide_as_next, len(words), has_truth and count + is_as_wide_as_next > 1)


def likeliest(rows: Iterable[tuple[Evidence, Header]]) -> tuple[Evidence, Header] | None:
    """The first row that heads a table with a column of true classes, or else the likeliest one."""
    best = None
    for row in rows:
        if row[0].has_truth:
            return row
        # Words alone do not count here: a row of data may well have more of them than its header.
        if best is None or (row[0].known_names and row[0][:2] > best[0][:2]):
            best = row
    return best


def choose_table(source: Source, word: str, tables: Mapping[str, Evidence | None]) -> str:
    """Which of a file's sheets or keys holds the log. Without evidence, a table is read only if named."""
    if source.part is not None:
        if source.part not in tables:
            raise InputError(f"{source.name}: no such {word}. There are tables in {listed(tables)}")
        return source.part
    ranks = {name: (e.has_truth, e.known_names > 1, e.known_names > 0) for name, e in tables.items() if e}
    highest = max(ranks.values(), default=None)
    best = [name for name, rank in ranks.items() if rank == highest] or list(tables)
    if len(best) > 1:
        raise InputError(
            f"{source.name}: the {word}s {listed(best)} could each hold the log. Name one, or several to "
            f"score them together, as in {shlex.quote(f'{source.name}#{best[0]}')}"
        )
    return best[0]


def column_names(stored: Sequence[str]) -> list[str]:
    return [name or f"column {i + 1}" for i, name in enumerate(stored)]


def first_places(header: Sequence[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, name in enumerate(header):
        places.setdefault(name, place)
    return places


def check_unique(file_name: str, header: Sequence[str], used: Iterable[str]) -> None:
    copies = Counter(header)
    for column in used:
        if copies[column] > 1:
            raise InputError(f"{file_name}: {copies[column]} columns are named {quoted(column)}")


def find_header(file_name: str, lines: Sequence[str], wanted: Collection[str]) -> Header:
    best = likeliest(_readings(lines, _SEPARATORS, wanted))
    if best is None or not best[0].known_names:
        log_file.check_width(file_name, max(_width(line, mark) for line in lines for mark in _SEPARATORS))
    if best is None or not best[0].has_truth:
        # Every title has spaces, so they separate only names that are known, above rows that fit.
        spaced = likeliest(row for row in _readings(lines, " ", wanted) if _heads_a_table(lines, *row))
        if spaced and (best is None or _outranks(spaced, best)):
            best = spaced
    if (best is None or not best[0].words) and (alone := _one_column(lines, wanted)):
        return alone
    if best is None:
        log_file.check_width(file_name, max(_width(line, " ") for line in lines))
        raise InputError(
            f"{file_name}: found no header with commas, semicolons, tabs, bars or single spaces "
            "between its names"
        )
    return best[1]._replace(has_row_names=_has_row_names(lines, best[1]))


def _readings(
    lines: Sequence[str], separators: str, wanted: Collection[str]
) -> Iterator[tuple[Evidence, Header]]:
    """The likeliest reading of each line that has several fields."""
    for start in range(len(lines)):
        readings = []
        for separator in separators:
            fields, end = _record(lines, start, separator)
            if len(fields) > 1:
                below = next(_rows(lines, end, separator), fields)
                header = Header(start + 1, end, separator, fields)
                fits = len(below) == len(fields) or (
                    len(below) == len(fields) + 1 and _has_row_names(lines, header)
                )
                readings.append((weigh(fields, fits, wanted), header))
        if readings:
            yield max(readings, key=lambda reading: reading[0])


def _outranks(spaced: tuple[Evidence, Header], other: tuple[Evidence, Header]) -> bool:
    """A line of prose below a header that fits its rows is no header, whatever its words."""
    is_in_table = other[1].line < spaced[1].line and other[0].is_as_wide_as_next
    return spaced[0].known_names > other[0].known_names and not is_in_table


def _heads_a_table(lines: Sequence[str], evidence: Evidence, header: Header) -> bool:
    has_rows = any(line.strip() for line in lines[header.last_line :])
    return bool(evidence.known_names and evidence.is_as_wide_as_next and has_rows)


def _one_column(lines: Sequence[str], wanted: Collection[str]) -> Header | None:
    """A log that awaits its decisions may hold nothing but scores."""
    start = next((at for at, line in enumerate(lines) if line.strip()), 0)
    fields, end = _record(lines, start, ",")
    if len(fields) != 1 or not weigh(fields, True, wanted).known_names:
        return None
    unused = (mark for mark in _SEPARATORS if all(_width(line, mark) == 1 for line in lines))
    return Header(start + 1, end, next(unused, ","), fields)


def _has_row_names(lines: Sequence[str], header: Header) -> bool:
    """Row names are distinct and no fractions. An empty last field would be a separator to spare."""
    first_fields, has_last_field = [], False
    for row in _rows(lines, header.last_line, header.separator):
        if len(row) != len(header.names) + 1:
            break
        first_fields.append(row[0])
        has_last_field |= bool(row[-1])
    has_fraction = any(re.fullmatch(r"-?0[.,]\d+|", field) for field in first_fields)
    return has_last_field and not has_fraction and len(set(first_fields)) == len(first_fields) > 1


def _rows(lines: Sequence[str], start: int, separator: str) -> Iterator[list[str]]:
    while start < len(lines):
        is_filled = bool(lines[start].strip())
        fields, start = _record(lines, start, separator)
        if is_filled:
            yield fields


def _width(line: str, separator: str) -> int:
    return re.sub(r'"[^"]*"', "", line).count(separator) + 1


def _record(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int]:
    """The fields of the record that starts on a line, and the index of the line after it."""
    # numpy.savetxt writes its header as a comment.
    first = lines[start].removeprefix("# ")
    # A line break inside quotes continues the record, but only if they close where a field ends.
    standard, escaped = ([first, *lines[start + 1 :]], True, None), ([first], True, "\\")
    attempts = [standard, escaped, ([first], False, None)]
    if separator == " " and '\\"' in first:
        attempts.insert(0, escaped)
    for source, strict, escape in attempts:
        reader = csv.reader(
            (line if _width(line, separator) <= log_file.MOST_COLUMNS else "" for line in source),
            delimiter=separator,
            skipinitialspace=separator != " ",
            strict=strict,
            escapechar=escape,
        )
        try:
            return [field.strip() for field in next(reader, [])], start + reader.line_num
        except csv.Error:
            continue
    return [], start + 1
