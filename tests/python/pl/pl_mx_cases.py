"""Kernels and operands for the MX products, and their exact values."""

import math
from dataclasses import dataclass
from textwrap import dedent, indent

import numpy as np
from ml_dtypes import float8_e4m3fn, float8_e8m0fnu
from pl_source import define

# Each name's call, and what it adds to the product.
CALLS = {
    "matmul_mx": ("pl.matmul_mx(x, sx, y, sy)", lambda extra: 0 * extra),
    "matmul_mx_acc": (
        "pl.matmul_mx_acc(pl.load(extra, [0, 0], [M, N]), x, sx, y, sy)",
        lambda extra: extra,
    ),
    "matmul_mx_bias": (
        "pl.matmul_mx_bias(x, sx, y, sy, pl.load(extra, [0, 0], [1, N]))",
        lambda extra: extra[:1],
    ),
}

LOADS = """
x = pl.move(pl.load(a, [0, 0], [M, K], target_memory=MAT), pl.Mem.Left)
y = pl.move(pl.load(b, [0, 0], [K, N], target_memory=MAT), pl.Mem.Right)
sx = pl.move(pl.load(sa, [0, 0], [M, K // 32], target_memory=MAT), pl.Mem.LeftScale)
sy = pl.move(pl.load(sb, [0, 0], [K // 32, N], target_memory=MAT), pl.Mem.RightScale)
"""

_KERNEL = """
MAT = pl.Mem.Mat
@pl.jit
def kernel(
    a: pl.Tensor,
    sa: pl.Tensor[[M, K // 32], pl.{scale}, pl.{left}],
    b: pl.Tensor,
    sb: pl.Tensor[[K // 32, N], pl.{scale}, pl.MX_B_NN],
    extra: pl.Tensor,
    out: pl.Out[pl.Tensor[[M, N], pl.FP32]],
):
    with pl.at(CORE):
{body}
"""


def in_blocks(lines):
    """The stored order of scales[line, group], from the address of each."""
    stored = np.zeros(lines.size, np.uint8)
    for (line, group), code in np.ndenumerate(lines):
        block = line // 16 * (lines.shape[1] // 2) + group // 2
        stored[32 * block + 2 * (line % 16) + group % 2] = code
    return stored


def _nearest_f32(units, exponent):
    """Of units * 2 ** exponent, in integer arithmetic."""
    dropped = max(abs(units).bit_length() - 24, -149 - exponent)
    kept, rest = divmod(abs(units), 1 << dropped)
    kept += 2 * rest + kept % 2 > 1 << dropped
    size = math.ldexp(kept, dropped + exponent)
    return math.copysign(size if size < 2.0**128 else math.inf, -1 if units < 0 else 1)


def _whole(array, shift):
    return np.vectorize(lambda x: int(math.ldexp(x, shift)), [object])(array.astype(float))


@dataclass
class Operands:
    a: np.ndarray
    a_codes: np.ndarray  # [row, group]
    b: np.ndarray
    b_codes: np.ndarray  # [group, column]
    extra: np.ndarray

    @staticmethod
    def random(m=32, k=128, n=64, codes=(120, 135)):
        rng = np.random.default_rng(11)

        def elements(*shape):
            signs = rng.choice(np.uint8([0, 128]), shape)
            return (rng.integers(0, 127, shape, np.uint8) | signs).view(float8_e4m3fn)

        return Operands(
            elements(m, k),
            rng.integers(*codes, (m, k // 32), np.uint8),
            elements(k, n),
            rng.integers(*codes, (k // 32, n), np.uint8),
            1e6 * rng.standard_normal((m, n), np.float32),
        )

    def kernel(self, body, scale="FP8E8M0", left="MX_A_ZZ"):
        source = _KERNEL.format(body=indent(dedent(body).strip(), 8 * " "), scale=scale, left=left)
        return define(source, M=self.a.shape[0], K=self.b.shape[0], N=self.b.shape[1])

    def arguments(self, scale=float8_e8m0fnu):
        left = in_blocks(self.a_codes).reshape(self.a_codes.shape).view(scale)
        right = in_blocks(self.b_codes.T).reshape(self.b_codes.shape).view(scale)
        return self.a, left, self.b, right, self.extra

    def product(self, addend=None, depth=slice(None)):
        """In whole units of 2 ** -272, the least product of two scaled elements."""
        a = _whole(self.a, 9) << self.a_codes.astype(object).repeat(32, 1)
        b = _whole(self.b, 9) << self.b_codes.astype(object).repeat(32, 0)
        units = a[:, depth] @ b[depth] + (0 if addend is None else _whole(addend, 272))
        return np.vectorize(_nearest_f32, [np.float32])(units, -272)
