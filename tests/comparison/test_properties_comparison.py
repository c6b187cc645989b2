"""Comparisons against the oracle, against evaluators, and against themselves however the rows arrive."""

import math

import infometrics as im
import numpy as np
import pytest
from comparisons import ESTIMATES, assert_agrees
from hypothesis import given, settings
from hypothesis import strategies as st
from infometrics.testing import oracle, strategies
from infometrics.testing.oracle._comparison import bucket_of
from property_inputs import CLIPS, SHAPES, assert_accurate, bits, relaid, scores, some_of, some_rows, wide

FEW = strategies.shapes(min_classes=2, max_classes=6, max_rows=30, max_cells=100)
# Ids of which no two share a bucket.
APART = np.array(list({bucket_of(number): number for number in range(20_000)}.values()))
FUSED = st.tuples(st.integers(1, 20), st.sampled_from([193, 208, 257, 1031]))


@st.composite
def two_models(draw, shapes):
    from_logits = draw(st.booleans())
    if draw(st.integers(0, 3)) == 3:
        kind = strategies.binary_logits if from_logits else strategies.binary_probabilities
        rows = draw(shapes)[0]
        options = {"max_magnitude": 1e30} if from_logits else {"rounded": True}
        return draw(kind(rows, **options)), draw(kind(rows, **options)), from_logits
    shape = draw(shapes)
    baseline = draw(scores(shape, from_logits, max_magnitude=1e30))
    if from_logits and draw(st.booleans()):
        noise = draw(st.sampled_from([0, 1e-5, 1e-2, 0.1, 1])) * np.random.default_rng(0).standard_normal(
            shape
        )
        return (
            baseline,
            relaid(draw, (wide(baseline) + noise).astype(draw(st.sampled_from(["f4", "f8"])))),
            True,
        )
    return baseline, draw(scores(shape, from_logits, max_magnitude=1e30)), from_logits


@st.composite
def streams(draw, shapes=SHAPES | FUSED):
    """A comparison's settings, and the arguments of one update."""
    baseline, candidate, from_logits = draw(two_models(shapes))
    rows, classes = (*baseline.shape, 2)[:2]
    truth, decided = draw(strategies.decisions(rows, classes))
    arrays = {"y_true": truth, "baseline": baseline, "candidate": candidate}
    arrays |= draw(
        some_of(
            baseline_pred=st.just(decided),
            candidate_pred=strategies.decisions(rows, classes).map(lambda pair: pair[1]),
            sample_weight=strategies.weights(rows),
            groups=st.integers(1, 9).map(lambda count: np.arange(rows) * 7 % count * -(10**12)),
        )
    )
    return {"labels": classes, "reject": -1, "from_logits": from_logits} | draw(some_of(clip=CLIPS)), arrays


def totals(options, arrays, rows=slice(None)):
    comparison = im.Comparison(**options)
    comparison.update(**{name: None if array is None else array[rows] for name, array in arrays.items()})
    return comparison


@given(streams(FEW), st.sampled_from(["nothing", "nothing", "truth", "scores"]))
def test_every_figure_is_the_oracles(stream, absent):
    options, arrays = stream
    is_float64 = {arrays[name].dtype.name for name in ("baseline", "candidate")} == {"float64"}
    if absent == "truth":
        arrays["y_true"] = None
    elif absent == "scores":
        decisions = {"baseline_pred": arrays["y_true"][::-1], "candidate_pred": np.roll(arrays["y_true"], 1)}
        arrays = decisions | arrays | {"baseline": None, "candidate": None}
    assert_agrees(im.compare(**arrays, **options), oracle.compare(**arrays, **options), is_float64)


@given(streams())
def test_each_model_has_the_bits_of_its_own_evaluator(stream):
    options, arrays = stream
    report = totals(options, arrays).report()
    for name in ("baseline", "candidate"):
        alone = im.Evaluator(**options, intervals=True)
        weights = arrays.get("sample_weight")
        others = {
            "y_pred": arrays.get(f"{name}_pred"),
            "sample_weight": weights,
            "groups": arrays.get("groups"),
        }
        alone.update(arrays["y_true"], arrays[name], **others)
        got, want = getattr(report, name), alone.report()
        assert got.to_dict() == want.to_dict()
        assert bits([got.cross_entropy_interval(), got.ni_interval()]) == bits(
            [want.cross_entropy_interval(), want.ni_interval()]
        )
        assert im.Evaluator.from_bytes(alone.to_bytes()) == alone


