"""Dask gives the bytes of one process, whatever the chunks and even if a worker dies."""

import os
import re
import signal
import subprocess
import sys

import infometrics as im
import numpy as np
import pytest

dask = pytest.importorskip("dask", reason="needs the dask extra")
da = pytest.importorskip("dask.array", reason="needs the dask extra")

from infometrics.dask import _pairing, _shuffles, evaluate  # noqa: E402

ROWS = 3000
GENERATOR = np.random.default_rng(0)
ARRAYS = {
    "y_true": GENERATOR.integers(4, size=ROWS),
    "y_score": GENERATOR.normal(size=(ROWS, 4)).astype(np.float32),
    "y_pred": GENERATOR.integers(-1, 4, size=ROWS),
    "sample_weight": GENERATOR.lognormal(0, 10, ROWS),
}
OPTIONS = {"labels": 4, "reject": -1, "from_logits": True}


def one_process(arrays, options=OPTIONS):
    evaluator = im.Evaluator(**options)
    evaluator.update(**arrays)
    return evaluator.to_bytes()


def misaligned():
    chunks = {"y_true": 700, "y_score": (450, 3), "y_pred": ((0, 1, 0, ROWS - 1),), "sample_weight": 333}
    return {name: da.from_array(array, chunks=chunks[name]) for name, array in ARRAYS.items()}


@pytest.fixture
def dd():
    return pytest.importorskip("dask.dataframe", reason="needs dask[dataframe]")


@pytest.fixture
def frame(dd):
    import pandas as pd

    names = np.array(["ok", "fraud", None], object)
    return pd.DataFrame(
        {
            "truth": pd.Categorical(names[ARRAYS["y_true"] % 2]),
            "decision": pd.array(names[ARRAYS["y_pred"] % 3], "string"),
            "first": ARRAYS["y_score"][:, 0],
            "second": ARRAYS["y_score"][:, 1],
            "weight": ARRAYS["sample_weight"],
        }
    )


FRAME_OPTIONS = {"labels": ["ok", "fraud"], "reject": np.nan, "from_logits": True}


def columns_of(frame):
    scores = frame[["first", "second"]]
    return {"y_true": frame.truth, "y_score": scores, "y_pred": frame.decision, "sample_weight": frame.weight}


def test_chunks_need_not_line_up():
    assert evaluate(**misaligned(), **OPTIONS).to_bytes() == one_process(ARRAYS)


def test_log_likelihoods_need_no_truth(dd):
    import pandas as pd

    rows = pd.DataFrame({"score": -abs(ARRAYS["y_score"][:, 0]), "tenant": ARRAYS["y_true"]})
    options, frame = {"labels": None, "log_likelihood": True}, dd.from_pandas(rows, npartitions=7)
    alone = im.Segments(im.Evaluator(**options))
    alone.update(None, rows.score, by=rows.tenant)
    assert evaluate(None, frame.score, by=frame.tenant, **options).to_bytes() == alone.to_bytes()
    assert evaluate(None, da.from_array(rows.score.to_numpy(), chunks=700), **options) == alone.total()
    with pytest.raises(ValueError, match="sample_weight has 5 rows, but y_score has 3000"):
        evaluate(None, frame.score, sample_weight=np.ones(5), **options)


def test_arguments_in_memory_beside_dask_arrays():
    arrays = misaligned() | {"y_true": ARRAYS["y_true"].tolist(), "y_pred": ARRAYS["y_pred"]}
    assert evaluate(**arrays, **OPTIONS).to_bytes() == one_process(ARRAYS)


def test_leading_axes():
    arrays = {name: array.reshape(100, 30, *array.shape[1:]) for name, array in ARRAYS.items()}
    chunked = {name: da.from_array(array, chunks=25) for name, array in arrays.items()}
    assert evaluate(**chunked, **OPTIONS).to_bytes() == one_process(ARRAYS)


def test_chunks_of_unknown_length():
    kept = ARRAYS["sample_weight"] > 1
    arrays = {
        name: array[da.from_array(kept, chunks=array.chunks[:1])] for name, array in misaligned().items()
    }
    expected = one_process({name: array[kept] for name, array in ARRAYS.items()})
    assert evaluate(**arrays, **OPTIONS).to_bytes() == expected


