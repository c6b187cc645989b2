"""A scikit-learn classifier's scores on rows that it was not fitted on.

`cross_val_predict` will not do. It fits on renumbered classes, which breaks a `class_weight` keyed by
label, and it takes only splits that test every row once.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags


def out_of_fold_scores(
    estimator: Any, method: str, X: Any, y: NDArray[Any], splits: Iterable[Any], fit_params: dict[str, Any]
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The tested rows, split by split, and their scores for the sorted classes of `y`."""
    classes, everything = np.unique(y), np.arange(len(y))
    is_kernel = get_tags(estimator).input_tags.pairwise

    def features(rows: NDArray[np.intp], train: NDArray[np.intp]) -> Any:
        taken = _safe_indexing(X, rows)
        return _safe_indexing(taken, train, axis=1) if is_kernel else taken

    def of_rows(value: Any, rows: NDArray[np.intp]) -> Any:
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        return _safe_indexing(value, rows) if tuple(shape[:1]) == y.shape else value

    tested, scores = [], []
    for split in splits:
        train, test = (everything[rows] for rows in split)
        params = {name: of_rows(value, train) for name, value in fit_params.items()}
        fitted = clone(estimator).fit(features(train, train), y[train], **params)
        tested.append(test)
        scores.append(
            _for_every_class(getattr(fitted, method)(features(test, train)), method, fitted, classes)
        )
    if not tested:
        raise ValueError("cv gives no splits")
    return np.concatenate(tested), np.concatenate(scores)


def _for_every_class(scores: Any, method: str, fitted: Any, classes: NDArray[Any]) -> NDArray[Any]:
    """Adds columns that rule out the classes that a fold lacks."""
    scores, known = np.asarray(scores), np.asarray(fitted.classes_)
    if len(known) == len(classes):
        return np.asarray(scores)
    if scores.ndim == 1:
        scores = np.stack([np.zeros(len(scores)), scores], axis=1)
    every = np.full((len(scores), len(classes)), 0.0 if method == "predict_proba" else -np.inf)
    every[:, np.searchsorted(classes, known)] = scores
    return every
