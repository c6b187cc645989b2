"""The quick form of benchmarks/comparison_coverage.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "comparison_coverage.py"))


@pytest.mark.parametrize("case", ["two classes", "every reject and a tenth of the rest", "250 groups of 20"])
def test_95_percent_intervals_hold_the_truth(case):
    shares = SIMULATION["coverage"](SIMULATION["SOUND"][case], samples=600)
    known = {name: share for name, share in shares.items() if not np.isnan(share)}
    assert shares.keys() - known.keys() == ({"ni", "one NI"} if "groups" in case else set())
    # One share of 600 has a standard error of 0.9 points.
    assert all(0.92 <= share <= 0.98 for share in known.values()), known
    assert 0.935 <= np.mean(list(known.values())) <= 0.965


def test_undeclared_groups_make_the_intervals_too_narrow():
    assert SIMULATION["coverage"](SIMULATION["WEAK"]["the same without `groups=`"], 100)["one loss"] < 0.8


def test_looking_after_every_batch_needs_an_anytime_interval():
    anytime, usual = SIMULATION["false_alarms"](SIMULATION["balanced"](), batch=100, runs=60, looks=100)
    assert anytime.mean() <= 0.05
    assert usual.mean() > 0.25
