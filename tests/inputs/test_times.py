"""Dates and durations are neither numbers nor labels, in any unit or container."""

import infometrics as im
import numpy as np
import pytest

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))


def two(times):
    return {"a": times, "b": times[::-1].copy()}


# Each holds [0, 1] or [[0, 1], [1, 0]] as times, which would be valid anywhere as integers.
CONTAINERS = {
    "array": lambda times: times,
    "masked": lambda times: np.ma.array(times, mask=[True, False]),
    "list": list,
    "objects": lambda times: np.fromiter(times, object),
    "beside a float": lambda times: [0.0, times[1]],
    "beside a null row": lambda times: [times, None],
    "pandas": pd.Series,
    "pandas index": pd.Index,
    "pandas category": pd.Categorical,
    "pandas frame": lambda times: pd.DataFrame(two(times)),
    "pandas mixed frame": lambda times: pd.DataFrame(two(times) | {"b": [1, 0]}),
    "pandas lists": lambda times: pd.Series([times, times]),
    "list of series": lambda times: [pd.Series(times)] * 2,
    "list of pandas scalars": lambda times: list(pd.Series(times)),
    "pandas on Arrow": lambda times: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(times))),
    "polars": pl.Series,
    "polars frame": lambda times: pl.DataFrame(two(times)),
    "polars lists": lambda times: pl.Series([pl.Series(times)] * 2),
    "Arrow": pa.array,
    "Arrow dictionary": lambda times: pa.array(times).dictionary_encode(),
    "Arrow table": lambda times: pa.table(two(times)),
    "Arrow scalars": lambda times: list(pa.array(times)),
}
USES = {
    "scores": lambda values, ones: im.binary_cross_entropy(ones, values),
    "weights": lambda values, ones: im.confusion_matrix(ones, ones, sample_weight=values),
    "truth": lambda values, ones: im.confusion_matrix(values, ones, ignore_index=np.nan),
    "decisions": lambda values, ones: im.Evaluator(2, reject=np.nan).update(ones, y_pred=values),
    "labels": lambda values, ones: im.Evaluator(values),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_times_are_refused(container):
    units = ["ns", "us", "ms"]
    if not any(library in container for library in ("pandas", "polars", "Arrow", "series")):
        units += ["as", "ps", "s", "D", "M", "Y"]
    shape = (2, 2) if any(word in container for word in ("frame", "table", "lists", "row", "series")) else 2
    for dtype in [f"{kind}8[{unit}]" for kind in "mM" for unit in units]:
        values = CONTAINERS[container](np.array([0, 1]).astype(dtype))
        for name, use in USES.items():
            if name != "labels" or shape == 2:
                with pytest.raises(TypeError, match=r"number|integers, bools or strings"):
                    use(values, np.ones(shape, int))
