"""The element types, by their names in the Kernel IR."""

from typing import Any

import ml_dtypes
import numpy as np

from truetile import _core

BITS = {name: bits for name, _, bits in _core.dtypes()}
FLOATS = frozenset(name for name, category, _ in _core.dtypes() if category == "float")
INTEGERS = frozenset(BITS) - FLOATS - {"bool"}

NIBBLES = frozenset(name for name, bits in BITS.items() if bits == 4)

# NumPy and torch agree on these names. NumPy gives a 4-bit element a byte of its own.
NUMPY: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(np.bool_),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "i4": np.dtype(ml_dtypes.int4),
    "u4": np.dtype(ml_dtypes.uint4),
    "f4e2m1fn": np.dtype(ml_dtypes.float4_e2m1fn),
    "f8e8m0fnu": np.dtype(ml_dtypes.float8_e8m0fnu),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f8e4m3fn": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8e5m2": np.dtype(ml_dtypes.float8_e5m2),
}
FROM_NUMPY = {dtype: name for name, dtype in NUMPY.items()}
NUMPY["index"] = NUMPY["i64"]


def describe(dtype: str, shape: tuple[int | None, ...]) -> str:
    """A tensor's type as the IR prints it, such as f32[?, 8]."""
    return f"{dtype}[{', '.join('?' if extent is None else str(extent) for extent in shape)}]"
