"""Windows, signals and one-sided transfers between ranks."""

import ast
from dataclasses import dataclass, replace
from math import prod
from typing import Any

from truetile import dtypes
from truetile.frontends.pl.annotations import ir_dtype
from truetile.frontends.pl.context import Context
from truetile.frontends.pl.enums import AtomicType, NotifyOp, WaitCmp, member_name
from truetile.frontends.pl.ops.memory import assemble, window
from truetile.frontends.pl.ranks import Window, part_of
from truetile.frontends.pl.table import op
from truetile.frontends.pl.values import Peers, Scalar, Tensor, Tile, describe, indices
from truetile.frontends.pl.world import World, restore_name
from truetile.staging.emitter import Value
from truetile.staging.refusal import Invalid, Unsupported


def names(namespace: str, name: str) -> tuple[str, str]:
    """Each is offered both in its namespace and directly under pld."""
    return f"distributed.{namespace}.{name}", f"distributed.{name}"


@dataclass
class _WindowBuffer:
    """Its memory is allocated for the first window, which says what it holds."""

    size: int  # in bytes, on each rank
    call: ast.AST
    region: int
    location: int
    view: Value | None = None


def _require_host(c: Context) -> World:
    world = c.require_world()
    if not c.is_host:
        raise Invalid("only host code can do this")
    return world


@op(*names("system", "world_size"))
def _world_size(c: Context) -> Scalar:
    return c.scalars.literal(_require_host(c).ranks, "i64")


@op(*names("tensor", "alloc_window_buffer"))
def _alloc_window_buffer(c: Context, size: Any, *, dtype: Any = None) -> _WindowBuffer:
    if _require_host(c).retains_windows and c.ir.region != 0:
        raise Unsupported("a buffer that is kept between calls is made in a loop or a branch")
    if dtype is None:
        size = c.scalars.static(size)
    else:
        size = prod(c.scalars.static_shape(size)) * dtypes.BITS[ir_dtype(dtype)] // 8
    return _WindowBuffer(size, c.stager.frame.node, c.ir.region, c.ir.location_id())


def _allocate(c: Context, buffer: _WindowBuffer, shape: list[int], dtype: str) -> Value:
    world, call, here = c.require_world(), c.stager.frame.node, c.ir.location
    with c.ir.inside(buffer.region):
        c.ir.location = buffer.location
        view = c.ir.op("alloc", shape, c.ir.constant(dtype, 0), dtype=dtype, shared=True)
        if world.retains_windows:
            c.ir.emit("host.call", [view], name=restore_name(len(world.retained)), directions="m")
            world.retained.append(view)
    c.ir.location = here
    if isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.Name):
        c.ir.name(view, call.args[0].id)
    return view


@op(*names("tensor", "window"))
def _window(c: Context, buf: Any, shape: Any, *, dtype: Any) -> Window:
    world, name, extents = _require_host(c), ir_dtype(dtype), c.scalars.static_shape(shape)
    if not isinstance(buf, _WindowBuffer):
        raise Invalid(f"a buffer from pld.alloc_window_buffer is needed, not {describe(buf)}")
    ranks, capacity = len(world.group(buf.call)), buf.size * 8 // dtypes.BITS[name]
    if prod(extents) > capacity:
        raise Invalid(f"a window of {name}{list(extents)} does not fit {buf.size} bytes")
    buf.view = buf.view or _allocate(c, buf, [ranks, capacity], name)
    if buf.view.type.dtype != name:
        raise Unsupported("windows of two dtypes on one buffer are not implemented")
    used = c.ir.op("view.slice", buf.view, [0, 0], [ranks, prod(extents)])
    return Window(c.ir.op("view.reshape", used, [ranks, *extents]), buf.call)


def peers_of(c: Context, value: Any) -> Peers:
    peers = c.tensor(value).peers
    if peers is None:
        raise Invalid(f"a window from pld.window is needed here, not {describe(value)}")
    return peers


def of_peer(c: Context, value: Any, peer: Any) -> Tensor:
    c.require_core()
    view = part_of(c, peers_of(c, value), c.scalars.extent(peer))
    return Tensor(view, value.shape, value.valid, is_strided=value.is_strided)


