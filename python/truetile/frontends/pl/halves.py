"""A vector lane's half of a tile."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from truetile.frontends.pl.groups import LANES
from truetile.frontends.pl.scalars import Scalars
from truetile.frontends.pl.values import Extent, Extents, Tile, indices, show
from truetile.staging.emitter import Emitter, Type, Value
from truetile.staging.refusal import Unsupported


def halved(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    """Of an odd extent lane 0 has the larger part, and lane 1 has room to spare."""
    return _with_extent(shape, axis, -(-shape[axis] // LANES))  # type: ignore[return-value]


def _with_extent(extents: Sequence[Extent], axis: int, extent: Extent) -> Extents:
    changed = list(extents)
    changed[axis] = extent
    return tuple(changed)


@dataclass(frozen=True)
class Half:
    ir: Emitter
    scalars: Scalars
    axis: int  # counted from the last
    lane: Extent
    stride: int | None = None  # from lane 0's start to lane 1's, if that is less than a half

    def divides(self, shape: tuple[int, ...]) -> bool:
        """The compiler gives both lanes all of a tile that has only one row or column to halve."""
        if len(shape) < 2 or shape[self.axis] == 1:
            return False
        if any(extent > 1 for extent in shape[:-2]):
            raise Unsupported(f"halving a tile of the shape {show(shape)} is not implemented")
        return True

    def box(self, shape: tuple[int, ...], valid: Sequence[Extent]) -> tuple[Extents, Extents]:
        """Where this half of a tile starts, and its valid shape."""
        size = halved(shape, self.axis)[self.axis]
        start = self.scalars.product([self.lane, self.stride or size])
        count = self.scalars.remaining(valid[self.axis], start, size)
        corner = _with_extent([0] * len(shape), self.axis, start)
        return corner, _with_extent(valid, self.axis, count)

    def moved(self, offsets: Sequence[Extent], shape: tuple[int, ...]) -> Extents:
        """Where this half goes, if the whole tile goes to `offsets`."""
        start = self.box(shape, shape)[0][self.axis]
        moved = self.scalars.extent(self.scalars.binary("add", offsets[self.axis], start))
        return _with_extent(offsets, self.axis, moved)

    def of(self, tile: Tile) -> Tile:
        corner, valid = self.box(tile.shape, tile.valid)
        shape = halved(tile.shape, self.axis)
        value = self.ir.op("extract", tile.value, indices(corner), indices(valid), shape=shape)
        return replace(tile, value=value, valid=valid, has_live_tail=False)

    def in_whole(self, half: Value, shape: tuple[int, ...], valid: Sequence[Extent]) -> Value:
        """The other lane's part is undefined, so a result that needs it is never a wrong one."""
        corner, own = self.box(shape, valid)
        whole = self.ir.undefined(Type("tile", half.type.dtype, shape))
        return self.ir.op("insert", whole, half, indices(corner), indices(own))
