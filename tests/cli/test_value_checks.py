"""Logs of many shapes give the right figures, at once or with the flags that the command prints."""

import numpy as np
import pytest
from made_up_logs import (
    AS_DECIDED,
    AS_LIKELIER,
    AS_PETS,
    BEST,
    CONFIDENCE,
    DECIDED,
    FEATURES,
    LIKELIER,
    NO_YES,
    PETS,
    PETS_ALONE,
    ROWS,
    SCORES,
    P,
    Q,
    T,
    Y,
    both,
    by_class,
    save,
)
from pasting import pasted

ORDER = np.argsort(-SCORES, axis=1)
RANKED = np.take_along_axis(SCORES, ORDER, axis=1)
SIDES = np.array(["NEGATIVE", "POSITIVE"])
NUMBERED = np.array(["LABEL_0", "LABEL_1", "LABEL_2"])
ONE_HOT = np.eye(3, dtype=int)[T]
LOGITS = np.log(P / Q)


def pairs(labels, scores):
    return [
        [{"label": label, "score": score} for label, score in zip(*row, strict=True)]
        for row in zip(labels.tolist(), scores.tolist(), strict=True)
    ]


def assert_figures(report, expected):
    loss, accuracy = expected
    assert report["cross_entropy"] == (None if loss is None else pytest.approx(loss, rel=1e-9))
    assert report["accuracy"] == pytest.approx(accuracy, rel=1e-9)


