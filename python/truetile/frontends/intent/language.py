"""The Intent DSL's policies for the staging core."""

import ast
from collections.abc import Hashable
from typing import Any

from truetile.frontends.intent import forms, loops
from truetile.frontends.intent.context import Context
from truetile.frontends.intent.helper import Helper
from truetile.frontends.intent.ops import (  # noqa: F401
    atomics,
    compressed,
    domains,
    elementwise,
    folds,
    memory,
    regions,
)
from truetile.frontends.intent.table import lower_op
from truetile.frontends.intent.values import (
    Data,
    Enumerated,
    Items,
    Memory,
    Ragged,
    Record,
    Region,
    is_literal,
)
from truetile.frontends.intent.vocabulary import DType, Intrinsic
from truetile.kernel import Kernel
from truetile.staging.emitter import Value
from truetile.staging.expressions import run_python
from truetile.staging.language import Language, Symbolic
from truetile.staging.refusal import Invalid


class Intent(Language):
    keeps_names_of_some_paths = False
    drops_dead_branches = False  # a literal takes its dtype from the other branch, dead or not
    misplaced_return = (
        "a return inside a loop, or among too many branches that may return, is not implemented"
    )

    def __init__(self, context: Context) -> None:
        self._c = context

    def call(self, callee: Any, args: list[Any], named: dict[str, Any]) -> Any:
        c = self._c
        if isinstance(callee, Intrinsic):
            return lower_op(c, callee.name, args, named)
        if isinstance(callee, Helper):
            return callee.stage(c, args, named)
        if callee is range and not named:
            return lower_op(c, "domain", [0, *args] if len(args) == 1 else args, {})
        if callee is enumerate and len(args) == 1 and not named:
            return Enumerated(domains.region_of(c, args[0]))
        if callee is slice:
            return run_python(slice, *args, **named)
        if isinstance(callee, Kernel):
            raise Invalid("a kernel cannot launch a kernel", "call both from the host")
        name = getattr(callee, "__name__", None) or c.describe(callee)
        raise Invalid(f"a kernel can call only the ops of I and an @intent.fn, not {name}")

    def adopt(self, value: Any) -> Any:
        return value

    def attribute(self, value: Symbolic, name: str) -> Any:
        if isinstance(value, Data | Memory) and name == "shape":
            self._c.need(isinstance(value, Memory) or not value.is_scalar, "a tensor", value)
            return tuple(map(self._c.scalar, value.shape))
        if isinstance(value, Record) and name in value.names:
            return value.components[value.names.index(name)]
        if isinstance(value, Ragged) and name == "outer":
            return value.outer
        raise Invalid(f"{self._c.describe(value)} has no attribute {name}")

    def operator(self, operator: ast.AST, *operands: Any) -> Any:
        return elementwise.operate(self._c, operator, *operands)

    def choose(self, condition: Symbolic, if_true: Any, if_false: Any) -> Any:
        return self._c.select(condition, if_true, if_false)

    def subscript(self, value: Symbolic, key: Any) -> Any:
        if isinstance(value, Items):
            return run_python(value.__getitem__, self._c.number(key))
        if isinstance(value, Region):
            return domains.subregion(self._c, value, key)
        if isinstance(value, Ragged):
            return domains.group(self._c, value, key)
        return memory.read(self._c, value, key)

    def store_subscript(self, target: Any, key: Any, value: Any) -> Any:
        memory.store(self._c, target, key, value)
        return target

    def annotate(self, value: Any, annotation: ast.expr) -> Any:
        """As upstream, it types a literal, and neither casts nor checks anything else."""
        dtype = self._c.stager.evaluate(annotation)
        is_typed = is_literal(value) and isinstance(dtype, DType)
        return self._c.literal(value, dtype.name) if is_typed else value

    def condition(self, value: Any) -> Value:
        condition = self._c.data(value)
        if not condition.is_scalar or condition.dtype != "bool":
            raise Invalid(
                f"a condition must be a scalar of bool, not {self._c.describe(value)}",
                "" if condition.is_scalar else "choose between tensors with I.select",
            )
        return condition.value

    def stage_for(self, statement: ast.For, iterable: Any) -> None:
        loops.stage_for(self._c, statement, iterable)

    def stage_with(self, statement: ast.With, item: ast.withitem, manager: Any) -> None:
        raise Invalid("the Intent DSL has no `with`")

    def common_form(self, a: Any, b: Any) -> Hashable | None:
        return forms.common_form(a, b)

    def conform(self, value: Any, form: Any) -> Symbolic:
        conformed: Symbolic = forms.conform(self._c, value, form)
        return conformed
