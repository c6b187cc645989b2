"""Which columns are read, and as what."""

import json
import math

import infometrics as im
import numpy as np
import pytest

pl = pytest.importorskip("polars", reason="the command line reads files with polars")

CLASSES = ["cat", "dog", "eel"]
TRUTH = ["cat", "dog", "eel", "dog"]
SCORES = [[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.5, 0.1, 0.4], [0.05, 0.9, 0.05]]
LOSS = -math.log(0.7 * 0.6 * 0.4 * 0.9) / 4
COUNTS = [[1, 0, 0, 0], [0, 2, 0, 0], [1, 0, 0, 0]]
RANKED = [sorted(zip(CLASSES, row, strict=True), key=lambda pair: -pair[1]) for row in SCORES]
RECORDS = [[{"label": label, "score": score} for label, score in row] for row in RANKED]


def save(columns, kind="csv"):
    name = f"log.{kind}"
    if kind == "jsonl":
        with open(name, "w") as file:
            for row in zip(*columns.values(), strict=True):
                print(json.dumps(dict(zip(columns, row, strict=True))), file=file)
    else:
        getattr(pl.DataFrame(columns), f"write_{kind}")(name)
    return name


def by_class(pattern, scores=SCORES):
    return {pattern.replace("*", name): [row[i] for row in scores] for i, name in enumerate(CLASSES)}


def assert_right(report):
    assert (report["labels"], report["counts"]) == (CLASSES, COUNTS)
    assert report["cross_entropy"] == pytest.approx(LOSS, rel=1e-12)


@pytest.mark.parametrize("pattern", ["p_*", "prob_*", "Probability *", "P(*)", "*_score", "scores.*", "*"])
def test_a_column_for_each_class_is_found(cli, pattern):
    assert_right(cli.json("report", save({"id": [5, 6, 7, 8], "y_true": TRUTH, **by_class(pattern)})))


@pytest.mark.parametrize("flags", [["m[*]"], ["m[cat]", "m[dog]", "m[eel]", "--labels", "cat,dog,eel"]])
def test_score_columns_are_named(cli, flags):
    name = save({"animal": TRUTH, **by_class("m[*]"), **by_class("p_*", SCORES[::-1])})
    assert_right(cli.json("report", name, "--true", "Animal", "--score", *flags))


def test_labels_reorder_score_columns_by_name(cli):
    name = save({"label": TRUTH, **by_class("p_*")})
    report = cli.json("report", name, "--labels", "eel,cat,dog")
    assert report["cross_entropy"] == pytest.approx(LOSS, rel=1e-12)
    assert report["counts"] == [[0, 1, 0, 0], [0, 1, 0, 0], [0, 0, 2, 0]]
    assert "the score columns name" in cli.error("report", name, "--labels", "eel,cat,cow")


def test_numbered_columns_are_matched_by_number(cli, write):
    report = cli.json("report", write("label,p_10,p_2\n2.0,0.2,0.8\n10,0.6,0.4\n"))
    assert report["cross_entropy"] == pytest.approx(-math.log(0.8 * 0.6) / 2, rel=1e-12)


@pytest.mark.parametrize(
    ("kind", "column"),
    [
        ("jsonl", SCORES),
        ("jsonl", [[row] for row in SCORES]),
        ("parquet", SCORES),
        ("parquet", np.array(SCORES)),
        ("csv", [str(row) for row in SCORES]),
        ("csv", [str(np.array(row)) for row in SCORES]),
        ("csv", [str([np.float64(p) for p in row]) for row in SCORES]),
    ],
)
def test_a_list_column(cli, kind, column):
    name = save({"label": TRUTH, "probs": column}, kind)
    assert_right(cli.json("report", name, "--labels", "cat,dog,eel"))
    assert "--labels cat,dog,eel" in cli.error("report", name)
    indices = save({"label": [0, 1, 2, 1], "probs": column}, kind)
    assert cli.json("report", indices)["counts"] == COUNTS


@pytest.mark.parametrize(
    ("kind", "column"),
    [
        ("jsonl", RECORDS),
        ("jsonl", [[{"probability": s, "rank": 1, "class": c} for c, s in row] for row in RANKED]),
        ("jsonl", [[row] for row in RECORDS]),
        ("jsonl", RANKED),
        ("jsonl", [dict(row) for row in RANKED]),
        ("parquet", RECORDS),
        ("csv", [json.dumps(row) for row in RECORDS]),
        ("csv", [str(row) for row in RECORDS]),
        ("csv", [str(row) for row in RANKED]),
    ],
)
def test_pairs(cli, kind, column):
    assert_right(cli.json("report", save({"label": TRUTH, "predictions": column}, kind)))