def test_data_frame_columns_with_different_partitions(dd, frame):
    five, three = (dd.from_pandas(frame, npartitions=count) for count in (5, 3))
    columns = columns_of(five[five.weight > 1]) | {"y_true": three[three.weight > 1].truth}
    expected = one_process(columns_of(frame[frame.weight > 1]), FRAME_OPTIONS)
    assert evaluate(**columns, **FRAME_OPTIONS).to_bytes() == expected


def test_columns_stay_paired_when_their_source_shuffles_anew_each_time(dd, frame):
    shuffled = dd.from_pandas(frame, npartitions=4).map_partitions(lambda part: part.sample(frac=1))
    expected = one_process(columns_of(frame), FRAME_OPTIONS)
    assert evaluate(**columns_of(shuffled), **FRAME_OPTIONS).to_bytes() == expected


@pytest.fixture
def sides(dd):
    """A perfect model's truth and scores, in two frames that share a key and not an order."""
    import pandas as pd

    table = pd.DataFrame({"key": np.arange(ROWS), "y": ARRAYS["y_true"] % 2, "group": np.arange(ROWS) % 7})
    scores = table[["key"]].assign(score=table.y * 0.8 + 0.1).sample(frac=1, random_state=0)
    return dd.from_pandas(table, npartitions=3), dd.from_pandas(scores.reset_index(drop=True), npartitions=2)


def merged(sides):
    return sides[0].merge(sides[1], on="key", broadcast=False)


def assert_paired(y_true, y_score):
    report = evaluate(y_true, y_score, labels=2).report()
    assert (report.n, report.confusion.accuracy) == (ROWS, 1)


def assert_refused(y_true, y_score):
    with pytest.raises(ValueError, match=r"Pass the columns of one data frame as they are.*persist\(\)"):
        evaluate(y_true, y_score, labels=2)


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
def test_columns_that_each_have_a_disk_shuffle_are_refused_and_the_advice_works(sides, scheduler):
    with dask.config.set({"scheduler": scheduler, "dataframe.shuffle.method": "disk"}):
        frame = merged(sides)
        stored = frame.persist()
        for source in frame, stored.shuffle("key"), stored.set_index("group"):
            assert_refused(source.y.values, source.score.values)
        assert_refused(frame.y, frame.score.to_dask_array(lengths=True))
        assert_refused(frame.y.compute(), frame.score)
        assert_paired(frame.y, frame.score)
        assert_paired(stored.y.values, stored.score.values)
        both = frame[["y", "score"]].values
        assert_paired(both[:, 0], both[:, 1])


def check_persisted_columns(sides):
    frame = merged(sides)
    y, score, stored = frame.y.persist(), frame.score.persist(), frame.persist()
    assert_refused(y, score)
    assert_refused(y, frame.score)
    assert_refused(frame.y.compute(), score)
    assert_refused(y.values, score.values)
    assert_refused(y.to_dask_array(lengths=True), score.to_dask_array(lengths=True))
    assert_refused(frame.y.values.persist(), frame.score.values.persist() * 1)
    assert_refused(stored.y, stored.shuffle("key").score)
    assert_paired(stored.y, stored.score)
    assert_paired(stored.y, stored.score.values)
    assert_paired(stored.y.to_dask_array(lengths=True).rechunk(77), stored.score.values)


def test_columns_that_were_persisted_one_by_one_are_refused(sides):
    check_persisted_columns(sides)
    truth = da.from_array(ARRAYS["y_true"] % 2, chunks=700)
    assert_paired(truth.persist(), (truth * 0.8 + 0.1).persist())


def test_series_of_two_frames_pair_only_by_an_index_of_unique_ids(sides):
    frame = merged(sides)
    assert_paired(frame.set_index("key").y.persist(), frame.set_index("key").score.persist())
    assert_refused(frame.set_index("group").y.persist(), frame.set_index("group").score.persist())
    assert_refused(sides[0].y, sides[1].set_index("score", drop=False).score)
    assert_refused(sides[0].clear_divisions().y, sides[1].clear_divisions().score)


