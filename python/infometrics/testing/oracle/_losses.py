"""Cross-entropy, entropy and KL divergence, straight from their definitions in 40-digit decimals."""

import decimal
import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, ParamSpec, TypeVar

from . import _inputs
from ._inputs import Shape

P = ParamSpec("P")
R = TypeVar("R")

ZERO, ONE, INFINITY = Decimal(0), Decimal(1), Decimal("Infinity")
CONTEXT = decimal.Context(
    prec=40,
    rounding=decimal.ROUND_HALF_EVEN,
    Emin=decimal.MIN_EMIN,
    Emax=decimal.MAX_EMAX,
    traps=[decimal.InvalidOperation],
)


def precise(function: Callable[P, R]) -> Callable[P, R]:
    """Run in this module's decimal context, whatever the caller's is."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        with decimal.localcontext(CONTEXT):
            return function(*args, **kwargs)

    return wrapper


@functools.lru_cache(maxsize=1 << 14)
def log(value: float) -> Decimal:
    return Decimal(value).ln(CONTEXT)


def log1p(x: Decimal) -> Decimal:
    """log(1 + x), also where 1 + x would round x away."""
    if abs(x) < Decimal("1e-12"):
        return x - x**2 / 2 + x**3 / 3
    return (1 + x).ln()


def log_softmax_by_value(times: Mapping[float, int]) -> dict[float, Decimal]:
    """The log-probability of each distinct logit of a row, given how many times each occurs."""
    top = max(times)
    shifted = {logit: Decimal(logit) - Decimal(top) for logit in sorted(times)}
    # The largest logit's exponential is exactly 1: it is the 1 of log1p.
    log_total = log1p(sum(((times[logit] - (logit == top)) * x.exp() for logit, x in shifted.items()), ZERO))
    return {logit: x - log_total for logit, x in shifted.items()}


@functools.lru_cache(maxsize=1 << 9)
def log_softmax(logits: tuple[float, ...]) -> tuple[Decimal, ...]:
    logs = log_softmax_by_value(Counter(logits))
    return tuple(logs[logit] for logit in logits)


def dot(pairs: Iterable[tuple[Decimal, Decimal]]) -> Decimal:
    """The sum of coefficient × value, where 0 × infinity is 0."""
    return sum((coefficient * value for coefficient, value in pairs if coefficient), ZERO)


def log_floor(clip: float | None) -> Decimal:
    """The least log-probability that `clip` allows."""
    if clip is not None and not 0 <= clip < 1:
        raise ValueError(f"clip must lie between 0 and 1, not {clip!r}")
    return log(clip or 0)


def reduce(terms: list[Decimal], total_weight: Decimal, shape: Shape, base: float, reduction: str) -> Any:
    """Weighted terms in nats, as the result that the caller asked for."""
    _inputs.check_base(base)
    unit = ONE if base == math.e else log(base)
    if reduction == "none":
        return _inputs.nest([float(term / unit) for term in terms], shape)
    if reduction == "sum":
        return float(sum(terms, ZERO) / unit)
    if reduction != "mean":
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    if not total_weight:
        raise ValueError("there are no rows to take the mean of")
    return float(sum(terms, ZERO) / total_weight / unit)


def targets_of(y_true: Any, y_score: Any, shape: Shape, axis: int) -> list[Any]:
    """For each row a label, or a list that is a distribution."""
    true_shape, score_shape = _inputs.flatten("y_true", y_true)[1], _inputs.flatten("y_score", y_score)[1]
    if len(true_shape) == len(score_shape) == 1 and score_shape != (0,):
        raise ValueError("y_true and y_score are both 1-D: use binary_cross_entropy")
    if true_shape == score_shape:
        return _inputs.rows_along("y_true", y_true, axis)[0]
    return _inputs.column("y_true", y_true, shape)


def log_probabilities(
    row: int, scores: list[float], wanted: Iterable[int], from_logits: bool, check_row: bool
) -> dict[int, Decimal]:
    """The logarithms of the wanted classes' probabilities."""
    if from_logits:
        _inputs.check_logits("y_score", row, scores)
        logs = log_softmax(tuple(scores))
        return {k: logs[k] for k in wanted}
    if check_row:
        _inputs.distribution("y_score", row, scores)
    return {k: log(_inputs.probability("y_score", row, scores[k])) for k in wanted}


