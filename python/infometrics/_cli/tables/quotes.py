"""Cuts CSV into blocks of whole records, whose quotes polars cannot misread.

A quote opens a field only at the field's start, and only if another closes it at the field's end. Any other
quote is text, as in `5" disk`. A block that has both kinds is rewritten with every quote in its proper place.
"""

import csv
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from . import text as text_files
from .log_file import LogFile
from .records import find_records

_QUOTE, _NEWLINE = b'"\n'
_NUMBER = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?")
_GAPS = {"", "na", "n/a", "nan", "null", "none"}


class Block(NamedTuple):
    data: bytes
    # Whether its quotes enclose fields. If not, they are text.
    quoting: bool
    # Whether the file ends here without a line end, which `data` has been given.
    lacks_line_end: bool


def _are_numbers(fields: Iterable[str]) -> list[bool]:
    """For each field that is no gap."""
    return [bool(_NUMBER.fullmatch(field)) for field in map(str.strip, fields) if field.lower() not in _GAPS]


class Blocks:
    def __init__(self, file: LogFile, text: text_files.Text, separator: str, width: int) -> None:
        self._file, self._text, self._separator, self._width = file, text, separator, width
        self._unfinished = b""
        self._kinds_noted: set[str] = set()
        mark = re.escape(separator).encode()
        pad = b"" if separator == " " else b" *+"
        self._opening = re.compile(rb'[%b\n]%b"' % (mark, pad))
        end = rb"(?=[%b\n])" % mark
        proper = rb'%b(?P<proper>"(?:[^"]++|"")*+")%b%b' % (pad, pad, end)
        escaped = rb'"(?P<escaped>(?:[^"\\\n]++|\\.)*+)"%b' % end
        unclosed = rb'(?P<open>%b"(?=(?:[^"]++|"")*+\Z))[^%b\n]*+' % (pad, mark)
        stray = rb'[^%b\n"]*+"[^%b\n]*+' % (mark, mark)
        # Between spaces, the standard would end R's "12\" pizza" after the backslash.
        closed = [escaped, proper] if separator == " " else [proper, escaped]
        self._field = re.compile(rb"(?<![^%b\n])(?:%b)" % (mark, b"|".join([*closed, unclosed, stray])))

    def read(self, characters: int, line: int) -> Block | None:
        """The next block, which starts on `line`."""
        while True:
            more = self._text.block(max(characters, len(self._unfinished)))
            data, self._unfinished = self._unfinished + more, b""
            if not data:
                return None
            if lacks_line_end := not data.endswith(b"\n"):
                data += b"\n"
                # Many programs end a file so, but a cut inside the last field looks the same.
                self._file.note(
                    f"{self._file.name} has no line end after its last row: check that it is complete."
                )
            if _QUOTE not in data or not self._opening.search(b"\n" + data):
                return Block(data, False, lacks_line_end)
            proper, rest = (data, b"") if self._is_proper(data) else self._rewritten(data)
            if rest or proper.count(b'"') % 2:
                whole = int(find_records(proper, self._separator, True).lengths.sum())
                if lacks_line_end or not more or (not whole and len(data) > text_files.LONGEST_RECORD):
                    proper = self._never_closed(data, line + proper.count(b"\n", 0, whole), lacks_line_end)
                else:
                    proper, self._unfinished = proper[:whole], proper[whole:] + rest
            if proper:
                return Block(self._with_swallowed_rows(proper, line), True, lacks_line_end)

    def _is_proper(self, data: bytes) -> bool:
        padded = np.frombuffer(b"\n" + data, np.uint8)
        quotes = np.flatnonzero(padded == _QUOTE)
        edges = [_QUOTE, _NEWLINE, ord(self._separator)]
        before, after = padded[quotes[::2] - 1], padded[quotes[1::2] + 1]
        return bool(np.isin(before, edges).all() and np.isin(after, edges).all())

    def _rewritten(self, data: bytes, *, is_whole: bool = False) -> tuple[bytes, bytes]:
        """With proper quotes, up to a field that later text may yet close; and the rest from there."""
        pieces, done = [], 0
        for field in self._field.finditer(data):
            pieces.append(data[done : field.start()])
            if field["open"] and not is_whole:
                return b"".join(pieces), data[field.start() :]
            done = field.end()
            # R and Spark write a quote inside quotes with a backslash.
            text = field[0] if field["escaped"] is None else field["escaped"].replace(b'\\"', b'"')
            pieces.append(field["proper"] or b'"%b"' % text.replace(b'"', b'""'))
        return b"".join([*pieces, data[done:]]), b""

    def _never_closed(self, data: bytes, line: int, lacks_line_end: bool) -> bytes:
        """The quote is text if that leaves whole rows, and the file's end may not be inside its field."""
        proper, _ = self._rewritten(data, is_whole=True)
        records = find_records(proper, self._separator, True)
        is_ragged = ((records.field_counts != self._width) & ~records.blank).any()
        last_field = data[max(data.rfind(self._separator.encode()), data.rfind(b"\n", 0, -1)) + 1 :]
        if is_ragged or (lacks_line_end and last_field.startswith(b'"') and last_field.count(b'"') % 2):
            hint = "Is the file truncated?" if lacks_line_end else "Close it, or take it out."
            raise InputError(f"{self._file.name}, line {line}: a quote is never closed. {hint}")
        self._note(line, "a quote is never closed, and was read as text.")
        return proper

    def _with_swallowed_rows(self, data: bytes, line: int) -> bytes:
        """Two stray quotes can enclose the rows between them, and still make a record of the right width."""
        array = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(array == _NEWLINE)
        is_inside = np.searchsorted(np.flatnonzero(array == _QUOTE), ends) % 2 == 1
        if self._width < 2 or not is_inside.any():
            return data
        starts = np.concatenate(([0], ends + 1))
        separators = np.diff(np.searchsorted(np.flatnonzero(array == ord(self._separator)), starts))
        is_wide = separators >= self._width - 1
        last_lines = np.flatnonzero(~is_inside)
        first_lines = np.concatenate(([0], last_lines[:-1] + 1))
        suspects = np.add.reduceat(is_wide, first_lines, dtype=np.int64) > 1
        pieces, done = [], 0
        for first, last in zip(first_lines[suspects], last_lines[suspects], strict=True):
            start, end = starts[first], starts[last + 1]
            if rows := self._as_rows(data[start:end], line + first, line + last):
                pieces += [data[done:start], rows]
                done = end
        return b"".join([*pieces, data[done:]])

    def _as_rows(self, record: bytes, first: int, last: int) -> bytes | None:
        """A record's lines as rows of their own, if they have the header's width and look like rows."""
        lines = [self._rewritten(line, is_whole=True)[0] for line in record.splitlines(keepends=True)]
        try:
            rows = list(filter(None, csv.reader(map(bytes.decode, lines), delimiter=self._separator)))
        except csv.Error:
            return None
        fitting = [row for row in rows if len(row) == self._width]
        if len(fitting) < max(2, len(rows) / 2):
            return None
        numbers = [_are_numbers(column) for column in zip(*fitting, strict=True)]
        has_numbers = any(len(found) > 1 and all(found) for found in numbers)
        is_ragged = find_records(record, self._separator, True).field_counts[0] != self._width
        if not (has_numbers or is_ragged) and any(any(found) and not all(found) for found in numbers):
            return None  # Prose with commas, where the row has a number.
        # Text seldom holds tabs, and many programs that write TSV never quote.
        if len(fitting) == len(rows) and (has_numbers or is_ragged or self._separator == "\t"):
            self._note(first, f"a quote that would swallow the rows up to line {last} was read as text.")
            return b"".join(lines)
        self._note(
            first,
            f"a quote makes one row of the lines up to {last}, though they look like rows. "
            "If they are, take the quote out.",
        )
        return None

    def _note(self, line: int, what: str) -> None:
        """Only the first of each kind."""
        if (kind := re.sub(r"\d+", "", what)) not in self._kinds_noted:
            self._kinds_noted.add(kind)
            self._file.note(f"{self._file.name}, line {line}: {what}")
