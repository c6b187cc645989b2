"""Values choose no column. They stop a run that would give a wrong figure, and no other."""

import cProfile
import shlex

import numpy as np
import pytest
from made_up_logs import (
    BEST,
    DECIDED,
    FEATURES,
    LIKELIER,
    LOSS,
    PETS,
    PETS_LOSS,
    SCORES,
    P,
    T,
    Y,
    by_class,
    save,
)
from pasting import pasted


def calibrated(rows, seed=0, shape=(1, 1)):
    random = np.random.default_rng(seed)
    scores = random.beta(*shape, rows).round(4).clip(0.001, 0.999)
    return 1 * (random.random(rows) < scores), scores


def driven_by_a_feature(rows):
    random = np.random.default_rng(0)
    feature = 1 * (random.random(rows) < 0.3)
    scores = (0.15 + 0.45 * feature + 0.1 * random.normal(size=rows)).clip(0.01, 0.99).round(3)
    return feature, scores, 1 * (random.random(rows) < scores)


@pytest.mark.parametrize("rows", [30, 2000])
@pytest.mark.parametrize("name", ["is_foreign", "fraud", "real_estate"])
def test_a_feature_is_never_taken_for_the_truth(cli, name, rows):
    feature, scores, _ = driven_by_a_feature(rows)
    log = save({"id": range(rows), name: feature, "p_fraud": scores})
    outcome = cli("report", log, "--require", "error_rate<=0.4")
    assert outcome.status != 0
    assert f"--true {name}" in " ".join((outcome.out + outcome.err).split())


@pytest.mark.parametrize("name", ["label", "class", "target"])
@pytest.mark.parametrize(("rows", "threshold"), [(80, 0.5), (500, 0.5), (500, 0.8), (30_000, 0.3)])
def test_a_label_that_copies_the_answer_stops(cli, name, rows, threshold):
    scores = calibrated(rows)[1]
    log = save({name: 1 * (scores > threshold), "score": scores})
    assert "is just what the scores decide" in cli.error("report", log)
    assert pasted(cli, [log], f"--pred {name} --score score")["n"] == 0
    assert pasted(cli, [log], f"--true {name}")["n"] == rows


def test_a_label_that_copies_the_highest_of_three_scores_stops(cli):
    log = save({"label": PETS[BEST], **by_class("p_*"), "species": PETS[T]})
    assert pasted(cli, [log], "--true species")["cross_entropy"] == pytest.approx(PETS_LOSS)


def test_on_few_rows_a_copy_of_the_answer_stops_beside_a_column_that_may_be_the_truth(cli):
    log = save({"churned": Y[:30], "label": LIKELIER[:30], "score": P[:30]})
    assert pasted(cli, [log], "--true churned")["accuracy"] == np.mean((Y == LIKELIER)[:30])


@pytest.mark.parametrize("name", ["verdict", "flagged", "final_decision"])
@pytest.mark.parametrize("overridden", [0, 1, 4])
def test_an_unused_decision_stops_whether_or_not_some_were_overridden(cli, name, overridden):
    truth, scores = calibrated(400)
    decided = 1 * (scores > 0.7)
    decided[:overridden] ^= 1
    log = save({"label": truth, "score": scores, name: decided})
    assert "may be the decision" in cli.error("report", log)
    assert pasted(cli, [log], f"--pred {name} --score score")["accuracy"] == np.mean(truth == decided)
    assert pasted(cli, [log], f"--ignore {name}")["accuracy"] == np.mean(truth == (scores > 0.5))


@pytest.mark.parametrize("order", [1, -1])
def test_an_objection_rests_on_all_rows_and_among_many_features(cli, order):
    truth, scores = calibrated(20_000)
    noise = np.random.default_rng(1).integers(2, size=(20, len(truth)))
    columns = {"label": truth, "score": scores, **{f"f{i}": f for i, f in enumerate(noise)}}
    rows = np.argsort(scores)[::order]
    log = save({name: column[rows] for name, column in (columns | {"alert": 1 * (scores > 0.7)}).items()})
    assert "'alert' may be the decision" in cli.error("report", log)
    assert cli.json("report", log, "--ignore", "alert")["accuracy"] == np.mean(truth == (scores > 0.5))


