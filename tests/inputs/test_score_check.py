"""The core's check of scores alone agrees with the losses, row by row and word for word."""

import math

import infometrics as im
import numpy as np
import pytest
from infometrics import _native

ODD = [math.nan, math.inf, -math.inf, -1e-4, -1.1e-4, 1 + 1e-4, 1.001, 0.0, 1.0]


def complaint(scores, from_logits, weights):
    loss = im.cross_entropy if scores.ndim == 2 else im.binary_cross_entropy
    try:
        loss(np.zeros(len(scores)), scores, from_logits=from_logits, sample_weight=weights, reduction="sum")
    except ValueError as error:
        return str(error)
    return None


@pytest.mark.parametrize("width", [None, 1, 3, 40, 700])
@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "F"), (">f8", "C")])
def test_the_check_marks_the_rows_that_a_loss_refuses(width, from_logits, dtype, order):
    width = 2 if width == 1 and from_logits else width
    generator, rows = np.random.default_rng(0), 540
    scores = generator.dirichlet(np.ones(width or 2), rows)
    allowed = min(0.005 * scores.shape[1], 0.05) + 1e-6
    scores[::7] *= 1 - allowed * generator.choice([0.9999, 1, 1.0001], (len(scores[::7]), 1))
    scores[5::9, -1] = np.resize(ODD, len(scores[5::9]))
    scores[-1] = -math.inf
    scores = np.array(scores if width else scores[:, -1], dtype, order=order)
    counted = generator.random(rows) < 0.8

    bad, fault = _native.check_scores(scores, from_logits, counted)
    refused = [complaint(scores[row : row + 1], from_logits, None) is not None for row in range(rows)]
    assert bad.tolist() == (refused & counted).tolist()
    assert (fault.row, fault.message) == (bad.argmax(), complaint(scores, from_logits, counted))
    assert _native.check_scores(scores, from_logits, None)[0].tolist() == refused
