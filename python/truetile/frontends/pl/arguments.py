"""Matches the arguments in a call of an op to the parameters of its lowering."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from truetile.staging.refusal import Invalid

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

_signature = cache(inspect.signature)


class Fit(NamedTuple):
    """How every call with some number of arguments and some keywords fits a lowering."""

    renamed: Mapping[str, str]  # the lowering's own name for each keyword
    # For each parameter that is given one argument, in order: that one's position or its keyword.
    sources: Mapping[str, int | str]

    def keywords(self, named: dict[str, Any]) -> dict[str, Any]:
        return {self.renamed[key]: value for key, value in named.items()} if named else named

    def arguments(self, args: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        return {
            parameter: args[source] if isinstance(source, int) else named[source]
            for parameter, source in self.sources.items()
        }


@lru_cache(maxsize=2**12)
def fit_call(name: str, lowering: Callable[..., Any], count: int, *keywords: str) -> Fit:
    """Refuses a call that does not fit. `count` leaves out the context and the named arguments."""
    signature = _signature(lowering)
    renamed = {keyword: _own_keyword(signature, keyword) for keyword in keywords}
    given = {own: keyword for keyword, own in renamed.items()}
    if len(given) < len(keywords):
        raise Invalid(f"this call of pl.{name} gives one argument under two names")
    try:
        bound = signature.bind(None, *range(count), **given).arguments
    except TypeError as error:
        raise Invalid(f"this call of pl.{name} does not fit it: {error}") from None
    return Fit(
        renamed, {own: source for own, source in bound.items() if isinstance(source, int | str)}
    )


def _own_keyword(signature: inspect.Signature, keyword: str) -> str:
    if keyword not in signature.parameters:
        for group in _SYNONYMS:
            if keyword in group and (own := group & signature.parameters.keys()):
                return min(own)
    return keyword
