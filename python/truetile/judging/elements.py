"""Elements of any dtype as places on one number line, a piece of a tensor at a time."""

from collections.abc import Iterator

import numpy as np

from truetile import dtypes
from truetile.arrays import Array

_PIECE = 1 << 16  # its temporaries stay in the cache


def is_float(array: Array) -> bool:
    return dtypes.FROM_NUMPY[array.dtype] in dtypes.FLOATS


def bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def is_nan(array: Array) -> Array:
    with np.errstate(invalid="ignore"):  # ml_dtypes reports a signalling NaN
        found: Array = np.isnan(array) if is_float(array) else np.zeros(array.shape, np.bool_)
    return found


def as_f64(array: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return array.astype(np.float64)


def ordinals(array: Array) -> Array:
    """Integers in the values' order, with neighbours 1 apart. Both zeros give 0."""
    dtype = dtypes.FROM_NUMPY[array.dtype]
    if dtype == "u64":
        return (array ^ np.uint64(1 << 63)).view(np.int64)
    if dtype not in dtypes.FLOATS:
        return array.astype(np.int64)
    codes = bits(array).astype(np.int64)
    if dtype == "f8e8m0fnu":  # it has no sign
        return codes
    magnitudes = codes & ((1 << (dtypes.BITS[dtype] - 1)) - 1)
    return np.where(codes == magnitudes, magnitudes, -magnitudes)


def ulps(first: Array, second: Array) -> Array:
    """How many steps of their dtype lie between them. NaN is 0 from NaN, and inf from the rest."""
    a, b = ordinals(first), ordinals(second)
    steps = (np.maximum(a, b) - np.minimum(a, b)).view(np.uint64).astype(np.float64)
    a_nan, b_nan = is_nan(first), is_nan(second)
    steps[a_nan | b_nan] = np.inf
    steps[a_nan & b_nan] = 0
    return steps


def places(mask: Array) -> Iterator[Array]:
    """The row-major places where a mask holds, in pieces that are not empty."""
    flat = mask.reshape(-1)
    for start in range(0, flat.size, _PIECE):
        found = np.flatnonzero(flat[start : start + _PIECE])
        if found.size:
            yield found + start


def pick(array: Array, at: Array) -> Array:
    picked: Array = array.reshape(-1)[at] if array.flags.c_contiguous else array.flat[at]
    return picked
