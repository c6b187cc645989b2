"""Fitting a temperature beside scikit-learn's temperature scaling, and the other calls alone, on one CPU."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from harness import duration, pin_to_one_cpu, print_table

ROWS, CLASSES = 50_000, 1000

Result = TypeVar("Result")


def timed(call: Callable[[], Result]) -> tuple[float, Result]:
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def overconfident_logits() -> tuple[Any, Any]:
    """Float32 logits that are right about three times in four, and too sure of it."""
    import numpy as np

    rng = np.random.default_rng(0)
    y_true, logits = rng.integers(CLASSES, size=ROWS), rng.standard_normal((ROWS, CLASSES), np.float32)
    logits[np.arange(ROWS), y_true] += 4
    logits *= 6
    return y_true, logits


def float64_temperature(y_true: Any, logits: Any, near: float) -> float:
    """Two of Newton's steps in NumPy, which from so near a start leave only rounding."""
    import numpy as np
    from scipy.special import softmax

    scale = 1 / near
    for _ in range(2):
        slope = curvature = 0.0
        for truth, part in zip(np.array_split(y_true, 500), np.array_split(logits, 500), strict=True):
            wide = part.astype(np.float64)
            terms = softmax(scale * wide, axis=1) * wide
            means = terms.sum(axis=1)
            slope += means.sum() - wide[np.arange(len(wide)), truth].sum()
            curvature += (terms * wide).sum() - (means**2).sum()
        scale -= slope / curvature
    return 1 / scale


def main() -> None:
    pin_to_one_cpu()
    import infometrics as im

    # This is the part of CalibratedClassifierCV(method="temperature") that fits, without an estimator.
    from sklearn.calibration import _TemperatureScaling

    y_true, logits = overconfident_logits()
    fit = partial(im.fit_calibrator, y_true, from_logits=True, method="temperature")
    ours, autos, peers = [], [], []
    for _ in range(2):
        for _ in range(3):
            ours.append(timed(partial(fit, logits))[0])
            autos.append(timed(partial(fit, logits, method="auto"))[0])
        seconds, peer = timed(lambda: _TemperatureScaling().fit(logits, y_true))
        peers.append(seconds)
    calibrator = fit(logits)
    exact = float64_temperature(y_true, logits, calibrator.temperature)
    speedup = min(peers) / min(ours)
    print(f"{ROWS:,} × {CLASSES:,} float32 logits, in the least CPU time of the rounds\n")
    print_table(
        ["temperature", "time", "relative distance from a float64 fit"],
        [
            ["fit_calibrator", duration(min(ours)), f"{abs(calibrator.temperature / exact - 1):.1e}"],
            ["scikit-learn", duration(min(peers)), f"{abs(1 / float(peer.beta_) / exact - 1):.1e}"],
        ],
    )
    print(f"{speedup:.1f}× as fast")
    assert fit(logits, method="auto") == calibrator
    print(f"auto settles on that temperature, in {min(autos) / min(ours):.2f}× the time\n")
    others: dict[str, Callable[[], object]] = {
        "fit_calibrator, affine": partial(fit, logits, method="affine"),
        "predict_proba": partial(calibrator.predict_proba, logits),
        "decompose, temperature": partial(
            im.decompose, y_true, logits, from_logits=True, method="temperature"
        ),
        "decompose, affine": partial(im.decompose, y_true, logits, from_logits=True, method="affine"),
        "calibration_error": partial(im.calibration_error, y_true, logits, from_logits=True),
        "expected_confusion": partial(im.expected_confusion, logits, from_logits=True),
    }
    print_table(["call", "time"], [[name, duration(timed(call)[0])] for name, call in others.items()])


if __name__ == "__main__":
    main()
