"""--by and --every."""

import math
from datetime import UTC, datetime

import pytest

TIMES = [datetime(2024, 3, 14, 10, 0), datetime(2024, 3, 1, 23, 30), datetime(2024, 3, 14, 10, 59)]
HOURS = [("2024-03-01T23:00:00Z", 1), ("2024-03-14T10:00:00Z", 2)]


def log(times):
    return "time;label;pred\n" + "".join(f"{time};a;a\n" for time in times)


def periods(report):
    return [(segment["period"], segment["n"]) for segment in report["segments"]]


def test_each_segment_has_its_own_figures(cli, write, small_batches):
    rows = "1,0.5,EU,1\n0,0.2,NA,1\n1,0.25,EU ,1.0\n0,0.5,,2\n" * 5
    name = write("label,score,region,version\n" + rows)
    report = cli.json("report", name, "--by", "region", "version")
    assert [(segment["by"], segment["n"], segment["cross_entropy"]) for segment in report["segments"]] == [
        ({"region": "EU", "version": 1}, 10, pytest.approx(math.log(8) / 2)),
        ({"region": "NA", "version": 1}, 5, pytest.approx(-math.log(0.8))),
        ({"region": None, "version": 2}, 5, pytest.approx(math.log(2))),
    ]
    assert report["cross_entropy"] == cli.json("report", name)["cross_entropy"]
    assert "(missing) 5 0.693147 undefined" in cli.text("report", name, "--by", "region")


def test_a_label_column_can_be_a_segment_too(cli, write):
    report = cli.json("report", write("label,pred\na,a\nb,a\n"), "--by", "label")
    assert [segment["error_rate"] for segment in report["segments"]] == [0, 1]


def test_too_many_segments_are_refused(cli, write, monkeypatch):
    monkeypatch.setattr("infometrics._totals.tallies.MOST_SEGMENTS", 2)
    assert "over 2 segments" in cli.error(
        "report", write("label,pred,id\na,a,1\na,a,2\na,a,3\n"), "--by", "id"
    )


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%d %H:%M:%S,123",
        "%Y-%m-%d %H:%M:%S+00",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y %H:%M",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M %p",
        "%d %b %Y %H:%M:%S",
        "%B %d, %Y %H:%M",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_date_spellings(cli, write, pattern):
    name = write(log(time.strftime(pattern) for time in TIMES))
    assert periods(cli.json("report", name, "--every", "1h")) == HOURS


def test_zones_and_spellings_may_mix(cli, write):
    name = write(log(["2024-03-14T15:30:00+05:30", "2024-03-01 18:30:00 -0500", "14.03.2024 10:59"]))
    assert periods(cli.json("report", name, "--every", "1h")) == HOURS


@pytest.mark.parametrize("scale", [1, 10**3, 10**6, 10**9])
def test_unix_times_in_any_unit(cli, write, scale):
    name = write(log(int(time.replace(tzinfo=UTC).timestamp()) * scale for time in TIMES))
    assert periods(cli.json("report", name, "--every", "1h")) == HOURS


def test_typed_times(cli):
    import polars as pl

    times = pl.Series(TIMES).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Kolkata")
    pl.DataFrame({"at": times, "label": 1, "pred": 1}).write_parquet("log")
    assert periods(cli.json("report", "log", "--time", "at", "--every", "1h")) == HOURS
    assert periods(cli.json("report", "log", "--time", "at", "--every", "1mo")) == [
        ("2024-03-01T00:00:00Z", 3)
    ]


@pytest.mark.parametrize(
    ("value", "time_format"),
    [
        ("01/02/2024 10:00", "%d/%m/%Y %H:%M"),
        ("01/02/24 10:00", "%d/%m/%y %H:%M"),
        ("45323.416666666664", "excel"),
    ],
)
def test_an_ambiguous_time_needs_its_format(cli, write, value, time_format):
    name = write(log([value]))
    message = cli.error("report", name, "--every", "1h")
    assert "line 2, column 'time'" in message
    assert "--time-format" in message
    report = cli.json("report", name, "--every", "1h", "--time-format", time_format)
    assert periods(report) == [("2024-02-01T10:00:00Z", 1)]


def test_the_order_of_day_and_month_holds_for_the_whole_log(cli, write, small_batches):
    days = ["13/02/2024"] + ["01/02/2024"] * 9
    assert periods(cli.json("report", write(log(days)), "--every", "1mo")) == [("2024-02-01T00:00:00Z", 10)]
    assert "line 12" in cli.error("report", write(log([*days, "02/13/2024"])), "--every", "1mo")


def test_time_flags_need_each_other(cli, write):
    assert "--time COL" in cli.error("report", write("label,pred\na,a\n"), "--every", "1h")
    assert "--every" in cli.error("report", write(log(TIMES)), "--time", "time")
    assert "not a period" in cli.error("report", write(log(TIMES)), "--every", "1M")
