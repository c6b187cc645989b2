"""What `report` and `merge` do with their findings: print them, write them and hold them to the gates."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..outputs import write_atomically
from ..totals import cautions
from ..totals.figures import Figures, as_json
from ..totals.findings import Findings, Segment, worst_segments
from ..totals.gates import Gate
from ..wording import figure
from . import page, summary, terminal
from .document import Note, Part, visible
from .matrix_tables import class_table, matrix_table
from .segment_tables import segment_parts

_MOST_FAILURES = 10


def publish(
    title: str,
    found: Findings,
    options: Namespace,
    gates: Sequence[Gate],
    segment_gates: Sequence[Gate] = (),
    more_plots: Sequence[page.Plot] = (),
) -> int:
    """Returns the exit status."""
    matrix, has_labels = found.report.confusion, bool(found.report.n or not found.figures.get("n_decisions"))
    failures = [*_failures(found, options, gates), *_segment_failures(found, segment_gates)]
    warnings = _gate_warnings(found, options, gates, segment_gates)
    clear = None if warnings else cautions.worse_than_chance(matrix, only_if_clear=True)
    about_figures = [
        *cautions.mostly_invalid(found.report.n_invalid, found.figures.get("n_decisions", found.report.n)),
        *cautions.worse_than_base_rate(found.report),
    ]
    found = replace(found, notes=[*found.notes, *about_figures, *filter(None, [clear]), *warnings])
    if options.save:
        write_atomically(options.save, found.evaluator.to_bytes())
    figures = [*summary.overall(found, options.base), *map(Note, found.notes)]
    if options.html:
        from . import plots

        tables: list[Part] = segment_parts(found)[
            ::-1
        ]  # A terminal shows its last lines, and a page its first.
        if has_labels:
            tables += [class_table(matrix), *plots.unwritten_counts(matrix)]
        tables += [summary.columns_read("Columns", found.choices)]
        above = [*figures, *(Note(f"Gate failed: {failure}.") for failure in failures)]
        drawn = [*[plots.confusion(matrix)] * has_labels, *more_plots]
        write_atomically(options.html, page.render(title, above, drawn, tables))
    if options.json:
        print(json.dumps(_as_json(found, options.base), allow_nan=False))
    else:
        table = matrix_table(matrix, terminal.fits, by_class=True) if has_labels else []
        parts = [summary.columns_read(title, found.choices), *figures, *table]
        print(terminal.render([*parts, *segment_parts(found, terminal.fits)]))
    return verdict(warnings, failures)


def verdict(warnings: Sequence[str], failures: Sequence[str]) -> int:
    """On standard error, where a pipeline that keeps the output to itself still shows them."""
    sys.stdout.flush()
    for line in [*warnings, *(f"gate failed: {failure}" for failure in failures)]:
        print(f"infometrics: {visible(line)}", file=sys.stderr)
    return 1 if failures else 0


def _failures(found: Findings, options: Namespace, gates: Sequence[Gate]) -> Iterator[str]:
    """An undefined figure passes no gate."""
    ni, loss = found.figures["ni"], found.figures["cross_entropy"]
    if options.min_ni is not None and not ni >= options.min_ni:
        yield f"NI is {figure(ni)}, against --min-ni {options.min_ni}"
    if options.max_cross_entropy is not None and not loss <= options.max_cross_entropy:
        yield f"cross-entropy is {figure(loss)}, against --max-cross-entropy {options.max_cross_entropy}"
    yield from filter(None, (gate.failure(found.figures) for gate in gates))


def _segment_failures(found: Findings, gates: Sequence[Gate]) -> Iterator[str]:
    for gate in gates:
        failed = [
            (s, failure) for s in [*found.segments, *found.unscored] if (failure := gate.failure(s.figures))
        ]
        yield from (f"in {segment.title}, {failure}" for segment, failure in failed[:_MOST_FAILURES])
        if len(failed) > _MOST_FAILURES:
            yield f"{gate.flag} fails in {len(failed) - _MOST_FAILURES:,} more segments"


def _gate_warnings(
    found: Findings, options: Namespace, gates: Sequence[Gate], segment_gates: Sequence[Gate]
) -> list[str]:
    def passes_on_ni(figures: Figures, tests: Sequence[Gate]) -> bool:
        return any(gate.is_floor_on_ni and not gate.failure(figures) for gate in tests)

    warnings = []
    if passes_on_ni(found.figures, gates) or (
        options.min_ni is not None and found.figures["ni"] >= options.min_ni
    ):
        warnings.append(cautions.worse_than_chance(found.report.confusion, only_if_clear=False))
    for segment in found.segments:
        if passes_on_ni(segment.figures, segment_gates) and len(warnings) < _MOST_FAILURES:
            worse = cautions.worse_than_chance(segment.evaluator.report().confusion, only_if_clear=False)
            warnings += [f"{worse} ({segment.title})"] * bool(worse)
    return list(filter(None, [*warnings, *(gate.doubt for gate in [*gates, *segment_gates])]))


def _as_json(found: Findings, base: float) -> dict[str, Any]:
    def named(segment: Segment) -> dict[str, Any]:
        return {"period": segment.period, "by": dict(segment.by)}

    result: dict[str, Any] = found.report.to_dict() | {"n_unlabelled": 0} | as_json(found.figures)
    # Why a figure is null is a note only where a flag may help.
    advice = [why for why in [found.why_no_cross_entropy] if why and "--" in why]
    result.update(base=base, columns=dict(found.choices), notes=[*found.notes, *advice])
    if found.segments:
        result["segments"] = [named(segment) | as_json(segment.figures) for segment in found.segments]
        result["worst_segments"] = {
            name: named(worst) for name, worst in worst_segments(found.segments).items()
        }
    return result
