"""Fitting and applying a calibrator: known answers, rows with no best answer, and bad input."""

import math
import tracemalloc

import infometrics as im
import numpy as np
import pytest
from miscalibrated import miscalibrated, softmax

pytestmark = pytest.mark.filterwarnings("error")
both_methods = pytest.mark.parametrize("method", ["temperature", "affine"])


def total_loss(calibrator, y_true, y_score):
    score = im.cross_entropy if np.ndim(y_score) == 2 else im.binary_cross_entropy
    return score(y_true, calibrator.predict_proba(y_score), reduction="sum")


def test_the_temperature_that_makes_99_percent_three_in_four():
    calibrator = im.fit_calibrator([1, 1, 1, 0], [0.99] * 4)
    assert calibrator.temperature == pytest.approx(math.log(99) / math.log(3), rel=1e-12)
    assert (calibrator.bias.tolist(), calibrator.labels) == ([0, 0], (0, 1))


@pytest.mark.parametrize(
    ("dtype", "factor"),
    [
        *((dtype, factor) for dtype in ("f4", "f8") for factor in (1e-35, 1e-13, 1e-6, 1e-2, 1e3, 1e8, 1e13)),
        *(("f4", 1e22), ("f4", 1e36), ("f8", 1e-290), ("f8", 1e40), ("f8", 1e290)),
    ],
)
@both_methods
def test_the_scale_of_the_logits_goes_into_the_temperature(method, dtype, factor):
    y_true, logits = miscalibrated(400, 5, bias=np.arange(5) / 3)
    plain = im.fit_calibrator(y_true, logits, from_logits=True, method=method)
    margins = (logits * factor).astype(dtype)
    scaled = im.fit_calibrator(y_true, margins, from_logits=True, method=method)
    assert scaled.temperature / factor == pytest.approx(plain.temperature, rel=1e-5)
    assert scaled.bias == pytest.approx(plain.bias, abs=1e-5)
    stored = im.Calibrator.from_json(scaled.to_json())
    assert stored.predict_proba(margins) == pytest.approx(plain.predict_proba(logits), abs=1e-5)


@pytest.mark.parametrize("factor", [1e-40, 1e-13, 1e13, 1e40])
@pytest.mark.parametrize("classes", [2, 40])
def test_the_scale_of_the_logits_changes_neither_the_method_nor_what_they_carry(classes, factor):
    y_true, logits = miscalibrated(2000, classes, bias=np.linspace(-2, 2, classes))
    if classes == 2:
        logits = logits[:, 1] - logits[:, 0]
    else:
        logits[np.arange(2000), y_true - 1] = -np.inf
    plain, scaled = (im.decompose(y_true, z, from_logits=True, cv=None) for z in (logits, logits * factor))
    assert (scaled.method, scaled.score_information) == ("affine", pytest.approx(plain.score_information))
    held_out = im.decompose(y_true, logits * factor, from_logits=True)
    assert held_out.score_information == pytest.approx(plain.score_information, abs=0.03)


def test_huge_margins_on_some_rows_are_enough_to_set_the_temperature():
    y_true, logits = miscalibrated(600, 3)
    huge = im.fit_calibrator(y_true[:200], logits[:200], from_logits=True, method="temperature")
    logits[:200] *= 1e15
    found = im.fit_calibrator(y_true, logits, from_logits=True, method="temperature")
    assert found.temperature == pytest.approx(1e15 * huge.temperature)


@both_methods
def test_tiny_margins_that_are_separable_are_sharpened(method):
    y_true, logits = [0, 1] * 50, np.array([-1e-20, 2e-20] * 50)
    with pytest.warns(UserWarning, match="separable"):
        calibrator = im.fit_calibrator(y_true, logits, from_logits=True, method=method)
    assert total_loss(calibrator, y_true, logits) == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize("classes", [2, 10, 50])