def test_a_parquet_map_and_struct(cli):
    pa = pytest.importorskip("pyarrow", reason="writes the map")
    parquet = pytest.importorskip("pyarrow.parquet", reason="writes the map")
    parquet.write_table(
        pa.table({"label": TRUTH, "scores": pa.array(RANKED, pa.map_(pa.string(), pa.float64()))}), "m"
    )
    assert_right(cli.json("report", "m"))
    structs = [dict(zip(CLASSES, row, strict=True)) for row in SCORES]
    assert_right(cli.json("report", save({"label": TRUTH, "scores": structs}, "parquet")))


@pytest.mark.parametrize("as_text", [json.dumps, str])
def test_labels_in_pairs_may_hold_any_mark(cli, as_text):
    odd = ["a, b: [c]", 'it\'s "é"\\']
    column = [
        as_text([{"label": odd[0], "score": p}, {"label": odd[1], "score": 1 - p}]) for p in (0.75, 0.25)
    ]
    report = cli.json("report", save({"label": odd, "scores": column}))
    assert (report["labels"], report["cross_entropy"]) == (odd, pytest.approx(-math.log(0.75)))


def test_a_true_class_that_whole_lists_of_pairs_lack_is_an_error(cli):
    name = save({"label": [*TRUTH[:3], "Dog"], "predictions": RECORDS}, "jsonl")
    assert "line 4, column 'label'" in cli.error("report", name, "--logits")


def test_top_k_pairs_give_decisions_and_no_cross_entropy(cli):
    name = save({"label": TRUTH, "predictions": [row[1::-1] for row in RECORDS]}, "jsonl")
    report = cli.json("report", name)
    assert (report["counts"], report["cross_entropy"]) == (COUNTS, None)
    assert "only the likeliest classes" in cli.text("report", name)


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_nested_columns(cli, kind):
    answers = [{"label": row[0][0], "confidence": row[0][1]} for row in RANKED]
    report = cli.json("report", save({"truth": TRUTH, "prediction": answers}, kind))
    assert report["counts"] == COUNTS
    assert report["columns"]["confidence"] == "prediction.confidence"


@pytest.mark.parametrize("labels", [TRUTH, [0, 1, 2, 1]])
def test_an_object_with_a_label_and_its_score(cli, labels):
    answers = [{"label": label, "score": 0.9} for label in labels]
    report = cli.json("report", save({"label": labels, "prediction": answers}, "jsonl"))
    assert (report["accuracy"], report["columns"]["confidence"]) == (1, "prediction.score")


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_column_names_are_never_patterns(cli, kind):
    name = save({"^.*$": TRUTH, "*": TRUTH, "index": [1, 1, 2, 2]}, kind)
    report = cli.json("report", name, "--true", "^.*$", "--pred", "*", "--by", "index", "*")
    assert (report["accuracy"], len(report["segments"])) == (1, 4)


def test_a_reject_marker_without_decisions_is_pointed_out(cli, write):
    assert "--pred COL" in cli.text("report", write("label,score,action\n1,0.5,ask\n"), "--reject", "ask")


def test_a_key_that_first_comes_late(cli, write, small_batches):
    lines = ['{"pred": 1}'] * 20 + ['{"pred": 1, "label": 1}', '{"pred": 0, "label": 0}']
    report = cli.json("report", write("\n".join(lines)), "--true", "label")
    assert (report["n"], report["n_unlabelled"]) == (2, 20)


@pytest.mark.parametrize(
    ("negative", "positive", "column", "flags"),
    [
        ("0", "1", "score", []),
        ("0.0", "1.0", "prediction", []),
        ("-1", "+1", "y_prob", []),
        ("False", "TRUE", "p", []),
        ("No", "Yes", "probability", []),
        ("0", "1", "fraud_score", []),
        ("ok", "fraud", "p_fraud", []),
        ("1", "0", "p_0", []),
        ("ok", "fraud", "score", ["--labels", "ok,fraud"]),
        ("-1", "0", "score", ["--labels", "-1,0"]),
        ("0", "1", "risk", ["--score", "risk"]),
    ],
)
def test_one_score_is_the_positive_class(cli, write, negative, positive, column, flags):
    name = write(f"label,{column}\n{negative},0.2\n{positive},0.9\n{positive},0.3\n")
    report = cli.json("report", name, *flags)
    assert report["counts"] == [[1, 0, 0], [1, 1, 0]]
    assert report["cross_entropy"] == pytest.approx(-math.log(0.8 * 0.9 * 0.3) / 3, rel=1e-12)


