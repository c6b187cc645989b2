"""`infometrics compare`."""

import json
from argparse import Namespace
from contextlib import ExitStack

from ..log.pairing import Pairing
from ..log.two_logs import open_both
from ..options import LogOptions
from ..output import comparison, page, summary, terminal
from ..output.document import Note
from ..output.publish import verdict
from ..outputs import write_atomically
from ..totals.comparing import MODELS, PairedTotals
from ..totals.gates import Gate
from .opening import find_files


def run(options: Namespace) -> int:
    with ExitStack() as cleanup:
        sources, joined, _ = find_files(options, [[options.baseline], [options.candidate]], [], cleanup)
        logs = open_both(sources, joined, LogOptions.of(options), cleanup)
        totals = PairedTotals(logs, Pairing(*logs, cleanup, options.by), options.clip)
        gates = [Gate("--require", test, totals.figures(), totals.names.labels) for test in options.require]
        totals.add_up()
    report, figures = totals.report, totals.figures()
    failures = list(filter(None, (gate.failure(figures) for gate in gates)))
    doubts = list(filter(None, (gate.doubt for gate in gates)))
    notes = list(dict.fromkeys(totals.notes(gates_ni=any(gate.is_floor_on_ni for gate in gates))))
    parts = [*comparison.parts(report, figures, options.on), *map(Note, notes)]
    columns = [
        summary.columns_read(f"{model.title()}: {log.title}", log.choices)
        for model, log in zip(MODELS, logs, strict=True)
    ]
    if options.html:
        above = [*parts, *(Note(f"Gate failed: {failure}.") for failure in failures)]
        title = f"{logs[1].title} against {logs[0].title}"
        write_atomically(options.html, page.render(title, above, comparison.drawn(report), columns))
    if options.json:
        print(json.dumps(report.to_dict(), allow_nan=False))
        return verdict([*notes, *doubts], failures)
    print(terminal.render([*columns, *parts]))
    return verdict(doubts, failures)
