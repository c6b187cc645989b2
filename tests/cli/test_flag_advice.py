"""A message's advice, if followed, gives the right number."""

import json
import math

import numpy as np
import pytest

ONE = np.array([0.9, 0.2, 0.6, 0.3])
WHOLE = np.array([[0.1, 0.9], [0.8, 0.2], [0.4, 0.6], [0.7, 0.3]])
TOP_TWO = WHOLE / 2
LOSS = pytest.approx(-math.log(0.9 * 0.8 * 0.6 * 0.7) / 4)


@pytest.fixture(params=["columns", "lists"])
def log(request, write):
    def log(scores):
        rows = list(zip([1, 0] * (len(scores) // 2), np.asarray(scores).tolist(), strict=True))
        if request.param == "lists":
            return write("".join(json.dumps({"label": y, "score": score}) + "\n" for y, score in rows))
        header = "label,score\n" if np.ndim(scores) == 1 else "label,p_0,p_1\n"
        return write(header + "".join(f"{y},{str(score).strip('[]')}\n" for y, score in rows))

    return log


@pytest.mark.parametrize("logits", [np.log(ONE / (1 - ONE)), np.log(WHOLE), np.log(WHOLE) + 1])
def test_logits_are_advised_where_they_give_the_loss(cli, log, logits):
    assert "Pass --logits if" in cli.error("report", log(logits))
    report = cli.json("report", log(logits), "--logits")
    assert (report["cross_entropy"], report["notes"]) == (LOSS, [])


@pytest.mark.parametrize(
    ("scores", "advice"),
    [
        (np.log(ONE), "If they are the positive class's, store their exponentials"),
        (np.log(ONE), "If they are the true class's, the cross-entropy is minus their mean"),
        ([1e-7, -1.0, -2.0, -3.0], "misreads a column of log-probabilities"),
        (np.log(TOP_TWO), "write their exponentials as label and score pairs"),
        (100 * ONE, "divide percentages by 100"),
        (100 * WHOLE, "divide percentages by 100"),
        (100 * TOP_TWO, "divide percentages by 100"),
        ([[1, 9], [4, 1]], "counts by their row's sum"),
    ],
)
def test_other_scales_get_their_own_advice_and_a_note_under_logits(cli, log, scores, advice):
    error = cli.error("report", log(scores))
    assert advice in error
    assert "--logits only if" in error
    assert "--skip-invalid" not in error
    assert advice in cli.json("report", log(scores), "--logits")["notes"][0]


@pytest.mark.parametrize("scores", [ONE, WHOLE])
def test_probabilities_under_logits_get_a_note(cli, log, scores):
    assert cli.json("report", log(scores))["cross_entropy"] == LOSS
    assert "need no --logits" in cli.json("report", log(scores), "--logits")["notes"][0]


def test_a_top_k_list_is_sent_to_pairs_which_claim_no_loss(cli, log, write):
    assert cli.error("report", log(TOP_TWO)).endswith("Write a top-k list as label and score pairs\n")
    pairs = '{"label": "a", "scores": {"a": 0.4, "b": 0.1}}\n{"label": "c", "scores": {"c": 0.4, "b": 0.1}}\n'
    report = cli.json("report", write(pairs))
    assert (report["ni"], report["cross_entropy"]) == (1, None)


def test_a_stray_among_probabilities_is_no_sign_of_logits(cli, log):
    name = log([*ONE] * 5 + [-1, -1])
    assert cli.error("report", name).endswith("not a probability. --skip-invalid leaves such rows out\n")
    assert cli.json("report", name, "--skip-invalid")["cross_entropy"] == LOSS


def test_an_infinity_is_no_sign_of_percentages(cli, log):
    assert "percentages" not in cli.error("report", log([math.inf, 0.5]))


def test_percentages_of_a_rare_class_are_not_taken_for_strays_alone(cli, log):
    assert "divide percentages by 100" in cli.error("report", log([0.2] * 19 + [95]))


def test_a_confidence_is_not_advised_as_a_score(cli, write):
    assert "--score confidence" not in cli.error("report", write("label,confidence\n0,0.9\n1,0.8\n"))
    assert "--score confidence" in cli.error("report", write("label,confidence\n0,0.1\n1,0.8\n"))


def test_the_advised_clip_gives_no_more_than_the_true_loss(cli, write):
    rounded = write("label,score\n1,0.00\n0,0.50\n")
    assert "such as 0.005" in cli.text("report", rounded)
    least = cli.json("report", rounded, "--clip", 0.005)["cross_entropy"]
    assert least == pytest.approx(-math.log(0.005 * 0.5) / 2)
    assert least < cli.json("report", write("label,score\n1,0.0049\n0,0.50\n"))["cross_entropy"]


def test_dates_without_marks_are_offered_their_own_format(cli, write):
    arguments = ["report", write("label,pred,date\na,a,20240131\n"), "--every", "1d"]
    assert "'%Y%m%d'" in cli.error(*arguments)
    assert cli.json(*arguments, "--time-format", "%Y%m%d")["segments"][0]["period"].startswith("2024-01-31")
