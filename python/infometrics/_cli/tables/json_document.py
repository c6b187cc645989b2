"""JSON that is not one object a line. It is rewritten once as JSON Lines, in a temporary file."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import IO

from ..errors import InputError
from ..files import Source
from ..temporary import scratch_file
from . import text
from .json_lines import KEY_DECODER, JsonLines
from .json_tables import table_in

# The same short row over and over compresses 400 times, and only rows without content do better.
_MOST_INFLATION = 500
_GAP = re.compile(r"[\s\ufeff]*")
_LINE_BREAK = re.compile(r"[\r\n]\s*")


def open_json(source: Source, encoding: str | None, wanted: Collection[str]) -> JsonLines:
    with source.open() as content:
        while source.is_gzip and content.read(1 << 20):
            source.check_inflation(content.tell(), _MOST_INFLATION, 1 << 20)
    with text.open_text(source, encoding) as stream:
        values, table = _Values(source, stream), None
        first = values.take() if values.peek() == "{" else ""
        if first and not values.peek():
            table = table_in(source, first, wanted)
        if source.part is not None and not table:
            raise InputError(f"{source.name}: no such key, as the file is not one object with tables in it")
        is_one_a_line = "\n" not in first and values.peek() != "[" and (not first or values.is_at_line_start)
        if is_one_a_line and not table:
            return JsonLines(source, encoding, wanted, source)
        lines = Source(source.name, scratch_file())
        with lines.path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as copy:
            rows = table.texts() if table else chain([first] if first else [], values.rows())
            copy.writelines(f"{_LINE_BREAK.sub('', row)}\n" for row in rows)
    file = JsonDocument(source, None, wanted, lines)
    if table:
        file.class_names, file.has_more_than_the_table = table.classes(), table.has_neighbours
        file.notes += [f"{source.name}: the rows are taken from {table.choice!r}."] if table.choice else []
    return file


class JsonDocument(JsonLines):
    position_word = "row"


class _Values:
    """Takes one JSON value after another from a file, each as its text."""

    def __init__(self, source: Source, stream: IO[str]) -> None:
        self._source, self._stream = source, stream
        self._buffer, self._at, self._line = "", 0, 1
        self.is_at_line_start = False

    def rows(self) -> Iterator[str]:
        """The objects that follow, and the items of the arrays that follow."""
        while self.peek():
            if not self._skip("["):
                yield self.take()
                continue
            while not self._skip("]"):
                yield self.take()
                if not self._skip(",") and self.peek() != "]":
                    raise self._invalid(self._at, "Expecting ',' or ']'")

    def _skip(self, mark: str) -> bool:
        is_there = self.peek() == mark
        self._at += is_there
        return is_there

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end."""
        while gap := _GAP.match(self._buffer, self._at):
            self._at, self.is_at_line_start = gap.end(), self.is_at_line_start or "\n" in gap[0]
            if self._at < len(self._buffer) or not self._extend():
                break
        return self._buffer[self._at : self._at + 1]

    def take(self) -> str:
        while True:
            try:
                start, self._at = self._at, KEY_DECODER.raw_decode(self._buffer, self._at)[1]
                return self._buffer[start : self._at]
            except json.JSONDecodeError as error:
                # More text can mend only an open string, or a fault in the last few characters.
                may_be_cut = error.msg.startswith("Unterminated") or len(self._buffer) - error.pos < 10
                if not (may_be_cut and self._extend()):
                    raise self._invalid(error.pos, error.msg) from None
            except RecursionError:
                raise self._invalid(self._at, "nested too deeply") from None

    def _extend(self) -> bool:
        if (unread := len(self._buffer) - self._at) >= text.LONGEST_RECORD:
            raise InputError(
                f"{self._source.name}: a JSON object is longer than {text.LONGEST_RECORD:,} characters. "
                "Write the rows as JSON Lines or as a bare array, which may have any size. "
                "If they are the array under KEY, this does it: jq -c '.KEY[]'"
            )
        if more := self._stream.read(
            min(max(text.BLOCK_CHARACTERS, 3 * unread), text.LONGEST_RECORD - unread)
        ):
            self._line += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
            self._source.check_inflation(len(self._buffer))
        return bool(more)

    def _invalid(self, at: int, reason: str) -> InputError:
        line = self._line + self._buffer.count("\n", 0, at)
        return InputError(f"{self._source.name}, line {line}: the JSON is truncated or not valid ({reason})")
