"""The commands' arguments. Building the parser imports no optional package."""

import codecs
import csv
import math
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import Any

from .._figures.requirements import Requirement
from .labels import Label, label_of

_PERIOD_UNITS = {"s": "s", "m": "m", "min": "m", "h": "h", "d": "d", "w": "w", "mo": "mo", "y": "y"}
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_COLUMNS: dict[str, Any] = {**_SEVERAL, "metavar": "COL_OR_GLOB"}
_TESTS: dict[str, Any] = {**_SEVERAL, "metavar": "TEST"}


def for_report(parser: ArgumentParser) -> None:
    _add_files(parser)
    _add_input(parser)
    _add_join(parser)
    parser.add_argument(
        "--rule", metavar="RULE.json", help="score this rule's decisions, not the logged ones"
    )
    segments = parser.add_argument_group("segments")
    segments.add_argument(
        "--by", metavar="COL", nargs="+", action="extend", help="a row for each value of these columns"
    )
    segments.add_argument(
        "--every", metavar="PERIOD", type=_period, help="a row for each period: 15m, 1h, 1d, 1w, 1mo"
    )
    segments.add_argument("--time", metavar="COL", help="the time of each row, for --every")
    segments.add_argument("--time-format", metavar="FORMAT", help="a strftime pattern, 'unix' or 'excel'")
    _add_clip(parser)
    _add_report_output(parser)


def for_tune(parser: ArgumentParser) -> None:
    _add_files(parser)
    _add_input(parser)
    _add_join(parser)
    rule = parser.add_argument_group(
        "the rule",
        "The exit status is 1 where no rule meets the limits, or the rule makes clearly more errors than the "
        "highest score and you have not chosen that.",
    )
    rule.add_argument(
        "--max-reject-rate", metavar="R", type=_share, help="reject at most this share of the rows"
    )
    rule.add_argument(
        "--max-error-rate", metavar="R", type=_share, help="get at most this share of the rows wrong"
    )
    rule.add_argument(
        "--max-selective-risk",
        metavar="R",
        type=_share,
        help="get at most this share of the accepted rows wrong",
    )
    floors: dict[str, Any] = {"metavar": "CLASS=X", "type": _floor, "action": "append", "default": []}
    rule.add_argument("--min-precision", **floors, help="the least precision for a class; may be repeated")
    rule.add_argument("--min-recall", **floors, help="the least recall for a class; may be repeated")
    rule.add_argument(
        "--objective",
        metavar="NAME",
        choices=["ni", "ni_accepted", "coverage"],
        help="what to maximise within the limits: ni, ni_accepted or coverage "
        "(default: ni, but refuse a rule that makes clearly more errors)",
    )
    rule.add_argument(
        "--guarantee",
        metavar="P",
        type=_number("above 0 and below 1", lambda x: 0 < x < 1),
        help="the least probability that a fit gives no rule, or one that keeps to the limits on new rows",
    )
    output = parser.add_argument_group("output")
    output.add_argument(
        "--out", metavar="RULE.json", help="write the rule, for apply, report --rule or Python"
    )
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--html", metavar="OUT", help="write one self-contained page with plots")
    _add_force(output)


def for_apply(parser: ArgumentParser) -> None:
    parser.add_argument("rule", metavar="RULE.json", help="a rule from tune or DecisionRule.to_json()")
    _add_files(parser)
    _add_input(parser)
    output = parser.add_argument_group("output")
    output.add_argument(
        "--out", metavar="FILE", required=True, help="the log to write; its name tells the format"
    )
    output.add_argument(
        "--column", metavar="NAME", default="decision", help="the new column (default: decision)"
    )
    _add_force(output)


def for_compare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "baseline", metavar="BASELINE", help="the log of the model to compare with, or a glob"
    )
    parser.add_argument("candidate", metavar="CANDIDATE", help="the other model's log of the same rows")
    _add_input(parser)
    _add_join(parser, "the ids that pair the rows (default: their order)")
    parser.add_argument("--group", metavar="COL", help="rows with the same value may depend on each other")
    _add_clip(parser)
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--html", metavar="OUT", help="write one self-contained page with plots")
    _add_force(output)
    _add_gates(parser, "a test of a change, such as 'error_rate.high<=0', or of 'candidate.ni>=0.5'")


