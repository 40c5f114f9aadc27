"""Pipes written by hand between a task's cube and vector functions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, NamedTuple

from truetile import dtypes
from truetile.frontends.pl.annotations import TileView, declared_extents, ir_dtype
from truetile.frontends.pl.context import Context
from truetile.frontends.pl.groups import CUBE, LANES, PEER, VECTOR, Member, numbered_split_axis
from truetile.frontends.pl.halves import Half, halved
from truetile.frontends.pl.members import require_member, require_peer
from truetile.frontends.pl.ops.constructs import hint
from truetile.frontends.pl.ops.lanes import joined
from truetile.frontends.pl.rings import Cargo, Ring
from truetile.frontends.pl.table import family
from truetile.frontends.pl.values import Scalar, Tile, describe, show
from truetile.staging.emitter import Type, Value
from truetile.staging.language import Storage, Unavailable
from truetile.staging.records import record
from truetile.staging.refusal import Invalid, Unsupported

_DIRECTION_BITS = {VECTOR: 1, CUBE: 2}  # in dir_mask, by the receiver
_SLOTS = 8  # by default; a pipe that goes both ways has half as many for each


class _Setup(NamedTuple):
    dir_mask: int
    slot_size: int
    slot_num: int


@dataclass
class _Pipe:
    number: int
    setups: dict[str, _Setup] = field(default_factory=dict)  # by side
    # What each side pushes, as its code writes it. The dicts serve as ordered sets.
    pushes: dict[str, dict[Cargo, None]] = field(default_factory=lambda: {CUBE: {}, VECTOR: {}})
    popped: Storage = frozenset()


@record
class Popped(Tile):
    """A tile fresh from a pipe."""


@dataclass(frozen=True)
class Untyped(Unavailable):
    """A tile fresh from a pipe, whose type its annotation must give."""

    receive: Callable[[Any, Any], Tile]


def _pipes(c: Context) -> dict[int, _Pipe]:
    pipes: dict[int, _Pipe] = c.require_core().group.channels.setdefault("pipes", {})
    return pipes


def _initialize(
    side: str,
    c: Context,
    c2v_consumer_buf: Any = 0,
    v2c_consumer_buf: Any = 0,
    *,
    dir_mask: Any,
    slot_size: Any,
    slot_num: Any = None,
    local_slot_num: Any = None,
    id: Any = None,
) -> None:
    require_member(c, side)
    number, mask, size = c.scalars.static_shape([id or 0, dir_mask, slot_size])
    if mask not in (1, 2, 3):
        raise Invalid(f"dir_mask is 1 (to the lanes), 2 (to the cube) or 3 (both), not {mask}")
    slots = _SLOTS // mask.bit_count() if slot_num is None else c.scalars.static(slot_num)
    if number < 0 or min(size, slots) < 1:
        raise Invalid("a pipe needs an id from 0, and a positive slot_size and slot_num")
    pipe, setup = _pipes(c).setdefault(number, _Pipe(number)), _Setup(mask, size, slots)
    for earlier in pipe.setups.values():
        for option, theirs, own in zip(_Setup._fields, earlier, setup, strict=True):
            if theirs != own:
                raise Invalid(f"pipe {number} has a {option} of {own} here, and {theirs} elsewhere")
    pipe.setups[side] = setup


def _pipe(c: Context, member: Member, receiver: str, id: Any) -> _Pipe:
    number = c.scalars.static(id or 0)
    pipe = _pipes(c).get(number)
    if pipe is None or member.side not in pipe.setups:
        raise Invalid(
            f"{member.name} has not set up pipe {number}",
            f"call pl.{member.side.lower()}_initialize_pipe with this id first",
        )
    mask = pipe.setups[member.side].dir_mask
    if not mask & _DIRECTION_BITS[receiver]:
        raise Invalid(f"pipe {number} has a dir_mask of {mask}, so it does not go this way")
    return pipe


def _split(c: Context, member: Member, receiver: str, split: Any) -> int | None:
    """A split on one push or pop is that of the whole function, unless that is per lane."""
    number = c.scalars.static(split)
    axis = numbered_split_axis(number)
    if receiver == CUBE and number > 2:
        raise Invalid("only a tile that goes to the lanes can have an odd split")
    if axis is not None and not member.is_per_lane:
        if member.axis not in (None, axis):
            raise Invalid(f"{member.name} is already split along the other axis")
        member.axis = axis
    return axis


def _written(c: Context, type_: Type, axis: int | None, lane_stride: Any) -> Cargo:
    if len(type_.shape) != 2:
        raise Unsupported(f"a pipe carries matrices, and this has the shape {show(type_.shape)}")
    return Cargo(type_, axis, None if lane_stride is None else c.scalars.static(lane_stride))


def _cargo(c: Context, member: Member, written: Cargo) -> Cargo:
    """What a lane moves for a push or a pop that is written so."""
    vector = c.require_core().group.members[VECTOR]
    axis = written.axis if member.is_per_lane else member.axis
    if axis is None or vector.cores == 1:
        return Cargo(written.type, axis, None)
    is_half = member is vector and member.is_per_lane
    shape = written.type.shape if is_half else halved(written.type.shape, axis)
    stride = written.stride if vector.is_per_lane else None
    return Cargo(
        written.type._replace(shape=shape), axis, shape[axis] if stride is None else stride
    )


def _ring(c: Context, member: Member, pipe: _Pipe, receiver: str) -> Ring:
    peer = require_peer(c, member)
    ends = (peer, member) if member.side == receiver else (member, peer)
    cargoes = dict.fromkeys(_cargo(c, ends[0], written) for written in pipe.pushes[ends[0].side])
    return Ring(c, pipe.number, *ends, pipe.setups[member.side].slot_num, list(cargoes))


def _require_fit(member: Member, pipe: _Pipe, written: Cargo, cargo: Cargo, receiver: str) -> None:
    shape, axis = written.type.shape, cargo.axis
    if (
        axis is not None
        and cargo.stride is not None
        and not 0 < cargo.stride <= cargo.type.shape[axis]
    ):
        raise Invalid(f"lane_stride must be from 1 to {cargo.type.shape[axis]}, a lane's extent")
    if member.side == CUBE:
        if receiver == CUBE and axis is not None and shape[axis] % LANES:
            raise Invalid(f"two lanes cannot send equal halves of a tile of {show(shape)}")
        size = prod(shape) * dtypes.BITS[written.type.dtype] // 8
        if size > (room := pipe.setups[CUBE].slot_size):
            raise Invalid(f"this tile has {size} bytes, and a slot of its pipe only {room}")


def _push(
    receiver: str, c: Context, x: Any, *, split: Any, lane_stride: Any = None, id: Any = None
) -> None:
    """All of a tile travels, but of one that goes unsplit to the cube only the valid rows."""
    member = require_member(c, PEER[receiver])
    pipe, tile = _pipe(c, member, receiver, id), c.tile(x)
    written = _written(c, tile.value.type, _split(c, member, receiver, split), lane_stride)
    if c.require_core().group.is_survey:
        pipe.pushes[member.side][written] = None
        return
    ring, cargo = _ring(c, member, pipe, receiver), _cargo(c, member, written)
    _require_fit(member, pipe, written, cargo, receiver)
    sent = replace(tile, valid=tile.shape)
    if receiver == CUBE and cargo.axis is None:
        parts = [c.padded(replace(tile, valid=(tile.valid[0], tile.shape[1])))]
    elif receiver == CUBE:
        parts = [(c.half.of(sent) if c.half else sent).value]
    elif cargo.axis is None or ring.receiver.cores == 1:
        parts = [tile.value] * ring.receiver.cores
    else:
        halves = (Half(c.ir, c.scalars, cargo.axis, lane, cargo.stride) for lane in range(LANES))
        parts = [half.of(sent).value for half in halves]
    ring.push(cargo, parts)


def _pop(
    receiver: str,
    c: Context,
    *,
    shape: Any = None,
    dtype: Any = None,
    split: Any = 0,
    lane_stride: Any = None,
    id: Any = None,
) -> Tile | Untyped:
    member = require_member(c, receiver)
    pipe, axis = _pipe(c, member, receiver, id), _split(c, member, receiver, split)
    is_survey = c.require_core().group.is_survey
    count = None if is_survey else _ring(c, member, pipe, receiver).pop()

    def receive(shape: Any, dtype: Any) -> Tile:
        type_ = Type("tile", ir_dtype(dtype), c.scalars.static_shape(shape))
        written = _written(c, type_, axis, lane_stride)
        value = c.ir.undefined(type_) if count is None else _read(c, member, pipe, written, count)
        tile = Popped(value, type_.shape, is_explicit=True)
        pipe.popped |= tile.storage
        return tile

    if shape is None or dtype is None:
        reason = "is popped without a type; annotate it, or give the pop a shape and a dtype"
        return Untyped(reason, receive)
    return receive(shape, dtype)


def _read(c: Context, member: Member, pipe: _Pipe, written: Cargo, count: Scalar) -> Value:
    ring, cargo = _ring(c, member, pipe, member.side), _cargo(c, member, written)
    _require_fit(member, pipe, written, cargo, member.side)
    if ring.cargoes and cargo not in ring.cargoes:
        raise Invalid(
            f"{ring.sender.name} pushes no tile into pipe {pipe.number} that fits this pop",
            "give both the same dtype, shape, split and lane_stride; in a function with the "
            "attribute split_aiv, the lanes' shape is half of the cube's",
        )
    parts = ring.read(cargo, count)
    if c.half:
        return c.half.in_whole(parts[0], written.type.shape, written.type.shape)
    return parts[0] if len(parts) == 1 else joined(c, parts, cargo.axis)


def as_declared(c: Context, popped: Popped | Untyped, annotation: Any) -> Tile:
    """A popped tile takes its valid shape from its annotation, since none travels with it."""
    items: tuple[Any, ...] = getattr(annotation, "items", ())
    shape, dtype = declared_extents(annotation), items[1] if len(items) > 1 else None
    if isinstance(popped, Untyped) and (not shape or dtype is None):
        raise Invalid("the annotation of a popped tile needs a shape and a dtype")
    tile = popped.receive(shape, dtype) if isinstance(popped, Untyped) else popped
    if (shape and c.scalars.extents(shape) != tile.shape) or (
        dtype is not None and ir_dtype(dtype) != tile.dtype
    ):
        raise Invalid(f"{describe(tile)} is popped, and annotated with another type")
    declared = [view.valid_shape for view in items if isinstance(view, TileView)]
    valid = c.scalars.box(next(filter(None, declared), tile.shape), tile.shape)
    return Tile(tile.value, valid, True, has_live_tail=valid != tile.shape, storage=tile.storage)


def _free(receiver: str, c: Context, x: Any, *, split: Any = None, id: Any = None) -> None:
    """The pipe is the one that the tile came from."""
    member = require_member(c, receiver)
    if not isinstance(x, Tile):
        raise Invalid(f"a popped tile is needed here, not {describe(x)}")
    incoming = [
        pipe
        for pipe in _pipes(c).values()
        if receiver in pipe.setups and pipe.setups[receiver].dir_mask & _DIRECTION_BITS[receiver]
    ]
    # A tile that a loop carries has lost its origin.
    numbers = [pipe.number for pipe in [p for p in incoming if p.popped & x.storage] or incoming]
    if id is None and len(numbers) > 1:
        raise Unsupported("it is not known which pipe this tile came from", "give its id")
    pipe = _pipe(c, member, receiver, numbers[0] if id is None and numbers else id)
    if pipe.number not in numbers:
        raise Invalid(f"this tile came from pipe {numbers[0]}, not from pipe {pipe.number}")
    if not c.require_core().group.is_survey:
        _ring(c, member, pipe, receiver).free()


for _prefix in ("", "system."):
    family(hint, {f"{_prefix}{name}_buffer": () for name in ("reserve", "import_peer")})
    for _side, _peer in PEER.items():
        _own, _other = _side.lower(), _peer.lower()
        family(_initialize, {f"{_prefix}{_own}_initialize_pipe": (_side,)})
        family(_push, {f"{_prefix}tpush_to_{_own}": (_side,)})
        family(_pop, {f"{_prefix}tpop_from_{_other}": (_side,)})
        family(_free, {f"{_prefix}tfree_to_{_other}": (_side,)})