def test_a_later_files_own_decisions_stop_too(cli):
    first = save({"label": Y, "score": P}, "a.csv")
    second = save({"label": Y, "score": P, "verdict": DECIDED}, "b.csv")
    assert pasted(cli, [first, second], "--ignore verdict")["cross_entropy"] == pytest.approx(LOSS)


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        ({"target": Y, "engagement_score": FEATURES["ratio"], "oof": P}, "--score oof"),
        ({"target": Y, "score": FEATURES["ratio"], "oof": P}, "--score oof"),
        ({"label": Y, "credit_score": FEATURES["age"] * 10, "pd": P}, "--score pd"),
        ({"target": FEATURES["is_mobile"], "churned": Y, "score": P}, "--true churned"),
        (
            {"label": np.where(P > 0.9, 0, Y), "actual_churn": Y, "score": P},
            "--true actual_churn | --ignore label",
        ),
        ({"label": Y, "score": P, "weight": FEATURES["age"]}, "--ignore weight"),
        ({"label": Y, "score": P, "abstained": abs(P - 0.5) < 0.1}, "--ignore abstained"),
        ({"label": Y, "score": 1 - P, "pred": LIKELIER}, "--score score | --labels 1,0"),
    ],
)
def test_a_wrong_choice_stops_with_the_flag_that_mends_it(cli, columns, flags):
    cli.error("report", save(columns))
    assert pasted(cli, ["log.csv"], flags)["cross_entropy"] == pytest.approx(LOSS)


@pytest.mark.parametrize("scores", [by_class("p_*", "012"), {"probs": SCORES}], ids=["columns", "lists"])
def test_labels_in_an_order_that_the_decisions_contradict(cli, scores):
    arguments = [save({"label": PETS[T], "pred": PETS[BEST], **scores}), "--labels", "dog,eel,cat"]
    assert "contradict the decisions" in cli.error("report", *arguments)
    assert pasted(cli, arguments, "--labels cat,dog,eel")["cross_entropy"] == pytest.approx(PETS_LOSS)


@pytest.mark.parametrize("spelling", ["NA", "None", "null", "N/A", "nan", "<NA>", "?", "-", "unknown", "-1"])
@pytest.mark.parametrize("answer", ["pred", "score", "p_0,p_1"])
def test_a_missing_truth_is_no_class(cli, write, spelling, answer):
    cells = {"pred": ["0", "1"], "score": [".2", ".8"], "p_0,p_1": [".8,.2", ".2,.8"]}[answer]
    rows = [f"{i % 2},{cells[i % 2]}" for i in range(1500)] + [f"{spelling},{cells[0]}"] * 2
    log = write("\n".join([f"label,{answer}", *rows]))
    flag = f"--missing={spelling}" if spelling[0] == "-" else f"--missing {shlex.quote(spelling)}"
    cli.error("report", log)
    report = pasted(cli, [log], flag)
    assert (report["n"], report["n_unlabelled"], report["error_rate"]) == (1500, 2, 0)


@pytest.mark.parametrize(
    ("rows", "flags", "figures"),
    [
        ("a,a b,b NA,a", "--labels NA,a,b", (2 / 3, 0)),
        ("a,a b,b b,review", "--reject review", (2 / 3, 1 / 3)),
        ("0,0 1,1 1,ask", "--reject ask", (2 / 3, 1 / 3)),
        ("a,a b,b" + " b,ask" * 6, "--reject ask", (1 / 4, 3 / 4)),
        ("cat,cat cat,cat dog,dog Cat,cat", "--labels cat,dog", (1, 0)),
        ("cat,cat cat,cat dog,dog Cat,cat", "--labels Cat,cat,dog", (3 / 4, 0)),
        ("0,-1 1,1", "--reject=-1", (1 / 2, 1 / 2)),
    ],
)
def test_an_odd_class_stops_until_a_flag_says_what_it_is(cli, write, rows, flags, figures):
    log = write("\n".join(["label,pred", *rows.split()]))
    cli.error("report", log)
    report = pasted(cli, [log], flags)
    assert (report["accuracy"], report["reject_rate"]) == pytest.approx(figures)


def test_decisions_that_are_missing_where_the_model_is_unsure(cli):
    truth, scores = calibrated(6000)
    rows = np.argsort(abs(scores - 0.5))
    decided = [None if abs(p - 0.5) < 0.1 else int(p > 0.5) for p in scores[rows]]
    log = save({"label": truth[rows], "score": scores[rows], "pred": decided})
    assert pasted(cli, [log], "--reject-missing")["reject_rate"] == decided.count(None) / 6000


def test_probabilities_are_no_logits(cli):
    assert "without --logits" in cli.error("report", save({"label": Y, "score": P}), "--logits")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("rows", "shape"), [(30, (1, 1)), (30, (0.2, 0.2)), (3000, (1, 1)), (3000, (0.1, 20)), (3000, (40, 4))]
)
def test_a_sound_log_with_features_is_reported(cli, seed, rows, shape):
    truth, scores = calibrated(rows, seed, shape)
    random = np.random.default_rng(seed + 100)
    features = {f"flag{i}": random.integers(2, size=rows) for i in range(3)}
    features |= {f"ratio{i}": random.random(rows) for i in range(3)}
    features |= {"likely": 1 * (random.random(rows) < 0.2 + 0.6 * scores), "argmax": 1 * (scores > 0.5)}
    report = cli.json("report", save({"label": truth, "score": scores, **features}))
    assert report["accuracy"] == pytest.approx(np.mean(truth == (scores > 0.5)))


