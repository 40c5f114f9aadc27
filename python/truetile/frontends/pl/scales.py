"""The scales of MX operands: how they lie in global memory, and how they reach the matrix unit.

A matrix of scales is stored in blocks of 16 lines by 2 groups, where a line is a row of the left
operand or a column of the right one. The blocks of the same lines are next to each other.
"""

from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.values import Extents, Scales, Tensor, Tile, describe, indices, show
from truetile.staging.refusal import Invalid

LEFT, RIGHT = "MX_A_ZZ", "MX_B_NN"
MEMORIES = {"LeftScale": LEFT, "RightScale": RIGHT}
SCALE_DTYPE = "f8e8m0fnu"

_BLOCK = (16, 2)


def without_layout(value: Any) -> Any:
    return value.data if isinstance(value, Scales) else value


def with_layout(name: str, value: Any, layout: str) -> Scales:
    """The argument of a parameter that is declared with an MX layout."""
    if isinstance(value, Scales) and value.layout == layout:
        return value
    if not isinstance(value, Tensor):
        raise Invalid(f"{name} takes a tensor in the layout {layout}, not {describe(value)}")
    return Scales(value, layout)


def _lines_first(layout: str, pair: Extents) -> Extents:
    return pair if layout == LEFT else pair[::-1]


def _in_blocks(c: Context, layout: str, pair: Extents, what: str) -> Extents:
    sized = list(zip(_lines_first(layout, pair), _BLOCK, strict=True))
    if any(isinstance(count, int) and count % size for count, size in sized):
        raise Invalid(
            f"{layout} has blocks of {show(_lines_first(layout, _BLOCK))} scales, and {what} is "
            f"{show(pair)}"
        )
    return tuple(c.scalars.extent(c.scalars.binary("div.trunc", *each)) for each in sized)


def scale_window(c: Context, layout: str, part: Tile, offsets: Any) -> Scales:
    """A device moves whole blocks, so a run-time offset within one gives undefined scales."""
    starts, value = c.scalars.extents(offsets, 2), c.padded(part)
    _in_blocks(c, layout, starts, "the window's offset")
    _in_blocks(c, layout, part.shape, "the window's shape")
    for start, size in zip(_lines_first(layout, starts), _BLOCK, strict=True):
        if not isinstance(start, int):
            is_off = c.scalars.truth(c.scalars.binary("rem.trunc", start, size))
            condition = c.ir.op("broadcast", is_off, shape=value.type.shape)
            value = c.ir.op("select", condition, c.ir.undefined(value.type), value)
    return Scales(c.result(part, value), layout)


def load_scales(
    c: Context, source: Scales, offsets: Any, shape: Any, valid_shape: Any, memory: Any
) -> Scales:
    """A window of the matrix that the blocks stand for."""
    tensor, layout = c.tensor(source.data), source.layout
    if len(tensor.shape) != 2 or tensor.dtype not in (SCALE_DTYPE, "u8"):
        raise Invalid(f"{layout} is for a matrix of FP8E8M0 or UINT8, not {describe(tensor)}")
    if getattr(memory, "name", None) != "Mat":
        raise Invalid("MX scales are loaded only into Mat", "pass target_memory=pl.Mem.Mat")
    c.require_dense(tensor)
    starts = c.scalars.extents(offsets, 2)
    capacity = c.scalars.static_shape(c.scalars.extents(shape, 2))
    valid = capacity if valid_shape in (None, []) else c.scalars.box(valid_shape, capacity)
    whole = (*_in_blocks(c, layout, tensor.shape, "the tensor's shape"), *_BLOCK)
    touched = [
        c.scalars.extent(c.scalars.binary("div.trunc", c.scalars.binary("add", n, size - 1), size))
        for n, size in zip(_lines_first(layout, valid), _BLOCK, strict=True)
    ]
    blocks = c.load(
        Tensor(c.ir.op("view.reshape", tensor.view, indices(whole)), whole, whole),
        (*_in_blocks(c, layout, starts, "the window's offset"), 0, 0),
        (*_in_blocks(c, layout, capacity, "the window's shape"), *_BLOCK),
        (*touched, *_BLOCK),
    )
    order = (0, 2, 1, 3) if layout == LEFT else (1, 3, 0, 2)
    matrix = c.reshaped(c.ir.op("transpose", blocks.value, order=order), capacity)
    return scale_window(c, layout, Tile(matrix, valid, is_explicit=True), starts)


def move_scales(c: Context, source: Any, memory: str) -> Scales:
    """The matrix unit's memories read bytes as scales."""
    if memory not in MEMORIES:
        raise Invalid(f"MX scales move only into {' or '.join(MEMORIES)}, not {memory}")
    tile = scale_tile(source, MEMORIES[memory])
    value = c.ir.op("bitcast", c.operand(tile).value, to=SCALE_DTYPE)
    return Scales(c.result(tile, value), source.layout)


def scale_tile(value: Any, layout: str) -> Tile:
    if isinstance(value, Scales) and value.layout == layout and isinstance(value.data, Tile):
        return value.data
    raise Invalid(
        f"a tile of scales in the layout {layout} is needed here, not {describe(value)}",
        f"load it from a parameter such as pl.Tensor[shape, pl.FP8E8M0, pl.{layout}]",
    )
