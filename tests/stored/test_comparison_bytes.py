"""A comparison's stored form. The golden files are never rewritten."""

import math
import pickle
import struct
from pathlib import Path

import infometrics as im
import numpy as np
import pytest
from comparisons import ESTIMATES
from infometrics.testing.oracle._comparison import bucket_of
from stored_bytes import alterations, exact, sealed, spread

GOLDEN = Path(__file__).parents[1] / "golden"
PLAIN_SPREADS = (
    spread(2, 2, 2048**2, 2048, 0) + spread(2, 2, 4096**2, 4096, 0)
    + spread(2, 2, 2048**2 + 4096**2, 4096, 2048) + spread(2, 2, 2, 1, 1) + spread(2, 2, 0, 0, 0)
    + spread(2, 2, 2 * 4096**2, 8192, 0) + spread(2, 2, 0, 0, 0)
)  # fmt: skip


# A huge logit's loss and KL are exact, so these rows give the same bytes on every back end.
def plain():
    comparison = im.Comparison(2, reject=-1, from_logits=True)
    comparison.update([0, 1], [[2048.0, 0.0], [2048.0, 0.0]], [[0.0, 4096.0], [0.0, 4096.0]])
    return comparison


def varied():
    comparison = im.Comparison(["ok", "früh"], reject=math.nan, from_logits=True, on_invalid="count")
    old, new = [[2048.0, 0.0], [0.0, 2048.0], [0.0, 4096.0]], [[0.0, 2048.0], [0.0, 2048.0], [0.0, -math.inf]]
    comparison.update(["ok", "ok", "früh"], old, new, sample_weight=[0.1, 1e200, 1], groups=[4, 4, 5])
    comparison.update(None, old, old, sample_weight=[1, 2, -1])
    decisions = {"baseline_pred": ["ok", None], "candidate_pred": ["früh", "ok"]}
    comparison.update(["ok", "früh"], None, None, sample_weight=[1e-200, 3], **decisions)
    return comparison


def customers(ids):
    """Each id has three rows."""
    comparison, ids = im.Comparison(2, from_logits=True), np.repeat(ids, 3)
    truth = np.arange(len(ids)) % 2
    old, new = (2048.0 * (2 * (truth ^ (ids % every == 0)) - 1) for every in (4, 7))
    comparison.update(truth, old, new, groups=ids)
    return comparison


def large_groups():
    comparison, random = im.Comparison(2, from_logits=True), np.random.RandomState(0)
    truth = random.randint(2, size=5000)
    new = 4 * truth - 2 + 2 * random.standard_normal(5000)
    comparison.update(truth, new + random.standard_normal(5000), new, groups=np.arange(5000) % 50)
    return comparison


def ends_of(report):
    own = [report.baseline.cross_entropy_interval(), report.baseline.ni_interval()]
    stored = [name for name in ESTIMATES if name != "selective_risk"]
    return own + [getattr(report, name).interval(anytime=each) for name in stored for each in (False, True)]


def load(name):
    return im.Comparison.from_bytes((GOLDEN / f"comparison_{name}.bin").read_bytes())


@pytest.mark.parametrize(("make", "version"), [(plain, 1), (varied, 2)])
def test_golden_bytes_are_written_and_read(make, version):
    stored = (GOLDEN / f"comparison_{make.__name__}_v{version}.bin").read_bytes()
    assert make().to_bytes() == stored
    assert im.Comparison.from_bytes(stored) == make()


@pytest.mark.parametrize(("name", "fresh"), [("varied", varied), ("customers", lambda: customers(range(40)))])
def test_the_groups_of_version_1_open_whole(name, fresh):
    stored = load(f"{name}_v1")
    assert stored.to_bytes() == (GOLDEN / f"comparison_{name}_v1.bin").read_bytes()
    got, want = stored.report(), fresh().report()
    assert (got.n, got.baseline, got.candidate) == (want.n, want.baseline, want.candidate)
    for figure in ("error_rate", "reject_rate"):
        assert getattr(got, figure).standard_error == getattr(want, figure).standard_error
    assert got.ni.interval() == (-1, 1)


def test_the_groups_of_version_1_merge_with_new_ones_and_give_intervals():
    stored, more = load("customers_v1"), customers(range(40, 60))
    both = im.Comparison.from_bytes((stored + more).to_bytes())
    assert (both - more, both - stored) == (stored, more)
    got, want = both.report(), (customers(range(40)) + more).report()
    for name in ("cross_entropy", "error_rate", "kl", "agreement"):
        assert getattr(got, name).standard_error == getattr(want, name).standard_error
        # Closed groups do not show how their rows clump, so they get less room for unseen ones.
        plain = 2 * 2 * getattr(got, name).standard_error
        assert plain < np.ptp(getattr(got, name).interval()) <= np.ptp(getattr(want, name).interval())


