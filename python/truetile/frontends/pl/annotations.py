"""The objects that kernels are annotated with, and the parameters that they declare."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partialmethod
from typing import Any

from truetile import dtypes
from truetile.findings import Location
from truetile.frontends.pl.scales import LEFT, RIGHT
from truetile.frontends.pl.values import describe, require_whole_bytes
from truetile.limits import MAX_RANK
from truetile.signature import Parameter
from truetile.staging.refusal import Invalid, Unsupported


@dataclass(frozen=True)
class DataType:
    name: str
    bits: int
    ir_name: str | None  # None where truetile has no such dtype

    def get_bit(self) -> int:
        return self.bits

    def get_byte(self) -> int:
        return (self.bits + 7) // 8

    def code(self) -> int:
        return _CODES[self.name]

    def is_float(self) -> bool:
        return not self.is_int() and self.name != "BOOL"

    def is_int(self) -> bool:
        return "INT" in self.name or self.ir_name == "index"

    def __repr__(self) -> str:
        return f"pl.{self.name}"


_IMPLEMENTED = {
    "BOOL": "bool",
    "INDEX": "index",
    "TASK_ID": "index",
    **{f"INT{bits}": f"i{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"UINT{bits}": f"u{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"FP{bits}": f"f{bits}" for bits in (16, 32)},
    "BF16": "bf16",
    "FP8E4M3FN": "f8e4m3fn",
    "FP8E5M2": "f8e5m2",
    "FP8E8M0": "f8e8m0fnu",
    "FP4": "f4e2m1fn",
}
_NOT_IMPLEMENTED = {"HF4": 4, "HF8": 8}
DATA_TYPES = {
    **{name: DataType(name, dtypes.BITS[ir], ir) for name, ir in _IMPLEMENTED.items()},
    **{name: DataType(name, bits, None) for name, bits in _NOT_IMPLEMENTED.items()},
}
for _name, _data_type in DATA_TYPES.items():
    setattr(DataType, _name, _data_type)


# Upstream's numbers for the dtypes, in runs.
_CODES = {
    name: code
    for first, names in {
        0x00: "BOOL",
        0x10: "INT4 INT8 INT16 INT32 INT64 INDEX",
        0x20: "UINT4 UINT8 UINT16 UINT32 UINT64",
        0x30: "FP4 FP8E4M3FN FP8E5M2 FP16 FP32",
        0x36: "FP8E8M0",
        0x40: "BF16 HF4 HF8",
        0x50: "TASK_ID",
    }.items()
    for code, name in enumerate(names.split(), first)
}
_NUMBERED = {code: DATA_TYPES[name] for name, code in _CODES.items()}


def from_code(dtype: Any) -> Any:
    """For the ops that also take a dtype as its number."""
    return _NUMBERED.get(dtype, dtype) if type(dtype) is int else dtype


def ir_dtype(dtype: Any) -> str:
    if not isinstance(dtype, DataType):
        raise Invalid(f"a dtype such as pl.FP32 is needed here, not {describe(dtype)}")
    if dtype.ir_name is None:
        raise Unsupported(f"the dtype {dtype!r} is not implemented")
    return dtype.ir_name


@dataclass(frozen=True)
class DynVar:
    """A dimension whose extent comes from the arguments."""

    name: str

    def _derived(self, operator: str, other: Any) -> "DynVar":
        """An expression is a dimension of its own, which an argument settles."""
        return DynVar(f"({self.name} {operator} {getattr(other, 'name', other)})")

    __add__ = __radd__ = partialmethod(_derived, "+")
    __mul__ = __rmul__ = partialmethod(_derived, "*")
    __sub__ = partialmethod(_derived, "-")
    __floordiv__ = partialmethod(_derived, "//")


@dataclass(frozen=True)
class MemRef:
    """A place on a core for a tile's annotation, with slots in brackets. It changes no value."""

    name: str = ""
    slots: int = 1

    def __getitem__(self, slot: Any) -> "MemRef":
        return self


@dataclass(frozen=True)
class TensorView:
    """The layout in a tensor's annotation."""

    stride: Sequence[Any] | None = None
    layout: Any = None
    valid_shape: Sequence[Any] | None = None
    pad: Any = None


@dataclass(frozen=True)
class TileView:
    """The layout in a tile's annotation. Only a popped tile takes anything from it."""

    valid_shape: Sequence[Any] | None = None
    _: KW_ONLY  # these change no value
    blayout: Any = None
    slayout: Any = None
    fractal: Any = None
    pad: Any = None
    compact: Any = None


