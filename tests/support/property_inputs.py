"""Whole calls, put together from the public strategies, and the documented accuracy to hold them to."""

import functools
import math

import numpy as np
from hypothesis import strategies as st
from infometrics.testing import strategies

# Narrow rows go across the lanes, in blocks of up to 256 rows; wide ones along them, in chunks of up to 1024.
SHAPES = st.one_of(
    strategies.shapes(max_classes=66, max_rows=520, max_cells=1600),
    strategies.shapes(min_classes=60, max_rows=9, max_cells=1000),
    st.tuples(st.integers(1, 2), st.sampled_from([511, 513, 1023, 1024, 1025, 1031, 2047, 2049, 3073])),
)
# One column of logits is refused.
ONE_COLUMN = st.tuples(strategies.sizes(1, 520), st.just(1))
BASES = st.sampled_from([math.e, 2, 10, 1.5])
REDUCTIONS = st.sampled_from(["none", "none", "mean", "sum"])
CLIPS = st.sampled_from([1e-15, 1e-7, 0.25, 1e-40, 1e-300])
NAMINGS = st.sampled_from(
    [lambda k: f"class {-k}", lambda k: 10**12 - 7 * k, lambda k: k + 1, lambda k: -2.0 - k]
)

# Weighted and summed, logits up to this size stay inside float64.
SUMMABLE = 1e270


def wide(array):
    return np.asarray(array).astype(np.float64)


@st.composite
def scores(draw, shape, from_logits, max_magnitude=SUMMABLE, rounded=True, dtype=None):
    """Rows of one kind, or of two, so that fast and careful paths meet within a vector."""
    if from_logits:
        kind = functools.partial(strategies.logits, *shape, max_magnitude=max_magnitude)
    else:
        kind = functools.partial(strategies.probabilities, *shape, rounded=rounded)
    first = draw(kind(dtype=dtype))
    if draw(st.booleans()):
        second = draw(kind(dtype=first.dtype.name))
        return relaid(draw, np.where(draw(some_rows(len(first)))[:, None], second, first))
    return first


def some_of(**options):
    """Keyword arguments, each of which may be left out."""
    return st.fixed_dictionaries({}, optional=options)


def some_rows(rows):
    return st.integers(0, 999).map(lambda seed: np.random.default_rng(seed).random(rows) < 0.3)


def relaid(draw, array):
    return strategies.with_layout(array, draw(strategies.layouts()))


def spoiled(draw, array, rows):
    """The array with nonsense in rows that must not be read."""
    array = array.copy()
    array[rows] = draw(st.sampled_from([math.nan, math.inf, -math.inf, -3]))
    return relaid(draw, array)


