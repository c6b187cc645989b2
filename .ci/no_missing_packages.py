"""A pytest plugin: a test that would skip for want of a package fails instead."""

from typing import Any

import pytest


def pytest_configure(config: pytest.Config) -> None:
    original = pytest.importorskip

    def import_or_fail(name: str, *arguments: Any, **options: Any) -> Any:
        try:
            return original(name, *arguments, **options)
        except pytest.skip.Exception as skip:
            pytest.fail(f"this run must not skip for want of {name}: {skip}")

    patch = pytest.MonkeyPatch()
    patch.setattr(pytest, "importorskip", import_or_fail)
    config.add_cleanup(patch.undo)
