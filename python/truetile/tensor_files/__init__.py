"""Tensors in files. The suffix names the format."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import numpy as np

from truetile.arrays import Array
from truetile.errors import InputError, naming
from truetile.signature import Parameter
from truetile.tensor_files import npy, pt, raw, safe

_WRITERS: dict[str, Callable[[Path, str, Array], None]] = {
    "pt": pt.write,
    "npy": npy.write,
    "safetensors": safe.write,
    "bin": raw.write,
}
_BUNDLE_READERS = {".pt": pt.read, ".safetensors": safe.read}
_SINGLE_READERS = {".npy": npy.read, ".bin": raw.read}

FORMATS = tuple(_WRITERS)


def require_format(file_format: str) -> None:
    """Raises unless files of this format can be written here."""
    if file_format not in FORMATS:
        raise InputError(f"the format {file_format} is not one of {', '.join(FORMATS)}")
    if file_format == "pt":
        pt.require_torch("choose another format, as with --format safetensors, or install torch")


def file_name(name: str, file_format: str) -> str:
    """A parameter's file. Whatever the name holds, the result is one path component."""
    return f"{name if name.isidentifier() else quote(name, safe='')}.{file_format}"


def write_tensor(path: Path, name: str, array: Array) -> None:
    _WRITERS[path.suffix[1:]](path, name, np.require(array, requirements="C"))


def read_tensor(path: Path, parameter: Parameter) -> Array:
    """The file's tensor for a parameter, whose type supplies what the format does not record."""
    if path.suffix.lower() in _BUNDLE_READERS:
        return _pick(path, read_bundle(path), parameter.name)
    with naming(path):
        if path.suffix.lower() not in _SINGLE_READERS:
            raise InputError(f"a tensor file's name ends in one of .{', .'.join(FORMATS)}")
        return _SINGLE_READERS[path.suffix.lower()](path, parameter)


def read_bundle(path: Path) -> dict[str, Array]:
    """The tensors of a file that names them."""
    with naming(path):
        if path.suffix.lower() not in _BUNDLE_READERS:
            raise InputError("only .pt and .safetensors files hold tensors by name")
        return _BUNDLE_READERS[path.suffix.lower()](path)


def _pick(path: Path, bundle: dict[str, Array], name: str) -> Array:
    if len(bundle) == 1:
        return bundle.popitem()[1]
    if name not in bundle:
        raise InputError(
            f"{path}: it has no tensor named {name}, but: {', '.join(bundle) or 'none'}"
        )
    return bundle[name]
