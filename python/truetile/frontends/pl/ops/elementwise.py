"""Elementwise ops, with their scalar, row and column forms."""

from typing import Any

import numpy as np

from truetile import dtypes
from truetile.frontends.pl.context import Context
from truetile.frontends.pl.scalars import dtype_of
from truetile.frontends.pl.table import family, op
from truetile.frontends.pl.values import BLOCK_BYTES, Scalar, Tensor, Tile, describe, same_category
from truetile.staging.emitter import Value
from truetile.staging.refusal import Invalid, Unsupported

PREDICATES = ("eq", "ne", "lt", "le", "gt", "ge")  # in the order of their numbers


def paired(c: Context, lhs: Any, rhs: Any) -> tuple[Tile, Value]:
    """Both in one shape. The result takes the valid shape of the left."""
    a = c.operand(lhs)
    if dtype_of(rhs) is not None:
        number = rhs.value.constant if isinstance(rhs, Scalar) else None
        if number is not None and number % 1 == 0 and not same_category(rhs.dtype, a.dtype):
            rhs = int(number)  # a whole constant is the same however a device converts it
        if isinstance(rhs, float) and a.dtype not in dtypes.FLOATS:
            raise Unsupported(f"a float literal meets {describe(a)}", "cast the tile to a float")
        if isinstance(rhs, Scalar) and rhs.dtype in dtypes.INTEGERS and a.dtype in dtypes.FLOATS:
            rhs = c.scalars.cast(rhs, a.dtype)
        return a, c.splat(rhs, a.dtype, a.shape)
    b = c.tile(rhs)
    if a.dtype != b.dtype:
        raise Invalid(f"{describe(a)} meets {describe(b)}", "convert one with pl.cast")
    if a.shape == b.shape:
        return a, b.value
    try:
        shape = np.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        raise Invalid(f"the shapes of {describe(a)} and {describe(b)} do not match") from None
    if shape != a.shape:
        # Along an axis where the left repeats, the right has the say.
        b = c.operand(b)
        valid = [
            a.valid[axis]
            if -axis <= len(a.shape) and a.shape[axis] == shape[axis]
            else b.valid[axis]
            for axis in range(-len(shape), 0)
        ]
        a = c.cropped(a, c.broadcast(a.value, shape), valid)
    return a, c.broadcast(b.value, shape)


def binary(
    name: str, c: Context, lhs: Any, rhs: Any, tmp: Any = None, high_precision: Any = False
) -> Any:
    if dtype_of(lhs) is not None and dtype_of(rhs) is not None:
        return c.scalars.binary(name, lhs, rhs)
    a, b = paired(c, lhs, rhs)
    if name == "div" and a.dtype in dtypes.INTEGERS:
        name = "div.trunc"
    return c.result(a, c.ir.op(name, a.value, b))


_BINARY = {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "div": "div",
    "maximum": "max",
    "minimum": "min",
    "fmod": "rem.trunc",
    "rem": "rem.floor",
    "and_": "and",
    "or_": "or",
    "xor": "xor",
    "shl": "shl",
    "shr": "shr",
}
family(binary, {name: (ir_name,) for name, ir_name in _BINARY.items()})
family(binary, {name.rstrip("_") + "s": (ir_name,) for name, ir_name in _BINARY.items()})


def _extreme_of_scalars(name: str, c: Context, lhs: Any, rhs: Any) -> Scalar:
    return c.scalars.binary(name, lhs, rhs)


family(_extreme_of_scalars, {"max": ("max",), "min": ("min",)})


def unary(name: str, c: Context, x: Any, tmp: Any = None, high_precision: Any = False) -> Tile:
    tile = c.operand(x)
    return c.result(tile, c.ir.op(name, tile.value))


family(
    unary, {name: (name,) for name in ("neg", "abs", "exp", "log", "sqrt", "rsqrt", "sin", "cos")}
)
family(unary, {"not_": ("not",)})


@op("recip")
def _recip(c: Context, x: Any, high_precision: Any = False) -> Tile:
    tile = c.operand(x)
    return c.result(tile, c.ir.op("div", c.splat(1, tile.dtype, tile.shape), tile.value))


@op("relu")
def _relu(c: Context, x: Any) -> Any:
    return binary("max", c, c.tile(x), 0)


def _repeated(axis: int, c: Context, target: Tile, vector: Any) -> Tile:
    """A column vector repeated along the rows (axis -1), or a row vector down the columns (-2)."""
    tile = c.tile(vector)
    shape, value = tile.shape, tile.value
    if axis == -1 and len(target.shape) >= 2 and shape == (1, target.shape[-2]):
        shape = shape[::-1]  # the same elements in memory, which is all that the device sees
        value = c.reshaped(value, shape)
    if len(target.shape) < 2 or not shape or (len(shape) >= -axis and shape[axis] != 1):
        wanted = "[rows, 1]" if axis == -1 else "[1, columns]"
        raise Invalid(f"a {wanted} vector is needed for {describe(target)}, not {describe(tile)}")
    return c.result(target, c.broadcast(value, target.shape), target.shape)


def _is_packed(target: Tile, vector: Tensor | Tile) -> bool:
    """Whether the vector has a whole block for each row, in place of one element."""
    block = (*target.shape[:1], 8 * BLOCK_BYTES // dtypes.BITS[vector.dtype])
    return target.is_explicit and len(target.shape) == 2 and vector.shape == block


def _blocks_repeated(c: Context, target: Tile, blocks: Tile) -> Tile:
    (rows, columns), width = target.shape, blocks.shape[1]
    count = -(-columns // width)
    copies = c.broadcast(c.reshaped(blocks.value, (rows, 1, width)), (rows, count, width))
    joined = c.reshaped(copies, (rows, count * width))
    value = c.ir.op("extract", joined, [0, 0], target.shape, shape=target.shape)
    return c.result(target, value, target.shape)


def _expand(axis: int, c: Context, lhs: Any, rhs: Any) -> Tile:
    target = c.shaped(lhs)
    if not isinstance(target, Tile):  # only its shape is used, so nothing is read
        c.require_core()
        blank = c.ir.op("undef", dtype=target.dtype, shape=c.scalars.static_shape(target.shape))
        target = Tile(blank, target.valid)
    return c.cropped(target, _repeated(axis, c, target, rhs).value, target.valid)


def _expand_binary(axis: int, name: str, c: Context, lhs: Any, rhs: Any, tmp: Any = None) -> Any:
    tile = c.tile(lhs)
    if (axis, name) == (-1, "add") and _is_packed(tile, c.shaped(rhs)):
        return binary(name, c, tile, _blocks_repeated(c, tile, c.tile(rhs)))
    if name == "expdif":
        return unary("exp", c, binary("sub", c, tile, _repeated(axis, c, tile, rhs)))
    return binary(name, c, tile, _repeated(axis, c, tile, rhs))


for _prefix, _axis in (("row_expand", -1), ("col_expand", -2)):
    family(_expand, {_prefix: (_axis,)})
    family(
        _expand_binary,
        {
            f"{_prefix}_{name}": (_axis, name)
            for name in ("add", "sub", "mul", "div", "max", "min", "expdif")
        },
    )


@op("expands")
def _expands(c: Context, target: Any, rhs: Any) -> Tile:
    tile = c.tile(target)
    return c.cropped(tile, c.splat(rhs, tile.dtype, tile.shape), tile.valid)
