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
from infometrics.testing import _metrics, _tasks, _vectors

MODULE = """
import ctypes, faulthandler, os
import infometrics as im
import numpy as np
from infometrics.testing import Convention

MINE = Convention(clip=1e-7)

class Losses:
    def clipped(y_true, y_score):
        return -np.log(np.maximum(y_score[np.arange(len(y_true)), y_true].astype(float), 1e-7)).mean()

def narrow_entropy(p):
    kept = p[:, :1024].astype(float)
    return -np.where(kept > 0, kept * np.log(kept), 0).sum(axis=1).mean() + 1e-15

def in_float32(y_true, y_score):
    return np.float32(im.cross_entropy(y_true, y_score, from_logits=True))

def segfault(y_true, y_score):
    faulthandler.disable()
    return ctypes.string_at(0) if y_score.shape[1] == 513 else im.cross_entropy(y_true, y_score)

def exits(counts):
    os._exit(0)
"""
QUICK = ["--seed", "0", "--max-examples", "30"]


@pytest.fixture(autouse=True)
def _folder_with_a_module(tmp_path, monkeypatch):
    (tmp_path / "my_metrics.py").write_text(MODULE)
    (tmp_path / "dying_metrics.py").write_text("import os; os._exit(1)")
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


def test_the_table_says_how_wide_it_went_and_gross_failures_come_first(capsys):
    command = "fuzz my_metrics:narrow_entropy --metric entropy --dtypes float64 --max-classes 1100"
    assert main([*command.split(), *QUICK]) == 1
    out = capsys.readouterr().out
    assert re.search(r"^layout +holds +\d+ +1,100$", out, re.MULTILINE)
    assert re.search(r"^value +FAILS \(gross\) +1,025$", out, re.MULTILINE)
    assert "The widest input had 1,100 classes" in out
    kinds = re.findall(r"^kind: +(\w+)", out, re.MULTILINE)
    assert kinds == sorted(kinds)


def test_a_convention_that_is_spelt_out_comes_with_the_way_to_use_it(capsys):
    command = ["fuzz", "my_metrics:in_float32", "--metric", "cross-entropy", "--logits", *QUICK]
    Path("modest.py").write_text("from infometrics.testing import Convention\nIT = Convention(max_logit=9)")
    assert main([*command, "--max-classes", "3", "--convention", "modest:IT"]) == 1
    out = capsys.readouterr().out
    assert out.endswith("pass --convention MODULE:NAME.\n")
    advised = re.search(r"It passes with convention=(.*)\.$", out, re.MULTILINE)[1]
    Path("advised.py").write_text(f"from infometrics.testing import Convention\nIT = {advised}")
    assert main([*command, "--max-classes", "3", "--convention", "advised:IT"]) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="ctypes turns the fault into an exception there")
def test_a_segfault_prints_the_seed_and_the_input(capsys):
    assert (
        main(["fuzz", "my_metrics:segfault", "--metric", "cross-entropy", "--max-classes", "600", *QUICK])
        == 1
    )
    story, script = capsys.readouterr().out.split("# seed=0 repeats this run")
    assert "killed by SIGSEGV" in story
    shapes = []
    exec(f"#{script}", {"fn": lambda y_true, y_score: shapes.append(y_score.shape) or 0})
    assert shapes == [(4, 513)]


def test_a_function_that_ends_the_process_with_status_0_fails(capsys):
    assert main(["fuzz", "my_metrics:exits", "--metric", "mutual-information", *QUICK]) == 1
    out = capsys.readouterr().out
    assert "exited with status 0" in out
    assert "counts = np.array(" in out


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
        ("dying_metrics:f --metric ni", "exited with status 1 before the function was called"),
        ("math:log --metric entropy --soft-targets", "cross-entropies only"),
        ("math:log --metric entropy --max-classes 1", "--max-classes must lie between"),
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
        ("entropy --max-classes 40", im.entropy),
        (
            "kl-divergence --logits --max-classes 40",
            lambda **call: im.kl_divergence(**call, from_logits=True),
        ),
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
        dtype = vector.pop("dtype", None)
        for name in vector.keys() & {"y_score", "p", "q"}:
            vector[name] = np.array(vector[name], object).astype(float).astype(dtype)
        assert function(**vector) == pytest.approx(expected, rel=0, abs=tolerance)


def test_vectors_hold_the_wide_rows_only_when_asked():
    def widths(*flags):
        assert (
            main(["fuzz", "--metric", "entropy", "--max-examples", "1", "--vectors", "out.json", *flags]) == 0
        )
        return {len(vector["p"][0]) for vector in json.loads(Path("out.json").read_text())["vectors"]}

    assert len(widths()) == 1
    assert widths("--max-classes", "600") >= {511, 512, 513, 600}


def test_the_format_of_vectors_is_pinned():
    task = _tasks.make_task("cross-entropy", "exact", from_logits=True)
    cases = [
        _metrics.Case(task, {"y_true": np.array([1]), "y_score": np.float32([logits])}, ("c",), 1)
        for logits in ([0, 0], [0.1, -math.inf])
    ]
    assert (
        _vectors.to_json(task, cases, 7)
        == (Path(__file__).parents[1] / "golden" / "vectors-v1.json").read_text()
    )
