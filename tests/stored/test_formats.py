"""The stored formats. The golden files are never rewritten: a new version gets new ones beside them."""

import math
import pickle
import struct
from fractions import Fraction
from pathlib import Path

import infometrics as im
import numpy as np
import pytest
from infometrics.testing.oracle._comparison import bucket_of
from stored_bytes import alterations, exact, sealed, spread, text

GOLDEN = Path(__file__).parents[1] / "golden"


# A huge logit's loss is exact, so these rows give the same bytes on every back end.
def plain(**options):
    evaluator = im.Evaluator(3, reject=-1, from_logits=True, **options)
    evaluator.update([0, 1, 1], [[2048.0, 0.0, 0.0], [4096.0, 0.0, 0.0], [0.0, 2048.0, 0.0]])
    evaluator.update([2, 2], y_pred=[-1, -1])
    return evaluator


def weighted(**options):
    evaluator = im.Evaluator(
        ["ok", "früh"], reject=math.nan, ignore_index="pad", from_logits=True, on_invalid="count", **options
    )
    evaluator.update("ok", [0.0, 2048.0], sample_weight=0.1)
    evaluator.update("ok", [-math.inf, 0.0], sample_weight=1e30)
    evaluator.update(["früh", "pad", "other"], y_pred=[None, "ok", "ok"])
    return evaluator


def unusual():
    return im.Evaluator([True, -(2**100)], reject=0.5, ignore_index=False, clip=1e-7)


def plain_squares():
    return plain(intervals=True)


def weighted_squares():
    return weighted(intervals=True)


def grouped():
    evaluator = plain_squares()
    evaluator.update([1, 1], [[2048.0, 0.0, 0.0]] * 2, sample_weight=[1, 2], groups="früh")
    evaluator.update(2, y_pred=2, groups=-7)
    return evaluator


EVALUATORS = {plain: 1, weighted: 1, unusual: 1, plain_squares: 2, weighted_squares: 2, grouped: 3}


def window():
    window = im.WindowedEvaluator(["a", "b"], window=60, buckets=6, reject="?", on_invalid="count")
    for timestamp in (1000, 1015, 1055, 0, math.nan, math.nan):
        window.update(["a", "b"], y_pred=["a", "?"], timestamp=timestamp)
    return window


MATRICES = {
    "matrix_v1.pickle": im.ConfusionMatrix([[2**63, 1, 0], [0, 5, 2]]),
    "weighted_matrix_v1.pickle": im.ConfusionMatrix([[0.1, 0.2], [0, 1e-300]], ["b", "a"]),
}


@pytest.mark.parametrize("make", EVALUATORS)
def test_golden_bytes_are_written_and_read(make):
    stored = (GOLDEN / f"evaluator_{make.__name__}_v{EVALUATORS[make]}.bin").read_bytes()
    assert make().to_bytes() == stored
    for data in (stored, bytearray(stored), memoryview(stored)):
        assert im.Evaluator.from_bytes(data) == make()
    assert im.Evaluator.from_bytes(stored).report().confusion.labels == make().report().confusion.labels


def test_the_bytes_are_as_documented():
    """Builds them from docs/reference/formats.md alone."""

    both = Fraction(0.1) + Fraction(1e30)
    assert weighted().to_bytes() == sealed(
        b"IMEV" + struct.pack("<HBBd", 1, 1, 1, 0) + b"\5" + text("pad")
        + struct.pack("<IB", 2, 1) + text("ok") + text("früh")
        + struct.pack("<5Q", 3, 2, 1, 2, 1) + exact(0.1 * 2048) + exact(both) + exact(1e30)
        + struct.pack("<QII", 2, 0, 1) + exact(both) + struct.pack("<II", 1, 2) + exact(1)
    )  # fmt: skip


def test_version_2_adds_the_documented_squares():
    assert plain_squares().to_bytes() == sealed(
        b"IMEV\2\0" + plain().to_bytes()[6:-4] + spread(3, 3, 4096**2, 4096, 0)
    )
    loss, squares = 0.1 * 2048, Fraction(0.1 * 0.1) + Fraction(1e30 * 1e30)
    assert weighted_squares().to_bytes() == sealed(
        b"IMEV\2\0" + weighted().to_bytes()[6:-4] + spread(2, squares, loss * loss, loss * 0.1, 0)
        + struct.pack("<QII", 2, 0, 1) + exact(squares) + struct.pack("<II", 1, 2) + exact(1)
    )  # fmt: skip


