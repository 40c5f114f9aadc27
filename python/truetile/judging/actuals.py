"""Reads a folder of a device's tensors."""

from collections.abc import Mapping
from pathlib import Path

from truetile.arrays import Array
from truetile.errors import InputError, naming
from truetile.goldens.manifest import OUTPUTS
from truetile.signature import Parameter, check_argument
from truetile.tensor_files import FORMATS, file_name, read_tensor


def read_outputs(folder: Path, types: Mapping[str, Parameter]) -> dict[str, Array]:
    """Every output, from the folder itself or its out/."""
    files = _find(folder, types, "an output of the kernel")
    for name in types:
        if name not in files:
            home = folder / OUTPUTS if (folder / OUTPUTS).is_dir() else folder
            pattern = file_name(name, f"{{{','.join(FORMATS)}}}")
            raise InputError(f"{home / pattern}: it is missing, and {name} is an output")
    return {name: _read(files[name], types[name]) for name in types}


def read_dumps(folder: Path, types: Mapping[str, Parameter]) -> dict[str, Array]:
    """Whichever of the tensors the folder has, which must be at least one."""
    files = _find(folder, types, "a tensor that can be dumped")
    if not files:
        raise InputError(f"{folder}: it holds no dump; these can be dumped: {_listed(types)}")
    return {name: _read(path, types[name]) for name, path in files.items()}


def _find(folder: Path, types: Mapping[str, Parameter], role: str) -> dict[str, Path]:
    names = {file_name(name, suffix): name for name in types for suffix in FORMATS}
    with naming(folder):
        paths = sorted(folder.iterdir())
        if (folder / OUTPUTS).is_dir():
            paths += sorted((folder / OUTPUTS).iterdir())
    files: dict[str, Path] = {}
    for path in paths:
        # macOS puts a ._ twin beside each file that it copies.
        if path.suffix[1:].lower() not in FORMATS or path.name.startswith("._"):
            continue
        name = names.get(path.stem + path.suffix.lower())
        if name is None:
            # A misspelt or stray tensor would otherwise look as if it had been judged.
            raise InputError(f"{path}: it is not named after {role}: {_listed(types)}")
        if name in files:
            raise InputError(f"{files[name]} and {path} both give {name}; keep one")
        files[name] = path
    return files


def _read(path: Path, parameter: Parameter) -> Array:
    array = read_tensor(path, parameter)
    with naming(path):
        return check_argument(parameter, array, {})


def _listed(types: Mapping[str, Parameter]) -> str:
    return ", ".join(f"{name} {parameter.describe()}" for name, parameter in types.items())
