"""Missing, odd and bad values."""

import math

import pytest


def test_a_missing_true_class_is_counted_and_not_scored(cli, write):
    name = write("label,score\n1,0.8\n,0.1\n ,oops\n0,0.4\n")
    report = cli.json("report", name)
    assert (report["n"], report["n_unlabelled"], report["n_invalid"]) == (2, 2, 0)
    assert report["cross_entropy"] == pytest.approx(-math.log(0.8 * 0.6) / 2)
    assert "not known yet 2" in cli.text("report", name)
    assert report["notes"] == ["The first row without a true class: log.csv, line 3."]


def test_nan_is_missing_where_it_is_a_number(cli, write):
    name = write('{"label": 1.0, "pred": 1}\n{"label": NaN, "pred": 1}\n{"label": "0", "pred": false}\n')
    report = cli.json("report", name)
    assert (report["counts"], report["n_unlabelled"]) == ([[1, 0, 0], [0, 1, 0]], 1)


def test_a_missing_decision_is_a_reject_only_when_asked(cli, write):
    name = write("label,pred\na,a\nb,\n")
    assert "line 3, column 'pred': the decision is missing" in cli.error("report", name)
    assert cli.json("report", name, "--reject-missing")["counts"] == [[1, 0, 0], [0, 0, 1]]


def test_na_and_none_are_classes_unless_declared_missing(cli, write):
    name = write("label,pred\nNA,NA\nNone,None\nEU,None\n")
    assert cli.json("report", name)["labels"] == ["EU", "NA", "None"]
    assert "--missing" in cli.text("report", name)
    report = cli.json("report", name, "--missing", "NA")
    assert (report["labels"], report["n_unlabelled"]) == (["EU", "None"], 1)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("1", "1.0", True),
        ("1", "1.000000000000000000e+00", True),
        ("1", "True", True),
        ("9007199254740993", "9007199254740993.0", True),
        ("9007199254740993", "9007199254740992", False),
        ("7", "007", False),
        ("30", "3E1", False),
        ("1.1", "1.10", False),
        ("cat", "Cat", False),
    ],
)
def test_which_spellings_are_one_class(cli, write, one, other, same):
    report = cli.json("report", write(f"label,pred\n{one},{one}\n{other},{other}\n{one},{other}\n"))
    assert len(report["labels"]) == (1 if same else 2)


@pytest.mark.parametrize(
    ("classes", "decision", "flags", "reject_rate"),
    [
        ("ab", "reject", [], 1 / 3),
        ("ab", "ABSTAIN", [], 1 / 3),
        ("01", "-1", [], 1 / 3),
        ("ab", "-1", [], 1 / 3),
        (["-2", "2"], "-1", [], 1 / 3),
        (["-1", "a"], "-1", [], 0),
        ("01", "-1.0", ["--reject", "-1"], 1 / 3),
        ("ab", "review", ["--reject", "review"], 1 / 3),
        ("ab", "review", ["--labels", "a,b,review"], 0),
        ("ab", "reject", ["--reject", "review"], 0),
        (["accept", "reject"], "reject", [], 0),
        (["-1", "1"], "-1", [], 0),
        (["-1", "1"], "0", ["--reject", "0"], 1 / 3),
    ],
)
def test_what_counts_as_a_reject(cli, write, classes, decision, flags, reject_rate):
    a, b = classes
    name = write(f"label,pred\n{a},{a}\n{b},{b}\n{b},{decision}\n")
    assert cli.json("report", name, *flags)["reject_rate"] == reject_rate


def test_a_decision_that_is_never_true_is_pointed_out(cli, write):
    assert "never true, and counted as errors: 'c'" in cli.text("report", write("label,pred\na,a\nb,c\n"))


def test_values_that_look_alike_are_pointed_out(cli, write):
    name = write("label,pred,city\ncat,CAT,Oslo\nCAT,cat,oslo.\n")
    assert cli.json("report", name, "--by", "city")["notes"] == [
        "Read as different classes: 'CAT', 'cat'.",
        "Read as different values of 'city': 'Oslo', 'oslo.'.",
    ]


def test_a_row_sum_is_judged_after_rounding_is_taken_off(cli, write):
    assert cli.json("report", write("label,p_a,p_b\na,1.00009,0.01\nb,0.5,0.5\n"))["n"] == 2
    assert "line 2" in cli.error("report", write("label,p_a,p_b\na,1.00009,0.0101\nb,0.5,0.5\n"))
    wide = ",".join(f"p_{column}" for column in range(102))
    assert "line 2" in cli.error("report", write(f"label,{wide}\n0,0.53,0.525{',-0.00009' * 100}\n"))