SHAPES = {
    "a decision at another threshold": (
        {"actual": Y, "predict": DECIDED, **both("p*", "01"), **FEATURES},
        AS_DECIDED,
    ),
    "nothing has a usual name": ({"predict": NO_YES[DECIDED], **both("*"), "Churn": NO_YES[Y]}, AS_DECIDED),
    "a decision that only its values tell": (
        {"y": PETS[Y], "p_dog": P, "sent_to": PETS[DECIDED]},
        AS_DECIDED,
    ),
    "a score that only its values tell": ({"label": Y, "pred": DECIDED, "pd": P}, AS_DECIDED),
    "a lone probability": ({"id": range(ROWS), "target": Y, "oof": P}, AS_LIKELIER),
    "the only other column": ({"Survived": Y, "prob": P}, AS_LIKELIER),
    "a truth that holds the classes' names": (
        {"predict": PETS[BEST], **by_class("*"), "species": PETS[T]},
        AS_PETS,
    ),
    "a truth that the scores are named after": (
        {"Churn": NO_YES[Y], **both("P (Churn=*)"), "Prediction (Churn)": NO_YES[DECIDED], **FEATURES},
        AS_DECIDED,
    ),
    "a feature named like the truth": ({"class": PETS[T], "survived": Y, "prob": P}, AS_LIKELIER),
    "an action named like the decision": (
        {"label": PETS[T], "decision": NO_YES[Y], "predict": PETS[BEST]},
        PETS_ALONE,
    ),
    "a feature named like a score": (
        {"label": Y, "credit_score": FEATURES["age"] * 10, "probability": P},
        AS_LIKELIER,
    ),
    "a margin beside its probability": ({"Label": Y, "Score": LOGITS, "Probability": P}, AS_LIKELIER),
    "columns with a dot": ({".pred_class": PETS[BEST], **by_class(".pred_*"), "obs": PETS[T]}, AS_PETS),
    "columns with the class inside": ({"target": Y, **both("target_*_PREDICTION", "01")}, AS_LIKELIER),
    "columns with a sentence": ({"Class": PETS[T], **by_class('Scored Probabilities for "*"')}, AS_PETS),
    "numbered columns": ({"label": T + 1, **by_class("V*", "123")}, AS_PETS),
    "numbered classes": ({"label": [f"class_{t}" for t in T], **by_class("p_class_*", "012")}, AS_PETS),
    "numbered decisions": ({"label": T, "prediction": NUMBERED[BEST]}, PETS_ALONE),
    "numbered pairs": ({"label": T, "predictions": pairs(NUMBERED[ORDER], RANKED)}, AS_PETS),
    "decisions in capitals": ({"label": PETS[T], "pred": np.char.upper(PETS[BEST])}, PETS_ALONE),
    "a decision and its probability": (
        {"target": Y, "prediction_label": LIKELIER, "prediction_score": CONFIDENCE},
        AS_LIKELIER,
    ),
    "a label that is the decision": (
        {"truth": Y, "label": SIDES[LIKELIER], "score": CONFIDENCE},
        AS_LIKELIER,
    ),
    "a label that is the decision, and a nameless truth": (
        {"Renewed": NO_YES[Y], "Label": NO_YES[LIKELIER], "Score": CONFIDENCE},
        AS_LIKELIER,
    ),
    "the likelier of two as a pair": (
        {"label": Y, "output": pairs(SIDES[LIKELIER][:, None], CONFIDENCE[:, None])},
        AS_LIKELIER,
    ),
    "labels beside scores": ({"label": PETS[T], "labels": PETS[ORDER], "scores": RANKED}, AS_PETS),
    "numbers beside scores": ({"label": T, "top_classes": ORDER, "top_probs": RANKED}, AS_PETS),
    "the likeliest two beside their scores": (
        {"label": PETS[T], "classes": PETS[ORDER[:, :2]], "scores": RANKED[:, :2]},
        PETS_ALONE,
    ),
    "one-hot columns": ({**by_class("is_*", scores=ONE_HOT), **by_class("p_*")}, AS_PETS),
    "one-hot booleans": (
        {**by_class("y_true_*", "012", ONE_HOT == 1), **by_class("y_pred_*", "012")},
        AS_PETS,
    ),
    "one-hot lists": ({"label": ONE_HOT, "probs": SCORES}, AS_PETS),
    "one-hot lists of two": ({"y_true": np.eye(2)[Y], "scores": np.stack([Q, P], axis=1)}, AS_LIKELIER),
    "a one-hot copy": (
        {"label": Y, "coded": np.eye(2, dtype=int)[Y], "probs": np.stack([Q, P], axis=1)},
        AS_LIKELIER,
    ),
    "two numbers beside scores": (
        {
            "label": Y,
            "order": np.stack([LIKELIER, 1 - LIKELIER], axis=1),
            "probs": np.stack([CONFIDENCE, 1 - CONFIDENCE], axis=1),
        },
        AS_LIKELIER,
    ),
    "a ranking beside scores in the classes' order": (
        {"label": T, "ranking": ORDER, "probs": SCORES},
        AS_PETS,
    ),
    "the same labels in every row": (
        {"label": PETS[T], "classes": [PETS.tolist()] * ROWS, "probs": SCORES},
        AS_PETS,
    ),
    "a truth beside a label that is the decision": ({"real_label": PETS[T], "label": PETS[BEST]}, PETS_ALONE),
    "a label beside a target": ({"target": Y, "Label": LIKELIER, "Score": CONFIDENCE}, AS_LIKELIER),
    "a perfect model's truth": (
        {"pred": PETS[BEST], "obs": PETS[BEST], **by_class("*")},
        (-np.log(RANKED[:, 0]).mean(), 1),
    ),
    "classes that start with a sign": (
        {"label": np.array(["<=5", ">5"])[Y], **both(".pred_*", ["<=5", ">5"])},
        AS_LIKELIER,
    ),
    "the first class's score": ({"label": Y, "prob_class0": Q}, AS_LIKELIER),
    "a confidence beside the whole scores": (
        {"pet": PETS[T], "pet_probability": RANKED[:, 0], **by_class("pet_probabilities_*")},
        AS_PETS,
    ),
    "labels with a prefix": (
        {"label": PETS[T], "labels": np.char.add("__label__", PETS[ORDER]), "probs": RANKED},
        AS_PETS,
    ),
    "smoothed labels beside decisions": (
        {"label": T, "pred": BEST, "label_dist": 0.1 + 0.7 * ONE_HOT},
        PETS_ALONE,
    ),
    "percent signs": ({"label": Y, "probability": [f"{100 * p:.2f}%" for p in P]}, AS_LIKELIER),
}


# The flags that each of those logs needs.
NEEDS = {
    "nothing has a usual name": "--true Churn",
    "a decision that only its values tell": "--pred sent_to",
    "a score that only its values tell": "--score pd",
    "a lone probability": "--score oof",
    "the only other column": "--true Survived",
    "a truth that holds the classes' names": "--true species",
    "a truth that the scores are named after": "--pred 'Prediction (Churn)' | --true Churn",
    "a feature named like the truth": "--true survived",
    "an action named like the decision": "--pred predict",
    "a label that is the decision": "--pred label --confidence score",
    "a label that is the decision, and a nameless truth": "--pred Label --confidence Score | --true Renewed",
    "the likelier of two as a pair": "--score output",
    "one-hot columns": "--true 'is_*'",
    "one-hot booleans": "--true 'y_true_*'",
    "two numbers beside scores": "--score probs order",
    "a ranking beside scores in the classes' order": "--ignore ranking",
    "a truth beside a label that is the decision": "--true real_label --pred label",
    "a label beside a target": "--pred Label --confidence Score",
    "a perfect model's truth": "--true obs",
    "a confidence beside the whole scores": "--true pet",
}


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_log_is_right_at_once_or_with_the_flags_that_are_offered(cli, kind, shape):
    columns, expected = SHAPES[shape]
    assert_figures(pasted(cli, [save(columns, f"log.{kind}")], NEEDS.get(shape, "")), expected)


