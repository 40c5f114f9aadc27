"""Runs compiled programs. Settings concern a device or the real compiler, so any is accepted."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from truetile.frontends.pl.host import Compiled, compile_kernel
from truetile.kernel import Kernel


class RunConfig(SimpleNamespace):
    platform = "a2a3sim"
    device_id = 0
    rtol = 1e-5
    atol = 1e-5
    codegen_only = False


class _DfxOpts(SimpleNamespace):
    """Switches for a device's profilers."""


def execute_compiled(work_dir: str | Path, args: Sequence[Any], **settings: Any) -> None:
    Compiled.from_dir(work_dir)(*args)


def run(program: Kernel, *args: Any, config: RunConfig | None = None) -> Compiled:
    compiled = compile_kernel(program)
    if args:
        compiled(*args)
    return compiled
