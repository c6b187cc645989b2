"""The flags that several commands share.

Each command imports what it runs on only when it runs, so that `--help` needs no optional package.
"""

import codecs
import csv
import math
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import Any

from ..._figures.requirement import Requirement
from ..labels import Label, label_of

_PERIOD_UNITS = {"s": "s", "m": "m", "min": "m", "h": "h", "d": "d", "w": "w", "mo": "mo", "y": "y"}
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_COLUMNS: dict[str, Any] = {**_SEVERAL, "metavar": "COL_OR_GLOB"}
REPEATED: dict[str, Any] = {"action": "append", "default": []}
TESTS: dict[str, Any] = {**_SEVERAL, "metavar": "TEST"}


def add_files(parser: ArgumentParser) -> None:
    kinds = "CSV, TSV, JSON, Parquet, .xlsx, .npz or two .npy; FILE#SHEET; a glob; - for standard input"
    parser.add_argument("files", metavar="FILE", nargs="+", help=kinds)


def add_join(parser: ArgumentParser, on: str = "the ids that match a row to its truth") -> None:
    join = parser.add_argument_group(
        "joining",
        "Ids match as text, but 7 and 7.0 are one id. If the log has no other answer, its column of the "
        "truth's name is taken as the answer, as in a contest's submission.",
    )
    join.add_argument("--join", metavar="FILE", **_SEVERAL, help="take the truth from these files")
    join.add_argument("--on", metavar="COL", **_SEVERAL, help=on)


def add_force(group: Any) -> None:
    group.add_argument("--force", action="store_true", help="let an output replace a file of another kind")


def add_clip(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--clip", metavar="EPS", type=inner_share, help="raise every probability below EPS to EPS"
    )


def add_gates(
    parser: ArgumentParser,
    example: str = "a test such as 'error_rate<=0.05', 'ni.low>=0.5' or 'recall[fraud]>=0.8'",
    *,
    has_segments: bool = False,
) -> Any:
    gates = parser.add_argument_group("gates", "The exit status is 1 where one fails.")
    gates.add_argument("--require", **TESTS, type=_test, help=example)
    if has_segments:
        gates.add_argument("--require-each", **TESTS, type=_test, help="a test that every segment must pass")
    return gates


def as_test(start: str) -> dict[str, Any]:
    """For a flag whose number completes a test."""
    bound = number("from 0 up", lambda x: x >= 0)
    return {"metavar": "X", "type": lambda text: [_test(f"{start}{bound(text)}")]}


def add_segments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "segments",
        "A period is a number and one of s, m, h, d, w, mo and y. A segment with no row to score is only "
        "named in a note, unless the whole log has no labels. Rows of weight 0 and unmatched truths make "
        "no segment.",
    ).add_argument
    add("--by", metavar="COL", nargs="+", action="extend", help="a row for each value of these columns")
    add("--every", metavar="PERIOD", type=_period, help="a row for each period: 15m, 1h, 1d, 1w, 1mo")
    add("--time", metavar="COL", help="the time of each row, for --every")
    add("--time-format", metavar="FORMAT", help="a strftime pattern, 'unix' or 'excel'")


def add_output(parser: ArgumentParser) -> Any:
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--html", metavar="OUT", help="write one self-contained page with plots")
    add_force(output)
    return output


def add_input(parser: ArgumentParser) -> None:
    parser.set_defaults(by=[], every=None, time=None, time_format=None, clip=None)
    parser.set_defaults(join=[], on=[], group=None, rule=None, html=None)
    add = parser.add_argument_group(
        "columns", "Columns with usual names are found without these."
    ).add_argument
    add(
        "--true", metavar="COL", help="the true class, or one-hot columns ('is_*'); empty means not known yet"
    )
    forms = "the positive class's score, a column for each class ('p_*'), a list, or label and score pairs"
    add("--score", **_COLUMNS, help=forms)
    add("--pred", metavar="COL", help="the decision (default: the highest score)")
    add("--confidence", metavar="COL", help="how sure the decision is")
    add("--weight", metavar="COL", help="the row's weight")
    add("--ignore", **_COLUMNS, help="columns not to consider")

    values = parser.add_argument_group("values")
    order = (
        "the classes, in a list's order; for one score, NEGATIVE,POSITIVE. Any other class is then an "
        "error. It saves a pass over the rows, except for label and score pairs"
    )
    values.add_argument("--labels", metavar="A,B,...", type=_labels, help=order)
    add = values.add_mutually_exclusive_group().add_argument
    add("--reject", metavar="VALUE", type=_label, help="the decision that means 'abstained'")
    add("--reject-missing", action="store_true", help="a missing decision means 'abstained'")
    add = values.add_mutually_exclusive_group().add_argument
    add("--logits", action="store_true", help="the scores are logits")
    add("--probabilities", action="store_true", help="they are probabilities, whatever their name")
    add("--percent", action="store_true", help="they, or the confidences, are percentages")
    add = values.add_argument
    add("--missing", metavar="TEXT", type=_label, **REPEATED, help="a label that means 'missing', such as NA")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark of weights such as 1,234")
    add("--encoding", type=_encoding, help="of text files (default: UTF-8)")
    add("--skip-invalid", action="store_true", help="leave out and count rows with a bad value")


def number(expected: str, is_allowed: Callable[[float], bool]) -> Callable[[str], float]:
    def number(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and is_allowed(value)):
            raise ArgumentTypeError(f"expected a number {expected}, found {text!r}")
        return value

    return number


share = number("from 0 to 1", lambda x: 0 <= x <= 1)
inner_share = number("above 0 and below 1", lambda x: 0 < x < 1)


def _label(text: str) -> Label:
    label = label_of(text)
    if label is None:
        raise ArgumentTypeError(
            "an empty value is always missing. For missing decisions there is --reject-missing"
        )
    return label


def _test(text: str) -> Requirement:
    try:
        return Requirement.parse(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _labels(text: str) -> list[Label]:
    """One line of CSV, so that a class with a comma can be quoted."""
    try:
        labels = [label_of(name) for name in next(csv.reader([text], skipinitialspace=True))]
    except csv.Error:
        labels = []
    if len(labels) < 2 or None in labels or len(set(labels)) < len(labels):
        raise ArgumentTypeError(f"expected two or more different classes with commas between, found {text!r}")
    return [label for label in labels if label is not None]


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except (LookupError, UnicodeError):
        raise ArgumentTypeError(f"{text!r} is not a text encoding") from None
    return codecs.lookup(text).name


def _period(text: str) -> str:
    """As a polars duration."""
    match = re.fullmatch(r"([1-9][0-9]{0,3}) ?([a-z]+)", text.strip())
    if not match or match[2] not in _PERIOD_UNITS:
        raise ArgumentTypeError(f"{text!r} is not a period such as 30s, 15m, 1h, 1d, 1w, 1mo or 1y")
    return match[1] + _PERIOD_UNITS[match[2]]
