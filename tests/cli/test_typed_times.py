"""Dates, times and durations are stored as integers, and never scored as such."""

import numpy as np
import pytest

pl = pytest.importorskip("polars", reason="the command line reads files with polars")

TYPES = [pl.Datetime("ns"), pl.Datetime("us", "UTC"), pl.Date, pl.Time, pl.Duration("ns"), pl.Duration("ms")]
TIME = pl.col("time")
PAIR = pl.struct(label="label", score=TIME)
PLACES = {
    "score": ({"score": TIME}, []),
    "logit": ({"score": TIME}, ["--logits"]),
    "columns": ({"p_0": TIME, "p_1": TIME}, ["--score", "p_*", "--logits"]),
    "list": ({"score": pl.concat_list(TIME, TIME)}, ["--logits"]),
    "array": ({"score": pl.concat_list(TIME, TIME).list.to_array(2)}, ["--logits"]),
    "pairs": ({"score": pl.concat_list(PAIR)}, []),
    "confidence": ({"pred": "label", "confidence": TIME}, []),
    "weight": ({"pred": "label", "sample_weight": TIME}, []),
}


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("place", PLACES)
def test_in_parquet(cli, dtype, place):
    columns, flags = PLACES[place]
    frame = pl.DataFrame({"label": [0, 1], "time": pl.Series([0, 1]).cast(dtype)})
    frame.select("label", **columns).write_parquet("log.parquet")
    error = cli.error("report", "log.parquet", *flags)
    assert "row 1" in error
    assert "is not a number" in error or "has no number" in error


def test_in_a_parquet_map(cli):
    pa = pytest.importorskip("pyarrow", reason="writes the map")
    parquet = pytest.importorskip("pyarrow.parquet", reason="writes the map")
    scores = pa.array([[("a", 1), ("b", 0)]], pa.map_(pa.string(), pa.timestamp("us")))
    parquet.write_table(pa.table({"label": ["a"], "scores": scores}), "log.parquet")
    assert "has no number" in cli.error("report", "log.parquet")


@pytest.mark.parametrize("dtype", ["M8[ns]", "M8[D]", "m8[ns]"])
@pytest.mark.parametrize("values", [[0, 1], [[1, 0], [0, 1]]])
def test_in_npz(cli, dtype, values):
    np.savez("log.npz", label=[0, 1], score=np.array(values).astype(dtype))
    error = cli.error("report", "log.npz")
    assert "is not a number" in error or "not timedelta64" in error
