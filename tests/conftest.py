"""Hypothesis profiles: `quick`, the same on every run, and `long`, for `--hypothesis-profile=long`."""

import pytest
from hypothesis import HealthCheck, settings

# A loaded machine must not fail a test, so nothing here is timed.
settings.register_profile(
    "quick",
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=1000, derandomize=False, print_blob=True
)
settings.load_profile("quick")


@pytest.fixture
def check_options():
    """For the `check_*` functions, which heed no profile."""
    return {"max_examples": settings().max_examples // 5, "seed": 0 if settings().derandomize else None}
