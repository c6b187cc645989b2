"""An evaluator as a torchmetrics `Metric`."""

from __future__ import annotations

import hashlib
import inspect
import struct
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from infometrics._base.extras import needs_extra
from infometrics._inputs.arrays import as_numbers
from infometrics._inputs.entries import squeezed
from infometrics._totals.evaluator import Evaluator

with needs_extra("torchmetrics"):
    import torch
    from torchmetrics import Metric
    from torchmetrics.utilities.distributed import gather_all_tensors
    from torchmetrics.utilities.exceptions import TorchMetricsUserError

__all__ = ["Scores"]

_EVALUATOR_OPTIONS = frozenset(inspect.signature(Evaluator).parameters)
_REPORT_FIGURES = (
    "n",
    "n_invalid",
    "n_infinite",
    "cross_entropy",
    "finite_cross_entropy",
    "perplexity",
    "ni",
)
_MATRIX_FIGURES = ("accuracy", "error_rate", "reject_rate")
# What stands before the rows that one of several processes stores: its rank, and their number or 0 for all.
_OWNED, _OWNER = b"IMPR", struct.Struct("<4sII")
# What a process sends before totals that it cannot vouch for: a digest of those it loaded, if they had no
# owner, or zeros if it was given another's.
_DOUBTED, _DIGEST_SIZE = b"IMDT", 16
_LACKS_ROWS = _DOUBTED + bytes(_DIGEST_SIZE)


