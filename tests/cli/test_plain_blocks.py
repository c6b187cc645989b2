"""A block of CSV whose scores are all plain numbers is parsed in one step, and must read as any other."""

import random

import pytest

NUMBERS = ["0.25", "1", ".5", "5e-1", "+0.75", " 0.125", "0.1000000000000000055511", "1E-320"]
ODDITIES = [
    *("0.5 ", '"0.5"', '"0,5"', "0,5", "0.5.1", "0.5x", "1_0", "0x1", "1e", "nan", "inf", "-inf", "1e999"),
    *("", " ", "true", "NA", "\u22120", "7", '5" disk', '"two\nlines"', "\n", "\n,,\n", "b", "B", "\0"),
    *("\r", "\r\n", "\r\r\n", "\r1,0.5"),
]


@pytest.mark.parametrize("header", ["label,score", "score,label", "label,score,note", "note,label,score"])
def test_the_outcome_is_that_of_reading_text(cli, write, small_batches, monkeypatch, header):
    rng = random.Random(header)
    choices = {"label": "01", "score": NUMBERS, "note": ["", "x"]}
    statuses = set()
    for oddity in [*ODDITIES, None, header]:
        rows = [[rng.choice(choices[name]) for name in header.split(",")] for _ in range(12)]
        at = rng.randrange(4, 11)
        if oddity is None:  # A field too many and one too few leave the count of separators right.
            rows[at].append(rows[at + 1].pop())
        elif oddity == header:
            rows[at] = [header]
        else:
            rows[at][rng.choice([header.split(",").index("score"), -1])] = oddity
        name = write("".join(",".join(row) + "\n" for row in [[header], *rows]))
        arguments = ["report", name, "--json", "--labels", "0,1", *["--skip-invalid"] * rng.randrange(2)]
        quick = cli(*arguments)
        with monkeypatch.context() as patch:
            patch.setattr("infometrics._cli.tables.delimited.Delimited._plain", lambda *_: None)
            assert quick == cli(*arguments), rows
        statuses.add(quick.status)
    assert statuses == {0, 2}


def test_a_plain_file_takes_the_quick_way(cli, write, monkeypatch):
    monkeypatch.delattr("infometrics._cli.tables.delimited.Delimited._parse")
    assert cli.json("report", write("id,label,p_a,p_b\r\n1,a,0.5,0.5\r\n2,b,0.25,0.75\r\n"))["n"] == 2


def test_a_repeated_header_of_numbers_is_no_row(cli, write):
    assert cli.json("report", write("label,0,1\n0,0.5,0.5\n" * 2))["n"] == 2


def test_a_spelling_may_first_come_in_a_late_block(cli, write, small_batches):
    rows = "a,0.75,0.25\n" * 20 + "b,0.25,0.75\n" * 20 + ",0.5,0.5\n A,0.75,0.25\n"
    report = cli.json("report", write("label,p_a,p_b\n" + rows))
    assert (report["counts"], report["n_unlabelled"]) == ([[21, 0, 0], [0, 20, 0]], 1)


@pytest.mark.parametrize("tail", ["é,é\na,é\n".encode(), "é,é\r\na,é\r\n".encode(), b"e,e\ra,e\r"])
def test_a_file_may_stop_being_plain_ascii_at_any_row(cli, write, small_batches, tail):
    for rows in range(1, 30, 2):
        report = cli.json("report", write(b"label,pred\n" + b"a,a\n" * rows + tail))
        assert report["counts"] == [[rows, 1, 0], [0, 1, 0]]
        assert report["labels"] == ["a", "e" if tail.isascii() else "é"]


@pytest.mark.parametrize("place", range(0, 24, 2))
def test_an_empty_line_counts_in_the_line_numbers(cli, write, small_batches, place):
    rows = ["1,0.5\n"] * 30 + ["1,2\n"]
    rows.insert(place, "\n")
    assert "line 33," in cli.error("report", write("label,score\n" + "".join(rows)))


def test_column_names_are_never_patterns(cli, write):
    name = write("label,^p.*$,*,^.*$\n0,0.25,0.75,x\n")
    report = cli.json("report", name, "--score", "^p.*$", "*", "--labels", "0,1")
    assert report["counts"] == [[0, 1, 0], [0, 0, 0]]
