"""From registers to UB."""

from dataclasses import dataclass, replace
from typing import Any

from truetile.frontends.cannbot import tiles
from truetile.frontends.cannbot.context import current
from truetile.frontends.cannbot.ops.loads import kind_for_width, strided_offsets
from truetile.frontends.cannbot.ops.system import squeeze_status
from truetile.frontends.cannbot.registers import (
    alike,
    as_mask,
    as_register,
    compacted,
    count_of,
)
from truetile.frontends.cannbot.scalars import Extent, extent
from truetile.frontends.cannbot.table import Place, op, register_op
from truetile.frontends.cannbot.tensors import Tensor, as_tensor
from truetile.frontends.cannbot.tiles import Tile
from truetile.frontends.cannbot.ub_access import Address, order_stores_before_loads
from truetile.frontends.cannbot.vocabulary import (
    REGISTER_BYTES,
    MergeMode,
    PackMode,
    member,
    size_of,
    unsigned,
)
from truetile.staging.refusal import Invalid

_BARRIERS = ("vst_vld", "vld_vst", "vst_vst")


def _target(
    tensor: Any, offset: Any, values: Tile, post_update: bool = False, **options: Any
) -> Address:
    """The bits are stored as they are, whatever the tensor's dtype."""
    return Address(tensor, offset, values.kind, cursor="store" if post_update else None, **options)


@register_op
def vstore(tensor: Any, offset: Any, value: Any, mask: Any, *, post_update: bool = False) -> None:
    values = as_register(value).lanes()
    _target(tensor, offset, values, post_update).store(values, as_mask(mask))


@register_op
def vstore_mask(
    tensor: Any, offset: Any, value: Any, mask: Any, *, merge_mode: Any = MergeMode.ZEROING
) -> None:
    member(MergeMode, merge_mode)
    vstore(tensor, offset, value, mask)


@register_op
def vstore_first(tensor: Any, offset: Any, value: Any, *, post_update: bool = False) -> None:
    values = as_register(value).data
    _target(tensor, offset, values, post_update, is_aligned=False).store(values.part(0, 0, 1))


@register_op
def vstore_interleave(tensor: Any, offset: Any, src0: Any, src1: Any, *, width: Any = None) -> None:
    halves = alike(None, src0, src1)
    kind = kind_for_width(halves[0].kind, width)
    values = tiles.interleave([half.as_bytes_of(kind) for half in halves])
    _target(tensor, offset, values).store(values)


@register_op
def vstore_pack(
    tensor: Any, offset: Any, value: Any, mask: Any, *, pack_mode: Any, post_update: bool = False
) -> None:
    """Upstream ignores post_update here."""
    register, (slot, kept) = as_register(value), member(PackMode, pack_mode).value
    size = size_of(register.kind)
    if size_of(as_tensor(tensor).kind) != kept or size > slot:
        raise Invalid(f"this mode cannot pack {register!r} into {tensor!r}")
    if size == kept:
        values = register.lanes(slot // size)
    else:
        low = register.lanes().as_bytes_of(unsigned(slot)).cast(unsigned(kept))
        values = low.bitcast(tensor.kind)
    _target(tensor, offset, values).store(values, as_mask(mask))


@register_op
def vstore_strided(
    tensor: Any, offset: Any, value: Any, mask: Any, *, block_stride: Any, repeat_stride: Any = 0
) -> None:
    values = as_register(value).lanes()
    offsets = strided_offsets(values.kind, block_stride, repeat_stride)
    _target(tensor, offset, values).scatter(offsets, values, as_mask(mask))


@register_op
def vscatter(tensor: Any, src: Any, index: Any, *, mask: Any) -> None:
    register, offsets = as_register(src), as_register(index, ("u16", "u32")).lanes()
    step = size_of(offsets.kind) // size_of(register.kind)
    if step != (2 if size_of(register.kind) == 1 else 1):
        raise Invalid(f"{index!r} cannot place {register!r}")
    values = register.lanes(step)
    _target(tensor, 0, values).scatter(offsets, values, as_mask(mask))


@register_op
def vmask_store(tensor: Any, offset: Any, mask: Any, *, dist: str = "norm") -> None:
    if dist not in ("norm", "pack"):
        raise Invalid(f'dist is "norm" or "pack", not {dist!r}')
    count = REGISTER_BYTES // (8 if dist == "norm" else 16)
    flags = replace(as_mask(mask), is_all=False).over(8 * count).cast("u8").reshape(count, 8)
    octets = flags.apply("shl", tiles.iota([count, 8], 1, "u8")).reduce("sum").reshape(count)
    values = octets.as_bytes_of(as_tensor(tensor).kind)
    _target(tensor, offset, values, is_aligned=dist == "norm").store(values)


@register_op
def vmem_bar(mode: str = "vst_vld") -> None:
    if mode not in _BARRIERS:
        raise Invalid(f"a barrier's mode is one of {', '.join(_BARRIERS)}, not {mode!r}")
    if mode == "vst_vld":
        order_stores_before_loads()


# Compacting stores


@dataclass(frozen=True, eq=False)
class Squeezed:
    values: Tile
    count: Extent


@dataclass(frozen=True, eq=False)
class Stream:
    tensor: Tensor


@register_op
def vsqueeze_and_storeunalign_init(src: Any, *, mask: Any) -> Squeezed:
    values = as_register(src).lanes()
    flags = as_mask(mask).over(values.shape[0])
    return Squeezed(compacted(flags, values)[0], count_of(flags))


@register_op
def vstore_unalign_begin(tensor: Any, *, no_clear_ar: bool = False) -> Stream:
    if not no_clear_ar:
        squeeze_status().set(0)
    return Stream(as_tensor(tensor))


def _stream_of(tensor: Any, ureg: Any) -> Stream:
    if not isinstance(ureg, Stream) or ureg.tensor.allocation is not as_tensor(tensor).allocation:
        raise Invalid("ureg must come from vstore_unalign_begin on the same tensor")
    return ureg


@op(Place.SIMD, "vstore_unalign", "vsqueeze_and_storeunalign", scope="reg")
def vstore_unalign(tensor: Any, offset: Any, value: Any, ureg: Any) -> None:
    c, stream = current(), _stream_of(tensor, ureg)
    if not isinstance(value, Squeezed):
        raise Invalid("the value must come from vsqueeze_and_storeunalign_init")
    allocation, size = stream.tensor.allocation, size_of(value.values.kind)
    if not c.noted(("flushed", allocation.key)):
        c.tracer.warn(
            "lost-update",
            "nothing finalizes this store, so a device drops what follows its last whole 32 bytes",
            "end it with vsqueeze_and_storeunalign_finalize",
        )
    if allocation.location:
        c.wording.left_open.add(allocation.location)
    target = _target(tensor, extent(offset), value.values, is_aligned=False)
    target.at += squeeze_status().advance(value.count * size) // size
    target.store(value.values, count=value.count)


@op(Place.SIMD, "vstore_unalign_post", "vsqueeze_and_storeunalign_finalize", scope="reg")
def vstore_unalign_post(tensor: Any, offset: Any, ureg: Any) -> None:
    current().note(("flushed", _stream_of(tensor, ureg).tensor.allocation.key))


@register_op
def vstorealign_squeeze_status(tensor: Any, offset: Any = 0, *, post_update: bool = False) -> None:
    kind = as_tensor(tensor).kind
    if size_of(kind) != 4:
        raise Invalid(f"the status has 32 bits, so it cannot go to {tensor!r}")
    status = tiles.full(squeeze_status().get(), "u32", [1]).bitcast(kind)
    _target(tensor, offset, status, post_update, is_aligned=False).store(status)
