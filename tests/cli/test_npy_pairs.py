"""Two `.npy` files, of which one holds the truth."""

import math
from pathlib import Path

import numpy as np
import pytest

TRUTH, DECISIONS = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])
SCORES = np.array([0.25, 0.75, 0.625, 0.875])
COUNTS = [[1, 1, 0], [0, 2, 0]]


def save(**arrays):
    for name, array in arrays.items():
        np.save(name, array)
    return [f"{name}.npy" for name in arrays]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("truth", [TRUTH.astype("u2"), TRUTH.astype(float), TRUTH[:, None] > 0], ids=range(3))
@pytest.mark.parametrize("scores", [SCORES, SCORES[:, None], np.array([1 - SCORES, SCORES]).T], ids=range(3))
def test_a_truth_and_scores_of_any_type_and_shape(cli, order, truth, scores):
    report = cli.json("report", *save(labels=truth, b=scores)[::order])
    assert report["counts"] == COUNTS
    assert report["cross_entropy"] == pytest.approx(-math.log(0.75 * 0.25 * 0.625 * 0.875) / 4)
    assert any("truth is taken from labels.npy" in note for note in report["notes"])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "pair", ["y_true y_pred", "test_labels test_pred_labels", "y yHat", "y_test resnet", "labels resnet"]
)
def test_names_tell_the_truth_from_decisions(cli, order, pair):
    files = save(**dict(zip(pair.split(), [TRUTH, DECISIONS], strict=True)))
    assert cli.json("report", *files[::order])["counts"] == COUNTS


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": TRUTH, "b": DECISIONS}, "could each be the truth"),
        ({"val": TRUTH, "test": DECISIONS}, "could each be the truth"),
        ({"preds": DECISIONS, "probs": SCORES}, "could each be the truth"),
        ({"y_true": SCORES, "b": SCORES}, "holds fractions"),
        ({"y_true": SCORES, "y_pred": DECISIONS}, "holds fractions"),
        ({"y_true": TRUTH, "b": SCORES[:3]}, "4 and 3 rows"),
        ({"a": TRUTH}, "give two .npy files"),
        ({"a": TRUTH, "b": SCORES, "c": SCORES}, "just two"),
        ({"y_true": TRUTH.astype(object), "b": SCORES}, "pickled"),
        ({"y_true": TRUTH, "b": np.float64(1)}, "shape ()"),
        ({"y_true": TRUTH[:0], "b": SCORES[:0]}, "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_pair_is_refused(cli, arrays, cause):
    assert cause in cli.error("report", *save(**arrays))


@pytest.mark.parametrize("answers", [SCORES, DECISIONS], ids=["scores", "decisions"])
def test_join_names_the_truth_where_the_files_names_do_not(cli, answers):
    assert "b.npy --join a.npy" in cli.error("report", *save(a=TRUTH, b=answers))
    assert cli.json("report", "b.npy", "--join", "a.npy")["counts"] == COUNTS


def test_a_cut_array_is_truncated(cli):
    files = save(y_true=TRUTH, b=SCORES)
    Path("b.npy").write_bytes(Path("b.npy").read_bytes()[:-3])
    assert "truncated" in cli.error("report", *files)
