"""Raw .bin files: the elements in row-major order, and nothing else."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from truetile import dtypes, nibbles
from truetile.arrays import Array, element_bytes
from truetile.errors import InputError
from truetile.signature import Parameter


def write(path: Path, name: str, array: Array) -> None:
    path.write_bytes(element_bytes(array))


def read(path: Path, parameter: Parameter) -> Array:
    """The file's size settles one dynamic extent."""
    if parameter.dtype is None or parameter.shape is None:
        raise InputError(f"a .bin file records no type, and {parameter.name} declares none")
    dtype = dtypes.NUMPY[parameter.dtype]
    shape = [extent if isinstance(extent, int) else -1 for extent in parameter.shape]
    known_bits = math.prod(extent for extent in shape if extent >= 0) * dtypes.BITS[parameter.dtype]
    known_bytes = -(-known_bits // 8)
    wanted = f"{parameter.name}, which is {parameter.describe()},"
    size = path.stat().st_size
    if -1 not in shape:
        if size != known_bytes:
            raise InputError(f"it has {size} bytes, and {wanted} takes {known_bytes}")
    elif shape.count(-1) > 1 or known_bytes == 0:
        raise InputError(f"its size does not settle the shape of {wanted} so give --dim NAME=N")
    elif 8 * size % known_bits >= 8:
        raise InputError(
            f"it has {size} bytes, and {wanted} takes a multiple of {known_bits / 8:.16g}"
        )
    else:
        shape[shape.index(-1)] = 8 * size // known_bits
    return read_elements(path, 0, dtype, shape)


def read_elements(path: Path, start: int, dtype: "np.dtype[Any]", shape: Sequence[int]) -> Array:
    """What `element_bytes` gave, from a byte of a file on."""
    count = math.prod(shape)
    if dtypes.FROM_NUMPY[dtype] not in dtypes.NIBBLES:
        return np.fromfile(path, dtype, count, offset=start).reshape(shape)
    packed = np.fromfile(path, np.uint8, (count + 1) // 2, offset=start)
    return nibbles.unpack(packed, dtype)[:count].reshape(shape)
