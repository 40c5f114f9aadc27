"""A core's two vector lanes. A pl.split_aiv loop is staged once for each, lane 0 first."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from truetile import dtypes
from truetile.frontends.pl.context import Context, Lane
from truetile.frontends.pl.groups import LANES, VECTOR, split_axis
from truetile.frontends.pl.halves import Half
from truetile.frontends.pl.members import lane_number
from truetile.frontends.pl.table import op
from truetile.frontends.pl.values import Scalar, Tensor, Tile, describe
from truetile.staging.emitter import Value
from truetile.staging.language import Unavailable
from truetile.staging.liveness import assigned_names
from truetile.staging.refusal import Invalid, Unsupported

_UNBOUND = Unavailable("is bound only on the other vector lane")


class PerLane(tuple[Any, ...]):
    """A name's value on each lane, between one pl.split_aiv loop and the next."""


@dataclass(frozen=True)
class Split:
    axis: int | None


@op("split_aiv")
def _split_aiv(c: Context, n: Any, *, mode: Any) -> Split:
    if c.scalars.static(n) != LANES:
        raise Invalid(f"a core has {LANES} vector lanes")
    return Split(split_axis(mode))


def stage_lanes(c: Context, statement: ast.For, split: Split) -> None:
    if c.require_core().group.current:
        raise Invalid(
            "pl.split_aiv belongs in a pl.at or pl.spmd scope, not an AIC or AIV function"
        )
    if c.lane:
        raise Invalid("one pl.split_aiv cannot hold another")
    frame = c.stager.frame
    before = frame.names
    ends: list[dict[str, Any]] = []
    lanes: list[Lane] = []
    for number in range(LANES):
        frame.names = {name: _on_lane(value, number) for name, value in before.items()}
        lane = c.lane = Lane(number, split.axis, lanes[0].sent if lanes else [])
        c.stager.assign(statement.target, c.scalars.of(number))
        c.stager.block(statement.body)
        c.lane = None
        c.stager.at(statement.iter)
        if number == 0 and split.axis is not None and not lane.crosses:
            # The compiler gives each lane half of every tile, so the two do the work once.
            if lane.reads_number or _differs_by_lane(c, statement, before):
                raise Unsupported(
                    "this region uses its lane's number or values, "
                    "but leaves the halving to the compiler",
                    "halve with pl.aiv_shard, or use pl.SplitMode.NONE",
                )
            untouched = {n: v for n, v in before.items() if frame.names.get(n) is _on_lane(v, 0)}
            frame.names.update(untouched)
            return
        ends.append(frame.names)
        lanes.append(lane)
    if len(lanes[0].sent) != len(lanes[1].sent):
        raise Invalid("both lanes must reach each pl.aic_gather")
    gathered = list(zip(lanes[0].results, lanes[1].results, strict=True))
    frame.names = {}
    for name in ends[0] | ends[1]:
        values = [end[name] for end in ends if name in end]
        is_kept = all(value is before.get(name) for value in values)
        own = PerLane(end.get(name, _UNBOUND) for end in ends)
        frame.names[name] = values[-1] if is_kept or _is_shared(values, gathered) else own


def _on_lane(value: Any, number: int) -> Any:
    return value[number] if isinstance(value, PerLane) else value


def _is_shared(values: list[Any], gathered: list[tuple[Value, Value]]) -> bool:
    """Whether a name's values on the lanes that bind it make one value."""
    first, last = values[0], values[-1]
    if type(first) is not type(last):
        return False
    if isinstance(first, Tile):
        return (first.value, last.value) in gathered
    return isinstance(first, Tensor | Unavailable | int | float | str) and first == last


def _differs_by_lane(c: Context, statement: ast.For, names: dict[str, Any]) -> bool:
    """Whether the body may read its lane's number, or what an earlier loop left on its lane."""
    targets = assigned_names([statement.target])
    nodes = (node for inner in statement.body for node in ast.walk(inner))
    if any(isinstance(node, ast.Name) and node.id in targets for node in nodes):
        return True
    incoming = c.stager.frame.source.liveness.reads(statement)
    return any(isinstance(names.get(name), PerLane) for name in incoming)


def _crossing(c: Context, x: Any) -> tuple[Lane, Tile]:
    if c.lane is None:
        raise Invalid("this belongs inside a pl.split_aiv loop")
    c.lane.crosses = True
    tile = c.operand(x)
    if len(tile.shape) < 2:
        raise Invalid(f"a matrix is needed here, not {describe(tile)}")
    return c.lane, tile


@op("get_subblock_idx")
def _get_subblock_idx(c: Context) -> Scalar:
    core = c.require_core()
    if c.lane:
        c.lane.reads_number = True
        return c.scalars.of(c.lane.number)
    member = core.group.current
    if member is None or member.side != VECTOR:
        raise Unsupported(
            "pl.get_subblock_idx is implemented only in pl.split_aiv and in an AIV function"
        )
    member.reads_lane = core.group.exchanges = True
    if core.group.is_survey:
        return Scalar(c.ir.op("undef", dtype="index", scalar=True))
    if member.cores == 1 and (member.is_dual or len(core.group.members) == 1):
        raise Unsupported(
            f"{member.name} has no split, so the lanes that run it depend on the target",
            'give it the attribute "split_aiv", to have both run all of it',
        )
    return c.scalars.of(lane_number(c))


@op("func_attr")
def _func_attr(c: Context, attrs: Any) -> None:
    if c.core and c.core.group.current:
        c.core.group.current.configure(attrs)


@op("aiv_shard")
def _aiv_shard(c: Context, x: Any) -> Tile:
    lane, tile = _crossing(c, x)
    if lane.axis is not None:
        tile = Half(c.ir, c.scalars, lane.axis, lane.number).of(tile)
    return c.result(tile, tile.value)


def joined(c: Context, parts: Sequence[Value], axis: int | None) -> Value:
    """What the cube gets from the lanes. Unsplit tiles go to one place, and either may win."""
    type_ = parts[0].type
    if axis is not None:
        return c.ir.op("concat", parts, axis=len(type_.shape) + axis)
    bits = parts
    if type_.dtype in dtypes.FLOATS:
        bits = [c.ir.op("bitcast", part, to=f"u{dtypes.BITS[type_.dtype]}") for part in parts]
    agree = c.ir.op("compare", *bits, **{"is": "eq"})
    return c.ir.op("select", agree, parts[0], c.ir.undefined(type_))


@op("aic_gather")
def _aic_gather(c: Context, x: Any) -> Tile:
    """Only the last lane's result is whole, and that is the one that leaves the region."""
    lane, tile = _crossing(c, x)
    position = len(lane.sent)
    lane.sent.append(tile)
    if lane.number == 0:
        first, last = tile, replace(tile, value=c.ir.undefined(tile.value.type))
    elif position < len(lane.sent_before):
        first, last = lane.sent_before[position], tile
    else:
        raise Invalid("both lanes must reach each pl.aic_gather")
    if not all(map(c.ir.is_visible, first.parts())):
        raise Unsupported("pl.aic_gather in a loop or a branch within its region")
    if first.value.type != last.value.type:
        raise Invalid(f"one lane gathers {describe(first)}, and the other {describe(last)}")
    lane.results.append(joined(c, [first.value, last.value], lane.axis))
    valid = list(tile.valid)
    if lane.axis is not None:
        total = c.scalars.binary("add", first.valid[lane.axis], last.valid[lane.axis])
        valid[lane.axis] = c.scalars.extent(total)
    return c.result(tile, lane.results[-1], valid)
