"""Opens a golden folder, and checks it against its manifest."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from truetile.arrays import Array, digest
from truetile.errors import InputError, naming
from truetile.goldens.manifest import INPUTS, MANIFEST, OUTPUTS, UNWRITTEN, Manifest, read_manifest
from truetile.program import Program
from truetile.signature import Parameter, check_argument
from truetile.tensor_files import read_tensor


@dataclass(frozen=True)
class Golden:
    """One recorded call."""

    folder: Path
    manifest: Manifest = field(repr=False)
    inputs: dict[str, Array]  # every argument's value on entry
    outputs: dict[str, Array]
    unwritten: dict[str, Array]  # for an output written in part, True where it was left alone

    @property
    def program(self) -> Program:
        return Program.parse(self.manifest.ir, f"the IR in {self.folder / MANIFEST}")


def read_golden(folder: str | PathLike[str]) -> Golden:
    """Raises InputError if the format version is unknown or a tensor differs from its digest."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    return Golden(
        folder,
        manifest,
        inputs=_read_section(folder, manifest, INPUTS),
        outputs=_read_section(folder, manifest, OUTPUTS),
        unwritten=_read_section(folder, manifest, UNWRITTEN),
    )


def read_golden_inputs(folder: Path) -> dict[str, Array]:
    return _read_section(folder, read_manifest(folder), INPUTS)


def _read_section(folder: Path, manifest: Manifest, section: str) -> dict[str, Array]:
    arrays = {}
    for name, entry in manifest.tensors[section].items():
        path = folder / entry.file
        listed = Parameter(name, is_scalar=False, dtype=entry.dtype, shape=entry.shape)
        array = read_tensor(path, listed)
        with naming(path):
            arrays[name] = check_argument(listed, array, {})
            if digest(array) != entry.sha256:
                raise InputError(
                    f"it is damaged or was edited: its SHA-256 is not that in {MANIFEST}"
                )
    return arrays
