"""`infometrics merge`."""

import math
from argparse import Namespace
from contextlib import ExitStack

from ... import Evaluator
from ..errors import InputError, as_input_error
from ..files import Source, check_outputs, find_sources, title
from ..output import summary
from ..output.publish import publish


def run(options: Namespace) -> int:
    with ExitStack() as cleanup:
        sources = find_sources(options.files, cleanup)
        # --save may replace one of the states, to keep a running total.
        check_outputs([options.save], [])
        total = _load(sources[0])
        for source in sources[1:]:
            try:
                total.merge(_load(source))
            except (ValueError, OverflowError) as error:
                raise InputError(
                    f"{source.name} does not merge with {sources[0].name}: {error}. "
                    "Give every report the same --labels, --reject, --logits, --clip and --skip-invalid"
                ) from None
    report = total.report()
    has_scores = not math.isnan(report.cross_entropy)
    why = None if has_scores else "These totals hold no scores, so there is no cross-entropy."
    return publish(title(sources), summary.Totals(total, report, why), options)


def _load(source: Source) -> Evaluator:
    with source.open() as stream, as_input_error(f"{source.name}: "):
        return Evaluator.from_bytes(stream.read())
