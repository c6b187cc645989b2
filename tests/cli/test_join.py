"""--join: the truth in other files."""

import numpy as np
import pytest
from made_up_logs import BEST, LIKELIER, LOSS, PETS, PETS_LOSS, ROWS, SCORES, P, T, Y, by_class, save

IDS = np.arange(ROWS) + 500
SHUFFLED = np.random.default_rng(0).permutation(ROWS)
JOIN = ["--join", "truth.csv", "--on", "id"]


@pytest.fixture(params=["in memory", "on disk"], autouse=True)
def spills(request, cli, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr("infometrics._cli.tables.spill.MOST_BYTES", 500)
        monkeypatch.setattr("infometrics._cli.tables.spill.BUCKETS", 7)
        monkeypatch.setattr("infometrics._cli.tables.text.BLOCK_CHARACTERS", 400)


def shuffled(columns, name="truth.csv", rows=SHUFFLED):
    return save({key: np.asarray(column)[rows] for key, column in columns.items()}, name)


@pytest.mark.parametrize("flags", [[], ["--true", "target", "--score", "target"]])
def test_a_submission_and_its_solution_share_their_names(cli, flags):
    shuffled({"id": IDS, "target": Y, "Usage": ["Public"] * ROWS})
    report = cli.json("report", save({"id": IDS, "target": P}), *JOIN, *flags)
    assert (report["n"], report["cross_entropy"]) == (ROWS, pytest.approx(LOSS))
    assert (report["n_unmatched"], report["n_unmatched_truths"]) == (0, 0)


def test_decisions_and_one_hot_truths_that_share_their_names(cli):
    shuffled({"id": IDS, "Survived": Y})
    assert cli.json("report", save({"id": IDS, "Survived": LIKELIER}), *JOIN)["accuracy"] == np.mean(
        Y == LIKELIER
    )
    shuffled({"id": IDS, **by_class("*", scores=np.eye(3, dtype=int)[T])})
    assert cli.json("report", save({"id": IDS, **by_class("*")}), *JOIN)["cross_entropy"] == pytest.approx(
        PETS_LOSS
    )


def test_several_files_formats_and_spellings_of_ids(cli):
    logs = [
        shuffled({"ID": IDS, "score": P}, "a.parquet", SHUFFLED[:99]),
        shuffled({"id": IDS, "score": P}, "b.jsonl", SHUFFLED[99:]),
    ]
    shuffled({"id": IDS * 1.0, "label": Y}, "t1.csv", slice(50))
    shuffled({"id": IDS.astype(str), "label": Y == 1}, "t2.parquet", slice(50, None))
    report = cli.json("report", *logs, "--join", "t?.*", "--on", "id")
    assert (report["n"], report["cross_entropy"]) == (ROWS, pytest.approx(LOSS))


def test_ids_of_two_columns_and_segments_from_the_truth(cli):
    ids = {"user": IDS // 10, "item": IDS % 10}
    shuffled({**ids, "label": PETS[T], "split": np.where(IDS < 600, "a", "b")})
    name = save({**ids, **by_class("p_*")})
    report = cli.json("report", name, "--join", "truth.csv", "--on", "user", "item", "--by", "split")
    right = T == BEST
    assert [segment["accuracy"] for segment in report["segments"]] == pytest.approx(
        [right[:100].mean(), right[100:].mean()]
    )
    assert "is repeated" in cli.error("report", name, "--join", "truth.csv", "--on", "user")


def test_unmatched_ids_are_counted_and_shown(cli):
    shuffled({"id": IDS + 5, "label": np.roll(Y, -5)})
    name = save({"id": [*IDS[:-1].tolist(), None], "score": P})
    report = cli.json("report", name, *JOIN)
    assert (report["n"], report["n_unmatched"], report["n_unmatched_truths"]) == (ROWS - 6, 6, 6)
    assert report["accuracy"] == np.mean((Y == LIKELIER)[5:-1])
    assert (
        report["notes"][0]
        == "6 rows of 240 in log.csv have no match in truth.csv: '500', '501', '502' and more."
    )
    assert cli("report", name, *JOIN, "--require", "n_unmatched<=0").status == 1


@pytest.mark.parametrize("which", ["log.csv", "truth.csv"])
def test_a_repeated_id_is_refused_with_both_lines(cli, which):
    for name, column in (("log.csv", {"score": P}), ("truth.csv", {"label": Y})):
        save({"id": np.where((IDS == 700) & (name == which), 503, IDS), **column}, name)
    assert f"the id '503' is repeated: {which}, line 5 and {which}, line 202" in cli.error(
        "report", "log.csv", *JOIN
    )


def test_what_cannot_be_joined_says_why(cli):
    name = save({"id": IDS, "score": P})
    shuffled({"id": [f"x{i}" for i in IDS], "label": Y})
    assert "no id is in both log.csv ('500'" in cli.error("report", name, *JOIN)
    assert "serves --join" in cli.error("report", name, *JOIN[2:])
    assert "no such column" in cli.error("report", name, *JOIN[:3], "key")
    assert "cannot write" in cli.error("report", name, *JOIN, "--save", "truth.csv")


def test_without_ids_equally_long_files_are_paired_in_order(cli):
    logs = [save({"score": P[:99]}, "a.parquet"), save({"score": P[99:]}, "b.csv")]
    report = cli.json("report", *logs, "--join", save({"width": IDS, "label": Y}, "truth.csv"))
    assert (report["n"], report["cross_entropy"]) == (ROWS, pytest.approx(LOSS))
    error = cli.error("report", logs[0], "--join", "truth.csv")
    assert "a.parquet has 99 rows and truth.csv has 240" in error
    assert "--on" in error


@pytest.mark.parametrize("rows", [SHUFFLED, np.r_[: ROWS - 2, ROWS - 1, ROWS - 2]], ids=["all", "the last"])
def test_ids_in_another_order_stop_a_join_in_order(cli, rows):
    log = [save({"id": IDS, "score": P}), "--join", shuffled({"id": IDS, "label": Y}, rows=rows)]
    assert "--on id" in cli.error("report", *log)
    assert "--on id" in cli.error("compare", log[0], save({"id": IDS, "score": P}, "new.csv"), *log[1:])
    shuffled({"id": IDS, "label": Y}, rows=slice(None))
    assert cli.json("report", *log)["cross_entropy"] == pytest.approx(LOSS)


def test_an_id_may_equal_the_name_of_its_column(cli, write):
    write("word,label\nword,0\nverb,1\n", "truth.csv")
    log = write("word,score\nverb,0.75\nword,0.25\n")
    assert cli.json("report", log, *JOIN[:3], "word")["counts"] == [[1, 0, 0], [0, 1, 0]]


def test_repeated_headers_are_no_ids(cli, write):
    write("id,label\n1,0\nid,label\n2,1\nid,label\n3,1\n", "truth.csv")
    report = cli.json("report", write("id,score\n3,.5\nid,score\n2,.5\nid,score\n1,.5\n"), *JOIN)
    assert (report["n"], report["n_unmatched"], report["n_unmatched_truths"]) == (3, 0, 0)


def test_tune_and_arrays(cli):
    shuffled({"id": IDS, "label": Y})
    joined = cli.json("tune", save({"id": IDS, "score": P}), *JOIN)
    assert joined["rule"] == cli.json("tune", save({"label": Y, "score": P}))["rule"]
    np.save("truth", T), np.save("scores", SCORES)
    assert cli.json("report", "scores.npy", "--join", "truth.npy")["cross_entropy"] == pytest.approx(
        PETS_LOSS
    )
