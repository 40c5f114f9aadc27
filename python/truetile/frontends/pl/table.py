"""The table of the language's ops, by their names under `pl`."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import FunctionType
from typing import Any, TypeVar

from truetile.frontends.pl.arguments import fit_call
from truetile.frontends.pl.context import Context
from truetile.frontends.pl.rules import check_rules
from truetile.staging.refusal import Invalid, Unsupported

Lowering = Callable[..., Any]
_L = TypeVar("_L", bound=Lowering)

# A plain name also serves pl.tile.NAME and pl.tensor.NAME, unless one of those has its own row.
OPS: dict[str, Lowering] = {}

_MODULE = "pypto.language"
_LEVELS = ("tile", "tensor")


def op(*names: str) -> Callable[[_L], _L]:
    def register(lowering: _L) -> _L:
        OPS.update(dict.fromkeys(names, lowering))
        return lowering

    return register


def op_name(callee: Any) -> str | None:
    """The name of one of the language's functions, which need not be in the table."""
    is_function = isinstance(callee, FunctionType)
    return _name_in_language(str(callee.__module__), callee.__name__) if is_function else None


@cache
def _name_in_language(module: str, name: str) -> str | None:
    if not f"{module}.".startswith(_MODULE + "."):
        return None
    namespace = module.removeprefix(_MODULE).removeprefix(".")
    return f"{namespace}.{name}".removeprefix(".")


def row_name(name: str) -> str:
    """The row that serves a name, if any does."""
    level, _, plain = name.rpartition(".")
    return plain if name not in OPS and level in _LEVELS else name


def lower_op(context: Context, name: str, args: list[Any], named: dict[str, Any]) -> Any:
    lowering = OPS.get(row_name(name))
    if lowering is None:
        raise Unsupported(f"pl.{name} is not an op that truetile implements")
    fit = fit_call(name, lowering, len(args), *named)
    result = lowering(context, *args, **fit.keywords(named))
    check_rules(context, name, fit.arguments(args, named), result)
    return result


def family(lowering: Lowering, rows: dict[str, tuple[Any, ...]]) -> None:
    """Adds ops that differ only in the first arguments of their lowering."""
    for name, settings in rows.items():
        OPS[name] = partial(lowering, *settings)


def overloads(name: str, *lowerings: Lowering) -> None:
    """Adds an op with several signatures, of which no call can fit two."""

    def lower(context: Context, *args: Any, **named: Any) -> Any:
        for lowering in lowerings[1:]:
            with suppress(Invalid):
                fit_call(name, lowering, len(args), *named)
                break
        else:
            lowering = lowerings[0]
        fit = fit_call(name, lowering, len(args), *named)
        return lowering(context, *args, **fit.keywords(named))

    lower.__module__ = lowerings[0].__module__
    OPS[name] = lower
