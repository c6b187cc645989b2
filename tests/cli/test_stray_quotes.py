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


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize(
    ("texts", "has_note"),
    [
        (['5" disk', '"x,;\ty"', "z", '"two\nlines"', '3"'], False),
        (['"Well" he said', ' "a,;\tb" ', r'"12\" pizza,;"', '"a ""b"""'], False),
        (["a", '"Opens here', "b", "c", 'ends here."', "d"], True),
        (["a", '"Opens here', "b", "c"], True),
        (["a", "b", '"Opens here'], True),
        (['"a', '"b', '"c', '"d', '"e', '"f'], True),
    ],
    ids=["inch marks", "odd quoting", "closed later", "never closed", "in the last row", "in every row"],
)
def test_no_row_is_lost_to_a_quote(cli, write, texts, has_note, separator, place):
    report = cli.json("report", write(log(texts, separator, place)))
    assert report["counts"] == cli.json("report", write(log(["x"] * len(texts))))["counts"]
    assert any("quote" in note for note in report["notes"]) == has_note


def test_lines_that_may_be_rows_are_pointed_out(cli, write):
    report = cli.json("report", write('label,pred,text\na,a,"one\nb,b,two"\nb,a,x\n'))
    assert report["n"] == 2
    assert any("line 2: a quote makes one row of the lines up to 3" in note for note in report["notes"])


def test_a_ragged_line_does_not_hide_swallowed_rows(cli, write):
    report = cli.json("report", write(log(["a", '"Opens, here', "b", "c", 'ends"'])))
    assert any("lines up to 6, though they look like rows" in note for note in report["notes"])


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
        '"truth" "prob" "a, b"\n"Mazda RX4" "0" 0.2 "x, y"\n"Fiat" "1" 0.7 "12\\" z"\n',
        "truth prob\n0 0,2\n1 0,7\n",
        "# truth prob\n0.0e+00 2.0e-01\n1.0e+00 7.0e-01\n",
    ],
    ids=range(8),
)
def test_headers_with_line_breaks_row_names_or_spaces(cli, write, content):
    expected = cli.json("report", write("label,score\n0,0.2\n1,0.7\n", "plain.csv"))
    report = cli.json("report", write(content))
    assert (report["counts"], report["cross_entropy"]) == (expected["counts"], expected["cross_entropy"])


@pytest.mark.parametrize(
    "rows", ["0,0,2\n1,0,7\n1,0,6\n", "0,0.2,\n1,0.7,\n", "0,0.2\n1\n", '0,0.2\n"1\n1,0.5\n']
)
def test_ragged_rows_are_neither_row_names_nor_a_truncation(cli, write, rows):
    message = cli.error("report", write("label,score\n" + rows))
    assert "line" in message
    assert "truncated" not in message
