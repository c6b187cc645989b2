"""Works out a decomposition: scores the rows, deals them into folds, and calibrates across those."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from infometrics import _native
from infometrics._calibration.decomposition import Decomposition, decomposition_of
from infometrics._calibration.findings import Findings
from infometrics._calibration.kept import KeptScores
from infometrics._calibration.rows import Method, check_method, labelled_rows, with_classes
from infometrics._calibration.survey import Survey, surveyed
from infometrics._inputs.batch import read_batch
from infometrics._inputs.entries import Codes
from infometrics._inputs.label_columns import Coder
from infometrics._inputs.labels import plain_marker
from infometrics._rules.folds import Generator, generator_of
from infometrics._totals.evaluator import Evaluator

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def decompose(
    y_true: Any,
    y_score: Any,
    *,
    y_pred: Any = None,
    reject: object = None,
    method: Method = "auto",
    cv: int | None = 5,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
    from_logits: bool = False,
    labels: Iterable[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    ignore_index: object = None,
    clip: float | None = None,
    threads: int | None = None,
) -> Decomposition:
    """Say how much there is to know, and how much of it the scores carry and the decisions keep.

    Each row is scored under a calibrator that was fitted to the other folds. The result keeps a few numbers
    for each row, and the scores: a copy for up to 32 classes, and beyond that your own array. The arguments
    that are not listed here are those of `fit_calibrator`.

    It does not warn as `fit_calibrator` does. Its account remarks on separable rows and useless scores.

    Args:
        y_pred: The decisions. Without it, the highest score decides, and the first on a tie.
        reject: The value in `y_pred` that means "abstained". `math.nan` means any missing value.
        method: The kind of calibrator. "auto" is settled once, on all the rows, as `fit_calibrator` would.
        cv: The number of folds, which are stratified by class. None fits and scores on all the rows, which
            flatters the calibrator.
        random_state: The seed of the folds. They do not depend on the order of the rows.

    Examples:
        >>> import infometrics as im
        >>> y_true, y_score = [0, 0, 0, 1, 1, 1, 1, 0] * 100, ([0.01] * 4 + [0.99] * 4) * 100
        >>> found = im.decompose(y_true, y_score)
        >>> round(found.score_information, 2), round(found.calibration_loss, 1)
        (0.13, 0.6)

    See Also:
        - [`infometrics.Decomposition`][]: The result, which prints as a short account.
        - [`infometrics.fit_calibrator`][]: Wins the calibration loss back.
    """
    check_method(method)
    generator = generator_of(random_state)
    if cv is not None and (isinstance(cv, bool) or not isinstance(cv, numbers.Integral)):
        raise TypeError(f"cv must be a number of folds or None, not {cv!r:.60}")
    marker, ignored = plain_marker(reject, "reject"), plain_marker(ignore_index, "ignore_index")
    batch, classes = with_classes(read_batch(y_true, y_score, y_pred, sample_weight), labels, marker)
    with labelled_rows(batch, Coder(classes, ignore_index=ignored), from_logits, clip, threads) as rows:
        survey, counted = surveyed(rows)
        evaluator = Evaluator(
            classes, reject=marker, from_logits=from_logits, clip=clip, ignore_index=ignored, threads=threads
        )
        evaluator._add(batch)
        folds = None
        if cv is not None and counted.any():
            folds = np.zeros(len(counted), np.uint32), int(cv)
            folds[0][counted] = _dealt(survey, len(classes), int(cv), generator)
        calibrated, taken, endings = _native.calibrated_loss(rows, method, folds)
    report = evaluator.report()
    return decomposition_of(
        Findings(
            method=taken,
            cv=None if cv is None else int(cv),
            endings=tuple(sorted(set(endings))),
            cross_entropy=report.cross_entropy,
            calibrated_cross_entropy=calibrated,
            confusion=report.confusion,
            highest=survey.judged(rows),
            kept=KeptScores.of(rows, survey, counted),
        )
    )


def _dealt(survey: Survey, classes: int, cv: int, generator: Generator) -> Codes:
    if not 2 <= cv <= len(survey.classes):
        raise ValueError(f"cv must be from 2 to the number of rows, {len(survey.classes)}, not {cv}")
    permutation = np.arange(len(survey.classes), dtype=np.uint32)
    generator.shuffle(permutation)
    identities = survey.classes, survey.logs, survey.hashes, survey.weights, None
    return _native.deal_folds(classes, identities, permutation, cv)
