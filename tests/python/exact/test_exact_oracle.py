"""The oracle itself agrees with NumPy's formats, and with rounding worked by hand."""

import math
from fractions import Fraction

import numpy as np
import pytest
from exact_harness import boundary_codes, each
from exact_oracle import F16, FLOATS, I8, MODES, FloatType, is_nan

from truetile import dtypes


@each("type_", FLOATS)
def test_codes_mean_what_they_do_in_numpy(type_: FloatType) -> None:
    codes = range(1 << type_.bits) if type_.bits <= 16 else boundary_codes(type_)
    with np.errstate(invalid="ignore"):
        array = np.array(codes, f"u{type_.bits // 8}").view(dtypes.NUMPY[type_.name])
        values = array.astype(np.float64).tolist()
    for code, value in zip(codes, values, strict=True):
        number = type_.decode(code)
        assert is_nan(number) if math.isnan(value) else number == value
        assert type_.encode(number) == (type_.nan if math.isnan(value) else code)


@pytest.mark.parametrize(
    ("tenths", "by_mode"),
    [
        (25, [2, 3, 2, 3, 2, 3]),
        (35, [4, 4, 3, 4, 3, 3]),
        (-25, [-2, -3, -3, -2, -2, -3]),
        (-16, [-2, -2, -2, -1, -1, -1]),
    ],
)
def test_modes(tenths: int, by_mode: list[int]) -> None:
    x = Fraction(tenths, 10)
    assert [I8.integer(I8.encode(x, mode)) for mode in MODES] == by_mode
    step = Fraction(1, 2**24)  # between the subnormal numbers of f16
    assert [F16.decode(F16.encode(x * step, mode)) / step for mode in MODES] == by_mode
