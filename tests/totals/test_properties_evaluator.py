"""Running totals against the one-shot functions, however the rows arrive."""

import math

import infometrics as im
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from infometrics.testing import strategies
from property_inputs import CLIPS, batches, bits, relaid, some_of, some_rows, wide


@st.composite
def streams(draw):
    """An evaluator's settings, and the arguments of one update."""
    arrays = draw(batches(soft=False))
    rows, classes = arrays["y_score"].shape
    options = {"labels": classes, "reject": -1, "from_logits": arrays.pop("from_logits")}
    decisions = strategies.decisions(rows, classes).map(lambda pair: pair[1])
    arrays |= draw(some_of(y_pred=decisions, sample_weight=strategies.weights(rows)))
    return options | draw(some_of(clip=CLIPS, intervals=st.just(True))), arrays


def totals(options, arrays, rows=slice(None)):
    evaluator = im.Evaluator(**options)
    evaluator.update(**{name: array[rows] for name, array in arrays.items()})
    return evaluator


@given(streams())
def test_the_report_has_the_bits_of_the_one_shot_functions(stream):
    options, arrays = stream
    report = totals(options, arrays).report()
    y_true, y_score, weights = arrays["y_true"], arrays["y_score"], arrays.get("sample_weight")
    call = {"from_logits": options["from_logits"], "clip": options.get("clip"), "sample_weight": weights}
    assert report.cross_entropy == im.cross_entropy(y_true, y_score, **call)
    assert report.n_infinite == np.isinf(im.cross_entropy(y_true, y_score, **call, reduction="none")).sum()
    assert report.n == (len(y_true) if weights is None else np.count_nonzero(wide(weights)))
    y_pred = arrays.get("y_pred", wide(y_score).argmax(axis=1))
    labels = range(options["labels"])
    assert report.confusion == im.confusion_matrix(
        y_true, y_pred, labels=labels, reject=-1, sample_weight=weights
    )


@given(st.data(), streams())
def test_any_split_gives_the_same_bytes_and_can_be_taken_back(data, stream):
    options, arrays = stream
    whole = totals(options, arrays)
    chosen = data.draw(some_rows(len(arrays["y_true"])))
    moved = {name: relaid(data.draw, array) for name, array in arrays.items()}
    part, rest = totals(options, moved, chosen), totals(options, moved, ~chosen)
    assert (rest + part).to_bytes() == totals(options, moved).to_bytes() == whole.to_bytes()
    assert (whole - part).to_bytes() == rest.to_bytes()
    assert im.Evaluator.from_bytes(whole.to_bytes()) == whole


@given(streams())
def test_rows_as_plain_values_equal_a_float64_batch(stream):
    options, arrays = stream
    arrays = {
        name: (array if name in ("y_true", "y_pred") else wide(array))[:20] for name, array in arrays.items()
    }
    evaluator = im.Evaluator(**options)
    for row in range(len(arrays["y_true"])):
        evaluator.update(**{name: array[row].tolist() for name, array in arrays.items()})
    assert evaluator.to_bytes() == totals(options, arrays).to_bytes()


@given(st.data(), streams(), st.sampled_from([math.nan, math.inf]))
def test_counting_bad_rows_leaves_just_those_out(data, stream, bad):
    options, arrays = stream
    spoilt = data.draw(some_rows(len(arrays["y_true"])))
    y_score = arrays["y_score"].copy()
    y_score[spoilt, data.draw(st.integers(0, y_score.shape[1] - 1))] = bad
    got = totals(options | {"on_invalid": "count"}, arrays | {"y_score": relaid(data.draw, y_score)}).report()
    assert got.n_invalid == np.sum(spoilt & (wide(arrays.get("sample_weight", 1)) > 0))
    want = totals(options, arrays, ~spoilt).report()
    assert (got.n, got.n_infinite, got.confusion) == (want.n, want.n_infinite, want.confusion)
    assert bits([got.cross_entropy, got.finite_cross_entropy]) == bits(
        [want.cross_entropy, want.finite_cross_entropy]
    )
