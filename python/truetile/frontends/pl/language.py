"""The `pl` language, as the staging core sees it."""

import ast
import builtins
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from truetile.arrays import is_tensor
from truetile.frontends.pl import forms, loops, subscripts, tasks
from truetile.frontends.pl.annotations import Annotation, DataType, DynVar, TileView, ir_dtype
from truetile.frontends.pl.context import Context, KernelFunction
from truetile.frontends.pl.members import calls_both_sides
from truetile.frontends.pl.ops.constructs import Cluster, Hint, OnChip, Range, Scope, While
from truetile.frontends.pl.ops.lanes import PerLane, Split, stage_lanes
from truetile.frontends.pl.ops.pipes import Popped, Untyped, as_declared
from truetile.frontends.pl.ranks import stage_on_chip
from truetile.frontends.pl.scalars import is_number, literal_dtype
from truetile.frontends.pl.scales import without_layout
from truetile.frontends.pl.table import lower_op, op_name
from truetile.frontends.pl.values import Scalar, Tensor, Tile, describe
from truetile.staging.emitter import Value
from truetile.staging.expressions import holds_symbolic, run_python
from truetile.staging.jumps import had_jumps
from truetile.staging.language import Language, Symbolic, Unavailable
from truetile.staging.refusal import Invalid, Unsupported

_TILE_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_SHAPED = (Tensor, Tile)
# The common arguments, which stand only for themselves.
_RESOLVED = frozenset([int, bool, float, str, DataType, Scalar, Tile, Tensor])


@dataclass(frozen=True)
class _BindDynamic:
    """tensor.bind_dynamic, which gives an extent a pl.dynamic name."""

    tensor: Tensor

    def lower(self, c: Context, args: list[Any], named: dict[str, Any]) -> None:
        if len(args) != 2 or named:
            raise Invalid("bind_dynamic takes an axis and a pl.dynamic name")
        axis, dimension = args
        extent = lower_op(c, "dim", [self.tensor, axis], {})
        if isinstance(dimension, DynVar):  # or else the name has its extent already
            c.dimensions[dimension.name] = extent


def _reads_shape(expression: ast.expr) -> bool:
    """Upstream writes the extents from `x.shape` or `x.shape[0]` in place of their names."""
    whole = expression.value if isinstance(expression, ast.Subscript) else expression
    return isinstance(whole, ast.Attribute) and whole.attr == "shape"


