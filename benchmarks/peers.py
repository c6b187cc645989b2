"""The peers of `workloads.py`. Each gets the inputs as its own arrays before it is timed."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import ml_dtypes
import numba
import numpy as np
import onnx.parser
import onnxruntime
import torch
from harness import Call

torch.set_num_threads(1)
jax.config.update("jax_enable_x64", True)

Array = np.typing.NDArray[Any]

# These refuse bad scores and bad labels. At most, the others notice a label that is out of range.
CHECKING = ("scikit-learn", "ours")
# ONNX Runtime's output then stays in the cache, which makes it quicker than on the whole array.
ONNX_BLOCK_BYTES = 2 << 20
C_FLAGS = ["-O3", "-march=native", "-ffast-math", "-fPIC"]


def tensor(array: Array) -> torch.Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def frameworks(
    inputs: list[Array], in_torch: Callable[..., Any], in_jax: Callable[..., Any]
) -> dict[str, Call]:
    torch.compiler.reset()
    tensors, device_arrays = [tensor(array) for array in inputs], [jnp.asarray(array) for array in inputs]
    jitted = jax.jit(in_jax)
    return {
        "PyTorch": partial(in_torch, *tensors),
        "torch.compile": partial(torch.compile(in_torch, dynamic=False), *tensors),
        "JAX": lambda: jitted(*device_arrays).block_until_ready(),
    }


def onnx_cross_entropy(labels: Array, logits: Array) -> Call:
    """`LogSoftmax` and the picking of the true classes in one graph, run on a block of rows at a time."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        loss (int64[N, 1] labels, float[N, K] logits) => (float total) {
            logs = LogSoftmax <axis = 1> (logits)
            picked = GatherElements <axis = 1> (logs, labels)
            total = ReduceSum <keepdims = 0> (picked)
        }
    """)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    step = max(1, ONNX_BLOCK_BYTES // logits[0].nbytes)
    blocks = [
        {"labels": labels[start : start + step, None], "logits": logits[start : start + step]}
        for start in range(0, len(labels), step)
    ]
    return lambda: -sum(float(session.run(None, block)[0]) for block in blocks) / len(labels)


@cache
def _c_library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("loops.c").resolve()
        subprocess.run(["gcc", *C_FLAGS, "-c", source], cwd=folder, check=True)
        # Linking with -ffast-math would make the whole process flush subnormals to zero.
        subprocess.run(
            ["gcc", "-shared", "loops.o", "-o", "loops.so", "-lmvec", "-lm"], cwd=folder, check=True
        )
        return ctypes.CDLL(f"{folder}/loops.so")


def c_loop(name: str, inputs: list[Array]) -> Call:
    """A function of `loops.c`, which takes the arrays and then the lengths of the last one's axes."""
    function = getattr(_c_library(), name)
    function.restype = ctypes.c_double
    return partial(function, *(array.ctypes for array in inputs), *map(ctypes.c_long, inputs[-1].shape))


@numba.njit
def count_pairs(truth: Array, decisions: Array, classes: int) -> Array:
    counts = np.zeros((classes, classes), np.int64)
    for row in range(len(truth)):
        counts[truth[row], decisions[row]] += 1
    return counts
