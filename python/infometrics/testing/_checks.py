"""One-line tests of an implementation of a metric."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._advice import advice
from ._conventions import Convention
from ._journal import temporary_journal
from ._laws import LAWS
from ._options import require_function, streamed, task_with_reference
from ._search import MAX_EXAMPLES, Search, choose_seed
from ._streams import STREAM_LAWS
from ._tasks import (
    BINARY_CROSS_ENTROPY,
    CROSS_ENTROPY,
    DEFAULT_CLASSES,
    ENTROPY,
    KL_DIVERGENCE,
    LOSSES,
    METRICS,
    MUTUAL_INFORMATION,
    NI,
    Task,
    make_task,
    require_one_of,
)


def _check(fn: Callable[..., Any], task: Task, max_examples: int, seed: int | None) -> None:
    __tracebackhide__ = True
    require_function("fn", fn)
    if max_examples < 1:
        raise ValueError(f"max_examples must be at least 1, not {max_examples}")
    if task.shortfall:
        warnings.warn(task.shortfall, stacklevel=3)
    seed, task = choose_seed(seed), task if task.stream else task.fitted_to(fn)
    with temporary_journal(seed) as journal, np.errstate(under="ignore"):
        search = Search(fn, task, max_examples, seed, journal)
        survey = search.survey(until=lambda failure: failure.is_gross)
        if survey.broken:
            failure = search.smallest(survey.worst_first[0])
            survey.add(failure)
            raise AssertionError(failure.message(seed, advice(search, survey))) from failure.error
    if not survey.trials.held:
        raise ValueError("the reference gave NaN for every input, so nothing was tested")


def check_cross_entropy(
    fn: Callable[..., Any],
    *,
    from_logits: bool = False,
    framework: str = "numpy",
    convention: str | Convention | None = None,
    dtypes: Iterable[DTypeLike] | None = None,
    soft_targets: bool = False,
    weighted: bool = False,
    ignore_index: int | None = None,
    max_classes: int = DEFAULT_CLASSES,
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(y_true, y_score)` is the mean cross-entropy in nats.

    Args:
        fn: Takes N classes in 0..K-1 and `(N, K)` scores, and returns what `float()` accepts.
        from_logits: Whether the scores are logits rather than probabilities.
        framework: Whose arrays `fn` gets: `"numpy"`, `"torch"` or `"jax"`. With the last two, it gets the
            scores first if its first parameter has a name such as `input`, `logits` or `preds`, or its
            second one such as `target` or `labels`. With `"jax"`, and neither weights nor padding, it may
            return the loss of each row, of which only the mean is checked.
        convention: `"exact"`, `"sklearn"`, `"torch"`, `"jax"` or a `Convention`: the clipping, input and
            tolerance. The default is `"exact"` for NumPy, and otherwise the framework's own.
        dtypes: Which of float16, bfloat16, float32 and float64 to try. The default is the convention's,
            but without float64 for a framework. The tolerance follows the dtype, so include float32.
        soft_targets: Pass distributions, shaped and typed like the scores, in place of classes.
        weighted: Also pass `sample_weight=`, and expect the weighted mean.
        ignore_index: The label of padding, such as -100. Rows with it are drawn, and must count in neither
            the sum nor the divisor. At least one row always counts. `fn` is not told the label.
        max_classes: The widest rows to try, up to 1,048,576. That width is always tried, and so are the
            powers of two below it and the widths on either side of them.
        max_examples: How many random inputs to try besides. Each costs about ten calls of `fn`.
        seed: Repeats an earlier run, on the same versions of infometrics, Hypothesis and NumPy, under
            any Hypothesis profile. Each failure gives its seed.

    Raises:
        AssertionError: Names the broken law, says whether the failure is gross or rounding and which
            convention would pass, and ends with the smallest failing input as code to paste. A failure
            from rounding is reported only if there is no gross one.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import testing
        >>> testing.check_cross_entropy(im.cross_entropy, max_examples=10, seed=0)

    See Also:
        - [`infometrics.testing.Convention`][]: Allows for an implementation's clipping and precision.
    """
    __tracebackhide__ = True
    options = {"from_logits": from_logits, "soft_targets": soft_targets, "weighted": weighted}
    task = make_task(CROSS_ENTROPY, convention, dtypes, max_classes, framework, ignore_index, **options)
    _check(fn, task, max_examples, seed)


