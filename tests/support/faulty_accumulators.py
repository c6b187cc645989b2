"""Right streaming metrics, and others that each differ from them by one common mistake."""

from collections import deque
from functools import partial

import faulty_metrics as one_shot
import numpy as np
from infometrics import testing

LOSS = partial(testing.check_accumulator, metric="cross-entropy")
NI = partial(testing.check_accumulator, metric="ni")
AGAINST = partial(testing.check_accumulator, reference=one_shot.brier, inputs="probabilities", rtol=1e-9)

# By name: the check, the class, and the law that it breaks.
FAULTY = {}


def breaks(law, check=LOSS):
    def register(make):
        FAULTY[make.__name__] = check, make, law
        return make

    return register


def losses(y_true, y_score):
    return -np.log(one_shot.picked(y_true, y_score))


class LossWithoutMerge:
    def __init__(self, classes):
        self.total, self.rows = 0.0, 0

    def update(self, y_true, y_score):
        self.total += float(losses(y_true, y_score).sum())
        self.rows += len(y_true)

    def compute(self):
        return float(self.total) / float(self.rows)


class Loss(LossWithoutMerge):
    def merge(self, other):
        self.total += other.total
        self.rows += other.rows


class Table:
    def __init__(self, classes):
        self.counts = np.zeros((classes, classes + 1), np.int64)

    def update(self, y_true, y_pred):
        np.add.at(self.counts, (y_true, y_pred), 1)

    def merge(self, other):
        self.counts += other.counts

    def compute(self):
        counts = self.counts.astype(np.float64)
        return one_shot.information_of(counts) / one_shot.entropy_of(counts.sum(axis=1))


@breaks("batching")
class MeanOfBatchMeans(Loss):
    def update(self, y_true, y_score):
        if len(y_true):
            self.total += losses(y_true, y_score).mean()
            self.rows += 1


@breaks("batching")
class LastBatchOnly(Loss):
    def update(self, y_true, y_score):
        self.total, self.rows = losses(y_true, y_score).sum(), len(y_true)


@breaks("empty batches")
class MeanOfNoRows(Loss):
    def update(self, y_true, y_score):
        self.total += losses(y_true, y_score).mean() * len(y_true)
        self.rows += len(y_true)


@breaks("repeated compute")
class ComputeDividesInPlace(Loss):
    def compute(self):
        self.total, self.rows = self.total / self.rows, 1
        return self.total


@breaks("repeated compute")
class ComputeKeepsItsFirstAnswer(Loss):
    answer = None

    def compute(self):
        self.answer = super().compute() if self.answer is None else self.answer
        return self.answer


@breaks("repeated compute")
class ComputeResets(Loss):
    def compute(self):
        value = super().compute()
        self.total, self.rows = 0.0, 0
        return value


@breaks("merging")
class MergeAveragesMeans(Loss):
    def merge(self, other):
        means = [part.compute() for part in (self, other) if part.rows] or [0]
        self.rows += other.rows
        self.total = np.mean(means) * self.rows


@breaks("merging")
class MergeDividesByNoRows(Loss):
    def merge(self, other):
        self.total += other.compute() * other.rows
        self.rows += other.rows


@breaks("merged argument")
class MergeDrainsItsArgument(Loss):
    def merge(self, other):
        super().merge(other)
        other.total, other.rows = 0.0, 0


@breaks("merged argument", NI)
class MergeTakesOverTheOthersTable(Table):
    def merge(self, other):
        self.counts = self.counts + other.counts if self.counts.any() else other.counts


@breaks("separate instances")
class TotalsInADefaultArgument(LossWithoutMerge):
    def __init__(self, classes, totals=[0.0, 0]):  # noqa: B006
        self.totals = totals

    def update(self, y_true, y_score):
        self.totals[0] += losses(y_true, y_score).sum()
        self.totals[1] += len(y_true)

    def compute(self):
        return self.totals[0] / self.totals[1]


@breaks("separate instances", NI)
class OneBufferForAllTables(Table):
    buffer = np.zeros((300, 301), np.int64)

    def __init__(self, classes):
        self.counts = self.buffer[:classes, : classes + 1]
        self.counts[:] = 0


@breaks("long stream")
class RowsCountedInFloat32(Loss):
    def __init__(self, classes):
        self.total, self.rows = 0.0, np.zeros(1, np.float32)

    def compute(self):
        return self.total / float(self.rows[0])


@breaks("long stream")
class TotalHeldInFloat32(Loss):
    def update(self, y_true, y_score):
        super().update(y_true, y_score)
        self.total = float(np.float32(self.total))


@breaks("long stream", partial(NI, convention="torch"))
class TableHeldInFloat32(Table):
    def __init__(self, classes):
        self.counts = np.zeros((classes, classes + 1), np.float32)


@breaks("long stream")
class OnlyTheLastThousandBatchesKept:
    def __init__(self, classes):
        self.batches = deque(maxlen=1000)

    def update(self, y_true, y_score):
        self.batches.append((losses(y_true, y_score).sum(), len(y_true)))

    def compute(self):
        total, rows = np.sum(self.batches, axis=0)
        return total / rows


class Brier(Loss):
    def update(self, y_true, y_score):
        self.total += one_shot.brier(y_true, y_score) * len(y_true) if len(y_true) else 0
        self.rows += len(y_true)


@breaks("batching", AGAINST)
class BrierOfEachBatchAveraged(Brier):
    def update(self, y_true, y_score):
        if len(y_true):
            self.total += one_shot.brier(y_true, y_score)
            self.rows += 1


@breaks("merged argument", AGAINST)
class BrierMergeDrainsItsArgument(Brier, MergeDrainsItsArgument):
    pass


@breaks("long stream", AGAINST)
class BrierRowsCountedInFloat32(Brier, RowsCountedInFloat32):
    pass