@pytest.mark.parametrize("size", [3, 300])
def test_a_shift_of_each_class_goes_into_the_bias(classes, size):
    y_true, logits = miscalibrated(1500, classes)
    shifted = logits + size * np.random.default_rng(1).standard_normal(classes)
    plain, other = (
        im.fit_calibrator(y_true, z, from_logits=True, method="affine") for z in (logits, shifted)
    )
    assert other.predict_proba(shifted) == pytest.approx(plain.predict_proba(logits), abs=1e-5)


def test_an_affine_fit_of_1000_classes_leaves_no_slope():
    y_true, logits = miscalibrated(3000, 1000, spread=4, bias=np.linspace(-1, 1, 1000))
    y_true[:1000], logits = np.arange(1000), logits.astype("f4")
    found = im.fit_calibrator(y_true, logits, from_logits=True, method="affine").predict_proba(logits)
    assert found.sum(axis=0) == pytest.approx(np.bincount(y_true), abs=1e-4)
    assert (found * logits).sum() == pytest.approx(logits[np.arange(3000), y_true].sum(dtype="f8"), rel=1e-6)


def test_float32_is_accurate_over_a_whole_vocabulary():
    y_true, logits = miscalibrated(12, 50_257, spread=5)
    short = logits.astype("f4")
    temperatures = [
        im.fit_calibrator(y_true, z, from_logits=True).temperature for z in (short, short.astype("f8"))
    ]
    assert temperatures[0] == pytest.approx(temperatures[1], rel=1e-5)


@pytest.mark.parametrize("mask", [-1e9, np.finfo("f4").min])
@pytest.mark.parametrize("classes", [4, 40])
@both_methods
def test_a_huge_negative_logit_masks_as_infinity_does(method, classes, mask):
    y_true, logits = miscalibrated(800, classes)
    masked = np.arange(classes) == (y_true[:, None] + np.arange(800)[:, None] % (classes - 1) + 1) % classes
    exact, rough = (np.where(masked, value, logits).astype("f4") for value in (-np.inf, mask))
    calibrator = im.fit_calibrator(y_true, exact, from_logits=True, method=method)
    assert im.fit_calibrator(y_true, rough, from_logits=True, method=method) == calibrator
    assert not calibrator.predict_proba(exact)[masked].any()


@both_methods
def test_separable_rows_stop_at_half_a_nat_in_all(method):
    y_true, y_score = [0, 1] * 50, [0.4, 0.7] * 50
    with pytest.warns(UserWarning, match="separable"):
        calibrator = im.fit_calibrator(y_true, y_score, method=method)
    assert total_loss(calibrator, y_true, y_score) == pytest.approx(0.5, rel=1e-4)


def test_rows_that_only_a_bias_separates_stop_there_too():
    y_true, y_score = [0, 1] * 50, [0.6, 0.9] * 50
    with pytest.warns(UserWarning, match="separable"):
        calibrator = im.fit_calibrator(y_true, y_score, method="affine")
    assert total_loss(calibrator, y_true, y_score) == pytest.approx(0.5, rel=1e-4)


@both_methods
def test_separable_rows_that_are_sure_already_stay_as_they_are(method):
    with pytest.warns(UserWarning, match="separable"):
        calibrator = im.fit_calibrator([0, 1], [-math.inf, 50], from_logits=True, method=method)
    assert (calibrator.temperature, calibrator.bias.tolist()) == (1, [0, 0])


def test_ties_do_not_drive_the_temperature_to_its_limit():
    y_true, y_score = [0, 1] * 52, [0.4, 0.7] * 50 + [0.5] * 4
    with pytest.warns(UserWarning, match="separable"):
        calibrator = im.fit_calibrator(y_true, y_score)
    assert total_loss(calibrator, y_true, y_score) == pytest.approx(4 * math.log(2) + 0.5, rel=1e-4)


def rows_of(levels, dtype="f8"):
    """Rows from pairs of a score and each class's count."""
    rows = [(true, score) for score, counts in levels for true, n in enumerate(counts) for _ in range(n)]
    return [true for true, _ in rows], np.array([score for _, score in rows], dtype)


