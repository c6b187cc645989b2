"""Which widths a check tries, and the quick route to their exact values."""

import contextlib
from dataclasses import replace
from functools import partial

import faulty_metrics as faulty
import infometrics as im
import numpy as np
import pytest
from infometrics import testing
from infometrics.testing import _tasks, _wide
from kit_messages import code_in, message_of

CHECKS = {
    "cross-entropy": (
        testing.check_cross_entropy,
        im.cross_entropy,
        lambda y_true, y_score: y_score.shape[1],
    ),
    "binary": (testing.check_binary_cross_entropy, im.binary_cross_entropy, lambda *pair: len(pair[1])),
    "entropy": (testing.check_entropy, im.entropy, lambda p: p.shape[1]),
    "kl": (testing.check_kl_divergence, im.kl_divergence, lambda p, q: q.shape[1]),
    "ni": (
        testing.check_normalized_information,
        partial(im.normalized_information, reject=-1),
        lambda *pair: int(np.max(pair)) + 1,
    ),
    "table": (testing.check_mutual_information, lambda c: im.ConfusionMatrix(c).mutual_information(), len),
    "against": (faulty.against(faulty.brier, "probabilities"), faulty.brier, lambda *pair: pair[1].shape[1]),
}


def widths_tried(name, **options):
    check, right, width_of = CHECKS[name]
    seen = set()

    def fn(*arrays):
        seen.add(width_of(*arrays))
        return right(*arrays)

    check(fn, seed=0, **options)
    return seen


@pytest.mark.parametrize("name", CHECKS)
def test_the_widest_and_both_sides_of_each_power_of_two_are_always_tried(name):
    edges = {2**bits + step for bits in range(2, 10) for step in (-1, 0, 1)}
    assert widths_tried(name, max_classes=600, max_examples=1) >= {*edges, 600}


@pytest.mark.parametrize("name", sorted(CHECKS.keys() - {"binary"}))
def test_nothing_wider_is_tried(name):
    assert max(widths_tried(name, max_classes=5, max_examples=20)) == 5


def test_the_rows_of_a_large_vocabulary_are_tried():
    assert max(widths_tried("entropy", max_classes=262_144, max_examples=1, dtypes=["float32"])) == 262_144


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (testing.check_mutual_information, "2,049"),
        (partial(faulty.PROBABILITIES, convention="sklearn"), "1,025"),
    ],
)
def test_a_check_that_cannot_go_as_wide_says_so(check, words):
    with pytest.warns(UserWarning, match=words), contextlib.suppress(AssertionError):
        check(lambda *arrays: -1, max_classes=70_000, max_examples=1)


@pytest.mark.parametrize(
    ("metric", "convention", "options"),
    [
        *[(metric, "exact", {"from_logits": logits}) for metric in _tasks.LOSSES for logits in (False, True)],
        ("cross-entropy", "exact", {"from_logits": True, "soft_targets": True, "weighted": True}),
        ("cross-entropy", "sklearn", {"soft_targets": True}),
        ("binary-cross-entropy", "sklearn", {"weighted": True}),
        ("binary-cross-entropy", "torch", {"soft_targets": True}),
        ("ni", "exact", {"weighted": True}),
        ("mutual-information", "exact", {}),
        ("mutual-information", testing.Convention(max_total=40), {}),
    ],
)
def test_the_quick_route_gives_the_oracles_value(metric, convention, options):
    for case in _wide.wide_cases(_tasks.make_task(metric, convention, max_classes=17, **options), seed=0):
        assert case.exact == pytest.approx(replace(case, source=None).exact, rel=1e-15, abs=0)


def test_a_wide_failure_is_the_narrowest_and_is_a_few_lines_of_code():
    check, fn = faulty.WIDE["only_the_first_1024_columns_summed"]
    code = code_in(message_of(check, fn, max_classes=70_000, max_examples=1))
    assert "(4, 1025)" in code
    assert len(code) < 1000
    exec(code, {"fn": faulty.logit_loss})
    with pytest.raises(AssertionError):
        exec(code, {"fn": fn})
