"""What host code sees: the decorators, and the objects that it compiles and calls."""

import ast
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from truetile.errors import InputError
from truetile.frontends.pl.function import Function
from truetile.kernel import Kernel
from truetile.program import Program
from truetile.session import current_session
from truetile.signature import Parameter, name_arguments

_CORE_TYPES = ("InCore", "AIC", "AIV")


class Runtime:
    """pl.RUNTIME: passed to `compile` for a scalar whose value comes with each call."""


class Compiled:
    """A lowered kernel. Upstream's runtime is given only `output_dir`, so that leads back here."""

    _by_folder: dict[Path, "Compiled"] = {}  # noqa: RUF012

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._folder: Path | None = None
        self._programs: dict[tuple[Any, ...], Program] = {}

    @staticmethod
    def from_dir(folder: str | Path) -> "Compiled":
        compiled = Compiled._by_folder.get(Path(folder).resolve())
        if compiled is None:
            raise InputError(
                f"{folder} was not compiled in this process, so truetile cannot run it"
            )
        return compiled

    @property
    def output_dir(self) -> Path:
        """Scripts save their data here, so it is made under build_output, as upstream's is."""
        if self._folder is None:
            self._folder = Path(
                tempfile.mkdtemp(prefix=f"{self._kernel.name}_", dir=_build_output())
            )
            Compiled._by_folder[self._folder.resolve()] = self
        return self._folder

    def program_for(self, given: Mapping[str, Any]) -> Program:
        tensors = {
            p.name: given[p.name]
            for p in self._kernel.parameters
            if p.name in given and not p.is_scalar
        }
        key = tuple(
            (n, str(getattr(t, "dtype", t)), tuple(getattr(t, "shape", ())))
            for n, t in tensors.items()
        )
        if key not in self._programs:
            self._programs[key] = current_session().lower(self._kernel, tensors)
        return self._programs[key]

    def __call__(self, *args: Any, config: Any = None, **named: Any) -> Any:
        """Runs in place. Given only the inputs, it makes the outputs and returns them."""
        session, parameters = current_session(), _parameters(self._kernel)
        inputs = [p for p in parameters if p.direction != "out"]
        makes_outputs = not named and len(args) == len(inputs) < len(parameters)
        given = _named(self._kernel, inputs if makes_outputs else parameters, args, named)
        program = self.program_for(given)
        arguments = session.complete(program, given) if makes_outputs else given
        session.run(program, arguments)
        made = tuple(value for name, value in arguments.items() if name not in given)
        return made[0] if len(made) == 1 else made or None


def _build_output() -> Path:
    folder = Path("build_output").absolute()
    folder.mkdir(exist_ok=True)
    return folder


def _parameters(kernel: Kernel) -> Sequence[Parameter]:
    if not isinstance(kernel, Kernel):
        raise InputError(f"a kernel is needed, not {type(kernel).__name__}")
    with current_session().reporting():
        return kernel.parameters


def _named(
    kernel: Kernel, parameters: Sequence[Parameter], args: Sequence[Any], named: Mapping[str, Any]
) -> dict[str, Any]:
    with current_session().reporting():
        return name_arguments(kernel.name, parameters, args, named)


def compile_kernel(kernel: Kernel, *args: Any, **named: Any) -> Compiled:
    """Lowers at once if the types are known, so that a fault shows here and not at the call."""
    compiled, parameters = Compiled(kernel), _parameters(kernel)
    given = _named(kernel, parameters, args, named)
    if all(p.shape is not None or p.name in given for p in parameters):
        compiled.program_for(given)
    return compiled


class JITFunction(Function):
    def compile(self, *args: Any, config: Any = None, **named: Any) -> Compiled:
        return compile_kernel(self, *args, **named)

    lower = compile

    def __call__(self, *args: Any, config: Any = None, **named: Any) -> Any:
        return Compiled(self)(*args, **named)

    def _param_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]


def _decorator(**kind: Any) -> Callable[..., Any]:
    """Usable bare or with options. The options guide the real compiler and change no value."""

    def decorate(function: Callable[..., Any] | None = None, **options: Any) -> Any:
        if function is None:
            return decorate
        return JITFunction(function, sys._getframe(1).f_locals, **kind)

    return decorate


class Jit:
    """pl.jit"""

    __call__ = staticmethod(_decorator())
    inline = opaque = staticmethod(_decorator())
    incore = staticmethod(_decorator(is_core=True))
    host = staticmethod(_decorator(missing="several ranks (pl.jit.host)"))
    extern = staticmethod(_decorator(missing="an external C++ kernel (pl.jit.extern)"))


def function(
    body: Callable[..., Any] | None = None, *, type: Any = None, level: Any = None, **options: Any
) -> Any:
    """pl.function"""
    level_name = getattr(level, "name", "CHIP")
    is_core = getattr(type, "name", None) in _CORE_TYPES or level_name in (
        "CORE_GROUP",
        "AIC",
        "AIV",
    )
    missing = None if is_core or level_name == "CHIP" else f"several ranks (the level {level_name})"

    local_names = sys._getframe(1).f_locals

    def decorate(body: Callable[..., Any]) -> JITFunction:
        return JITFunction(body, local_names, is_core=is_core, missing=missing)

    return decorate if body is None else decorate(body)


class ProgramKernel(Kernel):
    """A @pl.program class. Its entry is the function that no other calls."""

    def __init__(self, cls: type, local_names: Mapping[str, Any]) -> None:
        if not isinstance(cls, type):
            raise InputError(f"pl.program decorates a class, not {type(cls).__name__}")
        self.__name__ = cls.__name__
        self.functions = {name: f for name, f in vars(cls).items() if isinstance(f, Function)}
        for method in self.functions.values():
            method.become_method(self, local_names)

    def __getattr__(self, name: str) -> Function:
        if name not in vars(self).get("functions", {}):
            raise AttributeError(f"the program has no function {name}")
        return self.functions[name]

    @property
    def name(self) -> str:
        return self.__name__

    def _entry(self) -> Function:
        called = {
            node.attr
            for method in self.functions.values()
            for node in ast.walk(method.source.node)
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"
        }
        roots = [f for name, f in self.functions.items() if name not in called]
        roots = [f for f in roots if not f.is_core] or roots
        if len(roots) != 1:
            names = ", ".join(f.name for f in roots) or "none"
            raise InputError(f"{self.name} needs one function that no other calls, and has {names}")
        return roots[0]

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self._entry().parameters

    def lower_as(self, parameters: Sequence[Parameter]) -> Program:
        return self._entry().lower_as(parameters)


def program(cls: type | None = None, **options: Any) -> Any:
    """pl.program"""
    # Annotations kept as strings may name the locals of the function around the class.
    local_names = dict(sys._getframe(1).f_locals)
    if cls is None:
        return lambda cls: ProgramKernel(cls, local_names)
    return ProgramKernel(cls, local_names)
