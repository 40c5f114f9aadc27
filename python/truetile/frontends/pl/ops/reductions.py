"""Reductions along rows and columns. They cover the valid elements only."""

from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.table import family
from truetile.frontends.pl.values import Tile, describe, indices
from truetile.staging.refusal import Invalid


def _reduce(ir_name: str, by: str, axis: int, c: Context, x: Any, tmp: Any = None) -> Tile:
    tile = c.operand(x)
    if len(tile.shape) < -axis:
        raise Invalid(f"{describe(tile)} has no such axis to reduce")
    count = indices(tile.valid)[axis]
    value = c.ir.op(ir_name, tile.value, count, by=by, axis=len(tile.shape) + axis)
    if ir_name == "arg_reduce":
        value = c.ir.op("cast", value, to="i32")
    valid = list(tile.valid)
    valid[axis] = 1
    if isinstance(count, int) and count > 0:
        return c.result(tile, value, valid)
    # An empty line has no undefined element to pass on.
    return c.cropped(tile, value, valid)


for _prefix, _axis in (("row", -1), ("col", -2)):
    family(
        _reduce,
        {
            f"{_prefix}_sum": ("reduce", "sum", _axis),
            f"{_prefix}_prod": ("reduce", "product", _axis),
            f"{_prefix}_max": ("reduce", "max", _axis),
            f"{_prefix}_min": ("reduce", "min", _axis),
            f"{_prefix}_argmax": ("arg_reduce", "max", _axis),
            f"{_prefix}_argmin": ("arg_reduce", "min", _axis),
        },
    )
