"""A calibrator's JSON, and the pickles of calibration's results, against the files that pin them."""

import json
import math
import pickle
from pathlib import Path

import infometrics as im
import numpy as np
import pytest

GOLDEN = Path(__file__).parents[1] / "golden"
TEXTS = {
    name: (GOLDEN / f"calibrator_v1_{name}.json").read_text("utf-8").rstrip()
    for name in ("temperature", "affine")
}


def load(name, version=1):
    return pickle.loads((GOLDEN / f"{name}_v{version}.pickle").read_bytes())


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_stored_json_is_written_back_as_it_was(text):
    assert im.Calibrator.from_json(text).to_json() == im.Calibrator.from_json(text.encode()).to_json() == text


def test_stored_json_keeps_its_meaning():
    plain, affine = (im.Calibrator.from_json(text) for text in TEXTS.values())
    assert (plain.labels, plain.temperature, plain.bias.tolist()) == ((0, 1, 2), 2, [0, 0, 0])
    assert plain.predict_proba([[math.log(9), 0, -math.inf]])[0] == pytest.approx([0.75, 0.25, 0])
    assert (affine.labels, affine.temperature, affine.bias.tolist()) == (("ok", "späm"), 0.5, [0.5, -0.5])
    assert affine.predict_proba([0.5, 1]) == pytest.approx([1 / (1 + math.e), 1 / (1 + math.e / 16)])


def test_version_2_holds_the_temperatures_that_version_1_cannot():
    text = (GOLDEN / "calibrator_v2_huge.json").read_text("utf-8").rstrip()
    huge = im.Calibrator.from_json(text)
    assert huge.to_json() == text
    assert huge.predict_proba([1e40, 0, -math.inf]) == pytest.approx([0.5, 1 / (1 + math.e), 0])
    with pytest.raises(ValueError, match="temperature must be"):
        im.Calibrator.from_json(text.replace("1e+40", "1e+301"))


def test_a_fit_writes_the_pinned_keys_and_survives_to_the_bit():
    calibrator = im.fit_calibrator(
        [True, False, True, False], [0.2, 0.1, 0.9, 0.7], labels=[False, True], method="affine"
    )
    assert list(json.loads(calibrator.to_json())) == list(json.loads(TEXTS["affine"]))
    for twin in (im.Calibrator.from_json(calibrator.to_json()), pickle.loads(pickle.dumps(calibrator))):
        assert (twin, hash(twin), repr(twin.labels)) == (calibrator, hash(calibrator), "(False, True)")
    with pytest.raises(ValueError, match="read-only"):
        calibrator.bias[0] = 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("infometrics.calibrator", "infometrics.rule", "format"),
        ('"version": 1', '"version": 2', "version 2"),
        ('"version": 1', '"version": 3', "version 3"),
        ('"temperature": 0.5', '"temperature": 1e13', "version 1"),
        ('"version": 1', '"version": true', "version"),
        ('"version": 1', '"version": 1, "version": 1', "twice"),
        ('"version": 1', '"version": 1, "extra": 1', "just the keys"),
        ('"from_logits": false,', "", "just the keys"),
        ("false", "0", "from_logits"),
        ('"ok"', '"späm"', "more than once"),
        ('"ok"', "1", "mixed"),
        ('"ok"', "null", "labels"),
        ('"ok", ', "", "labels"),
        ("0.25", "1", "clip"),
        *(
            ('"temperature": 0.5', f'"temperature": {bad}', "temperature")
            for bad in ("0", "-1", "1e999", "true")
        ),
        ('"temperature": 0.5', '"temperature": NaN', "strict"),
        *(("-0.5]", f"{bad}]", "bias") for bad in ("1e999", '"1"', "0, 0", "9" * 400)),
        ("}", "", "not a valid calibrator"),
    ],
)
def test_altered_json_is_refused(old, new, words):
    assert old in TEXTS["affine"]
    with pytest.raises(ValueError, match=words):
        im.Calibrator.from_json(TEXTS["affine"].replace(old, new))


def test_stored_pickles_load():
    assert load("calibrator") == im.Calibrator.from_json(TEXTS["affine"])
    found = load("decomposition")
    assert found.cross_entropy == pytest.approx(-(3 * math.log(0.75) + math.log(0.25)) / 4)
    assert (found.reliability(4).weight.tolist(), found.ece(), found.confusion.total) == ([0, 0, 8, 0], 0, 8)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
    assert repr(load("expected_matrix")) == repr(im.expected_confusion([0.25, 0.75]))


def test_a_decomposition_of_version_1_has_all_that_it_had_and_says_what_it_lacks():
    found = load("decomposition")
    assert (found.method, found.reliability([0.5, 0.75, 1]).weight.tolist()) == ("affine", [8, 0])
    assert "Where the information goes" in repr(found)
    with pytest.raises(ValueError, match="pickled without them"):
        found.ece(label=found.confusion.labels[1])


def test_a_decomposition_of_version_2_keeps_its_scores_in_their_type():
    y_true, y_score = ["ok", "ok", "spam", "spam", "?"], np.float32([0.2, 0.35, 0.2, 0.8, np.nan])
    options = {"labels": ["ok", "spam"], "ignore_index": "?", "sample_weight": [1, 2, 1, 4, 1]}
    found = load("decomposition", 2)
    assert found.reliability(5, label="spam").weight.tolist() == [2, 2, 0, 4, 0]
    for label in (None, "ok", "spam"):
        assert found.ece(20, label=label) == im.calibration_error(
            y_true, y_score, bins=20, label=label, **options
        )


def test_pickles_name_no_private_module_of_calibration():
    assert b"_calibration" not in pickle.dumps(
        [load("calibrator"), load("decomposition"), load("decomposition", 2)]
    )
