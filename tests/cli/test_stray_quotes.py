"""Quotes that enclose fields, quotes that are text, and headers that are not one plain line."""

import csv
import io
import random

import pytest


@pytest.fixture(params=["one batch", "small batches"], autouse=True)
def batches(request):
    if request.param == "small batches":
        request.getfixturevalue("small_batches")


def log(texts, separator=",", place=0):
    rows = [["label", "score"], *([str(i % 2), f"0.{i + 1}"] for i in range(len(texts)))]
    for row, text in zip(rows, ["text", *texts], strict=True):
        row.insert(place, text)
    return "".join(separator.join(row) + "\n" for row in rows)


places = pytest.mark.parametrize("place", [0, 1, 2])
separators = pytest.mark.parametrize("separator", ",\t;")


@places
@separators
@pytest.mark.parametrize(
    "texts",
    [
        ['5" disk', '"x,;\ty"', "z", '"two\nlines"', '3"'],
        ['"Well" he said', '"a ""b"""'],
        ["a", "b", '"Sales were 1,250,000\nin the first quarter"', "c"],
        ["a", "b", '"Dear all,\nred, green, blue\none, two, three\n\nso, 1, 0"', "c"],
    ],
    ids=["inch marks", "quotes at the start", "numbers in a text", "prose"],
)
def test_no_row_is_lost_or_invented(cli, write, texts, separator, place):
    report = cli.json("report", write(log(texts, separator, place)))
    assert report["counts"] == cli.json("report", write(log(["x"] * len(texts))))["counts"]


@places
@separators
@pytest.mark.parametrize(
    ("texts", "line"),
    [
        (["a", '"Opens here', "b", "c", 'ends here."', "d"], 3),
        (["a", '"Opens here', 'ends here."', "d", "e"], 3),
        (["a", '"Opens,;\there', "b", "c", 'ends"'], 3),
        (['"a\nb"', '"Opens here', "b", "c"], 4),
        (["a", "b", '"Opens here'], 4),
        (['"a', '"b', '"c', '"d', '"e', '"f'], 2),
    ],
    ids=["closed later", "in the next row", "ragged too", "never closed", "in the last row", "in every row"],
)
def test_a_stray_quote_that_would_swallow_rows_is_refused(cli, write, texts, line, separator, place):
    message = cli.error("report", write(log(texts, separator, place)), "--skip-invalid")
    assert f"line {line}: a " in message
    assert "quote" in message


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("more", ["", ",x" * 200], ids=["narrow", "wide"])
def test_swallowed_rows_of_classes_are_refused(cli, write, more, end):
    lines = ["label,pred{},text", 'a,a{},"one', 'b,b{},two"', "b,a{},x", ""]
    assert "look like rows" in cli.error("report", write(end.join(line.format(more) for line in lines)))


def test_blocks_need_not_end_where_rows_do(cli, write, monkeypatch):
    monkeypatch.setattr("infometrics._cli.tables.text.LONGEST_RECORD", 1000)
    for place in range(3):
        content = log(['"' + "some\r\nmore\rwords\n" * 37 + '"'] * 9, place=place)
        assert cli.json("report", write(content))["n"] == 9


def test_lines_inside_quotes_count_in_the_line_numbers(cli, write):
    start = 'text,label,score\n"a\nb\r\nc",0,0.5\n \n\nd,1,0.5\n'
    assert "line 8," in cli.error("report", write(start + "e,1,2\n"))
    assert "line 8: 2 fields" in cli.error("report", write(start + "e,1\n"))


def test_prose_with_commas_is_not_taken_for_rows(cli, write):
    report = cli.json("report", write(log(['"Dear all,\nred, green, blue"', "x"], place=2)))
    assert (report["n"], [note for note in report["notes"] if "quote" in note]) == (2, [])


def test_prose_is_not_taken_for_a_header_with_spaces(cli, write):
    report = cli.json("report", write("text,pred\nthe label score is,a\nall of it is,b\n"))
    assert report["labels"] == ["a", "b"]


def test_standard_csv_is_read_as_the_standard_says(cli, write):
    rng, text = random.Random(0), io.StringIO()
    rows = [["".join(rng.choices('a ,"\n\\', k=rng.randrange(9))), i % 2, 0.25] for i in range(300)]
    csv.writer(text).writerows([["text", "label", "score"], *rows])
    assert cli.json("report", write(text.getvalue()))["counts"] == [[150, 0, 0], [150, 0, 0]]


@pytest.mark.parametrize(
    "content",
    [
        'label,"free\ntext",score\n0,x,0.2\n1,x,0.7\n',
        'Run 3, "best\n"true\nlabel",score\n0,0.2\n1,0.7\n',
        '"a\n\nb";label;score\nx;0;0,2\nx;1;0,7\n',
        "truth\tprob\n1\t0\t0.2\n2\t1\t0.7\n",
        '"truth" "prob"\n"1" 0 0.2\n"2" 1 0.7\n',
        '"truth" "prob" "a, b"\n"Mazda RX4" "0" 0.2 "x, y"\n"Fiat" "1" 0.7 "12"" z"\n',
        "truth prob\n0 0,2\n1 0,7\n",
        "# truth prob\n0.0e+00 2.0e-01\n1.0e+00 7.0e-01\n",
    ],
    ids=range(8),
)
def test_headers_with_line_breaks_row_names_or_spaces(cli, write, content):
    expected = cli.json("report", write("label,score\n0,0.2\n1,0.7\n", "plain.csv"))
    report = cli.json("report", write(content))
    assert (report["counts"], report["cross_entropy"]) == (expected["counts"], expected["cross_entropy"])


@pytest.mark.parametrize("rows", ["0,0,2\n1,0,7\n1,0,6\n", "0,0.2,\n1,0.7,\n", "0,0.2\n1\n"])
def test_ragged_rows_are_neither_row_names_nor_a_truncation(cli, write, rows):
    message = cli.error("report", write("label,score\n" + rows))
    assert "line" in message
    assert "truncated" not in message
