"""However a log is saved, it gives the clean file's result or an error that names the cause."""

import gzip
import io
import json
import math
import os
import unicodedata

import numpy as np
import pytest

pl = pytest.importorskip("polars", reason="the command line reads files with polars")

HEADER = "label,pred,p_café,p_tea,note"
ROWS = [
    "café,café,0.9,0.1,a",
    "tea,tea,0.25,0.75,b",
    "tea,reject,0.45,0.55,c",
    "café,tea,0.4,0.6,d",
    "tea,tea,0.2,0.8,e",
]
CLEAN = "\n".join([HEADER, *ROWS, ""])
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pl.read_csv(CLEAN.encode())
JSON_LINES = FRAME.write_ndjson()


def parquet(frame, **options):
    buffer = io.BytesIO()
    frame.write_parquet(buffer, **options)
    return buffer.getvalue()


def npz(save=np.savez, **arrays):
    buffer = io.BytesIO()
    save(buffer, **arrays)
    return buffer.getvalue()


LABELS = {"y_true": np.array(FRAME["label"].to_list()), "y_pred": np.array(FRAME["pred"].to_list())}
MATRIX = FRAME.select("p_café", "p_tea").to_numpy(order="c")
CLASSES = np.array(["café", "tea"])

FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": SEMICOLONS,
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "quoted decimal commas": '"' + SEMICOLONS.replace(";", '","').replace("\n", '"\n"')[:-1],
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "Windows-1252 in an unused column": CLEAN.encode().replace(b",a\n", b",caf\xe9\n"),
    "decomposed accent": CLEAN.replace("\ncafé", unicodedata.normalize("NFD", "\ncafé"), 1),
    "title": "Predictions, March 2024\n\n" + CLEAN,
    "title as wide as the table": "Predictions,for,March,by,model\n" + CLEAN,
    "padded title": "Predictions;;;;\n;;;;\n" + SEMICOLONS,
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
    "title of names and values": "Date,2024-03-01,,,\nModel,v2,,,\n" + CLEAN,
    "comment header": "# " + CLEAN,
    "empty rows": CLEAN.replace("b\n", "b\n\n  \n,,,,\n") + "\n,,,,\n",
    "header case and spaces": CLEAN.replace(HEADER, " Label , PRED,P CAFÉ ,P Tea,Note"),
    "space after separators": CLEAN.replace(",", ", "),
    "space before quotes": CLEAN.replace(",tea,", ', "tea",'),
    "index column": "".join(f"{i or ''},{line}\n" for i, line in enumerate([HEADER, *ROWS])),
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "quoted line breaks": CLEAN.replace(",b\n", ',"' + 'two, ""long""\n\nlines' * 9 + '"\n'),
    "stray quotes": CLEAN.replace(",a\n", ',5" disk\n').replace(",c\n", ',3" disk\n'),
    "joined with cat": "\n".join([HEADER, *ROWS[:2], "\ufeff" + HEADER, *ROWS[2:]]),
    "exponents": CLEAN.replace("0.9", "9.0E-01"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN.encode()[:50]) + gzip.compress(CLEAN.encode()[50:]),
    "JSON Lines": JSON_LINES,
    "JSON Lines from Windows": ("\n" + JSON_LINES).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "JSON Lines with numbers as text": FRAME.cast(pl.String).write_ndjson(),
    "JSON Lines with NaN elsewhere": JSON_LINES.replace('"c"', "NaN"),
    "JSON Lines in gzip": gzip.compress(JSON_LINES.encode()),
    "Parquet": parquet(FRAME, row_group_size=2),
    "Parquet categories": parquet(FRAME.cast({"label": pl.Categorical, "pred": pl.Binary})),
    "Parquet in gzip": gzip.compress(parquet(FRAME)),
    "npz": npz(**LABELS, y_score=MATRIX, classes=CLASSES),
    "npz compressed": npz(np.savez_compressed, **LABELS, probs=MATRIX, labels=CLASSES, seed=np.array(1)),
    "npz Fortran big-endian": npz(**LABELS, y_score=np.asfortranarray(MATRIX, ">f8"), classes=CLASSES),
}


def assert_clean_result(report):
    assert report["labels"] == ["café", "tea"]
    assert report["counts"] == [[1, 1, 0], [0, 2, 1]]
    assert report["cross_entropy"] == pytest.approx(-math.log(0.9 * 0.75 * 0.55 * 0.4 * 0.8) / 5, rel=1e-12)
    assert report["n_unlabelled"] == 0


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(cli, write, form):
    name = "log [1].DAT" if os.name == "nt" else "log [1] *.DAT"  # Windows allows no * in a file's name.
    assert_clean_result(cli.json("report", write(FORMS[form], name)))


