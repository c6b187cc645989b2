import pytest
from infometrics.testing import _checks


@pytest.fixture
def no_advice(monkeypatch):
    """The search for a convention that passes runs a whole check again."""
    monkeypatch.setattr(_checks, "advice", lambda search, survey: "")
