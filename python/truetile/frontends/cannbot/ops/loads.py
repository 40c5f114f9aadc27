"""From UB to registers."""

from typing import Any

from truetile.frontends.cannbot import tiles
from truetile.frontends.cannbot.control import require
from truetile.frontends.cannbot.ops.masks import element_size
from truetile.frontends.cannbot.registers import (
    FLOATS,
    Mask,
    Register,
    as_mask,
    as_register,
    lanes_of,
)
from truetile.frontends.cannbot.scalars import Extent, extent, is_just
from truetile.frontends.cannbot.table import register_op
from truetile.frontends.cannbot.tensors import as_tensor
from truetile.frontends.cannbot.tiles import Tile
from truetile.frontends.cannbot.ub_access import Address
from truetile.frontends.cannbot.vocabulary import (
    BLOCK_BYTES,
    REGISTER_BYTES,
    BrcMode,
    UnpackMode,
    member,
    size_of,
    unsigned,
)
from truetile.staging.refusal import Invalid, Unsupported

BLOCKS = REGISTER_BYTES // BLOCK_BYTES
_WIDTHS = {"b8": 1, "b16": 2, "b32": 4}
_MASK_BYTES = REGISTER_BYTES // 8


def _source(
    tensor: Any, offset: Any, post_update: bool, kind: str | None = None, **options: Any
) -> Address:
    return Address(tensor, offset, kind, cursor="load" if post_update else None, **options)


def kind_for_width(kind: str, width: Any) -> str:
    if width is not None and width not in _WIDTHS:
        raise Invalid(f"a width is one of {', '.join(_WIDTHS)}, not {width!r}")
    return kind if width is None or _WIDTHS[width] == size_of(kind) else unsigned(_WIDTHS[width])


def _with_width(tensor: Any, offset: Any, width: Any, post_update: bool, **options: Any) -> Address:
    kind = kind_for_width(as_tensor(tensor).kind, width)
    if size_of(kind) != size_of(tensor.kind) and (post_update or not is_just(extent(offset), 0)):
        raise Unsupported("an offset with a width that is not the tensor's is not implemented")
    return _source(tensor, offset, post_update, kind, **options)


@register_op
def vload(tensor: Any, offset: Any = 0, *, post_update: bool = False) -> Register:
    source = _source(tensor, offset, post_update)
    return Register(source.load(lanes_of(source.kind)))


@register_op
def vload_unalign_init(tensor: Any, offset: Any = 0) -> None:
    """It fetches ahead, which changes no value."""
    as_tensor(tensor)


@register_op
def vload_unalign(tensor: Any, offset: Any = 0) -> Register:
    source = Address(tensor, offset, is_aligned=False)
    return Register(source.load(lanes_of(source.kind)))