def for_merge(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", metavar="STATE", nargs="+", help="files from --save or Evaluator.to_bytes(), or globs"
    )
    kept = parser.add_mutually_exclusive_group()
    kept.add_argument("--save", metavar="STATE", help="write the merged totals")
    kept.add_argument("--into", metavar="STATE", help="add them to this running total, or start it")
    _add_force(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    _add_gates(parser)
    parser.set_defaults(base=math.e, html=None, min_ni=None, max_cross_entropy=None)


def for_prometheus_rules(parser: ArgumentParser) -> None:
    parser.add_argument("--window", default="1h", help="a duration of at least four scrapes (default: 1h)")
    parser.add_argument(
        "--namespace",
        metavar="NAME",
        default="infometrics",
        help="the one given to Metrics (default: infometrics)",
    )
    parser.add_argument("--require", **_TESTS, help="add an alert for when a test such as 'ni>=0.5' fails")


def _add_files(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="+",
        help="CSV, TSV, JSON, Parquet, .xlsx, .npz or two .npy; FILE#SHEET; a glob; - for standard input",
    )


def _add_join(parser: ArgumentParser, on: str = "the ids that match a row to its truth") -> None:
    join = parser.add_argument_group("joining")
    join.add_argument("--join", metavar="FILE", **_SEVERAL, help="take the truth from these files")
    join.add_argument("--on", metavar="COL", **_SEVERAL, help=on)


def _add_force(group: Any) -> None:
    group.add_argument("--force", action="store_true", help="let an output replace a file of another kind")


def _add_clip(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--clip",
        metavar="EPS",
        type=_number("above 0 and below 1", lambda x: 0 < x < 1),
        help="raise every probability below EPS to EPS",
    )


def _add_gates(
    parser: ArgumentParser,
    example: str = "a test such as 'error_rate<=0.05', 'ni.low>=0.5' or 'recall[fraud]>=0.8'",
) -> Any:
    gates = parser.add_argument_group("gates", "The exit status is 1 where one fails.")
    gates.add_argument("--require", **_TESTS, type=_test, help=example)
    return gates


def _add_input(parser: ArgumentParser) -> None:
    parser.set_defaults(by=[], every=None, time=None, time_format=None, clip=None)
    parser.set_defaults(join=[], on=[], group=None, rule=None, html=None)
    columns = parser.add_argument_group("columns", "Columns with usual names are found without these.")
    columns.add_argument(
        "--true", metavar="COL", help="the true class, or one-hot columns ('is_*'); empty means not known yet"
    )
    columns.add_argument(
        "--score",
        **_COLUMNS,
        help="the positive class's score, a column for each class ('p_*'), a list, or label and score pairs",
    )
    columns.add_argument("--pred", metavar="COL", help="the decision (default: the highest score)")
    columns.add_argument("--confidence", metavar="COL", help="how sure the decision is")
    columns.add_argument("--weight", metavar="COL", help="the row's weight")
    columns.add_argument("--ignore", **_COLUMNS, help="columns not to consider")
    values = parser.add_argument_group("values")
    values.add_argument(
        "--labels",
        metavar="A,B,...",
        type=_labels,
        help="the classes, in a list's order; for one score, NEGATIVE,POSITIVE",
    )
    reject = values.add_mutually_exclusive_group()
    reject.add_argument("--reject", metavar="VALUE", type=_label, help="the decision that means 'abstained'")
    reject.add_argument("--reject-missing", action="store_true", help="a missing decision means 'abstained'")
    scale = values.add_mutually_exclusive_group()
    scale.add_argument("--logits", action="store_true", help="the scores are logits")
    scale.add_argument(
        "--probabilities", action="store_true", help="they are probabilities, whatever their name"
    )
    scale.add_argument("--percent", action="store_true", help="they are percentages")
    values.add_argument(
        "--missing",
        metavar="TEXT",
        type=_label,
        action="append",
        default=[],
        help="a label that means 'missing', such as NA",
    )
    values.add_argument(
        "--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark of weights such as 1,234"
    )
    values.add_argument("--encoding", type=_encoding, help="of text files (default: UTF-8)")
    values.add_argument(
        "--skip-invalid", action="store_true", help="leave out and count rows with a bad value"
    )


def _add_report_output(parser: ArgumentParser) -> None:
    output = parser.add_argument_group("output")
    output.add_argument(
        "--base",
        metavar="B",
        type=_base,
        default=math.e,
        help="of the logarithm: 2 for bits (default: e, for nats)",
    )
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--html", metavar="OUT", help="write one self-contained page with plots")
    _add_force(output)
    output.add_argument("--save", metavar="STATE", help="write the totals, for merge or Evaluator.from_bytes")
    gates = _add_gates(parser)
    gates.add_argument("--require-each", **_TESTS, type=_test, help="a test that every segment must pass")
    gates.add_argument("--min-ni", metavar="X", type=_share, help="the lowest NI that passes")
    gates.add_argument(
        "--max-cross-entropy",
        metavar="X",
        type=_number("from 0 up", lambda x: x >= 0),
        help="the highest cross-entropy that passes, in --base",
    )


def _number(expected: str, is_allowed: Callable[[float], bool]) -> Callable[[str], float]:
    def number(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and is_allowed(value)):
            raise ArgumentTypeError(f"expected a number {expected}, found {text!r}")
        return value

    return number


_share = _number("from 0 to 1", lambda x: 0 <= x <= 1)


def _base(text: str) -> float:
    return math.e if text == "e" else _number("above 1, or e", lambda x: x > 1)(text)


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


def _floor(text: str) -> tuple[Label, float]:
    name, _, floor = text.rpartition("=")
    if (label := label_of(name)) is None:
        raise ArgumentTypeError(f"expected CLASS=X, such as fraud=0.8, found {text!r}")
    return label, _share(floor)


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
