"""The sliding window: late rows, wild timestamps, merging and pickling."""

import copy
import math
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from unittest import mock

import infometrics as im
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
T = NOON.timestamp()
SPARE = 2 * 6 + 64


def minute_window(*offsets, **options):
    """A minute in six buckets, with a row at each of these seconds after T."""
    window = im.WindowedEvaluator(2, window=60, buckets=6, **options)
    for offset in offsets:
        window.update(1, 0.75, timestamp=T + offset)
    return window


def test_rows_leave_a_bucket_at_a_time():
    window = minute_window(0, 9.99, 10, 59)
    assert [window.report(T + now).n for now in (-1, 0, 10, 59.9, 60, 70, 109, 110)] == [
        0,
        2,
        3,
        4,
        2,
        1,
        1,
        0,
    ]


def test_a_late_row_goes_to_its_own_bucket():
    window = minute_window(40, 50, 5)
    assert (window.report(T + 50).n, window.report(T + 60).n, window.n_too_old) == (3, 2, 0)


def test_rows_too_old_to_keep_are_counted():
    window = minute_window(990, 1000, 0)
    window.update([0, 1, 1], [0.5, 0.5, 0.5], timestamp=[T + 900, T + 995, T + 10])
    assert (window.n_too_old, window.report(T + 1000).n) == (3, 3)


def test_the_default_time_is_the_clock():
    window = im.WindowedEvaluator(["a", "b"], window=timedelta(hours=1))
    window.update("a", [0.5, 0.5])
    window.update("b", [0.5, 0.5], timestamp=datetime.now() - timedelta(minutes=30))
    window.update("b", [0.5, 0.5], timestamp=time.time() - 7200)
    assert (window.report().n, window.n_too_old) == (2, 1)


@pytest.mark.parametrize("wild", [[55], [60], [86_400], [1e6, 2e6, 3e6], [86_400, 86_410], [-T], [-1e10]])
def test_a_wild_timestamp_drops_nothing(wild):
    window = minute_window(-50, -20, -1, *wild, -2, -55)
    assert window.report(T - 1).n == 5


@pytest.mark.parametrize(
    "wild", [T * 1000, 1e300, 10**400, math.inf, -math.inf, math.nan, datetime(9000, 1, 1)]
)
def test_a_timestamp_that_cannot_be_is_a_bad_value(wild):
    strict, lenient = minute_window(0), minute_window(0, on_invalid="count")
    before = pickle.dumps(strict)
    with pytest.raises(ValueError, match="timestamp is"):
        strict.update(0, 0.5, timestamp=wild)
    with pytest.raises(ValueError, match="timestamp: row 1 is"):
        strict.update([0, 0, 0], [0.5, 0.5, 0.5], timestamp=[T, wild, wild])
    assert pickle.dumps(strict) == before
    lenient.update(0, 0.5, timestamp=wild)
    lenient.update([0, 0], [0.5, 0.5], timestamp=[T, wild])
    assert (lenient.report(T).n, lenient.n_bad_timestamps) == (2, 2)


def test_a_live_row_merged_into_a_replay_drops_nothing():
    live = minute_window()
    live.update(1, 0.5)
    assert minute_window(-50, -20, -1).merge(live).report(T - 1).n == 3


def test_memory_is_bounded_when_a_trickle_follows_a_flood():
    window = minute_window()
    window.update([1] * 1000, [0.5] * 1000, timestamp=T)
    for offset in range(100, 2000, 10):
        window.update(1, 0.5, timestamp=T + offset)
        assert len(window.__getstate__()["buckets"]) <= 6 + SPARE


def test_a_clock_that_runs_ahead_drops_nothing():
    window, now = im.WindowedEvaluator(2, window=100, buckets=10), time.time()
    for offset in (-10, *range(150, 290, 5), -10):
        window.update(0, 0.5, timestamp=now + offset)
    assert window.report(now).n == 2


def test_an_ignored_row_needs_no_timestamp():
    window = minute_window(ignore_index=-100)
    window.update([-100, 1, 0], [0.5, 0.5, 0.5], sample_weight=[1, 1, 0], timestamp=[None, NOON, math.nan])
    assert (window.report(T).n, window.n_bad_timestamps) == (1, 0)


