"""What a check reports, and how options and conventions change it."""

import functools
import itertools
import re
import subprocess
import sys

import faulty_metrics as faulty
import hypothesis
import numpy as np
import pytest
from infometrics import testing
from infometrics.testing import Convention, _journal, _search, _tasks
from kit_messages import message_of

pytestmark = pytest.mark.usefixtures("no_advice")


def broken_laws(fn, metric, **options):
    task = _tasks.make_task(metric, "exact", max_classes=17, **options)
    return _search.Search(fn, task, 60, 0, _journal.Journal(0)).survey().broken


def test_a_failure_gives_the_law_the_values_and_the_smallest_input_as_code():
    message = message_of(faulty.PROBABILITIES, faulty.mean_over_cells)
    assert message.startswith('The law "value" fails for cross-entropy')
    assert "expected: 0.6931471805599453" in message
    assert "given:    0.34657359027997264" in message
    assert "y_score = np.array([[0.5, 0.5]], dtype=np.float32)" in message
    code = message.split("\n\n")[1]
    with pytest.raises(AssertionError):
        exec(code, {"fn": faulty.mean_over_cells})
    exec(code, {"fn": faulty.probability_loss})


def test_a_rare_fault_shrinks_to_one_row_of_two_classes():
    message = message_of(faulty.LOGITS, faulty.log_in_place_of_log1p, max_classes=8, max_examples=100)
    assert re.search(r"y_score = np.array\(\[\[[-\d.]+, [-\d.]+\]\]", message)


def test_the_seed_in_a_message_repeats_the_run():
    check, fn = faulty.FAULTY["rejected_rows_dropped"]
    first = message_of(check, fn, seed=None)
    assert message_of(check, fn, seed=int(re.search(r"seed=(\d+)", first)[1])) == first


@pytest.mark.parametrize(
    "profile",
    [
        {"backend": "hypothesis-urandom"},
        {"derandomize": False, "max_examples": 1, "phases": [hypothesis.Phase.explicit]},
        {"deadline": 1e-3, "suppress_health_check": [], "verbosity": hypothesis.Verbosity.debug},
    ],
    ids=str,
)
def test_a_seed_draws_the_same_inputs_under_any_profile(profile):
    def inputs():
        seen = []
        testing.check_cross_entropy(
            lambda *pair: seen.append(repr(pair)) or faulty.probability_loss(*pair),
            max_classes=3,
            max_examples=10,
            seed=5,
        )
        return seen

    usual, before = inputs(), hypothesis.settings()
    try:
        hypothesis.settings.register_profile("other", before, **profile)
    except hypothesis.errors.InvalidArgument:
        pytest.skip("this Hypothesis has no second backend")
    hypothesis.settings.register_profile("before", before)
    hypothesis.settings.load_profile("other")
    try:
        assert inputs() == usual
    finally:
        hypothesis.settings.load_profile("before")


def first_row_only(y_true, y_score):
    return faulty.logit_loss(y_true[:1], y_score[:1])


def bits_of_the_total(counts):
    return int(counts.sum()).bit_length() + counts[0, -1]


@pytest.mark.parametrize(
    ("fn", "right", "metric", "options", "laws"),
    [
        (faulty.byte_order_ignored, faulty.binary_loss, "binary-cross-entropy", {}, {"layout"}),
        (
            faulty.maximum_subtracted_in_place,
            faulty.logit_loss,
            "cross-entropy",
            {"from_logits": True},
            {"no side effects", "layout"},
        ),
        (
            first_row_only,
            faulty.logit_loss,
            "cross-entropy",
            {"from_logits": True},
            {"value", "row order", "splitting"},
        ),
        (faulty.bits_over_nats, faulty.ni, "ni", {}, {"value", "range"}),
        (
            bits_of_the_total,
            faulty.mutual_information,
            "mutual-information",
            {},
            {"value", "range", "scaling", "transposition", "relabelling"},
        ),
    ],
)
def test_just_the_broken_laws_fail_and_each_reproduces(fn, right, metric, options, laws):
    failures = broken_laws(fn, metric, **options)
    assert set(failures) == laws
    for failure in failures.values():
        with np.errstate(all="ignore"):
            with pytest.raises((AssertionError, ValueError)):
                exec(failure.reproducer(), {"fn": fn})
            exec(failure.reproducer(), {"fn": right})


def test_a_loss_that_grows_with_the_logits_or_the_rows_breaks_shift_and_repetition():
    failures = broken_laws(
        lambda y_true, y_score: float(y_score.max()) + len(y_true), "cross-entropy", from_logits=True
    )
    assert {"logit shift", "repetition"} <= set(failures)


class Panic(BaseException):
    pass


