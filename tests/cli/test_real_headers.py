"""What real tools write is right at once, or right after pasting the flags that the command prints."""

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

IDS, TOP, TWO = np.arange(ROWS), SCORES.max(axis=1), np.stack([Q, P], axis=1)
STATUS, WEKA = np.array(["Stayed", "Left us"]), np.array(["1:good", "2:bad"])
RECORDS = [
    [{"label": str(pet), "prob": p} for pet, p in zip(PETS, row, strict=True)] for row in SCORES.tolist()
]

# The columns, the flags to paste in turn, and the cross-entropy and accuracy.
LOGS = {
    "scikit-learn": ({"y_test": Y, "y_pred": DECIDED, "y_proba": P, **FEATURES}, "", AS_DECIDED),
    "scikit-learn, a frame of predict_proba": ({"target": T, **by_class("*", "012")}, "", AS_PETS),
    "scikit-learn, named classes": (
        {"Exit status": STATUS[Y], "proba": P, **FEATURES},
        "--true 'Exit status' --labels 'Stayed,Left us'",
        AS_LIKELIER,
    ),
    "scikit-learn, a decision function": (
        {"label": Y, "decision_function": np.log(P / Q)},
        "--score decision_function | --logits",
        AS_LIKELIER,
    ),
    "Hugging Face, a pipeline": (
        {"sentiment": NO_YES[Y], "label": np.array(["NEGATIVE", "POSITIVE"])[LIKELIER], "score": CONFIDENCE},
        "--pred label --confidence score | --true sentiment",
        AS_LIKELIER,
    ),
    "Hugging Face, a trainer": (
        {"label_ids": T, "predictions": np.log(SCORES) + 1},
        "--logits | --true label_ids",
        AS_PETS,
    ),
    "tidymodels": (
        {".pred_class": NO_YES[DECIDED], **both(".pred_*"), "id": ["Fold1"] * ROWS, "churn": NO_YES[Y]},
        "--true churn",
        AS_DECIDED,
    ),
    "caret": ({"pred": PETS[BEST], "obs": PETS[T], **by_class("*"), "rowIndex": IDS}, "", AS_PETS),
    "mlr3": (
        {"row_ids": IDS, "truth": NO_YES[Y], "response": NO_YES[DECIDED], **both("prob.*")},
        "--pred response",
        AS_DECIDED,
    ),
    "H2O": ({"predict": DECIDED, **both("p*", "01"), "CAPSULE": Y, **FEATURES}, "--true CAPSULE", AS_DECIDED),
    "PyCaret": (
        {
            **FEATURES,
            "Purchase": STATUS[Y],
            "prediction_label": STATUS[LIKELIER],
            "prediction_score": CONFIDENCE,
        },
        "--true Purchase",
        AS_LIKELIER,
    ),
    "PyCaret, raw scores": (
        {"species": PETS[T], "prediction_label": PETS[BEST], **by_class("prediction_score_*")},
        "--true species",
        AS_PETS,
    ),
    "Spark ML": (
        {"label": Y * 1.0, "rawPrediction": np.log(TWO), "probability": TWO, "prediction": DECIDED * 1.0},
        "",
        AS_DECIDED,
    ),
    "SageMaker Autopilot": (
        {
            "Churn?": NO_YES[Y],
            "predicted_label": NO_YES[LIKELIER],
            "probability": CONFIDENCE,
            "probabilities": TWO,
            "labels": ["['No', 'Yes']"] * ROWS,
        },
        "--true 'Churn?'",
        AS_LIKELIER,
    ),
    "Weka": (
        {"inst#": IDS, "actual": WEKA[Y], "predicted": WEKA[LIKELIER], "prediction": CONFIDENCE},
        "--confidence prediction",
        AS_LIKELIER,
    ),
    "fastText": (
        {"label": PETS[T], "pred": np.char.add("__label__", PETS[BEST]), "prob": TOP},
        "",
        PETS_ALONE,
    ),
    "AutoGluon": (
        {"class": np.array([" <=50K", " >50K"])[Y], **both("*", [" <=50K", " >50K"]), **FEATURES},
        "",
        AS_LIKELIER,
    ),
    "BigQuery ML": (
        {"predicted_species": PETS[BEST], "predicted_species_probs": RECORDS, "species": PETS[T]},
        "--true species",
        AS_PETS,
    ),
    "Vertex AI": ({"Class": PETS[T], **by_class("Class_*_scores")}, "", AS_PETS),
    "Azure ML": (
        {"income": Y, "Scored Labels": DECIDED, "Scored Probabilities": P},
        "--pred 'Scored Labels' --score 'Scored Probabilities' | --true income",
        AS_DECIDED,
    ),
    "DataRobot": (
        {"is_bad": Y, **both("is_bad_*_PREDICTION", "01"), "is_bad_PREDICTION": DECIDED},
        "--true is_bad | --pred is_bad_PREDICTION",
        AS_DECIDED,
    ),
    "RapidMiner": (
        {"pet": PETS[T], **by_class("confidence(*)"), "prediction(pet)": PETS[BEST]},
        "--true pet",
        AS_PETS,
    ),
    "SAS": (
        {"Obs": IDS + 1, "BAD": Y, "P_BAD1": P, "P_BAD0": Q},
        "--true BAD",
        AS_LIKELIER,
    ),
    "ML.NET": (
        {"Label": Y == 1, "PredictedLabel": LIKELIER == 1, "Score": np.log(P / Q), "Probability": P},
        "",
        AS_LIKELIER,
    ),
    "CatBoost": ({"SampleId": IDS, "Label": T, **by_class("Probability:Class=*", "012")}, "", AS_PETS),
    "Ludwig": (
        {
            "pet": PETS[T],
            "pet_predictions": PETS[BEST],
            "pet_probability": TOP,
            **by_class("pet_probabilities_*"),
        },
        "--true pet",
        AS_PETS,
    ),
    "a stray among the truths": (
        {"home_prob": [*P, 0.5], "home_result": [*(Y * 1.0), 0.5]},
        "--true home_result --missing 0.5",
        AS_LIKELIER,
    ),
    "names that a shell would misread": (
        {"it's $(true)": Y, "-x": P},
        "--score=-x | --true 'it'\"'\"'s $(true)'",
        AS_LIKELIER,
    ),
}


def assert_figures(report, expected):
    loss, accuracy = expected
    assert report["cross_entropy"] == (None if loss is None else pytest.approx(loss, rel=1e-6))
    assert report["accuracy"] == pytest.approx(accuracy, rel=1e-9)


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
@pytest.mark.parametrize(("columns", "steps", "expected"), LOGS.values(), ids=LOGS)
def test_the_printed_flags_give_the_right_figures(cli, kind, columns, steps, expected):
    assert_figures(pasted(cli, [save(columns, f"log.{kind}")], steps), expected)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("answers", "truth", "on"),
    [
        ({"id": IDS, "score": P}, {"id": IDS[::-1], "label": Y[::-1]}, " --on id"),
        ({"Id": IDS, "target": P}, {"Id": IDS[::-1], "target": Y[::-1]}, " --on Id"),
        (both("p_*", "01"), {"label": Y, **FEATURES}, ""),
    ],
)
def test_scores_and_truths_in_two_files_are_sent_to_join(cli, order, answers, truth, on):
    files = [save(answers, "a.csv"), save(truth, "b.csv")]
    advice = f"a.csv --join b.csv{on}"
    assert f"Pass {advice} if" in cli.error("report", *files[::order])
    assert_figures(cli.json("report", *advice.split()), AS_LIKELIER)