def cost_of_ties(levels):
    return sum(n * math.log(sum(counts) / n) for _, counts in levels for n in counts if n)


@pytest.mark.parametrize("method", ["auto", "affine"])
@pytest.mark.parametrize(
    "levels",
    [
        [(0.1, [50, 0]), (0.8, [20, 30])],
        [(0.1, [5000, 0]), (0.8, [4000, 1000])],
        [(0.1, [50, 0]), (0.7, [30, 10]), (0.9, [0, 40])],
        [([0.8, 0.1, 0.1], [60, 0, 0]), ([0.1, 0.6, 0.3], [0, 10, 50])],
    ],
)
def test_a_bias_that_ties_the_mixed_rows_does_not_make_the_others_certain(levels, method):
    y_true, y_score = rows_of(levels)
    with pytest.warns(UserWarning, match="separable"):
        calibrator = im.fit_calibrator(y_true, y_score, method=method)
    assert total_loss(calibrator, y_true, y_score) == pytest.approx(cost_of_ties(levels) + 0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("method", "levels"),
    [
        ("affine", [([0, -12], [760, 0]), ([0, 1.95], [22, 654])]),
        ("auto", [([0, -45.4], [305, 0]), ([0, 0.11], [97, 10])]),
    ],
)
def test_ties_are_found_however_little_the_fit_sharpens(method, levels):
    y_true, logits = rows_of(levels)
    with pytest.warns(UserWarning, match="separable"):
        calibrator = im.fit_calibrator(y_true, logits, from_logits=True, method=method)
    assert calibrator.temperature >= 1


def test_levels_that_a_clip_leaves_a_rounding_apart_do_not_use_up_the_steps():
    levels = [([1 - 1.19e-7, 1.19e-7], [24, 25]), ([1, 1.52e-8], [8, 0]), ([1.52e-8, 1], [0, 6])]
    y_true, y_score = rows_of(levels, "f4")
    with pytest.warns(UserWarning, match="separable"):
        calibrator = im.fit_calibrator(y_true, y_score, clip=0.4, method="affine")
    assert total_loss(calibrator, y_true, y_score) == pytest.approx(cost_of_ties(levels) + 0.5, abs=1e-3)


@both_methods
def test_ties_that_rounding_has_parted_are_still_ties(method):
    levels = [(0.4, [50, 0]), (0.7, [0, 50]), (np.nextafter(0.5, 1), [2, 2])]
    y_true, y_score = rows_of(levels)
    with pytest.warns(UserWarning, match="separable"):
        calibrator = im.fit_calibrator(y_true, y_score, method=method)
    assert total_loss(calibrator, y_true, y_score) <= cost_of_ties(levels) + 0.501
    assert calibrator.predict_proba(0.4) > 1e-3


@pytest.mark.parametrize(
    "levels",
    [[(0.51, [10, 90])], [(0.49, [99, 1]), (0.51, [20, 30])], [(0.5, [500, 500]), (0.5001, [499, 501])]],
)
def test_few_levels_of_score_that_are_all_mixed_get_their_own_rates(levels):
    calibrator = im.fit_calibrator(*rows_of(levels), method="affine")
    for score, (negatives, positives) in levels:
        assert calibrator.predict_proba(score) == pytest.approx(positives / (negatives + positives), rel=1e-5)


@both_methods
def test_scores_that_point_the_wrong_way_become_a_guess(method):
    with pytest.warns(UserWarning, match="no better than a guess"):
        calibrator = im.fit_calibrator([0, 0, 0, 1], [0.9, 0.8, 0.6, 0.2], method=method)
    assert calibrator.temperature == 1e12
    assert calibrator.predict_proba(0.9) == pytest.approx(0.25 if method == "affine" else 0.5)


