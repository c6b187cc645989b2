"""What an evaluator counts, merges, takes back and refuses."""

import copy
import dataclasses
import functools
import json
import math
import operator
import pickle
import random

import infometrics as im
import numpy as np
import pytest


def filled(labels, *arrays, y_pred=None, sample_weight=None, **options):
    evaluator = im.Evaluator(labels, **options)
    evaluator.update(*arrays, y_pred=y_pred, sample_weight=sample_weight)
    return evaluator


def random_rows(rows, classes, dtype=np.float32):
    """Logits with some infinite losses, and weights of every size, 0 and 1 among them."""
    generator = np.random.default_rng(classes)
    y_true, y_score = generator.integers(classes, size=rows), generator.normal(0, 8, (rows, classes))
    y_score[::97, 0] = -math.inf
    weights = np.choose(generator.integers(4, size=rows), [0, 1, 0.1, generator.lognormal(0, 100, rows)])
    return {"y_true": y_true, "y_score": y_score.astype(dtype), "sample_weight": weights}


def totals_of(arrays, rows=slice(None), **options):
    evaluator = im.Evaluator(arrays["y_score"].shape[1], from_logits=True, **options)
    evaluator.update(**{name: array[rows] for name, array in arrays.items()})
    return evaluator


def test_a_worked_example():
    evaluator = im.Evaluator(["ok", "fraud"], reject="review")
    evaluator.update("fraud", [0.2, 0.8], y_pred="review")
    evaluator.update("ok", 0.25)
    evaluator.update(["ok", "fraud"], [[0.5, 0.5], [0.5, 0.5]])
    evaluator.update("ok", y_pred="fraud")
    report = evaluator.report()
    assert report.n == 5
    assert report.confusion == im.ConfusionMatrix([[2, 1, 0], [1, 0, 1]], ["ok", "fraud"])
    assert report.cross_entropy == pytest.approx(-math.log(0.8 * 0.75 * 0.5 * 0.5) / 4, rel=1e-15)
    assert report.perplexity == math.exp(report.cross_entropy)
    assert report.ni == report.confusion.ni


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("classes", [2, 10, 70])
@pytest.mark.parametrize("weighted", [False, True])
def test_any_split_and_merge_order_gives_the_same_bytes(dtype, classes, weighted):
    arrays, chance = random_rows(3000, classes, dtype), random.Random(0)
    if not weighted:
        del arrays["sample_weight"]
    cuts = np.cumsum([0, 1, 1, 2, 31, 32, 33, 511, 512, 513])
    parts = [totals_of(arrays, rows) for rows in np.split(np.random.default_rng(1).permutation(3000), cuts)]
    expected = totals_of(arrays).to_bytes()
    assert sum(parts).to_bytes() == expected
    while len(parts) > 1:
        chance.shuffle(parts)
        parts[0].merge(pickle.loads(pickle.dumps(parts.pop())))
    assert parts[0].to_bytes() == expected


def test_the_thread_count_changes_no_byte():
    arrays = random_rows(300_000, 10)
    assert len({totals_of(arrays, threads=threads).to_bytes() for threads in (1, 2, 7, None)}) == 1


@pytest.mark.parametrize("labels", [["a", "b"], [7, -3, 2**70], [f"class {index}" for index in range(40)]])
def test_rows_of_plain_values_equal_the_float64_batch(labels):
    arrays = random_rows(200, len(labels), np.float64)
    arrays["y_true"] = np.array(labels, object)[arrays["y_true"]]
    one_by_one, batch = (im.Evaluator(labels, from_logits=True) for _ in range(2))
    for y_true, y_score, weight in zip(*(array.tolist() for array in arrays.values()), strict=True):
        one_by_one.update(y_true, y_score, sample_weight=weight)
    batch.update(**arrays)
    assert one_by_one.to_bytes() == batch.to_bytes()


@pytest.mark.parametrize(
    ("y_true", "y_score", "weight"),
    [
        (1, [0, 1], 2),
        (True, (0.0, 1.0), 2.0),
        (1.0, np.array([0.0, 1.0]), np.float32(2)),
        (np.uint8(1), 1, [2]),
        ([[1]], [[[0.0, 1.0]]], [[2]]),
    ],
)
def test_every_spelling_of_one_row_is_the_same(y_true, y_score, weight):
    assert filled(2, y_true, y_score, sample_weight=weight) == filled(2, 1, [0.0, 1.0], sample_weight=2.0)


def test_weights_of_one_are_no_weights():
    plain, weighted = (filled(2, [0, 1, 1], [0.1, 0.2, 0.7], sample_weight=w) for w in (None, np.ones(3)))
    assert plain.to_bytes() == weighted.to_bytes()


