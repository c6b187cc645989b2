"""What each part of the package may import. docs/architecture.md gives the reasons."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import infometrics
import pytest

PACKAGE = Path(infometrics.__file__).parent
ANYWHERE = "_extras _lock"
CLI_BASE = "_cli.errors _cli.files _cli.labels _cli.names _cli.options _cli.wording"
COMMAND_BASE = f"_cli.output _cli.totals _cli.log {CLI_BASE} infometrics plot"
# A part is a module or a folder, and may import itself. "" is the package's own __init__.py.
MAY_IMPORT = {
    "_extras": "",
    "_lock": "",
    "_text": "",
    "_intervals": "_native",
    "_estimate": "_intervals",
    "_strict_json": "",
    "_command_start": "",
    "_build_info": "_native",
    "_inputs": "_native",
    "_cross_entropy": "_inputs _native",
    "_confusion_matrix": "_inputs _intervals _native _text",
    "_confusion": "_confusion_matrix _inputs _native",
    "_report": "_confusion_matrix _cross_entropy _intervals _native",
    "_running": "_inputs _native",
    "_evaluator": "_running _report _confusion_matrix _inputs _native",
    "_comparison": "_confusion _confusion_matrix _estimate _evaluator _inputs _intervals _native _report "
    "_running",
    "_buckets": "_evaluator",
    "_windowed": "_buckets _evaluator _report _inputs",
    "_rules": "_confusion _confusion_matrix _inputs _native _strict_json _text",
    "_calibration": "_rules.folds _evaluator _confusion_matrix _inputs _native _strict_json _text",
    "_compat": "_inputs _native",
    "compat": "_compat",
    "_densities": "_rules _confusion_matrix _inputs _native",
    "densities": "_densities _rules _confusion_matrix _inputs",
    "_plot": "_calibration _rules densities _densities _confusion_matrix _inputs _intervals _text",
    "plot": "_plot _calibration _rules densities _confusion_matrix _inputs",
    "_requirements": "",
    "_prometheus_rules": "_requirements",
    "_scored_decisions": "_calibration.rows _evaluator _inputs _native",
    "prometheus": "_scored_decisions _prometheus_rules _evaluator _inputs",
    "_dask_order": "",
    "dask": "_dask_order _evaluator",
    "_sklearn": "_confusion _cross_entropy _inputs _rules",
    "torchmetrics": "_evaluator",
    "sklearn": "_sklearn _rules _confusion _inputs",
    "testing": "",
    "": "_build_info _calibration _command_start _comparison _confusion _confusion_matrix _cross_entropy "
    "_estimate _evaluator _native _report _rules _windowed",
    "__main__": "_cli.main",
    "_cli": "",
    "_cli.errors": "",
    "_cli.names": "",
    "_cli.wording": "",
    "_cli.temporary": "",
    "_cli.files": "_cli.errors _cli.temporary",
    "_cli.labels": "_cli.names",
    "_cli.options": "_cli.labels",
    "_cli.readers": CLI_BASE,
    "_cli.writers": f"_cli.readers _cli.temporary {CLI_BASE}",
    "_cli.cells": f"_cli.readers {CLI_BASE} _native",
    "_cli.matching": f"_cli.cells _cli.readers {CLI_BASE}",
    "_cli.layouts": f"_cli.matching _cli.cells _cli.readers {CLI_BASE}",
    "_cli.log": f"_cli.layouts _cli.matching _cli.cells _cli.readers {CLI_BASE} _inputs infometrics",
    "_cli.totals": f"_cli.log _cli.layouts.values _cli.cells {CLI_BASE} _intervals _requirements infometrics",
    "_cli.output": f"_cli.totals _cli.log {CLI_BASE} infometrics plot _plot _rules.describe _text",
    "_cli.commands": f"{COMMAND_BASE} _cli.layouts _cli.cells _cli.readers _cli.writers "
    "_cli.temporary _prometheus_rules testing",
    "_cli.commands.tune": f"{COMMAND_BASE} _cli.commands _rules _native",
    "_cli.arguments": "_cli.labels _requirements",
    "_cli.main": "_cli.arguments _cli.commands _cli.errors _cli.output.document infometrics",
}


def module_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix("__init__").rstrip(".")


FILES = {module_of(path): path for path in PACKAGE.rglob("*.py")}


def imports_of(module):
    """Those inside functions and those for type checking too."""
    package = f"infometrics.{module if FILES[module].stem == '__init__' else module.rpartition('.')[0]}"
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package.rstrip("."))
            names = [f"{source}.{alias.name}" for alias in node.names]
        for name in names:
            if name.partition(".")[0] == "infometrics":
                inner = name.partition(".")[2]
                yield inner if inner in FILES or inner == "_native" else inner.rpartition(".")[0]


def is_within(module, part):
    return (module or "infometrics") == (part or "infometrics") or module.startswith(f"{part}.")


@pytest.mark.parametrize("module", sorted(FILES))
def test_a_module_imports_only_what_its_part_may(module):
    part = max((part for part in MAY_IMPORT if is_within(module, part)), key=len)
    allowed = [part, *MAY_IMPORT[part].split(), *ANYWHERE.split()]
    assert [name for name in imports_of(module) if not any(is_within(name, each) for each in allowed)] == []


def test_no_imports_run_in_a_circle():
    order = graphlib.TopologicalSorter({module: set(imports_of(module)) - {module} for module in FILES})
    assert set(order.static_order()) >= set(FILES)


def test_only_running_totals_touch_their_state():
    def attributes(path):
        return {getattr(node, "attr", None) for node in ast.walk(ast.parse(path.read_text("utf-8")))}

    users = [module for module, path in FILES.items() if attributes(path) & {"_state", "State"}]
    assert sorted(users) == ["_comparison.totals", "_evaluator", "_running"]
