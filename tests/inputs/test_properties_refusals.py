"""Whatever is passed, a call gives an answer, a TypeError or a ValueError, and never panics."""

import datetime
import decimal
import fractions
import functools
import itertools
import math

import infometrics as im
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from infometrics.testing import strategies

# Casts of nonsense warn, as does an undefined NI.
pytestmark = pytest.mark.filterwarnings("ignore")

CLASSES, DECISIONS = np.array([0, 1, 2, 1, 0, 2]), np.array([0, 1, -1, 2, 0, 2])
SCORES = np.array([[6, 1, 1], [2, 4, 2], [3, 3, 2], [0, 2, 6], [8, 0, 0], [1, 2, 5]]) / 8
WEIGHTS = np.array([1, 2, 0.5, 0, 1, 1])
ROWS = {"labels": [0, 1, 2], "sample_weight": WEIGHTS, "ignore_index": -100, "threads": 1}
RESULT = {"from_logits": False, "base": 2, "reduction": "mean", "threads": 1}
LOSS = {"y_true": CLASSES, "y_score": SCORES, "clip": 1e-9, "from_logits": False, **ROWS}
MATRIX = {"y_true": CLASSES, "y_pred": DECISIONS, "reject": -1, **ROWS}


def figures(counts, labels, base, norm, level):
    matrix = im.ConfusionMatrix(counts, labels)
    shown = (
        str(matrix),
        repr(matrix),
        matrix._repr_html_(),
        matrix.per_class(),
        matrix + matrix,
        matrix.chance_ni,
    )
    return (
        shown,
        matrix.mutual_information(base),
        matrix.normalized_information(norm),
        matrix.ni_interval(level),
    )


def running_totals(y_true, y_score, y_pred, sample_weight, **options):
    evaluator = im.Evaluator(**options)
    before = evaluator.to_bytes()
    try:
        evaluator.update(y_true, y_score, y_pred=y_pred, sample_weight=sample_weight)
    except (TypeError, ValueError):
        assert evaluator.to_bytes() == before
        raise
    assert im.Evaluator.from_bytes(evaluator.to_bytes()) == evaluator
    return evaluator.report().to_dict()


def windowed(timestamp, now, **options):
    window = im.WindowedEvaluator(3, **options)
    window.update(CLASSES, SCORES, timestamp=timestamp)
    return window.report(now=now).to_dict()


def fitted(**call):
    rule = im.fit_rule(**call)
    assert im.DecisionRule.from_json(rule.to_json()) == rule
    return repr(rule), rule.implied_costs


def decided(y_score, **call):
    return im.bayes_rule(**call).predict(y_score)


@functools.cache
def two_normals():
    stats = pytest.importorskip("scipy.stats")
    return stats.norm(0), stats.norm(2)


def designed(**call):
    distributions = two_normals()
    from infometrics import densities

    return densities.evaluate(distributions, **call).predict([0.0, 1.0])


def exported(y_true, y_score, y_pred, sample_weight, tags, **options):
    registry = pytest.importorskip("prometheus_client").CollectorRegistry()
    from infometrics.prometheus import Metrics

    metrics = Metrics(**options, registry=registry)
    metrics.decided(y_pred, tags=tags)
    metrics.update(y_true, y_score, y_pred=y_pred, sample_weight=sample_weight, tags=tags)
    return list(registry.collect())


RANKING = {
    "y_true": CLASSES,
    "y_score": SCORES,
    "labels": [0, 1, 2],
    "y_pred": None,
    "from_logits": False,
    "sample_weight": WEIGHTS,
}
FIT = RANKING | {
    "max_reject_rate": 0.5,
    "objective": "ni",
    "per_class": True,
    "cv": 2,
    "random_state": 0,
    "reject": -1,
}
CONFIDENCE = {"y_score": SCORES[:, 0], "y_pred": CLASSES[::-1], "labels": None}
COSTS = {"labels": None, "from_logits": False, "reject": -1}

