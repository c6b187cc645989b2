"""Fitting a calibrator."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from infometrics import _native
from infometrics._base.warn import warn
from infometrics._calibration.calibrator import Calibrator, calibrator_of
from infometrics._calibration.rows import Method, check_method, labelled_rows, with_classes
from infometrics._calibration.stored import Parts
from infometrics._inputs.batch import read_batch
from infometrics._inputs.label_columns import Coder
from infometrics._inputs.labels import describe_classes, plain_marker

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_WARNINGS = {
    "separable": "the rows are separable: a calibrator can decide all of them without an error, apart from "
    "ties, so the loss has no minimum. The fit stopped at a finite temperature; fit on more rows, which the "
    "model has not seen",
    "limit": "no temperature is best, so the fit stopped at its limit. At so high a temperature the "
    "scores do no better than a guess: check the order of labels= and of the columns",
    "unfinished": "the fit ran out of steps before it reached the least cross-entropy",
}


def fit_calibrator(
    y_true: Any,
    y_score: Any,
    *,
    method: Method = "auto",
    from_logits: bool = False,
    labels: Iterable[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    ignore_index: object = None,
    clip: float | None = None,
    threads: int | None = None,
) -> Calibrator:
    """Fit softmax(log p / temperature + bias) for the least cross-entropy.

    Fit it on rows that the model was not trained on. The scores are read where they lie, several times. Where
    the loss has no minimum, the result is still finite and a `UserWarning` says why:

    - If a calibrator can decide every row rightly, the fit stops where all the rows together cost half a nat,
      apart from ties. With weights, the lightest row counts as one. Scores that cost less are left alone.
    - If the scores do no better than a guess, it stops at a temperature of 1e12, or for huge or tiny logits
      at about 1e12 times their size. A temperature is never negative.
    - If a class has no rows, its bias is lowered until the class is expected on at most half a row in all.
      If those halves cost more than the other biases win, the temperature stands alone.

    Logits may be of any size: scaling them scales the temperature, and changes nothing else. A logit that
    lies 1e30 times further below its row's highest than is usual counts as probability 0.

    The search for a temperature alone may work in float32, if the scores have 16 or 32 bits. The search for
    biases works in float64.

    Args:
        y_true: The true class of each row. Distributions are not accepted.
        y_score: A score for each class, on the last axis. With two classes, a 1-D score is the second's.
        method: "temperature" leaves the bias at 0, so the highest class stays the highest. "affine" also
            fits a bias for each class, which corrects a wrong base rate. "auto" takes the biases where the
            rows support them, and otherwise costs little more than "temperature".
        from_logits: The scores are logits, in which `-inf` masks a class.
        labels: The classes in column order. Without it, labels are column indices.
        sample_weight: A weight for each row. A row of weight 0 is not looked at.
        ignore_index: Rows whose `y_true` equals this add nothing.
        clip: Raise every probability below this to it first, here and in `predict_proba`.
        threads: The most threads to use. The result has the same bits for any number.

    Raises:
        ValueError: A value or shape is bad, or a true class has probability 0 and there is no `clip`.
        TypeError: An argument is of the wrong type.

    Examples:
        This model is 99% sure, but right three times in four.

        >>> import infometrics as im
        >>> calibrator = im.fit_calibrator([1, 1, 1, 0], [0.99, 0.99, 0.99, 0.99])
        >>> round(calibrator.temperature, 3)
        4.183
        >>> calibrator.predict_proba([0.99, 0.01]).round(3).tolist()
        [0.75, 0.25]

    See Also:
        - [`infometrics.Calibrator`][]: The result.
        - [`infometrics.decompose`][]: What calibration would win on new rows.
    """
    check_method(method)
    batch, classes = with_classes(read_batch(y_true, y_score, None, sample_weight), labels)
    coder = Coder(classes, ignore_index=plain_marker(ignore_index, "ignore_index"))
    with labelled_rows(batch, coder, from_logits, clip, threads) as rows:
        fit = _native.fit_calibrator(rows, method)
    if fit.ending in _WARNINGS:
        warn(_WARNINGS[fit.ending])
    if unseen := [classes[code] for code in fit.unseen]:
        warn(
            f"{len(unseen)} of the {len(classes)} classes had no rows, {describe_classes(unseen)}, so the "
            "calibrator makes them rare. If they do occur, fit on more rows or use method='temperature'"
        )
    kept_clip = float(clip) if clip else None
    return calibrator_of(Parts(classes, bool(from_logits), kept_clip, fit.temperature, tuple(fit.bias)))
