"""Reductions, scans and contractions."""

import math
import random
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import accumulate

import exact_oracle as oracle
import numpy as np
import pytest
from exact_harness import Tensor, any_codes, boundary_codes, check, each, ordinary_codes
from exact_oracle import (
    BF16,
    F8E4M3,
    F8E5M2,
    F16,
    F32,
    F64,
    FLOATS,
    I8,
    I16,
    I32,
    I64,
    INDEX,
    INTEGERS,
    U8,
    U32,
    FloatType,
    Number,
    Type,
)

LENGTH = 19  # a vector of the widest kind and a part of one


@cache
def hard_lines(type_: Type) -> list[list[int]]:
    rng = random.Random(4)
    lines = [ordinary_codes(rng, type_, LENGTH, scale) for scale in (1, 2, 5, 7)]
    lines += [any_codes(rng, type_, LENGTH) for _ in range(4)]
    lines += [rng.choices(boundary_codes(type_), k=count) for count in (2, 2, 3, 3, 5, LENGTH)]
    if isinstance(type_, FloatType):
        sign, largest, infinity = type_.sign, type_.largest, type_.encode(math.inf)
        lines += [
            [sign] * LENGTH,  # the sum of negative zeros is +0
            [sign, 0, sign],
            [largest, largest, sign | largest],  # only a running sum would overflow
            [largest, 1, sign | largest],  # all but the smallest subnormal cancels
            [infinity, largest],
            [infinity, sign | infinity],
            [1, type_.nan + sign, infinity, type_.nan],
        ]
        for code in (
            largest,
            largest - 1,
            type_.encode(Fraction(64)) + 1,
            type_.encode(Fraction(80)),
        ):
            tie = [code, type_.encode((type_.decode(code) - type_.decode(code - 1)) / 2)]
            lines += [tie, [*tie, 1], [*tie, sign | 1], [largest, *tie, 1, sign | largest]]
    lines = [line + [0] * (LENGTH - len(line)) for line in lines]
    return lines + [rng.sample(line, LENGTH) for line in lines]


def combine_prefixes(by: str, type_: Type, terms: Sequence[Number]) -> list[int]:
    """From the empty prefix to the whole."""
    if by == "sum":
        return [type_.encode(x) for x in accumulate(terms, oracle.add, initial=0.0)]
    if by == "product":
        codes = [type_.encode(Fraction(1))]
        for term in terms:
            codes.append(type_.encode(oracle.multiply(type_.decode(codes[-1]), term)))
        return codes
    pick, identity = (max, -math.inf) if by == "max" else (min, math.inf)
    has_infinity = isinstance(type_, FloatType) and type_.has_infinity
    extremes = accumulate(terms, lambda a, b: oracle.extreme(pick, (a, b)), initial=identity)
    return [type_.encode(x, saturate=not has_infinity) for x in extremes]


def check_both_axes(op: str, type_: Type, lines: Sequence[Sequence[int]], expected: Tensor) -> None:
    x = Tensor(type_, lines)
    check(f"%y = {op} axis=1", {"x": x}, {"y": expected})
    check(
        f"%y = {op} axis=0",
        {"x": Tensor(type_, x.codes.T)},
        {"y": Tensor(expected.type, expected.codes.T)},
    )


@each("type_", FLOATS + INTEGERS)
@pytest.mark.parametrize("by", ["sum", "product", "max", "min"])
def test_reduce_and_scan(by: str, type_: Type) -> None:
    lines = hard_lines(type_)
    decoded = [[type_.decode(code) for code in line] for line in lines]
    prefixes = Tensor(type_, [combine_prefixes(by, type_, terms) for terms in decoded]).codes
    for count in (0, 1, 16, LENGTH):
        expected = Tensor(type_, prefixes[:, count : count + 1])
        check_both_axes(f"reduce %x, {count} by={by}", type_, lines, expected)
    for exclusive, results in (("false", prefixes[:, 1:]), ("true", prefixes[:, :-1])):
        scan = f"scan %x by={by} exclusive={exclusive}"
        check_both_axes(scan, type_, lines, Tensor(type_, results))
        reversed_lines = [line[::-1] for line in lines]
        check_both_axes(
            f"{scan} reverse=true", type_, reversed_lines, Tensor(type_, results[:, ::-1])
        )


@each("type_", FLOATS)
def test_a_long_sum_cancels_to_its_one_small_term(type_: FloatType) -> None:
    rng = random.Random(5)
    half = [rng.randint(0, type_.largest) for _ in range(5000)]
    line = rng.sample([3, *half, *(type_.sign | code for code in half)], 10001)
    check_both_axes("reduce %x, 10001 by=sum", type_, [line], Tensor(type_, [[3]]))


