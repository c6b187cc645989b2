"""`check_accumulator` passes right streaming classes, and its failures can be pasted."""

from functools import partial

import faulty_accumulators as faulty
import infometrics as im
import numpy as np
import pytest
from infometrics import testing
from kit_messages import advised_options, code_in, law_and_kind, message_of

QUICK = {"max_classes": 9, "max_rows": 100, "max_examples": 15, "seed": 0}


class KeepsItsBatches:
    def __init__(self, metric, classes):
        self.metric, self.batches = metric, []

    def update(self, *arrays):
        self.batches.append(arrays)

    def merge(self, other):
        self.batches += other.batches

    def compute(self):
        return self.metric(*map(np.concatenate, zip(*self.batches, strict=True)))


class EntropyWithLabels(KeepsItsBatches):
    def update(self, y_true, p):
        assert y_true.shape == p.shape[:1]
        super().update(p)


class Evaluator(im.Evaluator):
    def compute(self):
        return self.report().cross_entropy


@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.parametrize("metric", ["cross-entropy", "binary-cross-entropy", "entropy", "kl-divergence"])
def test_a_right_accumulator_of_each_loss_passes(metric, from_logits):
    make = partial(KeepsItsBatches, partial(getattr(im, metric.replace("-", "_")), from_logits=from_logits))
    assert testing.check_accumulator(make, metric=metric, from_logits=from_logits, **QUICK) is None


@pytest.mark.parametrize(
    ("metric", "make"),
    [
        ("cross-entropy", faulty.Loss),
        ("cross-entropy", faulty.LossWithoutMerge),
        ("entropy", partial(EntropyWithLabels, im.entropy)),
        ("ni", faulty.Table),
        (
            "mutual-information",
            partial(
                KeepsItsBatches, lambda *pair: im.confusion_matrix(*pair, reject=-1).mutual_information()
            ),
        ),
    ],
)
def test_other_right_accumulators_pass(metric, make):
    assert testing.check_accumulator(make, metric=metric, **QUICK) is None


@pytest.mark.parametrize(("max_rows", "longest"), [(None, 16_384), (20_000, 20_000)])
def test_an_accumulator_that_keeps_its_rows_gets_a_short_stream_by_default(max_rows, longest):
    lengths = []
    make = partial(KeepsItsBatches, lambda p: lengths.append(len(p)) or im.entropy(p))
    testing.check_accumulator(make, metric="entropy", max_classes=2, max_examples=1, max_rows=max_rows)
    assert max(lengths) == longest


def test_an_accumulator_that_keeps_its_rows_in_tensors_gets_a_short_stream_too():
    torch = pytest.importorskip("torch", reason="PyTorch is a large download; install the `peers` group")

    class JoinsTensors:
        def __init__(self, classes):
            self.p = torch.empty(0, classes, dtype=torch.float64)

        def update(self, p):
            self.p = torch.cat([self.p, torch.tensor(p.astype(np.float64))])
            assert len(self.p) < 1_000_000, "copying these rows at every update would take hours"

        def compute(self):
            return im.entropy(self.p.numpy())

    options = {"dtypes": ["float64"], "max_classes": 2, "max_examples": 1, "seed": 0}
    assert testing.check_accumulator(JoinsTensors, metric="entropy", **options) is None


def test_an_evaluator_passes_with_the_whole_long_stream():
    assert testing.check_accumulator(Evaluator, metric="cross-entropy", max_examples=15, seed=0) is None


@pytest.mark.parametrize(
    "make", [faulty.MeanOfBatchMeans, faulty.MergeDrainsItsArgument, faulty.ComputeDividesInPlace]
)
def test_the_code_of_a_failure_repeats_it(make):
    code = code_in(message_of(faulty.LOSS, make))
    exec(code, {"make": faulty.Loss})
    with pytest.raises((AssertionError, ZeroDivisionError)):
        exec(code, {"make": make})


def auc(y_true, y_score):
    gaps = y_score[y_true == 1, None].astype(np.float64) - y_score[y_true == 0]
    return (np.sign(gaps).mean() + 1) / 2 if gaps.size else np.nan


@pytest.mark.parametrize(
    ("inputs", "reference"),
    [
        ("binary", auc),
        ("decisions", lambda y_true, y_pred: -np.sum(y_true != y_pred)),
        ("probabilities", lambda y_true, y_score: y_score[-1, 0] + len(y_true)),
        ("logits", lambda y_true, logits: np.median(logits.argmax(axis=1) - y_true)),
    ],
    ids=["undefined for one class", "a negative sum", "in the order of the rows", "no mean"],
)
def test_a_reference_may_be_any_metric(inputs, reference):
    make = partial(KeepsItsBatches, reference)
    assert testing.check_accumulator(make, reference=reference, inputs=inputs, rtol=0, **QUICK) is None


def test_a_right_accumulator_passes_against_a_reference_with_the_whole_long_stream():
    assert faulty.AGAINST(faulty.Brier, max_examples=15, seed=0) is None


def test_a_failure_repeats_without_the_reference():
    code = code_in(message_of(faulty.AGAINST, faulty.BrierOfEachBatchAveraged))
    exec(code, {"make": faulty.Brier})
    with pytest.raises(AssertionError):
        exec(code, {"make": faulty.BrierOfEachBatchAveraged})


def test_the_tolerances_advised_for_a_reference_pass():
    check = partial(faulty.AGAINST, rtol=0, **QUICK)
    assert check(faulty.Brier, **advised_options(message_of(check, faulty.Brier))) is None


def test_a_reference_that_fails_on_part_of_a_stream_is_an_error_with_those_rows():
    def reference(y_true, y_score):
        return faulty.one_shot.brier(y_true, y_score) + 0 / (len(y_true) - 3)

    with pytest.raises(ValueError, match="reference raised ZeroDivisionError") as caught:
        faulty.AGAINST(faulty.Brier, reference=reference, **QUICK)
    with pytest.raises(ZeroDivisionError):
        exec(code_in(str(caught.value)), {"reference": reference})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "either metric, or reference"),
        ({"metric": "ni", "reference": min}, "either metric, or reference"),
        ({"metric": "ni", "rtol": 1e-3}, "go with reference"),
        ({"reference": min, "rtol": 0}, "inputs must be one of"),
        ({"reference": min, "inputs": "logits"}, "rtol must be a number"),
        ({"reference": min, "inputs": "binary", "rtol": 0, "from_logits": True}, "goes with metric"),
    ],
)
def test_options_that_would_be_ignored_are_refused(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        testing.check_accumulator(faulty.Loss, **options)


def test_an_object_that_is_no_accumulator_is_a_failure():
    message = message_of(faulty.LOSS, lambda classes: object())
    assert law_and_kind(message) == ("no exception", "gross")
    assert "no attribute 'update'" in message