@precise
def cross_entropy(
    y_true: Any,
    y_score: Any,
    *,
    from_logits: bool = False,
    labels: Any = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    ignore_index: Any = None,
    label_smoothing: float = 0.0,
    clip: float | None = None,
    base: float = math.e,
    reduction: str = "mean",
    axis: int = -1,
    validate: bool = True,
    threads: int | None = None,
) -> Any:
    """-Σₖ cₖ t'ₖ log yₖ for each row, where t' = (1 - smoothing) t + smoothing / K.

    Examples:
        >>> from infometrics.testing import oracle
        >>> oracle.cross_entropy([0, 1], [[0.5, 0.5], [0.75, 0.25]], base=2)
        1.5
    """
    rows, shape = _inputs.rows_along("y_score", y_score, axis)
    targets = targets_of(y_true, y_score, shape, axis)
    weights = _inputs.weights("sample_weight", sample_weight, shape)
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must lie in [0, 1], not {label_smoothing!r}")
    smoothing, floor = Decimal(label_smoothing), log_floor(clip)
    if not rows:
        return reduce([], ZERO, shape, base, reduction)

    classes = len(rows[0])
    columns = _inputs.positions(range(classes) if labels is None else _inputs.classes(labels))
    if len(columns) != classes:
        raise ValueError(f"labels lists {len(columns)} classes, but y_score has {classes}")
    if isinstance(class_weight, Mapping):
        class_weight = [class_weight.get(label, 1) for label in columns]
    scale = [Decimal(c) for c in _inputs.weights("class_weight", class_weight, (classes,))]

    terms, total_weight = [], ZERO
    for row, (target, scores, weight) in enumerate(zip(targets, rows, weights, strict=True)):
        if weight == 0 or (ignore_index is not None and target == ignore_index):
            terms.append(ZERO)
            continue
        if isinstance(target, list):
            truth = dict(enumerate(map(Decimal, _inputs.distribution("y_true", row, target))))
        else:
            truth = {_inputs.position("y_true", row, target, columns): ONE}
        smoothed = truth
        if smoothing:
            smoothed = {k: (1 - smoothing) * truth.get(k, ZERO) + smoothing / classes for k in range(classes)}
        logs = log_probabilities(row, scores, smoothed, from_logits, validate)
        terms.append(Decimal(weight) * dot((scale[k] * t, -max(logs[k], floor)) for k, t in smoothed.items()))
        share = ONE if class_weight is None else dot((t, scale[k]) for k, t in truth.items())
        total_weight += Decimal(weight) * share
    return reduce(terms, total_weight, shape, base, reduction)


def binary_logs(row: int, score: float, from_logits: bool) -> tuple[Decimal, ...]:
    """The log-probabilities of the negative and the positive class."""
    if not from_logits:
        p = _inputs.probability("y_score", row, score)
        return log1p(-Decimal(p)), log(p)
    logits = (-score, 0.0) if score > 0 else (0.0, score)
    _inputs.check_logits("y_score", row, list(logits))
    return log_softmax(logits)


@precise
def binary_cross_entropy(
    y_true: Any,
    y_score: Any,
    *,
    from_logits: bool = False,
    labels: Any = None,
    sample_weight: Any = None,
    ignore_index: Any = None,
    clip: float | None = None,
    base: float = math.e,
    reduction: str = "mean",
    threads: int | None = None,
) -> Any:
    """-t log p - (1 - t) log(1 - p) for each element.

    Examples:
        >>> from infometrics.testing import oracle
        >>> oracle.binary_cross_entropy([1, 0], [0.5, 0.75], base=2, reduction="none")
        [1.0, 2.0]
    """
    scores, shape = _inputs.flatten("y_score", y_score)
    targets = _inputs.column("y_true", y_true, shape)
    if len(shape) > 1 and _inputs.flatten("sample_weight", sample_weight)[1] == shape[:-1]:
        by_row = _inputs.weights("sample_weight", sample_weight, shape[:-1])
        weights = [weight for weight in by_row for _ in range(shape[-1])]
    else:
        weights = _inputs.weights("sample_weight", sample_weight, shape)
    columns = None if labels is None else _inputs.positions(_inputs.classes(labels))
    if columns is not None and len(columns) != 2:
        raise ValueError("labels must be (negative, positive)")
    floor = log_floor(clip)

    terms, total_weight = [], ZERO
    for row, (target, score, weight) in enumerate(zip(targets, scores, weights, strict=True)):
        if weight == 0 or (ignore_index is not None and target == ignore_index):
            terms.append(ZERO)
            continue
        if columns is None and not isinstance(target, str):
            t = Decimal(_inputs.probability("y_true", row, target))
        else:
            t = Decimal(_inputs.position("y_true", row, target, columns or {}))
        negative, positive = binary_logs(row, score, from_logits)
        terms.append(Decimal(weight) * dot([(1 - t, -max(negative, floor)), (t, -max(positive, floor))]))
        total_weight += Decimal(weight)
    return reduce(terms, total_weight, shape, base, reduction)


