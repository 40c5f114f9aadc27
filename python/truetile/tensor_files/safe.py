""".safetensors files."""

import json
import math
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from truetile import dtypes
from truetile.arrays import Array
from truetile.errors import InputError

_FP8_CODES = {"f8e4m3fn": "F8_E4M3", "f8e5m2": "F8_E5M2"}
_DTYPES = {_FP8_CODES.get(name, name.upper()): dtype for dtype, name in dtypes.FROM_NUMPY.items()}


def write(path: Path, name: str, array: Array) -> None:
    # The library makes its files private, whatever the umask.
    path.touch()
    mode = path.stat().st_mode
    try:
        save_file({name: array}, path)
    except SafetensorError as error:
        raise OSError(str(error)) from None
    path.chmod(mode)


def read(path: Path) -> dict[str, Array]:
    """The library checks the file, but cannot hand fp8 to NumPy, so the elements are read here."""
    with path.open("rb") as file:
        try:
            with safe_open(path, framework="numpy") as checked:
                names = checked.keys()
        except SafetensorError as error:
            raise InputError(f"it is damaged, or is not a .safetensors file: {error}") from None
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()
        tensors = {}
        for name in names:
            code, shape = header[name]["dtype"], header[name]["shape"]
            if code not in _DTYPES:
                raise InputError(f"the dtype of {name}, {code}, is not one that kernels use")
            file.seek(start + header[name]["data_offsets"][0])
            try:
                tensors[name] = np.fromfile(file, _DTYPES[code], math.prod(shape)).reshape(shape)
            except ValueError:
                raise InputError(f"no array can have the shape of {name}, {shape}") from None
    return tensors
