"""Every public function and class has an example in its docstring, and the example gives what it shows."""

import doctest
import importlib
import inspect
import pkgutil
import re
import sys
from pathlib import Path

import infometrics
import pytest

DOCS = Path(__file__).parents[2] / "docs"
# The modules that the manual's reference is generated from.
MODULES = sorted(
    name for page in DOCS.rglob("*.md") for name in re.findall(r"^::: (\S+)", page.read_text("utf-8"), re.M)
)


def public_modules(name, folder):
    """Found without importing them, since some need an extra."""
    yield name
    for found in pkgutil.iter_modules([folder]):
        if not found.name.startswith("_"):
            yield from public_modules(f"{name}.{found.name}", folder / found.name)


def skip_for_missing_package(error):
    if isinstance(error, ModuleNotFoundError) and not str(error.name).startswith("infometrics"):
        pytest.skip(f"the examples need {error.name}")


def test_the_reference_holds_every_public_module_once():
    assert sorted(public_modules("infometrics", Path(infometrics.__file__).parent)) == MODULES


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Somewhere for the examples to draw and save their figures."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.mark.parametrize("module_name", MODULES)
def test_examples_give_what_they_show(module_name, scratch):
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        skip_for_missing_package(error)
        raise
    for name in module.__all__:
        member = getattr(module, name)
        if not callable(member):
            continue
        assert ">>>" in (inspect.getdoc(member) or ""), f"{module_name}.{name} has no example"
        # With no globals, an example must import all that it uses, so that it can be pasted.
        for test in doctest.DocTestFinder().find(member, f"{module_name}.{name}", globs={}):
            try:
                doctest.DebugRunner(verbose=False).run(test)
            except doctest.UnexpectedException as failure:
                skip_for_missing_package(failure.exc_info[1])
                raise failure.exc_info[1] from None
            except doctest.DocTestFailure as failure:
                example = failure.example
                pytest.fail(f"{test.name}: {example.source}shows {example.want}gives {failure.got}")