@each("type_", FLOATS + INTEGERS)
@pytest.mark.parametrize("pick", [max, min])
def test_arg_reduce(pick: Callable[..., int], type_: Type) -> None:
    def position(terms: list[Number]) -> int:
        nans = [i for i, term in enumerate(terms) if oracle.is_nan(term)]
        return nans[0] if nans else pick(range(len(terms)), key=terms.__getitem__, default=-1)

    lines = hard_lines(type_)
    for count in (0, 3, LENGTH):
        found = [[INDEX.wrap(position([type_.decode(x) for x in line[:count]]))] for line in lines]
        op = f"arg_reduce %x, {count} by={pick.__name__}"
        check_both_axes(op, type_, lines, Tensor(INDEX, found))


def exact_products(a: Tensor, columns: Tensor, count: int) -> list[list[Number]]:
    """Of matrices, the second of which is given by its columns."""
    rows_of_a, columns_of_b = (
        [[x.type.decode(code) for code in line[:count]] for line in x.codes.tolist()]
        for x in (a, columns)
    )
    return [
        [oracle.total(map(oracle.multiply, row, column)) for column in columns_of_b]
        for row in rows_of_a
    ]


def check_contract(a: Tensor, columns: Tensor, accumulator: Tensor, count: int) -> None:
    """With b stored both ways, with the accumulator and without, and as a batch."""
    to = accumulator.type
    sums = exact_products(a, columns, count)
    plain = Tensor(to, [[to.encode(x) for x in row] for row in sums])
    added = Tensor(to, accumulator.codes)
    for at, start in np.ndenumerate(accumulator.codes):
        added.codes[at] = to.encode(oracle.total([to.decode(int(start)), sums[at[0]][at[1]]]))

    def batch(x: Tensor) -> Tensor:
        """The second product is the first, with its rows in reverse order."""
        return Tensor(x.type, [x.codes, x.codes[::-1]])

    contractions = f"""
        %plain = contract %a, %b, {count} to={to.name}
        %added = contract %a, %b, {count}, %c to={to.name}"""
    inputs = {"a": a, "c": accumulator}
    expected = {"plain": plain, "added": added}
    check(contractions, inputs | {"b": Tensor(columns.type, columns.codes.T)}, expected)
    check(f"%b = transpose %t order=[1, 0]{contractions}", inputs | {"t": columns}, expected)
    check(
        f"%b = transpose %t order=[0, 2, 1]{contractions}",
        {name: batch(x) for name, x in inputs.items()}
        | {"t": Tensor(columns.type, [columns.codes] * 2)},
        {name: batch(x) for name, x in expected.items()},
    )


@pytest.mark.parametrize(
    ("left", "right", "to"),
    [
        *((type_, type_, F32) for type_ in FLOATS),
        *((type_, type_, type_) for type_ in (F16, BF16, F64)),
        *((BF16, right, F32) for right in (F8E4M3, F16, F32)),
        (F32, F8E5M2, BF16),
        *((I8, right, I32) for right in (I8, U8, I16)),
        (I8, I8, I8),
        (I32, I32, I32),
        (I32, U32, I64),
    ],
    ids=lambda type_: type_.name,
)
def test_contract(left: Type, right: Type, to: Type) -> None:
    rng = random.Random(6)
    rows = hard_lines(left)
    # Columns of one power of two carry the rows' ties into the result, and past its range.
    columns = [[right.encode(oracle.scaled(1, n))] * LENGTH for n in (0, 1, -8, -130)]
    columns += rng.sample(hard_lines(right), 4) + hard_lines(right)[:2]
    starts = boundary_codes(to) + ordinary_codes(rng, to, 50)
    accumulator = [rng.choices(starts, k=len(columns)) for _ in rows]
    check_contract(Tensor(left, rows), Tensor(right, columns), Tensor(to, accumulator), LENGTH)


@each("type_", (BF16, F16, F32))
@pytest.mark.parametrize("count", [0, 290])
def test_contract_of_ordinary_numbers_stops_at_count(type_: FloatType, count: int) -> None:
    rng = random.Random(7)
    a, columns = (
        Tensor(type_, [ordinary_codes(rng, type_, 290) + [type_.nan] * 10 for _ in range(lines)])
        for lines in (5, 9)
    )
    check_contract(a, columns, Tensor(F32, [ordinary_codes(rng, F32, 9)] * 5), count)


def test_int8_contract_is_exact_past_the_precision_of_f32() -> None:
    lines = Tensor(I8, [[I8.wrap(value)] * 2500 + [1] for value in (-128, 127, -127)])
    check_contract(lines, lines, Tensor(I32, [[I32.highest, 1, 0]] * 3), 2501)
