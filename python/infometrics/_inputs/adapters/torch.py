"""PyTorch tensors.

Each is read through an alias, `tensor.data`, which keeps the storage alive whatever is assigned to the
caller's tensor meanwhile. `Tensor.numpy` would do so too, but it forbids resizing that storage for good.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import to_dlpack

from infometrics._inputs.adapters import LENDERS, UNWRAPPERS
from infometrics._inputs.entries import BFLOAT16, Array, Entries, Loan

_NAMES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64"
_DTYPES = {getattr(torch, name): np.dtype(name) for name in _NAMES.split() if hasattr(torch, name)}
_DTYPES[torch.bfloat16] = BFLOAT16


class _TensorLoan(Loan):
    def __init__(self, alias: Any, dtype: np.dtype[Any]) -> None:
        self._alias, self._address = alias, alias.data_ptr()
        self.__array_interface__ = {
            "version": 3,
            "data": (self._address, True),
            "shape": tuple(alias.shape),
            "strides": None if alias.is_contiguous() else tuple(dtype.itemsize * n for n in alias.stride()),
            "typestr": dtype.str,
        }

    def is_withdrawn(self) -> bool:
        """Resizing a storage moves it, or cuts it short."""
        alias = self._alias
        last = sum((size - 1) * step for size, step in zip(alias.shape, alias.stride(), strict=True))
        needed = (alias.storage_offset() + last + 1) * alias.element_size()
        return bool(alias.untyped_storage().nbytes() < needed or alias.data_ptr() != self._address)


def _as_array(alias: Any) -> Array:
    dtype = _DTYPES[alias.dtype]
    if not alias.numel():
        return np.empty(alias.shape, dtype)
    array = np.asarray(_TensorLoan(alias, dtype))
    return array.view(dtype) if dtype is BFLOAT16 else array


def _is_hollow(tensor: Any) -> bool:
    """Whether its storage is at address 0. PyTorch exports such a tensor all the same."""
    return bool(tensor.data_ptr() == tensor.storage_offset() * tensor.element_size() and tensor.numel())


def _unwrapped(tensor: Any) -> Any:
    try:
        alias = tensor.data
        is_plain = alias.is_cpu and alias.dtype in _DTYPES and not (alias.is_nested or alias.is_neg())
        return _as_array(alias) if is_plain and not _is_hollow(alias) else tensor
    except (TypeError, RuntimeError):
        return tensor  # `read` words the refusal.


def _lent(tensor: Any) -> Any:
    try:
        # A lazily negated tensor holds the opposite of its values, and DLPack cannot say so.
        # The binding notices address 0 itself, but not an offset from it.
        alias = tensor.data
        if alias.is_neg() or (alias.storage_offset() and _is_hollow(alias)):
            return None
        return to_dlpack(alias)
    except (BufferError, RuntimeError, TypeError, ValueError):
        return None  # `read` words the refusal.


for _kind in (torch.Tensor, torch.nn.Parameter):
    UNWRAPPERS[_kind], LENDERS[_kind] = _unwrapped, _lent


def read(values: Any, name: str) -> Entries:
    if not isinstance(values, torch.Tensor):
        raise TypeError(f"{name} is a {type(values).__name__}; it must be a tensor, an array or a list")
    if values.device.type != "cpu":
        raise TypeError(f"{name} is a tensor on the device {values.device}; pass {name}.cpu()")
    if values.is_nested:
        raise TypeError(f"{name} is a nested tensor; pad it, and mark the padding with ignore_index=")
    if values.layout != torch.strided:
        raise TypeError(
            f"{name} is a tensor of layout {values.layout}; pass {name}.to_dense() if the absent entries "
            "are 0. An absent logit must be -inf"
        )
    if values.is_quantized:
        raise TypeError(f"{name} is a quantized tensor; pass {name}.dequantize()")
    alias = values.detach()
    if _is_hollow(alias):
        raise TypeError(
            f"{name} is a tensor with no values in memory: its storage was freed, or PyTorch is tracing it"
        )
    if alias.is_floating_point() and alias.element_size() == 1:
        alias = alias.float()
    if alias.dtype not in _DTYPES:
        raise TypeError(f"{name} has dtype {alias.dtype}; it must hold real numbers")
    return Entries(_as_array(alias.resolve_neg()))


def names(values: Any, axis: int) -> None:
    return None


def columns(values: Any, fewest_rows: int) -> tuple[()]:
    return ()
