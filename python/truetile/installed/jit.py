"""A real @pl.jit function, lowered from the Python function that it holds."""

import ast
import enum
import inspect
from dataclasses import replace
from typing import Any

from truetile.errors import InputError
from truetile.frontends.pl.annotations import Annotation, DataType, DynVar
from truetile.frontends.pl.context import Context, KernelFunction
from truetile.frontends.pl.enums import FunctionType
from truetile.frontends.pl.function import Function, Kind
from truetile.frontends.pl.language import Pl
from truetile.installed.names import is_from
from truetile.installed.values import Translator
from truetile.staging.expressions import holds_symbolic, run_python
from truetile.staging.refusal import Unsupported

_KINDS = {
    "orchestration": (Kind.ORCHESTRATION, FunctionType.Orchestration),
    "inline": (Kind.ORCHESTRATION, FunctionType.Inline),
    "opaque": (Kind.ORCHESTRATION, FunctionType.Opaque),
    "incore": (Kind.CORE, FunctionType.InCore),
    "host": (Kind.HOST, FunctionType.Orchestration),
    "extern": (Kind.EXTERNAL, FunctionType.InCore),
}
_DIRECTIONS = {"Out": "out", "InOut": "inout"}


class RealFunction(Function):
    def __init__(self, real: Any) -> None:
        function, kind = getattr(real, "_func", None), getattr(real, "_func_type", None)
        if not inspect.isfunction(function) or kind not in _KINDS:
            raise InputError(
                f"truetile cannot read the @pl.jit function {getattr(real, '__name__', '')} of "
                f"this release of pypto: its _func is {function!r} and its _func_type is {kind!r}"
            )
        super().__init__(function, {}, _KINDS[kind][0])
        self.func_type = _KINDS[kind][1]
        self._translate = Translator(RealFunction)

    def _language(self, c: Context) -> Pl:
        return _RealPl(c)

    def _annotation(self, name: str) -> Any:
        annotation = self._translate(super()._annotation(name))
        if not isinstance(annotation, Annotation):
            return annotation
        return replace(annotation, direction=self._direction(name))

    def _direction(self, name: str) -> str:
        """The real pl.Out[T] gives T itself, so upstream too reads the direction in the source."""
        arguments = (a for a in ast.walk(self.source.node.args) if isinstance(a, ast.arg))
        written = next(a.annotation for a in arguments if a.arg == name)
        if isinstance(written, ast.Constant) and isinstance(written.value, str):
            written = ast.parse(written.value.strip(), mode="eval").body
        match written:
            case ast.Subscript(ast.Name(wrapper) | ast.Attribute(_, wrapper)):
                return _DIRECTIONS.get(wrapper, "in")
        return "in"


class _RealPl(Pl):
    """Translates each value as it enters the kernel. One that slipped in would differ from its
    stand-in in a comparison, and choose the wrong branch."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._translate = Translator(RealFunction)

    def adopt(self, value: Any) -> Any:
        return super().adopt(self._translate(value))

    def call(self, callee: Any, args: list[Any], named: dict[str, Any]) -> Any:
        result = super().call(callee, args, named)
        given = [*args, *named.values()]
        is_containers = isinstance(getattr(callee, "__self__", None), list | dict | set)
        if result is not NotImplemented or is_containers or holds_symbolic(given):
            return result
        is_scripts = not is_from("builtins", callee) or inspect.ismethod(callee)
        if is_scripts and not is_from("truetile", callee) and _holds_ours(given):
            raise Unsupported(
                "with the installed pypto, a kernel cannot pass its objects to plain Python",
                "make the call outside the kernel, and use its result here",
            )
        return self._translate(run_python(callee, *args, **named))


def _holds_ours(value: Any) -> bool:
    if isinstance(value, dict):
        return _holds_ours(list(value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(_holds_ours, value))
    kinds = DataType | DynVar | Annotation | KernelFunction | enum.Enum
    return isinstance(value, kinds) and is_from("truetile", value)
