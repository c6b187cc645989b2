"""The cells of an `.xlsx` workbook, streamed by openpyxl within limits."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from ..errors import InputError
from ..files import Source

MOST_ROWS = 1 << 20
# Real workbooks inflate about tenfold.
_MOST_INFLATION, _ALWAYS_INFLATED = 100, 2 << 20
# Every part but the sheets is loaded whole.
_MOST_LOADED = 256 << 20


class Cell(NamedTuple):
    value: Any = None
    number_format: str | None = None
    # Such as #N/A.
    is_error: bool = False
    # A formula that no spreadsheet program has computed.
    lacks_result: bool = False


EMPTY = Cell()


@contextmanager
def open_sheets(source: Source) -> Iterator["Sheets"]:
    with ExitStack() as cleanup:
        yield Sheets(source, cleanup)


class Sheets:
    def __init__(self, source: Source, cleanup: ExitStack) -> None:
        self._source, self._cleanup = source, cleanup
        with self._reading(), zipfile.ZipFile(source.path) as archive:
            self.inflated_size = self._checked_size(archive)
            self._asks_to_compute = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
        self._book = self._load(data_only=False)
        self.count = len(self._book.sheetnames)
        # Whether each sheet is visible.
        self.names = {sheet.title: sheet.sheet_state == "visible" for sheet in self._book.worksheets}
        self.stated_rows = {sheet.title: sheet.max_row or MOST_ROWS for sheet in self._book.worksheets}

    def _checked_size(self, archive: zipfile.ZipFile) -> int:
        """zipfile reads no more of a part than its stated size."""
        parts = archive.infolist()
        size = sum(part.file_size for part in parts)
        loaded = sum(p.file_size for p in parts if not p.filename.startswith(("xl/worksheets/", "xl/media/")))
        if (
            size > max(_ALWAYS_INFLATED, _MOST_INFLATION * self._source.path.stat().st_size)
            or loaded > _MOST_LOADED
        ):
            raise InputError(
                f"{self._source.name} inflates to {size:,} bytes, which is too much to read as a workbook. "
                "Save the sheet as CSV"
            )
        return size

    def _load(self, *, data_only: bool) -> Any:
        import openpyxl  # Only now: it takes as long to load as a short run takes.

        # Given a path, openpyxl would go by the file's name.
        file = self._cleanup.enter_context(self._source.path.open("rb"))
        with self._reading():
            return openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)

    @cached_property
    def _results(self) -> Any:
        """openpyxl gives either the formulas or their stored results."""
        return self._load(data_only=True)

    def rows(self, name: str) -> Iterator[tuple[int, list[Cell]]]:
        """The rows that hold something, without their empty last cells, and the number of each."""
        results, results_read = None, 0
        for number, row in enumerate(self._stored_rows(self._book, name), 1):
            if number > MOST_ROWS:
                raise InputError(f"{self._source.name}: a sheet has more than {MOST_ROWS:,} rows")
            filled = [cell for cell in row if cell.value is not None]
            if any(cell.data_type == "f" for cell in filled):
                results = results or self._stored_rows(self._results, name)
                row, results_read = next(islice(results, number - results_read - 1, None)), number
            if filled:
                cells = [EMPTY] * filled[-1].column
                with self._reading():
                    for cell in filled:
                        cells[cell.column - 1] = self._cell(row[cell.column - 1], cell.data_type == "f")
                yield number, cells

    def _cell(self, cell: Any, is_formula: bool) -> Cell:
        # Libraries that write formulas store no result, or 0 and a request to compute them on opening.
        lacks_result = is_formula and (
            cell.data_type == "n"
            and (cell.value is None or (cell.value == 0 and bool(self._asks_to_compute)))
        )
        return Cell(cell.value, cell.number_format, cell.data_type == "e", lacks_result)

    def _stored_rows(self, book: Any, name: str) -> Iterator[Any]:
        sheet = book[name]
        sheet.reset_dimensions()  # Some programs state too few rows, and openpyxl would stop there.
        rows = sheet.iter_rows()
        while True:
            with self._reading():
                batch = list(islice(rows, 64))
            if not batch:
                return
            yield from batch

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # They are about styles and extensions.
                yield
        except (InputError, MemoryError):
            raise
        except Exception as error:  # openpyxl raises whatever a bad part happens to cause.
            raise InputError(f"{self._source.name}: the workbook is damaged ({error})") from None