@pytest.mark.parametrize("shift", [0, 200])
def test_a_class_with_no_rows_costs_the_others_half_a_row(shift):
    y_true, logits = miscalibrated(300, 4, bias=np.arange(4))
    y_true, logits = y_true[y_true != 3], logits[y_true != 3] + [0, 0, 0, shift]
    with pytest.warns(UserWarning, match=r"1 of the 4 classes had no rows, \[3\]"):
        found = im.fit_calibrator(y_true, logits, from_logits=True, method="affine")
    assert found.bias.sum() == pytest.approx(0, abs=1e-12)
    assert found.predict_proba(logits)[:, 3].sum() == pytest.approx(0.5, rel=1e-3)
    without = im.fit_calibrator(y_true, logits[:, :3], from_logits=True, method="affine")
    assert 0 < total_loss(found, y_true, logits) - total_loss(without, y_true, logits[:, :3]) < 0.6


@pytest.mark.parametrize("seed", range(12))
def test_weights_of_very_different_sizes_still_let_the_fit_end(seed):
    y_true, logits = miscalibrated(600, 12, spread=12, seed=seed)
    weights = 10 ** np.random.default_rng(seed).uniform(-8, 8, 600)
    weights[logits.argmax(axis=1) != y_true] = 1e-3
    found = im.fit_calibrator(y_true, logits, from_logits=True, method="affine", sample_weight=weights)
    assert im.cross_entropy(y_true, found.predict_proba(logits), sample_weight=weights, clip=1e-300) < 1e-4


@pytest.mark.parametrize(
    ("y_score", "from_logits"),
    [
        ([0.2, 0.0, 0.6], False),
        ([[0.8, 0.2], [1, 0], [0.4, 0.6]], False),
        ([[1, 0], [0, -math.inf], [0, 1]], True),
        (np.array([[1, 0], [3e38, -3e38], [0, 1]], "f4"), True),
    ],
)
@pytest.mark.parametrize("function", [im.fit_calibrator, im.decompose])
def test_probability_0_for_a_true_class_points_to_clip(function, y_score, from_logits):
    options = {"from_logits": from_logits} | ({"cv": None} if function is im.decompose else {})
    with pytest.raises(ValueError, match=r"row 1 .*probability 0.*clip="):
        function([0, 1, 1], y_score, **options)
    assert function([0, 1, 1], y_score, clip=0.3, **options)


@pytest.mark.parametrize("classes", [3, 40])
@both_methods
def test_weights_repeat_rows_and_ignored_rows_are_not_read(method, classes):
    y_true, logits = miscalibrated(900, classes)
    times = np.arange(900) % 3
    want = im.fit_calibrator(y_true.repeat(times), logits.repeat(times, 0), from_logits=True, method=method)
    logits[times == 0] = np.nan
    for options in (
        {"y_true": y_true, "sample_weight": times * 1e307},
        {
            "y_true": np.where(times, y_true, -100),
            "sample_weight": times.clip(1) * 1e-310,
            "ignore_index": -100,
        },
    ):
        found = im.fit_calibrator(y_score=logits, from_logits=True, method=method, **options)
        assert found.temperature == pytest.approx(want.temperature, rel=1e-6)
        assert found.bias == pytest.approx(want.bias, abs=1e-6)


def test_predictions_keep_the_shape():
    y_true, logits = miscalibrated(60, 3)
    calibrator = im.fit_calibrator(y_true.reshape(6, 10), logits.reshape(6, 10, 3), from_logits=True)
    want = softmax(logits / calibrator.temperature)
    assert calibrator.predict_proba(logits.reshape(5, 12, 3)) == pytest.approx(want.reshape(5, 12, 3))
    assert calibrator.predict_proba(logits[0]) == pytest.approx(want[0])
    assert calibrator.predict_proba(logits[:0]).shape == (0, 3)
    binary = im.fit_calibrator([1, 1, 1, 0], [[0.01, 0.99]] * 4)
    for y_score in (0.99, [0.99, 0.99], [[0.99]] * 3):
        assert binary.predict_proba(y_score) == pytest.approx(np.full(np.shape(y_score), 0.75))
    with pytest.raises(ValueError, match="3 labels"):
        calibrator.predict_proba([[0.0, 1.0]])


