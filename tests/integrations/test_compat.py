"""`infometrics.compat` gives scikit-learn's values, types, and kinds of error and warning."""

import inspect
import math
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from infometrics import compat

pytest.importorskip("sklearn", minversion="1.9", reason="compat follows scikit-learn 1.9")
metrics, sparse = pytest.importorskip("sklearn.metrics"), pytest.importorskip("scipy.sparse")

ALPHABETS = st.sampled_from(
    [[0, 1, 2, 3], [7, -2, 10**12, 3], ["b", "a", "10", "9"], [2.0, 0.0, -1.0, 1.0], [True, False]]
)
FORMS = st.sampled_from([list, tuple, np.array, lambda labels: np.array(labels)[:, None]])


def outcome(function, arguments, options):
    """The result or the error, and the kinds of warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except (ArithmeticError, IndexError, TypeError, ValueError) as error:
            return error, None
    return result, {warning.category for warning in caught}


def check(name, *arguments, rtol=1e-11, atol=1e-14, **options):
    theirs, their_warnings = outcome(getattr(metrics, name), arguments, options)
    ours, our_warnings = outcome(getattr(compat, name), arguments, options)
    if isinstance(theirs, Exception):
        assert isinstance(ours, (ArithmeticError, TypeError, ValueError)), (ours, theirs)
        for kind in (ArithmeticError, TypeError, ValueError):
            assert isinstance(ours, kind) or not isinstance(theirs, kind), (ours, theirs)
        return theirs
    assert (type(ours), our_warnings) == (type(theirs), their_warnings), (ours, theirs)
    np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=atol, strict=True)
    return theirs


def column(elements, rows):
    return st.lists(elements, min_size=rows, max_size=rows)


def weights(rows):
    eighths = st.integers(-8, 40).map(lambda count: count / 8)
    return st.none() | column(st.integers(-1, 3), rows) | column(eighths, rows) | column(st.booleans(), rows)


@pytest.mark.parametrize("name", compat.__all__)
def test_the_signatures_are_the_same(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(parameter.name, parameter.kind, parameter.default) for parameter in found]

    assert parameters(compat) == parameters(metrics)


@given(st.data(), ALPHABETS, st.integers(1, 12), st.sampled_from([None, "true", "pred", "all"]))
def test_confusion_matrix(data, alphabet, rows, normalize):
    label = st.sampled_from(alphabet)
    y_true, y_pred = (data.draw(FORMS)(data.draw(column(label, rows))) for _ in range(2))
    labels = data.draw(st.none() | st.lists(label, max_size=4))
    check(
        "confusion_matrix",
        y_true,
        y_pred,
        labels=labels,
        sample_weight=data.draw(weights(rows)),
        normalize=normalize,
    )


@given(st.data(), st.integers(0, 12), st.sampled_from(["min", "geometric", "arithmetic", "max"]))
def test_mutual_information(data, rows, method):
    alphabets = ALPHABETS | st.just([0.5, 1.0, -0.25])
    first, second = (data.draw(column(st.sampled_from(data.draw(alphabets)), rows)) for _ in range(2))
    check("mutual_info_score", first, second)
    check("normalized_mutual_info_score", first, np.array(second), average_method=method)


@given(st.data(), st.integers(1, 4), st.integers(1, 4))
def test_contingency(data, rows, columns):
    counts = np.array(data.draw(column(column(st.integers(0, 3) | st.integers(0, 10**6), columns), rows)))
    form = data.draw(st.sampled_from([np.ndarray.tolist, np.float32, sparse.csr_array, sparse.coo_matrix]))
    check("mutual_info_score", None, None, contingency=form(counts))


@given(st.data(), ALPHABETS, st.integers(1, 8), st.sampled_from(["f2", "f4", "f8"]), st.booleans())
def test_log_loss(data, alphabet, rows, dtype, normalize):
    classes = alphabet[: data.draw(st.integers(2, len(alphabet)))]
    y_true = data.draw(column(st.sampled_from(classes), rows))
    labels = data.draw(st.sampled_from([None, classes, sorted(classes)]))
    shares = st.sampled_from([0, 1e-30, 1e-9]) | st.floats(0.01, 1)
    scores = np.array(data.draw(column(column(shares, len(classes)).filter(any), rows)))
    scores = (scores / scores.sum(axis=1, keepdims=True) * data.draw(st.sampled_from([1, 1, 0.9]))).astype(
        dtype
    )
    layouts = [scores, np.asfortranarray(scores), *([scores[:, 1], scores[:, 1:]] * (len(classes) == 2))]
    if labels is None and data.draw(st.booleans()):
        y_true = data.draw(column(column(st.integers(0, 1), len(classes)), rows))
    else:
        y_true = data.draw(FORMS)(y_true)
    # scikit-learn computes in the scores' dtype, so its own rounding sets the tolerance.
    tolerance = 64 * float(np.finfo(dtype).eps)
    options = {"labels": labels, "normalize": normalize, "rtol": tolerance, "atol": tolerance}
    weight = data.draw(st.none() | column(st.integers(0, 3), rows))
    check("log_loss", y_true, data.draw(st.sampled_from(layouts)), sample_weight=weight, **options)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8"])
def test_probabilities_are_clipped_at_both_ends(dtype):
    eps = float(np.finfo("f8" if dtype == "i8" else dtype).eps)
    for scores in (np.eye(2, dtype=dtype), np.array([0, 1], dtype)):
        assert compat.log_loss([0, 1], scores) == pytest.approx(-math.log1p(-eps), rel=1e-12, abs=0)
        assert compat.log_loss([1, 0], scores) == pytest.approx(-math.log(eps), rel=1e-12)


@pytest.mark.parametrize("width", [2, 3, 700])
@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, np.float32])
def test_every_row_of_a_long_input_is_surveyed(width, layout):
    random = np.random.default_rng(0)
    y_true, scores = random.integers(0, width, 1100), layout(random.dirichlet(np.ones(width), 1100))
    options = {"labels": np.arange(width), "rtol": 1e-6, "sample_weight": random.random(1100) - 0.1}
    assert isinstance(check("log_loss", y_true, scores, **options), float)
    for row in (0, 600, 1099):
        changed = scores.copy("K")
        changed[row] *= 0.99
        with pytest.warns(UserWarning, match="away from 1"):
            compat.log_loss(y_true, changed, labels=range(width))
        changed[row, -1] = -1e-30
        with pytest.raises(ValueError, match=f"row {row}, column {width - 1}"):
            compat.log_loss(y_true, changed, labels=range(width))


ODD_LABELS = [
    *(None, "ab", 3, np.array(3), iter([0, 1]), {0, 1}, sparse.csr_array(np.eye(2)), [], [0]),
    *([0, math.nan], [0, math.inf], [0.5, 1], [0, None], ["a", None], [0, "a"], ["a", "b"], [True, 2]),
    *([b"a", b"b"], np.array([b"a", b"b"]), np.array([0, 1], object), np.array(["a", 1], object)),
    *([[0, 1], [1, 0]], [[0, 2], [1, 0]], np.array([[0], [1]]), [[0], [0, 1]], np.zeros((2, 1, 1)), [0, 1j]),
]


@pytest.mark.parametrize("labels", ODD_LABELS, ids=lambda labels: type(labels).__name__)
@pytest.mark.parametrize("name", compat.__all__)
def test_odd_labels(name, labels):
    check(name, labels, [0.25, 0.5] if name == "log_loss" else [0, 1])


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"y_proba": scores}
            for scores in (None, 0.5, [], [0.5], [0.5, 1.00001], [0.5, math.nan], ["a", "b"])
        ),
        *({"y_proba": np.ones(shape) / 3} for shape in ((2, 3), (2, 0), (2, 1, 1))),
        *(
            {"labels": labels}
            for labels in ([], [0], [0, 2], [0, 1, 1], [0, 1, 2], [0.5, 1], ["a", "b"], "ab")
        ),
        *({"sample_weight": weight} for weight in (2, [1], [0, 0], [1, -1], [1, math.inf], [[1], [1]])),
        {"normalize": 1},
        {"y_pred": [0.5, 0.5]},
        {"y_pred": [0.5, 0.5], "y_proba": None},
    ],
    ids=str,
)
def test_odd_options_of_log_loss(options):
    check("log_loss", [0, 1], **{"y_proba": [0.25, 0.5], **options})


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("confusion_matrix", {"normalize": True}),
        ("confusion_matrix", {"labels": "ab"}),
        ("confusion_matrix", {"labels": [1, 0.5]}),
        ("confusion_matrix", {"sample_weight": [1, math.nan]}),
        ("normalized_mutual_info_score", {"average_method": "joint"}),
        ("mutual_info_score", {"contingency": [1, 2]}),
        ("mutual_info_score", {"contingency": [[1, math.nan], [1, 1]]}),
    ],
    ids=str,
)
def test_odd_options(name, options):
    check(name, [0, 1], [1, 1], **options)


def test_warnings_point_at_the_caller():
    with pytest.warns((UserWarning, FutureWarning)) as caught:  # noqa: PT031
        compat.log_loss([0, 1], y_pred=[[0.5, 0.25]] * 2, labels=[1, 0])
        compat.log_loss(np.eye(2), [[0.5, 0.25]] * 2)
        compat.confusion_matrix([0], [0])
        compat.mutual_info_score([0.5], [0])
    assert [warning.filename for warning in caught] == [__file__] * 6


def test_frames_are_read_by_position():
    pd = pytest.importorskip("pandas")
    labels = pd.Series(["b", "a", "b"], dtype="category")
    check("log_loss", labels, pd.DataFrame({"b": [0.25, 0.5, 1], "a": [0.75, 0.5, 0]}))
    check("confusion_matrix", labels, pd.Series(["a", "a", "c"]), sample_weight=pd.Series([1, 2, 3]))
    check("mutual_info_score", labels, pd.Series([1, 2, 1], dtype="Int8"))


@pytest.mark.parametrize("unit", [10**9, 2**60, 0.1])
def test_a_table_whose_counts_overflow_or_are_fractions_gets_the_right_value(unit):
    expected = 0.8 * math.log(1.6) + 0.2 * math.log(0.4)
    table = np.array([[4, 1], [1, 4]]) * unit
    for form in (table, sparse.csr_array(table)):
        assert compat.mutual_info_score(None, None, contingency=form) == pytest.approx(expected, rel=1e-12)


def test_counts_beyond_float64_keep_their_last_bit():
    size = 2**60
    nearly_independent = compat.mutual_info_score(None, None, contingency=[[size + 1, size], [size, size]])
    assert nearly_independent == pytest.approx(1 / (32 * size**2), rel=1e-12, abs=0)


def test_a_negative_count_is_refused():
    with pytest.raises(ValueError, match="row 0, column 1 is -1"):
        compat.mutual_info_score(None, None, contingency=[[4, -1], [1, 4]])


def test_integer_weights_add_up_exactly_and_never_wrap():
    matrix = compat.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**62 + 1, -3, -(2**63)])
    assert (matrix.dtype, matrix.tolist()) == (np.int64, [[2**62 - 2, 0], [0, -(2**63)]])
    matrix = compat.confusion_matrix([0, 1, 1], [0, 1, 1], sample_weight=[2**63 - 1] * 3)
    assert matrix.tolist() == [[2**63 - 1, 0], [0, 2**64 - 2]]


def test_a_float16_sum_does_not_overflow():
    rows = np.arange(200_000) % 2
    total = compat.log_loss(rows, np.full(len(rows), 0.5, np.float16), normalize=False)
    assert total == pytest.approx(len(rows) * math.log(2), rel=1e-12)
