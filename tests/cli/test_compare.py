"""`infometrics compare` pairs two logs' rows, and gives what the library gives."""

import json
import os
import re
from pathlib import Path

import infometrics as im
import numpy as np
import pytest
from made_up_logs import BEST, DECIDED, FEATURES, OTHER_MODEL, PETS, ROWS, SCORES, P, Q, T, Y, by_class, save

IDS, SHUFFLED = np.arange(ROWS), np.random.default_rng(0).permutation(ROWS)
FLAT = (SCORES + 0.5) / 2.5
HALVED = (P + 0.5) / 2


@pytest.fixture(params=["in memory", "on disk"], autouse=True)
def spills(request, cli, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr("infometrics._cli.tables.spill.MOST_BYTES", 2000)
        monkeypatch.setattr("infometrics._cli.tables.spill.BUCKETS", 5)
        monkeypatch.setattr("infometrics._cli.tables.text.BLOCK_CHARACTERS", 900)


def shuffled(columns, name="new.csv"):
    return save({key: np.asarray(column)[SHUFFLED] for key, column in columns.items()}, name)


def as_json(report):
    return json.loads(json.dumps(report.to_dict()))


def test_rows_are_paired_in_order(cli):
    old = save({"label": Y, "score": P, "pred": DECIDED}, "old.csv")
    new = save({"label": Y, "score": HALVED}, "new.parquet")
    assert cli.json("compare", old, new) == as_json(im.compare(Y, P, HALVED, baseline_pred=DECIDED))


@pytest.mark.parametrize("has_truth", ["old", "new", "both", "joined"])
def test_rows_are_paired_by_id_whatever_the_order_of_rows_and_classes(cli, has_truth):
    groups, weights = IDS // 4, 0.5 + FEATURES["ratio"]
    truth = {"pet": PETS[T], "w": weights, "user": groups}
    save({"id": IDS, **truth}, "truth.csv")
    old = save({"id": IDS, **by_class("p_*"), **(truth if has_truth in ("old", "both") else {})}, "old.csv")
    scores = dict(reversed(by_class("p_*", scores=FLAT).items()))
    new = shuffled({"id": IDS, **scores, **(truth if has_truth in ("new", "both") else {})})
    flags = ["--on", "id", "--true", "pet", "--weight", "w", "--group", "user"]
    found = cli.json("compare", old, new, *flags, *["--join", "truth.csv"] * (has_truth == "joined"))
    assert found == as_json(
        im.compare(PETS[T], SCORES, FLAT, labels=PETS, sample_weight=weights, groups=groups)
    )


def test_one_score_against_two_columns_and_against_decisions_alone(cli):
    old = save({"label": Y, "score": P}, "old.csv")
    same = cli.json("compare", old, save({"p_1": P, "p_0": Q}, "new.csv"))
    assert (same["agreement"]["value"], same["cross_entropy"]["value"]) == (1, pytest.approx(0, abs=1e-12))
    outcome = cli("compare", old, save({"pred": OTHER_MODEL}, "new.csv"), "--json")
    expected = im.compare(Y, None, None, baseline_pred=(P > 0.5) * 1, candidate_pred=OTHER_MODEL)
    assert json.loads(outcome.out) == as_json(expected)
    assert "decisions alone" in outcome.err


def test_without_labels_only_the_distance_is_known(cli):
    old, new = save(by_class("p_*"), "old.csv"), save(by_class("p_*", scores=FLAT), "new.csv")
    assert cli.json("compare", old, new) == as_json(im.compare(None, SCORES, FLAT, labels=PETS))
    assert cli("compare", old, new, "--require", "error_rate<=0.5").status == 1
    np.save("truth", T), np.save("old", SCORES), np.save("new", FLAT)
    assert cli.json("compare", "old.npy", "new.npy", "--join", "truth.npy") == as_json(
        im.compare(T, SCORES, FLAT)
    )


def test_logs_that_are_out_of_step_are_refused(cli):
    old = save({"id": IDS, "label": Y, "score": P}, "old.csv")
    assert "Pass --on id if" in cli.error("compare", old, shuffled({"id": IDS, "score": P}))
    assert "different true classes" in cli.error("compare", old, shuffled({"label": Y, "score": P}))
    assert "cannot be paired in order" in cli.error("compare", old, save({"score": P[1:]}, "new.csv"))
    flipped = save({"id": IDS, "label": np.where(IDS == 7, 1 - Y, Y), "score": P}, "new.csv")
    message = cli.error("compare", old, flipped, "--on", "id")
    assert "old.csv, line 9 and new.csv, line 9 have different true classes. They have the id '7'" in message
    assert "is repeated" in cli.error(
        "compare", old, save({"id": IDS // 2, "score": P}, "new.csv"), "--on", "id"
    )
    assert "scores the classes" in cli.error("compare", old, save(by_class("p_*"), "new.csv"))


def test_unmatched_and_bad_rows_are_left_out_of_both_and_counted(cli):
    old = save({"id": IDS, "label": Y, "score": np.where(IDS == 9, 7, P)}, "old.csv")
    new = save({"id": IDS[3:], "score": np.where(IDS == 8, 7, HALVED)[3:]}, "new.csv")
    assert "old.csv, line 11" in cli.error("compare", old, new, "--on", "id")
    outcome = cli("compare", old, new, "--on", "id", "--skip-invalid", "--json", "--require", "n_invalid<=1")
    found, kept = json.loads(outcome.out), (IDS > 2) & (IDS != 8) & (IDS != 9)
    assert found["cross_entropy"] == as_json(im.compare(Y[kept], P[kept], HALVED[kept]))["cross_entropy"]
    assert (outcome.status, found["n"], found["baseline"]["n_invalid"]) == (1, ROWS - 5, 2)
    assert "3 rows of 240 in old.csv have no match in new.csv: '0', '1', '2'." in outcome.err


def test_gates_test_changes_and_each_models_own_figures(cli):
    arguments = [
        "compare",
        save({"label": PETS[T], **by_class("p_*", scores=FLAT)}, "old.csv"),
        save(by_class("p_*"), "new.csv"),
    ]
    recall = np.mean(BEST[T == 0] == 0)
    passing = ["cross_entropy.high<=0", "agreement>=1", "kl.value>=0.01", f"candidate.recall[cat]>={recall}"]
    outcome = cli(*arguments, "--require", *passing)
    assert outcome.status == 0
    assert re.search(r"cross-entropy .* better\n", outcome.out)
    assert cli(*arguments, "--require", "cross_entropy.low>=0").status == 1
    assert "candidate.ni.low" in cli.error(*arguments, "--require", "recall[cat]>=0")


def test_the_page_keeps_names_as_text(cli):
    pytest.importorskip("matplotlib", reason="draws the plots")
    names = np.array(["<script>", "$b$"])
    file = "&lt.csv" if os.name == "nt" else "<i>.csv"  # Windows allows no < in a file's name.
    old = save({"label": names[Y], "pred": names[DECIDED]}, file)
    cli.text("compare", old, save({"pred": names[OTHER_MODEL]}, "new.csv"), "--html", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert page.count("<img") == 3
    assert not re.search(r"<script|<i>|&lt\.csv", page)


def test_a_flag_serves_the_log_that_it_fits(cli):
    old = save({"label": Y, "score": P, "pred": DECIDED}, "old.csv")
    new = save({"logit": np.log(P / Q), "pred": DECIDED, "served": OTHER_MODEL}, "new.csv")
    found = cli.json("compare", old, new, "--logits", "--pred", "served", "--score", "logit")
    assert found["cross_entropy"]["value"] == pytest.approx(0, abs=1e-12)
    assert found["agreement"]["value"] == np.mean(DECIDED == OTHER_MODEL)


@pytest.mark.parametrize("name", ["ID", "row_id"])
def test_ids_under_another_name_show_a_wrong_order_too(cli, name):
    old = save({"id": IDS, "label": Y, "score": P}, "old.csv")
    assert "the files differ in 'id'" in cli.error("compare", old, shuffled({name: IDS, "score": P}))


def test_labels_on_the_rejects_do_not_hide_a_rise_in_rejects(cli):
    few, many = abs(P - 0.5) < 0.05, P > 0.7
    labels = [
        label if known else None for label, known in zip(Y.tolist(), few | (IDS % 20 == 0), strict=True)
    ]
    old = save({"label": labels, "pred": np.where(few, -1, DECIDED)}, "old.csv")
    new = save({"pred": np.where(many, -1, DECIDED)}, "new.csv")
    outcome = cli("compare", old, new, "--require", "decided_reject_rate<=0")
    assert outcome.status == 1
    assert f"rejected, of all rows {few.mean():.2%} {many.mean():.2%}" in " ".join(outcome.out.split())
    assert "not typical" in outcome.out


def test_a_candidate_that_is_always_wrong_gets_a_warning(cli):
    old, new = save({"label": Y, "pred": DECIDED}, "old.csv"), save({"pred": 1 - Y}, "new.csv")
    assert "worse than chance" in cli.text("compare", old, new, "--require", "ni.low>=0")
