"""Emits Kernel IR. The core checks every op and infers its result."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from truetile import _core
from truetile.findings import Finding, without_repeats
from truetile.program import Program
from truetile.signature import Parameter
from truetile.staging.records import record

if TYPE_CHECKING:
    from truetile._core import Number
    from truetile.staging.marks import Mark
    from truetile.staging.source import FunctionSource


class Type(NamedTuple):
    kind: str  # "scalar", "tile", "view" or "domain"
    dtype: str
    shape: tuple[int, ...] = ()  # -1 is a dynamic extent; a domain has the number of its source


INDEX = Type("scalar", "index")


@record
class Value:
    id: int
    type: Type
    constant: "Number | None"


# An int stands for a literal index.
Index: TypeAlias = Value | int
Operand: TypeAlias = Index | Sequence[Index] | None
# The id of a location; or a node, its source and its caller's id, which get one if an op needs it.
Place: TypeAlias = "int | tuple[ast.expr | ast.stmt, FunctionSource, int]"


_type = lru_cache(maxsize=2**12)(Type)


def _value(described: "_core.Value") -> Value:
    id_, type_, constant = described
    return Value(id_, _type(*type_), constant)


def type_of(index: Index) -> Type:
    return index.type if isinstance(index, Value) else INDEX


class Emitter:
    """Ops go to `region`, and carry `location`."""

    def __init__(self, name: str) -> None:
        self._builder = _core.new_builder(name)
        self._integers: dict[tuple[str, int], Value] = {}
        self.region = 0
        self.location: Place = -1
        self.warnings: list[Finding] = []
        self.marks: dict[int, Mark] = {}
        self.writes = 0  # how many ops so far may write memory
        self.non_scalar_ops = 0  # how many have regions, or give something other than scalars

    def location_id(self) -> int:
        if not isinstance(self.location, int):
            node, source, caller = self.location
            self.location = _core.add_location(self._builder, source.span(node), caller)
        return self.location

    def declare(self, parameter: Parameter) -> Value:
        """Adds one that has a dtype and a rank, and moves to its location."""
        at, dtype = parameter.location, parameter.dtype
        assert at and dtype and parameter.shape is not None
        span = at.file, at.line, at.column, at.end_line, at.end_column
        self.location = _core.add_location(self._builder, span, -1)
        shape = tuple(extent if isinstance(extent, int) else -1 for extent in parameter.shape)
        type_ = Type("scalar" if parameter.is_scalar else "view", dtype, shape)
        return _value(
            _core.add_parameter(
                self._builder, parameter.name, type_, parameter.direction, self.location
            )
        )

    def constant(self, dtype: str, number: "Number") -> Value:
        if not isinstance(number, int):  # no key, since 0.0 equals -0.0
            return _value(_core.add_constant(self._builder, dtype, number))
        key = dtype, number
        if key not in self._integers:
            self._integers[key] = _value(_core.add_constant(self._builder, dtype, number))
        return self._integers[key]

    def value(self, index: Index) -> Value:
        return index if isinstance(index, Value) else self.constant("index", index)

    def undefined(self, type_: Type) -> Value:
        """For a view, whose extents must all be dynamic, one that has no element to access."""
        if type_.kind == "view":
            empty = self.op("alloc", [0] * len(type_.shape), dtype=type_.dtype)
            return self.with_dynamic_extents(empty)
        is_scalar = type_.kind == "scalar"
        return self.op("undef", dtype=type_.dtype, shape=type_.shape, scalar=is_scalar)

    def extents(self, view: Value) -> list[Index]:
        shape = view.type.shape
        return [self.op("dim", view, axis=axis) if e < 0 else e for axis, e in enumerate(shape)]

    def with_dynamic_extents(self, view: Value) -> Value:
        shape = view.type.shape
        if all(extent < 0 for extent in shape):
            return view
        return self.op("view.slice", view, [0] * len(shape), self.extents(view))

    def name(self, value: Value, name: str) -> None:
        _core.set_name(self._builder, value.id, name)

    def mark(self, mark: "Mark") -> None:
        """Emits an op that does nothing, so that a run shows when it passes this point."""
        location, self.location = self.location, -1
        self.marks[self.undefined(INDEX).id] = mark
        self.location = location

    def emit(
        self,
        op: str,
        /,
        *operands: Operand,
        regions: Sequence[int] = (),
        **attributes: "_core.Attribute",
    ) -> list[Value]:
        return self._emit(op, operands, attributes, tuple(regions))

    def op(self, op: str, /, *operands: Operand, **attributes: "_core.Attribute") -> Value:
        """Emits an op that has one result."""
        return self._emit(op, operands, attributes, ())[0]

    def new_region(self) -> int:
        """A region inside the current one, to be given to an op later, or dropped."""
        return _core.add_region(self._builder, self.region)

    @contextmanager
    def inside(self, region: int) -> Iterator[None]:
        outer, self.region = self.region, region
        try:
            yield
        finally:
            self.region = outer

    def argument(self, region: int, type_: Type) -> Value:
        return _value(_core.add_argument(self._builder, region, type_))

    def set_yields(self, region: int, values: Sequence[Index]) -> None:
        _core.set_yields(self._builder, region, values)

    def is_visible(self, index: Index) -> bool:
        return isinstance(index, int) or _core.is_visible(self._builder, index.id, self.region)

    def finish(self) -> Program:
        program = Program(_core.finish(self._builder))
        program.warnings = without_repeats(self.warnings)
        program.marks = self.marks
        return program

    def _emit(
        self,
        op: str,
        operands: tuple[Operand, ...],
        attributes: "dict[str, _core.Attribute]",
        regions: tuple[int, ...],
    ) -> list[Value]:
        self.writes += op.startswith(("store", "host.call"))
        location = self.location_id()
        results = _core.emit(
            self._builder, self.region, op, operands, attributes, regions, location
        )
        values, is_scalar = [], not regions
        for result in results:
            values.append(value := _value(result))
            is_scalar &= value.type.kind == "scalar"
        self.non_scalar_ops += not is_scalar
        return values
