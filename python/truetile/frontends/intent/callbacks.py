"""Stages the author's functions as the regions of a structured op."""

from collections.abc import Callable, Sequence
from typing import Any

from truetile.frontends.intent import forms
from truetile.frontends.intent.context import Context
from truetile.frontends.intent.helper import Helper
from truetile.frontends.intent.ops.elementwise import BINARY
from truetile.frontends.intent.values import Data, Memory, layout, leaves, map_leaves
from truetile.frontends.intent.vocabulary import Intrinsic
from truetile.staging.emitter import Type, Value
from truetile.staging.refusal import Invalid


def components(value: Any) -> list[Data]:
    return [leaf for _, leaf in leaves(value)]


def flatten(value: Any) -> list[Value]:
    return [leaf.value for leaf in components(value)]


def read_views(c: Context, value: Any) -> Any:
    return map_leaves(lambda x: c.data(x) if isinstance(x, Memory) else x, value)


def unflatten(c: Context, like: Any, values: Sequence[Value]) -> Any:
    """New values in the layout and shapes of others. Each takes the name of its field."""
    for (name, _), value in zip(leaves(like), values, strict=True):
        c.ir.name(value, name)
    rest = iter(values)
    return map_leaves(lambda leaf: Data(next(rest), leaf.shape), like)


class Callback:
    """One region, while it is staged and afterwards."""

    def __init__(self, c: Context) -> None:
        self._c = c
        self.region = c.ir.new_region()
        self.arguments: list[Any] = []
        self.result: Any = None

    def take(self, *likes: Any) -> "Callback":
        """Adds arguments that have the types of these values."""
        for like in likes:
            values = [self.argument(value.type) for value in flatten(like)]
            self.arguments.append(unflatten(self._c, like, values))
        return self

    def argument(self, type_: Type) -> Value:
        return self._c.ir.argument(self.region, type_)

    def stage(
        self,
        function: Any,
        captures: Any = (),
        like: Any = None,
        role: str = "",
        spreads: bool = False,
    ) -> "Callback":
        """With `like`, the function must give values of those types; or, if it `spreads`, values
        that broadcast to them."""
        c = self._c
        captures = list(captures) if isinstance(captures, tuple | list) else [captures]
        was_in_callback, c.in_callback = c.in_callback, True
        with c.ir.inside(self.region):
            result = _callable(c, function)([*self.arguments, *captures])
            if spreads:
                wanted = iter(components(like))
                result = map_leaves(lambda x: _spread(c, x, next(wanted)), result)
            if like is not None:
                form = forms.common_form(result, like)
                if form is None:
                    raise Invalid(
                        f"{role} gives {c.describe(result)}, where {c.describe(like)} is needed"
                    )
                result = forms.conform(c, result, form)
            self.result = map_leaves(c.data, result)
            c.ir.set_yields(self.region, flatten(self.result))
        c.in_callback = was_in_callback
        return self

    def single_ops(self) -> list[str | None]:
        """Of a combine: for each component, the op if it is only that of the two sides."""
        sides = zip(*map(flatten, self.arguments), strict=True)
        makers = (self._c.made_by.get(value, (None, None)) for value in flatten(self.result))
        pairs = zip(makers, sides, strict=True)
        return [name if operands == frozenset(both) else None for (name, operands), both in pairs]


def _spread(c: Context, value: Any, like: Data) -> Data:
    return c.broadcast(c.data(value, like.dtype), like.shape)


def _callable(c: Context, function: Any) -> Callable[[list[Any]], Any]:
    if isinstance(function, Helper):
        return lambda arguments: function.stage(c, arguments)
    c.need(isinstance(function, Intrinsic) and function.name in BINARY, "an @intent.fn", function)

    def each_component(arguments: list[Any]) -> Any:
        if len(arguments) != 2:
            raise Invalid(f"{function} takes two values, and is given {len(arguments)}")
        if layout(arguments[0]) != layout(arguments[1]):
            raise Invalid(f"{function} cannot pair the parts of {c.describe(arguments)}")
        others = iter(components(arguments[1]))
        return map_leaves(lambda x: c.binary(BINARY[function.name], x, next(others)), arguments[0])

    return each_component


def single_op(c: Context, combine: Any, like: Data) -> str | None:
    return Callback(c).take(like, like).stage(combine, (), like, "combine").single_ops()[0]
