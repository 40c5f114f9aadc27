"""Ops that change a shape or a valid shape."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, prod
from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.enums import PadValue, TileLayout, member_name
from truetile.frontends.pl.scales import (
    MEMORIES,
    SCALE_DTYPE,
    move_scales,
    scale_tile,
    without_layout,
)
from truetile.frontends.pl.table import op
from truetile.frontends.pl.values import (
    Extent,
    Extents,
    Scalar,
    Scales,
    Tensor,
    Tile,
    describe,
    indices,
    show,
)
from truetile.staging.refusal import Invalid


def _axis(c: Context, axis: Any, rank: int) -> int:
    number = c.scalars.static(axis)
    if not -rank <= number < rank:
        raise Invalid(f"there is no axis {number} in a shape of rank {rank}")
    return number % rank


@op("dim")
def _dim(c: Context, x: Any, axis: Any) -> Scalar:
    shape = c.shaped(without_layout(x)).shape
    return c.scalars.of(shape[_axis(c, axis, len(shape))])


def _valid_after_reshape(source: Tensor | Tile, shape: Extents) -> Extents:
    """The box in the new shape that holds the same elements."""
    old, valid = source.shape, source.valid
    if valid == old:
        return shape
    if 0 in valid:
        return (0,) * len(shape)
    kept = [
        (extent, count)
        for extent, count in zip(old, valid, strict=True)
        if (extent, count) != (1, 1)
    ]
    if [extent for extent, _ in kept if extent != 1] == [extent for extent in shape if extent != 1]:
        counts = [count for extent, count in kept if extent != 1]
        units = [count for extent, count in kept if extent == 1]
        if len(units) <= shape.count(1):
            return tuple(counts.pop(0) if e != 1 else units.pop(0) if units else 1 for e in shape)

    # Otherwise the valid elements must be the first ones in row-major order.
    free = next((axis for axis, count in enumerate(valid) if count != 1), len(valid) - 1)
    sizes = [extent for extent in (*old[free + 1 :], *shape) if isinstance(extent, int)]
    if valid[free + 1 :] == old[free + 1 :] and len(sizes) == len(old[free + 1 :]) + len(shape):
        step, new = prod(sizes[: -len(shape)]), sizes[-len(shape) :]
        count = valid[free]
        for axis, extent in enumerate(new):
            unit = prod(new[axis + 1 :])
            if (
                isinstance(count, int)
                and count * step % unit == 0
                and count * step <= extent * unit
            ):
                return (1,) * axis + (count * step // unit, *new[axis + 1 :])
            if unit == step and extent == old[free]:
                return (1,) * axis + (count, *new[axis + 1 :])
    raise Invalid(
        f"the valid shape {show(valid)} of {describe(source)} is not a box in {show(shape)}",
        "reshape first, and narrow the valid shape afterwards",
    )


def with_shape(c: Context, tile: Tile, shape: tuple[int, ...]) -> Tile:
    if prod(shape) != prod(tile.shape):
        raise Invalid(f"{describe(tile)} does not have the number of elements of {show(shape)}")
    return replace(
        tile, value=c.reshaped(tile.value, shape), valid=_valid_after_reshape(tile, shape)
    )


def with_rank(c: Context, tile: Tile, rank: int) -> Tile:
    """Adds or drops leading axes of extent 1."""
    extra = len(tile.shape) - rank
    if any(extent != 1 for extent in tile.shape[: max(extra, 0)]):
        raise Invalid(f"{describe(tile)} does not fit a place of rank {rank}")
    return with_shape(c, tile, tile.shape[extra:] if extra >= 0 else (1,) * -extra + tile.shape)


def view_as(c: Context, tensor: Tensor, shape: Extents) -> Tensor:
    view, peers = c.ir.op("view.reshape", tensor.view, indices(shape)), tensor.peers
    if peers:
        everywhere = c.ir.op("view.reshape", peers.view, [peers.count, *indices(shape)])
        peers = replace(peers, view=everywhere)
    valid = _valid_after_reshape(tensor, shape)
    return Tensor(view, shape, valid, peers, tensor.is_strided, tensor.place)


@op("reshape")
def _reshape(c: Context, x: Any, shape: Any) -> Tensor | Tile:
    source = c.shaped(x)
    if isinstance(source, Tensor) and not c.core:
        return view_as(c, source, c.scalars.extents(shape))
    return with_shape(c, c.tile(source), c.scalars.static_shape(shape))


def _permuted(extents: Sequence[Extent], order: Sequence[int]) -> Extents:
    return tuple(extents[axis] for axis in order)


def transposed_view(c: Context, tensor: Tensor, order: tuple[int, ...]) -> Tensor:
    view = c.ir.op("view.transpose", tensor.view, order=order)
    shape, valid = _permuted(tensor.shape, order), _permuted(tensor.valid, order)
    return Tensor(view, shape, valid, is_strided=True)


@op("transpose")
def transpose(c: Context, x: Any, axis1: Any, axis2: Any, tmp: Any = None) -> Tensor | Tile:
    source = c.shaped(x)
    order = list(range(len(source.shape)))
    first, second = _axis(c, axis1, len(order)), _axis(c, axis2, len(order))
    order[first], order[second] = second, first
    if isinstance(source, Tensor) and not c.core:
        return transposed_view(c, source, tuple(order))
    tile = c.operand(source)
    value = c.ir.op("transpose", tile.value, order=tuple(order))
    return c.result(tile, value, _permuted(tile.valid, order))


@op("tile.transpose_view")
def _transpose_view(c: Context, x: Any) -> Tensor | Tile:
    return replace(transpose(c, c.tile(x), -2, -1), is_strided=True)


@op("concat")
def _concat(c: Context, lhs: Any, rhs: Any) -> Tile:
    a, b = c.operand(lhs), c.operand(rhs)
    last = len(a.shape) - 1
    value = c.ir.op("concat", [a.value, b.value], axis=last)
    return c.result(a, value, (*a.valid[:last], value.type.shape[last]))


@op("set_validshape")
def _set_validshape(c: Context, x: Any, valid_rows: Any, valid_cols: Any) -> Tensor | Tile | Scales:
    if isinstance(x, Scales):
        return replace(
            x, data=c.tile(_set_validshape(c, scale_tile(x, x.layout), valid_rows, valid_cols))
        )
    source = c.tile(x) if c.core else c.shaped(x)
    if len(source.shape) != 2:
        raise Invalid(f"a valid shape is set on rank 2, not on {describe(source)}")
    valid = c.scalars.box([valid_rows, valid_cols], source.shape)
    if isinstance(x, Tensor):
        c.warn_if_dropped()
    if isinstance(source, Tensor):
        return replace(source, valid=valid)
    narrowed = replace(source, valid=valid, has_live_tail=valid != source.shape)
    if not source.may_be_tensor:  # a device changes the tile itself
        c.stager.frame.names.update(dict.fromkeys(c.names_of(source), narrowed))
    return narrowed


def _pad_number(pad_value: Any) -> float:
    numbers = {"zero": 0.0, "max": inf, "min": -inf}
    number = (
        pad_value
        if isinstance(pad_value, int | float)
        else numbers.get(member_name(pad_value, PadValue))
    )
    if number not in numbers.values():
        raise Invalid(f"padding is zero, max or min, not {describe(pad_value)}")
    return float(number or 0)


@op("fillpad_expand")
def _fillpad_expand(c: Context, x: Any, shape: Any, pad_value: Any = PadValue.zero) -> Tile:
    tile, capacity = c.tile(x), c.scalars.static_shape(shape)
    if len(capacity) != len(tile.shape) or any(map(int.__lt__, capacity, tile.shape)):
        raise Invalid(f"the shape {show(capacity)} does not hold {describe(tile)}")
    # Saturation turns an infinity into an integer dtype's limit.
    is_finite = tile.dtype[0] in "iu" or tile.dtype in ("f8e4m3fn", SCALE_DTYPE)
    overflow = "saturate" if is_finite else "natural"
    number = c.ir.constant("f32", _pad_number(pad_value))
    fill = c.ir.op("cast", number, to=tile.dtype, overflow=overflow)
    padded = c.padded(tile, c.ir.op("broadcast", fill, shape=capacity))
    if _pad_number(pad_value) == 0:
        c.zero_padded[padded] = tile.valid
    return c.result(tile, padded, capacity)


@op("fillpad")
def _fillpad(c: Context, x: Any, pad_value: Any = PadValue.zero) -> Tile:
    tile = c.tile(x)
    return _fillpad_expand(c, tile, tile.shape, pad_value)


@op("fillpad_inplace")
def _fillpad_inplace(c: Context, x: Any, pad_value: Any = PadValue.zero) -> Tile:
    """The operand's name keeps its valid shape, and its tail holds the padding."""
    tile = c.tile(x)
    updated = c.update_in_place(tile, _fillpad(c, tile, pad_value).value)
    return replace(updated, valid=tile.shape, has_live_tail=False)


@op("move")
def _move(
    c: Context, x: Any, target_memory: Any, blayout: Any = None, slayout: Any = None
) -> Tile | Scales:
    memory = getattr(target_memory, "name", "")
    if isinstance(x, Scales) or memory in MEMORIES:
        return move_scales(c, x, memory)
    tile = c.operand(x)
    is_strided = blayout is not None and member_name(blayout, TileLayout) != "row_major"
    return replace(
        c.result(tile, tile.value), is_accumulator=tile.is_accumulator, is_strided=is_strided
    )
