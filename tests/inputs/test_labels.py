"""Labels of every kind, markers, missing values and the limit on classes, in NumPy arrays and lists."""

import decimal
import enum
import math
import subprocess
import sys
import tracemalloc

import infometrics as im
import numpy as np
import pytest

TRUE, DECIDED = [0, 1, 1, 2, 2, 2], [0, 1, 0, 2, 2, 1]
COUNTS = [[1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 2, 0]]
SCORES = [[0.5, 0.25, 0.25], [0.125, 0.125, 0.75]]
LIMIT = 1_048_576

HAS_STRING_DTYPE = hasattr(getattr(np, "dtypes", None), "StringDType")
needs_string_dtype = pytest.mark.skipif(not HAS_STRING_DTYPE, reason="StringDType came with NumPy 2")
STRING_DTYPES = ["U", "S", ">U40", object, pytest.param("T", marks=needs_string_dtype)]


@pytest.mark.parametrize("dtype", [*"bBhHiIlLqQefdg", ">i2", ">u8", ">f4", object])
def test_whole_numbers_of_any_dtype_are_the_same_labels(dtype):
    matrix = im.confusion_matrix(np.array(TRUE, dtype), DECIDED)
    assert (matrix.labels, matrix.counts.tolist()) == ((0, 1, 2), COUNTS)
    assert im.cross_entropy(np.array([0, 1], dtype), SCORES, base=2) == pytest.approx(2, rel=1e-12)


@pytest.mark.parametrize("dtype", STRING_DTYPES)
def test_strings_of_any_dtype_are_the_same_labels(dtype):
    names = np.array(["", "a", "a name too long to be stored in line"])
    truth, decided = names[TRUE].astype(dtype), names[DECIDED].astype(dtype)
    for rows in (slice(None), slice(None, None, -1)):
        matrix = im.confusion_matrix(truth[rows].reshape(2, 3).T, decided[rows].reshape(2, 3).T)
        assert (matrix.labels, matrix.counts.tolist()) == (tuple(names), COUNTS)
    assert im.confusion_matrix(truth[::-1], names[DECIDED][::-1].tolist()).counts.tolist() == COUNTS


@needs_string_dtype
@pytest.mark.parametrize("missing", [None, math.nan])
def test_a_missing_variable_width_string_is_missing_and_not_empty(missing):
    decided = np.array(["", missing, "é" * 300, "é" * 300], np.dtypes.StringDType(na_object=missing))
    matrix = im.confusion_matrix(["", "", "é" * 300, ""], decided, reject=math.nan)
    assert matrix.counts.tolist() == [[1, 1, 1], [0, 1, 0]]
    decided[0] = "the array's lock was given back"


def test_strings_that_differ_only_at_the_end_or_are_not_utf8_stay_apart():
    labels = ["a", "a ", "a\0", "\ud800"]
    assert im.confusion_matrix(labels, labels).counts.diagonal().tolist() == [1, 1, 1, 1]


def test_bools_stay_bools_and_index_two_columns():
    assert im.confusion_matrix([True, False], [True, True]).labels == (False, True)
    assert (
        repr(im.confusion_matrix(np.array([True, False], object), np.array([True, True])).labels)
        == "(False, True)"
    )
    assert im.cross_entropy([True], [[0.75, 0.25]], base=2) == pytest.approx(2)


def test_enum_members_count_as_their_values():
    Level, Pet = enum.IntEnum("Level", ["low", "high"]), enum.StrEnum("Pet", ["cat", "dog"])
    assert im.confusion_matrix([Level.low, Level.high], [1, 2]).accuracy == 1
    assert im.confusion_matrix([Pet.cat, Pet.dog], ["cat", "dog"]).accuracy == 1


def test_large_integers_are_not_rounded_together():
    labels = [-1, 2**63, 2**63 + 1]
    assert im.confusion_matrix(labels, labels).labels == tuple(labels)
    matrix = im.confusion_matrix(np.array([2**64 - 1], np.uint64), np.array([-1]))
    assert (matrix.labels, matrix.accuracy) == ((-1, 2**64 - 1), 0)


@pytest.mark.parametrize("form", [list, tuple, np.array, iter, dict.fromkeys])
def test_labels_are_never_sorted(form):
    assert im.cross_entropy(["b", "c"], SCORES, labels=form(["b", "c", "a"]), base=2) == pytest.approx(2)
    assert im.confusion_matrix(TRUE, DECIDED, labels=form([2, 1, 0])).counts[0].tolist() == [2, 1, 0, 0]