@pytest.mark.parametrize("step", [7, 1000])
def test_memory_is_bounded_for_dense_and_sparse_streams(step):
    window = minute_window(*range(0, 500 * step, step))
    assert len(window.__getstate__()["buckets"]) <= 6 + SPARE
    assert window.n_too_old == 0


@pytest.mark.parametrize(
    "moment",
    [
        NOON,
        NOON.astimezone(timezone(timedelta(hours=9))),
        int(T),
        np.float64(T),
        np.datetime64("2024-05-01T12:00", "ns"),
    ],
)
def test_every_form_of_a_moment(moment):
    window = minute_window()
    window.update(1, 0.5, timestamp=moment)
    window.update([1, 1], [0.5, 0.5], timestamp=[moment, moment])
    assert (window.report(T - 1).n, window.report(moment).n) == (0, 3)


def test_a_pandas_column_of_times():
    pd = pytest.importorskip("pandas", reason="needs pandas")
    times = pd.Series([NOON, None, NOON + timedelta(seconds=30)])
    for column in (times, times.dt.tz_convert("Asia/Tokyo"), times.dt.tz_localize(None)):
        window = im.WindowedEvaluator(["a", "b"], window=60, on_invalid="count")
        window.update(pd.Series(["a", "b", "a"], dtype="category"), y_pred=["a", "a", "b"], timestamp=column)
        assert (window.report(T).n, window.report(T + 30).n, window.n_bad_timestamps) == (1, 2, 1)


def test_a_timestamp_for_each_row_with_leading_axes():
    generator = np.random.default_rng(0)
    y_true, weights = generator.integers(3, size=(8, 5)), generator.random((8, 1))
    y_score, offsets = generator.normal(size=(8, 5, 3)).astype(np.float32), generator.uniform(0, 120, (8, 5))
    window = im.WindowedEvaluator(3, window=60, buckets=6, from_logits=True)
    window.update(y_true, y_score, sample_weight=weights, timestamp=T + offsets)
    recent = im.Evaluator(3, from_logits=True)
    recent.update(y_true, y_score, sample_weight=weights * (offsets >= 60))
    assert window.report(T + 119) == recent.report()


@given(
    st.lists(
        st.tuples(st.integers(0, 300), st.integers(0, 1), st.floats(0, 1), st.integers(0, 2)), min_size=1
    ),
    st.permutations(range(3)),
)
def test_any_order_and_any_merge_give_the_rows_in_the_window(rows, order):
    now = max(offset for offset, *_ in rows)
    single, workers, expected = minute_window(), [minute_window() for _ in order], im.Evaluator(2)
    for offset, y_true, y_score, worker in rows:
        single.update(y_true, y_score, timestamp=T + offset)
        workers[worker].update(y_true, y_score, timestamp=T + offset)
        if offset // 10 > now // 10 - 6:
            expected.update(y_true, y_score)
    merged = minute_window()
    for worker in order:
        merged.merge(pickle.loads(pickle.dumps(workers[worker])))
    assert merged.report(T + now) == single.report(T + now) == expected.report()


def test_merging_and_copying_share_nothing():
    source, target = minute_window(990, 1000, 0), minute_window()
    twin = copy.copy(target.merge(source))
    target.merge(target).update(1, 0.5, timestamp=T + 1000)
    assert [(each.report(T + 1000).n, each.n_too_old) for each in (source, twin, target)] == [
        (2, 1),
        (2, 1),
        (5, 2),
    ]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda w: w.merge(im.WindowedEvaluator(2, window=30, buckets=6)), ValueError, "cannot merge"),
        (lambda w: w.merge(minute_window(reject=-1)), ValueError, "differ in reject"),
        (lambda w: w.merge(im.Evaluator(2)), TypeError, "cannot merge"),
        (lambda w: w.update([0, 1], [0.5, 2.0], timestamp=[T + 500, T + 510]), ValueError, "row 1"),
        (lambda w: w.update([0, 1], [0.5, 0.5], timestamp=[T] * 3), ValueError, "timestamp has shape"),
        (lambda w: w.update(0, 0.5, timestamp="noon"), TypeError, "datetime or Unix seconds"),
        (lambda w: w.update(0, 0.5, timestamp=True), TypeError, "datetime or Unix seconds"),
        (lambda w: w.report(T * 1000), ValueError, "now is"),
    ],
)
def test_a_refused_call_changes_nothing(call, error, words):
    window = minute_window(0, 10)
    before = pickle.dumps(window)
    with pytest.raises(error, match=words):
        call(window)
    assert pickle.dumps(window) == before


