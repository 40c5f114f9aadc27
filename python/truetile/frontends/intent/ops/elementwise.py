"""Operators, functions, selection and casts."""

import ast
from functools import partial
from typing import Any

from truetile import dtypes
from truetile.frontends.intent.context import Context
from truetile.frontends.intent.table import OPS, op
from truetile.frontends.intent.values import Data
from truetile.staging.predicates import PREDICATES
from truetile.staging.refusal import Invalid

_ARITHMETIC: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Pow: "pow",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "shr",
}
# The IR op behind each function of two operands.
BINARY = {
    "add": "add",
    "maximum": "max",
    "minimum": "min",
    "maximum_num": "max.num",
    "minimum_num": "min.num",
}
_UNARY = "abs asin cos erf erfc exp floor i0 lgamma log log1p rsqrt sigmoid sin sqrt"
_SMALLEST_NORMAL = 2.0**-126


def operate(c: Context, operator: ast.AST, *operands: Any) -> Data:
    match operator:
        case _ if type(operator) in _ARITHMETIC:
            return c.binary(_ARITHMETIC[type(operator)], *operands)
        case _ if type(operator) in PREDICATES:
            return c.compare(PREDICATES[type(operator)], *operands)
        case ast.Div():
            return _divide(c, *operands)
        case ast.FloorDiv() | ast.Mod():
            return _divide_integers(c, operator, *c.alike(*operands))
        case ast.And() | ast.Or():
            name = "and" if isinstance(operator, ast.And) else "or"
            return c.binary(name, *(c.data(x, "bool") for x in operands))
        case ast.Not():
            return c.elementwise("not", c.data(operands[0], "bool"))
        case ast.USub():
            return _unary("neg", c, operands[0])
    advice: dict[type[ast.AST], str] = {ast.MatMult: "use I.matmul", ast.Invert: "use `not` or `^`"}
    raise Invalid("the Intent DSL does not have this operator", advice.get(type(operator), ""))


def _divide_integers(c: Context, operator: ast.AST, a: Data, b: Data) -> Data:
    c.need(a.dtype in dtypes.INTEGERS, "an integer", a)
    if isinstance(operator, ast.Mod):
        return c.binary("rem.floor", a, b)
    if a.dtype.startswith("i") and b.constant in (None, -1):
        least = -(2 ** (dtypes.BITS[a.dtype] - 1))
        fits = c.binary("or", c.compare("ne", a, least), c.compare("ne", b, -1))
        c.require(fits, "invalid-operand", f"the least {a.dtype} is divided by -1, which overflows")
    return c.binary("div.floor", a, b)


def _unary(name: str, c: Context, value: Any) -> Data:
    return c.elementwise(name, c.data(value))


def _binary(name: str, c: Context, lhs: Any, rhs: Any) -> Data:
    return c.binary(name, lhs, rhs)


OPS.update({name: partial(_unary, name) for name in _UNARY.split()})
OPS.update({name: partial(_binary, ir_name) for name, ir_name in BINARY.items()})


# The exact result is among those that approximate=True allows, so it changes only what it must.
def _check_mode(c: Context, x: Data, approximate: Any, flush_to_zero: Any = False) -> None:
    if c.flag(flush_to_zero) > c.flag(approximate):
        raise Invalid("flush_to_zero needs approximate=True")
    c.need(not approximate or x.dtype == "f32", "for approximate=True, f32", x)


def _flushed(c: Context, x: Data) -> Data:
    is_tiny = c.compare("lt", c.elementwise("abs", x), _SMALLEST_NORMAL)
    return c.select(is_tiny, c.binary("mul", x, 0.0), x)


@op("tanh")
def _tanh(c: Context, value: Any, *, approximate: Any = False) -> Data:
    x = c.data(value)
    _check_mode(c, x, approximate)
    return c.elementwise("tanh", x)


@op("exp2")
def _exp2(c: Context, value: Any, *, approximate: Any = False, flush_to_zero: Any = False) -> Data:
    x = c.data(value)
    _check_mode(c, x, approximate, flush_to_zero)
    power = c.elementwise("exp2", x)
    return (
        c.select(c.compare("lt", power, _SMALLEST_NORMAL), 0.0, power) if flush_to_zero else power
    )


@op("fdiv")
def _divide(
    c: Context, lhs: Any, rhs: Any, *, approximate: Any = False, flush_to_zero: Any = False
) -> Data:
    a, b = c.alike(lhs, rhs)
    if a.dtype not in dtypes.FLOATS:
        raise Invalid(f"only floats can be divided so, not {a.dtype}", "use // or I.cast")
    _check_mode(c, a, approximate, flush_to_zero)
    if flush_to_zero:
        a, b = _flushed(c, a), _flushed(c, b)
    quotient = c.binary("div", a, b)
    if approximate:  # it multiplies by a reciprocal, which is zero where it would be subnormal
        is_huge = c.compare("gt", c.elementwise("abs", b), 1 / _SMALLEST_NORMAL)
        quotient = c.select(is_huge, c.binary("mul", a, c.binary("div", 0.0, b)), quotient)
    return _flushed(c, quotient) if flush_to_zero else quotient


@op("select")
def _select(c: Context, condition: Any, true_value: Any, false_value: Any) -> Data:
    return c.select(condition, true_value, false_value)


@op("mask")
def _mask(c: Context, value: Any, valid: Any, fill: Any) -> Data:
    return c.select(valid, c.data(value), fill)


def convert(c: Context, x: Data, to: str) -> Data:
    if to == "bool" and x.dtype != "bool":
        return c.compare("ne", x, 0)
    if x.dtype in dtypes.FLOATS and to in dtypes.INTEGERS:
        return c.cast(x, to, round="zero", checked=True)
    return c.cast(x, to, checked=True) if to == "f8e4m3fn" else c.cast(x, to)


@op("cast")
def _cast(c: Context, value: Any, dtype: Any) -> Data:
    is_huge = type(value) is int and value >= 2**63
    return convert(c, c.data(value, "u64" if is_huge else None), c.dtype(dtype))


@op("bitcast")
def _bitcast(c: Context, value: Any, dtype: Any) -> Data:
    x, to = c.data(value), c.dtype(dtype)
    if "index" in (x.dtype, to):
        raise Invalid("an index has no bits to reinterpret", "cast it to or from i64")
    return c.elementwise("bitcast", x, to=to)


@op("random.bits")
def _random_bits(c: Context, seed: Any, logical_counter: Any) -> Data:
    c.forbid_in_callback("draw random bits")
    key, counter = c.data(seed, "u64"), c.integers(logical_counter)
    c.need(key.is_scalar, "a scalar", seed)
    c.need(counter.dtype in ("u64", "index"), "a counter of u64 or index", counter)
    if counter.dtype == "index":
        c.require(c.compare("ge", counter, 0), "invalid-operand", "a random counter is negative")
    return c.elementwise("random.bits", key, c.cast(counter, "u64"))


@op("random.uniform")
def _random_uniform(c: Context, seed: Any, logical_counter: Any, dtype: Any) -> Data:
    c.need(c.dtype(dtype) == "f32", "I.f32", dtype)
    top_bits = c.binary("shr", _random_bits(c, seed, logical_counter), 8)
    return c.binary("mul", c.cast(top_bits, "f32"), 2.0**-24)
