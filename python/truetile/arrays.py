"""Callers' tensors and scalars as NumPy arrays. Only packed FP4 is copied on the way in."""

import ctypes
import hashlib
import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from truetile import _core, dtypes, nibbles, npu
from truetile.errors import InputError, from_core

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"

_DTYPES_BY_NAME = {dtype.name: dtype for dtype in dtypes.FROM_NUMPY}


def is_torch_tensor(value: object) -> bool:
    # Only a caller who has imported torch can hold one.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_tensor(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_torch_tensor(value)


def is_packed(value: Any) -> bool:
    return is_torch_tensor(value) and _torch_name(value) == nibbles.FP4_PAIR


def _torch_name(tensor: "torch.Tensor") -> str:
    return str(tensor.dtype).removeprefix("torch.")


def as_array(value: Any) -> Array:
    """The elements of a NumPy or torch tensor, in its own memory unless it is packed."""
    memory = memory_of(value)
    return nibbles.unpack(memory, nibbles.FP4) if is_packed(value) else memory


def write_back(value: Any, array: Array) -> None:
    """Gives a tensor the changes to what `as_array` made of it."""
    if is_packed(value):
        memory_of(value)[...] = nibbles.fp4_pairs(array, "torch")


def memory_of(value: Any) -> Array:
    """An array that shares the memory of a NumPy or torch tensor: of bytes, if that is packed."""
    if is_torch_tensor(value):
        value = _from_torch(value)
    if not isinstance(value, np.ndarray):
        raise InputError(f"a NumPy or torch tensor is needed, not {type(value).__name__}")
    if value.dtype not in dtypes.FROM_NUMPY:
        raise InputError(f"the dtype {value.dtype} is not one that kernels use")
    return np.asarray(value)


def _from_torch(tensor: "torch.Tensor") -> Array:
    import torch

    if tensor.device.type == npu.NAME and getattr(torch, npu.NAME).__package__ == npu.__name__:
        from truetile.npu.memory import on_host

        tensor = on_host(tensor)
    if tensor.device.type != "cpu" or tensor.layout != torch.strided or tensor.is_neg():
        raise InputError(
            f"a plain CPU tensor is needed, not a {tensor.layout} one on {tensor.device}"
        )
    dtype = _DTYPES_BY_NAME.get("uint8" if is_packed(tensor) else _torch_name(tensor))
    # torch's int4 and uint4 are only names, with no defined storage.
    if dtype is None or dtypes.FROM_NUMPY[dtype] in dtypes.NIBBLES:
        raise InputError(f"the dtype {tensor.dtype} is not one that kernels use")
    # torch hands NumPy only the dtypes that both have, so the elements cross as integers.
    return tensor.detach().view(getattr(torch, f"int{8 * dtype.itemsize}")).numpy().view(dtype)


def to_torch(array: Array) -> "torch.Tensor":
    """A torch tensor that shares the memory of a writable array."""
    if nibbles.holds_nibbles(array):
        raise InputError(f"torch cannot share the memory of an array of {array.dtype}")
    return _torch_view(array, array.dtype.name)


def to_torch_or_packed(array: Array) -> "torch.Tensor":
    """As `to_torch`, but FP4 gives a packed copy."""
    if nibbles.holds_nibbles(array):
        return _torch_view(nibbles.fp4_pairs(array, "torch"), nibbles.FP4_PAIR)
    return to_torch(array)


def _torch_view(array: Array, name: str) -> "torch.Tensor":
    import torch

    if not hasattr(torch, name):
        raise InputError(f"torch {torch.__version__} has no dtype {name}")
    return torch.from_numpy(array.view(f"int{8 * array.itemsize}")).view(getattr(torch, name))


def element_bytes(array: Array) -> memoryview:
    """The elements in row-major order, as a device holds them. Those of a contiguous array are
    not copied, unless they have 4 bits."""
    if nibbles.holds_nibbles(array):
        return nibbles.pack(array).data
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
