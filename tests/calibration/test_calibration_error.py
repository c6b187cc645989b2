"""The expected calibration error, its bins and its label, alone and on a decomposition."""

import pickle

import infometrics as im
import numpy as np
import pytest
from miscalibrated import miscalibrated, softmax

pytestmark = pytest.mark.filterwarnings("error")


def plain_ece(probabilities, hits, edges, weights):
    places = np.searchsorted(edges[1:-1], probabilities)
    return np.abs(np.bincount(places, weights * (probabilities - hits))).sum() / weights.sum()


def bins_of(y_score, bins, **options):
    """The bin of each row, from the lowest up."""
    found = im.decompose([1] * len(y_score), y_score, cv=None, clip=0.01)
    weight = found.reliability(bins, **options).weight
    assert found.ece(bins, **options) == im.calibration_error(
        [1] * len(y_score), y_score, bins=bins, **options
    )
    return np.repeat(np.arange(len(weight)), weight.astype(int)).tolist()


@pytest.mark.parametrize("bins", [1, 15, [0, 0.01, 0.4, 0.9, 1]])
@pytest.mark.parametrize("label", [None, "c0", "c1"])
@pytest.mark.parametrize("classes", [2, 5, 40])
@pytest.mark.parametrize("from_logits", [False, True])
def test_the_error_is_that_of_the_definition(from_logits, classes, label, bins):
    truth, logits = miscalibrated(400, classes)
    names, weights = np.array([f"c{column}" for column in range(classes)]), np.arange(400) % 4 / 3
    columns = logits.argmax(axis=1) if label is None else int(label[1])
    edges = np.linspace(0, 1, bins + 1) if isinstance(bins, int) else np.array(bins)
    want = plain_ece(softmax(logits)[np.arange(400), columns], truth == columns, edges, weights)

    y_score = logits if from_logits else softmax(logits)
    y_score[weights == 0] = np.nan
    call = {"y_true": names[truth].reshape(20, 20), "y_score": y_score.reshape(20, 20, classes)}
    call |= {"labels": names, "from_logits": from_logits, "sample_weight": weights.reshape(20, 20)}
    error, found = im.calibration_error(**call, bins=bins, label=label), im.decompose(**call)
    assert error == pytest.approx(want, rel=1e-12)
    assert found.ece(bins, label=label) == pickle.loads(pickle.dumps(found)).ece(bins, label=label) == error


@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_it_takes_four_rows_and_a_sure_error(shape):
    y_true, y_score = [0, 1, 1, 0], np.reshape([0.0, 0.0, 0.75, 0.75], shape)
    assert im.calibration_error(y_true, y_score) == 0.375
    assert im.calibration_error(y_true, y_score, label=0, bins=1) == 0.125
    assert im.calibration_error([0, -100], [0.25, np.nan], ignore_index=-100) == 0.25
    assert im.decompose(y_true, y_score, clip=0.1, cv=2).ece(1, label=0) == 0.125


def test_a_rare_class_shows_what_the_highest_class_hides():
    y_true, y_score = [0] * 90 + [1] * 10, [0.02] * 100
    table = im.decompose(y_true, y_score).reliability([0, 0.05, 1], label=1)
    assert (table.confidence[0], table.accuracy[0], table.weight.tolist()) == (0.02, 0.1, [100, 0])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("bins", [5, 10, 15, 20, 100])
def test_a_score_on_an_edge_falls_where_its_decimal_would(bins, dtype):
    dtype = pytest.importorskip("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype
    steps = np.arange(bins + 1)
    single, pairs = (
        (steps / bins).astype(dtype),
        (np.stack([bins - steps, steps], axis=1) / bins).astype(dtype),
    )
    below = sorted(np.maximum(steps - 1, 0))
    for y_score in (single, pairs):
        for edges in (bins, steps / bins, (steps / bins).tolist()):
            assert bins_of(y_score, edges, label=1) == bins_of(y_score, edges, label=0) == below
            assert bins_of(y_score, edges) == sorted(np.maximum(steps, bins - steps) - 1)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_the_next_score_past_an_edge_falls_above_it(dtype):
    inner = (np.arange(1, 20) / 20).astype(dtype)
    assert bins_of(np.nextafter(inner, np.ones_like(inner)), 20, label=1) == list(range(1, 20))
    assert bins_of(np.nextafter(inner, np.zeros_like(inner)), 20, label=0) == list(range(1, 20))


def test_of_edges_that_round_to_one_score_the_nearest_holds_it():
    assert bins_of(np.float16([0.5, 1]), 100_000, label=1) == [49_999, 99_999]


def test_edges_may_be_float32_and_need_only_hold_the_rows():
    assert bins_of([0.7, 0.9], np.float32([0.5, 0.7, 0.9])) == [0, 1]
    assert bins_of(np.float32([0.7, 0.8]), [0.7, 0.75, 0.8]) == [0, 1]
    with pytest.raises(ValueError, match=r"probability 0\.25, which lies outside the edges"):
        im.calibration_error([0, 1], [0.25, 0.75], label=1, bins=[0.5, 1])


@pytest.mark.parametrize("classes", [3, 40])
def test_writing_over_the_scores_never_changes_a_figure(classes):
    y_true, logits = miscalibrated(200, classes)
    found = im.decompose(y_true, logits, from_logits=True)
    highest, of_label = found.ece(), found.ece(label=1)
    logits[7, 0] += 1
    for each in (found, pickle.loads(pickle.dumps(found))):
        assert each.ece() == highest
        if classes <= 32:
            assert each.ece(label=1) == of_label
        else:
            with pytest.raises(ValueError, match=r"label= needs the scores.*decompose again"):
                each.ece(label=1)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"bins": 0}, ValueError, "from 1 to"),
        *(({"bins": bad}, TypeError, "bins") for bad in (None, 2.0, True, "auto", ["a", "b"], {0, 1})),
        *(({"bins": bad}, ValueError, "edges") for bad in ([], [1], [[0, 1]], [0, 50, 100], [-0.1, 1])),
        *(({"bins": [0, bad, 0.5, 1]}, ValueError, "must rise") for bad in (0.5, 0.7, np.nan)),
        ({"label": "fraud"}, ValueError, "label is 'fraud', not one of the labels"),
        ({"label": [1]}, TypeError, "label"),
        ({"y_score": [0.5, 3, 0.5]}, ValueError, "from_logits=True"),
        ({"y_true": [0, 2, 1]}, ValueError, "row 1 is 2"),
        ({"y_true": [], "y_score": []}, ValueError, "no rows"),
        ({"sample_weight": [0, 0, 0]}, ValueError, "weight 0"),
    ],
)
def test_bad_arguments_are_named(change, error, words):
    with pytest.raises(error, match=words):
        im.calibration_error(**{"y_true": [0, 1, 1], "y_score": [0.4, 0.3, 0.9]} | change)