def folded(draw, by_row, by_cell):
    """The same rows over several leading axes, with the classes on any axis. Gives the arrays and `axis`."""
    rows = len(next(iter(by_cell.values())))
    first = draw(st.sampled_from([n for n in range(1, rows + 1) if rows % n == 0]))
    leading = draw(st.sampled_from([(first, rows // first), (first, 1, rows // first)]))
    axis = draw(st.integers(-len(leading) - 1, len(leading)))
    arrays = {name: array.reshape(leading) for name, array in by_row.items()}
    arrays |= {name: np.moveaxis(array.reshape(*leading, -1), -1, axis) for name, array in by_cell.items()}
    return {name: relaid(draw, array) for name, array in arrays.items()} | {"axis": axis}


@st.composite
def batches(draw, soft=None, **options):
    """`y_true`, `y_score` and `from_logits`."""
    from_logits = draw(st.booleans())
    y_score = draw(scores(draw(SHAPES if from_logits else SHAPES | ONE_COLUMN), from_logits, **options))
    # With one class, a column of labels and a column of distributions look alike.
    soft = y_score.shape[1] > 1 and (draw(st.booleans()) if soft is None else soft)
    y_true = draw((strategies.soft_targets if soft else strategies.hard_targets)(y_score))
    return {"y_true": y_true, "y_score": y_score, "from_logits": from_logits}


@st.composite
def binary_batches(draw, soft=None):
    from_logits, rows = draw(st.booleans()), strategies.sizes(1, 1100)
    if from_logits:
        y_score = draw(strategies.binary_logits(rows, max_magnitude=SUMMABLE))
    else:
        y_score = draw(strategies.binary_probabilities(rows, rounded=True))
    soft = draw(st.booleans()) if soft is None else soft
    y_true = draw(strategies.binary_targets(y_score, from_logits=from_logits, soft=soft))
    return {"y_true": y_true, "y_score": y_score, "from_logits": from_logits}


def leave_rows_out(draw, call, classes):
    """Perhaps name the classes, weight the rows and ignore some, whose scores then hold nonsense."""
    y_true = call["y_true"]
    unread = np.zeros(len(y_true), bool)
    if draw(st.booleans()):
        call["sample_weight"] = draw(strategies.weights(len(y_true)))
        unread = call["sample_weight"] == 0
    if y_true.dtype.kind in "iub":
        if draw(st.integers(0, 3)) == 3:
            call["labels"] = list(map(draw(NAMINGS), range(classes)))
            call["y_true"] = np.array(call["labels"])[y_true.astype(int)]
        elif draw(st.booleans()):
            call["ignore_index"] = draw(st.sampled_from([-100, 0, 255]))
            y_true = np.where(draw(some_rows(len(y_true))), call["ignore_index"], y_true.astype(np.int16))
            call["y_true"] = relaid(draw, y_true)
            unread = unread | (y_true == call["ignore_index"])
    if unread.any():
        call["y_score"] = spoiled(draw, call["y_score"], unread)


@st.composite
def cross_entropy_calls(draw):
    call = draw(batches())
    classes = call["y_score"].shape[1]
    leave_rows_out(draw, call, classes)
    if classes > 1 and draw(st.integers(0, 3)) == 3:
        arrays = {name: call[name] for name in ("y_true", "y_score", "sample_weight") if name in call}
        by_row, by_cell = ({name: a for name, a in arrays.items() if a.ndim == ndim} for ndim in (1, 2))
        call |= folded(draw, by_row, by_cell)
    if draw(st.booleans()):
        smoothing = st.sampled_from([0.1, 1e-9, 1.0])
        call |= draw(some_of(class_weight=strategies.weights(classes), label_smoothing=smoothing, clip=CLIPS))
    return call | draw(some_of(base=BASES, validate=st.just(False))) | {"reduction": draw(REDUCTIONS)}


@st.composite
def binary_calls(draw):
    call = draw(binary_batches())
    leave_rows_out(draw, call, 2)
    rows = len(call["y_true"])
    if rows % 3 == 0:
        call |= {name: value.reshape(-1, 3) for name, value in call.items() if isinstance(value, np.ndarray)}
    return call | draw(some_of(clip=CLIPS, base=BASES)) | {"reduction": draw(REDUCTIONS)}


def assert_accurate(got, want, *score_arrays, divergence=False, call=None):
    """Within the documented bound for the narrowest scores. Its absolute part scales with the weights."""
    call = call or {}
    is_float64 = all(array.dtype.name == "float64" for array in score_arrays)
    relative, absolute = (1e-12, 1e-300) if is_float64 else (1e-5, 1e-30)
    if divergence:
        absolute = 1e-13 if is_float64 else 2e-6
    absolute /= math.log(call.get("base", math.e))
    reduction = call.get("reduction", "mean")
    if "class_weight" in call:
        class_weight = wide(call["class_weight"])
        absolute *= class_weight.max() / (class_weight[class_weight > 0].min() if reduction == "mean" else 1)
    weights = wide(call.get("sample_weight", np.ones(np.shape(want) or 1)))
    # The weighted loss is a float64, so no weight takes its bound below that of float64.
    floor = 1e-300 * (weights > 0) if reduction == "none" else 1e-300
    if reduction == "sum":
        absolute *= weights.sum() if "sample_weight" in call else score_arrays[0].size
    elif reduction == "none":
        absolute *= weights
    got, want, absolute = wide(got), wide(want), np.maximum(absolute, floor)
    assert got.shape == want.shape
    with np.errstate(invalid="ignore"):
        close = (got == want) | (np.isfinite(want) & (np.abs(got - want) <= relative * want + absolute))
    assert close.all(), (
        f"{got[~close][:3].tolist()} for {want[~close][:3].tolist()} at {np.argwhere(~close)[:3]}"
    )
    assert (got >= 0).all()


def bits(result):
    return wide(result).tobytes()