GOOD = 'a,a,0.5,0.5,1,"two\nlines"\n\n'


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("c,a,0.5,0.5,1,", "column 'label': 'c' is not one of the classes 'a', 'b'"),
        ("a,review,0.5,0.5,1,", "column 'pred': 'review' is not one of the classes"),
        ("a,a,0.5,#DIV/0!,1,", "column 'p_b': '#DIV/0!' is not a number"),
        ("a,a,0.5,NaN,1,", "column 'p_b': 'NaN' is not a number"),
        ("a,a,,0.5,1,", "column 'p_a': the value is missing"),
        ("a,a,0.5,1.5,1,", "column 'p_b': 1.5 is not a probability"),
        ("a,a,0.5,0.4,1,", "column 'p_*': the probabilities sum to 0.9"),
        ("a,a,0.5,0.5,-1,", "column 'sample_weight': a weight must be finite and not negative"),
        ('a,a,0.5,0.5,"1,234",', "column 'sample_weight': ',' in '1,234' may mark decimals or thousands"),
    ],
)
def test_a_bad_value_names_file_line_and_column(cli, write, small_batches, row, expected):
    name = write(f"label,pred,p_a,p_b,sample_weight,note\n{GOOD * 7}{row}\n{GOOD}{row}\n")
    assert f"log.csv, line 23, {expected}" in cli.error("report", name)
    report = cli.json("report", name, "--skip-invalid")
    assert (report["n"], report["n_invalid"], report["cross_entropy"]) == (8, 2, pytest.approx(math.log(2)))


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [
        ("[0.5, 0.5]", "[0.5]", "expected a list of 2 scores, found 1"),
        ("[0.5, 0.5]", '[0.5, "n/a"]', "item 2"),
        ("[0.5, 0.5]", "null", "the value is missing"),
        ("[0.5, 0.5]", '"[0.5, 0.5"', "'[0.5, 0.5' is not a whole list"),
        ("[[0, 0.5], [1, 0.5]]", "[[0, 0.5], [0, 0.5]]", "'0' is listed twice"),
        ("[[0, 0.5], [1, 0.5]]", "[[0, 0.5], [1, null]]", "'1' has no number"),
        ("[[0, 0.5], [1, 0.5]]", "[[0, 0.5], [1]]", "'[[0, 0.5], [1]]' is not a whole list of pairs"),
    ],
)
def test_a_bad_list_names_its_line(cli, write, good, bad, expected):
    name = write("".join(f'{{"label": 1, "scores": {scores}}}\n\n' for scores in (good, good, bad, good)))
    assert f"line 5, column 'scores': {expected}" in cli.error("report", name)
    assert cli.json("report", name, "--skip-invalid")["n"] == 3


def test_a_bad_value_in_parquet_names_its_row(cli, small_batches):
    import polars as pl

    pl.DataFrame({"label": [0, 1] * 5, "score": [0.5] * 8 + [None, 0.5]}).write_parquet("log.parquet")
    assert "log.parquet, row 9, column 'score'" in cli.error("report", "log.parquet")


@pytest.mark.parametrize(
    ("scores", "status"), [("1.00009,0", 0), ("1.0002,0", 2), ("0.5,0.51", 0), ("0.5,0.511", 2)]
)
def test_rounding_is_tolerated_as_in_the_library(cli, write, scores, status):
    assert cli("report", write(f"label,p_0,p_1\n0,{scores}\n")).status == status


def test_infinite_logits(cli, write):
    assert cli.json("report", write("label,p_0,p_1\n0,3,-inf\n"), "--logits")["cross_entropy"] == 0
    assert "line 2" in cli.error("report", write("label,p_0,p_1\n0,-inf,-inf\n"), "--logits")
    assert "line 2, column 'p_1'" in cli.error("report", write("label,p_0,p_1\n0,0,inf\n"), "--logits")


@pytest.mark.parametrize(
    ("row", "flags", "total"),
    [
        ("a;a;1,234", [], 1.234),
        ("a;a;1.234", ["--decimal", ","], 1234),
        ("a;a;1.234,5", ["--decimal", ","], 1234.5),
        ("a;a;1.234", ["--decimal", "."], 1.234),
        ("a;a;1,234", ["--decimal", "."], 1234),
        ("a;a;0.125", [], 0.125),
    ],
)
def test_weights_with_decimal_and_thousands_marks(cli, write, row, flags, total):
    report = cli.json("report", write(f"label;pred;w\n{row}\na;;0\n"), "--weight", "w", *flags)
    assert report["counts"] == [[total, 0]]


def test_a_column_of_identifiers_is_refused(cli, write, monkeypatch):
    monkeypatch.setattr("infometrics._cli.columns.classes.MOST_CLASSES", 5)
    name = write("label,pred\n" + "".join(f"{i},0\n" for i in range(9)))
    assert "column 'label' has over 5 classes" in cli.error("report", name)


def test_a_class_of_two_spellings_has_the_same_name_in_every_run(cli, write):
    name = write("label,score\ntrue,0.75\n1,0.75\nfalse,0.25\n0,0.25\n")
    assert {str(cli.json("report", name)["labels"]) for _ in range(20)} == {"[0, 1]"}
