"""`check_accumulator` passes right streaming classes, and its failures can be pasted."""

from functools import partial

import faulty_accumulators as faulty
import infometrics as im
import numpy as np
import pytest
from infometrics import testing
from kit_messages import code_in, law_and_kind, message_of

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


def test_an_object_that_is_no_accumulator_is_a_failure():
    message = message_of(faulty.LOSS, lambda classes: object())
    assert law_and_kind(message) == ("no exception", "gross")
    assert "no attribute 'update'" in message
