"""A NumPy bool is true for any byte but 0, and NumPy 1.24.0 makes such bytes itself."""

import copy

import infometrics as im
import numpy as np
import pytest
from infometrics import _native

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.random(600)
TRUTH, DECIDED = RANDOM.random(600) < SCORES, SCORES > 0.5


def odd(bools):
    return (bools * np.resize([254, 1, 2, 128], len(bools))).astype(np.uint8).view(bool)


def totals(truth, decided):
    segments = im.Segments(im.Evaluator([False, True]))
    segments.update(truth, SCORES, y_pred=decided, by=decided)
    return segments.to_bytes()


@pytest.mark.parametrize(
    "figure",
    [
        lambda truth, decided: im.confusion_matrix(truth, decided).counts.tolist(),
        lambda truth, decided: im.binary_cross_entropy(truth, SCORES, sample_weight=decided),
        lambda truth, decided: im.calibration_error(truth, SCORES),
        lambda truth, decided: im.fit_rule(truth, SCORES).to_json(),
        totals,
    ],
)
def test_any_true_byte_gives_the_same_figure(figure):
    assert figure(odd(TRUTH), odd(DECIDED)) == figure(TRUTH, DECIDED)


def test_a_decomposition_stored_with_such_bytes_gives_the_same_figure():
    found = im.decompose(TRUTH, SCORES)
    state, loaded = found.__getstate__(), copy.copy(found)
    flags = {name: odd(np.frombuffer(state[name], bool)).tobytes() for name in ("hits", "complements")}
    loaded.__setstate__(state | flags)
    assert loaded.ece() == found.ece()


def test_any_true_byte_marks_a_row_for_the_check_of_scores():
    marks, _ = _native.check_scores(np.where(DECIDED, np.nan, SCORES), False, odd(TRUTH))
    assert marks.view(np.uint8).tolist() == (TRUTH & DECIDED).tolist()
