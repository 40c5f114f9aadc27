"""RMSNorm: each row is divided by its root mean square, and then scaled by `gamma`."""

import numpy as np

import pypto.language as pl
from pypto.runtime import RunConfig

ROWS, WIDTH = 64, 256
TILE_ROWS = 16
EPSILON = 1e-6


@pl.jit
def rms_norm(
    x: pl.Tensor[[ROWS, WIDTH], pl.FP32],
    gamma: pl.Tensor[[1, WIDTH], pl.FP32],
    y: pl.Out[pl.Tensor[[ROWS, WIDTH], pl.FP32]],
):
    for top in pl.parallel(0, ROWS, TILE_ROWS):
        with pl.at(level=pl.Level.CORE_GROUP, name_hint="rows"):
            rows = x[top : top + TILE_ROWS, :]
            mean_square = pl.mul(pl.row_sum(pl.mul(rows, rows)), 1.0 / WIDTH)
            scale = pl.rsqrt(pl.add(mean_square, EPSILON))
            y[top : top + TILE_ROWS, :] = pl.col_expand_mul(pl.row_expand_mul(rows, scale), gamma)
    return y


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    x = rng.standard_normal((ROWS, WIDTH), np.float32)
    gamma = rng.standard_normal((1, WIDTH), np.float32)
    y = np.zeros_like(x)
    rms_norm(x, gamma, y, config=RunConfig())

    wide = x.astype(np.float64)
    expected = wide / np.sqrt((wide**2).mean(axis=1, keepdims=True) + EPSILON) * gamma
    np.testing.assert_allclose(y, expected, rtol=1e-6)
    print("rms_norm matches NumPy")