def test_a_feature_that_drives_the_scores_is_no_decision(cli):
    feature, scores, truth = driven_by_a_feature(2000)
    assert cli.json("report", save({"label": truth, "is_foreign": feature, "score": scores}))["n"] == 2000


@pytest.mark.parametrize("rows", [8, 20, 2000])
def test_a_perfect_model_is_reported(cli, rows):
    truth = np.arange(rows) % 2
    scores = 0.6 * truth + 0.4 * np.random.default_rng(0).random(rows)
    assert cli.json("report", save({"label": truth, "score": scores}))["accuracy"] == 1


@pytest.mark.parametrize("name", ["id", "doc"])
@pytest.mark.parametrize("agreeing", [0, 2000])
def test_compare_checks_the_ids_of_every_row(cli, name, agreeing):
    truth, scores = calibrated(agreeing + 9000)
    ids = np.char.add("r", np.arange(len(truth)).astype(str))
    order = np.r_[np.arange(agreeing), agreeing + np.random.default_rng(0).permutation(9000)]
    old = save({name: ids, "label": truth, "score": scores}, "old.csv")
    new = save({name: ids[order], "score": scores[order]}, "new.parquet")
    assert pasted(cli, [old, new], f"--on {name}", "compare")["agreement"]["value"] == 1
    assert cli.json("compare", old, save({name: ids, "score": scores}, "new.jsonl"))["n"] == len(ids)


@pytest.mark.parametrize(
    ("words", "flags"),
    [
        (["allow", "allow", "block"], "--labels allow,block"),
        (["pay", "pay", "decline"], "--labels pay,decline"),
        (["pay", "review", "decline"], "--labels pay,decline --reject review"),
    ],
)
def test_a_decision_in_words_of_its_own_stops(cli, words, flags):
    truth, scores = calibrated(600)
    band = np.digitize(scores, [0.7, 0.9])
    log = save({"label": truth, "score": scores, "action": np.array(words)[band]})
    right = (truth == (band == 2)) & (np.array(words)[band] != "review")
    report = pasted(cli, [log], f"--pred action --score score {flags}")
    assert report["accuracy"] == pytest.approx(right.mean())
    named = save({"label": PETS[truth], "p_dog": scores, "action": np.array(words)[band]})
    assert "spell it as the truth does" in cli.error("report", named)


def test_features_in_words_or_named_like_a_truth_stop_nothing(cli):
    truth, scores = calibrated(3000)
    coin = np.random.default_rng(1).random(3000)
    others = {"device": np.where(coin < 0.2 + 0.6 * scores, "web", "app"), "is_real_time": coin < 0.5}
    others["band"] = np.array(["low", "mid", "high"])[np.digitize(scores, [0.3, 0.7])]
    assert cli.json("report", save({"label": truth, "score": scores, **others}))["notes"] == []


@pytest.mark.parametrize("feature", ["target", "y", "outcome"])
def test_a_label_beside_a_feature_with_a_truths_name_is_offered_as_the_truth(cli, feature):
    log = save({feature: FEATURES["is_mobile"], "label": Y, "score": P})
    assert "Pass --true label" in cli.error("report", log)
    assert pasted(cli, [log], "--true label")["cross_entropy"] == pytest.approx(LOSS)


@pytest.mark.parametrize("pattern", ["logprob_*", "output_*"])
@pytest.mark.parametrize("classes", ["012", PETS])
def test_logits_without_a_usual_name_are_offered_together(cli, pattern, classes):
    log = save({"truth": np.array(list(classes))[T], **by_class(pattern, classes, np.log(SCORES))})
    assert pasted(cli, [log], f"--score '{pattern}' --logits")["cross_entropy"] == pytest.approx(PETS_LOSS)


@pytest.mark.parametrize(
    ("truth", "decided", "chance"),
    [(T, BEST, SCORES[np.arange(len(T)), T]), (Y, LIKELIER, np.where(Y, P, 1 - P))],
    ids=["three classes", "two"],
)
def test_the_true_classs_probability_is_no_score(cli, truth, decided, chance):
    report = pasted(cli, [save({"label": truth, "pred": decided, "p_true": chance})], "--ignore p_true")
    assert (report["cross_entropy"], report["accuracy"]) == (None, pytest.approx(np.mean(truth == decided)))


def test_decisions_that_count_from_another_number(cli):
    assert "number the two alike" in cli.error("report", save({"label": T, "pred": BEST + 1}))


def test_the_work_follows_the_classes(cli):
    def calls(classes):
        labels = [f"c{row % classes}" for row in range(2 * classes)]
        log = save({"label": labels, "pred": labels})
        with cProfile.Profile() as profile:
            assert cli("report", log).status == 0
        return sum(entry.callcount for entry in profile.getstats())

    calls(2)  # So that no import is counted.
    assert calls(10_000) < 11 * calls(1000)
