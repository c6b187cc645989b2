"""A long frame's columns are read where they lie, in any order, and give an array's bits."""

import pickle
import tracemalloc

import infometrics as im
import numpy as np
import pytest
from miscalibrated import miscalibrated, softmax

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))

ROWS = 4200
HOLDERS = {
    "polars": pl.DataFrame,
    "polars struct": lambda columns: pl.DataFrame(columns).to_struct(),
    "Arrow": pa.table,
    "Arrow struct": lambda columns: pa.StructArray.from_arrays(list(columns.values()), list(columns)),
    "pandas blocks": lambda columns: pd.DataFrame(columns, copy=False),
    "pandas block": pd.DataFrame,
    "pandas rows": lambda columns: pd.DataFrame(
        np.stack([*columns.values()], 1), None, [*columns], copy=False
    ),
}
holders = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


def named(scores, order):
    return {f"c{column}": scores[:, column].copy() for column in order}


def results(y_true, scores, others, labels, from_logits):
    options, by_label = {"from_logits": from_logits}, {"from_logits": from_logits, "labels": labels}
    evaluator, comparison = im.Evaluator(labels, **options), im.Comparison(labels, **options)
    segments, window = im.Segments(evaluator), im.WindowedEvaluator(labels, window=60, **options)
    evaluator.update(y_true, scores)
    comparison.update(y_true, scores, others)
    segments.update(y_true, scores, by=np.arange(ROWS) % 3)
    window.update(y_true, scores, timestamp=1e9 + np.arange(ROWS) % 50)
    rule = im.fit_rule(y_true, scores, objective="ni", **by_label)
    calibrator = im.fit_calibrator(y_true, scores, method="temperature", **by_label)
    decomposition = pickle.loads(
        pickle.dumps(im.decompose(y_true, scores, method="temperature", cv=2, **by_label))
    )
    return (
        im.cross_entropy(y_true, scores, reduction="none", **by_label).tobytes(),
        im.cross_entropy(y_true, scores, label_smoothing=0.1, validate=False, **by_label),
        im.cross_entropy(y_true, scores, validate=False, **by_label),
        [totals.to_bytes() for totals in (evaluator, comparison, segments)],
        window.report(now=1e9 + 50).cross_entropy,
        rule.to_json(),
        rule.predict(scores).tolist(),
        calibrator.predict_proba(scores).tobytes(),
        decomposition.ece(label="c1"),
        im.expected_confusion(scores, **by_label),
    )


@holders
@pytest.mark.parametrize(
    ("classes", "dtype", "from_logits"),
    [(2, "f8", False), (10, "f4", False), (10, "f4", True), (203, "f4", True)],
)
def test_every_call_gives_the_bits_of_an_array(hold, classes, dtype, from_logits):
    truth, logits = miscalibrated(ROWS, classes)
    scores, others = (
        (values if from_logits else softmax(values)).astype(dtype) for values in (logits, logits / 2)
    )
    labels, order = [f"c{column}" for column in range(classes)], np.random.default_rng(0).permutation(classes)
    y_true, frames = np.array(labels)[truth], (hold(named(scores, order)), hold(named(others, order[::-1])))
    assert results(y_true, *frames, labels, from_logits) == results(
        y_true, scores, others, labels, from_logits
    )
    scores, others, options = scores[:, order], others[:, order], {"from_logits": from_logits}
    assert im.kl_divergence(*frames, **options) == im.kl_divergence(scores, others, **options)
    assert im.entropy(frames[0], **options) == im.entropy(scores, **options)


@holders
@pytest.mark.parametrize("order", [range(8), range(7, -1, -1)])
def test_no_column_is_copied(hold, order):
    scores, labels = np.full((100_000, 8), 1 / 8), [f"c{column}" for column in range(8)]
    frame, y_true = hold(named(scores, order)), pd.Categorical.from_codes(np.zeros(len(scores), "i1"), labels)

    def score():
        im.cross_entropy(y_true, frame, labels=labels)
        im.compare(y_true, frame, frame, labels=labels)
        im.Evaluator(labels).update(y_true, frame)
        im.kl_divergence(frame, frame)

    score()
    tracemalloc.start()
    try:
        score()
        assert tracemalloc.get_traced_memory()[1] < scores[:, 0].nbytes / 2
    finally:
        tracemalloc.stop()


@holders
def test_the_classes_may_lie_down_a_frame(hold):
    logits = miscalibrated(ROWS, 5)[1].astype("f4")
    frame = hold({str(column): logits[:, column].copy() for column in range(5)})
    for call in (im.entropy, lambda scores, **options: im.cross_entropy([7, 0, 9, 1, 2], scores, **options)):
        assert call(frame, from_logits=True, axis=0) == call(logits, from_logits=True, axis=0)


def test_columns_of_two_precisions_in_chunks_and_with_a_null():
    first = np.linspace(0.1, 0.9, ROWS, dtype="f4")
    second = pl.Series(1 - first.astype("f8"))
    frame = pl.DataFrame({"0": first, "1": pl.concat([second[:9], second[9:]], rechunk=False)})
    y_true = np.arange(ROWS) % 2
    assert im.cross_entropy(y_true, frame) == im.cross_entropy(y_true, np.stack([first, second], axis=1))
    frame[4100, "1"] = None
    with pytest.raises(ValueError, match="row 4100, column 1"):
        im.cross_entropy(y_true, frame)
    y_true[4100] = -100
    assert im.cross_entropy(y_true, frame, ignore_index=-100) > 0
