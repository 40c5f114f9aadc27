"""Arithmetic and literals of the 4-bit dtypes and the scale, on every value."""

import operator
from fractions import Fraction
from itertools import product

import exact_oracle as oracle
import numpy as np
import pytest
from exact_harness import Tensor, check, each
from exact_oracle import BOOL, F4E2M1, F8E8M0, F32, F64, I4, I32, U4, Type

import truetile
from truetile import dtypes

SMALL = (I4, U4, F4E2M1, F8E8M0)
BINARY = {
    "add": oracle.add,
    "sub": lambda a, b: oracle.add(a, -b),
    "mul": oracle.multiply,
    "max": lambda a, b: oracle.extreme(max, (a, b)),
    "min": lambda a, b: oracle.extreme(min, (a, b)),
}


def pairs(type_: Type) -> list[tuple[int, int]]:
    codes = range(16) if type_.bits == 4 else [0, 1, 2, 63, *range(124, 132), 191, 253, 254, 255]
    return list(product(codes, repeat=2))


@each("type_", SMALL)
def test_codes_mean_what_they_do_in_ml_dtypes(type_: Type) -> None:
    codes = np.arange(1 << type_.bits, dtype=np.uint8)
    ours = np.array([type_.decode(code) for code in codes.tolist()], float)
    np.testing.assert_array_equal(ours, codes.view(dtypes.NUMPY[type_.name]).astype(float))


@each("type_", (F4E2M1, F8E8M0))
def test_the_oracle_rounds_as_ml_dtypes_does(type_: Type) -> None:
    sizes = [eighths / 8 * 2.0**e for eighths in range(8, 16) for e in range(-126, 128)]
    values = np.float32([0, np.inf, *sizes, *(-size for size in sizes)])
    ours = [type_.encode(F32.decode(code)) for code in values.view(np.uint32).tolist()]
    assert ours == values.astype(dtypes.NUMPY[type_.name]).view(np.uint8).tolist()


@each("type_", SMALL)
def test_elementwise(type_: Type) -> None:
    a, b = zip(*pairs(type_), strict=True)
    numbers = [(type_.decode(x), type_.decode(y)) for x, y in pairs(type_)]
    inputs = {"a": Tensor(type_, a), "b": Tensor(type_, b)}
    results = {f"{name} %a, %b": function for name, function in BINARY.items()}
    results |= {"neg %a": lambda x, _: -x, "abs %a": lambda x, _: abs(x)}
    if type_.name in dtypes.FLOATS:
        results["div %a, %b"] = lambda x, y: oracle.multiply(x, oracle.reciprocal(y))
        results["sqrt %a"] = lambda x, _: oracle.evaluate("sqrt", x)
    for op, function in results.items():
        expected = [type_.encode(function(x, y)) for x, y in numbers]
        check(f"%y = {op}", inputs, {"y": Tensor(type_, expected)})
    for name in ("eq", "lt", "ge"):
        truths = [getattr(operator, name)(x, y) for x, y in numbers]
        check(f"%y = compare %a, %b is={name}", inputs, {"y": Tensor(BOOL, truths)})


@each("type_", SMALL)
def test_reductions(type_: Type) -> None:
    lines = [[type_.decode(code) for code in pair] for pair in pairs(type_)]
    combiners = {"sum": oracle.total, "max": lambda line: oracle.extreme(max, line)}
    for name, combine in combiners.items():
        check(
            f"%y = reduce %x, 2 by={name} axis=1",
            {"x": Tensor(type_, pairs(type_))},
            {"y": Tensor(type_, [[type_.encode(combine(line))] for line in lines])},
        )


@each("type_", (I4, U4))
def test_positions_wrap_and_products_do_not(type_: Type) -> None:
    positions = np.arange(40).reshape(1, 40) % 16
    square = sum(type_.decode(code) ** 2 for code in positions[0].tolist())
    check(
        f"%x = iota dtype={type_.name} shape=[1, 40] axis=1\n"
        "%column = transpose %x order=[1, 0]\n%y = contract %x, %column, 40 to=i32",
        {},
        {"x": Tensor(type_, positions), "y": Tensor(I32, [[int(square)]])},
    )


@pytest.mark.parametrize("last", [Fraction(1), 1 + Fraction(1, 2**40), Fraction(2) ** 130])
def test_a_product_of_f64_is_exact_whether_or_not_f32_holds_its_operands(last: Fraction) -> None:
    row, column = [Fraction(2**24), last], [Fraction(1), Fraction(1) if last < 2 else 8 / last]
    check(
        "%y = contract %a, %b, 2 to=f32",
        {
            "a": Tensor(F64, [[F64.encode(x) for x in row]]),
            "b": Tensor(F64, [[F64.encode(x)] for x in column]),
        },
        {"y": Tensor(F32, [[F32.encode(sum(map(operator.mul, row, column)))]])},
    )


@pytest.mark.parametrize(
    "literal", ["f4e2m1fn(nan)", "f8e8m0fnu(0)", "f8e8m0fnu(-2)", "i4(8)", "i4(-9)", "u4(16)"]
)
def test_a_literal_that_the_dtype_lacks_is_refused(literal: str) -> None:
    with pytest.raises(truetile.TruetileError, match=literal.partition("(")[0]):
        truetile.Program.parse(f"kir 1\nkernel @k() {{\n%x = broadcast {literal} shape=[2]\n}}")
