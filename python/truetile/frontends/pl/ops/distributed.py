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
from truetile.frontends.pl.ranks import Window, on_rank
from truetile.frontends.pl.table import op
from truetile.frontends.pl.values import Scalar, Tensor, Tile, describe, indices
from truetile.staging.emitter import Value
from truetile.staging.refusal import Invalid, Unsupported


def names(namespace: str, name: str) -> tuple[str, str]:
    """Each is offered both in its namespace and directly under pld."""
    return f"distributed.{namespace}.{name}", f"distributed.{name}"


@dataclass
class _WindowBuffer:
    """Its memory is allocated for the first window, which says what it holds."""

    size: int  # in bytes, on each rank
    region: int
    location: int
    view: Value | None = None


class _CommContext:
    """Every rank belongs to one group."""


def _require_host(c: Context) -> int:
    ranks = c.require_ranks()
    if not c.is_host:
        raise Invalid("only host code can do this")
    return ranks


@op(*names("system", "world_size"))
def _world_size(c: Context) -> Scalar:
    return c.scalars.literal(_require_host(c), "i64")


@op(*names("tensor", "alloc_window_buffer"))
def _alloc_window_buffer(c: Context, size: Any, *, dtype: Any = None) -> _WindowBuffer:
    _require_host(c)
    if dtype is None:
        size = c.scalars.static(size)
    else:
        size = prod(c.scalars.static_shape(size)) * dtypes.BITS[ir_dtype(dtype)] // 8
    return _WindowBuffer(size, c.ir.region, c.ir.location)


@op(*names("tensor", "window"))
def _window(c: Context, buf: Any, shape: Any, *, dtype: Any) -> Window:
    ranks, name, extents = _require_host(c), ir_dtype(dtype), c.scalars.static_shape(shape)
    if not isinstance(buf, _WindowBuffer):
        raise Invalid(f"a buffer from pld.alloc_window_buffer is needed, not {describe(buf)}")
    capacity = buf.size * 8 // dtypes.BITS[name]
    if prod(extents) > capacity:
        raise Invalid(f"a window of {name}{list(extents)} does not fit {buf.size} bytes")
    if buf.view is None:
        call, here = c.stager.frame.node, c.ir.location
        with c.ir.inside(buf.region):
            c.ir.location = buf.location
            zero = c.ir.constant(name, 0)
            buf.view = c.ir.op("alloc", [ranks, capacity], zero, dtype=name, shared=True)
        c.ir.location = here
        if isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.Name):
            c.ir.name(buf.view, call.args[0].id)
    if buf.view.type.dtype != name:
        raise Unsupported("windows of two dtypes on one buffer are not implemented")
    used = c.ir.op("view.slice", buf.view, [0, 0], [ranks, prod(extents)])
    return Window(c.ir.op("view.reshape", used, [ranks, *extents]))


def every_rank(c: Context, value: Any) -> Value:
    view = value.view if isinstance(value, Window) else c.tensor(value).every_rank
    if view is None:
        raise Invalid(f"a whole window from pld.window is needed here, not {describe(value)}")
    return view


def of_peer(c: Context, value: Any, peer: Any) -> Tensor:
    c.require_core()
    return on_rank(c, every_rank(c, value), c.scalars.extent(peer))


@op(*names("system", "get_comm_ctx"))
def _get_comm_ctx(c: Context, dist_tensor: Any) -> _CommContext:
    every_rank(c, dist_tensor)
    return _CommContext()


@op(*names("system", "rank"))
def _rank(c: Context, ctx: Any) -> Scalar:
    if c.rank is None:
        raise Invalid("host code has no rank")
    return c.scalars.cast(c.rank, "i32")


@op(*names("system", "nranks"))
def _nranks(c: Context, ctx: Any) -> Scalar:
    return c.scalars.literal(c.require_ranks(), "i32")


@op(*names("system", "notify"))
def notify(c: Context, target: Any, peer: Any, offsets: Any, value: Any, *, op: Any) -> None:
    c.require_core()
    view = every_rank(c, target)
    at = (c.scalars.extent(peer), *c.scalars.extents(offsets, len(view.type.shape) - 1))
    update = "add" if member_name(op, NotifyOp) == "AtomicAdd" else "replace"
    number = c.scalars.element(value, view.type.dtype).value
    c.ir.emit("store.signal", view, number, indices(at), update=update)


# A deferred wait holds up what depends on its task, which here is every later task of the rank.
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
