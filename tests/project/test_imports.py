"""What each part of the package may import. docs/methods/architecture.md gives the reasons."""

import ast
import graphlib
import importlib.util
import re
from pathlib import Path

import infometrics
import pytest

PACKAGE = Path(infometrics.__file__).parent
ANYWHERE = "_base _native"
LIBRARY = "_inputs _metrics _figures _totals _rules _calibration"
INTEGRATIONS = "compat dask densities plot prometheus sklearn torchmetrics"
COMMAND = " ".join(f"_cli.{path.stem}" for path in PACKAGE.glob("_cli/[a-z]*.py") if path.stem != "main")
# A part is a module or a folder, and may import itself. "" is the package's own __init__.py.
MAY_IMPORT = {
    "_base": "",
    "_inputs": "",
    "_metrics": "_inputs",
    "_figures": "_inputs _metrics",
    "_totals": "_inputs _metrics _figures",
    "_rules": "_inputs _metrics",
    "_calibration": "_inputs _metrics _figures _totals _rules.folds",
    **dict.fromkeys(INTEGRATIONS.split(), LIBRARY),
    "plot": f"{LIBRARY} densities",
    "testing": "",
    "": LIBRARY,
    "__main__": "_cli.main",
    "_cli": "",
    "_cli.main": "infometrics _cli",
    "_cli.tables": COMMAND,
    "_cli.cells": f"{COMMAND} _cli.tables _figures",
    "_cli.columns": f"{COMMAND} _cli.tables _cli.cells _figures",
    "_cli.log": f"{COMMAND} _cli.tables _cli.cells _cli.columns infometrics {LIBRARY}",
    "_cli.output": f"{COMMAND} _cli.log infometrics plot {LIBRARY}",
    "_cli.commands": f"_cli infometrics testing {LIBRARY}",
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
    # The oracle shares no code with the product.
    anywhere = "_base.extras" if part == "testing" else ANYWHERE
    allowed = [part, *MAY_IMPORT[part].split(), *anywhere.split()]
    assert [name for name in imports_of(module) if not any(is_within(name, each) for each in allowed)] == []


def test_no_imports_run_in_a_circle():
    order = graphlib.TopologicalSorter({module: set(imports_of(module)) - {module} for module in FILES})
    assert set(order.static_order()) >= set(FILES)


def test_only_running_totals_touch_their_state():
    def attributes(path):
        return {getattr(node, "attr", None) for node in ast.walk(ast.parse(path.read_text("utf-8")))}

    users = [module for module, path in FILES.items() if attributes(path) & {"_state", "State"}]
    assert [module for module in users if not is_within(module, "_totals")] == []


def test_the_package_has_few_loose_modules():
    assert len(list(PACKAGE.glob("*.py"))) <= 8


@pytest.mark.parametrize("module", [m for m in sorted(FILES) if re.match(r"_cli(?!\.tables)", m)])
def test_the_command_touches_no_private_member_of_a_library_object(module):
    nodes = ast.walk(ast.parse(FILES[module].read_text("utf-8")))
    members = [node for node in nodes if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr)]
    public_in_python = ("_replace", "_asdict", "_exit")
    found = [ast.unparse(node) for node in members if node.attr not in public_in_python]
    assert [text for text in found if not re.fullmatch(r"(self|cls|other)\.\w+", text)] == []