def test_series_of_one_source_must_keep_its_order(dd, sides, tmp_path):
    import pandas as pd

    merged(sides).to_csv(tmp_path / "*.csv", index=False)
    frame = dd.read_csv(tmp_path / "*.csv")
    is_odd, stored = frame.key % 2 == 1, frame.persist()
    assert_refused(frame.y, frame.sort_values("score").score)
    assert_refused(frame.sample(frac=1, random_state=0).y, frame.score)
    assert_refused(stored.y, stored.map_partitions(lambda part: part.sort_values("score")).score)
    assert_refused(frame.y, dd.concat([frame[is_odd], frame[~is_odd]]).score)
    odd = frame[is_odd]
    predicted = odd.map_partitions(lambda part: pd.Series(part.score.to_numpy()), meta=(None, float))
    assert evaluate(odd.y, predicted, labels=2).report().confusion.accuracy == 1
    assert evaluate(stored.y, stored.score, labels=2, sample_weight=np.ones(ROWS)).report().n == ROWS


def test_the_advice_for_persisted_arrays_of_unknown_length_works():
    truth = da.from_array(ARRAYS["y_true"] % 2, chunks=700)
    both = dask.persist(truth[truth >= 0], (truth * 0.8 + 0.1)[truth >= 0])
    assert_refused(*both)
    assert_paired(*(array.compute_chunk_sizes() for array in both))


def test_the_columns_of_a_file_are_those_of_one_frame(dd, sides, tmp_path):
    merged(sides).to_parquet(tmp_path / "log", write_index=False)
    merged(sides).to_csv(tmp_path / "*.csv", index=False)
    for frame in (dd.read_parquet(tmp_path / "log"), dd.read_csv(tmp_path / "*.csv")):
        assert_paired(frame.y, frame[["score"]].map_partitions(lambda part: part.score))
        assert_paired(frame.y.values, frame.score.values)


def test_arrays_that_each_draw_their_own_order_are_refused(sides):
    frame = merged(sides).persist().map_partitions(lambda part: part.sample(frac=1))
    with pytest.raises(ValueError, match="persist the one source"):
        evaluate(frame.y.values, frame.score.values, labels=2)
    stored = frame.persist()
    assert_paired(stored.y.values, stored.score.values)


def test_shuffles_that_dask_has_renamed_do_not_pass_unseen(sides, monkeypatch):
    assert _shuffles.knows_shuffles()
    monkeypatch.setattr(_shuffles, "_SHUFFLE", re.compile("(renamed)"))
    monkeypatch.setattr(_pairing, "knows_shuffles", _shuffles.knows_shuffles.__wrapped__)
    frame = merged(sides)
    assert_refused(frame.y.values, frame.score.values)
    assert_paired(frame.y, frame.score)


def test_a_broadcast_join_is_seen(sides):
    first, second = (
        left.merge(sides[1], on="key", broadcast=True, shuffle_method="tasks")
        for left in (sides[0], sides[0].repartition(npartitions=5))
    )
    assert_refused(first.y.values, second.score.values)


def check_shuffles_that_keep_order(sides):
    frame = merged(sides)
    assert_paired(frame.y.values, frame.score.values)
    assert_paired(frame.y, frame.score.values)
    assert_refused(frame.y, merged([side.repartition(npartitions=4) for side in sides]).score)
    assert_paired(sides[0].y, sides[1].set_index("key").score)


def test_task_shuffles_pair_their_rows_if_they_are_partitioned_alike(sides):
    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        check_shuffles_that_keep_order(sides)


def test_a_sort_by_a_unique_key_fixes_the_order_of_any_shuffle(sides):
    with dask.config.set({"dataframe.shuffle.method": "disk"}):
        frame = merged(sides).sort_values("key")
        assert_paired(frame.y.values, frame.score.values)
        assert_paired(ARRAYS["y_true"] % 2, sides[1].set_index("key").score)


@pytest.mark.parametrize("split_out", [1, 2])
def test_groups_of_differently_partitioned_input_are_refused(dd, sides, split_out):
    """Dask itself partitions a Parquet file by the columns that are read."""

    def groups(partitions, **options):
        return (
            dd.from_pandas(table, npartitions=partitions).groupby("key", **options).first(split_out=split_out)
        )

    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        table = merged(sides).compute().sample(frac=1, random_state=0).reset_index(drop=True)
        assert_paired(groups(4).y.values, groups(4).score.values)
        assert_paired(groups(4, sort=True).y, groups(3, sort=True).score)
        assert_refused(groups(4).y, groups(3).score)


def test_no_rows():
    assert evaluate(da.zeros(0, dtype=int), da.zeros((0, 4)), **OPTIONS) == im.Evaluator(**OPTIONS)


