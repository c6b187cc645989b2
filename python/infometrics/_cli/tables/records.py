"""Where the records of a block of CSV lie.

polars parses the values, but it pads a short record with nulls and tells no line numbers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_QUOTE, _NEWLINE, _SPACE = b'"\n '
_PIECE = 256 << 10


@dataclass(frozen=True)
class Records:
    """For each record: its size, its first and last line from 0, its fields, and whether all are empty."""

    lengths: NDArray[np.int64]
    lines: NDArray[np.int64]
    last_lines: NDArray[np.int64]
    field_counts: NDArray[np.int64]
    blank: NDArray[np.bool_]


def count_byte(block: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`, in pieces that stay in the cache."""
    data, byte = np.frombuffer(block, np.uint8), ord(character)
    return sum(int(np.count_nonzero(data[at : at + _PIECE] == byte)) for at in range(0, len(data), _PIECE))


def find_records(block: bytes, separator: str, quoting: bool) -> Records:
    """The complete records of a block."""
    data = np.frombuffer(block, np.uint8)
    is_separator = data == ord(separator)
    ends = np.flatnonzero(data == _NEWLINE)
    last_lines = np.arange(len(ends))
    if quoting:
        # Not `logical_xor.accumulate`, which is slower, and wrong in NumPy 1.24.0.
        edges = np.flatnonzero(data == _QUOTE)
        outside = np.repeat(np.arange(len(edges) + 1) % 2 == 0, np.diff(edges, prepend=0, append=len(data)))
        is_separator &= outside
        last_lines = np.flatnonzero(outside[ends])
        ends = ends[last_lines]
    starts = np.concatenate(([0], ends + 1))[:-1]
    size = ends[-1] + 1 if len(ends) else 0

    is_content = np.ones(256, np.bool_)
    is_content[[_QUOTE, _NEWLINE, _SPACE, ord("\t"), ord(separator)]] = False
    blank = ~is_content[data[starts]]
    if blank.any():
        blank = ~np.logical_or.reduceat(is_content[data[:size]], starts)
    return Records(
        lengths=ends + 1 - starts,
        lines=np.concatenate(([0], last_lines + 1))[:-1],
        last_lines=last_lines,
        field_counts=np.add.reduceat(is_separator[:size], starts, dtype=np.int32) + 1,
        blank=blank,
    )