@pytest.mark.parametrize(
    "others",
    [FEATURES, {"correct": Y == LIKELIER}, {"label_copy": Y}, {"logit": LOGITS}, {"threshold": [0.5] * ROWS}],
    ids=lambda columns: next(iter(columns)),
)
def test_features_and_copies_change_nothing_and_get_no_note(cli, others):
    report = cli.json("report", save({"label": Y, "score": P, **others}))
    assert_figures(report, AS_LIKELIER)
    assert report["notes"] == []


def in_order_of(key, columns):
    order = np.argsort(key, kind="stable")
    return save({name: np.asarray(column)[order] for name, column in columns.items()})


@pytest.mark.parametrize(
    ("key", "columns", "expected"),
    [
        (-P, {"label": Y, "score": P}, AS_LIKELIER),
        (P, {"actual": Y, "predict": DECIDED, "p1": P}, AS_DECIDED),
        (T, {"label": PETS[T], "pred": PETS[BEST]}, PETS_ALONE),
    ],
)
def test_the_first_rows_of_a_sorted_log_do_not_mislead(cli, monkeypatch, key, columns, expected):
    monkeypatch.setattr("infometrics._cli.tables.text.SAMPLE_CHARACTERS", 500)
    report = cli.json("report", in_order_of(key, columns))
    assert_figures(report, expected)
    assert not any(note.startswith("Warning") for note in report["notes"])


def test_the_probability_of_a_common_class_is_not_taken_for_a_confidence(cli):
    rng = np.random.default_rng(1)
    scores = rng.uniform(0.7, 1, ROWS).round(3)
    truth = (rng.random(ROWS) < scores).astype(int)
    report = cli.json("report", save({"label": truth, "score": scores}))
    assert report["cross_entropy"] == pytest.approx(-np.log(np.where(truth, scores, 1 - scores)).mean())


@pytest.mark.parametrize(
    "columns", [{"label": SIDES[LIKELIER], "score": CONFIDENCE}, {"label": PETS[BEST], "score": RANKED[:, 0]}]
)
def test_a_models_label_and_score_alone_are_not_scored_against_themselves(cli, columns):
    flags = "--pred label --confidence score" if len(set(columns["label"])) == 2 else "--pred label"
    report = pasted(cli, [save(columns)], flags)
    assert (report["n"], report["n_decisions"], report["columns"]["decision"]) == (0, ROWS, "label")


@pytest.mark.parametrize(
    ("columns", "flags", "expected"),
    [
        ({"label": T + 1, **by_class("p_*", "012")}, "--labels 1,2,3", AS_PETS),
        ({"label": T + 1, "probs": SCORES}, "--labels 1,2,3", AS_PETS),
        ({"label": Y, "prob1": P, "prob2": Q}, "--score prob1 prob2 --labels 1,0", AS_LIKELIER),
        ({"label": T, **by_class("p_*")}, "--score p_cat p_dog p_eel --labels 0,1,2", AS_PETS),
        ({"label": T, **by_class("*", "abc")}, "--score a b c | --score a b c --labels 0,1,2", AS_PETS),
    ],
)
def test_misnamed_classes_are_not_offered_for_skipping(cli, columns, flags, expected):
    message = cli.error("report", save(columns))
    assert "--skip-invalid" not in message
    assert "--missing" not in message
    assert_figures(pasted(cli, ["log.csv"], flags), expected)


@pytest.mark.parametrize(
    ("truth", "decisions", "labels"),
    [
        (PETS[T], BEST, "cat,dog,eel"),
        (PETS[T], NUMBERED[BEST], "cat,dog,eel"),
        (T, PETS[BEST], "cat,dog,eel"),
        (T, PETS[[2, 0, 1]][BEST], "eel,cat,dog"),
        (T + 1, NUMBERED[BEST], "1,2,3"),
    ],
)
def test_numbers_beside_names_need_the_names_order(cli, truth, decisions, labels):
    name = save({"label": truth, "pred": decisions})
    assert "no decision" in cli.error("report", name)
    assert_figures(pasted(cli, [name], f"--labels {labels}"), PETS_ALONE)