@pytest.mark.parametrize(
    ("labels", "error", "words"),
    [
        ([0, 1, 1.0], ValueError, "more than once"),
        ([0, 1, 2.5], ValueError, "2.5"),
        ([0, 1, None], ValueError, "nan"),
        ([0, 1, "2"], TypeError, "mixed types"),
        ({0, 1, 2}, TypeError, "column order"),
        ("abc", TypeError, "column order"),
        ([0, 1], ValueError, "row 3 is 2"),
    ],
)
def test_bad_lists_of_labels_are_refused(labels, error, words):
    with pytest.raises(error, match=words):
        im.confusion_matrix(TRUE, DECIDED, labels=labels)


def test_strings_beside_score_columns_ask_for_labels():
    with pytest.raises(ValueError, match=r"row 0 is 'a'; pass labels="):
        im.cross_entropy(["a", "b"], SCORES)


@pytest.mark.parametrize(
    ("y_true", "y_pred"), [([1, "1"], [1, 1]), (["1", 1], ["1", "1"]), ([1, 2], ["1", "2"])]
)
def test_numbers_beside_strings_are_refused(y_true, y_pred):
    for kind in (TypeError, ValueError):
        with pytest.raises(kind, match="mixed types"):
            im.confusion_matrix(y_true, y_pred)


@pytest.mark.parametrize(
    "labels", [np.array([1j]), np.array(["2020"], "M8[Y]"), [decimal.Decimal(1)], [{}], {0}, None]
)
def test_what_cannot_be_a_label_is_a_type_error(labels):
    with pytest.raises(TypeError, match="y_true"):
        im.confusion_matrix(labels, [0])


