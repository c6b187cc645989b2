"""`infometrics fuzz`."""

import argparse
import importlib
import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, quoted
from ..outputs import VECTORS, Output, check_outputs, write_atomically
from ..temporary import scratch_file

if TYPE_CHECKING:
    from ...testing._search import Search
    from ...testing._tasks import Task

_CROSS_ENTROPIES = ("cross-entropy", "binary-cross-entropy")
_LOSSES = (*_CROSS_ENTROPIES, "entropy", "kl-divergence")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("function", nargs="?", metavar="MODULE:FUNCTION", help="the function to test; modules here are found")
    add(
        "--metric",
        required=True,
        choices=[*_LOSSES, "ni", "mutual-information"],
        help="what it should compute",
    )
    add("--max-classes", type=int, metavar="N", help="the widest rows to try or write (default: 300)")
    add(
        "--convention",
        metavar="NAME",
        help="exact, sklearn, torch, jax, or a Convention as MODULE:NAME (default: follows --framework)",
    )
    add("--framework", choices=["numpy", "torch", "jax"], default="numpy", help="whose arrays it takes")
    add("--ignore-index", type=int, metavar="LABEL", help="draw rows with this label, which must not count")
    add("--logits", action="store_true", help="the scores are logits")
    add("--soft-targets", action="store_true", help="pass distributions in place of classes")
    add("--weighted", action="store_true", help="also pass sample_weight=")
    add("--dtypes", metavar="A,B,...", help="float types of the scores (default: the convention's)")
    add("--max-examples", type=int, metavar="N", help="how many random inputs to try or write (default: 300)")
    add("--seed", type=int, help="repeat an earlier run")
    add("--vectors", type=Path, metavar="OUT.json", help="write inputs, exact values and tolerances")
    add("--force", action="store_true", help="let --vectors replace a file of another kind")


def run(args: argparse.Namespace) -> int:
    if args.function is None and args.vectors is None:
        raise InputError("give MODULE:FUNCTION to test, or --vectors OUT.json")
    if args.vectors is not None:
        check_outputs([Output(str(args.vectors), VECTORS)], [], force=args.force)
    try:
        from ...testing import strategies  # noqa: F401  (its error names the extra)
    except ImportError as error:
        raise InputError(str(error)) from None
    from ...testing._search import choose_seed
    from .isolation import Died, run_apart

    seed = choose_seed(args.seed)
    (journal := scratch_file()).touch()
    try:
        return run_apart(_work, args, seed, journal)
    except Died as death:
        last_call = journal.read_text("utf-8") if journal.exists() else ""
        if not last_call:
            raise InputError(f"the process {death} before the function was called") from None
        print(f"The function crashed: the process {death}. This is a gross failure.\n\n{last_call}", end="")
        return 1


def _work(args: argparse.Namespace, seed: int, journal: Path) -> Generator[str, None, int]:
    """Everything that runs the user's code. It yields what to print, and returns the exit status."""
    from ...testing import _journal, _search, _vectors

    max_examples = _search.MAX_EXAMPLES if args.max_examples is None else args.max_examples
    if max_examples < 1:
        raise InputError("--max-examples must be at least 1")
    fn = None if args.function is None else _load(args.function)
    if args.function is not None and not callable(fn):
        raise InputError(f"{quoted(args.function)} is not a function")
    task = _task(args)  # after the user's module, which may turn on JAX's 64 bits
    if args.vectors is not None:
        vectors = _vectors.generate(task, max_examples, seed, wide=args.max_classes is not None)
        write_atomically(str(args.vectors), vectors.encode())
        yield f"Wrote vectors with seed {seed} to {quoted(str(args.vectors))}."
    if task.shortfall:
        yield task.shortfall
    if fn is None:
        return 0
    convention, task = args.convention or task.framework.convention, task.fitted_to(fn)
    yield f"{args.function} as {args.metric}, convention {convention}, seed {seed}\n"
    with journal.open("wb", buffering=0) as file:
        return (
            yield from _report(_search.Search(fn, task, max_examples, seed, _journal.Journal(seed, file)))
        )


def _load(name: str) -> Any:
    module, _, path = name.partition(":")
    if not module or not path:
        raise InputError(f"{quoted(name)} is not of the form MODULE:NAME")
    # As under `python -m`, which an installed script does not do by itself.
    sys.path.insert(0, os.getcwd())
    try:
        found: Any = importlib.import_module(module)
        for attribute in path.split("."):
            found = getattr(found, attribute)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {quoted(name)}: {type(error).__name__}: {error}") from None
    return found


def _task(args: argparse.Namespace) -> "Task":
    from ...testing._tasks import DEFAULT_CLASSES, MOST_CLASSES, make_task, whole_number

    if args.soft_targets and args.metric not in _CROSS_ENTROPIES:
        raise InputError("--soft-targets is for the cross-entropies only")
    if args.ignore_index is not None and (args.metric != "cross-entropy" or args.soft_targets):
        raise InputError("--ignore-index is for cross-entropy with class labels only")
    for flag in ("logits", "dtypes"):
        if getattr(args, flag) and args.metric not in _LOSSES:
            raise InputError(f"--{flag} is for entropy, kl-divergence and the cross-entropies only")
    max_classes = DEFAULT_CLASSES if args.max_classes is None else args.max_classes
    if args.weighted and args.metric == "mutual-information":
        raise InputError("--weighted needs rows, and mutual-information takes a table")
    try:
        return make_task(
            args.metric,
            _load(args.convention) if ":" in (args.convention or "") else args.convention,
            None if args.dtypes is None else args.dtypes.split(","),
            whole_number("--max-classes", max_classes, 2, MOST_CLASSES),
            args.framework,
            args.ignore_index,
            from_logits=args.logits,
            soft_targets=args.soft_targets,
            weighted=args.weighted,
        )
    except (ImportError, TypeError, ValueError) as error:
        raise InputError(str(error)) from None


def _report(search: "Search") -> Generator[str, None, int]:
    from ...testing._advice import advice
    from ...testing._trials import laws_of

    survey = search.survey()
    shown, trials = search.failures_to_show(survey), survey.trials
    yield f"{'law':<17}{'verdict':<17}{'cases':>6}{'widest':>11}"
    for law in laws_of(search.task):
        held, widest = trials.held[law.name], trials.widest[law.name]
        if failure := survey.broken.get(law.name):
            yield f"{law.name:<17}{f'FAILS ({failure.kind!s})':<23}{widest:>11,}"
        else:
            yield f"{law.name:<17}{'holds':<17}{held:>6}{widest:>11,}" if held else f"{law.name:<17}not tried"
    unit = "scores" if search.task.metric == "binary-cross-entropy" else "classes"
    widest = max(trials.widest.values())
    yield f"\nThe widest input had {widest:,} {unit} (--max-classes {search.task.max_classes})."
    for failure in shown:
        yield f"\n{failure.message(search.seed)}"
    if shown and (closing := advice(search, survey)):
        yield f"\n{closing}"
        if "Convention" in closing:
            yield "To use that here, give it a name in a module, and pass --convention MODULE:NAME."
    return 1 if shown else 0
