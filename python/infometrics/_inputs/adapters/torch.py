"""PyTorch tensors."""

from __future__ import annotations

from typing import Any

import torch

from infometrics._inputs.entries import BFLOAT16, Entries


def read(values: Any, name: str) -> Entries:
    if not isinstance(values, torch.Tensor):
        raise TypeError(f"{name} is a {type(values).__name__}; it must be a tensor, an array or a list")
    if values.device.type != "cpu":
        raise TypeError(f"{name} is a tensor on the device {values.device}; pass {name}.cpu()")
    if values.is_nested:
        raise TypeError(f"{name} is a nested tensor; pad it, and mark the padding with ignore_index=")
    if values.layout != torch.strided:
        raise TypeError(f"{name} is a tensor of layout {values.layout}; pass {name}.to_dense()")
    if values.is_quantized:
        raise TypeError(f"{name} is a quantized tensor; pass {name}.dequantize()")
    tensor = values.detach().resolve_conj().resolve_neg()
    if tensor.dtype == torch.bfloat16:
        return Entries(tensor.view(torch.int16).numpy().view(BFLOAT16))
    if tensor.is_floating_point() and tensor.element_size() == 1:
        tensor = tensor.float()
    return Entries(tensor.numpy())


def names(values: Any, axis: int) -> None:
    return None
