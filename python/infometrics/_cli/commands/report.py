"""`infometrics report`."""

import importlib
import math
from argparse import Namespace
from collections import defaultdict
from contextlib import ExitStack, closing

import numpy as np

from ... import Evaluator
from ..errors import InputError, as_input_error, listed, quoted
from ..files import check_outputs, find_sources
from ..labels import look_alikes
from ..log.library_names import Names
from ..log.log import Log
from ..log.sampling import Sample
from ..log.segments import Key, Segmenter, sort_key
from ..output import summary
from ..output.page import Plot
from ..output.publish import check_gates_apply, publish
from ..output.summary import Segment, Totals


def run(options: Namespace) -> int:
    if not options.every and (options.time or options.time_format):
        raise InputError("--time and --time-format serve --every: pass a period too, such as --every 1h")
    if options.html:
        importlib.import_module("matplotlib")  # Fail before a long run, not after it.
    sample = Sample()
    with ExitStack() as cleanup:
        sources = find_sources(options.files, cleanup)
        check_outputs([options.html, options.save], sources)
        log = Log(sources, options, cleanup)
        check_gates_apply(log.why_no_cross_entropy, options)
        totals = _add_up(log, options, sample if options.html else None)
    plots = _plots(log, totals, sample, options.logits) if options.html else []
    return publish(summary.title([source.name for source in sources]), totals, options, plots)


def _add_up(log: Log, options: Namespace, sample: Sample | None) -> Totals:
    # A column of decisions gets a marker even on a day without rejects, so that the days' states merge.
    reject = math.nan if options.reject_missing else options.reject
    names = Names(log.scheme.labels, reject, needs_marker=log.layout.pred is not None)
    total = Evaluator(
        names.labels,
        reject=names.reject,
        from_logits=options.logits,
        clip=options.clip,
        on_invalid="count" if options.skip_invalid else "raise",
    )
    evaluators: defaultdict[Key, Evaluator] = defaultdict(total.copy)
    segmenter = Segmenter(has_period=bool(options.every))
    with closing(log.rows()) as batches, as_input_error():
        for batch in batches:
            for key, rows in segmenter.split(batch):
                decisions = None if rows.decisions is None else names.of(rows.decisions)
                evaluators[key].update(
                    names.of(rows.truth), rows.scores, y_pred=decisions, sample_weight=rows.weights
                )
            if sample:
                sample.add(batch)
    if log.n_invalid:
        # Stand-ins for the rows left out, so that a saved state counts them too.
        missing = np.broadcast_to(np.nan, log.n_invalid)
        total.update(missing, y_pred=missing)

    segments = []
    for key in sorted(evaluators, key=sort_key):
        total.merge(evaluators[key])
        if key:
            period, values = (str(key[0]), key[1:]) if options.every else (None, key)
            segments.append(
                Segment(period, dict(zip(log.layout.by, values, strict=True)), evaluators[key].report())
            )
    notes = log.notes
    if reject is not None and log.layout.pred is None:
        notes.append("No row is rejected, as no column of decisions was found. Name one with --pred COL.")
    for column in log.layout.by:
        if alike := look_alikes(segment.by[column] for segment in segments):
            notes.append(f"Read as different values of {quoted(column)}: {listed(alike)}.")
    return Totals(
        total, total.report(), log.why_no_cross_entropy, log.n_unlabelled, notes, log.choices, segments
    )


def _plots(log: Log, totals: Totals, sample: Sample, from_logits: bool) -> list[Plot]:
    from ..output import plots

    found = []
    if sample.rows:
        found += plots.reject_curves(sample.rows, sample.rows_seen, len(log.scheme.labels), from_logits)
    if len(totals.segments) > 1 and not log.layout.by:
        found.append(plots.over_time(totals.segments))
    return found