def test_counts_go_past_float32_and_32_bits():
    rows = 2**24 + 1
    evaluator = filled(2, np.broadcast_to(np.uint8(1), rows), np.broadcast_to(np.float32(0.75), rows))
    one_row = filled(2, 1, np.float32(0.75))
    assert evaluator.report().n == evaluator.report().confusion.counts[1, 1] == rows
    assert len(evaluator.to_bytes()) <= len(one_row.to_bytes()) + 8
    for _ in range(38):
        evaluator.merge(evaluator)
    report = evaluator.merge(one_row).report()
    assert report.n == report.confusion.counts[1, 1] == (rows << 38) + 1
    assert report.cross_entropy == pytest.approx(one_row.report().cross_entropy, rel=1e-15)
    with pytest.raises(ValueError, match=r"fewer than 2\*\*63 rows"):
        evaluator.merge(evaluator)
    assert evaluator.report() == report


def test_50_000_classes():
    generator, labels = np.random.default_rng(0), [f"token {index}" for index in range(50_000)]
    y_true, y_pred = generator.integers(50_000, size=(2, 20_000))
    logits = generator.standard_normal((8, 50_000), np.float32)
    evaluator = im.Evaluator(labels, from_logits=True)
    evaluator.update(np.array(labels)[y_true], y_pred=np.array(labels)[y_pred])
    evaluator.update([labels[index] for index in y_true[:8]], logits)
    assert len(evaluator.to_bytes()) < 1_500_000
    report = im.Evaluator.from_bytes(evaluator.to_bytes()).report()
    assert report.cross_entropy == im.cross_entropy(y_true[:8], logits, from_logits=True)
    assert report.ni == im.normalized_information([*y_true, *y_true[:8]], [*y_pred, *logits.argmax(axis=1)])
    assert sum(count for _, _, count in report.to_dict()["cells"]) == 20_008


def test_subtraction_takes_back_an_infinite_loss_and_a_huge_weight():
    kept = filled(2, [0, 1], [0.25, 0.5])
    mistakes = filled(2, 1, 0.0) + filled(2, 0, 0.3, sample_weight=1e300)
    both = (kept + mistakes).report()
    assert (both.cross_entropy, both.n_infinite) == (math.inf, 1)
    assert both.finite_cross_entropy == pytest.approx(-math.log(0.7), rel=1e-15)
    assert (kept + mistakes - mistakes).to_bytes() == kept.to_bytes()
    assert (kept - kept).to_bytes() == im.Evaluator(2).to_bytes()


@pytest.mark.parametrize(
    "never_added",
    [
        filled(2, 1, 0.25),
        filled(2, [0, 0], [0.25, 0.25]),
        filled(2, 0, 0.25, sample_weight=0.5),
        filled(2, 1, 0.0, y_pred=1),
        filled(2, [0, 1], [0.125, 0.875]),
        filled(2, [0, 1], y_pred=[0, 1]),
    ],
    ids=["cell", "count", "weight", "infinite loss", "less loss", "no scores"],
)
def test_rows_that_were_never_added_cannot_be_taken_back(never_added):
    with pytest.raises(ValueError, match="never added"):
        filled(2, [0, 1], [0.25, 0.75]) - never_added


BAD_ROWS = {
    "label": ("y_true", 3, "y_true: row {} is 3"),
    "decision": ("y_pred", -2, "y_pred: row {} is -2"),
    "nan": ("y_score", math.nan, "y_score: row {}"),
    "sum": ("y_score", 0.9, "y_score: row {} sums"),
    "weight": ("sample_weight", -1, "sample_weight: row {} is -1"),
}


@pytest.mark.parametrize("rows", [1, 20, 200_000])
@pytest.mark.parametrize("fault", BAD_ROWS)
def test_a_bad_last_row_refuses_all_or_is_counted(fault, rows):
    name, value, words = BAD_ROWS[fault]
    arrays = {
        "y_true": np.ones(rows, int),
        "y_score": np.full((rows, 3), 1 / 3),
        "y_pred": np.full(rows, -1),
        "sample_weight": np.full(rows, 0.5),
    }
    arrays[name][-1] = value
    strict, lenient = filled(3, 0, y_pred=0, reject=-1), im.Evaluator(3, reject=-1, on_invalid="count")
    before = strict.to_bytes()
    with pytest.raises(ValueError, match=words.format(rows - 1)):
        strict.update(**arrays)
    assert strict.to_bytes() == before
    lenient.update(**arrays)
    report = lenient.report()
    assert (report.n, report.n_invalid, report.confusion.total) == (rows - 1, 1, (rows - 1) / 2)


