"""Seeded inputs. They come from SHAKE-128, so that no machine or NumPy version changes them."""

import hashlib

import numpy as np

from truetile import dtypes
from truetile.arrays import Array
from truetile.session import new_zeros
from truetile.signature import Parameter

_CHUNK_ELEMENTS = 1 << 20  # part of the definition: another size gives other values
_INTEGER_LIMIT = 8  # integer tensors are often indices or lengths
# Values from -1 to 1 would reach few codes of the first, and often be NaN in the second.
_CODES = {"f4e2m1fn": range(16), "f8e8m0fnu": range(124, 132)}


def seeded_input(parameter: Parameter, seed: int) -> Array:
    """Depends on the name, so giving or adding another parameter does not change it."""
    array = new_zeros(parameter)
    elements = array.reshape(-1)
    for number, start in enumerate(range(0, array.size, _CHUNK_ELEMENTS)):
        chunk = elements[start : start + _CHUNK_ELEMENTS]
        stream = hashlib.shake_128(f"{seed}/{parameter.name}/{number}".encode())
        chunk[:] = _values(parameter, np.frombuffer(stream.digest(4 * chunk.size), "<u4"))
    return array


def _values(parameter: Parameter, words: Array) -> Array:
    if parameter.dtype == "bool":
        return words % 2
    if parameter.dtype in dtypes.INTEGERS:
        # 1 serves as a count, an offset and a divisor.
        return np.ones_like(words) if parameter.is_scalar else words % _INTEGER_LIMIT
    if parameter.dtype in _CODES and not parameter.is_scalar:
        codes = np.array(_CODES[parameter.dtype], np.uint8).view(dtypes.NUMPY[parameter.dtype])
        return codes.take(words % codes.size)
    # Each step is exact in f32, so storing the value is its only rounding.
    if parameter.is_scalar:
        return (words >> 9).astype(np.float32) * np.float32(2**-24) + np.float32(0.5)
    return (words >> 8).astype(np.float32) * np.float32(2**-23) - np.float32(1)
