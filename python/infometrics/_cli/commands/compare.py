"""`infometrics compare`."""

import json
import math
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ... import Comparison, ComparisonReport
from ..errors import InputError, as_input_error, counted
from ..files import Source, write_atomically
from ..layouts.columns import find_column, match_glob
from ..log.library_names import LibraryLabels
from ..log.log import Log
from ..log.pairing import Pairing, Pairs
from ..options import LogOptions
from ..output import comparison, page, summary, terminal
from ..output.document import Note
from ..output.publish import verdict
from ..readers import LogFile, as_logs, open_log_file
from ..totals.figures import Figures, figures_of
from ..totals.gates import Gate
from .opening import find_files

_ESTIMATES = ("cross_entropy", "ni", "error_rate", "reject_rate", "kl", "agreement")


def run(options: Namespace) -> int:
    with ExitStack() as cleanup:
        sources, joined, _ = find_files(options, [[options.baseline], [options.candidate]], None, cleanup)
        logs = _open(sources, joined, LogOptions.of(options), cleanup)
        pairing = Pairing(*logs, cleanup)
        names = LibraryLabels(pairing.labels, logs[0].marker, needs_marker=True)
        with as_input_error():
            totals = Comparison(
                names.labels, reject=names.reject, from_logits=options.logits, clip=options.clip
            )
            gates = [
                Gate("--require", test, _figures(totals.report(), 0), names.labels)
                for test in options.require
            ]
            for pairs in pairing.pairs():
                _add(totals, pairs, names)
    report = totals.report()
    if not report.n:
        raise InputError(f"no rows to compare ({pairing.n_invalid:,} invalid)")
    # The bad rows never reached the totals.
    for model in (report.baseline, report.candidate):
        vars(model)["n_invalid"] = pairing.n_invalid

    figures = _figures(report, pairing.n_invalid)
    failures = list(filter(None, (gate.failure(figures) for gate in gates)))
    warnings = list(filter(None, (gate.doubt for gate in gates)))
    notes = _notes(logs, pairing, report)
    parts = [*comparison.parts(report, pairing.n_invalid, options.on), *map(Note, notes)]
    columns = [
        summary.columns_read(f"{model}: {log.title}", log.choices)
        for model, log in zip(("Baseline", "Candidate"), logs, strict=True)
    ]
    if options.html:
        above = [*parts, *(Note(f"Gate failed: {failure}.") for failure in failures)]
        title = f"{logs[1].title} against {logs[0].title}"
        write_atomically(options.html, page.render(title, above, comparison.drawn(report), columns))
    if options.json:
        print(json.dumps(report.to_dict(), allow_nan=False))
        return verdict([*notes, *warnings], failures)
    print(terminal.render([*columns, *parts]))
    return verdict(warnings, failures)


def _open(
    sources: list[list[Source]], joined: list[Source], options: LogOptions, cleanup: ExitStack
) -> tuple[Log, Log]:
    """One log is enough to hold the truth, the weights or the groups."""
    firsts = [
        open_log_file(as_logs(each)[0], options.encoding, options.named_columns, cleanup) for each in sources
    ]
    own = [_for_file(options, file, other, bool(joined)) for file, other in (firsts, firsts[::-1])]

    def opened(number: int, other: Log | None = None) -> Log:
        known = other.scheme.labels if other and other.layout.true else ()
        return Log(sources[number], joined, replace(own[number], known=known), cleanup)

    try:
        baseline = opened(0)
    except InputError:
        # Without the truth, the baseline may have to learn its classes from the candidate.
        with suppress(InputError):
            candidate = opened(1)
            return opened(0, candidate), candidate
        raise
    candidate = opened(1, baseline)
    return opened(0, candidate) if candidate.layout.true and not baseline.layout.true else baseline, candidate


def _for_file(options: LogOptions, file: LogFile, other: LogFile, is_joined: bool) -> LogOptions:
    def has(each: LogFile, name: str) -> bool:
        return find_column(each, name) is not None or ("*" in name and bool(match_glob(name, each.columns)))

    def is_others(name: str | None) -> bool:
        return name is not None and not has(file, name) and has(other, name)

    flags = ["weight", "group", *["true"] * (not is_joined)]
    absent: dict[str, Any] = {flag: None for flag in flags if is_others(getattr(options, flag))}
    return replace(options, ignore=[name for name in options.ignore if not is_others(name)], **absent)


def _add(totals: Comparison, pairs: Pairs, names: LibraryLabels) -> None:
    is_labelled = pairs.baseline.truth >= 0
    for kept in (np.flatnonzero(is_labelled), np.flatnonzero(~is_labelled)):
        if not len(kept):
            continue
        baseline, candidate = (
            rows if len(kept) == len(is_labelled) else rows.take(kept) for rows in pairs[:2]
        )
        totals.update(
            names.of(baseline.truth) if is_labelled[kept[0]] else None,
            baseline.scores,
            candidate.scores,
            baseline_pred=names.of(baseline.decided(False)),
            candidate_pred=names.of(candidate.decided(False)),
            sample_weight=baseline.weights,
            groups=None if pairs.groups is None else pairs.groups[kept],
        )


def _figures(report: ComparisonReport, n_invalid: int) -> Figures:
    figures: Figures = {"n": report.n, "n_invalid": n_invalid}
    for name in _ESTIMATES:
        change = getattr(report, name)
        figures |= {name: change.value, f"{name}.value": change.value, f"{name}_interval": change.interval()}
        figures[f"{name}.standard_error"] = change.standard_error
    for model in ("baseline", "candidate"):
        figures |= {f"{model}.{name}": value for name, value in figures_of(getattr(report, model)).items()}
    return figures


def _notes(logs: Sequence[Log], pairing: Pairing, report: ComparisonReport) -> list[str]:
    notes = list(pairing.notes)
    for log, model in zip(logs, (report.baseline, report.candidate), strict=True):
        own = [*filter(None, [log.why_no_cross_entropy]), *log.notes]
        if model.n_infinite:
            own.append(
                f"{counted(model.n_infinite, 'row')} gave the true class probability 0, so the change in "
                "cross-entropy has no interval. --clip EPS sets a floor."
            )
        notes += [note if log.title in note else f"{log.title}: {note}" for note in own]
    if not report.baseline.n:
        notes.append("No row has a true class, so only how far the two models differ is known.")
    elif math.isnan(report.ni.standard_error) and any(log.layout.group for log in logs):
        notes.append("With --group, the change in NI has no interval.")
    return list(dict.fromkeys(notes))
