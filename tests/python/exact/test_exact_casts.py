"""Each cast mode and overflow rule, on every narrow value and on the hard wide ones."""

import math
import random
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import pairwise, product

import numpy as np
import pytest
from exact_bulk_oracle import Values, encode_all
from exact_harness import Tensor, any_codes, boundary_codes, check, each
from exact_oracle import (
    BF16,
    BOOL,
    F4E2M1,
    F8E4M3,
    F8E5M2,
    F8E8M0,
    F16,
    F32,
    F64,
    FLOATS,
    I4,
    I8,
    I16,
    I32,
    I64,
    INTEGERS,
    MODES,
    U4,
    U8,
    U16,
    U32,
    U64,
    FloatType,
    IntegerType,
    ListedFloat,
    Type,
)

TYPES = FLOATS + INTEGERS
SMALL = (I4, U4, F4E2M1, F8E8M0)
RULES = list(product(MODES, (False, True)))  # the mode, and whether the cast saturates


def check_cast(source: Tensor, values: Values, rule: tuple[str, bool], expected: Tensor) -> None:
    mode, saturate = rule
    overflow = "saturate" if saturate else "natural"
    cast = f"%y = cast %x to={expected.type.name} round={mode} overflow={overflow}"
    lacks_nan = expected.type is F4E2M1
    invalid = np.isnan(values) if saturate or lacks_nan else ~np.isfinite(values)
    # One element out of a kernel's range sends its whole tile to the reference, so each range is
    # a tile of its own.
    ranges = np.digitize(np.abs(values), [2**24, 2**31])
    for part in (ranges == number for number in np.unique(ranges)):
        warns = (lacks_nan or isinstance(expected.type, IntegerType)) and invalid[part].any()
        check(
            cast,
            {"x": Tensor(source.type, source.codes[part])},
            {"y": Tensor(expected.type, expected.codes[part])},
            ["invalid-cast"] if warns else [],
        )


def check_casts(source: Type, codes: Sequence[int], target: Type) -> None:
    numbers = [source.decode(code) for code in codes]
    for rule in RULES:
        expected = Tensor(target, [target.encode(x, *rule) for x in numbers])
        check_cast(Tensor(source, codes), np.array(numbers, float), rule, expected)


@cache
def every_value(type_: Type) -> Values:
    return np.array([type_.decode(code) for code in range(1 << type_.bits)], float)


@each("source", (F8E4M3, F8E5M2, I8, U8, *SMALL))
@each("target", TYPES + SMALL)
def test_every_value_of_up_to_8_bits(source: Type, target: Type) -> None:
    check_casts(source, range(1 << source.bits), target)


@each("source", (F16, BF16, I16, U16))
@each("target", (F8E4M3, F8E5M2, F16, BF16, F32, I8, U8, I16, I32, I64))
def test_every_16_bit_value(source: Type, target: Type) -> None:
    values = every_value(source)
    sample = [*range(0, 1 << 16, 499), *boundary_codes(source)]
    numbers = [source.decode(code) for code in sample]
    for rule in RULES:
        codes = encode_all(values, target, *rule)
        assert codes[sample].tolist() == [target.encode(x, *rule) for x in numbers]
        check_cast(Tensor(source, np.arange(1 << 16)), values, rule, Tensor(target, codes))


def turning_points(rng: random.Random, target: Type) -> list[Fraction]:
    """Values of the target and the ties between them, up to and past the ends of its range."""
    if isinstance(target, IntegerType):
        wholes = [0, 1, 2, 3, target.highest, 2**23 - 1, 2**24, 2**31 - 1, 2**32, 2**63, 2**64]
        return [whole + Fraction(halves, 2) for whole in wholes for halves in range(4)]
    if isinstance(target, ListedFloat):
        steps = pairwise([target.magnitudes[0] / 2, *target.magnitudes])
        return [x for low, high in steps for x in ((low + high) / 2, high)]
    codes = boundary_codes(target) + any_codes(rng, target, 10)
    codes += [target.encode(Fraction(rng.getrandbits(bits) + 1)) for bits in range(8, 65, 8)]
    points = []
    for code in codes:
        if 0 < code <= target.largest:
            x = Fraction(target.decode(code))
            step = x - Fraction(target.decode(code - 1))
            points += [x - step / 2, x, x + step / 2]
    return points


@each("source", (F32, F64, I32, U32, I64, U64))
@each("target", TYPES + SMALL)
def test_wide_values_at_ties_and_boundaries(source: Type, target: Type) -> None:
    rng = random.Random(3)
    codes = {*boundary_codes(source), *any_codes(rng, source, 40)}
    for point in turning_points(rng, target):
        for nearest in (source.encode(x or 0.0, saturate=True) for x in (point, -point)):
            codes.update((nearest + step) % (1 << source.bits) for step in (-1, 0, 1))
    check_casts(source, sorted(codes), target)


@each("source", (F16, BF16))
@each("target", SMALL)
def test_16_bit_floats_to_the_smallest_dtypes(source: Type, target: Type) -> None:
    test_wide_values_at_ties_and_boundaries(source, target)


@each("type_", TYPES)
def test_to_and_from_bool(type_: Type) -> None:
    codes = boundary_codes(type_)
    truths = [type_.decode(code) != 0 for code in codes]
    check(
        f"%truth = cast %x to=bool\n%number = cast %truth to={type_.name}",
        {"x": Tensor(type_, codes)},
        {
            "truth": Tensor(BOOL, truths),
            "number": Tensor(type_, [type_.encode(Fraction(truth) or 0.0) for truth in truths]),
        },
    )


@pytest.mark.parametrize(
    ("source", "target"),
    [(F8E5M2, F32), (F16, F32), (BF16, F64), (F32, F64)],
    ids=lambda type_: type_.name,
)
def test_widening_saturates_an_infinity(source: FloatType, target: FloatType) -> None:
    check(
        f"%y = cast %x to={target.name} overflow=saturate",
        {"x": Tensor(source, [source.encode(math.inf), source.encode(-math.inf)])},
        {"y": Tensor(target, [target.largest, target.sign | target.largest])},
    )