def check_binary_cross_entropy(
    fn: Callable[..., Any],
    *,
    from_logits: bool = False,
    framework: str = "numpy",
    convention: str | Convention | None = None,
    dtypes: Iterable[DTypeLike] | None = None,
    soft_targets: bool = False,
    weighted: bool = False,
    max_classes: int = DEFAULT_CLASSES,
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(y_true, y_score)` is the mean binary cross-entropy in nats.

    `y_true` holds N integers 0 or 1, or with `soft_targets` floats in [0, 1]. For `framework="torch"` it
    always has the type of the scores. `y_score` holds N scores of the positive class. N goes up to
    `max_classes`, as in one row of a multi-label model. The rest is as in `check_cross_entropy`.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import testing
        >>> testing.check_binary_cross_entropy(im.binary_cross_entropy, max_examples=10, seed=0)

    See Also:
        - [`infometrics.testing.check_cross_entropy`][]: Describes the options.
    """
    __tracebackhide__ = True
    options = {"from_logits": from_logits, "soft_targets": soft_targets, "weighted": weighted}
    task = make_task(BINARY_CROSS_ENTROPY, convention, dtypes, max_classes, framework, **options)
    _check(fn, task, max_examples, seed)


def check_entropy(
    fn: Callable[..., Any],
    *,
    from_logits: bool = False,
    framework: str = "numpy",
    convention: str | Convention | None = None,
    dtypes: Iterable[DTypeLike] | None = None,
    weighted: bool = False,
    max_classes: int = DEFAULT_CLASSES,
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(p)` is the mean entropy of the rows of `p`, in nats.

    `p` holds `(N, K)` probabilities or logits. The rest is as in `check_cross_entropy`.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import testing
        >>> testing.check_entropy(im.entropy, max_examples=10, seed=0)

    See Also:
        - [`infometrics.testing.check_cross_entropy`][]: Describes the options.
    """
    __tracebackhide__ = True
    task = make_task(
        ENTROPY, convention, dtypes, max_classes, framework, from_logits=from_logits, weighted=weighted
    )
    _check(fn, task, max_examples, seed)


def check_kl_divergence(
    fn: Callable[..., Any],
    *,
    from_logits: bool = False,
    framework: str = "numpy",
    convention: str | Convention | None = None,
    dtypes: Iterable[DTypeLike] | None = None,
    weighted: bool = False,
    max_classes: int = DEFAULT_CLASSES,
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(p, q)` is the mean over the rows of KL(p ‖ q), in nats.

    `p` and `q` have one dtype, and both hold `(N, K)` probabilities or both logits. The divergence is
    infinite where `q` rules out a class that `p` allows. The rest is as in `check_cross_entropy`.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import testing
        >>> testing.check_kl_divergence(im.kl_divergence, max_examples=10, seed=0)

    See Also:
        - [`infometrics.testing.check_cross_entropy`][]: Describes the options.
    """
    __tracebackhide__ = True
    task = make_task(
        KL_DIVERGENCE, convention, dtypes, max_classes, framework, from_logits=from_logits, weighted=weighted
    )
    _check(fn, task, max_examples, seed)


def check_normalized_information(
    fn: Callable[..., Any],
    *,
    framework: str = "numpy",
    convention: str | Convention | None = None,
    weighted: bool = False,
    max_classes: int = DEFAULT_CLASSES,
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
    _check(fn, make_task(NI, convention, None, max_classes, framework, weighted=weighted), max_examples, seed)


def check_mutual_information(
    fn: Callable[..., Any],
    *,
    framework: str = "numpy",
    convention: str | Convention | None = None,
    max_classes: int = DEFAULT_CLASSES,
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(counts)` is the mutual information of a table, in nats.

    `counts` is an int64 array, m × m or m × (m+1), with a total above 0. m stops at 2,049, with a warning
    if `max_classes` is more. The rest is as in `check_cross_entropy`.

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
    _check(fn, make_task(MUTUAL_INFORMATION, convention, None, max_classes, framework), max_examples, seed)


def check_against(
    fn: Callable[..., Any],
    reference: Callable[..., Any],
    *,
    inputs: str,
    rtol: float,
    atol: float = 0,
    laws: Iterable[str] = ("no side effects", "layout"),
    framework: str = "numpy",
    convention: str | Convention | None = None,
    dtypes: Iterable[DTypeLike] | None = None,
    max_classes: int = DEFAULT_CLASSES,
    max_examples: int = MAX_EXAMPLES,
    seed: int | None = None,
) -> None:
    """Test that `fn(y_true, y)` gives the same number as your own `reference(y_true, y)`, for any metric.

    Args:
        fn: Takes two arrays, and returns what `float()` accepts.
        reference: The same, but trusted. It gets contiguous copies. Where it gives NaN, as for a metric
            that is undefined, the input is not tried.
        inputs: What `y` holds: `(N, K)` `"probabilities"` or `"logits"`, N `"binary"` probabilities of class
            1, or N `"decisions"`, with -1 for a reject.
        rtol: The error allowed, relative to the reference's value.
        atol: The absolute error allowed on top.
        laws: What must hold besides "no exception" and "value". The default ones hold for every metric. Add
            those that hold for yours: "range" (never negative), "row order", "splitting", "repetition",
            "relabelling" and "logit shift".
        framework: As in `check_cross_entropy`. The reference may be written for that framework or for NumPy.
            It is tried on tensors before NumPy's arrays, and on NumPy's before JAX's. Labels are integers.
        convention: Limits the input, as in `check_cross_entropy`. Its clipping and tolerances are not used.
        dtypes: The float types of the scores: by default the convention's, or else float32 and, for NumPy,
            float64.
        max_classes: As in `check_cross_entropy`.
        max_examples: As in `check_cross_entropy`.
        seed: As in `check_cross_entropy`.

    Raises:
        AssertionError: As in `check_cross_entropy`. For rounding, it gives an `rtol` and `atol` that pass.
        ValueError: The reference raised an error, or gave NaN for every input.

    Examples:
        >>> from infometrics import testing
        >>> def accuracy(y_true, y_pred):
        ...     return (y_true == y_pred).mean()
        >>> def slow_accuracy(y_true, y_pred):
        ...     return sum(t == y for t, y in zip(y_true, y_pred)) / len(y_true)
        >>> testing.check_against(accuracy, slow_accuracy, inputs="decisions", rtol=1e-12, max_examples=10)

    See Also:
        - [`infometrics.testing.check_cross_entropy`][]: Needs no reference.
    """
    __tracebackhide__ = True
    asked = [laws] if isinstance(laws, str) else list(laws)
    task = task_with_reference(
        reference,
        inputs,
        rtol=rtol,
        atol=atol,
        laws=["no exception", "value", *asked],
        convention=convention,
        dtypes=dtypes,
        max_classes=max_classes,
        framework=framework,
    )
    possible = [law.name for law in LAWS if law.applies(task)]
    for law in asked:
        require_one_of(f"for {inputs}, each of laws", law, possible)
    _check(fn, task, max_examples, seed)


def check_accumulator(
    make: Callable[[int], Any],
    *,
    metric: str | None = None,
    reference: Callable[..., Any] | None = None,
    inputs: str | None = None,
    rtol: float | None = None,
    atol: float = 0,
    from_logits: bool = False,
    framework: str = "numpy",
    convention: str | Convention | None = None,
    dtypes: Iterable[DTypeLike] | None = None,
    max_classes: int = DEFAULT_CLASSES,
    max_rows: int | None = None,
    max_examples: int = 100,
    seed: int | None = None,
) -> None:
    """Test an object that works out a metric over a stream of batches.

    It gets random batches, empty ones, merges in any order, repeated calls of `compute()` and one long
    stream. It is never asked for a value that is undefined, such as that of no rows.

    Args:
        make: `make(k)` gives a fresh object for k classes. That has `update(y_true, y)` and `compute()`, and
            perhaps `merge(other)`, which adds the other's rows to it in place.
        metric: `"cross-entropy"` or `"binary-cross-entropy"`, where `y` holds scores; `"ni"` or
            `"mutual-information"`, where it holds decisions, with -1 for a reject; `"kl-divergence"`, for
            `update(p, q)`; or `"entropy"`, for `update(p)` or for `update(y_true, p)` with `y_true` all 0.
        reference: In place of `metric`, a trusted `reference(y_true, y)` as for `check_against`. It gets all
            the rows that an object has had, in order, as one batch, and so the whole long stream at once.
        inputs: With `reference`, as in `check_against`.
        rtol: With `reference`, as in `check_against`.
        atol: With `reference`, as in `check_against`.
        from_logits: With `metric`, whether the scores are logits rather than probabilities.
        framework: As in `check_cross_entropy`, for the arguments of `update`.
        convention: As in `check_cross_entropy`, but a batch need not hold every class.
        dtypes: As in `check_cross_entropy`.
        max_classes: As in `check_cross_entropy`.
        max_rows: How many rows of the long stream go to one counter. By default they are 16.8 million, which
            shows that a float32 counter stalls, or 16,384 for an object that is seen to keep its rows.
        max_examples: How many random inputs to try. Each costs about fifty updates.
        seed: As in `check_cross_entropy`.

    Raises:
        AssertionError: As in `check_cross_entropy`. Its code makes the calls that led to the failure.

    Examples:
        >>> import infometrics as im
        >>> from infometrics import testing
        >>> class Loss(im.Evaluator):
        ...     def compute(self):
        ...         return self.report().cross_entropy
        >>> testing.check_accumulator(Loss, metric="cross-entropy", max_rows=1000, max_examples=10, seed=0)

    See Also:
        - [`infometrics.testing.check_cross_entropy`][]: Tests a function of one batch.
    """
    __tracebackhide__ = True
    require_function("make", make)
    if (metric is None) == (reference is None):
        raise TypeError("give either metric, or reference with inputs and rtol")
    if reference is None:
        metric = require_one_of("metric", metric, METRICS)
        if inputs is not None or rtol is not None or atol:
            raise TypeError("inputs, rtol and atol go with reference. For a metric, use a Convention")
        if metric not in LOSSES and (from_logits or dtypes is not None):
            raise ValueError(f"from_logits and dtypes describe scores, and {metric} takes decisions")
        task = make_task(metric, convention, dtypes, max_classes, framework, from_logits=from_logits)
    elif from_logits and inputs != "logits":
        raise TypeError('from_logits goes with metric. For a reference, use inputs="logits"')
    else:
        task = task_with_reference(
            reference,
            inputs,
            rtol=rtol,
            atol=atol,
            laws=[law.name for law in STREAM_LAWS if law.name != "range"],
            convention=convention,
            dtypes=dtypes,
            max_classes=max_classes,
            framework=framework,
        )
    _check(make, streamed(task, make, max_rows), max_examples, seed)