def test_large_groups_of_version_1_keep_their_narrow_intervals():
    got, want = load("large_groups_v1").report(), large_groups().report()
    for name in ("cross_entropy", "error_rate"):
        assert getattr(got, name).interval() == pytest.approx(getattr(want, name).interval(), rel=0.1)
        assert getattr(got, name).interval()[1] < 0


def test_golden_pickles_load():
    comparison, report = pickle.loads((GOLDEN / "comparison_v1.pickle").read_bytes())
    assert comparison == plain()
    assert (report.n, report.cross_entropy.value, report.kl_quantile(0.5)) == (2, 1024, 4128)
    reach = 12.70620474 * plain().report().cross_entropy.standard_error
    assert report.cross_entropy.interval() == pytest.approx((1024 - reach, 1024 + reach))
    assert report.reject_rate.interval() == (-1, 1)
    assert pickle.loads(pickle.dumps(report)) == report


def test_a_golden_report_of_groups_loads_with_its_intervals():
    got, ends = pickle.loads((GOLDEN / "comparison_report_v2.pickle").read_bytes())
    assert got.error_rate.standard_error == customers(range(99)).report().error_rate.standard_error
    np.testing.assert_allclose(ends_of(got), ends)
    # It is older than this figure, whose value its matrices give.
    assert got.selective_risk.value == customers(range(99)).report().selective_risk.value
    assert np.isnan(got.selective_risk.interval()).all()


def test_version_2_adds_the_documented_groups():
    grouped = im.Comparison(2, reject=-1, from_logits=True)
    grouped.update([0, 1], [[2048.0, 0.0], [2048.0, 0.0]], [[0.0, 4096.0], [0.0, 4096.0]], groups="a")
    sums = {0: 2048, 1: 4096, 2: 8192, 4: 1, 5: 1, 11: 2}
    buckets = b"".join(
        struct.pack("<II", bucket_of("a"), column) + exact(sum) for column, sum in sums.items()
    )
    before, after = plain().to_bytes()[6:-4].split(PLAIN_SPREADS)
    body = before + spread(0, 0, 0, 0, 0) * 7 + after + PLAIN_SPREADS + struct.pack("<Q", len(sums)) + buckets
    assert grouped.to_bytes() == sealed(b"IMCP\2\0" + body)


def test_the_bytes_are_as_documented():
    """Builds them from docs/reference/formats.md alone."""

    def totals(loss):
        return struct.pack("<2Q", 2, 0) + exact(loss) + exact(2) + exact(0)

    def keyed(amount, *keys):
        return struct.pack("<Q", len(keys)) + b"".join(
            struct.pack(f"<{len(key)}I", *key) + exact(amount) for key in keys
        )

    def model(loss, column):
        return struct.pack("<3Q", 2, 0, 0) + totals(loss) + keyed(1, (0, column), (1, column))

    settings = struct.pack("<BBd", 1, 0, 0) + b"\2" + b"\xff" * 16 + b"\0" + struct.pack("<IB", 2, 0)
    assert plain().to_bytes() == sealed(
        b"IMCP\1\0" + settings + model(2048, 0) + model(4096, 1)
        + totals(0) + totals(8192) + struct.pack("<Q", 0) + PLAIN_SPREADS
        + keyed(2, [1 + 64 * (40 + 12)]) + keyed(1, (0, 0, 1), (1, 0, 1))
    )  # fmt: skip


def test_damaged_foreign_and_newer_bytes_are_refused():
    data = varied().to_bytes()
    damaged = [data[:end] for end in range(len(data))] + [sealed(data[:end]) for end in range(len(data) - 4)]
    damaged += [
        (int.from_bytes(data, "big") ^ 1 << bit).to_bytes(len(data), "big")
        for bit in range(0, 8 * len(data), 7)
    ]
    for each in [*damaged, sealed(data[:-4] + b"\0"), im.Evaluator(2).to_bytes()]:
        with pytest.raises(ValueError, match="do not hold a comparison"):
            im.Comparison.from_bytes(each)
    with pytest.raises(ValueError, match=r"format version 5.*Upgrade"):
        im.Comparison.from_bytes(sealed(b"IMCP\5\0" + data[6:-4]))


@pytest.mark.parametrize("make", [plain, varied, lambda: load("varied_v1")])
def test_altered_bytes_with_a_right_checksum_are_refused_or_usable(make):
    accepted = 0
    for data in alterations(make().to_bytes()):
        try:
            comparison = im.Comparison.from_bytes(data)
        except ValueError:
            continue
        accepted += 1
        assert comparison.to_bytes() == data
        assert comparison + comparison - comparison == comparison
        report = comparison.report()
        assert 0 <= report.agreement.value <= 1
        assert report.kl_quantile(0) <= report.kl_quantile(1)
        for estimate in (getattr(report, name) for name in ESTIMATES):
            assert not any(
                estimate.interval(anytime=anytime)[0] > estimate.value for anytime in (False, True)
            )
    assert 100 < accepted < 2900
