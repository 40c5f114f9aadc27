"""Serves the system tests that inspect PyPTO's real compiler, from its built extension.

The tile chooser is loaded as it is. Passes need PyPTO's own Python package, whose name the stand-in
has taken, so they run in a process of their own: this file, as a script.
"""

import ast
import importlib.util
import json
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial
from pathlib import Path
from textwrap import indent
from types import ModuleType
from typing import Any, NamedTuple


def _load(extension: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, extension)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _source_of(program: Any) -> str:
    """The stand-in's @pl.program as a file, with the constants that it uses."""
    from pypto import DataType

    constants, methods = {}, []
    for method in program.functions.values():
        methods.append(indent(ast.unparse(method.source.node), "    "))
        visible = {**method._annotation_names, **method._outer_names()}
        for node in ast.walk(method.source.node):
            value = visible.get(node.id) if isinstance(node, ast.Name) else None
            if isinstance(value, int | float | str | DataType):
                constants[node.id] = f"{node.id} = {value!r}"
    head = ["import pypto.language as pl", *constants.values(), "@pl.program", "class Program:"]
    return "\n".join([*head, *methods])


class _Pending(NamedTuple):
    """A program, and the passes that it is to go through when it is printed."""

    source: str
    passes: tuple[str, ...]
    options: dict[str, Any]


class _Passes:
    """Takes the place of pypto.passes."""

    def __init__(self) -> None:
        self._options: dict[str, Any] = {}

    @contextmanager
    def PassContext(self, instruments: list, **options: Any) -> Iterator[None]:  # noqa: N802
        if instruments:
            raise NotImplementedError("it gives the real compiler's passes an instrument")
        self._options = {k: v.name if isinstance(v, Enum) else v for k, v in options.items()}
        try:
            yield
        finally:
            self._options = {}

    def __getattr__(self, name: str) -> Callable[[], Callable[[Any], _Pending]]:
        return lambda: partial(self._queued, name)

    def _queued(self, name: str, program: Any) -> _Pending:
        if not isinstance(program, _Pending):
            program = _Pending(_source_of(program), (), self._options)
        return program._replace(passes=(*program.passes, name))


def serve(checkout: Path, extension: Path) -> None:
    """Adds the real compiler's parts to the stand-in."""
    import pypto

    settings = {"checkout": str(checkout), "extension": str(extension)}

    def set_backend_type(backend_type: Enum) -> None:
        settings["backend"] = backend_type.name

    def python_print(program: _Pending) -> str:
        request = json.dumps(settings | program._asdict())
        done = subprocess.run(
            [sys.executable, "-B", __file__], input=request, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"the real compiler failed: {done.stderr.strip()[-300:]}")
        return done.stdout

    real = _load(extension, "real.pypto_core")
    pypto.pypto_core.passes.l0_tile_chooser = real.passes.l0_tile_chooser
    pypto.passes = _Passes()
    pypto.backend.set_backend_type = set_backend_type
    pypto.ir.python_print = python_print


def _printed_by_real_compiler(request: dict[str, Any]) -> str:
    sys.path.insert(0, str(Path(request["checkout"], "python")))
    _load(Path(request["extension"]), "pypto.pypto_core")
    from pypto import backend, ir, passes

    backend.set_backend_type(getattr(backend.BackendType, request["backend"]))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "program.py")
        file.write_text(request["source"])
        program = runpy.run_path(str(file))["Program"]
    options = request["options"]
    if "memory_planner" in options:
        options["memory_planner"] = getattr(passes.MemoryPlanner, options["memory_planner"])
    with passes.PassContext([], **options):
        for name in request["passes"]:
            program = getattr(passes, name)()(program)
    return ir.python_print(program)


if __name__ == "__main__":
    print(_printed_by_real_compiler(json.load(sys.stdin)), end="")
