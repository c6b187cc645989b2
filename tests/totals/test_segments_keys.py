"""What `by` may be, and which keys it gives."""

import datetime
import decimal
import math
from collections import Counter

import infometrics as im
import numpy as np
import pytest

TEXTS = ["north", "a name too long to lie within its view", None, "north", "", "früh"]
NUMBERS = [7, -1, None, 7, 2**40, 0]
DAYS = [datetime.date(2026, 1, 2), datetime.date(2026, 1, 1)]


def add(segments, by, rows):
    """Each row has a weight of its own, so that a segment shows which rows it got."""
    segments.update(
        np.zeros(rows, int), y_pred=np.zeros(rows, int), sample_weight=2.0 ** np.arange(rows), by=by
    )
    return segments


def split(by, rows):
    return add(im.Segments(im.Evaluator(2)), by, rows)


def contents(segments):
    return [(key, segments[key].report().confusion.total) for key in segments]


def made_with(library, make):
    return pytest.param(lambda values: make(pytest.importorskip(library), values), id=library)


COLUMNS = [
    list,
    lambda values: np.array(values, object),
    lambda values: np.array(values, object)[:, None],
    lambda values: np.ma.masked_array(
        [v if v is not None else values[0] for v in values], [v is None for v in values]
    ),
    made_with("pandas", lambda pd, values: pd.Series(values)),
    made_with("pandas", lambda pd, values: pd.Series(values).convert_dtypes()),
    made_with("pandas", lambda pd, values: pd.Categorical(values)),
    made_with("polars", lambda pl, values: pl.Series(values)),
    made_with("pyarrow", lambda pa, values: pa.chunked_array([values[:2], values[2:]])),
    made_with("pyarrow", lambda pa, values: pa.array(values).dictionary_encode()),
]


@pytest.mark.parametrize("column", COLUMNS)
def test_any_column_gives_the_same_keys_in_order(column):
    assert contents(split(column(TEXTS), 6)) == [
        ("", 16),
        (TEXTS[1], 2),
        ("früh", 32),
        ("north", 9),
        (None, 4),
    ]
    assert contents(split(column(NUMBERS), 6)) == [(-1, 2), (0, 32), (7, 9), (2**40, 16), (None, 4)]


def test_tensors_and_unused_categories():
    torch, pl = pytest.importorskip("torch"), pytest.importorskip("polars")
    for dtype in (torch.int64, torch.bfloat16):
        assert contents(split(torch.tensor([3, 1, 3], dtype=dtype), 3)) == [(1, 2), (3, 5)]
    assert contents(split(torch.tensor(3), 2)) == [(3, 3)]
    assert contents(split(pl.Series(["c", "a", "c"], dtype=pl.Enum(list("abc"))), 3)) == [("a", 2), ("c", 5)]


@pytest.mark.parametrize(
    ("by", "key"),
    [("eu", "eu"), ("a\0", "a\0"), (b"eu", "eu"), (np.str_("eu"), "eu"), (7.0, 7), (np.uint8(7), 7),
     (True, 1), (-(2**127), -(2**127)), (np.uint64(2**64 - 1), 2**64 - 1), (None, None), (math.nan, None)],
)  # fmt: skip
def test_one_key_for_the_whole_update(by, key):
    segments = split(by, 2)
    assert [(type(found), found) for found in segments] == [(type(key), key)]
    assert segments[by] == segments[key] == segments.total()


def test_keys_are_compared_by_value():
    spellings = [
        [True, False],
        [1, 0],
        [1.0, -0.0],
        np.array([True, False]),
        np.array([np.int8(1), False], object),
    ]
    assert len({split(by, 2).to_bytes() for by in spellings}) == 1
    assert contents(split([True, None, 1], 3)) == [(1, 5), (None, 2)]


def test_strings_and_integers_mix_and_stay_apart():
    expected = [(7, 10), (10, 32), ("7", 4), ("north", 1), (None, 16)]
    assert contents(split(["north", 7, "7", 7.0, None, 10], 6)) == expected
    assert contents(split([7, "7"], 2)) == [(7, 1), ("7", 2)]
    assert contents(add(split(np.array(["7"]), 1), np.array([7]), 1)) == [(7, 1), ("7", 1)]


def test_what_is_no_key_of_a_segment():
    plain, named = split([1, "a"], 2), split({"x": [1, "a"]}, 2)
    assert (True in plain, "a" in plain, (1.0,) in named, ("a",) in named) == (True,) * 4
    for segments, key in [(plain, (1,)), (named, 1), (named, (1, 1)), (named, ())] + [
        (plain, key) for key in (2, "1", None, 1.5, 2**200, "\ud800", [1], DAYS[0], slice(None))
    ]:
        assert key not in segments
        with pytest.raises(KeyError):
            segments[key]


