"""One-line tests of an implementation of a metric."""

from collections.abc import Callable, Iterable
from typing import Any

from numpy.typing import DTypeLike

from ._conventions import Convention
from ._floats import float_dtype
from ._metrics import BINARY_CROSS_ENTROPY, CROSS_ENTROPY, MUTUAL_INFORMATION, NI, Task
from ._search import MAX_EXAMPLES, Search


def make_task(
    metric: str, convention: str | Convention, dtypes: Iterable[DTypeLike] | None = None, **options: bool
) -> Task:
    if not isinstance(convention, Convention):
        convention = Convention.named(convention)
    if dtypes is None:
        dtypes = convention.dtypes
    elif isinstance(dtypes, str) or not isinstance(dtypes, Iterable):
        dtypes = [dtypes]
    found = tuple(float_dtype(dtype) for dtype in dtypes)
    if not found:
        raise ValueError("dtypes is empty")
    return Task(metric, convention, found, **options)


def _check(fn: Callable[..., Any], task: Task, max_examples: int, seed: int | None) -> None:
    __tracebackhide__ = True
    search = Search(fn, task, max_examples, seed)
    if failure := next(search.failures(), None):
        raise AssertionError(failure.message(search.seed)) from failure.error


def check_cross_entropy(
    fn: Callable[..., Any],
    *,
    from_logits: bool = False,
    convention: str | Convention = "exact",
    dtypes: Iterable[DTypeLike] | None = None,
    soft_targets: bool = False,
    weighted: bool = False,
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(y_true, y_score)` is the mean cross-entropy in nats.

    Args:
        fn: Takes NumPy arrays, N classes in 0..K-1 and `(N, K)` scores, and returns what `float()` accepts.
        from_logits: Whether the scores are logits rather than probabilities.
        convention: `"exact"`, `"sklearn"`, `"torch"` or a `Convention`: the clipping, input and tolerance.
        dtypes: Which of float16, bfloat16, float32 and float64 to try; by default the convention's.
        soft_targets: Pass distributions, shaped and typed like the scores, in place of classes.
        weighted: Also pass `sample_weight=`, and expect the weighted mean.
        max_examples: How many inputs to try. Each costs about ten calls of `fn`.
        seed: Repeats an earlier run, on the same versions of infometrics, Hypothesis and NumPy. Each
            failure gives its seed.

    Raises:
        AssertionError: Names the broken law, and ends with the smallest failing input as code to paste.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import testing
        >>> testing.check_cross_entropy(im.cross_entropy, max_examples=10, seed=0)

    See Also:
        - [`infometrics.testing.Convention`][]: Allows for an implementation's clipping and precision.
    """
    __tracebackhide__ = True
    options = {"from_logits": from_logits, "soft_targets": soft_targets, "weighted": weighted}
    _check(fn, make_task(CROSS_ENTROPY, convention, dtypes, **options), max_examples, seed)


def check_binary_cross_entropy(
    fn: Callable[..., Any],
    *,
    from_logits: bool = False,
    convention: str | Convention = "exact",
    dtypes: Iterable[DTypeLike] | None = None,
    soft_targets: bool = False,
    weighted: bool = False,
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(y_true, y_score)` is the mean binary cross-entropy in nats.

    `y_true` holds N integers 0 or 1, or with `soft_targets` floats in [0, 1]. `y_score` holds N scores of the
    positive class. The rest is as in `check_cross_entropy`.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import testing
        >>> testing.check_binary_cross_entropy(im.binary_cross_entropy, max_examples=10, seed=0)

    See Also:
        - [`infometrics.testing.check_cross_entropy`][]: Describes the options.
    """
    __tracebackhide__ = True
    options = {"from_logits": from_logits, "soft_targets": soft_targets, "weighted": weighted}
    _check(fn, make_task(BINARY_CROSS_ENTROPY, convention, dtypes, **options), max_examples, seed)


def check_normalized_information(
    fn: Callable[..., Any],
    *,
    convention: str | Convention = "exact",
    weighted: bool = False,
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(y_true, y_pred)` is NI = I(T;Y) / H(T), where a reject is one more decision.

    Both arrays hold classes in 0..K-1, and `y_pred` holds -1 for a reject. At least two true classes occur.
    The rest is as in `check_cross_entropy`.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import testing
        >>> def my_ni(y_true, y_pred):
        ...     return im.normalized_information(y_true, y_pred, reject=-1)
        >>> testing.check_normalized_information(my_ni, max_examples=10, seed=0)

    See Also:
        - [`infometrics.testing.check_cross_entropy`][]: Describes the options.
    """
    __tracebackhide__ = True
    _check(fn, make_task(NI, convention, weighted=weighted), max_examples, seed)


def check_mutual_information(
    fn: Callable[..., Any],
    *,
    convention: str | Convention = "exact",
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(counts)` is the mutual information of a table, in nats.

    `counts` is an int64 array, m × m or m × (m+1), with a total above 0. The rest is as in
    `check_cross_entropy`.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import testing
        >>> def my_information(counts):
        ...     return im.ConfusionMatrix(counts).mutual_information()
        >>> testing.check_mutual_information(my_information, max_examples=10, seed=0)

    See Also:
        - [`infometrics.testing.check_cross_entropy`][]: Describes the options.
    """
    __tracebackhide__ = True
    _check(fn, make_task(MUTUAL_INFORMATION, convention), max_examples, seed)
