"""The stored form of segments. The golden files are never rewritten."""

import math
import pickle
import struct
from pathlib import Path

import infometrics as im
import pytest
from stored_bytes import alterations, sealed, text

GOLDEN = Path(__file__).parents[1] / "golden"
# A huge logit's loss and KL are exact, so these rows give the same bytes on every back end.
SURE = [[2048.0, 0.0], [0.0, 4096.0], [2048.0, 0.0], [0.0, -math.inf]]
# Those of two classes from logits, with no other option.
SETTINGS = struct.pack("<BBd", 1, 0, 0) + b"\0\0" + struct.pack("<IB", 2, 0)


def plain(**options):
    segments = im.Segments(im.Evaluator(2, from_logits=True), **options)
    segments.update([0, 0, 1, 1], SURE, by=[None, "früh", -7, -7])
    return segments


def named():
    pattern = im.Evaluator(["ok", "fraud"], reject="?", from_logits=True, on_invalid="count", intervals=True)
    segments = im.Segments(pattern)
    keys = {"region": ["eu", "eu", None, "us"], 3: [True, 2, 2, 2]}
    segments.update(["ok", "ok", "other", "fraud"], SURE, sample_weight=[0.1, 1, 1, 1e30], by=keys)
    segments.update("ok", y_pred="?", groups="a", by={3: 2, "region": "eu"})
    return segments


def compared():
    segments = im.Segments(im.Comparison(2, from_logits=True))
    segments.update([0, 1], SURE[:2], SURE[1:3], by={"model": [1, 2]})
    segments.update(None, SURE[:2], SURE[2:], groups=[4, 5], by={"model": 2})
    return segments


def empty():
    return im.Segments(im.Comparison(["a", "b"], clip=1e-7))


def whole(number):
    return b"\2" + number.to_bytes(16, "little", signed=True)


def entry(key, totals):
    """A segment, from the bytes that it has alone."""
    stored = totals.to_bytes()
    return key + stored[4:5] + stored[6 + len(SETTINGS) : -4]


def built(kind, names, *entries):
    body = bytes([kind]) + SETTINGS + struct.pack("<Q", len(names)) + b"".join(names)
    return sealed(b"IMSG\1\0" + body + struct.pack("<Q", len(entries)) + b"".join(entries))


@pytest.mark.parametrize("make", [plain, named, compared, empty])
def test_golden_bytes_are_written_and_read(make):
    stored = (GOLDEN / f"segments_{make.__name__}_v1.bin").read_bytes()
    assert make().to_bytes() == stored
    loaded = im.Segments.from_bytes(stored)
    assert loaded == make()
    assert (loaded._key_names, loaded._items()) == (make()._key_names, make()._items())


def test_what_is_read_takes_more_rows_by_their_labels():
    loaded = im.Segments.from_bytes(named().to_bytes())
    loaded.update("fraud", y_pred="?", by={3: 1, "region": "eu"})
    assert loaded["eu", 1].report().confusion.counts.tolist() == [[0.1, 0, 0], [0, 0, 1]]


def test_a_golden_pickle_loads_with_its_limit():
    loaded = pickle.loads((GOLDEN / "segments_v1.pickle").read_bytes())
    assert loaded == plain()
    with pytest.raises(ValueError, match="more than 3 segments"):
        loaded.update(0, 0.0, by="new")


def test_the_bytes_are_as_documented():
    """Builds them from docs/reference/formats.md alone."""
    each, pair = plain(), compared()
    entries = entry(whole(-7), each[-7]), entry(text("früh"), each["früh"]), entry(b"\5", each[None])
    assert each.to_bytes() == built(0, [], *entries)
    assert pair.to_bytes() == built(2, [text("model")], *(entry(whole(n), pair[(n,)]) for n in (1, 2)))


def test_every_other_encoding_is_refused():
    totals, nothing = plain()[None], im.Evaluator(2, from_logits=True)
    one, two = entry(whole(1), totals), entry(whole(2), totals)
    assert len(im.Segments.from_bytes(built(0, [], one, two))) == 2
    for data, reason in [
        (built(0, [], two, one), "out of order"),
        (built(0, [], one, one), "out of order"),
        (built(0, [], entry(b"\1\1", totals)), "no key has"),
        (built(0, [], entry(b"\0", totals)), "no key has"),
        (built(0, [], entry(b"\4" + struct.pack("<d", 0.5), totals)), "no key has"),
        (built(0, [], entry(whole(1), nothing)), "has no rows"),
        (built(0, [text("a")]), "has no segment"),
        (built(0, [b"\5"], one), "names of its columns"),
        (built(0, [text("a")] * 2, whole(1) + one), "names of its columns"),
        (built(1, [], one), "version that its pattern lacks"),
        (built(3, [], one), "unknown kind"),
        (sealed(built(0, [])[:-20] + b"\xff" * 8), "truncated"),
        (sealed(built(0, [])[:-12] + b"\xff" * 8), "truncated"),
    ]:
        with pytest.raises(ValueError, match=reason):
            im.Segments.from_bytes(data)


@pytest.mark.parametrize("make", [named, compared])
def test_damaged_foreign_and_newer_bytes_are_refused(make):
    data = make().to_bytes()
    damaged = [data[:end] for end in range(len(data))] + [sealed(data[:end]) for end in range(len(data) - 4)]
    number = int.from_bytes(data, "big")
    damaged += [(number ^ 1 << bit).to_bytes(len(data), "big") for bit in range(8 * len(data))]
    for each in [*damaged, sealed(data[:-4] + b"\0"), im.Evaluator(2).to_bytes()]:
        with pytest.raises(ValueError, match="do not hold segments"):
            im.Segments.from_bytes(each)
    with pytest.raises(ValueError, match=r"format version 3.*Upgrade"):
        im.Segments.from_bytes(sealed(b"IMSG\3\0" + data[6:-4]))


@pytest.mark.parametrize("make", [plain, named, compared])
def test_altered_bytes_with_a_right_checksum_are_refused_or_usable(make):
    accepted = 0
    for data in alterations(make().to_bytes()):
        try:
            segments = im.Segments.from_bytes(data)
        except ValueError:
            continue
        accepted += 1
        assert segments.to_bytes() == data
        assert not segments - segments
        # The count of bad rows may have become too large to add to.
        if all(getattr(totals.report(), "n_invalid", 0) < 2**60 for _, totals in segments._items()):
            assert segments + segments - segments == segments
            assert sum(segments[key] for key in segments) == segments.total()
    assert 100 < accepted < 2900