@pytest.mark.parametrize(
    "error", [IndexError("row\n\x1b[31m3"), Panic("row \x1b[31m3"), SystemExit("row [31m3")]
)
def test_an_exception_on_valid_input_is_a_failure(error):
    def fn(counts):
        raise error

    message = message_of(testing.check_mutual_information, fn)
    assert 'The law "no exception"' in message
    assert f"raised:   {type(error).__name__}: row [31m3" in message


@pytest.mark.parametrize("result", [None, np.zeros(3), np.nan])
def test_a_result_that_is_no_number_is_a_failure(result):
    assert "The law" in message_of(testing.check_normalized_information, lambda y_true, y_pred: result)


def test_a_function_that_fails_only_once_is_a_failure():
    calls = itertools.count()
    message = message_of(
        testing.check_normalized_information, lambda *pair: faulty.ni(*pair) + (next(calls) == 40)
    )
    assert "The law" in message


def test_a_convention_of_ones_own():
    def clipped(y_true, y_score):
        return faulty.probability_loss(y_true, np.clip(y_score.astype(np.float64), 1e-7, 1 - 1e-7))

    testing.check_cross_entropy(
        clipped, convention=Convention(clip=1e-7, clip_high=True), seed=0, max_examples=60
    )
    assert '"value"' in message_of(
        testing.check_cross_entropy,
        clipped,
        convention=Convention(clip=1e-7),
        max_classes=3,
        max_examples=100,
    )


@pytest.mark.parametrize("check", [testing.check_cross_entropy, testing.check_binary_cross_entropy])
def test_weights_and_soft_targets_reach_the_function(check):
    right = getattr(testing.oracle, check.__name__.removeprefix("check_"))

    def unweighted(y_true, y_score, sample_weight):
        assert (y_true.shape, y_true.dtype.name, y_score.dtype.name) == (y_score.shape, "float64", "float64")
        return right(y_true, y_score)

    options = {"weighted": True, "soft_targets": True, "dtypes": [np.float64]}
    assert '"value"' in message_of(check, unweighted, **options)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (functools.partial(testing.check_cross_entropy, min, convention="keras"), "exact, sklearn, torch"),
        (functools.partial(testing.check_cross_entropy, min, dtypes=["int8"]), "not int8"),
        (functools.partial(testing.check_cross_entropy, min, dtypes=[]), "empty"),
        (functools.partial(testing.check_mutual_information, min, max_examples=0), "at least 1"),
        (functools.partial(testing.check_mutual_information, 3), "must be a function"),
        (functools.partial(testing.check_entropy, min, max_classes=1), "between 2 and 1,048,576"),
        (functools.partial(testing.check_entropy, min, max_classes=2**40), "between 2 and 1,048,576"),
        (functools.partial(testing.check_kl_divergence, min, max_classes=3.5), "whole number"),
        (functools.partial(testing.check_against, min, 3, inputs="binary", rtol=0), "reference must be"),
        (functools.partial(testing.check_against, min, min, inputs="scores", rtol=0), "'logits', 'binary'"),
        (functools.partial(testing.check_against, min, min, inputs="binary", rtol=None), "rtol"),
        (functools.partial(testing.check_against, min, min, inputs="binary", rtol=-1), "rtol"),
        (
            functools.partial(testing.check_against, min, min, inputs="binary", rtol=0, laws=["logit shift"]),
            "'row order'",
        ),
        (functools.partial(testing.check_accumulator, 3, metric="ni"), "make must be"),
        (functools.partial(testing.check_accumulator, min, metric="auc"), "'kl-divergence'"),
        (functools.partial(testing.check_accumulator, min, metric="ni", from_logits=True), "takes decisions"),
        (functools.partial(testing.check_accumulator, min, metric="ni", max_rows=0), "max_rows"),
        (functools.partial(testing.check_entropy, min, framework="keras"), "'numpy', 'torch', 'jax'"),
        (functools.partial(testing.check_cross_entropy, min, ignore_index="pad"), "whole number"),
        (functools.partial(testing.check_cross_entropy, min, ignore_index=0, soft_targets=True), "have none"),
        (functools.partial(Convention, clip=2), "clip"),
        (functools.partial(Convention, layouts=("diagonal",)), "layouts"),
        (functools.partial(Convention, rtol={"float": 1e-3}), "keys of rtol"),
        (functools.partial(Convention, atol=np.nan), "atol"),
    ],
)
def test_bad_options_are_refused(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()


def test_without_hypothesis_the_error_names_the_extra():
    code = "import sys; sys.modules['hypothesis'] = None; from infometrics.testing import check_cross_entropy"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "infometrics[testing]" in result.stderr
