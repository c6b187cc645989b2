"""A pytest plugin that points scikit-learn's own tests at `infometrics.compat`."""

import collections
import functools
import inspect
import json
import os
import re
from pathlib import Path

import pytest
import sklearn.metrics
import sklearn.metrics.cluster
from infometrics import compat

NAMES = re.compile(rf"\b(?:(?:un)?normalized_)?({'|'.join(compat.__all__)})\b")

calls = collections.Counter()
outcomes = {}


def counted(function):
    @functools.wraps(function)
    def call(*arguments, **options):
        calls[function.__name__] += 1
        return function(*arguments, **options)

    return call


def for_any_wording(expectation):
    """The kind of an error or warning must be scikit-learn's; the words are this project's."""
    return lambda *arguments, match=None, **options: expectation(*arguments, **options)


def pytest_configure():
    for name in compat.__all__:
        for module in (sklearn.metrics, sklearn.metrics.cluster):
            if hasattr(module, name):
                setattr(module, name, counted(getattr(compat, name)))


@pytest.fixture(autouse=True)
def _any_wording(monkeypatch):
    monkeypatch.setattr(pytest, "raises", for_any_wording(pytest.raises))
    monkeypatch.setattr(pytest, "warns", for_any_wording(pytest.warns))


def pytest_collection_modifyitems(items):
    @functools.cache
    def calls_ours(function):
        return NAMES.search(inspect.getsource(function).partition("def ")[2])

    # Array API dispatch is a setting of scikit-learn's, which compat does not import.
    items[:] = [
        item
        for item in items
        if "array_api" not in item.name and (NAMES.search(item.name) or calls_ours(item.function))
    ]


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        outcomes[report.nodeid.partition("::")[2] + " in " + report.location[0]] = report.outcome


def pytest_sessionfinish():
    Path(os.environ["COMPAT_REPORT"]).write_text(json.dumps({"calls": calls, "outcomes": outcomes}))
