"""The oracle's `encode` for whole arrays, fast enough for every 16-bit value.

Each step is exact in f64: scaling by a power of two, taking a floor, and what the floor leaves.
"""

import numpy as np
from exact_oracle import FloatType, IntegerType, Type
from numpy.typing import NDArray

Values = NDArray[np.float64]
Codes = NDArray[np.uint64]


def _round_magnitudes(values: Values, mode: str) -> Values:
    rest, whole = np.modf(np.abs(values))
    is_odd = np.fmod(whole, 2) == 1
    goes_outward = {
        "even": (rest > 0.5) | ((rest == 0.5) & is_odd),
        "away": rest >= 0.5,
        "down": values < 0,
        "up": values > 0,
        "zero": False,
        "odd": ~is_odd,
    }[mode]
    return whole + (goes_outward & (rest > 0))


def _to_integers(values: Values, target: IntegerType, mode: str, saturate: bool) -> Codes:
    whole = _round_magnitudes(np.where(np.isfinite(values), values, 0), mode)
    codes = np.fmod(whole, 2.0**64).astype(np.uint64)
    codes = np.where(values < 0, -codes, codes) & np.uint64(target.wrap(-1))
    if saturate:
        whole[np.isinf(values)] = np.inf
        codes[(values > 0) & (whole >= float(target.highest + 1))] = target.highest
        codes[(values < 0) & (whole >= float(-target.lowest))] = target.wrap(target.lowest)
    return codes


def _to_floats(values: Values, target: FloatType, mode: str, saturate: bool) -> Codes:
    finite = np.where(np.isfinite(values), values, 0)
    unit = np.maximum(np.frexp(finite)[1] - 1 - target.fraction_bits, target.least_exponent)
    binades = np.where(finite == 0, 0, unit - target.least_exponent).astype(np.uint64)
    codes = _round_magnitudes(np.ldexp(finite, -unit), mode).astype(np.uint64)
    codes += binades << np.uint64(target.fraction_bits)
    overflows = codes > target.largest
    codes[np.signbit(values)] |= np.uint64(target.sign)
    # All that overflow on one side share a result, and so does each kind of non-finite value.
    for chosen, like in (
        (overflows & (values > 0), target.decode(target.largest) * 2),
        (overflows & (values < 0), target.decode(target.largest) * -2),
        (values == np.inf, np.inf),
        (values == -np.inf, -np.inf),
        (np.isnan(values), np.nan),
    ):
        codes[chosen] = target.encode(like, mode, saturate)
    return codes


def encode_all(values: Values, target: Type, mode: str, saturate: bool) -> Codes:
    if isinstance(target, IntegerType):
        return _to_integers(values, target, mode, saturate)
    return _to_floats(values, target, mode, saturate)
