"""`infometrics prometheus-rules`."""

from argparse import Namespace

from ..._figures.promql import rules
from ..errors import as_input_error


def run(options: Namespace) -> int:
    with as_input_error():
        print(rules(options.window, namespace=options.namespace, require=options.require), end="")
    return 0
