"""A log that is written again has one more column, and the others as they were."""

import datetime
import decimal
import gzip
import json
import os
from pathlib import Path

import numpy as np
import pytest

pl = pytest.importorskip("polars", reason="the command line reads files with polars")
pa = pytest.importorskip("pyarrow", reason="the command line writes Parquet with pyarrow")
pq = pytest.importorskip("pyarrow.parquet", reason="the command line writes Parquet with pyarrow")
openpyxl = pytest.importorskip("openpyxl", reason="the command line writes workbooks with openpyxl")

from infometrics._cli.errors import InputError  # noqa: E402
from infometrics._cli.files import find_sources  # noqa: E402
from infometrics._cli.tables import open_log_file  # noqa: E402
from infometrics._cli.tables.writers import write_log  # noqa: E402
from infometrics._cli.tables.writers.job import Job  # noqa: E402
from infometrics._cli.temporary import this_run  # noqa: E402

pytestmark = pytest.mark.usefixtures("small_batches")


def by_score(chunk):
    scores = chunk.frame["score"].cast(pl.String).str.replace(",", ".").cast(pl.Float64)
    return pl.Series([None if x is None else "hi" if x > 0.5 else "lo" for x in scores], dtype=pl.String)


def written(*names, decide=by_score, column="decision"):
    *inputs, out = names
    with this_run:
        files = [open_log_file(source, None, ()) for source in find_sources(inputs, ())]
        write_log(Job(files, out, column, ["score"], decide))
    return Path(out).read_bytes()


def refusal(*names, **options):
    Path(names[-1]).write_text("before")
    listing = sorted(os.listdir())
    with pytest.raises(InputError) as error:
        written(*names, **options)
    assert (Path(names[-1]).read_text(), sorted(os.listdir())) == ("before", listing)
    return str(error.value)


def cells(name):
    return [[(cell.value, cell.data_type) for cell in row] for row in openpyxl.load_workbook(name).active]


KEPT = {
    "spellings": (
        'id,score,,x,x\n007,0.90,"",1.50,"a"\n1e3,,, b ,\n',
        "id,score,,x,x,decision\n007,0.90,,1.50,a,hi\n1e3,,, b ,,\n",
    ),
    "decimal commas": ("Run 3\n\nid;score\n1;0,25\n", "id;score;decision\n1;0,25;lo\n"),
    "Windows": (
        '\ufeffscore,"a\r\nb"\r\n' + '0.1,"é\r\nx\ry"\r\n' * 9,
        '\ufeffscore,"a\r\nb",decision\n' + '0.1,"é\r\nx\ry",lo\n' * 9,
    ),
    "inch marks": (
        't,score\n5" disk,0.1\n"x, y",0.9\n',
        't,score,decision\n"5"" disk",0.1,lo\n"x, y",0.9,hi\n',
    ),
    "R": ('"score"\t"n"\n"1"\t0.1\t2\n"2"\t0.9\t2\n', "\tscore\tn\tdecision\n1\t0.1\t2\tlo\n2\t0.9\t2\thi\n"),
    "one column": ("score\n0,1\n0,9\n", 'score,decision\n"0,1",lo\n"0,9",hi\n'),
    "no rows": ("id,score\n", "id,score,decision\n"),
    "JSON Lines": (
        '{"score":0.10,"a":{"b":[1e400,1.50]}}\n{"n": 123456789012345678901234567890, "é":NaN }\n{ }\n',
        '{"score":0.10,"a":{"b":[1e400,1.50]},"decision":"lo"}\n'
        '{"n": 123456789012345678901234567890, "é":NaN,"decision":null}\n{"decision":null}\n',
    ),
}


@pytest.mark.parametrize("form", KEPT)
def test_every_value_of_a_text_file_is_kept(write, form):
    assert written(write(KEPT[form][0], "log"), "out").decode() == KEPT[form][1]


