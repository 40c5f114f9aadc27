"""Scalar arithmetic under the language's typing rules, and the arithmetic of extents."""

import ast
from collections.abc import Hashable, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any, cast

from truetile import dtypes
from truetile.frontends.pl.values import (
    Extent,
    Extents,
    Polynomial,
    Scalar,
    describe,
    same_category,
    show,
)
from truetile.staging.emitter import Emitter, Value
from truetile.staging.predicates import PREDICATES
from truetile.staging.refusal import Invalid, Unsupported

# On a core and in orchestration, // and % truncate as C's do.
_BINARY = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.FloorDiv: "div.trunc",
    ast.Mod: "rem.trunc",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "shr",
}


@cache
def _dtype_of_numbers(kind: type) -> str | None:
    """By the type, since asking an ABC about each value is slow."""
    if kind is bool:
        return "bool"
    return "index" if issubclass(kind, Integral) else "f32" if issubclass(kind, Real) else None


def is_number(value: Any) -> bool:
    kind: type = type(value)
    return _dtype_of_numbers(kind) is not None


def literal_dtype(number: Any) -> str:
    kind: type = type(number)
    return _dtype_of_numbers(kind) or "f32"


def dtype_of(value: Any) -> str | None:
    kind: type = type(value)
    return value.value.type.dtype if kind is Scalar else _dtype_of_numbers(kind)


def _are_folded(*operands: Any) -> bool:
    """Operands of two dtypes get a cast, which the compiler leaves to the device."""
    for value in operands:
        if not (value.is_folded if isinstance(value, Scalar) else isinstance(value, Integral)):
            return False
    return len({"index" if dtype == "i64" else dtype for dtype in map(dtype_of, operands)}) == 1


def wider(a: str, b: str) -> str:
    return b if dtypes.BITS[b] > dtypes.BITS[a] else a


def _combine(op: str, a: Polynomial, b: Polynomial) -> Polynomial:
    terms: dict[tuple[int, ...], int] = {} if op == "mul" else dict(a)
    for right, y in b.items():
        if op == "mul":
            for left, x in a.items():
                product = tuple(sorted(left + right))
                terms[product] = terms.get(product, 0) + x * y
        else:
            terms[right] = terms.get(right, 0) + (y if op == "add" else -y)
    return {product: coefficient for product, coefficient in terms.items() if coefficient}


