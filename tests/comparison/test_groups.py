"""Groups as a service feeds them: a row at a time, on several workers."""

import math
import pickle
import uuid

import infometrics as im
import numpy as np
import pytest
from comparisons import assert_agrees
from infometrics.testing import oracle
from infometrics.testing.oracle._comparison import bucket_of

GENERATOR = np.random.default_rng(0)
IDS = GENERATOR.integers(30, size=600)
TRUTH = GENERATOR.integers(2, size=600)
OLD, NEW = (2 * TRUTH - 1) * (1 + GENERATOR.normal(size=(2, 30))[:, IDS]) + GENERATOR.normal(size=(2, 600))


def comparison(rows, groups):
    totals = im.Comparison(2, from_logits=True)
    totals.update(TRUTH[rows], OLD[rows], NEW[rows], groups=groups)
    return totals


def evaluator(rows, groups):
    totals = im.Evaluator(2, from_logits=True, intervals=True)
    totals.update(TRUTH[rows], NEW[rows], groups=groups)
    return totals


both = pytest.mark.parametrize("totals", [comparison, evaluator])
ALL = slice(None)


@both
def test_single_rows_on_several_workers_give_the_bytes_of_one_batch(totals):
    names = np.array([f"customer {number}" for number in IDS])
    workers = [sum(totals(row, str(names[row])) for row in range(start, 600, 3)) for start in range(3)]
    merged = sum(pickle.loads(pickle.dumps(worker)) for worker in workers)
    assert merged.to_bytes() == totals(ALL, names).to_bytes()
    assert (merged - workers[0]).to_bytes() == (workers[1] + workers[2]).to_bytes()
    assert (merged - merged).to_bytes() == totals(slice(0), None).to_bytes()


def test_an_evaluators_plain_values_take_a_group_too():
    single = im.Evaluator(2, from_logits=True, intervals=True)
    for row in range(600):
        single.update(int(TRUTH[row]), float(NEW[row]), groups=int(IDS[row]))
    assert single == evaluator(ALL, IDS)


@both
def test_an_id_is_the_same_group_in_any_type(totals):
    forms = [IDS.tolist(), IDS.astype(np.uint8), IDS.astype(np.float32), IDS.astype(str), IDS.astype("S")]
    assert {totals(ALL, ids).to_bytes() for ids in forms} == {totals(ALL, IDS).to_bytes()}


def test_columns_of_frames_hold_ids():
    pandas, polars = pytest.importorskip("pandas"), pytest.importorskip("polars")
    names = IDS.astype(str).tolist()
    for ids in (pandas.Series(names, dtype="category"), polars.Series(names), polars.Series(IDS)):
        assert comparison(ALL, ids) == comparison(ALL, IDS)


def test_the_hash_is_pinned():
    assert [bucket_of(each) for each in ("", "customer 7", "früh", 0, -7, 0.5)] == [
        3922,
        379,
        1906,
        2237,
        1214,
        376,
    ]


@pytest.mark.parametrize(
    "make_id",
    [lambda n: n - 9, lambda n: n + 0.5, lambda n: uuid.UUID(int=2**127 + n).int, lambda n: f"ü{n}"],
)
def test_ids_of_every_kind_fall_in_the_oracles_buckets(make_id):
    """300 groups share some buckets, and another hash would pair others."""
    call = {"from_logits": True, "groups": [make_id(row // 2) for row in range(600)]}
    assert_agrees(im.compare(TRUTH, OLD, NEW, **call), oracle.compare(TRUTH, OLD, NEW, **call))


def test_groups_widen_the_intervals_of_an_evaluator():
    alone, grouped = evaluator(ALL, None).report(), evaluator(ALL, IDS).report()
    assert np.ptp(grouped.cross_entropy_interval()) > 2 * np.ptp(alone.cross_entropy_interval())
    assert np.ptp(grouped.ni_interval()) > 2 * np.ptp(alone.ni_interval())


def test_far_more_groups_than_buckets_cost_no_width_and_bounded_memory():
    rows = np.tile(np.arange(600), 500)
    alone, grouped = comparison(rows, None), comparison(rows, np.arange(len(rows)))
    for name in ("cross_entropy", "ni", "error_rate", "kl"):
        want, got = (np.ptp(getattr(each.report(), name).interval()) for each in (alone, grouped))
        assert got == pytest.approx(want, rel=0.05)
    more = grouped + comparison(rows, -np.arange(len(rows)))
    assert len(more.to_bytes()) < 1.01 * len(grouped.to_bytes()) < 800_000


def test_an_anytime_interval_of_groups_grows_with_the_rows():
    def errors(copies):
        change = sum([comparison(np.tile(np.arange(600), 100), np.arange(60_000))] * copies).report().kl
        return np.ptp(change.interval(anytime=True)) / 2 / change.standard_error

    assert errors(1) + 0.5 < errors(300)


@both
def test_rows_cannot_be_taken_back_under_another_id_or_none(totals):
    for ids in ("stranger", None):
        with pytest.raises(ValueError, match="never added"):
            totals(ALL, IDS) - totals(slice(5), ids)


def test_groups_are_not_dropped_beside_an_evaluator_without_intervals():
    grouped, plain = evaluator(ALL, IDS), im.Evaluator(2, from_logits=True)
    for combine in (lambda: grouped + plain, lambda: plain + grouped, lambda: grouped - plain):
        with pytest.raises(ValueError, match="make both with intervals=True"):
            combine()


def test_an_id_of_another_type_is_refused_with_advice():
    ids = [uuid.UUID(int=int(number)) for number in IDS]
    with pytest.raises(TypeError, match=r"groups must be numbers or strings; pass the str\(\)"):
        comparison(ALL, ids)
    assert comparison(ALL, [str(each) for each in ids]).report().n == 600


def test_ids_on_another_device_are_told_to_move():
    ids = pytest.importorskip("torch").zeros(600, device="meta")
    with pytest.raises(TypeError, match=r"pass groups\.cpu\(\)"):
        comparison(ALL, ids)


@pytest.mark.parametrize("count", [10, 50])
def test_groups_that_make_no_difference_cost_a_loss_little_width(count):
    generator = np.random.default_rng(1)
    truth, scores = generator.integers(2, size=5000), generator.normal(size=5000)
    report = im.compare(truth, scores, 0.9 * scores, from_logits=True, groups=np.arange(5000) % count)
    quantile = pytest.importorskip("scipy.stats").t.isf(0.025, count - 1)
    assert np.ptp(report.kl.interval()) < 1.2 * 2 * quantile * report.kl.standard_error


def test_an_evaluator_refuses_groups_that_it_would_ignore():
    plain = im.Evaluator(2)
    with pytest.raises(ValueError, match="make it with intervals=True"):
        plain.update(1, 0.5, groups="a")
    assert plain == im.Evaluator(2)


@pytest.mark.parametrize("ids", [["a", None, None, "b"], [1.0, math.nan, math.nan, 2.0]])
@pytest.mark.parametrize("given", [{"y_score": [0.5] * 4}, {"y_pred": [0] * 4}])
def test_a_missing_id_is_a_bad_row_of_an_evaluator(ids, given):
    options = {"intervals": True, "ignore_index": 9}
    strict, counting = im.Evaluator(2, **options), im.Evaluator(2, on_invalid="count", **options)
    with pytest.raises(ValueError, match="groups: the id of row 2 is missing"):
        strict.update([0, 9, 1, 1], groups=ids, **given)
    assert strict == im.Evaluator(2, **options)
    counting.update([0, 9, 1, 1], groups=ids, **given)
    assert (counting.report().n, counting.report().n_invalid) == (2, 1)