def test_rows_alone_are_copied_and_files_are_joined(write):
    first = write("id,score\n1,0.1\n\n,\nid,score\n2,0.9")
    expected = b"id,score,decision\n1,0.1,lo\n2,0.9,hi\n03,0.70,hi\n"
    assert written(first, write("id,score\n03,0.70\n", "b.csv"), "out.csv") == expected
    assert gzip.decompress(written(first, write("score;id\n0.70;03\n", "c.csv"), "out.csv.gz")) == expected


def test_another_separator_keeps_the_cells(write):
    log = write('x\tscore\tx\t\n007\t0,25\t5" disk\t\n', "log.tsv")
    assert written(log, "out.csv") == b'x,score,x,,decision\n007,"0,25","5"" disk",,lo\n'
    assert "2 columns are named 'x'" in refusal(log, "out.parquet")


def test_a_wrapped_table_becomes_rows_with_the_same_digits(write):
    for table in ('"rows": [{"score": 0.90, "n": 1e999}]', '"score": [0.90], "n": [1e999]'):
        rows = json.loads(written(write(f'{{"v": 1, {table}}}', "log.json"), "out"), parse_float=str)
        assert rows == [{"score": "0.90", "n": "1e999", "decision": "hi"}]


def test_the_classes_beside_the_rows_are_kept(write):
    log = write('{"class_names": ["b", "a"], "data": [{"score": 0.9}]}', "log.json")
    assert json.loads(written(log, "out")) == {
        "classes": ["b", "a"],
        "rows": [{"score": 0.9, "decision": "hi"}],
    }
    assert "would be lost" in refusal(log, "out.jsonl")


def save_like_spark(times):
    table = pa.table({"score": [0.75] * len(times), "at": times})
    table = table.append_column("all", pa.ListArray.from_arrays(range(len(times) + 1), table["at"].chunk(0)))
    table = table.replace_schema_metadata({"org.apache.spark.sql.parquet.row.metadata": "{}"})
    pq.write_table(table, "log.parquet", use_deprecated_int96_timestamps=True)


FAR = [datetime.datetime(9999, 12, 31, 23, 59, 59, 999999), datetime.datetime(1, 1, 1)]


