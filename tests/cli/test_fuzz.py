"""`infometrics fuzz`."""

import json
import math
import re
import sys
from pathlib import Path

import infometrics as im
import numpy as np
import pytest
from infometrics._cli.main import main
from infometrics.testing import _checks, _metrics, _vectors

MODULE = """
import numpy as np
from infometrics.testing import Convention

MINE = Convention(clip=1e-7)

class Losses:
    def clipped(y_true, y_score):
        return -np.log(np.maximum(y_score[np.arange(len(y_true)), y_true].astype(float), 1e-7)).mean()
"""
QUICK = ["--seed", "0", "--max-examples", "30"]


@pytest.fixture(autouse=True)
def _folder_with_a_module(tmp_path, monkeypatch):
    (tmp_path / "my_metrics.py").write_text(MODULE)
    (tmp_path / "broken_metrics.py").write_text("1 / 0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def verdicts(text):
    return dict(re.findall(r"^([a-z ]+?) {2,}(holds|FAILS|not tried)", text, re.MULTILINE))


def test_the_table_tells_which_laws_hold(capsys):
    command = ["fuzz", "my_metrics:Losses.clipped", "--metric", "cross-entropy", *QUICK]
    assert main(command) == 1
    out = capsys.readouterr().out
    assert [law for law, verdict in verdicts(out).items() if verdict != "holds"] == ["value"]
    assert len(verdicts(out)) == 9
    assert "y_score = np.array(" in out

    assert main([*command, "--convention", "my_metrics:MINE"]) == 0
    assert set(verdicts(capsys.readouterr().out).values()) == {"holds"}


def test_no_law_is_said_to_hold_for_a_function_that_always_raises(capsys):
    assert main(["fuzz", "math:sqrt", "--metric", "ni", *QUICK]) == 1
    found = verdicts(capsys.readouterr().out)
    assert found.pop("no exception") == "FAILS"
    assert set(found.values()) == {"not tried"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--metric ni", "MODULE:FUNCTION"),
        ("my_metrics --metric ni", "MODULE:NAME"),
        ("no_such_module:f --metric ni", "No module named"),
        ("my_metrics:absent --metric ni", "absent"),
        ("broken_metrics:f --metric ni", "ZeroDivisionError"),
        ("my_metrics:MINE --metric ni", "not a function"),
        ("math:log --metric ni --logits", "cross-entropies only"),
        ("math:log --metric mutual-information --weighted", "table"),
        ("math:log --metric ni --convention keras", "exact, sklearn, torch"),
        ("math:log --metric ni --convention math:pi", "must be a Convention"),
        ("math:log --metric ni --max-examples 0", "at least 1"),
        ("math:log --metric cross-entropy --dtypes float32,wide", "wide"),
        ("--metric ni --max-examples 1 --vectors absent/out.json", "absent"),
    ],
)
def test_bad_usage_exits_with_2(arguments, words, capsys):
    assert main(["fuzz", *arguments.split()]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "function"),
    [
        ("cross-entropy --logits --weighted", lambda **call: im.cross_entropy(**call, from_logits=True)),
        ("binary-cross-entropy", im.binary_cross_entropy),
        ("ni", lambda **call: im.normalized_information(**call, reject=-1)),
        ("mutual-information", lambda counts: im.ConfusionMatrix(counts).mutual_information()),
    ],
)
def test_vectors_are_strict_json_that_a_right_implementation_passes(arguments, function):
    assert main(["fuzz", "--metric", *arguments.split(), "--vectors", "out.json", *QUICK]) == 0
    vectors = json.loads(Path("out.json").read_text(), parse_constant=pytest.fail)["vectors"]
    assert len(vectors) > 20
    for vector in vectors:
        expected, tolerance = float(vector.pop("expected")), vector.pop("tolerance")
        if "dtype" in vector:
            vector["y_score"] = np.array(vector["y_score"], object).astype(float).astype(vector.pop("dtype"))
        assert function(**vector) == pytest.approx(expected, rel=0, abs=tolerance)


def test_the_format_of_vectors_is_pinned():
    task = _checks.make_task("cross-entropy", "exact", from_logits=True)
    cases = [
        _metrics.Case(task, {"y_true": np.array([1]), "y_score": np.float32([logits])}, ("c",), 1)
        for logits in ([0, 0], [0.1, -math.inf])
    ]
    assert (
        _vectors.to_json(task, cases, 7)
        == (Path(__file__).parents[1] / "golden" / "vectors-v1.json").read_text()
    )
