"""`ignore_index`. The faults that it catches are in `faulty_metrics.py`."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import faulty_metrics as faulty
import infometrics as im
import numpy as np
import pytest
from infometrics import testing
from infometrics._cli.main import main
from infometrics.testing import Convention, _metrics, _tasks, _vectors
from kit_messages import code_in, message_of

QUICK = {"max_classes": 9, "max_examples": 40, "seed": 0}
NARROW_LABELS = Convention(label_dtypes=("uint8", "int8", "int32"))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("ignore_index", [-100, -1, 0, 1, 5, 255, 2**40])
def test_any_label_may_be_the_padding(ignore_index, weighted):
    shares = []

    def fn(y_true, y_score, **weights):
        shares.append(np.mean(y_true.astype(np.int64) == ignore_index))
        return im.cross_entropy(y_true, y_score, ignore_index=ignore_index, **weights)

    options = {"ignore_index": ignore_index, "weighted": weighted, "convention": NARROW_LABELS}
    testing.check_cross_entropy(fn, **options, **QUICK)
    assert min(shares) == 0
    assert 0.75 < max(shares) < 1


def test_padding_leaves_every_class_where_the_convention_promises_that():
    def fn(y_true, y_score):
        assert set(y_true.tolist()) >= set(range(y_score.shape[1]))
        return faulty.padded_loss(y_true, y_score)

    convention = replace(Convention(), every_class=True)
    assert faulty.PADDED(fn, convention=convention, **QUICK) is None


def test_the_failure_is_two_rows_of_which_one_is_padding():
    code = code_in(message_of(faulty.PADDED, faulty.padding_counted_in_the_divisor))
    exec(code, names := {"fn": faulty.padded_loss})
    assert sorted(names["y_true"] == -100) == [False, True]
    with pytest.raises(AssertionError):
        exec(code, {"fn": faulty.padding_counted_in_the_divisor})


def test_the_widest_rows_are_padded_too():
    def fn(y_true, logits):
        loss = faulty.padding_counted_in_the_divisor if logits.shape[1] > 4096 else faulty.padded_loss
        return loss(y_true, logits)

    assert "4097" in message_of(partial(faulty.PADDED, max_classes=5000, max_examples=1), fn)


@pytest.mark.parametrize(("function", "status"), [("padded_loss", 0), ("padding_counted_in_the_divisor", 1)])
def test_the_command_draws_padding(function, status):
    flags = "--metric cross-entropy --logits --ignore-index -100 --max-classes 4 --max-examples 20 --seed 0"
    assert main(["fuzz", f"faulty_metrics:{function}", *flags.split()]) == status


@pytest.mark.parametrize("flags", ["--metric ni", "--metric cross-entropy --soft-targets"])
def test_the_command_refuses_padding_without_labels_of_a_loss(flags, capsys):
    assert main(["fuzz", "math:log", "--ignore-index", "0", *flags.split()]) == 2
    assert "--ignore-index is for cross-entropy with class labels" in capsys.readouterr().err


def test_vectors_with_padding_name_it_in_a_version_of_their_own():
    task = _tasks.make_task("cross-entropy", "exact", ignore_index=-100)
    arrays = {"y_true": np.array([-100, 1]), "y_score": np.float32([[1, 0], [0.5, 0.5]])}
    text = _vectors.to_json(task, [_metrics.Case(task, arrays, ("c",), 1)], 7)
    assert text == (Path(__file__).parents[1] / "golden" / "vectors-v2.json").read_text()
    assert json.loads(text)["vectors"][0]["expected"] == np.log(2)