@pytest.mark.parametrize(
    ("times", "unit"),
    [(FAR, "us"), (pa.array([1_700_000_000_123_456_789], pa.timestamp("ns")), "ns")],
    ids=range(2),
)
def test_the_times_of_spark_and_impala_stay_as_they_are(times, unit):
    save_like_spark(times)
    written("log.parquet", "out.parquet")
    before, after = (
        pq.ParquetFile(n, coerce_int96_timestamp_unit=unit) for n in ("log.parquet", "out.parquet")
    )
    assert after.read(["at", "all"]).columns == before.read(["at", "all"]).columns
    assert after.read()["at"].equals(pa.chunked_array([pa.array(times)]))
    assert after.schema.column(1).physical_type == "INT96"
    assert not any(b"spark" in key for key in after.metadata.metadata)


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "json", "xlsx"])
def test_the_first_and_last_dates_reach_every_format(ending):
    table = pa.table({"score": [0.75] * 2, "at": FAR})
    pq.write_table(table, "log.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    written("log.parquet", f"out.{ending}")
    with this_run:
        file = open_log_file(find_sources([f"out.{ending}"], ())[0], None, ())
        texts = [text for chunk in file.chunks(["at"]) for text in chunk.frame["at"]]
    assert list(map(datetime.datetime.fromisoformat, texts)) == FAR


def test_parquet_keeps_its_types():
    table = pa.table(
        {
            "score": pa.array([0.25, 0.75, None], pa.float32()),
            "id": pa.array([b"\xff" * 16] * 3, pa.binary(16)),
            "seen": pa.array([1, 2, 3], pa.timestamp("us", "+05:30")),
            "request": [{"a": 1, "b": {"c": [b"\xfe"]}}, None, {"a": None, "b": None}],
            "map": pa.array([[("a", 1)], [], None], pa.map_(pa.string(), pa.int8())),
            "price": pa.array([decimal.Decimal("1.50")] * 3, pa.decimal256(60, 2)),
            "kind": pa.array(["a", "b", "a"]).dictionary_encode(),
        }
    )
    pq.write_table(pa.concat_tables([table] * 5).replace_schema_metadata({"run": "3"}), "log.parquet", 4)
    written("log.parquet", "out")
    before, after = pq.read_table("log.parquet"), pq.read_table("out")
    assert after["decision"].to_pylist() == ["lo", "hi", None] * 5
    assert after.drop(["decision"]).schema.equals(before.schema, check_metadata=False)
    assert after.drop(["decision"]).to_pylist() == before.to_pylist()
    assert after.schema.metadata[b"run"] == b"3"


@pytest.mark.parametrize("values", [[1, None], [True, False], ["a,b", None]], ids=str)
@pytest.mark.parametrize("target", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
@pytest.mark.parametrize("origin", ["csv", "jsonl", "json", "parquet", "xlsx", "npz"])
def test_every_format_converts_to_every_other(write, origin, target, values):
    frame = pl.DataFrame({"id": ["007", "é"], "score": [0.1 + 0.2, 0.75]})
    if origin == "npz":
        np.savez("log.npz", id=["007", "é"], score=frame["score"].to_numpy(), seed=1)
    elif origin == "xlsx":
        frame.write_parquet("first.parquet")
        written("first.parquet", "log.xlsx", column="more")
    else:
        getattr(frame, f"write_{origin.replace('jsonl', 'ndjson')}")(f"log.{origin}")
    waiting = pl.Series(values)

    def decide(chunk):
        return waiting.gather(chunk.positions - (2 if origin in ("csv", "xlsx") else 1))

    out = f"out.{target}"
    written(f"log.{origin}", out, decide=decide)
    with this_run:
        file = open_log_file(find_sources([out], ())[0], None, ())
        back = pl.concat([chunk.frame for chunk in file.chunks(file.columns)])
    assert back["id"].to_list() == ["007", "é"]
    assert back["score"].cast(pl.Float64).to_list() == [0.1 + 0.2, 0.75]
    assert back["decision"].cast(pl.String).str.to_lowercase().equals(waiting.cast(pl.String))


def test_class_names_stay_text_in_a_spreadsheet(write):
    names = ["=1+1", "+a", "-1", "-1.5e3", "@x", "\tx", "-1+1", "#N/A", "007"]
    log = write("id,score\n" + "=2,0.5\n" * len(names))

    def decide(chunk):
        return pl.Series(names).gather(chunk.positions - 2)

    rows = written(log, "out.csv", decide=decide).decode().split("\n")[1:-1]
    guarded = ["'=1+1", "'+a", "-1", "-1.5e3", "'@x", "'\tx", "'-1+1", "#N/A", "007"]
    assert rows == [f"=2,0.5,{name}" for name in guarded]
    written(log, "out.xlsx", decide=decide)
    assert cells("out.xlsx")[1:] == [[("=2", "s"), ("0.5", "s"), (name, "s")] for name in names]
    assert written(write('{"a":"=2","score":1}\n', "log.jsonl"), "out.csv").endswith(b"'=2,1,hi\n")


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_a_workbook_keeps_its_values():
    when = datetime.datetime(2024, 3, 5, 10)
    rows = ["id", "score", "when"], ["007", 0.75, when], [7, 0.25, True], ["#N/A", 1, when.time()]
    book_of(*rows).save("log.xlsx")
    written("log.xlsx", "out.xlsx")
    assert [row[:3] for row in cells("out.xlsx")] == cells("log.xlsx")


def test_a_workbook_loses_no_sheet_and_shows_no_hidden_column():
    book = book_of(["salary", "score"], [1, 0.75])
    notes = book.create_sheet("Notes")
    book.save("log.xlsx")
    written("log.xlsx", "out.xlsx")
    book.active.column_dimensions["A"].hidden = True
    book.save("log.xlsx")
    assert "hidden columns" in refusal("log.xlsx", "out.xlsx")
    notes.append(["keep"])
    book.save("log.xlsx")
    assert "sheets 'Notes'" in refusal("log.xlsx", "out.xlsx")
    assert written("log.xlsx", "out.csv") == b"salary,score,decision\n1,0.75,hi\n"


def test_any_text_comes_back_from_a_workbook(write):
    texts = ["a\r\nb", "_x000D_", "_x005F_x000D_", "_x0041\r", "x005F_", "\x01", " a ", "img_x1024", "😀"]
    write("".join(json.dumps({"score": 1, "text": text}) + "\n" for text in texts), "log.jsonl")
    written("log.jsonl", "log.xlsx")
    assert [row["text"] for row in json.loads(written("log.xlsx", "out.json", column="more"))] == texts


def test_a_spreadsheet_gets_as_text_what_it_would_round():
    seen = pa.array([1], pa.timestamp("us", "+05:30"))
    pq.write_table(pa.table({"score": [0.75], "id": [2**60 + 1], "seen": seen}), "log.parquet")
    written("log.parquet", "out.xlsx")
    assert cells("out.xlsx")[1][1:3] == [(str(2**60 + 1), "s"), ("1970-01-01 00:00:00.000001+00:00", "s")]


@pytest.mark.parametrize(
    ("content", "out", "cause"),
    [
        ("score,Decision\n1,a\n", "out.csv", "--column"),
        ('{"score":1}\n' * 20 + '{"score":1,"decision":null}\n', "out.jsonl", "has a column"),
        ('{"score":1}\n' * 20 + '{"score":1,"a":{"b":1}}\n', "out.csv", "only JSON keeps"),
        ('{"score":1,"a":1}\n{"score":1,"a":"1"}\n', "out.parquet", "several types"),
        ("score,a\n1," + "a" * 40_000 + "\n", "out.xlsx", "32,767 characters"),
        ('score,a\n1,b\n1,"Well" he said\n', "out.csv", "line 3: a field goes on after its closing quote"),
        (b"score,a\n1,caf\xe9\n", "out.csv", "--encoding"),
        ("score,a\n1,1\n", "out.xlsx.gz", "end its name"),
        ("score,a\n" + "1,1\n" * 40 + "1\n", "out.csv", "line 42"),
    ],
    ids=range(9),
)
def test_a_refusal_leaves_the_output_as_it_was(write, content, out, cause):
    assert cause in refusal(write(content, "log"), out)


@pytest.mark.parametrize(
    ("values", "out"),
    [
        ([b"\xff"], "out.csv"),
        ([[1]], "out.xlsx"),
        ([{"a": b"x"}], "out.jsonl"),
        ([[np.nan]], "out.json"),
        (pa.array([2**30], pa.date32()), "out.csv"),
    ],
)
def test_a_type_that_the_format_lacks_is_refused(values, out):
    pq.write_table(pa.table({"score": [1], "x": values}), "log.parquet")
    assert "column 'x' holds" in refusal("log.parquet", out)


def test_parquet_keeps_a_repeated_name():
    pq.write_table(pa.table([[1], [2], [3]], ["score", "x", "x"]), "log.parquet")
    written("log.parquet", "out.parquet")
    assert [column.to_pylist() for column in pq.ParquetFile("out.parquet").read()] == [[1], [2], [3], ["hi"]]


def test_scores_alone_may_be_an_array():
    np.save("p.npy", [0.25, 0.75])
    with this_run:
        file = open_log_file(find_sources(["p.npy"], ())[0], None, ())
        write_log(Job([file], "out.csv", "d", ["scores"], lambda chunk: chunk.frame["scores"] > 0.5))
    assert Path("out.csv").read_text() == "scores,d\n0.25,false\n0.75,true\n"


def test_files_that_differ_are_refused(write):
    first = write("id,score\n1,1\n")
    assert "has 'x'" in refusal(first, write("id,score,x\n1,1,1\n", "b.csv"), "out.csv")
    pq.write_table(pa.table({"id": [1], "score": ["1"]}), "b.parquet")
    assert "id: int64" in refusal(first, "b.parquet", "out.parquet")