@pytest.mark.parametrize("form", FORMS)
def test_the_result_does_not_depend_on_where_batches_end(cli, write, small_batches, form):
    assert_clean_result(cli.json("report", write(FORMS[form]), "--labels", "café,tea"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("text", [CLEAN, SEMICOLONS, JSON_LINES, FRAME.write_json()], ids=range(4))
def test_text_that_is_not_utf8_needs_its_encoding(cli, write, small_batches, text, encoding):
    name = write(text.replace("\n", "\r\n").encode(encoding))
    assert f"--encoding {encoding}" in cli.error("report", name)
    assert_clean_result(cli.json("report", name, "--encoding", encoding))


def test_other_encodings_are_named(cli, write):
    name = write("label,pred\n да,да\n щи,да\n".encode("cp1251"))
    assert cli.json("report", name, "--encoding", "cp1251")["labels"] == ["да", "щи"]
    assert "--encoding" in cli.error("report", name, "--encoding", "utf-8")
    assert "not utf-16 text" in cli.error(
        "report", write(CLEAN.encode("utf-16")[:-1]), "--encoding", "utf-16"
    )


def test_bytes_that_do_not_decode_are_found_however_late(cli, write, small_batches):
    name = write(b"label,pred\n" + "\ufffd,\ufffd\n".encode() * 50 + b"caf\xe9,tea\n")
    assert "line 52, column 'label', is not UTF-8" in cli.error("report", name, "--skip-invalid")


def test_files_of_any_format_and_column_order_add_up(cli, write):
    write(FRAME[:2].write_csv(), "day1.csv")
    write(parquet(FRAME[2:4].select(reversed(FRAME.columns)).rename(str.upper)), "day2.parquet")
    write(FRAME[4:].write_ndjson(), "day3.jsonl")
    write(HEADER, "day4.csv")
    assert_clean_result(cli.json("report", "day*"))


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert_clean_result(cli.json("report", "-"))


def test_files_that_do_not_belong_together(cli, write):
    first = write(CLEAN)
    assert "named twice" in cli.error("report", first, "*.csv")
    assert "b.csv has no column 'pred'" in cli.error(
        "report", first, write(FRAME.drop("pred").write_csv(), "b.csv")
    )
    more = write(FRAME.with_columns(p_milk=0).write_csv(), "c.csv")
    assert "'p_milk'" in cli.error("report", first, more)


@pytest.mark.parametrize("form", ["gzip", "JSON Lines in gzip", "Parquet", "npz", "npz compressed"])
@pytest.mark.parametrize("kept", [0.3, 0.7, 0.99])
def test_a_truncated_binary_file_is_an_error(cli, write, form, kept):
    content = FORMS[form]
    assert "truncated" in cli.error("report", write(content[: int(len(content) * kept)]), "--skip-invalid")


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (CLEAN[:-6], "line 6: 4 fields where the header has 5"),
        (CLEAN + 'tea,tea,0.2,0.8,"un\nfinish', "line 7: a quote is never closed"),
        (JSON_LINES[:-9], "line 5: not valid JSON"),
    ],
)
def test_a_truncated_text_file_is_an_error(cli, write, small_batches, content, place):
    assert place in cli.error("report", write(content), "--skip-invalid")


def test_a_last_line_that_may_be_cut_is_pointed_out(cli, write):
    assert "no line end" in cli.text("report", write("label,pred\n1,1\n12,12\n12,1"))
    assert "no line end" not in cli.text("report", write("label,pred\n1,1\n12,12\n12,1\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER + "\n", "no rows to score"),
        ("just words\n", "found no header"),
        ("1,1\n0,1\n", "found no header"),
        (CLEAN.replace("note", "pred"), "2 columns are named 'pred'"),
        (CLEAN.replace(",d\n", ",d,e\n"), "line 5: 6 fields where the header has 5"),
        (json.dumps(FRAME.rows()), "row 1: not a JSON object"),
        ("// log\n" + JSON_LINES, "line 1: not valid JSON"),
        (JSON_LINES + "3\n", "line 6: not a JSON object"),
        (b"\x7fELF" + bytes(50), "is not UTF-8 text"),
        (b"\x28\xb5\x2f\xfd....", "zstd -dc"),
        (npz(y_true=np.array(["a", None]), y_pred=np.array(["a", "b"])), "pickled"),
        (npz(y_true=np.arange(3), y_pred=np.arange(2)), "2 rows, but 'y_true' has 3"),
        (npz(y_true=np.arange(2), y_score=np.ones((2, 2, 2))), "shape (2, 2, 2)"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_an_unreadable_file_names_the_cause(cli, write, content, cause):
    assert cause in cli.error("report", write(content))


def test_missing_files_and_folders(cli, tmp_path):
    assert "absent.csv: no such file" in cli.error("report", "absent.csv")
    assert "is a folder" in cli.error("report", tmp_path)
