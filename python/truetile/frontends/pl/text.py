"""Kernels that a script gives as text: pl.parse and pl.loads."""

import linecache
from importlib import import_module
from itertools import count
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from truetile.frontends.pl.enums import FunctionType
from truetile.frontends.pl.host import ProgramKernel
from truetile.kernel import Kernel

_numbers = count(1)


def parse(code: str, filename: str | None = None, source_map: Any = None) -> Kernel:
    """Runs the text as a module that has `pl` and `pld`, and gives its one function or program."""
    # Findings quote lines by the file's name, so each text needs its own.
    file = filename or f"<string {next(_numbers)}>"
    compiled = compile(code, file, "exec", dont_inherit=True)
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    names: dict[str, Any] = {
        "pl": import_module("pypto.language"),
        "pld": import_module("pypto.language.distributed"),
    }
    exec(compiled, names)
    kernels = [
        value
        for value in names.values()
        if isinstance(value, Kernel) and getattr(value, "func_type", None) != FunctionType.Inline
    ]
    if len(kernels) != 1:
        found = ", ".join(kernel.name for kernel in kernels) or "none"
        raise ValueError(f"{file} must define one function or program, and has {found}")
    return kernels[0]


def loads(filepath: str | PathLike[str]) -> Kernel:
    return parse(Path(filepath).read_text(encoding="utf-8"), fspath(filepath))


def _program(kernel: Kernel) -> ProgramKernel:
    if not isinstance(kernel, ProgramKernel):
        raise ValueError(f"{kernel.name} is a function, not a @pl.program")
    return kernel


def parse_program(code: str, filename: str | None = None) -> ProgramKernel:
    return _program(parse(code, filename))


def loads_program(filepath: str | PathLike[str]) -> ProgramKernel:
    return _program(loads(filepath))