def test_version_3_adds_the_documented_groups():
    cells = [(bucket_of("früh"), 0, 3 * 2048), (bucket_of("früh"), 2, 3), (bucket_of(-7), 1, 1)]
    buckets = b"".join(
        struct.pack("<II", bucket, column) + exact(sum) for bucket, column, sum in sorted(cells)
    )
    groups = spread(2, 5, 5 * 2048**2, 5 * 2048, 0) + spread(3, 6, 0, 0, 0) + struct.pack("<Q", 3) + buckets
    assert grouped().to_bytes()[:6] == b"IMEV\3\0"
    assert grouped().to_bytes()[:-4].endswith(groups)


def test_a_golden_evaluator_pickle_loads_and_goes_on():
    evaluator, expected = pickle.loads((GOLDEN / "evaluator_v1.pickle").read_bytes()), weighted()
    for each in (evaluator, expected):
        each.update(["früh", "pad"], y_pred=[None, "ok"])
    assert evaluator == expected
    assert expected.to_bytes() in pickle.dumps(evaluator)


def test_a_golden_window_pickle_loads_and_goes_on():
    loaded = pickle.loads((GOLDEN / "window_v1.pickle").read_bytes())
    assert loaded.report(1055) == window().report(1055)
    loaded.update("a", y_pred="b", timestamp=1065)
    assert loaded.report(1065).confusion.counts.tolist() == [[2, 1, 0], [0, 0, 2]]
    assert (loaded.n_too_old, loaded.n_bad_timestamps) == (2, 4)


def replayed():
    window = im.WindowedEvaluator(2, window=60, buckets=6)
    window.update([1] * 2000, [0.75] * 2000, timestamp=np.arange(2000))
    window.update([0] * 3, [0.25] * 3, timestamp=-500)
    return window


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_window_knows_what_it_has_dropped(version):
    """In version 1, the last three rows wait aside."""
    loaded = pickle.loads((GOLDEN / f"window_replayed_v{version}.pickle").read_bytes())
    assert (loaded.report(1999).n, loaded.report(1935).n, loaded.report(-500).n) == (60, 60, 3)
    with pytest.raises(ValueError, match="no longer kept"):
        loaded.report(500)
    if version == 2:
        assert loaded.__getstate__() == replayed().__getstate__()


@pytest.mark.parametrize("name", MATRICES)
def test_golden_matrix_pickles_load(name):
    stored = (GOLDEN / name).read_bytes()
    assert pickle.loads(stored) == MATRICES[name]
    _, (table_bytes, _) = MATRICES[name].__reduce__()
    assert table_bytes == (GOLDEN / name).with_suffix(".bin").read_bytes()


@pytest.mark.parametrize("make", [weighted, weighted_squares, grouped])
def test_every_truncation_and_every_flipped_bit_is_refused(make):
    data = make().to_bytes()
    number = int.from_bytes(data)
    damaged = [data[:end] for end in range(len(data))] + [data + b"\0", sealed(data[:-4] + b"\0")]
    damaged += [sealed(data[:end]) for end in range(len(data) - 4)]
    damaged += [(number ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
    for each in damaged:
        with pytest.raises(ValueError, match="do not hold an evaluator"):
            im.Evaluator.from_bytes(each)


def test_newer_versions_are_refused():
    with pytest.raises(ValueError, match=r"format version 7.*Upgrade"):
        im.Evaluator.from_bytes(sealed(b"IMEV\7\0" + plain().to_bytes()[6:-4]))
    with pytest.raises(ValueError, match=r"format version 3.*Upgrade"):
        window().__setstate__(window().__getstate__() | {"version": 3})


@pytest.mark.parametrize("make", EVALUATORS)
def test_altered_bytes_with_a_right_checksum_are_refused_or_usable(make):
    accepted = 0
    for data in alterations(make().to_bytes()):
        try:
            evaluator = im.Evaluator.from_bytes(data)
        except ValueError:
            continue
        accepted += 1
        assert evaluator.to_bytes() == data
        report = evaluator.report()
        assert not any(end < 0 or end > 1 for end in (report.ni, *report.ni_interval()))
        assert not report.cross_entropy_interval()[0] > report.cross_entropy
        evaluator.update(report.confusion.labels[0], y_pred=report.confusion.labels[0])
        assert (evaluator - im.Evaluator.from_bytes(data)).report().n <= 1
    assert 100 < accepted < 2900


@pytest.mark.parametrize("name", MATRICES)
def test_an_altered_matrix_with_a_right_checksum_is_refused_or_usable(name):
    load, (stored, labels) = MATRICES[name].__reduce__()
    accepted = 0
    for data in alterations(stored):
        try:
            matrix = load(data, labels)
        except ValueError:
            continue
        accepted += 1
        assert matrix.__reduce__()[1][0] == data
        assert matrix.counts.shape == (2, 3)
        assert not any(figure < 0 or figure > 1 for figure in (matrix.ni, *matrix.ni_interval()))
    assert 100 < accepted < 2900
