"""Pipes written by hand between a task's cube and vector functions.

The functions run one after the other, so a pipe is a queue that exists only while lowering.
"""

from typing import Any

from truetile.frontends.pl.annotations import TileView, declared_extents, ir_dtype
from truetile.frontends.pl.context import Context
from truetile.frontends.pl.ops.constructs import hint
from truetile.frontends.pl.table import family
from truetile.frontends.pl.values import Tile, describe
from truetile.staging.refusal import Unsupported


class Popped(Tile):
    """A tile fresh from a pipe."""


def _queue(c: Context, receiver: str, split: Any, number: Any, lane_stride: Any) -> list[Tile]:
    core = c.require_core()
    if c.ir.region != core.region or c.lane:
        raise Unsupported("a push or a pop in a loop or a run-time branch is not implemented")
    if lane_stride is not None:
        raise Unsupported("a pipe with a lane_stride is not implemented")
    key = (receiver, c.scalars.static(split), c.scalars.static(number or 0))
    return core.pipes.setdefault(key, [])


def _push(
    receiver: str, c: Context, x: Any, *, split: Any, lane_stride: Any = None, id: Any = None
) -> None:
    _queue(c, receiver, split, id, lane_stride).append(c.operand(x))


def _pop(
    receiver: str,
    c: Context,
    *,
    shape: Any = None,
    dtype: Any = None,
    split: Any = 0,
    lane_stride: Any = None,
    id: Any = None,
) -> Tile:
    """The valid shape does not travel with a tile."""
    queue = _queue(c, receiver, split, id, lane_stride)
    if not queue:
        raise Unsupported(
            "this pop comes before any push with its split and id",
            "call the function that pushes first, from one function of the type Group",
        )
    sent = queue.pop(0)
    _require_type(c, sent, shape, dtype)
    return Popped(sent.value, sent.shape, is_explicit=True)


def _require_type(c: Context, tile: Tile, shape: Any, dtype: Any) -> None:
    if (shape and c.scalars.extents(shape) != tile.shape) or (
        dtype is not None and ir_dtype(dtype) != tile.dtype
    ):
        raise Unsupported(f"{describe(tile)} was pushed, and is popped with another type")


def as_declared(c: Context, popped: Tile, annotation: Any) -> Tile:
    """A popped tile takes its valid shape from its annotation."""
    items: tuple[Any, ...] = getattr(annotation, "items", ())
    _require_type(c, popped, declared_extents(annotation), items[1] if len(items) > 1 else None)
    declared = [view.valid_shape for view in items if isinstance(view, TileView)]
    valid = c.scalars.box(next(filter(None, declared), popped.shape), popped.shape)
    return Tile(popped.value, valid, is_explicit=True, has_live_tail=valid != popped.shape)


for _prefix in ("", "system."):
    family(_push, {f"{_prefix}tpush_to_{to}": (to,) for to in ("aic", "aiv")})
    family(_pop, {f"{_prefix}tpop_from_aiv": ("aic",), f"{_prefix}tpop_from_aic": ("aiv",)})
    for _name in (
        "aic_initialize_pipe",
        "aiv_initialize_pipe",
        "reserve_buffer",
        "import_peer_buffer",
        "tfree_to_aic",
        "tfree_to_aiv",
    ):
        family(hint, {_prefix + _name: ()})
