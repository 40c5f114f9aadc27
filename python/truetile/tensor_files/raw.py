"""Raw .bin files: the elements in row-major order, and nothing else."""

import math
from pathlib import Path

import numpy as np

from truetile import dtypes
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
    known_bytes = math.prod(extent for extent in shape if extent >= 0) * dtype.itemsize
    wanted = f"{parameter.name}, which is {parameter.describe()},"
    size = path.stat().st_size
    if -1 not in shape:
        if size != known_bytes:
            raise InputError(f"it has {size} bytes, and {wanted} takes {known_bytes}")
    elif shape.count(-1) > 1 or known_bytes == 0:
        raise InputError(f"its size does not settle the shape of {wanted} so give --dim NAME=N")
    elif size % known_bytes:
        raise InputError(f"it has {size} bytes, and {wanted} takes a multiple of {known_bytes}")
    return np.fromfile(path, dtype).reshape(shape)
