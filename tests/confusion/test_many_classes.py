"""Classes that no row has change no figure, however many they are."""

import infometrics as im
import numpy as np
import pytest


@pytest.mark.parametrize("weighted", [False, True])
def test_unused_classes_change_no_bit(weighted):
    rng = np.random.default_rng(0)
    y_true, weights = rng.integers(9, size=300), rng.random(300) if weighted else None
    decisions = [np.where(rng.random(300) < share, y_true, rng.integers(-1, 10, 300)) for share in (0.5, 0.7)]

    def figures(classes, step):
        old, new = (np.where(decided < 0, -1, decided * step) for decided in decisions)
        comparison = im.Comparison(classes, reject=-1)
        comparison.update(
            y_true * step, None, None, baseline_pred=old, candidate_pred=new, sample_weight=weights
        )
        report = comparison.report()
        matrix = report.baseline.confusion
        return matrix.ni, matrix.mutual_information(), report.baseline.ni_interval(), report.ni.interval()

    assert figures(50_000, 5001) == figures(10, 1)
