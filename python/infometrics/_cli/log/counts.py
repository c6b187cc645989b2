"""How many of a log's rows are scored, and why the others are not."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..cells.faults import Faults
from ..errors import InputError, counted


@dataclass
class RowCounts:
    skips_invalid: bool
    other_columns: Callable[[], list[str]]  # Advice for where the fault may be the choice of a column.
    labelled: int = 0
    unlabelled: int = 0
    invalid: int = 0
    unreadable: int = 0  # Bad, and without a label.
    first_unlabelled: str = ""
    _first_invalid: str = ""
    _first_unreadable: str = ""

    def admit(self, faults: Faults) -> None:
        """Stops at a bad row, or counts it under `--skip-invalid`."""
        message = faults.first_message
        if message and not self.skips_invalid:
            advice = (
                ["--skip-invalid leaves such rows out"] if faults.may_be_skipped else self.other_columns()
            )
            message = ". ".join([message, *advice])
        if message:
            self._add_invalid(message, int(np.count_nonzero(faults.rows)))

    def add_unreadable(self, faults: Faults) -> None:
        """Such rows are not scored, so they stop nothing in a log that has others."""
        self._first_unreadable = self._first_unreadable or faults.first_message
        self.unreadable += int(np.count_nonzero(faults.rows))

    def admit_unreadable(self) -> None:
        """For a log that proves to have no labels."""
        if self.unreadable and not self.invalid:
            self._add_invalid(self._first_unreadable, self.unreadable)
            self.unreadable = 0

    def nothing_to_score(self, *, has_weights: bool) -> InputError:
        left_out = f"{counted(self.unlabelled, 'row')} without a true class, {self.invalid:,} invalid"
        if has_weights:
            left_out += ", any others of weight 0"
        return InputError(f"no rows to score ({left_out}). {self._first_invalid}".strip())

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.first_unlabelled and self.labelled:
            notes.append(f"The first row without a true class: {self.first_unlabelled}.")
        if self.invalid:
            notes.append(f"The first invalid row: {self._first_invalid}.")
        if self.unreadable > 1:
            notes.append(
                f"Warning: {self.unreadable:,} rows without a label cannot be read, and are in no figure. "
                f"The first: {self._first_unreadable}."
            )
        return notes

    def _add_invalid(self, message: str, rows: int) -> None:
        if not self.skips_invalid:
            raise InputError(message)
        self._first_invalid = self._first_invalid or message
        self.invalid += rows