class Pl(Language):
    def __init__(self, context: Context) -> None:
        self._c = context

    def call(self, callee: Any, args: list[Any], named: dict[str, Any]) -> Any:
        if name := op_name(callee):
            keywords = {keyword: self._resolved(value) for keyword, value in named.items()}
            return lower_op(self._c, name, self._all_resolved(args), keywords)
        if isinstance(callee, _BindDynamic):
            return callee.lower(self._c, args, named)
        if callee is TileView:  # its valid shape may be known only at run time
            return run_python(lambda: TileView(*args, **named))
        if isinstance(callee, KernelFunction):
            return callee.stage_call(self._c, args, named)
        if (callee is builtins.min or callee is builtins.max) and holds_symbolic(args):
            raise Invalid(
                f"Python's {callee.__name__} cannot take a run-time value",
                f"use pl.{callee.__name__}",
            )
        return NotImplemented

    def _all_resolved(self, values: Iterable[Any]) -> list[Any]:
        return [value if type(value) in _RESOLVED else self._resolved(value) for value in values]

    def _resolved(self, value: Any) -> Any:
        if type(value) in _RESOLVED:
            return value
        if type(value) in (list, tuple):
            return type(value)(self._all_resolved(value))
        if is_tensor(value):
            raise Invalid("a kernel cannot use the host's tensors", "pass this one as an argument")
        value = self.adopt(value)
        if isinstance(value, DynVar):
            raise Invalid(f"no parameter has the dimension {value.name}")
        return value

    def adopt(self, value: Any) -> Any:
        if isinstance(value, PerLane):
            raise Invalid("this value belongs to one vector lane", "pass it to pl.aic_gather")
        if not isinstance(value, DynVar):
            return value
        extent = self._c.dimensions.get(value.name, value)
        if isinstance(extent, Unavailable):
            raise Invalid(f"{value.name} {extent.reason}", "give each extent a name of its own")
        return extent

    def attribute(self, value: Symbolic, name: str) -> Any:
        value = without_layout(value)
        if isinstance(value, Tensor | Tile) and name == "shape":
            return value.shape
        if isinstance(value, Tensor) and name == "bind_dynamic":
            return _BindDynamic(value)
        raise Invalid(f"{describe(value)} has no attribute {name}")

    def operator(self, operator: ast.AST, *operands: Any) -> Any:
        if not isinstance(operands[0], _SHAPED) and not isinstance(operands[-1], _SHAPED):
            return self._c.scalars.operator(operator, *self._all_resolved(operands))
        name = _TILE_OPERATORS.get(type(operator))  # type: ignore[arg-type]
        if name is None:
            raise Unsupported(
                f"the operator {type(operator).__name__} on a tensor or a tile is not implemented",
                "use one of pl's functions",
            )
        left, right = operands
        if not isinstance(left, Tensor | Tile):
            left = lower_op(self._c, "expands", [right, left], {})
        return lower_op(self._c, name, [left, right], {})

    def subscript(self, value: Symbolic, key: Any) -> Any:
        return subscripts.load(self._c, value, key)

    def store_subscript(self, target: Any, key: Any, value: Any) -> Any:
        return subscripts.store(self._c, target, key, self.adopt(value))

    def annotate(self, value: Any, annotation: ast.expr) -> Any:
        """Only a literal and a popped tile take anything from the annotation."""
        if isinstance(value, Popped | Untyped):
            return as_declared(self._c, value, self._c.stager.evaluate(annotation))
        if is_number(value):
            declared = self._c.stager.evaluate(annotation)
            if isinstance(declared, Annotation) and declared.kind == "Scalar" and declared.items:
                return self._c.scalars.written(value, ir_dtype(declared.items[0]))
        return value

    def assigned(self, value: Any, expression: ast.expr) -> Any:
        """A name holds one of the language's scalars, and never a Python number."""
        return value if self._c.is_host or _reads_shape(expression) else self._variable(value)

    def _variable(self, value: Any) -> Any:
        c = self._c
        if type(value) in (list, tuple):
            return type(value)(map(self._variable, value))
        if is_number(value) and not isinstance(value, bool):
            value = c.scalars.written(value, literal_dtype(value))
        if not isinstance(value, Scalar):
            return value
        # The compiler replaces a name by its constant only outside run-time loops and branches.
        is_outermost = c.stager.nesting == (c.core.nesting if c.core else 0)
        return Scalar(
            value.value, value.polynomial, value.is_task, value.is_folded and is_outermost
        )

    def choose(self, condition: Symbolic, if_true: Any, if_false: Any) -> Any:
        holds = self.condition(condition).constant
        if holds is None:
            return super().choose(condition, if_true, if_false)
        return if_true if holds else if_false

    def condition(self, value: Any) -> Value:
        return self._c.scalars.truth(value)

    def stage_for(self, statement: ast.For, iterable: Any) -> None:
        c, stager = self._c, self._c.stager
        stager.at(statement.iter)
        if isinstance(iterable, Range):
            loops.stage_range(c, statement, iterable)
        elif had_jumps(statement):
            raise Unsupported("`break` and `continue` are not implemented in this kind of loop")
        elif isinstance(iterable, While):
            loops.stage_while(c, statement, iterable)
        elif isinstance(iterable, Split):
            stage_lanes(c, statement, iterable)
        elif isinstance(iterable, tasks.Task) and iterable.is_spmd:

            def body() -> None:
                stager.assign(statement.target, c.require_core().block)
                stager.block(statement.body)

            tasks.stage_scope(c, iterable, stager.frame.source.liveness.after[statement], body)
        else:
            raise Invalid(
                "a kernel cannot loop over this",
                "use pl.range, pl.parallel, pl.unroll, pl.pipeline or pl.spmd",
            )

    def stage_with(self, statement: ast.With, item: ast.withitem, manager: Any) -> None:
        stager = self._c.stager
        stager.at(item.context_expr)
        if isinstance(manager, Cluster) and calls_both_sides(self._c, statement.body):
            manager = tasks.Task(1, "", [])
        if isinstance(manager, tasks.Task):
            live = stager.frame.source.liveness.after[statement]
            task = tasks.stage_scope(
                self._c, manager, live, lambda: stager.with_body(statement, item)
            )
            if item.optional_vars:
                stager.assign(item.optional_vars, task)
        elif isinstance(manager, OnChip) and not item.optional_vars:
            stage_on_chip(self._c, lambda: stager.with_body(statement, item))
        elif isinstance(manager, Scope) and not item.optional_vars:
            with tasks.runtime_scope(self._c, manager.is_manual):
                stager.with_body(statement, item)
        elif isinstance(manager, Hint) and not item.optional_vars:
            stager.with_body(statement, item)
        else:
            raise Invalid("a kernel cannot use this in a `with`", "use pl.at, pl.spmd or pl.scope")

    def common_form(self, a: Any, b: Any) -> forms.Form | None:
        return forms.common_form(self._c, a, b)

    def conform(self, value: Any, form: Any) -> Symbolic:
        return forms.conform(self._c, value, form)
