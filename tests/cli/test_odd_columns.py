"""Columns that are not used, too many columns, and times that look like something else."""

import decimal
import gzip
import json
import re

import numpy as np
import pytest

pa = pytest.importorskip("pyarrow", reason="writes the Parquet files")
pq = pytest.importorskip("pyarrow.parquet", reason="writes the Parquet files")

ODD = {
    "bytes": pa.array([b"\xff" * 16, b"\xfe" * 16], pa.binary(16)),
    "bytes in a list": pa.array([[b"\xff"], []]),
    "broken text": pa.array([b"\xff", b"a"]).view(pa.string()),
    "long decimal": pa.array([decimal.Decimal(1)] * 2, pa.decimal256(60, 2)),
    "far date": pa.array([2**30, 1], pa.date32()),
    "far time": pa.array([2**62, 1], pa.timestamp("us")),
    "unknown zone": pa.array([1, 2], pa.timestamp("us", "Mars/Olympus")),
    "offsets in a list": pa.array([[1], [2]], pa.list_(pa.timestamp("us", "+05:30"))),
}


def save(*columns, names=("x",)):
    pq.write_table(pa.table([[0, 1], [0.25, 0.75], *columns], ["label", "score", *names]), "log.parquet")
    return "log.parquet"


@pytest.mark.parametrize("kind", ODD)
def test_an_unused_parquet_column_stops_nothing(cli, kind):
    assert cli.json("report", save(ODD[kind]))["accuracy"] == 1


def test_a_repeated_parquet_name_that_is_not_used_stops_nothing(cli):
    assert cli.json("report", save([1, 2], [3, 4], names="xx"))["accuracy"] == 1


def test_an_unused_column_may_lack_a_name(cli, write):
    for name in (save([1, 2], names=[""]), write('{"": 1, "label": 1, "score": 0.75}\n' * 2)):
        assert cli.json("report", name)["accuracy"] == 1


def test_raw_bytes_name_segments_in_hex(cli):
    assert "ff" * 16 in cli.text("report", save(ODD["bytes"]), "--by", "x")


@pytest.mark.parametrize(
    "odd",
    [np.array([b"\xff", b"a"]), np.array([2**60, 1], "M8[D]"), np.array([0xD800, 1 << 30], "u4").view("U1")],
    ids=["bytes", "far date", "no characters"],
)
def test_an_unused_array_stops_nothing(cli, odd):
    np.savez("log.npz", label=[0, 1], score=[0.25, 0.75], x=odd)
    assert cli.json("report", "log.npz")["accuracy"] == 1


@pytest.mark.parametrize("zone", ["+05:30", "-08:00", "+00:00", "Asia/Kolkata"])
def test_periods_are_in_utc_whatever_the_zone(cli, zone):
    report = cli.json(
        "report", save(pa.array([86399, 86400], pa.timestamp("s", zone))), "--time", "x", "--every", "1d"
    )
    assert [s["period"] for s in report["segments"]] == ["1970-01-01T00:00:00Z", "1970-01-02T00:00:00Z"]


@pytest.mark.parametrize("kind", [int, float, str])
@pytest.mark.parametrize(
    "stamps",
    [
        "2024030523 2024030600",
        "2403052359 2403060000",
        "202403052359 202403060000",
        "20240305235959 20240306000000",
    ],
)
def test_the_advice_for_a_stamp_works(cli, stamps, kind):
    arguments = ["report", save(list(map(kind, stamps.split()))), "--time", "x", "--every", "1h"]
    pattern = re.search(r"--time-format '(\S+)'", cli.error(*arguments, "--skip-invalid"))[1]
    segments = cli.json(*arguments, "--time-format", pattern)["segments"]
    assert [s["period"] for s in segments] == ["2024-03-05T23:00:00Z", "2024-03-06T00:00:00Z"]


@pytest.mark.parametrize(
    ("times", "flags", "year"),
    [
        ([1709010112, 1709010113], [], "2024"),
        ([2024030523, 2024030577], [], "2034"),
        ([2024030522, 2024030523], ["--time-format", "unix"], "2034"),
    ],
)
def test_unix_times_that_look_like_stamps(cli, times, flags, year):
    report = cli.json("report", save(times), "--time", "x", "--every", "1y", *flags)
    assert [segment["period"][:4] for segment in report["segments"]] == [year]


@pytest.mark.parametrize("start", ["label,score", ""])
def test_a_million_empty_columns_are_refused(cli, write, start):
    content = gzip.compress(f"{start}{',' * 2**20}\n".encode() * 3)
    assert "more than 131,072 columns" in cli.error("report", write(content))


def test_padding_is_passed_over(cli, write):
    name = write("".join(f"{row}{',' * 5000}\n" for row in ("label,score", "0,0.25", "1,0.75")))
    assert cli.json("report", name)["accuracy"] == 1
    assert "and 960 more" in cli.error("report", name, "--by", "absent")


def test_every_format_limits_its_columns(cli, write, monkeypatch):
    monkeypatch.setattr("infometrics._cli.tables.log_file.MOST_COLUMNS", 3)
    row = {"label": 0, "score": 0.5, "a": 1, "b": 2}
    np.savez("log.npz", **{key: [value] for key, value in row.items()})
    for name in (write(f"{json.dumps(row)}\n" * 2), "log.npz", save([{"a": 1, "b": 2}] * 2)):
        assert "more than 3 columns" in cli.error("report", name)


def test_arff_is_declined_by_name(cli, write):
    assert "is ARFF" in cli.error("report", write("% a run\n\n@RELATION r\n@attribute y {a,b}\n@data\na\n"))
