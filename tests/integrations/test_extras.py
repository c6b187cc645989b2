"""A module whose optional package is missing says which extra to install."""

import importlib
import sys

import pytest


@pytest.mark.parametrize(
    ("extra", "package"),
    [("sklearn", "sklearn"), ("torchmetrics", "torch"), ("torchmetrics", "torchmetrics")],
)
def test_the_error_names_the_extra(extra, package, monkeypatch):
    for name in [
        name for name in sys.modules if name.startswith((f"infometrics.{extra}", f"infometrics._{extra}"))
    ]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ModuleNotFoundError, match=rf"install the extra, infometrics\[{extra}\]"):
        importlib.import_module(f"infometrics.{extra}")
