"""One row's label, scores or weight in each thing that can hold it."""

import importlib.util

import numpy as np

HAS_TORCH = importlib.util.find_spec("torch") is not None
HAS_JAX = importlib.util.find_spec("jax") is not None


def _tensor(values, dtype=None):
    import torch

    return torch.tensor(values, dtype=dtype and getattr(torch, dtype))


def _jax_array(values):
    import jax

    return jax.device_put(np.array(values, np.float32))


def _swapped(values):
    return np.array(values, np.dtype(np.float32).newbyteorder())


def _strided(values):
    return np.repeat(np.array(values)[..., None], 2, axis=-1)[..., 0]


# Of any label. Those from "list" on hold a batch of one.
LABELS = {
    "plain": lambda label: label,
    "NumPy scalar": lambda label: np.array(label)[()],
    "no axis": np.array,
    "object": lambda label: np.array(label, object),
    "list": lambda label: [label],
    "tuple": lambda label: (label,),
    "list of a NumPy scalar": lambda label: list(np.array([label])),
    "array": lambda label: np.array([label]),
    "objects": lambda label: np.array([label], object),
}
# Of the labels 0 and 1.
BITS = {
    "bool": bool,
    "float": float,
    "NumPy bool": np.bool_,
    "uint8": np.uint8,
    "float16": np.float16,
    "array of bools": lambda label: np.array([label], bool),
    "swapped": lambda label: _swapped([label]),
}
# Of one float or a list of them.
NUMBERS = {
    "plain": lambda values: values,
    "float64": lambda values: np.array(values)[()],
    "float32": lambda values: np.array(values, np.float32)[()],
    "float16": lambda values: np.array(values, np.float16)[()],
    "array": np.array,
    "swapped": _swapped,
    "strided": _strided,
    "tuple": lambda values: tuple(np.ravel(values).tolist()),
    "list of float64": lambda values: list(np.ravel(values)),
    "list of float32": lambda values: list(np.array(values, np.float32).ravel()),
    "some integers": lambda values: [int(x) if x.is_integer() else x for x in np.ravel(values).tolist()],
    "batch": lambda values: np.array([values], np.float32),
    "batch in a list": lambda values: [values],
    "array in a list": lambda values: [np.array(values, np.float32)],
}
if HAS_TORCH:
    BITS |= {
        "tensor": _tensor,
        "tensor of one": lambda label: _tensor([label], "int32"),
        "tensor of a bool": lambda label: _tensor(label, "bool"),
    }
    NUMBERS |= {
        "tensor": _tensor,
        "tensor with a gradient": lambda values: _tensor(values, "float64").requires_grad_(),
        "tensor of a batch": lambda values: _tensor([values], "bfloat16"),
    }
if HAS_JAX:
    BITS["JAX array"] = NUMBERS["JAX array"] = _jax_array

# What only the general way reads, or nothing does.
ODD = [
    None,
    "",
    b"a",
    0.5,
    -1,
    2**70,
    np.nan,
    np.timedelta64(1),
    np.longdouble(1),
    1j,
    [],
    [None],
    [[0]],
    [0, 1],
    [0.5, None],
    [0.5, "0.5"],
    [2**70, 0.5],
    [[0.5], [0.5]],
    [[[0.5, 0.5]]],
    {"a": 1},
    np.ma.masked,
    np.ma.array([1], mask=[True]),
    np.ma.array([0.5, 0.5], mask=[False, True]),
    np.array([[1]]),
    np.array([0.5, 0.5], object),
]


def pick(random, options):
    options = list(options)
    return options[random.integers(len(options))]


def held_label(random, label):
    return pick(random, (LABELS | BITS if label in (0, 1) else LABELS).values())(label)


def held_numbers(random, values):
    with np.errstate(over="ignore"):
        return pick(random, NUMBERS.values())(values)


def outcome(call, *arguments, **options):
    """What the call gives, or the type and the words of its error."""
    try:
        return call(*arguments, **options)
    except (TypeError, ValueError) as error:
        return type(error), str(error)
