"""How registers reach UB, and the check for a load that no vmem_bar orders after a store."""

from typing import Any

from truetile.frontends.cannbot import tiles
from truetile.frontends.cannbot.context import current
from truetile.frontends.cannbot.control import Cell, require, when
from truetile.frontends.cannbot.elements import Elements
from truetile.frontends.cannbot.memory import Allocation
from truetile.frontends.cannbot.registers import Mask, compacted, count_of
from truetile.frontends.cannbot.scalars import (
    Extent,
    extent,
    index,
    is_just,
    known,
    least,
    steps_of,
)
from truetile.frontends.cannbot.tensors import as_tensor
from truetile.frontends.cannbot.tiles import Tile
from truetile.frontends.cannbot.vocabulary import BLOCK_BYTES, MemLoc, size_of
from truetile.staging.refusal import Unsupported


def _epoch() -> Cell:
    """Counts the vf blocks and the barriers so far."""
    return Cell(current().cell(None, "barriers passed"))


def _watched() -> set[Any]:
    """The buffers that this block both stores to and loads from."""
    c, key = current(), current().block.key
    return c.noted(("vf loads", key)) & c.noted(("vf stores", key))


def order_stores_before_loads() -> None:
    if _watched():
        _epoch().advance()


def _readable(at: Extent, count: int, room: Extent) -> tuple[Extent, Extent]:
    """A register is loaded whole, even past the end of a buffer. Those lanes are undefined."""
    steps = steps_of(at)
    if steps and steps.high + count <= room:
        return at, count
    start = least(at, room)
    return start, least(room - start, count)


def _store(memory: Elements, at: Extent, values: Tile, flags: Tile | None, count: Extent) -> None:
    if flags is None:
        return when(count > 0, lambda: memory.store_run(at, values, count))
    (lanes,) = values.shape
    start, valid = _readable(at, lanes, memory.count)
    if known(valid == lanes) is not True:
        is_inside = tiles.iota([lanes]).compare("lt", valid).apply("or", flags.apply("not"))
        require(
            is_inside.value, "out-of-bounds", "a lane that is on lies past the end of the buffer"
        )
    return memory.store_run(
        start, flags.select(values, memory.load_run(start, lanes, valid)), valid
    )


class Address:
    """A place in UB, for elements of one dtype."""

    def __init__(
        self,
        tensor: Any,
        offset: Any,
        kind: str | None = None,
        *,
        is_aligned: bool = True,
        cursor: str | None = None,
    ) -> None:
        """`offset` counts the tensor's own elements. With a `cursor`, it is that cursor's step."""
        self.tensor = as_tensor(tensor, MemLoc.UB)
        self.kind = kind or self.tensor.kind
        offset = extent(offset)
        if cursor:
            offset = self._cursor(cursor).advance(offset)
        self.at = self.tensor.in_units_of(self.kind, self.tensor.start + offset)
        self._memory = self.tensor.elements(self.kind)
        unit, steps = BLOCK_BYTES // size_of(self.kind), steps_of(self.at)
        if is_aligned and not (steps and steps.multiple % unit == 0):
            message = f"this address in {self.tensor.allocation} is not a multiple of 32 bytes"
            require(self.at % unit == 0, "invalid-operand", message)

    def _cursor(self, use: str) -> Cell:
        c, block = current(), current().block
        place = self.tensor.window, index(self.tensor.offset)
        uses = block.state.setdefault(("cursor", self.tensor.allocation.key), (use, place))
        if uses != (use, place):
            raise Unsupported("post_update in two ways on one buffer is not implemented")
        if place not in block.state:
            with c.ir.inside(block.region):
                block.state[place] = c.allocate("cursor", "index", [1], 0)
        return Cell(block.state[place])

    def _stamps(self, use: str) -> tuple[Elements, int] | None:
        """The epoch of the last store to each cell, and how many cells an element has."""
        c, tensor = current(), self.tensor
        allocation = tensor.allocation
        c.note((f"vf {use}", current().block.key), allocation.key)
        ratio = size_of(self.kind) // size_of(allocation.cell)
        if allocation.key not in _watched() or ratio == 0:
            return None
        size, key = allocation.cells * allocation.slots, ("stamps", allocation.key)
        zero = c.ir.constant("i32", 0)
        buffer = c.constant(key, lambda: c.allocate("store stamps", "i32", [size], zero))
        stamps = Allocation(key, MemLoc.UB, "i32", allocation.cells, buffer, slots=allocation.slots)
        return Elements(stamps, stamps.view(tensor.slot), "i32"), ratio

    def _require_ordered(self, stamps: Tile) -> None:
        require(
            stamps.compare("ne", _epoch().get()).value,
            "missing-barrier",
            f"this loads what the same vf block has stored in {self.tensor.allocation}, and a "
            "device may give it the older bytes",
            'put vmem_bar("vst_vld") between the two',
        )

    def _note_store(self) -> None:
        c = current()
        if self.tensor.allocation is not c.core.private.get(MemLoc.UB):
            c.wording.register_stores.add(c.tracer.frame.location())

    def load(self, count: int) -> Tile:
        start, valid = _readable(self.at, count, self._memory.count)
        if watched := self._stamps("loads"):
            stamps, ratio = watched
            self._require_ordered(stamps.load_run(start * ratio, count * ratio, valid * ratio))
        return self._memory.load_run(start, count, valid)

    def store(self, values: Tile, mask: Mask | None = None, count: Extent = None) -> None:
        """The lanes of a mask, or the first `count`, or else all."""
        (lanes,) = values.shape
        count = mask.leading(lanes) if mask else lanes if count is None else count
        flags = mask.over(lanes) if mask and count is None else None
        self._note_store()
        _store(self._memory, self.at, values, flags, count)
        if watched := self._stamps("stores"):
            stamps, ratio = watched
            now = tiles.full(_epoch().get(), "i32", [lanes * ratio])
            flags = flags and tiles.interleave([flags] * ratio)
            _store(stamps, self.at * ratio, now, flags, None if flags else count * ratio)

    def _positions(self, offsets: Tile) -> Tile:
        return offsets if is_just(self.at, 0) else offsets.cast("index").apply("add", self.at)

    def gather(self, offsets: Tile, flags: Tile | None) -> Tile:
        positions = self._positions(offsets)
        if watched := self._stamps("loads"):
            stamps, ratio = watched
            self._require_ordered(stamps.gather(positions.cast("index").apply("mul", ratio), flags))
        return self._memory.gather(positions, flags)

    def scatter(self, offsets: Tile, values: Tile, mask: Mask) -> None:
        (lanes,) = offsets.shape
        count = mask.leading(lanes)
        if count is None:
            flags = mask.over(lanes)
            (offsets, values), count = compacted(flags, offsets, values), count_of(flags)
        positions = self._positions(offsets)
        self._note_store()
        self._memory.scatter(positions, values, count, "unique")
        if watched := self._stamps("stores"):
            now = tiles.full(_epoch().get(), "i32", values.shape)
            watched[0].scatter(positions.cast("index").apply("mul", watched[1]), now, count)
