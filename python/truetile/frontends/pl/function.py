"""A decorated function: lowered as an entry, or spliced into its caller."""

import ast
import inspect
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property, partial
from time import perf_counter
from typing import Any

from truetile.arrays import to_torch
from truetile.errors import InputError, KernelError
from truetile.externals import EXTERNALS
from truetile.findings import Finding, Location
from truetile.frontends.pl import tasks
from truetile.frontends.pl.annotations import (
    Annotation,
    DynVar,
    declared_extents,
    declared_layout,
    declared_parameter,
    ir_dtype,
    require_plain_view,
)
from truetile.frontends.pl.context import Context, KernelFunction
from truetile.frontends.pl.enums import FunctionType
from truetile.frontends.pl.groups import SIDE_NAMES
from truetile.frontends.pl.language import Pl
from truetile.frontends.pl.members import side_by_setup, stage_member
from truetile.frontends.pl.ranks import call_on_rank, save_windows
from truetile.frontends.pl.scalars import is_number, literal_dtype
from truetile.frontends.pl.scales import with_layout, without_layout
from truetile.frontends.pl.sinks import excuse_sinks, unreturned
from truetile.frontends.pl.values import Extent, Scalar, Scales, Tensor, describe
from truetile.frontends.pl.world import World
from truetile.kernel import Kernel
from truetile.program import Program
from truetile.signature import Parameter
from truetile.staging.emitter import Emitter
from truetile.staging.expressions import run_python
from truetile.staging.language import Unavailable, symbolic_leaves
from truetile.staging.refusal import Invalid, Refusal, Unsupported
from truetile.staging.source import FunctionSource
from truetile.staging.stager import Stager


class _Siblings:
    def __init__(self, names: Mapping[str, Any]) -> None:
        self._names = names

    def __getattr__(self, name: str) -> Any:
        return self._names[name]


class Kind(Enum):
    HOST = auto()
    ORCHESTRATION = auto()
    CORE = auto()
    PYTHON = auto()  # ordinary Python that host code calls
    EXTERNAL = auto()  # its body is C++, elsewhere


