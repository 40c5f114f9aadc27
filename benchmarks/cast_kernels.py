"""Kernels that round reproducible values among which ties are common. Few real scripts do."""

from collections.abc import Iterator
from itertools import product

import ml_dtypes
import numpy as np

from truetile import Program, dtypes
from truetile.arrays import Array

SIDE = 64


def cast_kernels() -> Iterator[tuple[Program, dict[str, Array]]]:
    """Each combines two bf16 tiles in f32 and narrows that. Half of them then multiply by it."""
    rng = np.random.default_rng(0)
    shape = [SIDE, SIDE]
    for op, to, goes_on in product(
        ["add", "sub", "mul"], ["bf16", "f16", "f8e4m3fn", "i8"], [False, True]
    ):
        result = "f32" if goes_on else to
        rest = f"%wide = cast %narrow to=f32\n%y = contract %wide, %q, {SIDE} to=f32"
        text = f"""kir 1
            kernel @casts(%a: in bf16{shape}, %b: in bf16{shape}, %out: out {result}{shape}) {{
              %left = load %a, [0, 0], {shape} shape={shape}
              %right = load %b, [0, 0], {shape} shape={shape}
              %p = cast %left to=f32
              %q = cast %right to=f32
              %value: f32{shape} = {op} %p, %q
              %narrow: {to}{shape} = cast %value to={to}
              {rest if goes_on else ""}
              store %out, {"%y" if goes_on else "%narrow"}, [0, 0], {shape}
            }}"""
        a, b = (3 * rng.standard_normal((2, *shape))).astype(ml_dtypes.bfloat16)
        yield Program.parse(text), {"a": a, "b": b, "out": np.zeros(shape, dtypes.NUMPY[result])}
