"""The inputs that a user gives as files and numbers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from truetile.arrays import Array
from truetile.errors import InputError, naming
from truetile.goldens.manifest import INPUTS, MANIFEST
from truetile.goldens.reading import read_golden_inputs
from truetile.inputs.extents import name_extents, settle
from truetile.signature import Parameter, check_argument
from truetile.tensor_files import FORMATS, file_name, read_bundle, read_tensor

# What a message calls it, and the value or its file.
_Source: TypeAlias = "tuple[str, Path | Array | int | float]"


def read_inputs(
    parameters: Sequence[Parameter],
    collection: Path | None,
    singles: Mapping[str, str],
    dims: Mapping[str, int],
) -> dict[str, Array]:
    """Checked arguments. `singles` holds a file name or a number each, and overrides the folder
    or file `collection`."""
    by_name = {parameter.name: parameter for parameter in name_extents(parameters, dims)}
    sources = _collected(collection, list(by_name)) if collection else {}
    for name, text in singles.items():
        if name not in by_name:
            raise InputError(f"{name} is not one of the kernel's parameters: {', '.join(by_name)}")
        sources[name] = _single(by_name[name], text)
    extents = dict(dims)
    arguments = {}
    # A raw file has no shape of its own, so the others settle what they can first.
    for name in sorted(sources, key=lambda name: sources[name][0].lower().endswith(".bin")):
        origin, value = sources[name]
        if isinstance(value, Path):
            value = read_tensor(value, settle(by_name[name], extents))
        with naming(f"{origin}: the argument for {name}"):
            arguments[name] = check_argument(by_name[name], value, extents)
    return arguments


def _single(parameter: Parameter, text: str) -> _Source:
    number = _number(text)
    if number is None:
        return text, Path(text)
    if not parameter.is_scalar:
        raise InputError(f"{parameter.name} is a tensor, so it needs a file, not the number {text}")
    return f"{parameter.name}={text}", number


def _number(text: str) -> int | float | None:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    with suppress(ValueError):
        return int(text, 16 if "x" in text.lower() else 10)
    with suppress(ValueError):
        return float(text)
    return None


def _collected(path: Path, names: Sequence[str]) -> dict[str, _Source]:
    with naming(path):
        path.stat()
    sources: dict[str, _Source]
    if path.is_dir() and not (path / MANIFEST).exists():
        sources = _files_in(path / INPUTS if (path / INPUTS).is_dir() else path, names)
    else:
        tensors = read_golden_inputs(path) if path.is_dir() else read_bundle(path)
        sources = {name: (str(path), tensors[name]) for name in names if name in tensors}
    if not sources:
        raise InputError(f"{path}: nothing in it is named after a parameter: {', '.join(names)}")
    return sources


def _files_in(folder: Path, names: Sequence[str]) -> dict[str, _Source]:
    sources: dict[str, _Source] = {}
    for name in names:
        files = [file for f in FORMATS if (file := folder / file_name(name, f)).exists()]
        if len(files) > 1:
            raise InputError(f"{files[0]} and {files[1]} both give {name}; keep one")
        if files:
            sources[name] = str(files[0]), files[0]
    return sources