def test_bad_input_is_refused():
    arrays = misaligned()
    with pytest.raises(ValueError, match="y_pred has 2999 rows, but y_true has 3000"):
        evaluate(**arrays | {"y_pred": arrays["y_pred"][1:]}, **OPTIONS)
    with pytest.raises(ValueError, match=r"row 10 is 9.*row 0 is row 700 of the whole"):
        evaluate(da.where(da.arange(ROWS, chunks=700) == 710, 9, 0), y_pred=ARRAYS["y_pred"], **OPTIONS)
    with pytest.raises(ValueError, match="needs y_score, y_pred or both"):
        evaluate(arrays["y_true"], **OPTIONS)
    with pytest.raises(TypeError, match="sample_weight is 2"):
        evaluate(**arrays | {"sample_weight": 2}, **OPTIONS)


CLUSTER = """
import sys
from distributed import LocalCluster

with LocalCluster(
    n_workers=2,
    threads_per_worker=1,
    host="127.0.0.1",
    dashboard_address=None,
    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    worker_dashboard_address=None,
    local_directory=sys.argv[1],
) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler has a process of its own.

    In Python 3.11 each `cached_property` has a lock, and Dask takes two of them in either order. So a
    scheduler's thread that unpacks a `persist()` can deadlock with the thread that builds the next graph.
    """
    distributed = pytest.importorskip("distributed", reason="needs dask[distributed]")
    command = [sys.executable, "-c", CLUSTER, tmp_path_factory.mktemp("dask")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        address = process.stdout.readline().decode().strip()
        with distributed.Client(address, timeout=120, set_as_default=False) as client:
            yield client
        process.communicate()


def test_a_cluster_gives_the_bytes_of_one_process(cluster, dd, frame):
    with dask.config.set(scheduler=cluster):
        assert evaluate(**misaligned(), **OPTIONS).to_bytes() == one_process(ARRAYS)
        found = evaluate(**columns_of(dd.from_pandas(frame, npartitions=5)), **FRAME_OPTIONS)
    assert found.to_bytes() == one_process(columns_of(frame), FRAME_OPTIONS)


def test_a_cluster_pairs_the_rows_of_a_merge_or_refuses(cluster, sides):
    with dask.config.set({"scheduler": cluster, "dataframe.shuffle.method": "p2p"}):
        check_shuffles_that_keep_order(sides)
        check_persisted_columns(sides)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_worker_killed_mid_run_changes_nothing(cluster, tmp_path):
    killed, test_process = tmp_path / "killed", os.getpid()

    def die_once(block, block_id=None):
        if block_id == (5,) and os.getpid() != test_process and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    arrays = misaligned()
    arrays["sample_weight"] = arrays["sample_weight"].map_blocks(die_once, dtype=float)
    # Dask pickles its settings for the worker's replacement, so they must not hold the client.
    with cluster.as_current():
        assert evaluate(**arrays, **OPTIONS).to_bytes() == one_process(ARRAYS)
    assert killed.exists()
    cluster.wait_for_workers(2, timeout=120)


def test_a_cluster_gives_the_segments_of_one_process(cluster, dd, frame):
    frame = frame.assign(site=np.array(["x", "y", None])[np.arange(ROWS) % 3], day=np.arange(ROWS) // 500)
    spread = dd.from_pandas(frame, npartitions=5)
    for keys_of in (lambda f: f.site, lambda f: f[["site", "day"]], lambda f: {"day": f.day, "by": f.site}):
        expected = im.Segments(im.Evaluator(**FRAME_OPTIONS, intervals=True))
        expected.update(**columns_of(frame), by=keys_of(frame))
        with dask.config.set(scheduler=cluster):
            found = evaluate(**columns_of(spread), by=keys_of(spread), **FRAME_OPTIONS, intervals=True)
        assert (found.to_bytes(), len(found) > 2) == (expected.to_bytes(), True)


def test_keys_are_paired_and_limited_like_any_other_column(sides):
    frame = merged(sides)
    with pytest.raises(ValueError, match="by and y_true"):
        evaluate(frame.y, frame.score, labels=2, by=frame.group.persist())
    with pytest.raises(ValueError, match="max_segments"):
        evaluate(frame.y, frame.score, labels=2, by=frame.group, max_segments=6)
    found = evaluate(**misaligned(), **OPTIONS, by={"model": "v2", "class": ARRAYS["y_true"]})
    assert (list(found), found.total().to_bytes()) == ([("v2", k) for k in range(4)], one_process(ARRAYS))
