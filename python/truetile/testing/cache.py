"""Goldens that are kept between runs, by kernel, inputs and semantics version."""

import hashlib
import os
import shutil
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from truetile import _core
from truetile.arrays import digest
from truetile.errors import InputError, KernelWarning, naming
from truetile.goldens.reading import Golden, read_golden
from truetile.goldens.recording import recording
from truetile.installed.kernels import as_kernel, on_ranks
from truetile.program import Program
from truetile.session import current_session
from truetile.testing.calls import KernelCall, by_name, prepare_call
from truetile.testing.matching import assert_matches_by
from truetile.version import __version__


@cache
def semantics_version() -> str:
    """Covers the interpreter's own bytes, so nobody has to remember to raise it."""
    return f"{__version__}+{hashlib.sha256(Path(_core.__file__).read_bytes()).hexdigest()[:16]}"


class GoldenCache:
    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self.hits = self.misses = 0

    def golden(
        self, kernel: object, inputs: Mapping[str, Any], *, ranks: int | None = None
    ) -> Golden:
        """Leaves the inputs as they are. An Out that is left out starts as zeros."""
        ours = on_ranks(as_kernel(kernel), ranks)
        return self._golden_of(prepare_call(ours, by_name(ours, inputs, "inputs")))

    def assert_matches(
        self, kernel: object, inputs: Mapping[str, Any], outputs: Mapping[str, Any], **options: Any
    ) -> None:
        """As truetile.assert_matches."""
        __tracebackhide__ = True
        assert_matches_by(self._golden_of, kernel, inputs, outputs, **options)

    def _golden_of(self, call: KernelCall) -> Golden:
        session = current_session()
        if session.options.check_laws or _calls_python(call.program):
            self.misses += 1
            return call.golden(session)
        entry = self.folder / _key(call)
        try:
            golden = read_golden(entry)
        except InputError:  # it is absent or damaged
            self.misses += 1
            return self._make(call, entry)
        self.hits += 1
        for found in golden.manifest.warnings:
            text = f"{found['severity']}[{found['code']}]: {found['message']}"
            warnings.warn(text, KernelWarning, stacklevel=1)
        return golden

    def _make(self, call: KernelCall, entry: Path) -> Golden:
        session = current_session()
        with naming(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(prefix=".draft-", dir=self.folder))
        try:
            # Each process has a draft of its own, since several may make one entry at once.
            with recording(scratch / "golden", "npy", 0) as recorder:
                golden = call.golden(replace(session, listeners=[*session.listeners, recorder]))
                recorder.publish()
            with suppress(OSError):
                entry.rename(scratch / "damaged")
            with suppress(OSError):  # another process was first
                (scratch / "golden").rename(entry)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        return replace(golden, folder=entry)


def _calls_python(program: Program) -> bool:
    """No key could tell when such a function changes."""
    return "host.call" in str(program)


def _key(call: KernelCall) -> str:
    """The IR stands for the kernel: it holds each callee, constant and argument type."""
    parts = [semantics_version(), str(call.program), *map(digest, call.inputs.values())]
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()
