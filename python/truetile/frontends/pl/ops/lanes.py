"""A core's two vector lanes. Their code is staged once for each, lane 0 first."""

import ast
from dataclasses import dataclass
from typing import Any

from truetile.frontends.pl.context import Context, Lane
from truetile.frontends.pl.enums import SplitMode, member_name
from truetile.frontends.pl.ops.memory import window
from truetile.frontends.pl.table import op
from truetile.frontends.pl.values import Scalar, Tile, describe
from truetile.staging.emitter import Value
from truetile.staging.language import Unavailable, symbolic_leaves
from truetile.staging.liveness import assigned_names
from truetile.staging.refusal import Invalid, Unsupported

_LANES = 2
_SPLIT_AXES = {"NONE": None, "UP_DOWN": -2, "LEFT_RIGHT": -1}


@dataclass(frozen=True)
class Split:
    axis: int | None


@op("split_aiv")
def _split_aiv(c: Context, n: Any, *, mode: Any) -> Split:
    if c.scalars.static(n) != _LANES:
        raise Invalid(f"a core has {_LANES} vector lanes")
    return Split(_SPLIT_AXES[member_name(mode, SplitMode)])


def stage_lanes(c: Context, statement: ast.For, split: Split) -> None:
    c.require_core()
    if c.lane:
        raise Invalid("one pl.split_aiv cannot hold another")
    frame = c.stager.frame
    before = frame.names
    gathered: dict[int, list[Value]] = {}
    for number in range(_LANES):
        frame.names = dict(before)
        lane = c.lane = Lane(number, split.axis, gathered)
        c.stager.assign(statement.target, c.scalars.of(number))
        c.stager.block(statement.body)
        c.lane = None
        if split.axis is not None and not lane.splits_by_hand:
            # The compiler gives each lane half of every tile, so the two do the work once.
            c.stager.at(statement.iter)
            if _reads_target(statement):
                raise Unsupported(
                    "this region uses its lane's number, but leaves the halving to the compiler",
                    "halve with pl.aiv_shard, or use pl.SplitMode.NONE",
                )
            return
    for name, value in frame.names.items():
        is_own = any(
            isinstance(leaf, Scalar) or (isinstance(leaf, Tile) and leaf.value not in lane.results)
            for leaf in symbolic_leaves(value)
        )
        if is_own and value is not before.get(name):
            frame.names[name] = Unavailable("belongs to one vector lane; pass it to pl.aic_gather")


def _reads_target(statement: ast.For) -> bool:
    targets = assigned_names([statement.target])
    nodes = (node for inner in statement.body for node in ast.walk(inner))
    return any(isinstance(node, ast.Name) and node.id in targets for node in nodes)


def _crossing(c: Context, x: Any) -> tuple[Lane, Tile]:
    if c.lane is None:
        raise Invalid("this belongs inside a pl.split_aiv loop")
    c.lane.splits_by_hand = True
    tile = c.operand(x)
    if len(tile.shape) < 2:
        raise Invalid(f"a matrix is needed here, not {describe(tile)}")
    return c.lane, tile


@op("get_subblock_idx")
def _get_subblock_idx(c: Context) -> Scalar:
    if c.lane is None:
        raise Unsupported("pl.get_subblock_idx outside a pl.split_aiv loop is not implemented")
    c.lane.splits_by_hand = True
    return c.scalars.of(c.lane.number)


@op("aiv_shard")
def _aiv_shard(c: Context, x: Any) -> Tile:
    lane, tile = _crossing(c, x)
    if lane.axis is None:
        return c.result(tile, tile.value)
    shape, offsets = list(tile.shape), [0] * len(tile.shape)
    if shape[lane.axis] % _LANES:
        raise Invalid(f"{describe(tile)} cannot be halved")
    shape[lane.axis] //= _LANES
    offsets[lane.axis] = lane.number * shape[lane.axis]
    half = c.tile(window(c, tile, shape, offsets))
    return c.result(half, half.value)


@op("aic_gather")
def _aic_gather(c: Context, x: Any) -> Tile:
    """Only the last lane's result is whole, and that is the one that leaves the region."""
    lane, tile = _crossing(c, x)
    values = lane.gathered.setdefault(c.ir.location, [])
    if len(values) != lane.number or not all(map(c.ir.is_visible, values)):
        raise Unsupported("pl.aic_gather in a loop or a branch within its region")
    values.append(tile.value)
    if lane.axis is None:
        lane.results.add(tile.value)
        return c.result(tile, tile.value)
    halves = values + [c.ir.undefined(tile.value.type)] * (_LANES - len(values))
    axis = len(tile.shape) + lane.axis
    whole = c.ir.op("concat", halves, axis=axis)
    lane.results.add(whole)
    valid = list(tile.valid)
    valid[axis] = whole.type.shape[axis]
    return c.result(tile, whole, valid)
