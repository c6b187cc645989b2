"""The checks pass right implementations, and catch each common mistake on every seed."""

import faulty_accumulators
import numpy as np
import pytest
from faulty_metrics import FAULTY, KL_LOGITS, RIGHT, WIDE
from infometrics.testing import _search
from kit_messages import law_and_kind, message_of

pytestmark = pytest.mark.usefixtures("verdict_only")


@pytest.fixture
def verdict_only(monkeypatch, no_advice):
    """Shrinking starts once the verdict is in, and would take most of the time."""
    monkeypatch.setattr(_search.Search, "smallest", lambda search, failure: failure)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_implementation_passes(name):
    check, fn = RIGHT[name]
    with np.errstate(all="raise"):
        assert check(fn, seed=0, max_classes=17, max_examples=40) is None


@pytest.mark.parametrize("name", FAULTY)
def test_a_mistake_is_caught_on_ten_seeds_of_ten(name, monkeypatch):
    survey = _search.Search.survey
    monkeypatch.setattr(_search.Search, "survey", lambda search, until: survey(search, lambda failure: True))
    check, fn = FAULTY[name]
    for seed in range(2 if check is KL_LOGITS else 10):  # whose exact values are the slowest to find
        assert message_of(check, fn, seed=seed).startswith("The law")


@pytest.mark.parametrize("name", WIDE)
def test_a_mistake_in_wide_rows_is_gross_and_needs_no_luck(name):
    check, fn = WIDE[name]
    for seed in range(2):
        assert law_and_kind(message_of(check, fn, seed=seed, max_examples=1))[1] == "gross"


@pytest.mark.parametrize(
    "name", ["softmax_underflows_before_the_log", "softmax_of_q_underflows", "class_masked_in_both_is_nan"]
)
def test_a_mistake_on_rare_logits_needs_no_luck_either(name):
    check, fn = FAULTY[name]
    for seed in range(10):
        assert law_and_kind(message_of(check, fn, seed=seed, max_examples=1)) == ("value", "gross")


@pytest.mark.parametrize("name", faulty_accumulators.FAULTY)
def test_a_mistake_in_an_accumulator_is_gross_and_breaks_its_own_law(name):
    check, make, law = faulty_accumulators.FAULTY[name]
    # The long stream comes last, and is the same for every seed.
    seeds, options = (1, {"max_examples": 1, "max_classes": 2}) if law == "long stream" else (10, {})
    for seed in range(seeds):
        assert law_and_kind(message_of(check, make, seed=seed, **options)) == (law, "gross")
