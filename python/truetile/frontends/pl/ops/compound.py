"""Elementwise ops that take several steps, or that choose between operands."""

from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.ops.elementwise import binary, paired
from truetile.frontends.pl.table import family, op, overloads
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


@op("sel")
def _select(c: Context, mask: Any, lhs: Any, rhs: Any, tmp: Any = None) -> Tile:
    condition = c.tile(mask)
    if condition.dtype != "bool":
        raise Unsupported(
            "a mask that did not come from pl.cmp: its encoding depends on the target"
        )
    a, b = paired(c, lhs, rhs)
    return c.cropped(a, c.ir.op("select", condition.value, a.value, b), a.valid)


def _select_by_mask(c: Context, mask: Any, src: Any, tmp: Any, scalar: Any) -> Tile:
    return _select(c, mask, src, c.scalars.element(scalar, c.shaped(src).dtype))


def _select_by_mode(c: Context, lhs: Any, rhs: Any, select_mode: Any) -> Tile:
    """Modes other than 1 and 0 are not documented, so they give undefined elements."""
    a, b = paired(c, lhs, rhs)
    mode, value = c.scalars.of(select_mode), c.ir.undefined(a.value.type)
    for number, choice in ((1, a.value), (0, b)):
        wanted = c.scalars.literal(number, mode.dtype)
        holds = c.ir.op("compare", mode.value, wanted.value, **{"is": "eq"})
        value = c.ir.op("select", c.ir.op("broadcast", holds, shape=a.shape), choice, value)
    return c.cropped(a, value, a.valid)


overloads("sels", _select_by_mask, _select_by_mode)
