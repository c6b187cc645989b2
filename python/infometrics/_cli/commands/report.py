"""`infometrics report`."""

from argparse import Namespace
from collections import defaultdict
from contextlib import closing

from ... import Evaluator
from ..errors import InputError, as_input_error, listed, quoted
from ..labels import look_alikes
from ..log.library_names import LibraryLabels
from ..log.log import Log
from ..log.sampling import Reservoir
from ..log.segments import Key, Segmenter, sort_key
from ..output.page import Plot
from ..output.publish import publish
from ..output.summary import Segment, Totals
from .opening import open_log


def run(options: Namespace) -> int:
    if not options.every and (options.time or options.time_format):
        raise InputError("--time and --time-format serve --every: pass a period too, such as --every 1h")
    sample = Reservoir() if options.html else None
    with open_log(options, options.save) as log:
        if log.why_no_cross_entropy and options.max_cross_entropy is not None:
            raise InputError(f"--max-cross-entropy cannot be checked. {log.why_no_cross_entropy}")
        totals = _add_up(log, options.clip, sample)
    plots = _plots(log, totals, sample) if sample else []
    return publish(log.title, totals, options, plots)


def _add_up(log: Log, clip: float | None, sample: Reservoir | None) -> Totals:
    options = log.options
    # A column of decisions gets a marker even on a day without rejects, so that the days' states merge.
    names = LibraryLabels(log.scheme.labels, options.marker, needs_marker=log.layout.pred is not None)
    total = Evaluator(
        names.labels,
        reject=names.reject,
        from_logits=options.logits,
        clip=clip,
        on_invalid="count" if options.skip_invalid else "raise",
    )
    evaluators: defaultdict[Key, Evaluator] = defaultdict(total.copy)
    segmenter = Segmenter(has_period=bool(options.every))
    with closing(log.rows()) as batches, as_input_error():
        for batch in batches:
            for key, rows in segmenter.split(batch):
                evaluators[key]._add(names.batch(rows))
            if sample:
                sample.add(batch)
    total._add_invalid(log.n_invalid)  # So that a saved state counts them too.

    segments = []
    for key in sorted(evaluators, key=sort_key):
        total.merge(evaluators[key])
        if key:
            period, values = (str(key[0]), key[1:]) if options.every else (None, key)
            segments.append(
                Segment(period, dict(zip(log.layout.by, values, strict=True)), evaluators[key].report())
            )
    notes = log.notes
    if options.marker is not None and log.layout.pred is None:
        notes.append("No row is rejected, as no column of decisions was found. Name one with --pred COL.")
    for column in log.layout.by:
        if alike := look_alikes(segment.by[column] for segment in segments):
            notes.append(f"Read as different values of {quoted(column)}: {listed(alike)}.")
    return Totals(
        total, total.report(), log.why_no_cross_entropy, log.n_unlabelled, notes, log.choices, segments
    )


def _plots(log: Log, totals: Totals, sample: Reservoir) -> list[Plot]:
    from ..output import plots

    found = []
    if sample.rows:
        found += plots.reject_curves(
            sample.rows, sample.rows_seen, len(log.scheme.labels), log.options.logits
        )
    if len(totals.segments) > 1 and not log.layout.by:
        found.append(plots.over_time(totals.segments))
    return found
