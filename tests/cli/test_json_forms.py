"""JSON documents of every usual shape, and what the first lines of JSON Lines do not show."""

import json
import math

import infometrics as im
import pytest

pytest.importorskip("polars", reason="the command line reads files with polars")

from infometrics._cli.files import find_sources
from infometrics._cli.tables import open_log_file
from infometrics._cli.temporary import this_run

ROWS = [{"label": 0, "score": 0.25}, {"label": 1, "score": 0.5}, {"label": 1, "score": 0.875}]
COLUMNS = {key: [row[key] for row in ROWS] for key in ROWS[0]}
LOSS = -math.log(0.75 * 0.5 * 0.875) / 3
SHAPES = {
    "array": ROWS,
    "NaN elsewhere": [{**row, "x": math.nan, "z": "]}\n,"} for row in ROWS],
    "wrapper": {"model": "m", "target": "churn", "labels": [0, 1], "predictions": ROWS},
    "deep wrapper": {"history": [{"epoch": 1}], "result": {"config": {"seed": 1}, "rows": ROWS}},
    "columns": {**COLUMNS, "seed": 1, "losses": [0.5]},
    "matrix": {
        "y_true": list("baa"),
        "probs": [[0.25, 0.75], [0.5, 0.5], [0.875, 0.125]],
        "labels": ["a", "b"],
    },
    "classes beside the rows": {
        "classes": ["b", "a"],
        "rows": [{"y_true": y, "probs": [1 - p, p]} for y, p in zip("baa", COLUMNS["score"], strict=True)],
    },
    "pandas columns": {key: dict(enumerate(values)) for key, values in COLUMNS.items()},
    "pandas index": dict(enumerate(ROWS)),
    "pandas split": {"columns": list(COLUMNS), "index": [0, 1, 2], "data": [list(r.values()) for r in ROWS]},
    "pandas table": {"schema": {"fields": [{"name": "label", "type": "integer"}]}, "data": ROWS},
}


@pytest.fixture(autouse=True)
def small_pieces(small_batches, monkeypatch):
    monkeypatch.setattr("infometrics._cli.tables.text.BLOCK_CHARACTERS", 3)


@pytest.fixture
def large_pieces(small_pieces, monkeypatch):
    monkeypatch.setattr("infometrics._cli.tables.text.BLOCK_CHARACTERS", 10_000)
    monkeypatch.setattr("infometrics._cli.tables.text.SAMPLE_CHARACTERS", 10_000)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_loss(cli, write, shape, indent):
    report = cli.json("report", write(json.dumps(SHAPES[shape], indent=indent)))
    assert (report["n"], report["cross_entropy"]) == (3, pytest.approx(LOSS))


@pytest.mark.parametrize("values", [ROWS, [ROWS[:1], [], ROWS[1:]]], ids=["objects", "arrays"])
def test_pretty_printed_values_may_follow_each_other(cli, write, values):
    report = cli.json("report", write("\n".join(json.dumps(value, indent=1) for value in values)))
    assert report["cross_entropy"] == pytest.approx(LOSS)


def test_one_row_with_arrays_is_no_wrapper(cli, write):
    row = {"label": "a", "scores": [{"label": "a", "score": 0.75}, {"label": "b", "score": 0.25}]}
    assert cli.json("report", write(json.dumps(row)))["cross_entropy"] == pytest.approx(-math.log(0.75))


def test_one_of_several_tables_must_be_named(cli, write):
    write(json.dumps({"train": ROWS[:2], "eval": {"test": COLUMNS}}), "run.json")
    assert "'run.json#train'" in cli.error("report", "run.json")
    assert cli.json("report", "run.json#eval.test")["n"] == 3
    assert cli.json("report", "run.json#eval.test", "run.json#train")["n"] == 5
    assert "no such key" in cli.error("report", "run.json#dev")
    assert "no such file" in cli.error("report", write("label,pred\n1,1\n") + "#a")


def test_columns_of_different_lengths_are_refused(cli, write):
    assert "'pred' has 2 rows" in cli.error("report", write(json.dumps({**COLUMNS, "pred": [0, 1]})))


@pytest.mark.parametrize("shape", ["NaN elsewhere", "wrapper"])
def test_a_cut_or_broken_document_is_refused(cli, write, shape):
    text = json.dumps(SHAPES[shape], indent=1)
    for broken in [
        text.replace("0.5", "0.5.1"),
        f"{text} x",
        *(text[:size] for size in range(5, len(text), 3)),
    ]:
        assert "truncated or not valid" in cli.error("report", write(broken)), broken


def test_only_an_object_has_a_size_limit(cli, write, monkeypatch):
    monkeypatch.setattr("infometrics._cli.tables.text.LONGEST_RECORD", 200)
    assert "bare array" in cli.error("report", write(json.dumps({"rows": ROWS * 9})))
    assert cli.json("report", write(json.dumps(ROWS * 9)))["n"] == 27


