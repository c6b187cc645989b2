"""Gross failures come before rounding, and the convention that a failure names does pass."""

from dataclasses import replace

import faulty_metrics as faulty
import numpy as np
import pytest
from infometrics import testing
from infometrics.testing import Convention, _search
from kit_messages import advised_options, law_and_kind, message_of

QUICK = {"max_classes": 5, "max_examples": 10}
# Huge logits and tiny losses come only from the random inputs.
THOROUGH = {"max_classes": 2, "max_examples": 120}


@pytest.fixture(autouse=True)
def _little_shrinking(monkeypatch):
    monkeypatch.setattr(_search, "MAX_SHRINKS", 5)


def textbook_information(counts):
    joint = counts / counts.sum()
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return np.sum(joint[joint > 0] * np.log(joint[joint > 0] / independent[joint > 0]))


def log_sum_exp_less_the_logit(y_true, logits):
    return (np.logaddexp.reduce(logits.astype(np.float64), axis=1) - faulty.picked(y_true, logits)).mean()


def clipped_in_float32(y_true, y_score):
    return -np.log(np.maximum(faulty.picked(y_true, y_score), 1e-7)).astype(np.float32).astype(float).mean()


def off_in_the_last_digits(y_true, logits):
    return faulty.logit_loss(y_true, logits) + 1e-15


def forward_strides_only(y_true, logits):
    if min(logits.strides) < 0:
        raise ValueError("a stride is negative")
    return off_in_the_last_digits(y_true, logits)


@pytest.mark.parametrize(
    ("check", "fn", "convention", "kind", "words"),
    [
        (faulty.LOGITS, off_in_the_last_digits, "exact", "rounding", 'convention="torch"'),
        (faulty.TABLE, textbook_information, "exact", "rounding", 'convention="sklearn"'),
        (faulty.TABLE, textbook_information, Convention(rejects=False), "rounding", "rejects=False"),
        (faulty.LOGITS, log_sum_exp_less_the_logit, "exact", "rounding", "max_logit=1000.0"),
        (faulty.LOGITS, log_sum_exp_less_the_logit, "torch", "rounding", 'named("torch")'),
        (faulty.PROBABILITIES, clipped_in_float32, Convention(clip=1e-7), "rounding", "clip=1e-07"),
        (faulty.LOGITS, forward_strides_only, "exact", "refusal", 'convention="torch"'),
        (faulty.LOGITS, forward_strides_only, Convention(max_logit=50), "refusal", "layouts="),
        (faulty.LOGITS, faulty.mask_times_zero, "exact", "gross", 'convention="torch"'),
    ],
)
def test_the_convention_that_a_failure_names_passes(check, fn, convention, kind, words):
    size = THOROUGH if fn in (log_sum_exp_less_the_logit, textbook_information) else QUICK
    message = message_of(check, fn, convention=convention, **size)
    assert law_and_kind(message)[1] == kind
    assert words in message
    assert check(fn, seed=0, **advised_options(message), **size) is None


@pytest.mark.parametrize("slight", [off_in_the_last_digits, forward_strides_only])
def test_a_slight_failure_does_not_hide_a_gross_one(slight):
    def fn(y_true, logits):
        return slight(y_true, logits) + 0.01 * (logits.shape[1] == 400)

    message = message_of(faulty.LOGITS, fn, max_classes=400, max_examples=5, dtypes=["float64"])
    assert law_and_kind(message) == ("value", "gross")
    assert "rounding" not in message
    assert "passes" not in message


def test_a_small_error_that_no_float_explains_is_gross():
    message = message_of(faulty.LOGITS, lambda *pair: faulty.logit_loss(*pair) * 1.00001, **QUICK)
    assert law_and_kind(message) == ("value", "gross")


def test_the_search_for_a_convention_gives_no_input_that_the_callers_rules_out():
    seen = set()

    def fn(y_true, logits):
        seen.add((logits.dtype.name, logits.flags.c_contiguous))
        return off_in_the_last_digits(y_true, logits)

    narrow = replace(Convention(), dtypes=("float32",), layouts=("c",))
    assert "It passes with" in message_of(faulty.LOGITS, fn, convention=narrow, **QUICK)
    assert seen == {("float32", True)}


def test_scipys_log_softmax_is_told_that_it_only_rounds():
    special = pytest.importorskip("scipy.special")

    def fn(y_true, logits):
        return -faulty.picked(y_true, special.log_softmax(logits.astype(np.float64), axis=1)).mean()

    message = message_of(testing.check_cross_entropy, fn, from_logits=True, dtypes=["float64"], **THOROUGH)
    assert law_and_kind(message)[1] == "rounding"
    assert advised_options(message) == {"convention": "torch"}
