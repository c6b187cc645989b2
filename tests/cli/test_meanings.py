"""Which class a score is about, and the refusal where a file does not say."""

import math

import numpy as np
import pytest

LOSS = pytest.approx(-math.log(0.9 * 0.8) / 2, rel=1e-12)


def second_class_first(header, labels):
    first, second = labels.split(",")
    return f"label,{header}\n{first},.1,.9\n{second},.8,.2\n"


@pytest.mark.parametrize(("header", "labels"), [("p_pos,p_neg", "0,1"), ("p_dog,p_cat", "cats,dogs")])
def test_columns_that_name_other_classes_must_be_listed(cli, write, header, labels):
    flags = ["report", write(second_class_first(header, labels)), "--labels", labels]
    advice = f"--score {header.replace(',', ' ')} --labels {','.join(labels.split(',')[::-1])}"
    for given in ([], ["--score", "p_*"]):
        assert advice in cli.error(*flags, *given)
        assert cli.json(*flags, *given, *advice.split())["cross_entropy"] == LOSS
    assert cli.json(*flags, "--score", *reversed(header.split(",")))["cross_entropy"] == LOSS


def test_numbered_columns_are_taken_by_number(cli, write):
    flags = ["report", write(second_class_first("p_1,p_0", "a,b")), "--labels", "a,b"]
    assert cli.json(*flags)["cross_entropy"] == LOSS
    assert "classes 'a' from p_0, 'b' from p_1" in cli.text(*flags)
    assert "from 0 up" in cli.error(*flags, "--score", "p_1", "p_0")


def test_numbered_columns_sorted_as_text(cli, write):
    labels, numbers = "abcdefghijk", sorted(range(11), key=str)
    rows = [[label, *(str(int(n == i)) for n in numbers)] for i, label in enumerate(labels)]
    name = write("\n".join(map(",".join, [["label", *(f"p_{n}" for n in numbers)], *rows])))
    assert cli.json("report", name, "--labels", ",".join(labels))["accuracy"] == 1


def test_a_name_may_not_contradict_the_listed_order(cli, write):
    name = write(second_class_first("p_dog,p_cat", "cat,dogs"))
    assert "columns name" in cli.error("report", name, "--labels", "cat,dogs", "--score", "p_dog", "p_cat")


@pytest.mark.parametrize(
    "scores", [{"probs": [[0.9, 0.1], [0.2, 0.8]]}, {"p_0": [0.9, 0.2], "p_1": [0.1, 0.8]}]
)
@pytest.mark.parametrize("truth", [["a", "b"], [0, 1]])
def test_labels_reorder_the_classes_of_an_npz(cli, scores, truth):
    np.savez("log", label=truth, classes=["a", "b"], **scores)
    report = cli.json("report", "log.npz", "--labels", f"{truth[1]},{truth[0]}")
    assert (report["labels"], report["cross_entropy"]) == (truth[::-1], LOSS)
    assert "scores are for 'a', 'b'" in cli.error("report", "log.npz", "--labels", "x,y")


@pytest.mark.parametrize(
    ("first", "column", "values"),
    [
        ("score", "pred", ["reject", "reject"]),
        ("score", "sample_weight", [10, 10]),
        ("pred", "score", [0.4, 0.6]),
        ("pred", "confidence", [0.4, 0.6]),
    ],
)
def test_a_later_files_columns_are_not_dropped(cli, write, first, column, values):
    a = write(f"label,{first}\n0,0\n1,1\n", "a.csv")
    b = write(f"label,{first},{column}\n0,0,{values[0]}\n1,1,{values[1]}\n", "b.csv")
    message = cli.error("report", a, b)
    assert f"b.csv has '{column}', which a.csv lacks" in message
    assert "--ignore" in message
    for files in ([a, b], [b, a]):
        assert cli.json("report", *files, "--ignore", column)["n"] == 4
    assert "no such column" in cli.error("report", a, b, "--ignore", column, "typo")


@pytest.mark.parametrize("command", ["report", "tune"])
@pytest.mark.parametrize(
    "rows",
    [
        "0,0,.9\n1,1,.8\n1,0,.45\n0,0,.95\n",
        "0,0,90\n1,1,80\n1,0,55\n0,0,95\n",
        "0,0,55\n1,1,95\n",
        "0,0,9\n1,1,8\n1,0,5\n",
        "0,0,.9\n" * 200 + "1,1,.45\n",
        "0,0,.9\n1,0,.45\n0,0,.8\n",
    ],
    ids=range(6),
)
def test_a_confidence_is_not_taken_for_a_probability(cli, write, command, rows):
    name = write(f"label,pred,score\n{rows}")
    is_percent = command == "report" and "." not in rows
    assert "--confidence score if" in cli.error(command, name, *(["--percent"] if is_percent else []))
    assert cli.json(command, name, "--confidence", "score")["columns"]["confidence"] == "score"


def test_a_score_that_the_decisions_follow_at_any_threshold(cli, write):
    name = write("label,pred,score\n0,0,.1\n0,0,.2\n1,0,.7\n1,reject,.8\n1,1,.9\n")
    expected = -math.log(0.9 * 0.8 * 0.7 * 0.8 * 0.9) / 5
    assert cli.json("report", name)["cross_entropy"] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("column", ["p_neg", "prob_negative", "p_no", "P(No)", "p_0", "p_false"])
@pytest.mark.parametrize("labels", ["0,1", "-1,1", "no,yes", "false,true", "ok,fraud"])
def test_a_score_named_after_the_negative_class(cli, write, column, labels):
    negative, positive = labels.split(",")
    name = write(f"label,{column}\n{negative},.9\n{positive},.2\n")
    flags = ["--labels", labels] if negative == "ok" else []
    assert cli.json("report", name, *flags)["cross_entropy"] == LOSS


def test_a_negated_name(cli, write):
    name = write("label,p_not_fraud\nok,.9\nfraud,.2\n")
    assert cli.json("report", name)["cross_entropy"] == LOSS
    assert "list that class second" in cli.error("report", name, "--labels", "ok,fraud")
    name = write("label,p_not_fraud\n0,.9\n1,.2\n")
    assert "--labels" in cli.error("report", name)
    assert cli.json("report", name, "--labels", "1,0")["cross_entropy"] == LOSS