class Function(Kernel, KernelFunction):
    def __init__(
        self, function: Callable[..., Any], local_names: Mapping[str, Any], kind: Kind
    ) -> None:
        """`local_names` are those around the definition."""
        if not inspect.isfunction(function):
            raise InputError(f"a kernel must be a function, not {type(function).__name__}")
        self.source = FunctionSource(function)
        self.kind = kind
        self.func_type = FunctionType.Opaque
        self.attrs: Any = {}
        self.__name__ = function.__name__
        self.__doc__ = function.__doc__
        # A method sees the names that its class was defined with; any other function, today's.
        self._outer: Mapping[str, Any] | None = None
        self._self: dict[str, Any] = {}
        # An annotation that is kept as a string means what it would have meant at the definition.
        has_strings = any(isinstance(a, str) for a in function.__annotations__.values())
        self._annotation_names = {**function.__globals__, **local_names} if has_strings else {}

    def become_method(self, program: object, local_names: Mapping[str, Any]) -> None:
        self._outer = dict(self.source.outer_names())
        self._annotation_names.update(local_names)
        if "self" in inspect.signature(self.source.function).parameters:
            self._self = {"self": program}

    @property
    def name(self) -> str:
        return self.__name__

    @cached_property
    def side(self) -> str | None:
        """Of a cube or a vector function."""
        if self.kind is not Kind.CORE:
            return None
        declared = self.func_type.name
        return declared if declared in SIDE_NAMES else side_by_setup(self.source.node)

    @cached_property
    def _signature(self) -> inspect.Signature:
        signature = inspect.signature(self.source.function)
        own = [p for p in signature.parameters.values() if p.name not in self._self]
        return signature.replace(parameters=own)

    def _outer_names(self) -> Mapping[str, Any]:
        if self._outer is not None:
            return self._outer
        names = self.source.outer_names()
        # Upstream makes the functions that a @pl.jit kernel uses the methods of one program.
        return ChainMap(*names.maps, {"self": _Siblings(names)})

    def _annotation(self, name: str) -> Any:
        annotation = self._signature.parameters[name].annotation
        if isinstance(annotation, str):
            return run_python(eval, annotation, {**self._outer_names(), **self._annotation_names})
        return annotation

    def _direction(self, name: str) -> str:
        return getattr(self._annotation(name), "direction", "in")

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        arguments = self.source.node.args
        nodes = {a.arg: a for a in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)}
        location = Location(self.source.file, self.source.node.lineno)
        declared = []
        try:
            for name in self._signature.parameters:
                if name not in nodes:
                    raise Invalid(
                        f"a kernel cannot take a variable number of arguments, as {name} does"
                    )
                location = Location(*self.source.span(nodes[name]))
                if self._signature.parameters[name].default is not inspect.Parameter.empty:
                    raise Unsupported(f"an entry's parameter cannot have a default, as {name} does")
                declared.append(declared_parameter(name, self._annotation(name), location))
        except Refusal as refusal:
            raise KernelError([Finding(refusal.code, "error", str(refusal), location)]) from None
        return declared

    @property
    def requires_runtime_binding(self) -> bool:
        """Whether it is a Python function whose body is left as `...`."""
        return self.kind is Kind.PYTHON and ast.unparse(self.source.node.body[-1]) == "..."

    def _language(self, c: Context) -> Pl:
        return Pl(c)

    def lower_as(self, parameters: Sequence[Parameter], world: World | None = None) -> Program:
        start = perf_counter()
        ir = Emitter(self.name)
        stager = Stager(ir, self.source)
        c = Context(stager, world)
        stager.language = self._language(c)

        unwanted: set[Location | None] = set()

        def stage() -> None:
            if self.kind is Kind.HOST and world is None:
                raise Invalid(
                    f"{self.name} is host code, and nothing says how many ranks it has",
                    "run a script that compiles it with a DistributedConfig",
                )
            arguments = {parameter.name: _add_parameter(c, parameter) for parameter in parameters}
            ir.location = -1
            ambiguous = _ambiguous_dimensions(c, self.parameters, parameters)
            results = symbolic_leaves(self._stage(c, arguments, ambiguous))
            unwanted.update(unreturned(parameters, arguments, results))
            is_made = any(isinstance(r, Tensor) and r.view in c.unassembled for r in results)
            # With an Out, the run reports that nothing wrote it.
            if is_made and all(parameter.direction != "out" for parameter in parameters):
                stager.at(self.source.node.body[-1])
                raise Unsupported(
                    "this returns a tensor that is not one of the kernel's parameters",
                    "store the result into a pl.Out parameter, as in out[:, :] = result",
                )

            if world:
                save_windows(c)

        stager.guarded(stage)
        program = ir.finish()
        program.functions = c.functions
        program.host_functions = c.host_functions
        program.restate = lambda finding: c.wording.restate(excuse_sinks(unwanted, finding))
        program.lower_seconds = perf_counter() - start
        return program

    def stage_call(self, c: Context, args: list[Any], named: dict[str, Any]) -> Any:
        if c.is_host and self.kind not in (Kind.HOST, Kind.PYTHON):
            named = dict(named)
            rank, keywords = c.scalars.extent(named.pop("device", 0)), list(named)

            def call(*values: Any) -> Any:
                own = dict(zip(keywords, values[len(args) :], strict=True))
                return self.stage_call(c, list(values[: len(args)]), own)

            return call_on_rank(c, rank, call, *args, *named.values())
        if self.kind in (Kind.HOST, Kind.PYTHON) and not c.is_host:
            raise Invalid(f"only host code can call {self.name}")
        try:
            bound = self._signature.bind(*args, **named)
        except TypeError as error:
            raise Invalid(f"this call of {self.name} does not fit it: {error}") from None
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            if is_number(value) or isinstance(value, Scalar):
                bound.arguments[name] = self._scalar_argument(c, name, value)
        return self._stage(c, bound.arguments)

    def _scalar_argument(self, c: Context, name: str, value: Any) -> Any:
        """Only in an inline function does the compiler know the caller's constants."""
        if is_number(value):
            declared = self._annotation(name)
            if isinstance(declared, Annotation) and declared.kind == "Scalar" and declared.items:
                value = c.scalars.written(value, ir_dtype(declared.items[0]))
            elif not c.is_host and not isinstance(value, bool):
                value = c.scalars.written(value, literal_dtype(value))
        if isinstance(value, Scalar) and self.func_type is not FunctionType.Inline:
            return replace(value, is_folded=False)
        return value

    def _stage(
        self, c: Context, arguments: Mapping[str, Any], ambiguous: Mapping[str, Unavailable] = {}
    ) -> Any:
        plain = {name: without_layout(value) for name, value in arguments.items()}

        def inline() -> Any:
            for name, value in plain.items():
                if c.core and isinstance(value, Tensor) and self.kind in (Kind.CORE, Kind.EXTERNAL):
                    tasks.claim(c.core, value, self._direction(name))
            if self.kind in (Kind.PYTHON, Kind.EXTERNAL):
                return self._call_python(c, plain)
            own = {
                name: self._as_declared(name, _tracked(value)) for name, value in arguments.items()
            }
            names = self._outer_names(), {**self._self, **own}
            body = partial(c.stager.inline, self.source, *names)
            return stage_member(c, self.name, self.side, self.attrs, body) if self.side else body()

        c.functions.setdefault(self.name, self)
        callers_dimensions = c.dimensions
        c.dimensions = {**callers_dimensions, **self._dimensions(c, plain), **ambiguous}
        results = []
        if c.core or self.kind is not Kind.CORE:
            results.append(inline())
        else:
            tasks.launch(
                c, tasks.Task(1, self.name, []), lambda export: results.append(export(inline()))
            )
        c.dimensions = callers_dimensions
        return results[-1]

    def _as_declared(self, name: str, value: Any) -> Any:
        """A function reads a tensor in the layout that it declares."""
        if self.kind is Kind.HOST or not isinstance(without_layout(value), Tensor):
            return value
        layout = declared_layout(self._annotation(name))
        if layout == "ND" and isinstance(value, Scales) and self.kind is Kind.CORE:
            raise Invalid(f"{name} is declared without a layout, and is given {describe(value)}")
        return value if layout is None or layout == "ND" else with_layout(name, value, layout)

    def _call_python(self, c: Context, arguments: Mapping[str, Any]) -> Any:
        """Gives the function's outputs, as a kernel would return them."""
        if self.kind is Kind.EXTERNAL and self.name not in EXTERNALS:
            raise Unsupported(
                f"{self.name} is an external C++ kernel",
                f'have Python stand for it: truetile.register_external("{self.name}", function)',
            )
        if self.kind is Kind.PYTHON and not self.requires_runtime_binding:
            c.host_functions[self.name] = lambda *arrays: self.source.function(
                *self._self.values(), *map(to_torch, arrays)
            )
        directions = list(map(self._direction, arguments))
        tasks.call_host(c, self.name, list(arguments.values()), directions)
        outputs = [v for v, d in zip(arguments.values(), directions, strict=True) if d != "in"]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _dimensions(self, c: Context, arguments: Mapping[str, Any]) -> dict[str, Scalar]:
        """The extents that the arguments give to the pl.dynamic names in the annotations."""
        dimensions: dict[str, Scalar] = {}
        for name, value in arguments.items():
            if isinstance(value, Tensor):
                require_plain_view(name, self._annotation(name))
                declared = declared_extents(self._annotation(name))
                for dimension, extent in zip(declared, value.shape, strict=False):
                    if isinstance(dimension, DynVar):
                        dimensions.setdefault(dimension.name, c.scalars.of(extent))
        return dimensions


