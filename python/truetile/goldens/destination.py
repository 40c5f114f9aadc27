"""Puts a finished golden in its place, whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from truetile.errors import InputError, naming
from truetile.goldens.manifest import MANIFEST, SECTIONS, call_folder, read_manifest


class Destination:
    """The golden is built in `draft`, on the destination's file system, and then renamed."""

    def __init__(self, name: Path, path: Path, scratch: Path) -> None:
        self.name = name  # as the user gave it
        self.draft = scratch / "draft"
        self._path = path
        self._replaced = scratch / "replaced"

    def publish(self) -> None:
        with naming(self.name):
            _require_replaceable(self._path)  # again, since the run may have been long
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._path.exists():
                self._path.rename(self._replaced)
            self.draft.rename(self._path)

    def restore(self) -> None:
        """Undoes a `publish` that was stopped between its two renames."""
        if self._replaced.exists() and self.draft.exists():
            self._replaced.rename(self._path)


@contextmanager
def drafting(folder: Path) -> Iterator[Destination]:
    """Refuses at once a folder that cannot be replaced. Discards a draft that is not published."""
    with naming(folder):
        path = Path(os.path.realpath(folder))
        _require_replaceable(path)
        nearest = next(parent for parent in path.parents if parent.exists())
        scratch = Path(tempfile.mkdtemp(prefix=".truetile-", dir=nearest))
    destination = Destination(folder, path, scratch)
    try:
        yield destination
    finally:
        destination.restore()
        shutil.rmtree(scratch, ignore_errors=True)


def _require_replaceable(folder: Path) -> None:
    if not os.path.lexists(folder):
        return
    if not folder.is_dir():
        raise InputError("it exists and is not a folder")
    if os.path.ismount(folder) or Path.cwd().is_relative_to(folder):
        raise InputError(
            "a golden replaces its whole folder, so that cannot be a mount point or hold the "
            "working directory; name a new folder inside it"
        )
    owned = _golden_paths(folder) if (folder / MANIFEST).exists() else set()
    foreign = next((path for path in folder.rglob("*") if path not in owned), None)
    if foreign:
        raise InputError(
            f"it holds {foreign.relative_to(folder)}, which is not part of a golden, so it is "
            "left alone; name a new or empty folder"
        )


def _golden_paths(root: Path) -> set[Path]:
    """What the manifests list. A manifest that cannot be read vouches for nothing."""
    paths: set[Path] = set()
    number = calls = 1
    while number <= calls:
        folder = call_folder(root, number)
        try:
            manifest = read_manifest(folder)
        except InputError:
            break
        paths.update([folder], (folder / name for name in (*SECTIONS, *manifest.files())))
        number, calls = number + 1, manifest.calls
    return paths
