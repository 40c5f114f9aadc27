"""The values that a `pl` kernel handles at run time."""

import reprlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, TypeAlias

from truetile import dtypes
from truetile.staging.emitter import Index, Value
from truetile.staging.language import Shown, Storage, Symbolic, Unavailable
from truetile.staging.records import record
from truetile.staging.refusal import Invalid

BLOCK_BYTES = 32  # the unit in which a vector core addresses its memory
CLUSTERS = 24  # of an A2/A3 chip; each has one cube core and two vector cores

# An integer as a polynomial in unknowns, so that (r + 16) - r is known to be 16. It maps each
# sorted product of unknowns to its coefficient.
Polynomial: TypeAlias = Mapping[tuple[int, ...], int]


def new_storage() -> Storage:
    return frozenset([object()])


def _data(part: Index) -> Value:
    assert isinstance(part, Value)
    return part


@record
class Scalar(Symbolic):
    value: Value
    polynomial: Polynomial | None = field(default=None, compare=False)
    is_task: bool = False  # a task's id, which None may stand in for on another path
    # An integer that the compiler replaces by its value, such as an unrolled loop's index. It does
    # the arithmetic on these itself, and then // and % floor.
    is_folded: bool = field(default=False, compare=False)
    # A constant that is written where it is used, and not read from a variable.
    is_literal: bool = field(default=False, compare=False)

    @property
    def dtype(self) -> str:
        return self.value.type.dtype

    def parts(self) -> tuple[Index, ...]:
        return (self.value,)

    def with_parts(self, parts: Sequence[Index]) -> "Scalar":
        return self if parts[0] == self.value else Scalar(_data(parts[0]), is_task=self.is_task)


# An int, or a Scalar of dtype index that is not a constant.
Extent: TypeAlias = int | Scalar
Extents: TypeAlias = tuple[Extent, ...]


def indices(extents: Sequence[Extent]) -> list[Index]:
    return [extent if isinstance(extent, int) else extent.value for extent in extents]


def _rebuild(old: Extents, parts: Sequence[Index]) -> Extents:
    return tuple(
        extent if part == own else part if isinstance(part, int) else Scalar(part)
        for extent, own, part in zip(old, indices(old), parts, strict=True)
    )


@dataclass(frozen=True)
class Peers:
    """The same view of a window on each rank of its group."""

    view: Value  # with the rank as an added first axis
    count: int
    rank: Extent  # that of the code being lowered


@record
class Tensor(Symbolic):
    """A view of global memory."""

    view: Value
    shape: Extents
    valid: Extents
    peers: Peers | None = None
    is_strided: bool = False  # its elements may not be next to each other in row-major order
    # Of a slice or a reshape: equal only for views of the same elements in the same order.
    derivation: Hashable = field(default=None, compare=False)
    is_untracked: bool = field(default=False, compare=False)  # as an argument, by pl.no_dep

    @property
    def place(self) -> Hashable:
        return self.derivation or self.view

    @property
    def dtype(self) -> str:
        return self.view.type.dtype

    def parts(self) -> tuple[Index, ...]:
        return (self.view, *indices(self.shape), *indices(self.valid))

    def with_parts(self, parts: Sequence[Index]) -> "Tensor":
        extents = _rebuild(self.shape + self.valid, parts[1:])
        shape, valid = extents[: len(self.shape)], extents[len(self.shape) :]
        if parts[0] == self.view:
            return replace(self, shape=shape, valid=valid)
        return Tensor(_data(parts[0]), shape, valid, is_strided=self.is_strided)

    def shown(self) -> Shown:
        return Shown(self.view, indices(self.valid))


@record
class Tile(Symbolic):
    """A value on a core: one of the language's tiles, or a tensor computed in core code."""

    value: Value
    valid: Extents
    # One of the language's tiles. These never go below rank 2, and some ops treat them differently.
    is_explicit: bool = False
    # The valid shape was narrowed, so the elements outside it may still be defined.
    has_live_tail: bool = False
    # The matrix unit made it, and narrows it when it is stored.
    is_accumulator: bool = False
    # On some path its name is a tensor in global memory, of which this is a copy.
    may_be_tensor: bool = False
    # Its elements may not be next to each other in row-major order on the device.
    is_strided: bool = False
    # Shared by the values that are one buffer on the device.
    storage: Storage = field(default_factory=new_storage, compare=False)

    @property
    def dtype(self) -> str:
        return self.value.type.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.type.shape

    @property
    def is_whole(self) -> bool:
        return self.valid == self.shape

    def parts(self) -> tuple[Index, ...]:
        return (self.value, *indices(self.valid))

    def with_parts(self, parts: Sequence[Index]) -> "Tile":
        return replace(self, value=_data(parts[0]), valid=_rebuild(self.valid, parts[1:]))

    def with_storage(self, storage: Storage) -> "Tile":
        return replace(self, storage=storage)

    def shown(self) -> Shown:
        return Shown(self.value, indices(self.valid))


@record
class Scales(Symbolic):
    """A tensor in an MX layout, or a tile that was loaded from one. Few ops can take it."""

    data: Tensor | Tile
    layout: str

    def parts(self) -> tuple[Index, ...]:
        return self.data.parts()

    def with_parts(self, parts: Sequence[Index]) -> "Scales":
        return replace(self, data=self.data.with_parts(parts))

    def shown(self) -> Shown:
        return self.data.shown()


@record
class Array(Symbolic):
    """A pl.array, held as a tile of rank 1."""

    value: Value
    storage: Storage = field(default_factory=new_storage, compare=False)

    def parts(self) -> tuple[Index, ...]:
        return (self.value,)

    def with_parts(self, parts: Sequence[Index]) -> "Array":
        return replace(self, value=_data(parts[0]))

    def with_storage(self, storage: Storage) -> "Array":
        return replace(self, storage=storage)


def show(extents: Sequence[Extent]) -> str:
    return f"[{', '.join(str(e) if isinstance(e, int) else '?' for e in extents)}]"


def describe(value: Any) -> str:
    """For a message, in the language's terms."""
    match value:
        case Scalar():
            return f"a scalar of {value.dtype}"
        case Tile() | Tensor():
            article = "an" if value.dtype[0] in "if" else "a"
            return f"{article} {value.dtype}{show(value.shape)} {type(value).__name__.lower()}"
        case Scales():
            return f"{describe(value.data)} in the layout {value.layout}"
        case Array():
            return "an array"
        case Unavailable():
            return f"a value that {value.reason}"
        case list() | tuple():
            return f"a list of {len(value)}"
        case int() if value.bit_length() > 64:
            return f"an integer of {value.bit_length()} bits"
        case Enum():
            return f"{type(value).__name__}.{value.name}"
    text = reprlib.repr(value)
    return f"a Python {type(value).__name__}" if "..." in text else text


def require_whole_bytes(dtype: str, *boxes: Sequence[Any]) -> None:
    """A device packs 4-bit elements in pairs along the last axis. A box is a shape or an offset."""
    for last in (box[-1] for box in boxes if box and dtype in dtypes.NIBBLES):
        if isinstance(last, int) and last % 2:
            raise Invalid(
                f"{dtype} is stored in pairs, so sizes and offsets on the last axis must be even, "
                f"and one here is {last}"
            )


def same_category(a: str, b: str) -> bool:
    return (a in dtypes.FLOATS) == (b in dtypes.FLOATS) and (a == "bool") == (b == "bool")
