"""The table of the language's ops, by their names under `pl`."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.rules import check_rules
from truetile.staging.refusal import Invalid, Unsupported

Lowering = Callable[..., Any]
_L = TypeVar("_L", bound=Lowering)

# A plain name also serves pl.tile.NAME and pl.tensor.NAME, unless one of those has its own row.
OPS: dict[str, Lowering] = {}

_MODULE = "pypto.language"
_LEVELS = ("tile", "tensor")

# Upstream names one parameter differently at each level.
_SYNONYMS = (
    {"x", "input", "tile", "tensor", "src", "data", "array"},
    {"x", "value"},
    {"lhs", "src0", "tile", "tensor", "target"},
    {"rhs", "src1", "row_vec", "col_vec", "scalar"},
    {"target", "dst", "acc", "tensor", "tile"},
    {"offsets", "offset", "indices", "index"},
    {"shape", "shapes"},
    {"tmp", "tmp_tile"},
)


def op(*names: str) -> Callable[[_L], _L]:
    def register(lowering: _L) -> _L:
        OPS.update(dict.fromkeys(names, lowering))
        return lowering

    return register


def op_name(callee: Any) -> str | None:
    """The name of one of the language's functions, which need not be in the table."""
    module = getattr(callee, "__module__", None)
    if not inspect.isfunction(callee) or not f"{module}.".startswith(_MODULE + "."):
        return None
    namespace = str(module).removeprefix(_MODULE).removeprefix(".")
    return f"{namespace}.{callee.__name__}".removeprefix(".")


def row_name(name: str) -> str:
    """The row that serves a name, if any does."""
    level, _, plain = name.rpartition(".")
    return plain if name not in OPS and level in _LEVELS else name


def lower_op(context: Context, name: str, args: list[Any], named: dict[str, Any]) -> Any:
    lowering = OPS.get(row_name(name))
    if lowering is None:
        raise Unsupported(f"pl.{name} is not an op that truetile implements")
    keywords, arguments = _bind(name, lowering, args, named)
    result = lowering(context, *args, **keywords)
    check_rules(context, name, arguments, result)
    return result


def _bind(
    name: str, lowering: Lowering, args: Sequence[Any], named: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The named arguments, and then all of them, under the lowering's own names. Refuses a call
    that does not fit it."""
    signature = _signature(lowering)
    keywords = {_own_keyword(signature, keyword): value for keyword, value in named.items()}
    if len(keywords) < len(named):
        raise Invalid(f"this call of pl.{name} gives one argument under two names")
    try:
        return keywords, signature.bind(None, *args, **keywords).arguments
    except TypeError as error:
        raise Invalid(f"this call of pl.{name} does not fit it: {error}") from None


def family(lowering: Lowering, rows: dict[str, tuple[Any, ...]]) -> None:
    """Adds ops that differ only in the first arguments of their lowering."""
    for name, settings in rows.items():
        OPS[name] = partial(lowering, *settings)


def overloads(name: str, *lowerings: Lowering) -> None:
    """Adds an op with several signatures, of which no call can fit two."""

    def lower(context: Context, *args: Any, **named: Any) -> Any:
        for lowering in lowerings[1:]:
            with suppress(Invalid):
                _bind(name, lowering, args, named)
                break
        else:
            lowering = lowerings[0]
        return lowering(context, *args, **_bind(name, lowering, args, named)[0])

    lower.__module__ = lowerings[0].__module__
    OPS[name] = lower


_signature = cache(inspect.signature)


def _own_keyword(signature: inspect.Signature, keyword: str) -> str:
    if keyword not in signature.parameters:
        for group in _SYNONYMS:
            if keyword in group and (own := group & signature.parameters.keys()):
                return min(own)
    return keyword
