"""The checks pass right implementations, and by default catch each common mistake on every seed."""

import functools

import pytest
from faulty_metrics import FAULTY, RIGHT
from infometrics.testing import _checks, _search


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_implementation_passes(name):
    check, fn = RIGHT[name]
    assert check(fn, seed=0, max_examples=60) is None


@pytest.mark.parametrize("name", FAULTY)
def test_a_mistake_is_caught_on_ten_seeds_of_ten(name, monkeypatch):
    # Shrinking starts once the verdict is in, and would take most of the time.
    monkeypatch.setattr(_checks, "Search", functools.partial(_search.Search, max_shrinks=0))
    check, fn = FAULTY[name]
    for seed in range(10):
        with pytest.raises(AssertionError, match="The law"):
            check(fn, seed=seed)
