"""Dropout from Philox bits, as a @pl.program on explicit tiles.

The bits depend only on the seed and the counter, so the mask is the same on every run. A real
device may lay the same stream out in another order.
"""

import numpy as np

import pypto.language as pl
from pypto import ir
from pypto.runtime import RunConfig

ROWS, WIDTH = 32, 256
TILE_ROWS = 8
RATE = 0.25
BITS = 24  # as many as FP32 holds exactly
GREATER_OR_EQUAL = 5


@pl.program
class dropout:  # noqa: N801
    @pl.function(type=pl.FunctionType.InCore)
    def drop_rows(
        self,
        x: pl.Tensor[[ROWS, WIDTH], pl.FP32],
        seed: pl.Scalar[pl.INT32],
        top: pl.Scalar[pl.INDEX],
        y: pl.Out[pl.Tensor[[ROWS, WIDTH], pl.FP32]],
    ) -> pl.Tensor[[ROWS, WIDTH], pl.FP32]:
        # Each tile has its own stream, named by the counter's second word.
        stream = pl.cast(top, pl.INT32)
        bits = pl.tile.random(seed, 0, 0, stream, 0, 0, [TILE_ROWS, WIDTH], dtype=pl.INT32)
        draws = pl.cast(pl.tile.ands(bits, 2**BITS - 1), pl.FP32)
        keep = pl.tile.cmps(draws, RATE * 2**BITS, cmp_type=GREATER_OR_EQUAL)
        scaled = pl.mul(pl.load(x, [top, 0], [TILE_ROWS, WIDTH]), 1 / (1 - RATE))
        zeros = pl.tile.full([TILE_ROWS, WIDTH], dtype=pl.FP32, value=0.0)
        scratch = pl.create_tile([1, 32], pl.UINT8)
        return pl.store(pl.tile.sel(keep, scaled, zeros, scratch), [top, 0], y)

    @pl.function(type=pl.FunctionType.Orchestration)
    def main(
        self,
        x: pl.Tensor[[ROWS, WIDTH], pl.FP32],
        seed: pl.Scalar[pl.INT32],
        y: pl.Out[pl.Tensor[[ROWS, WIDTH], pl.FP32]],
    ) -> pl.Tensor[[ROWS, WIDTH], pl.FP32]:
        for top in pl.range(0, ROWS, TILE_ROWS):
            y = self.drop_rows(x, seed, top, y)
        return y


def philox(seed, stream, count):
    """The first words of Philox4x32-10 under the key (seed, 0), from counter (0, stream, 0, 0)."""
    words = []
    for step in range(count // 4):
        (a, b, c, d), keys = (step, stream, 0, 0), (seed, 0)
        for _ in range(10):
            high0, low0 = divmod(0xD2511F53 * a, 2**32)
            high1, low1 = divmod(0xCD9E8D57 * c, 2**32)
            a, b, c, d = high1 ^ b ^ keys[0], low1, high0 ^ d ^ keys[1], low0
            keys = (keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32
        words += a, b, c, d
    return words


if __name__ == "__main__":
    x = np.random.default_rng(0).standard_normal((ROWS, WIDTH), np.float32)
    y = np.zeros_like(x)
    seed = 2024
    ir.compile(dropout)(x, seed, y, config=RunConfig())

    bits = np.array([philox(seed, top, TILE_ROWS * WIDTH) for top in range(0, ROWS, TILE_ROWS)])
    keep = (bits.reshape(x.shape) % 2**BITS) / 2**BITS >= RATE
    np.testing.assert_allclose(y, keep * x.astype(np.float64) / (1 - RATE), rtol=1e-6)
    print("dropout matches NumPy")