# A valid call of each function, with every argument.
CALLS = {
    "cross_entropy": (
        im.cross_entropy,
        LOSS | RESULT | {"class_weight": [1, 2, 3], "label_smoothing": 0.1, "axis": -1, "validate": True},
    ),
    "soft targets": (
        im.cross_entropy,
        RESULT | {"y_true": SCORES, "y_score": SCORES, "from_logits": True, "axis": -1},
    ),
    "binary_cross_entropy": (
        im.binary_cross_entropy,
        LOSS | RESULT | {"y_true": CLASSES % 2, "y_score": SCORES[:, 0], "labels": None},
    ),
    "perplexity": (im.perplexity, LOSS | {"labels": None, "axis": -1, "validate": False}),
    "entropy": (im.entropy, RESULT | {"p": SCORES, "axis": -1}),
    "kl_divergence": (
        im.kl_divergence,
        RESULT | {"p": SCORES, "q": SCORES, "sample_weight": WEIGHTS, "axis": -1},
    ),
    "confusion_matrix": (im.confusion_matrix, MATRIX),
    "named classes": (
        im.confusion_matrix,
        MATRIX
        | {"y_true": np.array(list("abcabc")), "y_pred": list("abc?bb"), "labels": None, "reject": "?"},
    ),
    "normalized_information": (im.normalized_information, MATRIX | {"labels": None}),
    "ConfusionMatrix": (
        figures,
        {
            "counts": np.array([[5, 1, 0], [2, 7, 1]]),
            "labels": ["a", "b"],
            "base": 2,
            "norm": "joint",
            "level": 0.9,
        },
    ),
    "Evaluator": (running_totals, LOSS | MATRIX | {"on_invalid": "raise"}),
    "counting Evaluator": (running_totals, LOSS | MATRIX | {"on_invalid": "count", "labels": 3}),
    "single row": (
        running_totals,
        LOSS | MATRIX | {"y_true": 1, "y_score": [0.2, 0.7, 0.1], "y_pred": 1, "sample_weight": 2.0},
    ),
    "WindowedEvaluator": (windowed, {"window": 60, "buckets": 6, "timestamp": np.arange(6.0), "now": 9}),
    "fit_rule": (fitted, FIT),
    "two-class rule": (
        fitted,
        FIT | {"y_true": CLASSES % 2, "y_score": SCORES[:, 1], "labels": None, "cv": None},
    ),
    "confidence rule": (fitted, FIT | CONFIDENCE | {"per_class": False}),
    "reject_curve": (im.reject_curve, RANKING),
    "confidence curve": (im.reject_curve, RANKING | CONFIDENCE),
    "bayes_rule": (
        decided,
        COSTS | {"costs": [[0, 1, 2, 0.3], [1, 0, 1, 0.3], [4, 1, 0, 0.3]], "y_score": SCORES},
    ),
    "two-class bayes_rule": (decided, COSTS | {"costs": [[0, 1, 0.3], [4, 0, 0.3]], "y_score": SCORES[:, 0]}),
    "densities": (
        designed,
        {"priors": [0.4, 0.6], "boundaries": [0.5, 1.5], "decisions": [0, -1, 1]},
    ),
    "Metrics": (
        exported,
        LOSS | MATRIX | {"labelnames": ["model"], "namespace": "a", "tags": {"model": "b"}},
    ),
    "from_json": (im.DecisionRule.from_json, {"text": im.bayes_rule([[0, 1], [1, 0]]).to_json()}),
    "from_bytes": (im.Evaluator.from_bytes, {"data": im.Evaluator(2).to_bytes()}),
}
NEVER_NAN = (im.cross_entropy, im.binary_cross_entropy, im.perplexity, im.entropy, im.kl_divergence)

ODD = [
    *(None, True, False, 0, 1, -1, 2, 3, 2**31, 2**63, -(2**63) - 1, 2**64, 10**400),
    *(0.0, -0.0, 0.5, 5e-324, 1e308, math.inf, -math.inf, math.nan, 1j),
    *("", "a", "0", "none", "\x00", "\ud800", b"a", object(), ..., len, float, slice(2)),
    *(
        decimal.Decimal("0.5"),
        decimal.Decimal("sNaN"),
        fractions.Fraction(1, 3),
        datetime.date(2020, 1, 1),
    ),
    *(
        np.float16(1),
        np.longdouble(0.5),
        np.uint64(2**64 - 1),
        np.True_,
        np.datetime64("NaT", "s"),
        np.ma.masked,
    ),
    *((), [], [[]], {}, {0: 1}, {"a": None}, {0, 1}, range(3), range(10**30), memoryview(b"abc")),
    *(
        np.empty((0, 2**40)),
        np.empty((2**40, 0)),
        np.zeros((1,) * 32),
        [np.zeros((1,) * 32)],
        [np.full((1,) * 32, None)],
        [np.full((1,) * 32, "a")],
        np.zeros(6, "U0"),
        np.zeros(6, "V0"),
    ),
]
ODD_VALUES = st.sampled_from(ODD)
DTYPES = (
    arrays.scalar_dtypes()
    | st.sampled_from(["O", "U3", "S3", "V8", "g", "G", "i4,f4"])
    | strategies.float_dtypes()
)
ANYTHING = st.one_of(
    ODD_VALUES,
    st.recursive(
        ODD_VALUES | st.integers() | st.floats() | st.text(max_size=3),
        lambda inner: st.lists(inner, max_size=6),
        max_leaves=8,
    ),
    arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=6)),
)


