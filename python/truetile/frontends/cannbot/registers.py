"""Vector registers of 256 bytes, and masks of 256 bits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from truetile import dtypes
from truetile.frontends.cannbot import tiles
from truetile.frontends.cannbot.context import current
from truetile.frontends.cannbot.scalars import Extent, from_index, index, is_just
from truetile.frontends.cannbot.tiles import Tile
from truetile.frontends.cannbot.vocabulary import (
    BY_IR_NAME,
    REGISTER_BYTES,
    DType,
    size_of,
    spelled,
    unsigned,
)
from truetile.staging.emitter import Index
from truetile.staging.language import Symbolic
from truetile.staging.refusal import Invalid

FLOATS = frozenset({"f16", "bf16", "f32"})
INTEGERS = dtypes.INTEGERS
NUMBERS = FLOATS | INTEGERS


def lanes_of(kind: str) -> int:
    return REGISTER_BYTES // size_of(kind)


def zeros(kind: str, count: int) -> Tile:
    """Of zero bits, which not every dtype has a number for."""
    if kind == "bool" or kind in NUMBERS:
        return tiles.full(0, kind, [count])
    return tiles.full(0, unsigned(size_of(kind)), [count]).bitcast(kind)


def spaced(values: Tile, step: int, position: int = 0) -> Tile:
    """Each element at one position of a group of `step`, whose others are 0."""
    group = [zeros(values.kind, values.shape[0])] * step
    group[position] = values
    return tiles.interleave(group)


@dataclass(frozen=True, repr=False)
class Register(Symbolic):
    """`data` may hold only every second or fourth lane, and the others are then 0. That is how an
    unpacking load and a narrowing cast leave them, and how the next op usually wants them."""

    data: Tile

    @staticmethod
    def padded(values: Tile) -> "Register":
        """The lanes after these are 0."""
        rest = lanes_of(values.kind) - values.shape[0]
        return Register(tiles.concat([values, zeros(values.kind, rest)]) if rest else values)

    @property
    def kind(self) -> str:
        return self.data.kind

    @property
    def dtype(self) -> DType:
        return BY_IR_NAME[self.kind]

    def lanes(self, step: int = 1, first: int = 0) -> Tile:
        gap = lanes_of(self.kind) // self.data.shape[0]
        if gap == step and first == 0:
            return self.data
        return (spaced(self.data, gap) if gap > 1 else self.data).every_nth(step, first)

    def parts(self) -> tuple[Index, ...]:
        return (self.data.value,)

    def with_parts(self, parts: Sequence[Index]) -> "Register":
        return Register(Tile.of(current().ir.value(parts[0])))

    def is_same(self, other: Symbolic) -> bool:
        return self.parts() == other.parts()

    def __repr__(self) -> str:
        return f"a register of {spelled(self.kind)}"


@dataclass(frozen=True, eq=False, repr=False)
class Mask(Symbolic):
    """A lane is on if the bit for its first byte is. It has either `flags` or a `count`."""

    size: int  # of the elements that it was made for
    flags: Tile | None = None
    count: Extent = None  # of the leading lanes that are on
    is_all: bool = False  # which holds for elements of any size

    @property
    def elem_bits(self) -> int:
        return 8 * self.size

    def leading(self, lanes: int) -> Extent:
        """How many of that many lanes are on, if those are the first; or else None."""
        if self.is_all:
            return lanes
        return self.count if lanes * self.size == REGISTER_BYTES else None

    def over(self, lanes: int) -> Tile:
        if self.is_all:
            return tiles.full(True, "bool", [lanes])
        flags = self.flags or _first(self.count, REGISTER_BYTES // self.size)
        own = flags.shape[0]
        return flags.every_nth(own // lanes) if own >= lanes else spaced(flags, lanes // own)

    def drops(self, lanes: int) -> bool:
        """Whether any of that many lanes may be off."""
        return not is_just(self.leading(lanes), lanes)

    def keep(self, values: Tile, otherwise: Any = None) -> Tile:
        """The lanes that are off become 0, or take another value."""
        (lanes,) = values.shape
        if not self.drops(lanes):
            return values
        return self.over(lanes).select(
            values, zeros(values.kind, lanes) if otherwise is None else otherwise
        )

    def parts(self) -> tuple[Index, ...]:
        return (self.flags.value if self.flags else index(self.count),)

    def with_parts(self, parts: Sequence[Index]) -> "Mask":
        if self.flags:
            return replace(self, flags=Tile.of(current().ir.value(parts[0])))
        return replace(self, count=from_index(parts[0]))

    def is_same(self, other: Symbolic) -> bool:
        assert isinstance(other, Mask)
        return (self.size, self.is_all, self.parts()) == (other.size, other.is_all, other.parts())

    def __repr__(self) -> str:
        return f"a mask for elements of {self.elem_bits} bits"


def _first(count: Extent, lanes: int) -> Tile:
    c = current()

    def make() -> Any:
        return tiles.iota([lanes], kind="i32").compare("lt", count).value

    if isinstance(count, int):
        return Tile.of(c.constant(("first lanes", count, lanes), make))
    # A tail mask serves many ops.
    key = "first lanes", index(count), lanes
    if key not in c.core.private or not c.ir.is_visible(c.core.private[key]):
        c.core.private[key] = make()
    return Tile.of(c.core.private[key])


def flagged(flags: Tile) -> Mask:
    return Mask(REGISTER_BYTES // flags.shape[0], flags)


def as_mask(value: Any) -> Mask:
    if not isinstance(value, Mask):
        raise Invalid(f"a mask is needed here, not {value!r}")
    return value


def as_register(value: Any, kinds: Collection[str] | None = None) -> Register:
    if not isinstance(value, Register):
        raise Invalid(f"a register is needed here, not {value!r}")
    if kinds is not None and value.kind not in kinds:
        raise Invalid(f"this op cannot take {value!r}")
    return value


def alike(kinds: Collection[str] | None, *values: Any) -> list[Tile]:
    """The lanes of registers that must have one dtype."""
    registers = [as_register(value, kinds) for value in values]
    for other in registers[1:]:
        if other.kind != registers[0].kind:
            raise Invalid(f"{registers[0]!r} and {other!r} must have one dtype")
    return [register.lanes() for register in registers]


def compacted(flags: Tile, *sources: Tile) -> list[Tile]:
    """The lanes of each that are on, and then zeros."""
    ir, (lanes,) = current().ir, flags.shape
    ranks = Tile.of(ir.op("scan", flags.cast("i32").value, by="sum", axis=0))
    positions = flags.select(ranks, 0).value  # the other lanes go to a spare first element

    def compact(values: Tile) -> Tile:
        operands = zeros(values.kind, lanes + 1).value, positions, values.value, [lanes]
        return Tile.of(ir.op("scatter", *operands, axis=0, update="replace")).part(0, 1, lanes)

    return [compact(values) for values in sources]


def count_of(flags: Tile) -> Extent:
    return from_index(flags.cast("index").reduce("sum").first().value)


def picked(values: Tile, positions: Tile) -> Tile:
    return Tile.of(current().ir.op("gather", values.value, positions.value, axis=0))