@dataclass(frozen=True)
class Annotation:
    """pl.Tensor, pl.Scalar and their like, with whatever has been put in their brackets."""

    kind: str
    items: tuple[Any, ...] = ()
    direction: str = "in"

    def __getitem__(self, items: Any) -> "Annotation":
        return replace(self, items=items if isinstance(items, tuple) else (items,))

    def __call__(self, *items: Any) -> "Annotation":
        return self[items]


@dataclass(frozen=True)
class Direction:
    """pl.Out and pl.InOut."""

    direction: str

    def __getitem__(self, inner: Any) -> Any:
        return replace(inner, direction=self.direction) if isinstance(inner, Annotation) else inner


def declared_extents(annotation: Any) -> Sequence[Any]:
    """The shape in a tensor's annotation, as it is written; empty if there is none."""
    shape = annotation.items[0] if isinstance(annotation, Annotation) and annotation.items else ()
    return shape if isinstance(shape, list | tuple) else ()


def declared_layout(annotation: Any) -> str | None:
    """The layout of a tensor's annotation; None if that leaves the whole type to the argument."""
    if not isinstance(annotation, Annotation) or not annotation.items:
        return None
    names = [getattr(detail, "name", None) for detail in annotation.items[2:]]
    return next((name for name in names if name in (LEFT, RIGHT)), "ND")


def require_plain_view(name: str, annotation: Any) -> None:
    """A callee takes an argument's layout and valid shape as they are, so its annotation may only
    restate the shape, or leave an extent open."""
    items = annotation.items if isinstance(annotation, Annotation) else ()
    for view in (item for item in items if isinstance(item, TensorView)):
        extents = zip(view.valid_shape or (), declared_extents(annotation), strict=False)
        narrows = any(
            valid != extent and not isinstance(valid, DynVar) for valid, extent in extents
        )
        if narrows or view.stride or view.pad or getattr(view.layout, "name", "ND") != "ND":
            raise Unsupported(f"the view in the annotation of {name} is not implemented")


def declared_parameter(name: str, annotation: Any, location: Location | None) -> Parameter:
    """An entry's parameter."""
    if isinstance(annotation, DataType):
        annotation = Annotation("Scalar", (annotation,))
    if not isinstance(annotation, Annotation):
        raise Invalid(f"the parameter {name} needs an annotation such as pl.Tensor or pl.Scalar")
    if annotation.kind == "Scalar" and len(annotation.items) == 1:
        if annotation.direction != "in":
            raise Unsupported(f"a scalar cannot be an output, and {name} is declared as one")
        return Parameter(name, True, ir_dtype(annotation.items[0]), (), "in", location)
    if annotation.kind != "Tensor":
        raise Unsupported(f"an entry takes tensors and typed scalars, and {name} is neither")
    if not annotation.items:
        return Parameter(name, False, None, None, annotation.direction, location)
    if len(annotation.items) < 2:
        raise Invalid(f"the annotation of {name} needs a shape and a dtype")
    shape, dtype, *details = annotation.items
    if isinstance(shape, list | tuple) and shape and shape[-1] is ...:
        known = declared_parameter(name, annotation(shape[:-1], dtype, *details), location)
        return replace(known, shape=None, leading=known.shape or ())
    if any(getattr(detail, "name", None) not in ("ND", LEFT, RIGHT) for detail in details):
        raise Unsupported(f"a layout or view in the annotation of {name} is not implemented")
    extents = _shape(name, shape)
    require_whole_bytes(ir_dtype(dtype), extents or ())
    return Parameter(name, False, ir_dtype(dtype), extents, annotation.direction, location)


def _shape(name: str, shape: Any) -> tuple[int | str | None, ...] | None:
    if shape is ...:
        return None
    if not isinstance(shape, list | tuple) or not all(
        isinstance(extent, DynVar) or (isinstance(extent, int) and 0 <= extent < 2**63)
        for extent in shape
    ):
        raise Invalid(f"the shape of {name} must list sizes or pl.dynamic names, and is {shape!r}")
    if len(shape) > MAX_RANK:
        raise Unsupported(f"{name} has rank {len(shape)}, and the limit is {MAX_RANK}")
    return tuple(extent.name if isinstance(extent, DynVar) else extent for extent in shape)
