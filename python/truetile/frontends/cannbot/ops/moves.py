"""Register ops that fill, choose and rearrange lanes."""

from collections.abc import Callable
from typing import Any

from truetile.frontends.cannbot import tiles
from truetile.frontends.cannbot.context import current
from truetile.frontends.cannbot.registers import (
    FLOATS,
    INTEGERS,
    Mask,
    Register,
    alike,
    as_mask,
    as_register,
    compacted,
    flagged,
    lanes_of,
    picked,
    zeros,
)
from truetile.frontends.cannbot.table import register_op
from truetile.frontends.cannbot.tiles import Tile
from truetile.frontends.cannbot.vocabulary import (
    REGISTER_BYTES,
    MergeMode,
    OrderMode,
    ir_name,
    member,
    size_of,
)
from truetile.staging.refusal import Invalid


def _filled(values: Tile, mask: Any, mode: Any, merge: Any) -> Register:
    if member(MergeMode, mode) is MergeMode.MERGING:
        return Register(as_mask(mask).keep(values, as_register(merge, [values.kind]).lanes()))
    if merge is not None:
        raise Invalid('merge goes only with mode="merging"')
    return Register(values if mask is None else as_mask(mask).keep(values))


def _is_second(part: Any, first: str, second: str) -> bool:
    if part not in (first, second):
        raise Invalid(f'this is "{first}" or "{second}", not {part!r}')
    return bool(part == second)


@register_op
def vdups(
    value: Any, dtype: Any, *, mask: Any = None, mode: Any = "zeroing", merge: Any = None
) -> Register:
    kind = ir_name(dtype)
    return _filled(tiles.full(value, kind, [lanes_of(kind)]), mask, mode, merge)


@register_op
def vdup(
    src: Any, *, mask: Any, position: str = "lowest", mode: Any = "zeroing", merge: Any = None
) -> Register:
    values = as_register(src).lanes()
    (lanes,) = values.shape
    lane = lanes - 1 if _is_second(position, "lowest", "highest") else 0
    return _filled(values.part(0, lane, 1).broadcast(lanes), as_mask(mask), mode, merge)


@register_op
def varange(start: Any, dtype: Any, *, order_mode: Any = OrderMode.INCREASED) -> Register:
    kind = ir_name(dtype)
    lanes = lanes_of(kind)
    steps = tiles.iota([lanes], kind="i32")
    if member(OrderMode, order_mode) is OrderMode.DECREASED:
        steps = steps.apply("neg").apply("add", lanes - 1)
    return Register(steps.cast(kind).apply("add", start))


@register_op
def vselect(src_true: Any, src_false: Any, *, cond_mask: Any) -> Register:
    return Register(as_mask(cond_mask).keep(*alike(None, src_true, src_false)))


@register_op
def vmerge(mask: Any, new: Any, old: Any) -> Register:
    return vselect(new, old, cond_mask=mask)


@register_op
def vmask(src: Any, *, mask: Any) -> Register:
    """Unlike every other op, it leaves the lanes that are off undefined."""
    c, values = current(), as_register(src).lanes()
    c.wording.left_open.add(c.tracer.frame.location())
    return Register(as_mask(mask).keep(values, tiles.undefined(values.kind, values.shape)))


def _rearranged(
    src0: Any, src1: Any, arrange: Callable[[list[Tile]], list[Tile]]
) -> tuple[Any, ...]:
    if not isinstance(src0, Mask):
        return tuple(map(Register, arrange(alike(None, src0, src1))))
    if as_mask(src1).size != src0.size:
        raise Invalid(f"{src0!r} and {src1!r} must have one width")
    lanes = REGISTER_BYTES // src0.size
    return tuple(map(flagged, arrange([src0.over(lanes), src1.over(lanes)])))


@register_op
def vinterleave(src0: Any, src1: Any) -> tuple[Any, ...]:
    def arrange(pair: list[Tile]) -> list[Tile]:
        mixed, (lanes,) = tiles.interleave(pair), pair[0].shape
        return [mixed.part(0, start, lanes) for start in (0, lanes)]

    return _rearranged(src0, src1, arrange)


@register_op
def vdeinterleave(src0: Any, src1: Any) -> tuple[Any, ...]:
    return _rearranged(
        src0, src1, lambda pair: [tiles.concat(pair).every_nth(2, k) for k in (0, 1)]
    )


@register_op
def vpack(src: Any, dtype: Any, *, part: str = "lower") -> Register:
    values, kind = as_register(src, INTEGERS).lanes(), ir_name(dtype)
    if kind not in INTEGERS or 2 * size_of(kind) != size_of(values.kind):
        raise Invalid(f"{src!r} packs into integers of half its width, not {dtype!r}")
    halves = [values.cast(kind), zeros(kind, values.shape[0])]
    return Register(tiles.concat(halves[:: -1 if _is_second(part, "lower", "highest") else 1]))


@register_op
def vunpack(src: Any, dtype: Any, *, part: str = "lower") -> Register:
    values, kind = as_register(src, INTEGERS).lanes(), ir_name(dtype)
    if kind[0] != values.kind[0] or size_of(kind) != 2 * size_of(values.kind):
        raise Invalid(f"{src!r} unpacks into its like of twice the width, not {dtype!r}")
    half = lanes_of(kind)
    return Register(values.part(0, half * _is_second(part, "lower", "upper"), half).cast(kind))


@register_op
def vcompress(src: Any, *, mask: Any) -> Register:
    values = as_register(src).lanes()
    (lanes,) = values.shape
    if as_mask(mask).leading(lanes) is not None:
        return Register(mask.keep(values))
    return Register(compacted(mask.over(lanes), values)[0])


@register_op
def vsqueeze(mask: Any, dtype: Any) -> Register:
    kind = ir_name(dtype)
    if kind in FLOATS:
        raise Invalid("vsqueeze counts in integers")
    ones = as_mask(mask).over(lanes_of(kind)).cast(kind)
    return Register(Tile.of(current().ir.op("scan", ones.value, by="sum", axis=0, exclusive=True)))


@register_op
def vgather_reg(src: Any, index: Any) -> Register:
    values, positions = as_register(src).lanes(), as_register(index, ("u8", "u16", "u32")).lanes()
    if positions.shape != values.shape:
        raise Invalid(f"{index!r} cannot index {src!r}, whose lanes have another width")
    return Register(picked(values, positions.apply("and", values.shape[0] - 1)))