@precise
def perplexity(
    y_true: Any,
    y_score: Any,
    *,
    from_logits: bool = False,
    labels: Any = None,
    sample_weight: Any = None,
    ignore_index: Any = None,
    clip: float | None = None,
    axis: int = -1,
    validate: bool = True,
    threads: int | None = None,
) -> float:
    """The exponential of the mean cross-entropy.

    Examples:
        >>> from infometrics.testing import oracle
        >>> oracle.perplexity([2], [[0.25, 0.25, 0.25, 0.25]])
        4.0
    """
    nats = cross_entropy(
        y_true,
        y_score,
        from_logits=from_logits,
        labels=labels,
        sample_weight=sample_weight,
        ignore_index=ignore_index,
        clip=clip,
        axis=axis,
        validate=validate,
    )
    return float(Decimal(nats).exp())


def with_logs(name: str, row: int, values: list[float], from_logits: bool) -> list[tuple[Decimal, Decimal]]:
    """Each class's probability and its logarithm."""
    if from_logits:
        _inputs.check_logits(name, row, values)
        return [(x.exp(), x) for x in log_softmax(tuple(values))]
    return [(Decimal(p), log(p)) for p in _inputs.distribution(name, row, values)]


@precise
def entropy(
    p: Any,
    *,
    from_logits: bool = False,
    sample_weight: Any = None,
    base: float = math.e,
    reduction: str = "mean",
    axis: int = -1,
    threads: int | None = None,
) -> Any:
    """-Σₖ pₖ log pₖ for each row.

    Examples:
        >>> from infometrics.testing import oracle
        >>> oracle.entropy([[0.5, 0.25, 0.25]], base=2)
        1.5
    """
    rows, shape = _inputs.rows_along("p", p, axis)
    weights = [Decimal(weight) for weight in _inputs.weights("sample_weight", sample_weight, shape)]
    terms = [
        -weight * dot(with_logs("p", row, values, from_logits)) if weight else ZERO
        for row, (values, weight) in enumerate(zip(rows, weights, strict=True))
    ]
    return reduce(terms, sum(weights, ZERO), shape, base, reduction)


def divergence(classes: Iterable[tuple[Decimal, Decimal, Decimal]], rounding: Decimal = ZERO) -> Decimal:
    """One row's divergence, from each class's p, log p and log q, and the part of it that is rounding."""
    possible = [(p, log_p - log_q) for p, log_p, log_q in classes if log_p > -INFINITY]
    # A class that q rules out costs infinity even where its p is too small for a Decimal.
    ruled_out = any(log_ratio == INFINITY for _, log_ratio in possible)
    return INFINITY if ruled_out else max(ZERO, dot(possible) - rounding)


def rounding_of_sums(surplus: Decimal, classes: int) -> Decimal:
    """The part of Σ p - Σ q that is put down to float32: all up to a bound, and none from twice that."""
    bound = Decimal("1.5e-7") * Decimal(min(max(classes, 100), 40_000)).sqrt()
    return min(abs(surplus), max(ZERO, 2 * bound - abs(surplus))).copy_sign(surplus)


def holds_float32(p: Any, q: Any) -> bool:
    """Whether one is an array of float32, and the other of float32 or float64. A list counts as float64."""
    names = {getattr(getattr(rows, "dtype", None), "name", "float64") for rows in (p, q)}
    return names - {"float64"} == {"float32"}


@precise
def kl_divergence(
    p: Any,
    q: Any,
    *,
    from_logits: bool = False,
    sample_weight: Any = None,
    base: float = math.e,
    reduction: str = "mean",
    axis: int = -1,
    threads: int | None = None,
) -> Any:
    """Σₖ pₖ log(pₖ / qₖ) for each row, or 0 where rounded rows make that negative.

    For a NumPy array of float32 probabilities, what rounding leaves of Σₖ pₖ - Σₖ qₖ is taken off.

    Examples:
        >>> from infometrics.testing import oracle
        >>> oracle.kl_divergence([[1.0, 0.0]], [[0.25, 0.75]], base=2)
        2.0
    """
    if _inputs.flatten("p", p)[1] != _inputs.flatten("q", q)[1]:
        raise ValueError("p and q have different shapes")
    p_rows, shape = _inputs.rows_along("p", p, axis)
    q_rows, _ = _inputs.rows_along("q", q, axis)
    weights = _inputs.weights("sample_weight", sample_weight, shape)

    terms = []
    for row, (p_row, q_row, weight) in enumerate(zip(p_rows, q_rows, weights, strict=True)):
        if weight == 0:
            terms.append(ZERO)
            continue
        of_p, of_q = with_logs("p", row, p_row, from_logits), with_logs("q", row, q_row, from_logits)
        pairs, rounding = list(zip(of_p, of_q, strict=True)), ZERO
        if not from_logits and holds_float32(p, q):
            rounding = rounding_of_sums(sum((p_k - q_k for (p_k, _), (q_k, _) in pairs), ZERO), len(pairs))
        classes = ((p_k, log_p, log_q) for (p_k, log_p), (_, log_q) in pairs)
        terms.append(Decimal(weight) * divergence(classes, rounding))
    return reduce(terms, sum(map(Decimal, weights), ZERO), shape, base, reduction)
