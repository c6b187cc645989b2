"""JSON that is not one object a line. It is rewritten once as JSON Lines, in a temporary file."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack

from ..errors import InputError
from ..files import Source, scratch_file
from . import text as text_files
from .json_lines import JsonLines, ends_early
from .json_tables import Wrapper

_PIECE = 1 << 20
_SPACE = re.compile(r"[\s\ufeff]*")
_LINE_BREAK = re.compile(r"\n\s*")
# Only where a value ends is of interest.
_SKIPPER = json.JSONDecoder(parse_int=len, parse_float=len, strict=False)


def open_json(source: Source, encoding: str | None, wanted: Collection[str], cleanup: ExitStack) -> JsonLines:
    notes: list[str] = []
    with text_files.open_text(source, encoding, notes.append) as text:
        values = _Values(source.name, text)
        rows, wrapper = values.rows(), None
        if values.peek() == "{":
            first = values.take()
            if values.peek():
                is_lines = "\n" not in first and values.is_at_line_start
                rows = _starting_with(first, rows)
            else:
                wrapper = Wrapper.of(source, first, wanted)
                is_lines = wrapper is None and "\n" not in first
                rows = wrapper.rows if wrapper else iter([_LINE_BREAK.sub("", first)])
        else:
            is_lines = values.peek() != "["
        if source.part is not None and wrapper is None:
            raise InputError(
                f"{source.name}: no such key, since the file is not one object with tables in it"
            )
        if is_lines:
            return JsonLines(source, encoding, wanted)
        lines = Source(source.name, scratch_file(cleanup))
        with lines.path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as copy:
            copy.writelines(f"{row}\n" for row in rows)
    document = JsonDocument(source, lines, wanted)
    if wrapper:
        document.envelope, document.class_names = wrapper.envelope, wrapper.class_names
        notes += wrapper.notes
    for note in notes:
        document.note(note)
    return document


def _starting_with(first: str, rows: Iterator[str]) -> Iterator[str]:
    yield _LINE_BREAK.sub("", first)
    yield from rows


class JsonDocument(JsonLines):
    position_word = "row"
    # The JSON text before and after the array of rows.
    envelope = ("", "")

    def __init__(self, source: Source, lines: Source, wanted: Collection[str]) -> None:
        self._lines = lines
        super().__init__(source, "utf-8", wanted)

    def _open(self) -> AbstractContextManager[text_files.Text]:
        return text_files.open_text(self._lines, "utf-8", self.note)


class _Values:
    """Takes one JSON value after another from a file, each as its text."""

    def __init__(self, name: str, text: text_files.Text) -> None:
        self._name = name
        self._read = text.piece
        self._buffer, self._at, self._line = "", 0, 1
        self.is_at_line_start = True

    def rows(self) -> Iterator[str]:
        """The objects that follow, and the items of the arrays that follow, each on one line."""
        while mark := self.peek():
            if mark != "[":
                yield _LINE_BREAK.sub("", self.take())
                continue
            self._at += 1
            while self.peek() != "]":
                yield _LINE_BREAK.sub("", self.take())
                if (mark := self.peek()) not in (",", "]"):
                    raise self._invalid(self._at, "Expecting ',' or ']'", is_cut=not mark)
                self._at += mark == ","
            self._at += 1

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._at)
            assert space is not None
            self.is_at_line_start |= "\n" in space[0]
            self._at = space.end()
            if self._at < len(self._buffer) or not self._extend(_PIECE):
                return self._buffer[self._at : self._at + 1]

    def take(self) -> str:
        while True:
            try:
                _, end = _SKIPPER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                is_cut, size = ends_early(error), len(self._buffer) - self._at
                if is_cut and size >= text_files.LONGEST_RECORD:
                    raise self._too_long() from None
                place = error.pos - self._at
                if not (
                    is_cut and self._extend(min(max(_PIECE, 7 * size), text_files.LONGEST_RECORD - size))
                ):
                    raise self._invalid(self._at + place, error.msg, is_cut=is_cut) from None
            except RecursionError:
                raise InputError(f"{self._name}: the JSON is nested too deeply") from None
            else:
                value, self._at, self.is_at_line_start = self._buffer[self._at : end], end, False
                return value

    def _extend(self, characters: int) -> bool:
        if more := self._read(characters):
            self._line += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _invalid(self, at: int, reason: str, *, is_cut: bool) -> InputError:
        line = self._line + self._buffer.count("\n", 0, at)
        hint = ". Is the file truncated?" * is_cut
        return InputError(f"{self._name}, line {line}: not valid JSON ({reason}){hint}")

    def _too_long(self) -> InputError:
        return InputError(
            f"{self._name}: a JSON object is longer than {text_files.LONGEST_RECORD:,} characters. "
            "Write the rows as JSON Lines or as a bare array, which may have any size. "
            "If they are the array under KEY, this does it: jq -c '.KEY[]'"
        )
