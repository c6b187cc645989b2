"""`infometrics fuzz`."""

import argparse
import importlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, quoted
from ..files import write_atomically

if TYPE_CHECKING:
    from ...testing._metrics import Task
    from ...testing._search import Search

_LOSSES = ("cross-entropy", "binary-cross-entropy")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("function", nargs="?", metavar="MODULE:FUNCTION", help="the function to test; modules here are found")
    add(
        "--metric",
        required=True,
        choices=[*_LOSSES, "ni", "mutual-information"],
        help="what it should compute",
    )
    add(
        "--convention",
        default="exact",
        metavar="NAME",
        help="exact (the default), sklearn, torch, or MODULE:NAME of your own Convention",
    )
    add("--logits", action="store_true", help="the scores are logits")
    add("--soft-targets", action="store_true", help="pass distributions in place of classes")
    add("--weighted", action="store_true", help="also pass sample_weight=")
    add("--dtypes", metavar="A,B,...", help="float types of the scores (default: the convention's)")
    add("--max-examples", type=int, metavar="N", help="how many inputs to try or write (default: 300)")
    add("--seed", type=int, help="repeat an earlier run")
    add("--vectors", type=Path, metavar="OUT.json", help="write inputs, exact values and tolerances")


def run(args: argparse.Namespace) -> int:
    if args.function is None and args.vectors is None:
        raise InputError("give MODULE:FUNCTION to test, or --vectors OUT.json")
    try:
        from ...testing import strategies  # noqa: F401  (its error names the extra)
    except ImportError as error:
        raise InputError(str(error)) from None
    from ...testing import _search, _vectors

    task, seed = _task(args), _search.choose_seed(args.seed)
    max_examples = _search.MAX_EXAMPLES if args.max_examples is None else args.max_examples
    if max_examples < 1:
        raise InputError("--max-examples must be at least 1")
    fn = None if args.function is None else _load(args.function)
    if args.function is not None and not callable(fn):
        raise InputError(f"{quoted(args.function)} is not a function")
    if args.vectors is not None:
        write_atomically(str(args.vectors), _vectors.generate(task, max_examples, seed).encode())
        print(f"Wrote vectors with seed {seed} to {quoted(str(args.vectors))}.")
    if fn is None:
        return 0
    print(f"{args.function} as {args.metric}, convention {args.convention}, seed {seed}\n", flush=True)
    return _report(_search.Search(fn, task, max_examples, seed))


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
    from ...testing._checks import make_task

    for flag in ("logits", "soft_targets", "dtypes"):
        if getattr(args, flag) and args.metric not in _LOSSES:
            raise InputError(f"--{flag.replace('_', '-')} is for the cross-entropies only")
    if args.weighted and args.metric == "mutual-information":
        raise InputError("--weighted needs rows, and mutual-information takes a table")
    try:
        return make_task(
            args.metric,
            _load(args.convention) if ":" in args.convention else args.convention,
            None if args.dtypes is None else args.dtypes.split(","),
            from_logits=args.logits,
            soft_targets=args.soft_targets,
            weighted=args.weighted,
        )
    except (ImportError, TypeError, ValueError) as error:
        raise InputError(str(error)) from None


def _report(search: "Search") -> int:
    failures = {failure.law.name: failure for failure in search.failures()}
    print(f"{'law':<17}{'verdict':<11}cases")
    for law in search.laws:
        held = search.tried[law.name]
        verdict = "FAILS" if law.name in failures else f"holds{held:>11}" if held else "not tried"
        print(f"{law.name:<17}{verdict}")
    for law in search.laws:
        if law.name in failures:
            print(f"\n{failures[law.name].message(search.seed)}")
    return 1 if failures else 0