class Scores(Metric):  # type: ignore[misc]
    """Cross-entropy and NI over batches and processes, with the exact totals of one `Evaluator`.

    Calling it adds a batch and returns that batch's figures. It has no gradient. Tensors on another device
    are copied to the CPU, where the totals stay whatever `to` is given. As with any `Metric`, `state_dict`
    holds the totals only after `persistent(True)`.

    It works in a `MetricCollection`. Its memory follows the cells of the matrix that are in use, not the
    number of batches. Under `torch.distributed`, `compute` gives every process the figures of all the rows,
    to the bit, however unequal the batches were. `dist_sync_on_step=True` does so for each call's batch too.

    Args:
        labels: A number K for the classes 0 to K-1, or the values of `target` in column order.
        **evaluator_options: Those of `Evaluator`, such as `from_logits` and `ignore_index`, and those of
            `Metric`, such as `dist_sync_on_step`. `compute_with_cache` is off unless you turn it on.

    Examples:
        >>> import torch
        >>> from infometrics.torchmetrics import Scores
        >>> scores = Scores(2, from_logits=True)
        >>> scores.update(torch.tensor([[2.0, 0.0], [0.0, 1.0]]), torch.tensor([0, 1]))
        >>> scores.update(torch.tensor([[0.0, 3.0]]), torch.tensor([1]))
        >>> figures = scores.compute()
        >>> figures["n"].item(), round(figures["cross_entropy"].item(), 4), figures["ni"].item()
        (3, 0.1629, 1.0)

    See Also:
        - [`infometrics.Evaluator`][]: The same totals without PyTorch.
        - [`infometrics.Report`][]: What each figure means.
    """

    is_differentiable = False
    full_state_update = False
    _evaluator: Evaluator
    _doubt = b""

    def __init__(self, labels: Iterable[Any] | int | None, **evaluator_options: Any) -> None:
        ours = {name: evaluator_options.pop(name) for name in _EVALUATOR_OPTIONS & evaluator_options.keys()}
        # With a cache, a process that had no new rows would skip the exchange that the others wait in.
        super().__init__(**{"compute_with_cache": False} | evaluator_options)
        self._empty = Evaluator(labels, **ours)
        self._has_intervals = bool(ours.get("intervals"))
        self.add_state("totals", _tensor_of(self._empty))

    # torchmetrics wants its state as tensors. Making one on demand spares each update the whole matrix.
    @property
    def totals(self) -> torch.Tensor:
        """The metric's one state: a copy of its evaluator's `to_bytes()`, as a `uint8` tensor on the CPU.

        `Evaluator.from_bytes(scores.totals.numpy().tobytes()).report()` gives the whole report, with its
        matrix.
        """
        return _tensor_of(self._evaluator)

    @totals.setter
    def totals(self, stored: torch.Tensor) -> None:
        self._restore([stored])

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def update(
        self,
        preds: torch.Tensor,
        target: Any,
        *,
        y_pred: Any = None,
        sample_weight: Any = None,
        axis: int | None = None,
    ) -> None:
        """Add a batch. It is all or nothing.

        Args:
            preds: A score for each of K classes, shaped `(N, K, ...)` or `(N, ..., K)`. With two classes it
                may be a 1-D score for the second, so flatten both tensors if they have more axes. Integers
                shaped like `target` are decisions, which may be the `reject` marker and give no
                cross-entropy.
            target: The true classes, shaped `(N, ...)`.
            y_pred: Decisions to count in place of the highest score, such as those of a rule that rejects.
            sample_weight: A weight for each row.
            axis: The axis of `preds` that holds the classes. Without it, this is axis 1 or the last,
                whichever fits the shape of `target`. Where both fit, the batch is refused.
        """
        if self._is_synced:
            raise TorchMetricsUserError("unsync() would discard this batch, so call it before adding more")
        if not isinstance(preds, torch.Tensor):
            raise TypeError(f"preds is a {type(preds).__name__}; it must be a tensor")
        y_score, target, y_pred, sample_weight = map(_on_cpu, (preds, target, y_pred, sample_weight))
        rows = squeezed(np.shape(target))
        if y_pred is None and not preds.is_floating_point() and squeezed(preds.shape) == rows:
            y_score, y_pred = None, y_score
        elif axis is None:
            axis = _class_axis(tuple(preds.shape), rows, len(self._empty._classes))
        try:
            self._evaluator.update(
                target, y_score, y_pred=y_pred, sample_weight=sample_weight, axis=-1 if axis is None else axis
            )
        except (TypeError, ValueError) as error:
            error.add_note(
                f"Here y_true is target, and {'y_pred' if y_score is None else 'y_score'} is preds."
            )
            raise

    def compute(self) -> dict[str, torch.Tensor]:
        """The figures so far, as scalar tensors on the metric's device. One with no rows is NaN.

        `n`, `n_invalid` and `n_infinite` are `int64`. `cross_entropy`, `finite_cross_entropy`, `perplexity`,
        `ni`, `accuracy`, `error_rate` and `reject_rate` are `float64`, or `float32` on Apple's MPS. With
        `intervals=True`, the ends of the 95% intervals follow: `cross_entropy_low`, `cross_entropy_high`,
        `ni_low` and `ni_high`.
        """
        _refuse_doubts([self._doubt])
        report = self._evaluator.report()
        figures = {name: getattr(report, name) for name in _REPORT_FIGURES}
        figures |= {name: getattr(report.confusion, name) for name in _MATRIX_FIGURES}
        if self._has_intervals:
            figures["cross_entropy_low"], figures["cross_entropy_high"] = report.cross_entropy_interval()
            figures["ni_low"], figures["ni_high"] = report.ni_interval()
        real = torch.float32 if self.device.type == "mps" else torch.float64
        return {
            name: torch.tensor(figure, dtype=torch.int64 if type(figure) is int else real, device=self.device)
            for name, figure in figures.items()
        }

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Add a batch, as `update` does, and return the figures of that batch alone."""
        # The inherited method drops the earlier totals if the batch is refused.
        earlier, self._evaluator = self._evaluator, self._empty.copy()
        self._to_sync, doubt, self._doubt = self.dist_sync_on_step, self._doubt, b""
        try:
            self.update(*args, **kwargs)
            self._forward_cache = self.compute()
            earlier.merge(self._evaluator)
        finally:
            self._evaluator, self._computed, self._to_sync = earlier, None, self.sync_on_compute
            self._doubt = doubt
        return self._forward_cache

    def reset(self) -> None:
        """Start again, with no rows."""
        super().reset()
        self._doubt = b""

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
        """After `persistent(True)`, the totals. Among several processes, they say whose they are.

        Totals that were kept under other labels or options are refused on loading. Any number of processes
        can load a state that holds the rows of all, and the first takes them.

        In two cases a state loads, but `compute` then raises in every process until `reset`, as does a save
        that gathers:

        - The state holds one process's rows, but was saved under another rank or number of processes.
        - Several processes load the same state, and a lone process saved it. Load it into one process only.
          Where equal states really hold different rows, assign each to `totals` instead.
        """
        stored = super().state_dict(destination=destination, prefix=prefix, keep_vars=keep_vars)
        if (key := f"{prefix}totals") in stored:
            stored[key] = totals = self._stored(
                self._evaluator, is_of_all=self._is_synced and not self.process_group
            )
            if (
                _rank_and_size()[1] > 1
                and self.sync_on_compute
                and not (self._is_synced or self.process_group)
            ):
                totals.of_all = partial(self._gathered, self._evaluator.copy(), self._doubt)
        return stored

    def _stored(self, evaluator: Evaluator, *, is_of_all: bool) -> Any:
        rank, size = _rank_and_size()
        owner = _OWNER.pack(_OWNED, rank, 0 if is_of_all else size) if size > 1 and evaluator._rows() else b""
        return _tensor_of(evaluator, owner).as_subclass(_StoredTotals)

    def _gathered(self, own: Evaluator, doubt: bytes) -> Any:
        return self._stored(self._exchange(own, doubt, gather_all_tensors), is_of_all=True)

    def _exchange(self, own: Evaluator, doubt: bytes, gather: Callable[..., Any]) -> Evaluator:
        """The totals of all processes. Each sees the doubts of all, so they refuse together."""
        parts = [_bytes_of(part) for part in gather(_tensor_of(own, doubt).to(self.device))]
        doubts = [part[: len(_LACKS_ROWS)] if part.startswith(_DOUBTED) else b"" for part in parts]
        _refuse_doubts(doubts)
        return sum(map(Evaluator.from_bytes, map(bytes.removeprefix, parts, doubts)), self._empty)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
        """Totals that were loaded into every process would count once for each."""
        key, doubt = f"{prefix}totals", b""
        if is_stored := key in state_dict:
            data = _bytes_of(state_dict[key])
            if data.startswith(_OWNED) and len(data) > _OWNER.size:
                (_, *owner), totals = _OWNER.unpack_from(data), state_dict[key][_OWNER.size :]
                rank, size = _rank_and_size()
                is_own = rank == 0 if owner[1] == 0 else owner == [rank, size]
                doubt = b"" if is_own or owner[1] == 0 else _LACKS_ROWS
                state_dict[key] = totals if is_own else _tensor_of(self._empty)
            elif data != self._empty.to_bytes():
                doubt = _DOUBTED + hashlib.blake2b(data, digest_size=_DIGEST_SIZE).digest()
        super()._load_from_state_dict(state_dict, prefix, *others)
        if is_stored:
            self._doubt = doubt

    def _restore(self, parts: Iterable[torch.Tensor]) -> None:
        """Replace the totals with the sum of these. Damaged bytes or other settings change nothing."""
        self._evaluator = sum(map(_evaluator_of, parts), self._empty)
        self._computed = None

    def _sync_dist(self, dist_sync_fn: Callable[..., Any], process_group: Any = None) -> None:
        """The inherited method stacks the processes' states, which here differ in length."""
        gather = partial(dist_sync_fn, group=process_group or self.process_group)
        self._evaluator, self._computed = self._exchange(self._evaluator, self._doubt, gather), None

    def _reduce_states(self, incoming_state: Mapping[str, torch.Tensor]) -> None:
        self._restore([self.totals, incoming_state["totals"]])

    def _apply(self, fn: Callable[..., Any], exclude_state: Sequence[str] = ()) -> Any:
        """Keeps casts and moves away from the bytes."""
        return super()._apply(fn, exclude_state=(*exclude_state, "totals"))

    def __hash__(self) -> int:
        """The inherited hash is that of the state's tensor, which here is new each time."""
        return object.__hash__(self)