def _tracked(value: Any) -> Any:
    """pl.no_dep speaks of one call, and not of what that call returns."""
    is_untracked = isinstance(value, Tensor) and value.is_untracked
    return replace(value, is_untracked=False) if is_untracked else value


def _ambiguous_dimensions(
    c: Context, declared: Sequence[Parameter], settled: Sequence[Parameter]
) -> dict[str, Unavailable]:
    """The pl.dynamic names to which an entry's arguments give several extents, with a warning."""
    firsts: dict[str, tuple[int, str]] = {}
    ambiguous: dict[str, Unavailable] = {}
    for parameter, argument in zip(declared, settled, strict=True):
        names = parameter.shape or parameter.leading
        for name, extent in zip(names, argument.shape or (), strict=False):
            if not isinstance(name, str) or not isinstance(extent, int) or name in ambiguous:
                continue
            first, owner = firsts.setdefault(name, (extent, parameter.name))
            if first != extent:
                reason = f"is {first} in {owner}, and {extent} in {parameter.name}"
                ambiguous[name] = Unavailable(reason)
                c.ir.warnings.append(
                    Finding("bad-argument", "warning", f"{name} {reason}", parameter.location)
                )
    return ambiguous


def _add_parameter(c: Context, parameter: Parameter) -> Any:
    value = c.ir.declare(parameter)
    if parameter.is_scalar:
        return Scalar(value)
    extents: list[Extent] = [e if isinstance(e, int) else Scalar(e) for e in c.ir.extents(value)]
    return Tensor(value, tuple(extents), tuple(extents))
