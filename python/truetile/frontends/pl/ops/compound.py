"""Elementwise ops that take several steps."""

from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.ops.elementwise import binary, paired
from truetile.frontends.pl.table import family, op
from truetile.frontends.pl.values import Tile, describe, indices, show
from truetile.staging.refusal import Invalid, Unsupported


def _twice(name: str, c: Context, lhs: Any, rhs: Any, rhs2: Any) -> Any:
    return binary(name, c, binary(name, c, c.tile(lhs), rhs), rhs2)


family(_twice, {"addc": ("add",), "addsc": ("add",), "subc": ("sub",), "subsc": ("sub",)})


def _partial(name: str, c: Context, lhs: Any, rhs: Any) -> Tile:
    """Where only the left is valid, it is copied."""
    a, b = c.operand(lhs), c.operand(rhs)
    if a.value.type != b.value.type:
        raise Invalid(f"{describe(a)} and {describe(b)} must have one shape and dtype")
    both = [c.scalars.minimum(*counts) for counts in zip(a.valid, b.valid, strict=True)]
    if any(
        isinstance(own, int) and isinstance(other, int) and own < other
        for own, other in zip(a.valid, b.valid, strict=True)
    ):
        raise Unsupported(
            f"the result takes the left's valid shape {show(a.valid)}, and the right's is "
            f"{show(b.valid)}; what a device does then is not defined",
            "put the operand with the larger valid shape first",
        )
    combined = c.ir.op(name, a.value, b.value)
    return c.result(a, c.ir.op("insert", a.value, combined, [0] * len(both), indices(both)))


family(_partial, {f"part_{name}": (name,) for name in ("add", "mul", "max", "min")})


@op("lrelu", "prelu")
def _leaky_relu(c: Context, x: Any, slope: Any, tmp: Any = None) -> Tile:
    tile, slopes = paired(c, x, slope)
    zeros = c.splat(0, tile.dtype, tile.shape)
    is_positive = c.ir.op("compare", tile.value, zeros, **{"is": "gt"})
    scaled = c.ir.op("mul", tile.value, slopes)
    return c.result(tile, c.ir.op("select", is_positive, tile.value, scaled))