@op(*names("system", "get_comm_ctx"))
def _get_comm_ctx(c: Context, dist_tensor: Any) -> Peers | Window:
    return dist_tensor if isinstance(dist_tensor, Window) else peers_of(c, dist_tensor)


def _context(ctx: Any) -> Peers:
    if not isinstance(ctx, Peers):
        raise Invalid(f"a rank's pld.get_comm_ctx is needed here, not {describe(ctx)}")
    return ctx


@op(*names("system", "rank"))
def _rank(c: Context, ctx: Any) -> Scalar:
    return c.scalars.cast(_context(ctx).rank, "i32")


@op(*names("system", "nranks"))
def _nranks(c: Context, ctx: Any) -> Scalar:
    return c.scalars.literal(_context(ctx).count, "i32")


@op(*names("system", "notify"))
def notify(c: Context, target: Any, peer: Any, offsets: Any, value: Any, *, op: Any) -> None:
    c.require_core()
    view = peers_of(c, target).view
    at = (c.scalars.extent(peer), *c.scalars.extents(offsets, len(view.type.shape) - 1))
    update = "add" if member_name(op, NotifyOp) == "AtomicAdd" else "replace"
    number = c.scalars.element(value, view.type.dtype).value
    c.ir.emit("store.signal", view, number, indices(at), update=update)


# A deferred wait only frees the core sooner, and cores are not counted here.
@op(*names("system", "wait"), *names("system", "defer_wait"))
def wait(c: Context, signal: Any, offsets: Any, expected: Any, *, cmp: Any) -> None:
    c.require_core()
    own = c.tensor(signal)
    at = indices(c.scalars.extents(offsets, len(own.shape)))
    number = c.scalars.element(expected, own.dtype).value
    c.ir.emit("wait", own.view, number, at, at_least=member_name(cmp, WaitCmp) == "Ge")


@op(*names("tile", "remote_load"))
def _remote_load(
    c: Context, target: Any, peer: Any, offsets: Any, shape: Any, valid_shape: Any = None
) -> Tile:
    tile = c.tile(window(c, of_peer(c, target, peer), shape, offsets, valid_shape))
    return replace(tile, is_explicit=True)


@op(*names("tile", "remote_store"), "distributed.tensor.remote_store")
def _remote_store(
    c: Context, x: Any, target: Any, peer: Any, offsets: Any, *, atomic: Any = AtomicType.None_
) -> None:
    assemble(c, of_peer(c, target, peer), x, offsets, atomic=atomic)


def _transfer(
    c: Context, dst: Tensor, src: Tensor, box: tuple[Any, Any, Any], atomic: Any = AtomicType.None_
) -> None:
    dst_offsets, src_offsets, shape = box
    given = sum(part is not None for part in box)
    if given == 0:
        dst_offsets, src_offsets, shape = [0] * len(dst.shape), [0] * len(src.shape), src.shape
    elif given < len(box):
        raise Invalid("dst_offsets, src_offsets and shape go together")
    valid = c.scalars.extents(shape, len(src.shape))
    capacity = [v if isinstance(v, int) else e for v, e in zip(valid, src.shape, strict=True)]
    assemble(c, dst, window(c, src, capacity, src_offsets, valid), dst_offsets, atomic=atomic)


@op("distributed.tensor.put")
def _put(
    c: Context,
    dst: Any,
    peer: Any,
    src: Any,
    dst_offsets: Any = None,
    src_offsets: Any = None,
    shape: Any = None,
    *,
    atomic: Any = AtomicType.None_,
    chunk_rows: Any = 0,
    chunk_cols: Any = 0,
    pipeline: Any = False,
) -> None:
    _transfer(c, of_peer(c, dst, peer), c.tensor(src), (dst_offsets, src_offsets, shape), atomic)


@op("distributed.tensor.get")
def _get(
    c: Context,
    dst: Any,
    peer: Any,
    src: Any,
    dst_offsets: Any = None,
    src_offsets: Any = None,
    shape: Any = None,
    *,
    chunk_rows: Any = 0,
    chunk_cols: Any = 0,
    pipeline: Any = False,
) -> None:
    _transfer(c, c.tensor(dst), of_peer(c, src, peer), (dst_offsets, src_offsets, shape))