def test_a_file_with_one_class_of_two_keeps_both(cli, write):
    report = cli.json("report", write("label,score\n0,0.2\n0,0.7\n"))
    assert (report["labels"], report["ni"]) == ([0, 1], None)


def test_logits_are_never_guessed(cli):
    logits = (np.log(SCORES) + 3).tolist()
    both = save({"label": TRUTH, **by_class("logit_*", logits), **by_class("p_*")})
    assert_right(cli.json("report", both))
    assert_right(cli.json("report", both, "--logits"))
    assert "pass --logits" in cli.error("report", save({"label": TRUTH, **by_class("logit_*")}))
    assert "pass --logits" in cli.error("report", save({"label": TRUTH, **by_class("p_*", logits)}))


@pytest.mark.parametrize("column", ["confidence", "score"])
def test_a_decision_with_its_confidence(cli, column):
    name = save({"label": TRUTH, "pred": ["cat", "dog", "cat", "dog"], column: [0.7, 0.6, 0.5, 0.9]})
    assert cli.json("report", name)["counts"] == COUNTS
    text = cli.text("report", name)
    assert f"confidence {column}" in text
    assert "Cross-entropy needs the probability of the true class" in text


def test_classes_that_first_come_late(cli, write, small_batches):
    report = cli.json("report", write("label,pred\n" + "5,5\n" * 60 + "2,10\n"))
    assert (report["labels"], report["counts"][0]) == ([2, 5, 10], [0, 0, 1, 0])


@pytest.mark.parametrize(
    ("content", "flags", "expected"),
    [
        ("a,b\n1,1\n", [], ["--true COL", "'a', 'b'"]),
        ("label,target,pred\n1,1,1\n", [], ["--true label or --true target"]),
        ("label,pred,decision\n1,1,1\n", [], ["--pred pred or --pred decision"]),
        ("label,x\n1,1\n", [], ["--score COL", "--pred x", "'label', 'x'"]),
        ("label,score_a,score_b\n1,0.9,0.8\n", [], ["'score_a', 'score_b'", "--score"]),
        ("label,confidence\n1,0.9\n", [], ["needs its decision", "--score"]),
        ("truth,label,score\n1,0,0.9\n", [], ["'label' may be the decision"]),
        ("label,pred,score\n1,1,0.9\n0,0,0.8\n", [], ["--confidence", "--score"]),
        ("label,score\ncat,0.9\ndog,0.1\n", [], ["--labels dog,cat"]),
        ("label,p_cat\ncat,0.9\ndog,0.1\n", ["--labels", "cat,dog"], ["list that class second"]),
        ("label,score\n0,0.9\n1,0.1\n2,0.1\n", [], ["two classes, but there are 3"]),
        ("label,x\n1,0.9\n", ["--pred", "x"], ["holds scores"]),
        ("label,pred\n1,1\n", ["--score", "q_*"], ["matches no column"]),
        ("label,pred\n1,1\n", ["--weight", "w"], ["--weight names 'w'"]),
        ("label,pred\n1,1\n", ["--true", "pred", "--pred", "pred"], ["named twice"]),
        ("label,pred\n1,1\n2,2\n", ["--reject", "2"], ["is a class too"]),
        ("label,pred,score\n0,0,0.2\n1,1,0.7\n1,review,0.5\n", [], ["'review'", "--reject"]),
        ("label,pred,a,b\n1,1,1,1\n", ["--score", "a", "--confidence", "b"], ["not both"]),
    ],
)
def test_what_is_ambiguous_is_asked_for(cli, write, content, flags, expected):
    message = cli.error("report", write(content), *flags)
    assert [words for words in expected if words not in message] == []


def test_ignore_settles_an_ambiguity(cli, write):
    name = write("label,pred,score_a,score_b\n1,1,0.9,0.8\n0,0,0.2,0.3\n")
    assert cli.json("report", name, "--ignore", "score_*")["cross_entropy"] is None


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_typed_scores_give_the_bits_of_the_library(cli, small_batches, dtype):
    rng = np.random.default_rng(0)
    truth, logits, weights = rng.integers(0, 5, 40), rng.normal(size=(40, 5)).astype(dtype), rng.random(40)
    np.savez("log", labels=truth, logits=logits, sample_weight=weights)
    expected = im.cross_entropy(truth, logits, from_logits=True, sample_weight=weights)
    assert cli.json("report", "log.npz", "--logits")["cross_entropy"] == expected
