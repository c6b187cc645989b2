"""`infometrics.compat`, and NI on string labels, against scikit-learn: a million rows on one CPU."""

import os
import time
from collections.abc import Callable
from typing import Any

from harness import Call, duration, pin_to_one_cpu, print_table, race

Convert = Callable[[Any], object]

ROWS = 10**6
CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]


def main() -> None:
    pin_to_one_cpu()
    os.environ["POLARS_MAX_THREADS"] = "1"

    import infometrics as im
    import numpy as np
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    from infometrics import compat
    from sklearn import metrics

    def row(name: str, ours: Call, theirs: Call) -> list[str]:
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-5)
        seconds = race({"ours": ours, "theirs": theirs})
        ratio = seconds["theirs"] / seconds["ours"]
        return [name, duration(seconds["ours"]), duration(seconds["theirs"]), f"{ratio:.0f}"]

    def compat_row(name: str, function: str, *arguments: object, **options: object) -> list[str]:
        ours, theirs = getattr(compat, function), getattr(metrics, function)
        return row(
            f"{function}, {name}", lambda: ours(*arguments, **options), lambda: theirs(*arguments, **options)
        )

    def string_row(name: str, convert: Convert, convert_for_peer: Convert | None = None) -> list[str]:
        ours = [convert(labels) for labels in strings]
        theirs = [convert_for_peer(labels) for labels in strings] if convert_for_peer else ours
        start = time.perf_counter()
        expected = metrics.homogeneity_score(*theirs)
        slow = time.perf_counter() - start
        if slow < 5:
            return row(
                name, lambda: im.normalized_information(*ours), lambda: metrics.homogeneity_score(*theirs)
            )
        # scikit-learn takes too long on Python objects to be timed again.
        np.testing.assert_allclose(im.normalized_information(*ours), expected, rtol=1e-12)
        (quick,) = race({"ours": lambda: im.normalized_information(*ours)}).values()
        return [name, duration(quick), duration(slow), f"{slow / quick:.0f}"]

    random = np.random.default_rng(0)
    y_true = random.integers(0, 10, ROWS)
    y_pred = np.where(random.random(ROWS) < 0.8, y_true, random.integers(0, 10, ROWS))
    y_proba, weights = random.dirichlet(np.ones(10), ROWS), random.random(ROWS)
    positive = random.random(ROWS)
    print_table(
        ["10^6 rows", "infometrics.compat", "scikit-learn", "times as fast"],
        [
            compat_row("10 classes, float64", "log_loss", y_true, y_proba),
            compat_row("10 classes, float32", "log_loss", y_true, y_proba.astype(np.float32)),
            compat_row("10 classes, weighted", "log_loss", y_true, y_proba, sample_weight=weights),
            compat_row("2 columns", "log_loss", y_true % 2, np.stack([1 - positive, positive], axis=1)),
            compat_row("1 column", "log_loss", y_true % 2, positive),
            compat_row("10 classes", "confusion_matrix", y_true, y_pred),
            compat_row("weighted", "confusion_matrix", y_true, y_pred, sample_weight=weights),
            compat_row("10 clusters", "mutual_info_score", y_true, y_pred),
            compat_row("10 clusters", "normalized_mutual_info_score", y_true, y_pred),
        ],
    )

    strings = [np.array(CLASSES)[codes] for codes in (y_true, y_pred)]
    # scikit-learn refuses bytes and StringDType, so it gets those labels in its quickest form, dtype U.
    rows = [
        string_row("NumPy U", np.asarray),
        string_row("NumPy S (scikit-learn: U)", lambda labels: labels.astype("S"), np.asarray),
        string_row("NumPy object", lambda labels: labels.astype(object)),
        string_row("list", lambda labels: labels.tolist()),
        string_row("pandas string", lambda labels: pd.Series(labels, dtype="string[pyarrow]")),
        string_row("pandas category", lambda labels: pd.Series(labels, dtype="category")),
        string_row("polars String", lambda labels: pl.Series(labels.tolist())),
        string_row("Arrow string", lambda labels: pa.array(labels.tolist())),
    ]
    if hasattr(getattr(np, "dtypes", None), "StringDType"):
        rows.insert(
            2, string_row("StringDType (scikit-learn: U)", lambda labels: labels.astype("T"), np.asarray)
        )
    print_table(["10^6 string labels", "normalized_information", "homogeneity_score", "times as fast"], rows)


if __name__ == "__main__":
    main()