@st.composite
def damaged(draw, value):
    """Nearly the right value, which gets past the first checks."""
    array = np.array(value)
    kind = draw(st.sampled_from(["dtype", "bytes", "element", "number", "shape", "masked", "container"]))
    place = draw(st.integers(0, array.size - 1))
    if kind == "dtype":
        try:
            return strategies.with_layout(array.astype(draw(DTYPES)), draw(strategies.layouts()))
        except (TypeError, ValueError, OverflowError, RuntimeError):  # NumPy has no such cast
            return array
    if kind == "bytes":
        dtype = np.dtype(draw(strategies.float_dtypes() | strategies.label_dtypes() | st.just(bool)))
        size = array.size * dtype.itemsize
        return np.frombuffer(draw(st.binary(min_size=size, max_size=size)), dtype).reshape(array.shape)
    if kind in ("element", "number"):
        array = array.astype(object)
        array.reshape(-1)[place] = draw(ODD_VALUES if kind == "element" else st.integers() | st.floats())
        return draw(st.sampled_from([array, array.tolist()]))
    if kind == "masked":
        return np.ma.array(array, mask=np.arange(array.size).reshape(array.shape) == place)
    array = np.atleast_1d(array)
    if kind == "shape":
        return draw(
            st.sampled_from(
                [
                    array.T,
                    array[1:],
                    array[:0],
                    array[None],
                    array[..., None],
                    array[..., :0],
                    array[..., :1],
                    array.ravel(),
                    array[0],
                ]
            )
        )
    return draw(
        st.sampled_from([tuple, iter, list, lambda a: dict(enumerate(a)), lambda a: a.view(np.recarray)])
    )(array)


def attempt(name, changes):
    function, call = CALLS[name]
    try:
        result = function(**call | changes)
    except (TypeError, ValueError):
        return
    except BaseException as error:
        error.add_note(f"{name} with {changes!r:.300}")
        raise
    assert function not in NEVER_NAN or np.all(result >= 0), changes


@pytest.mark.parametrize("name", CALLS)
def test_every_odd_value_in_every_place(name):
    function, call = CALLS[name]
    assert function(**call) is not None
    for argument, value in itertools.product(call, ODD):
        attempt(name, {argument: value})
        for place in (0, -1) if np.ndim(call[argument]) else ():
            elements = np.array(call[argument], object)
            elements[(place,) * elements.ndim] = value
            attempt(name, {argument: elements})
            attempt(name, {argument: elements.tolist()})


def test_faults_that_the_campaign_found():
    with pytest.raises(ValueError, match="y_score: row 0 is nan"):
        im.binary_cross_entropy([0, 1], [np.ma.masked, None])
    with pytest.raises(ValueError, match="max_reject_rate is a share"):
        im.fit_rule([0, 1], [0.2, 0.8], max_reject_rate=10**400)
    with pytest.raises(ValueError, match="counts"):
        im.ConfusionMatrix([np.zeros((1,) * 32)])


@pytest.mark.parametrize("name", CALLS)
@given(data=st.data())
@settings(max_examples=settings().max_examples // 10 if settings().derandomize else settings().max_examples)
def test_arbitrary_arguments(name, data):
    call = CALLS[name][1]
    arguments = data.draw(st.lists(st.sampled_from(list(call)), min_size=1, max_size=3, unique=True))
    wrong = {
        argument: data.draw(ANYTHING | damaged(call[argument]), label=argument) for argument in arguments
    }
    for argument, value in wrong.items():
        attempt(name, {argument: value})
    attempt(name, wrong)