def test_a_frame_is_matched_by_name():
    pandas = pytest.importorskip("pandas")
    y_true, logits = miscalibrated(90, 3, bias=np.arange(3))
    frame = pandas.DataFrame(logits, columns=["c", "a", "b"])
    calibrator = im.fit_calibrator(frame.columns[y_true], frame, from_logits=True, method="affine")
    assert calibrator.labels == ("c", "a", "b")
    assert (calibrator.predict_proba(frame[["a", "b", "c"]]) == calibrator.predict_proba(logits)).all()
    assert im.expected_confusion(frame, from_logits=True).labels == ("c", "a", "b")


@both_methods
def test_the_scores_are_not_copied(method):
    y_true, logits = miscalibrated(4000, 64)
    logits = np.asfortranarray(logits.astype(">f2"))
    im.fit_calibrator(y_true, logits, from_logits=True)
    tracemalloc.start()
    im.fit_calibrator(y_true, logits, from_logits=True, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < logits.nbytes / 20


@pytest.mark.parametrize("classes", [3, 40])
@pytest.mark.parametrize(
    ("from_logits", "value", "whole_row", "words"),
    [
        (False, np.nan, False, "column 1 is nan"),
        (False, 1.5, False, "not a probability"),
        (False, -1.1e-4, False, "not a probability"),
        (False, 0.9, True, "sums to"),
        (True, np.nan, False, "column 1 is nan"),
        (True, np.inf, False, "column 1 is inf"),
        (True, -np.inf, True, "no finite logit"),
    ],
)
@pytest.mark.parametrize("clip", [None, 1e-6])
def test_bad_scores_are_refused_by_row(clip, from_logits, value, whole_row, words, classes):
    y_true, logits = miscalibrated(600, classes)
    y_score, options = softmax(logits).astype("f4"), {"from_logits": from_logits}
    calibrator = im.fit_calibrator(y_true, y_score, clip=clip, **options)
    y_score[[530, 590], slice(None) if whole_row else 1] = value
    for call in (
        lambda: im.fit_calibrator(y_true, y_score, clip=clip, **options),
        lambda: im.decompose(y_true, y_score, clip=clip, **options),
        lambda: im.expected_confusion(y_score, **options),
        lambda: calibrator.predict_proba(y_score),
    ):
        with pytest.raises(ValueError, match=f"y_score: row 530.*{words}"):
            call()


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"method": "isotonic"}, ValueError, "'temperature' or 'affine'"),
        ({"y_true": [0, 2, 1]}, ValueError, "row 1 is 2"),
        ({"y_true": ["a", "b", "a"]}, ValueError, "labels="),
        ({"y_true": [0, 1]}, ValueError, "y_true has shape"),
        ({"y_true": np.eye(3), "y_score": np.eye(3)}, ValueError, "argmax"),
        ({"y_true": [], "y_score": []}, ValueError, "no rows"),
        ({"y_score": None}, TypeError, "y_score"),
        ({"y_score": [0.5, 3, 0.5]}, ValueError, "from_logits=True"),
        ({"y_score": [0.5, np.nan, 0.5], "from_logits": True}, ValueError, "row 1 is nan"),
        ({"labels": [0, 1, 2]}, ValueError, "3 labels"),
        ({"labels": [0]}, ValueError, "two classes"),
        ({"sample_weight": [0, 0, 0]}, ValueError, "weight 0"),
        ({"sample_weight": [1, -1, 1]}, ValueError, "sample_weight: row 1"),
        ({"clip": 1}, ValueError, "clip"),
        ({"from_logits": "yes"}, TypeError, "from_logits"),
        ({"threads": 0}, ValueError, "threads"),
    ],
)
@pytest.mark.parametrize("function", [im.fit_calibrator, im.decompose])
def test_bad_arguments_are_named(function, change, error, words):
    with pytest.raises(error, match=words):
        function(**{"y_true": [0, 1, 1], "y_score": [0.4, 0.3, 0.9]} | change)
