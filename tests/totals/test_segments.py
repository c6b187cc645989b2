"""Each segment holds what its rows alone would give, whatever brings them."""

import copy
import itertools
import math
import pickle

import infometrics as im
import numpy as np
import pytest


def made_up(rows, classes, *, dtype=np.float64, logits=True, seed=0):
    """Two models' rows, with some of infinite loss, some ignored and some of weight 0."""
    random = np.random.default_rng(seed)
    scores = random.normal(0, 3, (2, rows, classes))
    scores[:, ::97, 0] = -math.inf
    if not logits:
        scores = np.exp(scores) / np.exp(scores).sum(axis=-1, keepdims=True)
    return {
        "y_true": np.where(random.random(rows) < 0.05, -100, random.integers(classes, size=rows)),
        "scores": scores.astype(dtype),
        "decisions": random.integers(-1, classes, size=(2, rows)),
        "sample_weight": random.choice([0, 1, 1, 0.1, 7.5, 1e-200, 1e200], rows),
        "groups": random.integers(300, size=rows),
    }


def feed(totals, kind, data, parts, rows=slice(None), **by):
    options = {name: data[name][rows] for name in ("sample_weight", "groups") if name in parts}
    scores = data["scores"][:, rows] if "scores" in parts else [None, None]
    decisions = data["decisions"][:, rows] if "decisions" in parts else [None, None]
    y_true = None if "unlabelled" in parts else data["y_true"][rows]
    if kind is im.Evaluator:
        totals.update(y_true, scores[0], y_pred=decisions[0], **options, **by)
    else:
        totals.update(
            y_true, *scores, baseline_pred=decisions[0], candidate_pred=decisions[1], **options, **by
        )
    return totals


def check_against_rows_alone(kind, classes, data, parts, keys, **settings):
    pattern = kind(classes, reject=-1, ignore_index=-100, **settings)
    segments = feed(im.Segments(pattern), kind, data, parts, by=keys)
    alone = {key: feed(pattern.copy(), kind, data, parts, keys == key) for key in np.unique(keys).tolist()}
    assert [(key, segments[key].to_bytes()) for key in segments] == [
        (key, totals.to_bytes()) for key, totals in alone.items() if totals != pattern
    ]
    assert segments.total().to_bytes() == feed(pattern.copy(), kind, data, parts).to_bytes()
    assert im.Segments.from_bytes(segments.to_bytes()) == segments
    return segments


PARTS = [
    f"{outputs} {weights} {groups}"
    for outputs in ("scores", "decisions", "scores decisions")
    for weights in ("", "sample_weight")
    for groups in ("", "groups")
]
# A few large segments, and many of a few rows.
KEYS = np.random.default_rng(1).geometric(0.3, 4000)


@pytest.mark.parametrize("parts", PARTS)
@pytest.mark.parametrize("kind", [im.Evaluator, im.Comparison])
def test_every_argument_reaches_its_segment(kind, parts):
    check_against_rows_alone(kind, 5, made_up(4000, 5), parts, KEYS, from_logits=True, intervals=True)


@pytest.mark.parametrize("parts", ["scores", "decisions groups", "scores decisions sample_weight groups"])
def test_a_comparison_splits_rows_without_a_truth(parts):
    check_against_rows_alone(
        im.Comparison, 5, made_up(4000, 5), f"unlabelled {parts}", KEYS, from_logits=True
    )


