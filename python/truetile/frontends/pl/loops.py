"""Lowers the `for` statements that are loops."""

import ast
from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.ops.constructs import Range, While
from truetile.frontends.pl.rules.loops import check_loop, has_more_trips
from truetile.frontends.pl.table import op_name
from truetile.frontends.pl.values import Scalar, indices
from truetile.staging.emitter import Value
from truetile.staging.jumps import had_jumps
from truetile.staging.language import Unavailable
from truetile.staging.liveness import Names
from truetile.staging.refusal import Invalid


def _call_of(c: Context, name: str, statement: ast.stmt) -> ast.Call | None:
    """The call that is the statement's whole value, if it is of this op."""
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Call) and op_name(c.stager.evaluate(value.func)) == name:
        return value
    return None


class _Carries:
    """The explicit form: `init_values` names the carried values, and `pl.yield_` sets them."""

    def __init__(
        self, c: Context, statement: ast.For, target: ast.expr, initial: tuple[Any, ...]
    ) -> None:
        self._c, self._target, self._last = c, target, statement.body[-1]
        items = target.elts if isinstance(target, ast.Tuple) else [target]
        self._ordered = [item.id for item in items if isinstance(item, ast.Name)]
        c.stager.at(target)
        if len(self._ordered) != len(initial):
            raise Invalid(f"{len(initial)} names are needed here, one for each of init_values")
        self.names: Names = frozenset(self._ordered)
        self._bind(initial)

    def _bind(self, values: Any) -> None:
        for name, value in zip(self._ordered, values, strict=True):
            self._c.stager.bind(name, value)

    def stage_body(self, body: list[ast.stmt]) -> None:
        stager = self._c.stager
        stager.block(body[:-1])
        call = _call_of(self._c, "yield_", self._last)
        values = [stager.evaluate(arg) for arg in call.args] if call else []
        stager.at(self._last)
        if len(values) != len(self._ordered):
            raise Invalid(f"this loop must end with a pl.yield_ of {len(self._ordered)} values")
        self._bind(values)

    def bind_results(self) -> None:
        stager = self._c.stager
        lost = Unavailable("is yielded with another type or shape than it has in init_values")
        values = tuple(stager.frame.names.get(name, lost) for name in self._ordered)
        if isinstance(self._last, ast.Assign | ast.AnnAssign):
            target = (
                self._last.targets[0] if isinstance(self._last, ast.Assign) else self._last.target
            )
            stager.assign(
                target, values[0] if len(values) == 1 and isinstance(target, ast.Name) else values
            )


def _is_copied(c: Context, loop: Range) -> bool:
    """Whether the compiler unrolls it unasked: a loop of one trip, or a short pipeline."""
    if c.is_host or not has_more_trips(loop, 0):
        return False
    return not has_more_trips(loop, 2 * loop.stages - 1 if c.core else 1)


def stage_range(c: Context, statement: ast.For, loop: Range) -> None:
    stager = c.stager
    check_loop(c, statement, loop)
    is_copied = _is_copied(c, loop)
    is_plain = loop.init_values is None and not had_jumps(statement)
    if loop.kind == "unroll" or (is_copied and is_plain and not has_more_trips(loop, 1)):
        start, stop, step = c.scalars.static_shape(loop.bounds)
        if step == 0:
            raise Invalid("this loop's step is 0")
        stager.reserve(-((start - stop) // step) * len(statement.body))
        for number in range(start, stop, step):
            stager.assign(statement.target, Scalar(c.scalars.of(number).value, is_folded=True))
            stager.block(statement.body)
        return

    counter, carries = statement.target, None
    if loop.init_values is not None:
        if not isinstance(counter, ast.Tuple) or len(counter.elts) != 2:
            raise Invalid("with init_values, a loop binds `index, (values, ...)`")
        counter, carried = counter.elts
        carries = _Carries(c, statement, carried, loop.init_values)

    def body(index: Value) -> None:
        if c.world and all(isinstance(bound, int) for bound in loop.bounds) and loop.bounds[2]:
            c.world.trips[index] = range(*c.scalars.static_shape(loop.bounds))
        stager.assign(counter, Scalar(index, is_folded=is_copied))
        stager.nesting -= is_copied
        (carries.stage_body if carries else stager.block)(statement.body)
        stager.nesting += is_copied

    may_be_empty = not has_more_trips(loop, 0)
    stager.guards += may_be_empty
    stager.loops.stage_for(
        statement,
        indices(loop.bounds),
        body,
        parallel=loop.kind == "parallel",
        also_carried=carries.names if carries else frozenset(),
    )
    stager.guards -= may_be_empty
    if carries:
        carries.bind_results()


def stage_while(c: Context, statement: ast.For, loop: While) -> None:
    test = _call_of(c, "cond", statement.body[0])
    if test is None or len(test.args) != 1:
        c.stager.at(statement.body[0])
        raise Invalid("a pl.while_ loop must start with pl.cond(condition)")
    carries = _Carries(c, statement, statement.target, loop.init_values)
    c.stager.loops.stage_while(
        statement, test.args[0], lambda: carries.stage_body(statement.body[1:]), carries.names
    )
    carries.bind_results()
