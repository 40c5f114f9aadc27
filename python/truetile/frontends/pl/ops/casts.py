"""Conversions, with the language's default rounding and overflow."""

from typing import Any

from truetile import dtypes
from truetile.frontends.pl.annotations import from_code, ir_dtype
from truetile.frontends.pl.context import Context
from truetile.frontends.pl.scalars import dtype_of, is_number
from truetile.frontends.pl.table import op
from truetile.frontends.pl.values import Scalar, Tile, describe, require_whole_bytes
from truetile.staging.refusal import Invalid

# In the order of their numbers.
_MODES = {
    "none": "even",
    "rint": "even",
    "round": "away",
    "floor": "down",
    "ceil": "up",
    "trunc": "zero",
    "odd": "odd",
}

# The device saturates a cast to an integer, except for these pairs.
_WRAPPING = {
    ("f16", "i8"),
    ("f16", "u8"),
    ("f16", "i16"),
    ("f32", "i16"),
    ("i64", "i32"),
    ("i32", "i16"),
}


@op("cast")
def _cast(c: Context, x: Any, target_type: Any, mode: Any = "round") -> Scalar | Tile:
    to, rounding = ir_dtype(from_code(target_type)), _MODES[c.scalars.choice(mode, list(_MODES))]
    if dtype_of(x) is not None:
        if rounding != _MODES["round"]:
            raise Invalid("the cast of a scalar takes no mode")
        return c.scalars.cast(x, to)
    tile = c.operand(x)
    if tile.dtype == to:
        if tile.is_accumulator:  # its declared dtype may be narrower
            return tile
        raise Invalid(f"this tile already has the dtype {to}", "remove the cast")
    require_whole_bytes(to, tile.shape)
    saturates = to in dtypes.INTEGERS and (tile.dtype, to) not in _WRAPPING
    overflow = "saturate" if saturates else "natural"
    return c.result(tile, c.ir.op("cast", tile.value, to=to, round=rounding, overflow=overflow))


@op("const")
def _const(c: Context, value: Any, dtype: Any) -> Scalar:
    if isinstance(value, Scalar):
        raise Invalid("pl.const needs a number known at compile time")
    if is_number(value):
        return c.scalars.written(value, ir_dtype(dtype))
    raise Invalid(f"pl.const needs a number, not {describe(value)}")
