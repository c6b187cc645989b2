"""`infometrics tune`."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from ..errors import InputError
from ..labels import Label, label_of
from ..output.document import visible
from ..outputs import RULE, named
from . import flags


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A single score may be on any scale, but a rule that was fitted on probabilities refuses other "
        "values. --json prints the keys rule, before, fitted and held_out. The held-out figures come from "
        "five folds, and the printed matrix is of the fitting rows. The rule's reject marker is the value "
        "of --reject, or NaN with --reject-missing. Otherwise it is -1, or 'reject' for string classes. "
        "A rule with no ceiling on the errors of all classes gets a warning if it is not refused, but makes "
        "clearly more errors than the logged decisions or the highest score."
    )
    flags.add_files(parser)
    flags.add_input(parser)
    flags.add_join(parser)
    add = parser.add_argument_group(
        "the rule",
        "The exit status is 1 where no rule meets the limits, or the rule makes clearly more errors than the "
        "highest score and you have not chosen that.",
    ).add_argument
    ceiling: dict[str, Any] = {"metavar": "R", "type": flags.share}
    add("--max-reject-rate", **ceiling, help="reject at most this share of the rows")
    add("--max-error-rate", **ceiling, help="get at most this share of the rows wrong")
    add("--max-selective-risk", **ceiling, help="get at most this share of the accepted rows wrong")
    by_class: dict[str, Any] = {"metavar": "CLASS=X", "type": _of_class, **flags.REPEATED}
    add("--min-precision", **by_class, help="the least precision for a class; may be repeated")
    add("--min-recall", **by_class, help="the least recall for a class; may be repeated")
    add("--max-class-error-rate", **by_class, help="the most of a class to decide wrongly; may be repeated")
    add(
        "--objective",
        metavar="NAME",
        choices=["ni", "ni_accepted", "coverage"],
        help="what to maximise within the limits: ni, ni_accepted or coverage "
        "(default: ni, but refuse a rule that makes clearly more errors)",
    )
    promise = "the least probability that a fit gives no rule, or one that keeps to the limits on new rows"
    add("--guarantee", metavar="P", type=flags.inner_share, help=promise)
    output = flags.add_output(parser)
    output.add_argument("--out", metavar="RULE.json", help="write the rule, for apply or report --rule")


def _of_class(text: str) -> tuple[Label, float]:
    name, _, bound = text.rpartition("=")
    if (label := label_of(name)) is None:
        raise ArgumentTypeError(f"expected CLASS=X, such as fraud=0.8, found {text!r}")
    return label, flags.share(bound)


def run(options: Namespace) -> int:
    from ..._rules.shortfall import NoRuleError
    from ..columns.offers import scores_left
    from ..log.tuning import as_flag, in_flags, tuned
    from ..output.tuning import publish
    from .opening import open_log

    log = open_log(options, named((options.out, RULE)))
    if not (log.layout.scores or log.layout.confidence):
        offers = " or ".join(scores_left(log.inputs.pool, log.layout)) or "--score or --confidence"
        raise InputError(f"decisions alone leave nothing to tune: pass {offers}")
    try:
        tuning = tuned(log, options)
    except NoRuleError as error:
        message = in_flags(error) if error.reason is None else error.reason.worded(as_flag, in_flags)
        print("infometrics:", visible(message), file=sys.stderr)
        return 1
    publish(tuning, options)
    return 0
