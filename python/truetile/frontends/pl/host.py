"""What host code sees: the decorators, and the kernel objects that they make."""

import ast
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

from truetile.errors import InputError
from truetile.frontends.pl.compiled import Compiled, tensor_types
from truetile.frontends.pl.distributed import DistributedCompiledProgram, OnRanks
from truetile.frontends.pl.enums import FunctionType
from truetile.frontends.pl.function import Function, Kind
from truetile.frontends.standin import StandIn, refuse
from truetile.kernel import Kernel
from truetile.program import Program
from truetile.session import current_session
from truetile.signature import Parameter

_CORE_TYPES = ("InCore", "AIC", "AIV", "Group")
_CORE_LEVELS = ("CORE_GROUP", "AIC", "AIV")


class Runtime:
    """pl.RUNTIME: passed to `compile` for a scalar whose value comes with each call."""


def _uncompiled(kernel: Kernel, distributed_config: Any) -> Compiled:
    with current_session().reporting():
        entry = kernel.entry() if isinstance(kernel, ProgramKernel) else kernel
    if not isinstance(entry, Function) or entry.kind is not Kind.HOST:
        return Compiled(kernel)
    on_ranks = OnRanks(entry, len(getattr(distributed_config, "device_ids", [0])))
    methods = kernel.functions.values() if isinstance(kernel, ProgramKernel) else ()
    return DistributedCompiledProgram(on_ranks, [f for f in methods if f.kind is Kind.PYTHON])


def compile_kernel(
    kernel: Kernel, args: Sequence[Any], named: Mapping[str, Any], config: Any
) -> Compiled:
    """`config` is a RunConfig, or None."""
    compiled = _uncompiled(kernel, getattr(config, "distributed_config", None))
    compiled.lower_early(args, named)
    if folder := getattr(config, "save_kernels_dir", None):
        compiled.place_in(folder)
    return compiled


class JITFunction(Function, StandIn):
    @cached_property
    def _cache(self) -> dict[Hashable, Compiled]:
        """The last call with each set of argument types, which upstream's tests look at. No call
        reuses one, so each sees its module's names as they are then."""
        return {}

    def compile(self, *args: Any, config: Any = None, **named: Any) -> Compiled:
        return compile_kernel(self, args, named, config)

    lower = compile

    def __call__(self, *args: Any, config: Any = None, **named: Any) -> Any:
        compiled = _uncompiled(self, getattr(config, "distributed_config", None))
        result = compiled(*args, **named)
        given = {**dict(zip(self._param_names(), args, strict=False)), **named}
        untyped = {p.name: given.get(p.name) for p in self.parameters if p.shape is None}
        self._cache[tensor_types(untyped)] = compiled
        return result

    def _param_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]


def _decorator(kind: Kind, func_type: FunctionType) -> Callable[..., Any]:
    """Usable bare or with options. The options guide the real compiler and change no value."""

    def decorate(function: Callable[..., Any] | None = None, **options: Any) -> Any:
        if function is None:
            return decorate
        made = JITFunction(function, sys._getframe(1).f_locals, kind)
        made.func_type = func_type
        return made

    return decorate


class Jit:
    """pl.jit"""

    __call__ = staticmethod(_decorator(Kind.ORCHESTRATION, FunctionType.Orchestration))
    inline = staticmethod(_decorator(Kind.ORCHESTRATION, FunctionType.Inline))
    opaque = staticmethod(_decorator(Kind.ORCHESTRATION, FunctionType.Opaque))
    incore = staticmethod(_decorator(Kind.CORE, FunctionType.InCore))
    host = staticmethod(_decorator(Kind.HOST, FunctionType.Orchestration))
    extern = staticmethod(_decorator(Kind.EXTERNAL, FunctionType.InCore))


def function(
    body: Callable[..., Any] | None = None,
    *,
    type: Any = None,
    level: Any = None,
    role: Any = None,
    external_source: Any = None,
    attrs: Any = None,
    **options: Any,
) -> Any:
    """pl.function"""
    level_name = getattr(level, "name", "CHIP")
    if external_source is not None:
        kind = Kind.EXTERNAL
    elif getattr(type, "name", None) in _CORE_TYPES or level_name in _CORE_LEVELS:
        kind = Kind.CORE
    elif level_name in ("CHIP", "CHIP_DIE"):
        kind = Kind.ORCHESTRATION
    else:
        kind = Kind.PYTHON if getattr(role, "name", None) == "SubWorker" else Kind.HOST

    def decorate(body: Callable[..., Any], depth: int = 1) -> JITFunction:
        made = JITFunction(body, sys._getframe(depth).f_locals, kind)
        made.func_type, made.attrs = type or FunctionType.Opaque, attrs or {}
        return made

    return decorate if body is None else decorate(body, 2)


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
            refuse(f"the program {vars(self).get('__name__')}", name)
        return self.functions[name]

    @property
    def name(self) -> str:
        return self.__name__

    def get_function(self, name: str) -> Function | None:
        return self.functions.get(name)

    def entry(self) -> Function:
        called = {
            node.attr
            for method in self.functions.values()
            for node in ast.walk(method.source.node)
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"
        }
        roots = [f for name, f in self.functions.items() if name not in called]
        roots = [f for f in roots if f.kind in (Kind.HOST, Kind.ORCHESTRATION)] or roots
        if len(roots) != 1:
            names = ", ".join(f.name for f in roots) or "none"
            raise InputError(f"{self.name} needs one function that no other calls, and has {names}")
        return roots[0]

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self.entry().parameters

    def lower_as(self, parameters: Sequence[Parameter]) -> Program:
        return self.entry().lower_as(parameters)


def program(cls: type | None = None, **options: Any) -> Any:
    """pl.program"""
    # Annotations kept as strings may name the locals of the function around the class.
    local_names = dict(sys._getframe(1).f_locals)
    if cls is None:
        return lambda cls: ProgramKernel(cls, local_names)
    return ProgramKernel(cls, local_names)