@pytest.mark.parametrize(
    ("options", "error"),
    [({"window": bad}, ValueError) for bad in (0, -1, math.nan, math.inf, timedelta(0))]
    + [({"window": "1h"}, TypeError), ({"buckets": 1.5}, TypeError)]
    + [({"buckets": bad}, ValueError) for bad in (0, 10**9)],
)
def test_bad_settings_are_refused(options, error):
    with pytest.raises(error, match=f"{next(iter(options))} is"):
        im.WindowedEvaluator(2, **{"window": 60} | options)


def test_threads_lose_no_row():
    window = minute_window()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: window.update(1, 0.75, timestamp=T + row % 60), range(3000)))
    assert window.report(T + 59).n == 3000


@pytest.fixture
def clock(monkeypatch):
    """A list whose one entry is this machine's time."""
    now = [T + 400 * 86_400]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def feed(window, offsets, step):
    times = T + np.asarray(offsets, float)
    for start in range(0, len(times), step):
        part = times[start : start + step]
        window.update(np.ones(len(part), int), np.full(len(part), 0.75), timestamp=part)


def test_rows_count_again_when_a_fast_clock_is_put_right(clock):
    window, start = im.WindowedEvaluator(2, window=60), clock[0]
    for second in range(200):
        clock[0] = start + second + (3600 if 100 <= second < 170 else 0)
        window.update(1, 0.75)
    assert (window.report().n, window.n_too_old) == (30, 0)


@pytest.mark.parametrize("step", [1, 7, 3000])
@pytest.mark.parametrize("ahead", ["now", "one bucket", "many buckets"])
@pytest.mark.parametrize("seconds", [60, 3600])
def test_a_log_is_replayed_after_rows_from_a_later_time(clock, ahead, step, seconds):
    window = im.WindowedEvaluator(2, window=seconds)
    if ahead == "now":
        window.update(1, 0.75)
    else:
        feed(window, 30 * 86_400 + np.arange(500) * (ahead == "many buckets") * 5, 500)
    feed(window, range(3000), step)
    assert window.report(T + 2999).n == min(seconds, 3000)


@pytest.mark.parametrize("step", [1, 100, 5000])
def test_a_replay_is_whole_though_every_tenth_row_is_far_ahead(clock, step):
    offsets = np.arange(5000.0) / 10
    offsets[9::10] = 86_400 * np.random.default_rng(0).integers(1, 300, 500)
    window = minute_window()
    feed(window, offsets, step)
    assert window.report(T + 499).n == 540


def test_late_labels_in_a_live_stream_are_all_counted(clock):
    window, start = im.WindowedEvaluator(2, window=60), clock[0]
    for second in range(300):
        clock[0] = start + second
        window.update([1, 1], [0.75, 0.75])
        window.update(1, 0.75, timestamp=clock[0] - 60 - second % 100)
    assert (window.report().n, window.n_too_old) == (120, 300)


def test_a_long_log_is_scored_once_and_in_few_parts(monkeypatch):
    sizes, add = [], im.Evaluator._add
    monkeypatch.setattr(
        im.Evaluator, "_add", lambda *given: sizes.append(given[1].truth.numbers.size) or add(*given)
    )
    window = im.WindowedEvaluator(2, window=60)
    feed(window, range(-(10**6), 0), 10**6)
    assert (window.report(T - 1).n, window.n_too_old) == (60, 0)
    assert (sum(sizes), len(sizes)) == (10**6, 60 + 184 + 1)


def test_a_bad_row_is_named_even_if_its_bucket_would_be_dropped():
    scores = np.full(1000, 0.5)
    scores[[17, 990]] = 2.0
    with pytest.raises(ValueError, match="row 17 "):
        minute_window().update(np.ones(1000), scores, timestamp=T + np.arange(1000))
    scores[990] = 0.5
    with pytest.raises(ValueError, match="row 17 "):
        minute_window().update(np.ones(1000), scores, timestamp=T + np.arange(1000))


def test_ignored_rows_do_not_move_the_window():
    window = minute_window(ignore_index=-100)
    truth, offsets = [1] * 100 + [-100] * 100, [*range(100), *range(1000, 101_000, 1000)]
    window.update(truth, [0.5] * 200, timestamp=T + np.array(offsets))
    assert window.report(T + 99).n == 60


