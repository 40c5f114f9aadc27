"""Gathers from global memory, and scatters into it."""

from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.enums import MemorySpace
from truetile.frontends.pl.ops.shapes import transpose, with_shape
from truetile.frontends.pl.table import op
from truetile.frontends.pl.values import Extent, Extents, Tensor, Tile, describe, indices
from truetile.staging.emitter import Value
from truetile.staging.refusal import Invalid, Unsupported

# Each in the order of its numbers.
_COALESCING = ("row", "elem")
_OUT_OF_BOUNDS = ("undefined", "clamp", "wrap", "zero")


def _with(c: Context, name: str, positions: Value, number: Extent, **attributes: str) -> Value:
    return c.ir.op(name, positions, c.splat(number, "i64", positions.type.shape), **attributes)


def _positions(c: Context, index: Tile) -> Value:
    """A device reads an index as unsigned, so a negative one is past the end."""
    if index.dtype not in ("i32", "u32"):
        raise Invalid(f"32-bit indices are needed here, not {describe(index)}")
    return c.ir.op("cast", c.ir.op("bitcast", index.value, to="u32"), to="i64")


def _coordinates(c: Context, tensor: Tensor, flat: Value) -> list[Value]:
    c.require_dense(tensor)
    coordinates: list[Value] = []
    for extent in reversed(tensor.shape[1:]):
        coordinates.insert(0, _with(c, "rem.trunc", flat, extent))
        flat = _with(c, "div.trunc", flat, extent)
    return [flat, *coordinates]


def _row_coordinates(c: Context, rows: Value, first_column: Extent = 0) -> list[Value]:
    columns = c.ir.op("iota", dtype="i64", shape=rows.type.shape, axis=1)
    return [rows, _with(c, "add", columns, first_column)]


def _matrix(c: Context, x: Any) -> Tensor:
    tensor = c.tensor(x)
    if len(tensor.shape) != 2:
        raise Unsupported(f"rows are gathered from a matrix, not from {describe(tensor)}")
    return tensor


def _as_column(c: Context, x: Any) -> Tile:
    index = c.tile(x)
    if not index.shape or (index.shape[:-1] not in ((), (1,)) and index.shape[1:] != (1,)):
        raise Invalid(f"one row or one column of indices is needed here, not {describe(index)}")
    return with_shape(c, index, (max(index.shape), 1))


@op("mgather")
def _mgather(
    c: Context,
    mem: Any,
    idx: Any,
    coalesce: Any = "row",
    *,
    gather_oob: Any = "undefined",
    target_memory: Any = None,
    scratch: Any = None,
    valid_shape: Any = None,
) -> Tile:
    by_rows = c.scalars.choice(coalesce, _COALESCING) == "row"
    policy = c.scalars.choice(gather_oob, _OUT_OF_BOUNDS)
    shape: tuple[int, ...]
    valid: Extents
    if by_rows:
        table, index = _matrix(c, mem), _as_column(c, idx)
        count, width = table.shape[0], c.scalars.static(table.shape[1])
        shape, valid = (index.shape[0], width), (index.valid[0], width)
    else:
        table, index = c.tensor(mem), c.tile(idx)
        count, shape, valid = c.scalars.product(table.shape), index.shape, index.valid
    box = valid if valid_shape is None else c.scalars.box(valid_shape, shape)

    chosen = asked = c.broadcast(_positions(c, index), shape)
    if policy == "wrap":
        chosen = _with(c, "rem.trunc", asked, count)
    elif policy != "undefined":
        chosen = _with(c, "min", asked, c.scalars.difference(count, 1))
    at = _row_coordinates(c, chosen) if by_rows else _coordinates(c, table, chosen)
    value = c.ir.op("load.gather", table.view, at, indices(box))
    if policy == "zero":
        is_inside = _with(c, "compare", asked, count, **{"is": "lt"})
        value = c.ir.op("select", is_inside, value, c.splat(0, table.dtype, shape))
    return c.cropped(Tile(value, shape, is_explicit=True), value, box)


@op("mscatter")
def _mscatter(c: Context, src: Any, idx: Any, output_tensor: Any) -> Tensor:
    """A device does not say which of two writes to one element wins, so that is a finding."""
    values, index, tensor = c.tile(src), c.tile(idx), c.tensor(output_tensor)
    at = _coordinates(c, tensor, _positions(c, index))
    c.ir.emit("store.scatter", tensor.view, values.value, at, indices(values.valid))
    return tensor


@op("paged_gather")
def _paged_gather(
    c: Context,
    src: Any,
    indices: Any,
    block_table: Any,
    block_size: Any,
    size: Any,
    max_indices: Any,
    *,
    space: Any = MemorySpace.Mat,
    col_off: Any = 0,
    is_trans: Any = False,
    is_b_matrix: Any = False,
) -> Tensor | Tile:
    c.require_core()
    pool, wanted, pages = _matrix(c, src), c.tensor(indices), c.tensor(block_table)
    capacity, width, page_rows = c.scalars.static_shape([max_indices, size, block_size])
    count = wanted.shape[-1] if wanted.shape else 0
    if any(t.shape[:-1] not in ((), (1,)) or t.dtype != "i32" for t in (wanted, pages)):
        raise Invalid("the indices and the block table must each be one row of INT32")
    if isinstance(count, int) and count > capacity:
        raise Invalid(f"there are {count} indices, and max_indices is {capacity}")
    used = count if isinstance(count, int) else count.value

    def look_up(row: Tensor, columns: Value) -> Value:
        at = [c.splat(0, "i64", (capacity, 1))] * (len(row.shape) - 1) + [columns]
        return c.ir.op("cast", c.ir.op("load.gather", row.view, at, [used, 1]), to="i64")

    logical = look_up(wanted, c.ir.op("iota", dtype="i64", shape=(capacity, 1), axis=0))
    page = look_up(pages, _with(c, "div.trunc", logical, page_rows))
    rows = c.ir.op(
        "add", _with(c, "mul", page, page_rows), _with(c, "rem.trunc", logical, page_rows)
    )
    at = _row_coordinates(c, c.broadcast(rows, (capacity, width)), c.scalars.extent(col_off))
    tile = Tile(c.ir.op("load.gather", pool.view, at, [used, width]), (capacity, width))
    return transpose(c, tile, 0, 1) if c.scalars.flag(is_trans) else tile
