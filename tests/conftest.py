"""Hypothesis profiles: `quick`, the same on every run, and `long`, for `--hypothesis-profile=long`."""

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
    "long", settings.get_profile("quick"), max_examples=1500, derandomize=False, print_blob=True
)
settings.load_profile("quick")