@pytest.mark.parametrize(
    ("y_pred", "reject"),
    [
        ([0, -1, 1], -1),
        ([0, "review", 1], "review"),
        ([0, 0.5, 1], 0.5),
        ([0, None, 1], math.nan),
        (np.array([0, np.nan, 1], np.float16), math.nan),
        (np.array([0, 255, 1], np.uint8), np.int64(255)),
        (np.ma.array([0, 1, 1], mask=[0, 1, 0]), math.nan),
        (np.ma.array([False, True, True], mask=[0, 1, 0]), math.nan),
        ([0, np.ma.masked, 1], math.nan),
    ],
)
@pytest.mark.filterwarnings("ignore:Warning. converting a masked element")
def test_reject_markers(y_pred, reject):
    assert im.confusion_matrix([0, 0, 1], y_pred, reject=reject).counts.tolist() == [[1, 0, 1], [0, 1, 0]]
    evaluator = im.Evaluator(2, reject=reject)
    evaluator.update([0, 0, 1], y_pred=y_pred)
    assert evaluator.report().confusion.counts.tolist() == [[1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize("labels", [["a", "b"], [2**60, 2**60 + 1]])
def test_a_masked_label_is_missing_whatever_lies_under_it(labels):
    decided = np.ma.array([labels[0], labels[0], labels[1]], mask=[0, 1, 0])
    matrix = im.confusion_matrix(decided.data, decided, reject=math.nan)
    assert (list(matrix.labels), matrix.counts.tolist()) == (labels, [[1, 0, 1], [0, 1, 0]])


@pytest.mark.parametrize("labels", [[0, None], ["a", math.nan], np.ma.array([0, 1], mask=[0, 1])])
def test_a_missing_label_that_reject_does_not_explain_is_refused(labels):
    present = [labels[0]] * 2
    with pytest.raises(ValueError, match=r"y_pred: row 1 is missing; pass reject=math\.nan"):
        im.confusion_matrix(present, labels)
    with pytest.raises(ValueError, match="y_true: row 1 is missing"):
        im.confusion_matrix(labels, present)


def test_the_reject_marker_may_not_be_a_class():
    with pytest.raises(ValueError, match="may not be a class"):
        im.confusion_matrix(TRUE, DECIDED, labels=[0, 1, 2], reject=2)
    with pytest.raises(ValueError, match="row 3 is the reject marker"):
        im.confusion_matrix(TRUE, DECIDED, reject=2)


def test_ignore_index_is_compared_by_value():
    with pytest.raises(ValueError, match="row 1 is 156"):
        im.cross_entropy(np.array([0, 156], np.uint8), SCORES, ignore_index=-100)
    for y_true, ignored in [(np.array([0, -100], np.int8), -100), ([0, "pad"], "pad"), ([0, None], math.nan)]:
        assert im.cross_entropy(y_true, SCORES, ignore_index=ignored, base=2) == pytest.approx(1)
        assert im.confusion_matrix(y_true, [0, 7], ignore_index=ignored).labels == (0,)


@pytest.mark.parametrize(
    "scores", [[SCORES[0], [None] * 3], [SCORES[0], None], np.ma.array(SCORES, mask=[[0] * 3, [1] * 3])]
)
def test_missing_scores_matter_only_in_a_row_that_counts(scores):
    assert im.cross_entropy([0, 1], scores, sample_weight=[1, 0], base=2) == pytest.approx(1)
    with pytest.raises(ValueError, match="y_score: row 1, column 0"):
        im.cross_entropy([0, 1], scores)
    evaluator = im.Evaluator(3, on_invalid="count")
    evaluator.update([0, 1], scores)
    assert (evaluator.report().n, evaluator.report().n_invalid) == (1, 1)


def test_ragged_and_non_numeric_scores_name_the_row():
    with pytest.raises(ValueError, match="row 1 has 1 entries, but row 0 has 2"):
        im.cross_entropy([0, 0], [[0.5, 0.5], [1.0]])
    with pytest.raises(TypeError, match=r"row 1, column 0 is '0\.5'"):
        im.cross_entropy([0, 0], np.array([[0.5, 0.5], ["0.5", 0.5]], object))
    assert im.binary_cross_entropy([1], [decimal.Decimal("0.25")], base=2) == pytest.approx(2)


def test_too_many_classes_are_refused_before_the_rest_is_read():
    # Each row repeats the same ids, and there are more rows than could ever be read.
    ids = np.broadcast_to(np.arange(2 * LIMIT), (10**7, 2 * LIMIT))
    with pytest.raises(ValueError, match=str(LIMIT)):
        im.confusion_matrix(ids, ids, threads=1)
    for labels in (range(10**30), iter(range(10**30))):
        with pytest.raises(ValueError, match=str(LIMIT)):
            im.Evaluator(labels)
    with pytest.raises(ValueError, match="16777216"):
        im.entropy(np.broadcast_to(np.float32(0), (1, 2**24 + 1)), from_logits=True)


@pytest.mark.parametrize("form", [lambda ids: ids.view("S8"), lambda ids: ids.astype(object)])
def test_too_many_strings_or_objects_are_refused(form):
    ids = form(np.arange(LIMIT + 100))
    with pytest.raises(ValueError, match=str(LIMIT)):
        im.confusion_matrix(ids, ids)


def unaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        unaligned,
        lambda array: array[::-2],
        lambda array: array.astype(array.dtype.newbyteorder()),
        lambda array: np.broadcast_to(array[:1], array.shape),
        np.ma.array,
    ],
)
def test_arrays_are_read_where_they_lie(layout):
    labels, scores = layout(np.ones(200_000, np.int16)), layout(np.full((200_000, 2), 0.5, np.float16))
    tracemalloc.start()
    try:
        im.Evaluator(2).update(labels, scores, y_pred=labels, sample_weight=labels)
        loss = im.cross_entropy(labels, scores, labels=[7, 1], base=2)
        total = im.confusion_matrix(labels, labels).total
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (loss, total) == (pytest.approx(1), len(labels))
    assert peak < 50_000


def test_arrays_and_lists_import_no_optional_package():
    program = """
import sys, numpy as np, infometrics as im
from infometrics import compat
im.cross_entropy(["a"], [[0.5, 0.5]], labels=["a", "b"], class_weight={"a": 2})
im.kl_divergence([0.5, 0.5], np.ma.array([0.5, 0.5]))
im.confusion_matrix(np.array(["a", "b"]), ["a", None], reject=np.nan)
im.Evaluator(2).update([0, 1], [0.5, 0.5])
compat.log_loss([0, 1], [0.5, 0.5]), compat.mutual_info_score([0, 1], [0, 1])
optional = {"jax", "ml_dtypes", "pandas", "polars", "pyarrow", "scipy", "sklearn", "torch"}
print(sorted(optional & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize("options", [{}, {"axis": 0}], ids=["quick way", "general way"])
def test_a_lone_label_keeps_a_nul_at_its_end(options):
    evaluator = im.Evaluator(["a", "a\0"])
    evaluator.update("a\0", np.array([0.75, 0.25]), **options)
    assert evaluator.report().cross_entropy == pytest.approx(np.log(4))
    with pytest.raises(ValueError, match="not one of the labels"):
        im.Evaluator(["b", "a"]).update("a\0", np.array([0.75, 0.25]), **options)