@pytest.mark.parametrize("name", ['12" pizza', "a\\b", "a\\", 'é"\n"x', "a\tb"])
@pytest.mark.parametrize("form", ["object", "objects", "lists"])
def test_class_names_may_need_escapes(cli, write, name, form):
    pairs = {name: 0.75, "z": 0.25}
    scores = {
        "object": pairs,
        "objects": [{"label": label, "score": score} for label, score in pairs.items()],
        "lists": list(pairs.items()),
    }[form]
    report = cli.json("report", write(f"{json.dumps({'y_true': name, 'probs': scores})}\n" * 3))
    assert (report["labels"], report["cross_entropy"]) == (
        sorted([name, "z"]),
        pytest.approx(-math.log(0.75)),
    )


def test_an_unused_value_may_be_anything(cli, write):
    odd = ["9" * 5000, '"a\tb"', '"\\ud800"', '{"\\ud800": 1}', "-Infinity", "[]"]
    for values in (odd, odd[::-1], odd[3:] + odd[:3]):
        content = "".join(f'{{"x": {value}, "label": 1, "score": 0.5}}\n' for value in values)
        assert cli.json("report", write(content))["n"] == 6


@pytest.mark.parametrize("noise", [False, True], ids=["same keys", "new keys in every row"])
@pytest.mark.parametrize(
    ("late", "name"),
    [
        ({"pred": 1}, "pred"),
        ({"Sample Weight": 1}, "Sample Weight"),
        ({"LABEL": 1}, "LABEL"),
        ({"confidence": 1}, "confidence"),
        ({"decision": 1}, "decision"),
        ({"meta": {"score": 1}}, "meta.score"),
    ],
    ids=str,
)
def test_a_key_counts_wherever_it_first_comes(write, large_pieces, late, name, noise):
    usual = {**ROWS[0], "meta": {"confidence": '"pred": 1'}, "steps": [{"decision": 0}]}
    rows = [usual | ({f"id{i}": 0} if noise and i else {}) for i in range(1200)]
    rows[1100] |= late
    write("".join(f"{json.dumps(row)}\n" for row in rows))
    with this_run:
        file = open_log_file(find_sources(["log.csv"], ())[0], None, ())
        assert file.first_rows().frame[name].drop_nulls().to_list() == ["1"]
        found = [
            chunk.positions[row]
            for chunk in file.chunks([name])
            for row in chunk.frame[name].is_not_null().arg_true()
        ]
        assert found == [1101]


@pytest.mark.parametrize("as_array", [False, True])
def test_a_late_decision_is_never_passed_over(cli, write, large_pieces, as_array):
    rows = [{"label": 1, "score": 0.9}] * 1200 + [{"label": 1, "score": 0.9, "pred": 0}] * 300
    name = write(json.dumps(rows) if as_array else "".join(f"{json.dumps(row)}\n" for row in rows))
    assert cli("report", name, "--require", "error_rate<=0.05").status != 0
    assert cli.json("report", name, "--reject-missing", "--score", "score")["counts"][1] == [300, 0, 1200]


def test_a_decision_that_starts_late_is_read_as_in_csv(cli, write, large_pieces):
    rows = [{"label": 1, "score": 0.9}] * 1200 + [{"label": 1, "score": 0.9, "pred": 0}] * 300
    report = cli.json("report", write("".join(f"{json.dumps(row)}\n" for row in rows)), "--score", "score")
    assert report["counts"][1] == [300, 1200, 0]


def test_keys_may_be_too_long_for_a_pattern(cli, write, large_pieces):
    row = ROWS[1] | {f"{number} {'вопрос' * 40}": 1 for number in range(280)}
    assert cli.json("report", write(f"{json.dumps(row)}\n" * 3))["n"] == 3


@pytest.mark.parametrize("other", ["1", "NaN"])
def test_a_repeated_key_has_one_value_whatever_its_neighbours_hold(cli, write, other):
    line = f'{{"label": 1, "pred": 1, "pred": 0, "x": {other}}}\n'
    assert cli.json("report", write(line * 3))["accuracy"] == 1


@pytest.mark.parametrize("orient", ["columns", "split", "index", "table"])
def test_the_index_of_a_frame_is_a_column(cli, write, orient):
    pd = pytest.importorskip("pandas", reason="writes the frames")
    frame = pd.DataFrame(COLUMNS, index=["u1", "u2", "u3"])
    old, new = write(frame.to_json(orient=orient), "a"), write(frame[::-1].to_json(orient=orient), "b")
    assert "--on index" in cli.error("compare", old, new)
    assert cli.json("compare", old, new, "--on", "index")["agreement"]["value"] == 1
    write(im.threshold_rule([0.5, 0.5], labels=[0, 1], scores="probability").to_json(), "rule.json")
    cli.text("apply", "rule.json", old, "--out", "out.json")
    assert pd.read_json("out.json")["index"].tolist() == ["u1", "u2", "u3"]