@pytest.mark.parametrize("row", ["0,0", "1,1", "0.5,0.5", "1,"])
def test_a_row_that_is_not_one_hot_is_bad(cli, write, row):
    name = write(f"is_a,is_b,p_a,p_b\n1,0,.5,.5\n,,.5,.5\n{row},.5,.5\n0,1,.5,.5\n")
    assert "line 4, column 'is_*': a one-hot row must have one 1" in cli.error(
        "report", name, "--true", "is_*"
    )
    report = cli.json("report", name, "--true", "is_*", "--skip-invalid")
    assert (report["n"], report["n_unlabelled"], report["n_invalid"]) == (2, 1, 1)


def test_lists_of_labels_and_scores_must_be_as_long(cli):
    labels = [["a", "b"], ["b", "a"], ["a"], ["a", "b"]]
    name = save({"label": list("abab"), "labels": labels, "scores": [[0.6, 0.4]] * 4}, "log.jsonl")
    assert "line 3, column 'scores'" in cli.error("report", name)


@pytest.mark.parametrize(
    ("confidence", "decisions", "reason"),
    [
        (2 * CONFIDENCE - 1, LIKELIER, "too low"),
        (P, LIKELIER, "Pass --score confidence"),
        (100 * CONFIDENCE, LIKELIER, "pass --percent"),
        ([*CONFIDENCE[:-1], 7], LIKELIER, "no probability"),
        (CONFIDENCE, [*LIKELIER[:-1], -1], "rejected row"),
    ],
)
def test_a_confidence_that_is_no_probability_gives_no_cross_entropy(
    cli, small_batches, confidence, decisions, reason
):
    name = save({"label": Y, "pred": np.array(decisions), "confidence": np.array(confidence)})
    assert cli.json("report", name)["cross_entropy"] is None
    assert reason in cli.text("report", name)


def test_a_confidence_may_be_below_a_half_under_another_threshold(cli):
    name = save({"label": Y, "pred": DECIDED, "confidence": np.where(DECIDED, P, Q)})
    assert_figures(cli.json("report", name), AS_DECIDED)
    assert cli.json("report", name, "--labels", "0,1,2")["cross_entropy"] is None


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"label": Y, "score": 100 * P}, AS_LIKELIER),
        ({"label": Y, "score": [f"{100 * p:.2f} %" for p in P]}, AS_LIKELIER),
        ({"label": PETS[T], **by_class("p_*", scores=100 * SCORES)}, AS_PETS),
        ({"label": T, "scores": pairs(ORDER, 100 * RANKED)}, AS_PETS),
        ({"label": Y, "pred": LIKELIER, "confidence": 100 * CONFIDENCE}, AS_LIKELIER),
    ],
)
def test_percent(cli, columns, expected):
    assert_figures(cli.json("report", save(columns), "--percent"), expected)


def test_the_scale_flags_are_offered_and_doubted(cli):
    assert "--percent" in cli.error("report", save({"label": Y, "score": 100 * P}))
    assert "--percent" not in cli.error("report", save({"label": Y, "score": 900 * P}))
    assert "need no --percent" in cli.text("report", save({"label": Y, "score": P}), "--percent")
    name = save({"label": Y, "logit_pred": P})
    assert "--probabilities if it holds those, as its first rows suggest" in cli.error("report", name)
    assert_figures(cli.json("report", name, "--probabilities"), AS_LIKELIER)
    assert "not allowed with" in cli.error("report", name, "--probabilities", "--logits")


def test_matching_labels_to_headers_folds_each_name_a_few_times(cli, monkeypatch):
    from infometrics._cli import names

    classes = [f"Class {number}x" for number in range(400)]
    name = save({"label": classes[:3], **{f"p_{c.lower().replace(' ', '_')}": [0.0025] * 3 for c in classes}})
    folded, fold = [], names.fold
    monkeypatch.setattr(names, "fold", lambda text: folded.append(text) or fold(text))
    assert cli.json("report", name, "--labels", ",".join(classes))["cross_entropy"] == pytest.approx(
        np.log(400)
    )
    assert len(folded) < 100 * len(classes)