class Scalars:
    _MAX_TERMS = 16

    def __init__(self, ir: Emitter) -> None:
        self._ir = ir
        self.floors = False  # in host code, // and % are Python's
        self._unknowns: dict[Hashable, int] = {}

    def literal(self, number: Any, dtype: str) -> Scalar:
        plain = float(number) if literal_dtype(number) == "f32" else int(number)
        return Scalar(self._ir.constant(dtype, plain))

    def written(self, number: Any, dtype: str) -> Scalar:
        """A constant that the kernel's source gives."""
        value = self.literal(number, dtype).value
        return Scalar(value, is_folded=dtype in dtypes.INTEGERS, is_literal=True)

    def of(self, value: Any) -> Scalar:
        if isinstance(value, Scalar):
            return value
        dtype = dtype_of(value)
        if dtype is None:
            raise Invalid(f"a scalar is needed here, not {describe(value)}")
        return self.literal(value, dtype)

    def cast(self, value: Any, dtype: str) -> Scalar:
        """A float becomes an integer by truncation, as in C."""
        scalar = self.of(value)
        if scalar.dtype == dtype:
            return scalar
        if dtype in dtypes.INTEGERS and scalar.dtype in dtypes.FLOATS:
            return Scalar(
                self._ir.op("cast", scalar.value, to=dtype, round="zero", overflow="saturate")
            )
        result = self._ir.op("cast", scalar.value, to=dtype)
        keeps_value = dtype in ("index", "i64") and scalar.dtype != "u64"
        return Scalar(result, self._polynomial(scalar) if keeps_value else None)

    def element(self, value: Any, dtype: str) -> Scalar:
        """A scalar that meets the elements of a tile or a tensor. A literal takes their dtype."""
        if is_number(value):
            return self.literal(value, dtype)
        scalar = self.of(value)
        if scalar.value.constant is not None and scalar.dtype == "index":
            return self.literal(scalar.value.constant, dtype)
        if not same_category(scalar.dtype, dtype):
            raise Invalid(
                f"{describe(scalar)} meets elements of {dtype}", "convert it with pl.cast"
            )
        return self.cast(scalar, dtype)

    def truth(self, value: Any) -> Value:
        scalar = self.of(value)
        return self.cast(scalar, "bool").value

    def binary(self, op: str, left: Any, right: Any) -> Scalar:
        a, b = self._promote(left, right)
        is_folded = _are_folded(left, right)
        if op == "div" and a.dtype not in dtypes.FLOATS:
            if self.floors:
                raise Unsupported(
                    "/ on integer scalars is not implemented in host code",
                    "use //, or cast to a float",
                )
            op, is_folded = "div.trunc", False  # the compiler always leaves this to the device
        result = self._ir.op(op, a.value, b.value)
        if a.dtype in dtypes.FLOATS or result.constant is not None:
            return Scalar(result, is_folded=is_folded)
        operands = self._polynomial(a), self._polynomial(b)
        # Narrower integers wrap at another width.
        if op in ("add", "sub", "mul") and a.dtype in ("index", "i64"):
            polynomial = _combine(op, *operands)
            if len(polynomial) <= self._MAX_TERMS:
                return Scalar(result, polynomial, is_folded=is_folded)
        left_terms, right_terms = (frozenset(p.items()) for p in operands)
        unknown = self._unknown((op, a.dtype, left_terms, right_terms))
        return Scalar(result, unknown, is_folded=is_folded)

    def operator(self, operator: ast.AST, *operands: Any) -> Scalar:
        kind: Any = type(operator)
        if kind is ast.FloorDiv and not self.floors and dtypes.FLOATS & {*map(dtype_of, operands)}:
            raise Unsupported(
                "upstream compiles // on float scalars to a division that is not rounded",
                "use /, and pl.cast the quotient to an integer",
            )
        if kind in _BINARY:
            name, floors = _BINARY[kind], self.floors or _are_folded(*operands)
            return self.binary(name.replace("trunc", "floor") if floors else name, *operands)
        if kind in PREDICATES:
            a, b = self._promote(*operands)
            return Scalar(self._ir.op("compare", a.value, b.value, **{"is": PREDICATES[kind]}))
        if kind in (ast.And, ast.Or, ast.Not):
            return Scalar(self._ir.op(kind.__name__.lower(), *map(self.truth, operands)))
        if kind is ast.UAdd:
            return self.of(operands[0])
        if kind in (ast.USub, ast.Invert):
            return Scalar(
                self._ir.op("neg" if kind is ast.USub else "not", self.of(operands[0]).value),
                is_folded=_are_folded(*operands),
            )
        raise Unsupported(f"the operator {kind.__name__} on run-time values is not implemented")

    def extent(self, value: Any) -> Extent:
        if type(value) is int and value.bit_length() < 64:
            return value
        if type(value) is Scalar and value.dtype == "index" and value.value.constant is None:
            return value
        if dtype_of(value) not in dtypes.INTEGERS:
            raise Invalid(f"an integer is needed here, not {describe(value)}")
        if not isinstance(value, Scalar):
            if not -(2**63) <= value < 2**63:
                raise Invalid(f"{describe(value)} does not fit an index, which has 64 bits")
            return int(value)
        index = self.cast(value, "index")
        return index if index.value.constant is None else int(index.value.constant)

    def extents(self, values: Any, rank: int | None = None) -> Extents:
        if not isinstance(values, (list, tuple)):
            raise Invalid(f"a list of integers is needed here, not {describe(values)}")
        if rank not in (None, len(values)):
            raise Invalid(f"one integer for each axis is needed here: {rank}, not {len(values)}")
        return tuple(map(self.extent, values))

    def flag(self, value: Any) -> bool:
        """An option of an op, which is off if it is None."""
        if isinstance(value, bool):
            return value
        setting = value is not None and self.truth(value).constant
        if setting is None:
            raise Invalid("an option of an op must be known at compile time")
        return bool(setting)

    def static(self, value: Any) -> int:
        return self.static_shape([value])[0]

    def static_shape(self, values: Any) -> tuple[int, ...]:
        shape = self.extents(values)
        if Scalar in map(type, shape):
            raise Invalid(
                "this size must be known at compile time",
                "take a window of a fixed size, and give it a valid_shape; "
                "if both ends use one pl.read, name its result first",
            )
        return cast("tuple[int, ...]", shape)

    def choice(self, value: Any, names: Sequence[str]) -> str:
        """An option of an op, given by its name or by its position."""
        name = names[value] if isinstance(value, int) and 0 <= value < len(names) else value
        if not isinstance(name, str) or name not in names:
            raise Invalid(f"the mode must be one of {', '.join(names)}, not {describe(value)}")
        return name

    def box(self, valid_shape: Any, shape: Extents) -> Extents:
        """A valid shape for a value with this shape."""
        valid = self.extents(valid_shape, len(shape))
        for count, extent in zip(valid, shape, strict=True):
            if isinstance(count, int) and isinstance(extent, int) and not 0 <= count <= extent:
                raise Invalid(f"the valid shape {show(valid)} does not fit in {show(shape)}")
        return valid

    def product(self, extents: Sequence[Extent]) -> Extent:
        total: Extent = 1
        for extent in extents:
            total = self.extent(self.binary("mul", total, extent))
        return total

    def difference(self, a: Extent, b: Extent) -> Extent:
        """An int wherever the difference is the same on every run."""
        if b == 0:
            return a
        terms = _combine("sub", self._polynomial(self.of(a)), self._polynomial(self.of(b)))
        return terms.get((), 0) if terms.keys() <= {()} else self.binary("sub", a, b)

    def key(self, extents: Sequence[Extent]) -> Hashable:
        """Equal for two lists only if they are the same on every run."""
        return tuple(
            e if isinstance(e, int) else frozenset(self._polynomial(e).items()) for e in extents
        )

    def minimum(self, a: Extent, b: Extent) -> Extent:
        return a if a == b else self.extent(self.binary("min", a, b))

    def remaining(self, end: Extent, offset: Extent, size: Extent) -> Extent:
        """How much of a window of `size` at `offset` lies before `end`."""
        inside = self.minimum(self.difference(end, offset), size)
        return inside if offset == 0 else self.extent(self.binary("max", inside, 0))

    def _promote(self, left: Any, right: Any) -> tuple[Scalar, Scalar]:
        a, b = self.of(left), self.of(right)
        if a.dtype == b.dtype:
            return a, b
        if same_category(a.dtype, b.dtype):
            dtype = wider(a.dtype, b.dtype)
            return self.cast(a, dtype), self.cast(b, dtype)
        if is_number(right) and a.dtype in dtypes.FLOATS:
            return a, self.literal(right, a.dtype)
        if is_number(left) and b.dtype in dtypes.FLOATS:
            return self.literal(left, b.dtype), b
        raise Invalid(f"{describe(a)} and {describe(b)} do not mix", "convert one with pl.cast")

    def _unknown(self, key: Hashable) -> Polynomial:
        return {(self._unknowns.setdefault(key, len(self._unknowns)),): 1}

    def _polynomial(self, scalar: Scalar) -> Polynomial:
        constant = scalar.value.constant
        if isinstance(constant, int):
            return {(): constant} if constant else {}
        return self._unknown(scalar.value.id) if scalar.polynomial is None else scalar.polynomial