@register_op
def vload_broadcast(
    tensor: Any, offset: Any = 0, *, mode: Any = None, width: Any = None, post_update: bool = False
) -> Register:
    if mode is None or member(BrcMode, mode) is BrcMode.FULL:
        source = _with_width(tensor, offset, width, post_update, is_aligned=False)
        lanes = source.load(1).broadcast(lanes_of(source.kind))
        return Register(lanes if width is None else lanes.as_bytes_of("u32"))
    if post_update or width is not None:
        raise Invalid("only a broadcast to every lane takes a width or post_update")
    source = Address(tensor, offset, is_aligned=False)
    size = size_of(source.kind)
    blocks = source.load(BLOCKS).reshape(BLOCKS, 1).broadcast(BLOCKS, BLOCK_BYTES // size)
    return Register(blocks.reshape(lanes_of(source.kind)).bitcast(unsigned(size)))


@register_op
def vload_upsample(tensor: Any, offset: Any = 0, *, post_update: bool = False) -> Register:
    source = _source(tensor, offset, post_update)
    return Register(tiles.interleave([source.load(lanes_of(source.kind) // 2)] * 2))


@register_op
def vload_downsample(tensor: Any, offset: Any = 0, *, post_update: bool = False) -> Register:
    source = _source(tensor, offset, post_update)
    return Register(source.load(2 * lanes_of(source.kind)).every_nth(2))


@register_op
def vload_deinterleave(
    tensor: Any, offset: Any = 0, *, width: Any = None, post_update: bool = False
) -> tuple[Register, Register]:
    source = _with_width(tensor, offset, width, post_update)
    pairs = source.load(2 * lanes_of(source.kind))
    return Register(pairs.every_nth(2)), Register(pairs.every_nth(2, 1))


@register_op
def vload_unpack(
    tensor: Any, offset: Any = 0, *, unpack_mode: Any, post_update: bool = False
) -> Register:
    """Upstream ignores post_update here."""
    source = Address(tensor, offset)
    size, (wanted, times) = size_of(source.kind), member(UnpackMode, unpack_mode).value
    if size > 2 or wanted not in (None, size):
        raise Invalid(f"this mode cannot unpack {source.tensor!r}")
    values = source.load(lanes_of(source.kind) // times)
    if source.kind in FLOATS:
        return Register(values)
    return Register(values.bitcast(unsigned(size)).cast("i32" if size == 2 else unsigned(times)))


def block_offsets(kind: str, starts: Tile) -> Tile:
    """The elements of eight blocks, from where each starts."""
    shape = BLOCKS, BLOCK_BYTES // size_of(kind)
    offsets = starts.reshape(BLOCKS, 1).broadcast(*shape).apply("add", tiles.iota(shape, 1))
    return offsets.reshape(lanes_of(kind))


def strided_offsets(kind: str, block_stride: Extent, repeat_stride: Extent) -> Tile:
    blocks = (
        tiles.iota([BLOCKS]).apply("mul", extent(block_stride)).apply("add", extent(repeat_stride))
    )
    return block_offsets(kind, blocks.apply("mul", BLOCK_BYTES // size_of(kind)))


def _whole_blocks(flags: Tile, lanes: int) -> Tile:
    return flags.reshape(BLOCKS, 1).broadcast(BLOCKS, lanes // BLOCKS).reshape(lanes)


@register_op
def vload_strided(
    tensor: Any, offset: Any, mask: Any, *, block_stride: Any, repeat_stride: Any = 0
) -> Register:
    source = Address(tensor, offset)
    lanes = lanes_of(source.kind)
    flags = as_mask(mask).over(lanes).cast("i32").reshape(BLOCKS, lanes // BLOCKS)
    wanted = _whole_blocks(flags.reduce("max").cast("bool"), lanes)
    return Register(
        source.gather(strided_offsets(source.kind, block_stride, repeat_stride), wanted)
    )


@register_op
def vgather(tensor: Any, index: Any, *, mask: Any) -> Register:
    source, offsets = Address(tensor, 0), as_register(index, ("u16", "u32")).lanes()
    if size_of(offsets.kind) // size_of(source.kind) not in (1, 2):
        raise Invalid(f"{index!r} cannot index {tensor!r}")
    (lanes,) = offsets.shape
    flags = mask.over(lanes) if as_mask(mask).drops(lanes) else None
    return Register(source.gather(offsets, flags))


@register_op
def vgather_datablock(tensor: Any, index: Any, *, mask: Any = None) -> Register:
    source, words = Address(tensor, 0), lanes_of("u32")
    starts = as_register(index, ["u32"]).lanes().part(0, 0, BLOCKS).cast("index")
    flags = (Mask(4, is_all=True) if mask is None else as_mask(mask)).over(words).part(0, 0, BLOCKS)
    is_aligned = flags.select(starts, 0).apply("rem.trunc", BLOCK_BYTES).compare("eq", 0)
    require(is_aligned.value, "invalid-operand", "the index of a block is a multiple of 32 bytes")
    offsets = block_offsets(source.kind, starts.apply("div.trunc", size_of(source.kind)))
    return Register(source.gather(offsets, _whole_blocks(flags, offsets.shape[0])))


@register_op
def vmask_load(tensor: Any, offset: Any = 0, *, elem_bits: Any = 32, dist: str = "norm") -> Mask:
    counts = {"norm": _MASK_BYTES, "upsample": _MASK_BYTES // 2, "downsample": _MASK_BYTES * 2}
    if dist not in counts:
        raise Invalid(f"dist is one of {', '.join(counts)}, not {dist!r}")
    source, count = Address(tensor, offset, is_aligned=dist != "upsample"), counts[dist]
    octets = source.load(count // size_of(source.kind)).as_bytes_of("u8")
    bits = (
        octets.reshape(count, 1).broadcast(count, 8).apply("shr", tiles.iota([count, 8], 1, "u8"))
    )
    flags = bits.apply("and", 1).cast("bool").reshape(8 * count)
    if dist != "norm":
        flags = tiles.interleave([flags] * 2) if dist == "upsample" else flags.every_nth(2)
    return Mask(element_size(elem_bits), flags)
