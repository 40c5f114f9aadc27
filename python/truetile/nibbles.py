"""4-bit elements as devices, torch and most files hold them: two a byte, the earlier one low."""

from typing import TYPE_CHECKING, Any

import numpy as np

from truetile import dtypes
from truetile.errors import InputError

if TYPE_CHECKING:
    from truetile.arrays import Array

# What torch and safetensors call a byte that holds two f4e2m1fn.
FP4_PAIR = "float4_e2m1fn_x2"
FP4 = dtypes.NUMPY["f4e2m1fn"]


def holds_nibbles(array: "Array") -> bool:
    return dtypes.FROM_NUMPY.get(array.dtype) in dtypes.NIBBLES


def pack(array: "Array") -> "Array":
    """The bytes of all the elements in row-major order. An odd count ends in four zero bits."""
    codes = array.reshape(-1).view(np.uint8) & 0xF
    packed: Array = codes[::2].copy()
    packed[: codes.size // 2] |= codes[1::2] << 4
    return packed


def unpack(packed: "Array", dtype: "np.dtype[Any]") -> "Array":
    """The elements of some bytes. The last axis doubles."""
    if packed.ndim == 0:
        raise InputError(f"a tensor of {FP4_PAIR} needs an axis for its two elements")
    pairs = np.stack([packed & 0xF, packed >> 4], axis=-1)
    return pairs.reshape(*packed.shape[:-1], 2 * packed.shape[-1]).view(dtype)


def can_pair(array: "Array") -> bool:
    return array.dtype == FP4 and array.ndim > 0 and array.shape[-1] % 2 == 0


def fp4_pairs(array: "Array", holder: str) -> "Array":
    """The bytes of FP4_PAIR for a holder that has no other 4-bit dtype. The last axis halves."""
    if not can_pair(array):
        raise InputError(
            f"{holder} cannot hold {dtypes.describe(dtypes.FROM_NUMPY[array.dtype], array.shape)}: "
            "its only 4-bit dtype is f4e2m1fn with an even last axis; .npy and .bin files can"
        )
    return pack(array).reshape(*array.shape[:-1], array.shape[-1] // 2)


def require_one_a_byte(array: "Array") -> None:
    """Packed bytes that were merely viewed as a 4-bit dtype would lose half of their elements."""
    if holds_nibbles(array) and array.view(np.uint8).max(initial=0) > 0xF:
        raise InputError(
            f"some of its bytes are above 15, and an array of {array.dtype} has one element in "
            "the low half of each byte"
        )