@settings(max_examples=settings().max_examples // 4)
@given(streams(st.tuples(st.integers(1, 2), st.sampled_from([193, 209, 300]))))
def test_a_wide_rows_kl_meets_the_bounds(stream):
    options, arrays = stream
    p, q = arrays["baseline"][:1], arrays["candidate"][:1]
    want = oracle.compare(None, p, q, **options).kl.value
    for y_true in (None, arrays["y_true"][:1]):
        assert_accurate(im.compare(y_true, p, q, **options).kl.value, want, p, q, divergence=True)


@given(st.data(), streams())
def test_any_split_gives_the_same_bytes_and_can_be_taken_back(data, stream):
    options, arrays = stream
    whole = totals(options, arrays)
    chosen = data.draw(some_rows(len(arrays["y_true"])))
    moved = {name: relaid(data.draw, array[::-1]) for name, array in arrays.items()}
    part, rest = totals(options, moved, chosen[::-1]), totals(options, moved, ~chosen[::-1])
    assert (rest + part).to_bytes() == totals(options, moved).to_bytes() == whole.to_bytes()
    assert (whole - part).to_bytes() == rest.to_bytes()
    assert im.Comparison.from_bytes(whole.to_bytes()) == whole


@given(streams())
def test_a_group_of_one_row_is_a_row(stream):
    options, arrays = stream
    alone = totals(options, arrays | {"groups": None}).report()
    grouped = totals(options, arrays | {"groups": APART[: len(arrays["y_true"])]}).report()
    for name in ("cross_entropy", "error_rate", "reject_rate", "kl", "agreement"):
        assert getattr(grouped, name) == getattr(alone, name)


@given(streams())
def test_an_interval_has_a_width_and_holds_its_figure_and_any_of_a_lower_level(stream):
    report = totals(*stream).report()
    found = [(getattr(report, name).value, getattr(report, name).interval) for name in ESTIMATES]
    found += [(report.baseline.cross_entropy, report.baseline.cross_entropy_interval)]
    for value, interval in [*found, (report.candidate.ni, report.candidate.ni_interval)]:
        (low, high), (lower, higher) = interval(0.5), interval(0.99)
        if not math.isnan(value + low):
            assert lower <= low <= value <= high <= higher
            assert low < high


def test_a_change_in_ni_at_the_end_of_its_range_has_a_width():
    right, useless = [0, 1] * 6, [0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1]
    worse = im.compare(right, None, None, baseline_pred=right, candidate_pred=useless).ni
    better = im.compare(right, None, None, baseline_pred=useless, candidate_pred=right).ni
    for level in (0.1, 0.5):
        assert worse.interval(level)[0] == -1 < worse.interval(level)[1]
        assert better.interval(level)[0] < 1 == better.interval(level)[1]


def test_the_interval_of_a_huge_figure_has_a_width():
    report = im.compare([1, 1], np.zeros(2), np.full(2, -1e30), from_logits=True)
    for low, high in (report.kl.interval(), report.candidate.cross_entropy_interval()):
        assert low < high == pytest.approx(low, rel=1e-15)


@settings(max_examples=settings().max_examples // 2)
@given(st.data(), streams(FEW | FUSED))
def test_a_row_that_is_bad_for_either_model_is_left_out_of_both(data, stream):
    options, arrays = stream
    spoilt, changed = np.zeros(len(arrays["y_true"]), bool), {}
    for name in ("baseline", "candidate"):
        rows, changed[name] = data.draw(some_rows(len(spoilt))), arrays[name].copy()
        changed[name].reshape(len(spoilt), -1)[rows, -1] = math.nan
        spoilt |= rows
    got = totals(options | {"on_invalid": "count"}, arrays | changed).report().to_dict()
    want = totals(options, arrays, ~spoilt).report().to_dict()
    bad = np.flatnonzero(spoilt & (wide(arrays.get("sample_weight", 1)) > 0))
    for name in ("baseline", "candidate"):
        want[name]["n_invalid"] = len(bad)
    assert got == want
    if len(bad):
        with pytest.raises(ValueError, match=rf"(baseline|candidate): row {bad[0]}\b"):
            totals(options, arrays | changed)