@pytest.mark.parametrize(
    "row",
    [
        {"y_true": "c", "y_score": 0.5},
        {"y_true": None, "y_score": 0.5},
        {"y_true": "?", "y_pred": "a"},
        {"y_true": "a", "y_score": [0.5, math.nan]},
        {"y_true": "a", "y_score": 1.5},
        {"y_true": "a", "y_pred": "c"},
        {"y_true": "a", "y_pred": "a", "sample_weight": math.inf},
    ],
    ids=str,
)
def test_a_bad_row_of_plain_values(row):
    strict, lenient = (im.Evaluator(["a", "b"], reject="?", on_invalid=mode) for mode in ("raise", "count"))
    with pytest.raises(ValueError, match="row 0"):
        strict.update(**row)
    lenient.update(**row)
    assert strict == im.Evaluator(["a", "b"], reject="?")
    assert (lenient.report().n, lenient.report().n_invalid) == (0, 1)


@pytest.mark.parametrize(
    "call",
    [
        {"y_true": 0},
        {"y_true": 0, "y_score": 0.5},
        {"y_true": 0, "y_score": [0.5, 0.5]},
        {"y_true": 0, "y_score": []},
        {"y_true": [0, 1], "y_pred": [0]},
        {"y_true": [0, 1], "y_pred": [0, 1], "sample_weight": [1, 1, 1]},
        {"y_true": np.eye(3), "y_score": np.eye(3)},
    ],
    ids=str,
)
def test_bad_shapes_raise_even_when_bad_rows_are_counted(call):
    evaluator = im.Evaluator(3, on_invalid="count")
    with pytest.raises(ValueError, match=r"y_score|y_pred|sample_weight"):
        evaluator.update(**call)
    assert evaluator == im.Evaluator(3, on_invalid="count")


def test_ignored_rows_and_empty_batches_add_nothing():
    evaluator = im.Evaluator(["a", "b"], ignore_index="pad")
    evaluator.update("pad", [math.nan, 7.0], y_pred="c")
    evaluator.update("a", [math.nan, 7.0], sample_weight=0.0)
    evaluator.update([], [])
    evaluator.update([], np.empty((0, 2)))
    assert evaluator == im.Evaluator(["a", "b"], ignore_index="pad")


@pytest.mark.parametrize(
    "options",
    [
        {"labels": [1, 0]},
        {"labels": 3},
        {"reject": -1},
        {"from_logits": True},
        {"clip": 1e-7},
        {"ignore_index": -100},
        {"on_invalid": "count"},
    ],
    ids=str,
)
def test_different_settings_do_not_combine(options):
    evaluator, other = filled(2, 0, 0.5), im.Evaluator(**{"labels": 2} | options)
    for combine in (im.Evaluator.merge, operator.add, operator.sub):
        with pytest.raises(ValueError, match=f"differ in {next(iter(options))}$"):
            combine(evaluator, other)
    assert evaluator == filled(2, 0, 0.5)
    assert other != im.Evaluator(2)


def test_equal_settings_are_equal_however_written():
    spellings = [
        im.Evaluator(2, reject=-1),
        im.Evaluator([0, 1], reject=-1.0, threads=3),
        im.Evaluator(np.arange(2, dtype=np.uint8), reject=np.int8(-1)),
    ]
    assert len({evaluator.to_bytes() for evaluator in spellings}) == 1


@pytest.mark.parametrize("duplicate", [im.Evaluator.copy, copy.copy, copy.deepcopy, lambda one: sum([one])])
def test_copies_are_independent(duplicate):
    original = filled(2, 0, 0.5)
    twin = duplicate(original)
    twin.update(0, 0.5)
    assert (original.report().n, twin.report().n) == (1, 2)


def test_drain_returns_the_totals_and_resets():
    evaluator = filled(["a", "b"], "a", 0.5, clip=0.01)
    assert evaluator.drain() == filled(["a", "b"], "a", 0.5, clip=0.01)
    assert evaluator == im.Evaluator(["a", "b"], clip=0.01)


def test_a_report_is_frozen_and_its_dict_is_strict_json():
    empty, infinite = im.Evaluator(2).report(), filled(2, [1, 0], [0.0, 0.5]).report()
    assert all(map(math.isnan, (empty.cross_entropy, empty.finite_cross_entropy, empty.perplexity, empty.ni)))
    strict = functools.partial(json.dumps, allow_nan=False)
    assert json.loads(strict(empty.to_dict()))["ni"] is None
    shown = json.loads(strict(infinite.to_dict()))
    assert (shown["cross_entropy"], shown["finite_cross_entropy"]) == (None, pytest.approx(math.log(2)))
    overflowing = filled(2, [0, 0, 1], [0.25, 0.25, 0.75], sample_weight=[1e308, 1e308, 2.5]).report()
    assert json.loads(strict(overflowing.to_dict()))["counts"] == [[None, 0, 0], [0, 2.5, 0]]
    with pytest.raises(dataclasses.FrozenInstanceError):
        empty.n = 1
