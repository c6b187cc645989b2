"""The cells of an `.xlsx` workbook, streamed by openpyxl within limits."""

import re
import zipfile
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any
from xml.etree.ElementTree import iterparse

from ..errors import InputError
from ..files import Source
from ..temporary import this_run
from .log_file import reading

MOST_ROWS = 1 << 20
# Every part but the sheets is loaded whole.
_MOST_LOADED = 256 << 20
# A cell can repeat a long text, or leave thousands empty, in a few bytes.
_MOST_EXPANSION, _ALWAYS_EXPANDED = 200, 64 << 20
# The value of a formula that no spreadsheet program has computed.
NO_RESULT = object()


class CellError(str):
    """Such as #N/A."""


class Sheets:
    def __init__(self, source: Source) -> None:
        self._source = source
        with reading(source.name, "workbook"), zipfile.ZipFile(source.path) as archive:
            # zipfile reads no more of a part than its stated size.
            sizes = {part.filename: part.file_size for part in archive.infolist()}
            source.check_inflation(size := sum(sizes.values()), always_allowed=2 << 20)
            loaded = (sizes[name] for name in sizes if not re.match("xl/(worksheets|media)/", name))
            if sum(loaded) > _MOST_LOADED:
                raise InputError(f"{source.name} holds too much to read as a workbook. Save the sheet as CSV")
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"the checksum of {damaged} is wrong")
            self._asks_to_compute = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
            self._most_cells, self._reader = max(_ALWAYS_EXPANDED, _MOST_EXPANSION * size), self._load(False)
        self.book = self._reader.wb

    def _load(self, data_only: bool) -> Any:
        from openpyxl.cell.text import Text  # Only now: openpyxl takes as long to load as a short run takes.
        from openpyxl.reader.excel import ExcelReader
        from openpyxl.xml.constants import SHARED_STRINGS

        def read_strings() -> None:
            """openpyxl's own drops each `x005F_`, after which text cannot be told from an escape."""
            part = reader.package.find(SHARED_STRINGS)
            for _, node in iterparse(reader.archive.open(part.PartName[1:])) if part else ():
                if node.tag.endswith("}si"):
                    reader.shared_strings.append(Text.from_tree(node).content)
                    node.clear()

        # Given a path, openpyxl would go by the file's name.
        file = this_run.enter_context(self._source.path.open("rb"))
        reader = ExcelReader(file, read_only=True, data_only=data_only, keep_links=False)
        reader.read_strings = read_strings
        reader.read()
        return reader

    @cached_property
    def _results(self) -> Any:
        """openpyxl gives either the formulas or their stored results."""
        return self._load(data_only=True).wb

    def has_hidden_columns(self, name: str, width: int) -> bool:
        part = next(link.target for sheet, link in self._reader.parser.find_sheets() if sheet.name == name)
        for _, node in iterparse(self._reader.archive.open(part), ["start"]):
            if node.get("hidden") in ("1", "true") and node.tag.endswith("}col"):
                return int(node.get("min", 1)) <= width
            if node.tag.endswith("}sheetData"):
                break
        return False

    def rows(self, name: str) -> Iterator[tuple[int, list[Any]]]:
        """The rows that hold something, without their empty last cells, and the number of each."""
        results, results_read, size = None, 0, 0
        for number, row in enumerate(self._stored_rows(self.book, name), 1):
            size += 8 * len(row) + sum(len(cell.value) for cell in row if isinstance(cell.value, str))
            if number > MOST_ROWS or size > self._most_cells:
                raise InputError(f"{self._source.name}: the sheet's cells expand too far. Save it as CSV")
            filled = [cell for cell in row if cell.value is not None]
            if any(cell.data_type == "f" for cell in filled):
                results = results or self._stored_rows(self._results, name)
                row, results_read = next(islice(results, number - results_read - 1, None)), number
            if filled:
                values = [None] * filled[-1].column
                for cell in filled:
                    values[cell.column - 1] = self._value(row[cell.column - 1], cell.data_type == "f")
                yield number, values

    def _value(self, cell: Any, is_formula: bool) -> Any:
        value = cell.value
        # Libraries that write formulas store no result, or 0 and a request to compute them on opening.
        if is_formula and cell.data_type == "n" and (value is None or (value == 0 and self._asks_to_compute)):
            return NO_RESULT
        if isinstance(value, str) and "_x" in value:
            value = re.sub("_x([0-9A-Fa-f]{4})_", lambda escape: chr(int(escape[1], 16)), value)
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return CellError(value) if cell.data_type == "e" and value else value

    def _stored_rows(self, book: Any, name: str) -> Iterator[Any]:
        book[name].reset_dimensions()  # Some programs state too few rows, and openpyxl would stop there.
        rows = book[name].iter_rows()
        while True:
            with reading(self._source.name, "workbook"):
                batch = list(islice(rows, 64))
            if not batch:
                return
            yield from batch
