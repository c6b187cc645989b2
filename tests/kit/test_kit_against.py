"""`check_against`."""

import math
from functools import partial

import faulty_metrics as faulty
import numpy as np
import pytest
from infometrics import testing
from kit_messages import advised_options, code_in, law_and_kind, message_of

AGAINST = partial(testing.check_against, rtol=1e-9, max_classes=9, max_examples=30, seed=0)


def negative_and_in_order(y_true, y):
    return -1.0 - float(y_true[0]) - len(y)


@pytest.mark.parametrize("inputs", ["probabilities", "logits", "binary", "decisions"])
def test_by_default_nothing_is_assumed_of_the_metric(inputs):
    assert AGAINST(negative_and_in_order, negative_and_in_order, inputs=inputs) is None


@pytest.mark.parametrize("law", ["range", "row order", "splitting", "repetition", "relabelling"])
def test_a_law_that_is_asked_for_must_hold(law):
    check = partial(AGAINST, reference=negative_and_in_order, inputs="decisions", laws=[law])
    assert law_and_kind(message_of(check, negative_and_in_order)) == (law, "gross")


def test_a_failure_reproduces_without_the_reference():
    check = partial(AGAINST, reference=faulty.brier, inputs="probabilities")
    code = code_in(message_of(check, faulty.brier_of_the_true_class_alone))
    exec(code, {"fn": faulty.brier})
    with pytest.raises(AssertionError):
        exec(code, {"fn": faulty.brier_of_the_true_class_alone})


def test_rounding_is_given_tolerances_that_pass():
    check = partial(AGAINST, reference=faulty.brier, inputs="probabilities")
    message = message_of(check, faulty.expanded_brier)
    assert law_and_kind(message) == ("value", "rounding")
    options = advised_options(message)
    assert options["atol"] <= 1e-14
    assert check(faulty.expanded_brier, **options) is None


def test_rounding_at_huge_logits_is_given_a_convention_that_passes():
    def fn(y_true, logits):
        return (np.logaddexp.reduce(logits.astype(np.float64), axis=1) - faulty.picked(y_true, logits)).mean()

    check = partial(AGAINST, reference=faulty.logit_loss, inputs="logits", max_classes=2, max_examples=120)
    options = advised_options(message_of(check, fn))
    assert options["convention"].max_logit == 1000
    assert check(fn, **options) is None


def test_an_input_is_not_tried_where_the_reference_gives_nan():
    def fn(y_true, y_score):
        assert y_score.shape[1] == 2
        return 1

    assert AGAINST(fn, lambda _, y_score: 1 if y_score.shape[1] == 2 else math.nan, inputs="logits") is None


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        (lambda *pair: math.nan, "nothing was tested"),
        (lambda *pair: 1 / 0, "(?s)reference raised ZeroDivisionError.*y_true = "),
        (lambda *pair: np.zeros(2), "must give a number"),
    ],
)
def test_a_useless_reference_is_an_error_and_no_verdict(reference, words):
    with pytest.raises(ValueError, match=words):
        AGAINST(faulty.brier, reference, inputs="probabilities")