class _StoredTotals(torch.Tensor):  # type: ignore[misc]
    """`torch.distributed.checkpoint` loads a tensor only into one of its length, so it stores this whole."""

    of_all: Callable[[], Any] | None = None

    def __create_write_items__(self, key: str, _: object) -> list[Any]:
        """It stores one process's value of a key, so that must hold the rows of all."""
        from torch.distributed.checkpoint import metadata, planner

        # An exchange in a background thread could cross those of the training.
        is_main = threading.current_thread() is threading.main_thread()
        self.written = self.of_all() if self.of_all and is_main else self
        return [planner.WriteItem(metadata.MetadataIndex(key), planner.WriteItemType.BYTE_IO)]

    def __get_tensor_shard__(self, _: object) -> Any:
        return self.written

    def __deepcopy__(self, _: object) -> Any:
        return self.clone()

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A checkpoint holds a plain tensor, which loads with `weights_only=True`."""
        return self.as_subclass(torch.Tensor).__reduce_ex__(protocol)


def _refuse_doubts(doubts: list[bytes]) -> None:
    if _LACKS_ROWS in doubts:
        raise TorchMetricsUserError(
            "the checkpoint held the rows of one process alone, so these totals lack some. Call reset() "
            "to go on without any. Save from every process, or under the metric's sync_context()"
        )
    if any(doubt and doubts.count(doubt) > 1 for doubt in doubts):
        raise TorchMetricsUserError(
            "several processes loaded the same totals, so those rows would count once for each. Load them "
            "into one process only, or call reset() in every process to go on without any"
        )


def _rank_and_size() -> tuple[int, int]:
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return (torch.distributed.get_rank(), torch.distributed.get_world_size()) if is_distributed else (0, 1)


def _tensor_of(evaluator: Evaluator, start: bytes = b"") -> torch.Tensor:
    return torch.frombuffer(bytearray(start + evaluator.to_bytes()), dtype=torch.uint8)


def _bytes_of(stored: torch.Tensor) -> bytes:
    if not isinstance(stored, torch.Tensor):
        raise TypeError(f"totals is a {type(stored).__name__}; it must be the tensor from state_dict()")
    # A checkpoint may have been cast as a whole. Every float of 16 bits or more holds a byte exactly.
    return as_numbers(stored.to("cpu", torch.uint8), "totals").tobytes()


def _evaluator_of(stored: torch.Tensor) -> Evaluator:
    return Evaluator.from_bytes(_bytes_of(stored))


def _on_cpu(values: Any) -> Any:
    return values.cpu() if isinstance(values, torch.Tensor) else values


def _class_axis(shape: tuple[int, ...], rows: list[int], classes: int) -> int:
    """torchmetrics has the classes on axis 1 for classification, but on the last for perplexity."""
    if len(shape) <= 2 or shape[1] != classes or squeezed(shape[:1] + shape[2:]) != rows:
        return -1
    if shape[-1] == classes and squeezed(shape[:-1]) == rows:
        raise ValueError(
            f"preds has shape {shape}, so either axis 1 or the last could hold the {classes} classes; "
            "pass axis=1 or axis=-1 with the batch"
        )
    return 1
