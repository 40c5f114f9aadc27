"""What the tables of op cases share: the inputs, the form of a case, and exact references."""

from fractions import Fraction
from typing import NamedTuple

import mpmath
import numpy as np

_rng = np.random.default_rng(7)


def _floats(*shape):
    return _rng.standard_normal(shape, np.float32)


# Each is a parameter of every kernel here.
INPUTS = {
    "a": (a := _floats(4, 8)),
    "b": (b := _floats(4, 8)),
    "positive": (positive := np.abs(_floats(4, 8))),
    "column": (column := _floats(4, 1)),
    "row": (row := _floats(1, 8)),
    "matrix": (matrix := _floats(8, 8)),
    "batch": (batch := _floats(2, 4, 4)),
    "m": (m := _rng.integers(-99, 99, (4, 8), np.int32)),
    "n": (n := _rng.choice(np.int32([-7, -2, 3, 5]), (4, 8))),
    "order": (order := _rng.permuted(np.tile(np.arange(8, dtype=np.int32), (4, 1)), axis=1)),
    "keys": (keys := _rng.integers(-20, 20, (1, 128)).astype(np.float32)),
}


class Case(NamedTuple):
    body: str
    expected: np.ndarray
    is_core: bool = True


def value(expression, expected):
    return Case(f"pl.store({expression}, {[0] * expected.ndim}, out)", expected)


def scalar(expression, expected, before=""):
    return Case(f"{before}\npl.write(out, [0], {expression})", np.int64([expected]))


def orchestration(body, expected):
    return Case(body, np.asarray(expected), is_core=False)


def nearest_f32(exact):
    """Rounds once; no value here is subnormal."""
    with mpmath.workprec(24):
        return float(mpmath.fdiv(exact.numerator, exact.denominator))


rounded = np.vectorize(nearest_f32, otypes=[np.float32])
exact = np.vectorize(lambda x: Fraction(float(x)), otypes=[object])


def function(name, x):
    def element(x):
        with mpmath.workprec(200):
            wide = 1 / mpmath.sqrt(x) if name == "rsqrt" else getattr(mpmath, name)(x)
        with mpmath.workprec(24):
            return float(+wide)

    return np.vectorize(element, otypes=[np.float32])(x.astype(np.float64))


def updated(x, key, part):
    copy = x.copy()
    copy[key] = part
    return copy