@pytest.mark.parametrize("logits", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("classes", [1, 3, 40, 300])
@pytest.mark.parametrize("kind", [im.Evaluator, im.Comparison])
def test_every_kernel_gives_the_bits_of_the_rows_alone(kind, classes, dtype, logits):
    data = made_up(1500, max(classes, 2), dtype=dtype, logits=logits)
    if classes == 1:
        data["scores"] = data["scores"][..., 1]
    check_against_rows_alone(kind, max(classes, 2), data, "scores", KEYS[:1500], from_logits=logits)


@pytest.mark.parametrize("parts", ["scores", "decisions", "scores decisions sample_weight groups"])
@pytest.mark.parametrize("kind", [im.Evaluator, im.Comparison])
def test_a_bad_row_counts_in_its_own_segment(kind, parts):
    data, keys = made_up(4000, 5), KEYS.copy()
    data["groups"] = data["groups"].astype(float)
    data["scores"][0, ::13], data["scores"][1, ::17], data["decisions"][:, ::19] = math.nan, math.nan, 77
    data["y_true"][::23], data["sample_weight"][::29], data["groups"][::31] = 9, -1, math.nan
    keys[23], data["sample_weight"][23] = 1000, 1
    settings = {"from_logits": True, "intervals": "groups" in parts, "on_invalid": "count"}
    report = check_against_rows_alone(kind, 5, data, parts, keys, **settings)[1000].report()
    assert (report.n, getattr(report, "baseline", report).n_invalid) == (0, 1)


def test_losses_of_every_size_add_up_exactly():
    data, random = made_up(4000, 2), np.random.default_rng(2)
    data["scores"] = random.choice([-1, 1], (2, 4000)) * 2.0 ** random.uniform(-3, 15, (2, 4000))
    check_against_rows_alone(im.Evaluator, 2, data, "scores", KEYS, from_logits=True)


def test_more_of_the_largest_losses_than_one_fixed_point_sum_holds():
    rows, logit = (2**13 + 1, 2**13), np.nextafter(8192, 0)
    segments, alone = (
        im.Segments(im.Evaluator(2, from_logits=True, threads=1)),
        im.Evaluator(2, from_logits=True),
    )
    y_true, y_score = np.broadcast_to(0, rows), np.broadcast_to([0, logit], (*rows, 2))
    segments.update(y_true, y_score, by=np.zeros((rows[0], 1), int))
    alone.update(y_true, y_score)
    assert segments[0] == alone


@pytest.mark.parametrize(
    ("kind", "classes", "parts"),
    [
        (im.Evaluator, 3, "scores"),
        (im.Evaluator, 3, "scores sample_weight"),
        (im.Evaluator, 30, "scores sample_weight groups"),
        (im.Comparison, 3, "scores sample_weight groups"),
    ],
)
def test_threads_batches_and_order_leave_no_trace(kind, classes, parts):
    """There are enough rows for several rounds and several threads."""
    data, keys = made_up(300_000, classes, dtype=np.float32), np.sqrt(np.arange(300_000) % 400).astype(int)
    settings = {"from_logits": True, "intervals": "groups" in parts}
    whole = check_against_rows_alone(kind, classes, data, parts, keys, threads=1, **settings)
    pattern = kind(classes, reject=-1, ignore_index=-100, threads=3, **settings)
    pieces = [
        feed(im.Segments(pattern), kind, data, parts, rows, by=keys[rows])
        for rows in np.split(np.argsort(keys), [5, 40_000])
    ]
    for order in itertools.permutations(pieces):
        assert sum(order).to_bytes() == whole.to_bytes()


def test_leading_axes_take_keys_as_they_take_groups():
    random, pattern = np.random.default_rng(0), im.Evaluator(4, from_logits=True)
    y_true, logits = random.integers(4, size=(3, 700)), random.normal(size=(3, 4, 700))
    by_text, by_place, flat = (im.Segments(pattern) for _ in range(3))
    by_text.update(y_true, logits, axis=1, by=[["a"], ["b"], ["a"]])
    by_place.update(y_true, logits, axis=1, by={"half": np.arange(700)[None] // 350, "text": [[0], [1], [2]]})
    flat.update(y_true.ravel(), logits.swapaxes(1, 2).reshape(-1, 4), by=np.repeat(["a", "b", "a"], 700))
    pattern.update(y_true[2, :350], logits[2, :, :350], axis=0)
    assert by_text == flat
    assert by_place[0, 2] == pattern


def test_one_row_of_plain_values():
    segments, alone = (
        im.Segments(im.Evaluator(["ok", "fraud"], reject="?")),
        im.Evaluator(["ok", "fraud"], reject="?"),
    )
    for totals, by in [(segments, {"by": "acme"}), (alone, {})]:
        totals.update("fraud", [0.2, 0.8], y_pred="?", sample_weight=2.0, **by)
        totals.update(y_true="ok", y_score=0.3, **by)
    assert segments["acme"] == alone
    canary = im.Segments(im.Comparison(3))
    canary.update(None, [0.2, 0.3, 0.5], [0.5, 0.3, 0.2], by={"model": 7})
    assert canary[(7,)].report().n == 1


def test_rows_that_add_nothing_make_no_segment():
    segments = im.Segments(im.Evaluator(2, ignore_index=-1), max_segments=1)
    segments.update([-1, 0, 1], [math.nan, math.nan, 0.5], sample_weight=[1, 0, 1], by=["a", "b", "c"])
    segments.update([], [], by=[])
    segments.update([], [], by="d")
    assert list(segments) == ["c"]


def filled(keys, **options):
    segments = im.Segments(im.Evaluator(2), **options)
    segments.update(np.zeros(len(keys), int), np.full(len(keys), 0.25), by=keys)
    return segments


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_names_the_callers_row_and_adds_nothing(threads):
    segments = im.Segments(im.Evaluator(2, threads=threads))
    segments.update(0, 0.5, by=1)
    before, y_true, scores = segments.to_bytes(), np.zeros(400_000, int), np.full(400_000, 0.5)
    keys = np.arange(400_000) % 7
    scores[[300_006, 300_007]] = 2
    with pytest.raises(ValueError, match=r"y_score: row 300006 is 2\.0"):
        segments.update(y_true, scores, by=keys)
    y_true[200_003] = 5
    with pytest.raises(ValueError, match="y_true: row 200003 is 5, not one of the labels"):
        segments.update(y_true, scores, by=keys)
    with pytest.raises(ValueError, match="groups bear only on intervals"):
        segments.update([0], [0.5], groups=[1], by=2)
    assert segments.to_bytes() == before


def test_the_limit_refuses_a_whole_update_or_merge():
    segments = filled([1, 2], max_segments=3)
    for grow in (
        lambda: segments.update([0] * 3, [0.5] * 3, by=[1, 3, 4]),
        lambda: segments.update([0] * 4, [0.5] * 4, by=[5, 6, 7, 8]),
        lambda: segments.merge(filled([1, 3, 4])),
    ):
        with pytest.raises(ValueError, match="more than 3 segments, which is max_segments"):
            grow()
        assert segments == filled([1, 2])
    assert list(segments.merge(filled([3, 2]))) == [1, 2, 3]


def test_a_column_of_ids_is_refused_before_the_rest_is_read():
    endless = np.broadcast_to(0, (10**7, 10**5))
    with pytest.raises(ValueError, match="more than 10000 segments"):
        im.Segments(im.Evaluator(2)).update(endless, y_pred=endless, by=np.arange(10**5)[None])


def test_the_limit_is_no_part_of_the_totals():
    narrow, wide = filled([1], max_segments=1), filled([2], max_segments=10**30)
    assert narrow.to_bytes() == filled([1]).to_bytes()
    assert list(narrow + wide) == list(wide + narrow) == [1, 2]
    for twin in (narrow.copy(), pickle.loads(pickle.dumps(narrow)), copy.deepcopy(narrow), narrow.drain()):
        with pytest.raises(ValueError, match="more than 1 segments"):
            twin.merge(wide)
    many = im.Segments.from_bytes(filled(np.arange(10_001), max_segments=20_000).to_bytes())
    assert len(many.merge(wide)) == 10_001


def test_copies_and_segments_are_independent():
    pattern = im.Evaluator(2)
    segments = im.Segments(pattern)
    segments.update(0, 0.25, by="a")
    twin, own, total, pairs = segments.copy(), segments["a"], segments.total(), segments._items()
    for totals in (own, total, pattern):
        totals.update(1, 0.5)
    assert segments == twin == filled(["a"])
    segments.update(0, 0.25, by="a")
    assert (segments, twin) == (filled(["a", "a"]), filled(["a"]))
    assert pairs == [("a", twin["a"])]


def test_the_verbs_of_an_evaluator():
    segments = same = filled(["a", "b"])
    segments += filled(["b", "c"])
    assert segments is same
    assert segments == sum(filled([key]) for key in "cbab") != filled(["a", "b", "c"])
    assert segments - filled(["a", "b"]) == filled(["b", "c"])
    with pytest.raises(ValueError, match="never added"):
        segments - filled(["d"])
    assert segments.merge(segments).drain() == filled(list("abbc" * 2))
    assert segments.to_bytes() == im.Segments(im.Evaluator(2)).to_bytes()
    assert segments.total() == im.Evaluator(2)
    assert segments != im.Evaluator(2)


@pytest.mark.parametrize(
    ("pattern", "complaint"),
    [
        (im.Evaluator(3), "differ in labels"),
        (im.Evaluator(2, clip=1e-9), "differ in clip"),
        (im.Evaluator(2, intervals=True), "differ in intervals"),
        (im.Comparison(2), "segments of comparisons"),
    ],
)
def test_other_patterns_do_not_combine(pattern, complaint):
    assert im.Segments(pattern) != im.Segments(im.Evaluator(2))
    with pytest.raises(ValueError, match=complaint):
        filled(["a"]).merge(im.Segments(pattern))


def test_wrong_arguments_are_refused():
    used, only_bad, unlabelled = im.Evaluator(2), im.Evaluator(2, on_invalid="count"), im.Comparison(2)
    used.update(0, 0.5)
    only_bad.update(0, 2.0)
    unlabelled.update(None, [0.5], [0.5])
    for pattern in (used, only_bad, unlabelled):
        with pytest.raises(ValueError, match="pattern holds rows"):
            im.Segments(pattern)
    for pattern in (im.Evaluator, 2, im.WindowedEvaluator(2, window=60), filled([])):
        with pytest.raises(TypeError, match="must be an empty Evaluator or Comparison"):
            im.Segments(pattern)
    for limit, error in [
        (0, ValueError),
        (-1, ValueError),
        (2.5, TypeError),
        (True, TypeError),
        (None, TypeError),
    ]:
        with pytest.raises(error, match="max_segments"):
            im.Segments(im.Evaluator(2), max_segments=limit)
    with pytest.raises(TypeError, match="cannot merge a Evaluator into Segments"):
        filled([]).merge(im.Evaluator(2))


def test_the_labels_are_stored_once():
    labels = [f"class {number}" for number in range(24_000)]
    segments = im.Segments(im.Comparison(labels))
    decided = labels[:10_000]
    segments.update(decided, None, None, baseline_pred=decided, candidate_pred=decided, by=np.arange(10_000))
    stored = segments.to_bytes()
    assert stored.count(b"class 23999") == 1
    assert im.Segments.from_bytes(stored) + segments == segments + segments


@pytest.mark.parametrize("kind", [im.Evaluator, im.Comparison])
def test_many_cells_add_up_the_same_in_many_updates(kind):
    """Each update leaves every segment some merging to do later."""
    data, keys, parts = made_up(60_000, 2), np.arange(60_000) % 20, "decisions groups"
    data["y_true"], *decisions = np.random.default_rng(0).integers(500, size=(3, 60_000))
    data["decisions"] = np.array(decisions)
    whole = check_against_rows_alone(kind, 500, data, parts, keys, intervals=True)
    segments = whole - whole
    for rows in np.split(np.arange(60_000), 6):
        feed(segments, kind, data, parts, rows, by=keys[rows])
    assert segments.to_bytes() == whole.to_bytes()


def test_the_repr_says_what_it_holds():
    assert repr(filled(["a", "b"])) == "<Segments of Evaluators of 2 classes: 2 keys>"
    canary = im.Segments(im.Comparison(3))
    canary.update(0, [1, 0, 0], [1, 0, 0], by={"day": "Monday", "model": 7})
    assert repr(canary) == "<Segments of Comparisons of 3 classes: 1 key by ['day', 'model']>"
