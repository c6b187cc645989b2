"""The ids that say which rows belong together."""

from __future__ import annotations

from infometrics import _native
from infometrics._inputs.label_columns import as_label_column
from infometrics._inputs.labels import MISSING


def read_groups(groups: object) -> _native._CodedGroups | None:
    """The argument `groups`, in the form that the core takes."""
    if groups is None:
        return None
    try:
        ids = as_label_column(groups, "groups")
    except TypeError as error:
        # Any other refusal, as of a tensor on a GPU, has the right advice already.
        if "labels must be" not in str(error):
            raise
        raise TypeError("groups must be numbers or strings; pass the str() of each id") from error
    except ValueError as error:
        if str(_native.MAX_CLASSES) not in str(error):
            raise
        raise ValueError(
            f"groups has more than {_native.MAX_CLASSES} ids, which is the limit for one update unless they "
            "are an array of numbers: pass the rows in several updates"
        ) from None
    return ids.numbers, ids.values, ids.number_of(MISSING)


def missing_id(row: int) -> ValueError:
    return ValueError(f"groups: the id of row {row} is missing; every row needs one")