@pytest.mark.parametrize(
    "carry",
    [copy.copy, lambda each: pickle.loads(pickle.dumps(each)), lambda each: minute_window().merge(each)],
)
def test_a_replay_and_what_it_dropped_are_carried_over(clock, carry):
    window = minute_window()
    window.update([1] * 50, [0.75] * 50)
    feed(window, range(2030), 10)
    for each in (carry(window), window):
        feed(each, range(2030, 2060), 10)
        assert (each.report(T + 2059).n, each.report().n, each.n_too_old) == (60, 50, 2060)
        with pytest.raises(ValueError, match=r"from 2024-05-01 12:00:00\+00:00 to 2024-05-01 12:00:30\+"):
            each.report(T + 29)


@pytest.mark.parametrize("ahead", [700, 3600, 10**7, -3600])
@pytest.mark.parametrize("lasting", [90, 290])
def test_no_row_is_lost_while_the_clock_is_wrong(clock, ahead, lasting):
    window = im.WindowedEvaluator(2, window=600)
    for jump, seconds in ((0, 300), (ahead, lasting), (-ahead, 1)):
        clock[0] += jump
        for _ in range(seconds):
            window.update(0, 0.1)
            clock[0] += 1
    assert window.report().n == 301


def test_two_streams_are_both_whole_and_so_is_the_last_half_hour():
    window = im.WindowedEvaluator(2, window=3600)
    for second in range(0, 20_000, 5):
        window.update(0, 0.1, timestamp=T + 86_400 + second)
        window.update(1, 0.1, timestamp=T + second)
    assert [window.report(T + end).n for end in (19_979, 19_979 - 1800, 86_400 + 19_979)] == [720] * 3


def test_a_shuffled_log_leaves_its_last_window_whole():
    window = minute_window()
    feed(window, np.random.default_rng(0).permutation(5000), 3)
    assert window.report(T + 4999).n == 60


def test_the_record_of_what_is_gone_is_bounded():
    window = minute_window()
    feed(window, np.arange(3000) ** 2, 1000)
    assert len(window.__getstate__()["gone"]) <= 1024
    assert (window.report(T + 2999**2).n, window.report(T + 2500**2 - 1000).n) == (1, 0)
    for root in range(0, 2900, 7):
        with pytest.raises(ValueError, match="no longer kept"):
            window.report(T + root**2)


@given(st.integers(0, 10**6), st.sampled_from([1, 40, 600]), st.sampled_from([500, 3000, 10**5]))
@settings(max_examples=20)
def test_a_report_is_whole_or_refused_and_the_clocks_is_whole(seed, step, span):
    generator = np.random.default_rng(seed)
    offsets, workers = -generator.integers(span, size=600), (minute_window(), minute_window())
    with mock.patch("time.time", return_value=T):
        for worker, part in zip(workers, np.split(offsets, 2), strict=True):
            feed(worker, part, step)
        window = workers[0].merge(workers[1])
    for now in [0, *generator.choice(offsets, 30)]:
        try:
            found = window.report(T + now).n
        except ValueError:
            assert now < 0
        else:
            assert found == np.count_nonzero(np.isin(now // 10 - offsets // 10, range(6)))


@pytest.mark.parametrize("moment", [datetime.min, datetime.max])
def test_the_ends_of_time_are_bad_values(moment):
    window = minute_window(on_invalid="count")
    window.update(1, 0.5, timestamp=moment)
    window.update([1, 1], [0.5, 0.5], timestamp=[moment, NOON])
    assert (window.report(T).n, window.n_bad_timestamps) == (1, 2)
    with pytest.raises(ValueError, match="timestamp is"):
        minute_window().update(1, 0.5, timestamp=moment)


def test_a_naive_date_that_the_system_cannot_place_is_still_read():
    class OnWindows(datetime):
        def timestamp(self):
            raise OSError(22, "Invalid argument")

    window = im.WindowedEvaluator(2, window=86_400, buckets=4, on_invalid="count")
    window.update([1, 1], [0.5, 0.5], timestamp=[OnWindows(1969, 12, 1, 12), OnWindows(9000, 1, 1)])
    noon = datetime(1970, 1, 5, 12).timestamp() - 35 * 86_400
    assert (window.report(noon).n, window.report(noon - 86_400).n, window.n_bad_timestamps) == (1, 0, 1)
