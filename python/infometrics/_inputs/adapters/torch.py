"""PyTorch tensors."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

from infometrics._inputs.adapters import LENDERS, UNWRAPPERS
from infometrics._inputs.entries import BFLOAT16, Entries

_READABLE = {
    *(torch.bfloat16, torch.float16, torch.float32, torch.float64),
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
}


def _is_hollow(tensor: Any) -> bool:
    """Whether its storage is at address 0. PyTorch exports such a tensor all the same."""
    return bool(tensor.data_ptr() == tensor.storage_offset() * tensor.element_size() and tensor.numel())


def _unwrapped(tensor: Any) -> Any:
    # `force` detaches at less cost than a call to `detach`, but it would also copy from a GPU.
    if tensor.is_cpu and (dtype := tensor.dtype) in _READABLE:
        try:
            if _is_hollow(tensor):
                return tensor
            if dtype is torch.bfloat16:
                return tensor.view(torch.int16).numpy().view(BFLOAT16)
            return tensor.numpy(force=True)
        except (TypeError, RuntimeError):
            pass  # `read` words the refusal.
    return tensor


def _lent(tensor: Any) -> Any:
    try:
        # A lazily negated tensor holds the opposite of its values, and DLPack cannot say so.
        # The binding notices address 0 itself, but not an offset from it.
        if tensor.is_neg() or (tensor.storage_offset() and _is_hollow(tensor)):
            return None
        return to_dlpack(tensor)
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
    if _is_hollow(values):
        raise TypeError(
            f"{name} is a tensor with no values in memory: its storage was freed, or PyTorch is tracing it"
        )
    tensor = values.detach().resolve_conj().resolve_neg()
    if tensor.dtype == torch.bfloat16:
        return Entries(tensor.view(torch.int16).numpy().view(BFLOAT16))
    if tensor.is_floating_point() and tensor.element_size() == 1:
        tensor = tensor.float()
    return Entries(tensor.numpy())


def names(values: Any, axis: int) -> None:
    return None
