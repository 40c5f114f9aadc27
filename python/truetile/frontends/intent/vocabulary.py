"""What a script can name under `intent.language`, apart from the ops."""

import enum
from dataclasses import dataclass
from typing import Any, NoReturn

from truetile import dtypes
from truetile.errors import InputError


@dataclass(frozen=True)
class DType:
    name: str  # the same in the IR

    @property
    def bits(self) -> int:
        return 1 if self.name == "bool" else dtypes.BITS[self.name]

    def __repr__(self) -> str:
        return f"I.{self.name}"


DTYPES = {name: DType(name) for name in dtypes.BITS.keys() - dtypes.NIBBLES - {"f8e8m0fnu"}}


@dataclass(frozen=True)
class Format:
    """Of scaled or quantised data."""

    name: str


@dataclass(frozen=True)
class Intrinsic:
    """Only a name: a kernel's body is read, never run."""

    name: str

    def __getattr__(self, member: str) -> "Intrinsic":
        if member.startswith("_"):
            raise AttributeError(member)
        return Intrinsic(f"{self.name}.{member}")

    def __call__(self, *args: Any, **named: Any) -> NoReturn:
        raise InputError(f"{self} can be used only inside a kernel, if at all")

    def __repr__(self) -> str:
        return f"I.{self.name}"


class Enum(enum.Enum):
    """The base of the types that only a constexpr can have."""


@dataclass(frozen=True, kw_only=True)
class Constraints:
    strides: tuple[int | str | None, ...] | None = None  # in elements
    alias: str | None = None
    noalias: bool = False

    def __post_init__(self) -> None:
        strides = () if self.strides is None else self.strides
        is_list = isinstance(strides, tuple | list)
        if not is_list or not all(isinstance(stride, int | str | None) for stride in strides):
            raise InputError(f"strides is a tuple of integers, names and None, not {strides!r}")
        if self.alias is not None and self.noalias:
            raise InputError("a view cannot have both alias and noalias")


@dataclass(frozen=True)
class ViewType:
    direction: str
    dtype: DType
    shape: tuple[int | str, ...]
    constraints: Constraints


@dataclass(frozen=True)
class ViewAnnotation:
    direction: str

    def __getitem__(self, items: Any) -> ViewType:
        match items:
            case (DType() as dtype, [*shape]):
                constraints = Constraints()
            case (DType() as dtype, [*shape], Constraints() as constraints):
                pass
            case _:
                raise InputError("a view takes a dtype, a shape and perhaps I.constraints(...)")
        for extent in shape:
            is_symbol = isinstance(extent, str) and extent.isidentifier()
            if not is_symbol and (type(extent) is not int or extent < 0):
                raise InputError(f"an extent is a name or a whole number from 0, not {extent!r}")
        if constraints.strides is not None and len(constraints.strides) != len(shape):
            raise InputError(f"a view of rank {len(shape)} needs as many strides")
        return ViewType(self.direction, dtype, tuple(shape), constraints)


@dataclass(frozen=True)
class Constexpr:
    kind: type

    def __class_getitem__(cls, kind: type) -> "Constexpr":
        if not isinstance(kind, type):
            raise InputError(f"I.Constexpr takes a Python type, such as int, not {kind!r}")
        return cls(kind)
