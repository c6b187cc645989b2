"""`infometrics prometheus-rules`."""

from argparse import ArgumentParser, Namespace

from ..errors import as_input_error
from . import flags


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--window", default="1h", help="a duration of at least four scrapes (default: 1h)")
    parser.add_argument(
        "--namespace",
        metavar="NAME",
        default="infometrics",
        help="the one given to Metrics (default: infometrics)",
    )
    parser.add_argument(
        "--require", **flags.TESTS, help="add an alert for when a test such as 'ni>=0.5' fails"
    )


def run(options: Namespace) -> int:
    from ..._figures.promql import rules

    with as_input_error():
        print(rules(options.window, namespace=options.namespace, require=options.require), end="")
    return 0