FRAMES = [
    dict,
    made_with("pandas", lambda pd, columns: pd.DataFrame(columns)),
    made_with("polars", lambda pl, columns: pl.DataFrame(columns)),
    made_with("pyarrow", lambda pa, columns: pa.table(columns)),
    made_with("pyarrow", lambda pa, columns: pa.record_batch(columns)),
]


@pytest.mark.parametrize("frame", FRAMES)
def test_named_columns_make_tuples_and_are_matched_by_name(frame):
    columns = {"region": ["us", "eu", "us", None], "model": [2, 1, None, 1], "columns": [0, 0, 0, 0]}
    segments = split(frame(columns), 4)
    assert contents(segments) == [
        (("eu", 1, 0), 2),
        (("us", 2, 0), 1),
        (("us", None, 0), 4),
        ((None, 1, 0), 8),
    ]
    turned = frame({name: columns[name] for name in ("model", "columns", "region")})
    assert add(segments.copy(), turned, 4) == segments + segments
    assert segments._key_names == im.Segments.from_bytes(segments.to_bytes())._key_names == tuple(columns)
    drained = segments.drain()
    assert add(segments, turned, 4) == drained


def test_large_and_negative_numbers_in_several_columns_stay_apart():
    random, segments = np.random.default_rng(0), im.Segments(im.Evaluator(2))
    columns = random.choice([-1, 0, 1, 255, 256, 257, 2999, 3000, 2**32, -(2**63)], (3, 3000))
    segments.update([0] * 3000, y_pred=[0] * 3000, by=dict(enumerate(columns)))
    counts = Counter(map(tuple, columns.T.tolist()))
    assert contents(segments) == sorted(counts.items())


def test_other_columns_are_refused():
    named, plain = split({"a": 1, "b": 2}, 1), split(1, 1)
    assert plain._key_names is None
    for segments, by in [(named, 1), (named, {"a": 1}), (named, {"a": 1, "c": 2}), (plain, {"a": 1})]:
        with pytest.raises(ValueError, match="but the segments so far have"):
            add(segments, by, 1)
    for other in (plain, split({"b": 2, "a": 1}, 1)):
        assert named != other
        with pytest.raises(ValueError, match=r"one has the columns \['a', 'b'\].*in the same order"):
            named.merge(other)
    assert named == split({"a": 1, "b": 2}, 1)


def test_segments_without_rows_take_any_columns():
    named, empty = split({"a": 1}, 1), split({"b": []}, 0)
    assert empty._key_names == ("b",)
    assert empty.to_bytes() == im.Segments(im.Evaluator(2)).to_bytes()
    assert (empty + named).to_bytes() == (named + empty).to_bytes() == named.to_bytes()
    assert add(empty, {"a": 1}, 1) == named


@pytest.mark.parametrize(
    ("by", "error", "complaint"),
    [
        ([1, 2, 3], ValueError, r"by has shape \(3,\), but the batch calls for shape \(2,\)"),
        ({"a": 1, "b": [1, 2, 3]}, ValueError, r"by has shape \(3,\), but for its column 'b'"),
        (("eu", 2), TypeError, "by is a tuple"),
        ({1, 2}, TypeError, "by is a set"),
        ({}, ValueError, "by has no columns"),
        ({None: 1}, TypeError, "a name must be a string or an integer"),
        ([1, 2.5], ValueError, "by: row 1 is 2.5, but a key must be.*make strings"),
        ({"a": ["x", math.inf]}, ValueError, r"by\['a'\]: row 1 is inf"),
        (np.array([1, -math.inf]), ValueError, "row 1 is -inf"),
        (0.5, ValueError, "is 0.5"),
        ([2**200, 1], ValueError, "at most 128 bits"),
        ([decimal.Decimal("0.5")] * 2, TypeError, "Make strings"),
        (DAYS, TypeError, r"by holds datetime.date\(2026, 1, 2\): a key must be"),
        (DAYS[0], TypeError, "Make strings of dates"),
        (np.array(DAYS, "datetime64[ns]"), TypeError, "Make strings of dates"),
        (np.array([1, 2], "timedelta64[ns]"), TypeError, "Make strings of dates"),
    ],
)
def test_what_cannot_be_keys_is_refused(by, error, complaint):
    with pytest.raises(error, match=complaint):
        split(by, 2)


def test_the_advice_on_dates_works():
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    for column, mend in [
        (DAYS, lambda days: list(map(str, days))),
        (np.array(DAYS, "datetime64[D]"), lambda days: days.astype(str)),
        (pd.Series(pd.to_datetime(DAYS)), lambda days: days.astype(str)),
        (pl.Series(DAYS), lambda days: days.cast(pl.String)),
    ]:
        with pytest.raises(TypeError, match="Make strings of dates"):
            split(column, 2)
        assert contents(split(mend(column), 2)) == [("2026-01-01", 2), ("2026-01-02", 1)]
