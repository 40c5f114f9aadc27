"""Callers' tensors and scalars as NumPy arrays. A tensor is never copied on the way in."""

import ctypes
import hashlib
import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from truetile import _core, dtypes
from truetile.errors import InputError, from_core

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"


def is_torch_tensor(value: object) -> bool:
    # Only a caller who has imported torch can hold one.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_tensor(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_torch_tensor(value)


def as_array(value: Any) -> Array:
    """An array that shares the memory of a NumPy or torch tensor."""
    if is_torch_tensor(value):
        value = _from_torch(value)
    if not isinstance(value, np.ndarray):
        raise InputError(f"a NumPy or torch tensor is needed, not {type(value).__name__}")
    if value.dtype not in dtypes.FROM_NUMPY:
        raise InputError(f"the dtype {value.dtype} is not one that kernels use")
    return np.asarray(value)


def _from_torch(tensor: "torch.Tensor") -> Array:
    import torch

    if tensor.device.type != "cpu" or tensor.layout != torch.strided or tensor.is_neg():
        raise InputError(
            f"a plain CPU tensor is needed, not a {tensor.layout} one on {tensor.device}"
        )
    name = str(tensor.dtype).removeprefix("torch.")
    dtype = next((dtype for dtype in dtypes.FROM_NUMPY if dtype.name == name), None)
    if dtype is None:
        raise InputError(f"the dtype {tensor.dtype} is not one that kernels use")
    # torch hands NumPy only the dtypes that both have, so the elements cross as integers.
    return tensor.detach().view(getattr(torch, f"int{8 * dtype.itemsize}")).numpy().view(dtype)


def to_torch(array: Array) -> "torch.Tensor":
    """A torch tensor that shares the memory of a writable array."""
    import torch

    integers = torch.from_numpy(array.view(f"int{8 * array.itemsize}"))
    return integers.view(getattr(torch, array.dtype.name))


def element_bytes(array: Array) -> memoryview:
    """The elements in row-major order. A contiguous array is not copied."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def digest(array: Array) -> str:
    """The SHA-256 of the elements, which no file format changes."""
    return hashlib.sha256(element_bytes(array)).hexdigest()


def scalar_array(value: Any, dtype: str) -> Array:
    """A scalar argument as an array of rank 0. A float is rounded once; an integer must fit."""
    if isinstance(value, ctypes._SimpleCData):
        # ctypes has no narrow floats, so they travel as their bits.
        if isinstance(value, ctypes.c_uint16) and dtype in ("f16", "bf16"):
            return np.array(value.value, np.uint16).view(dtypes.NUMPY[dtype])
        value = value.value
    elif is_tensor(value) or isinstance(value, np.generic):
        array = as_array(np.array(value) if isinstance(value, np.generic) else value)
        if array.ndim != 0:
            raise InputError(f"a scalar is needed, not a tensor of shape {list(array.shape)}")
        if array.dtype == dtypes.NUMPY[dtype]:
            return array.copy()
        value = float(array) if dtypes.FROM_NUMPY[array.dtype] in dtypes.FLOATS else int(array)
    if not isinstance(value, int | float):
        raise InputError(f"a number is needed, not {type(value).__name__}")
    try:
        encoded = _core.encode(dtype, value)
    except _core.Error as error:
        raise from_core(error) from None
    return np.frombuffer(encoded, dtypes.NUMPY[dtype]).reshape(()).copy()
