"""The rules that a call must keep, by its op's name without `tile.` or `tensor.`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.values import Tensor, Tile


class Call(NamedTuple):
    """One that has been lowered, so its arguments are of the kinds that the op takes."""

    name: str  # as the kernel spells it
    arguments: Mapping[str, Any]  # those given, by the lowering's names and in its order
    operands: list[Tensor | Tile]  # among those
    result: Any

    @property
    def is_on_tiles(self) -> bool:
        """Whether it is the op's form for the language's tiles, and not that for tensors."""
        return is_explicit(next(iter(self.operands), self.result))


Rule = Callable[[Context, Call], None]
_R = TypeVar("_R", bound=Rule)

RULES: dict[str, list[Rule]] = {}


def rule(names: Iterable[str]) -> Callable[[_R], _R]:
    def register(check: _R) -> _R:
        for name in names:
            RULES.setdefault(name, []).append(check)
        return check

    return register


def check_rules(c: Context, name: str, arguments: Mapping[str, Any], result: Any) -> None:
    if checks := RULES.get(name.removeprefix("tile.").removeprefix("tensor.")):
        operands = [value for value in arguments.values() if isinstance(value, (Tensor, Tile))]
        call = Call(name, arguments, operands, result)
        for check in checks:
            check(c, call)


def is_explicit(value: Any) -> bool:
    return isinstance(value, Tile) and value.is_explicit
