"""Softmax over any number of rows. The last block has fewer, and says so with a valid shape."""

import numpy as np

import pypto.language as pl
from pypto.runtime import RunConfig

ROWS = pl.dynamic("ROWS")
WIDTH = 128
TILE_ROWS = 16


@pl.jit.inline
def normalized_exp(scores: pl.Tensor[[TILE_ROWS, WIDTH], pl.FP32]):
    weights = pl.exp(pl.row_expand_sub(scores, pl.row_max(scores)))
    return pl.row_expand_div(weights, pl.row_sum(weights))


@pl.jit
def softmax(
    x: pl.Tensor[[ROWS, WIDTH], pl.FP32],
    y: pl.Out[pl.Tensor[[ROWS, WIDTH], pl.FP32]],
):
    rows = pl.tensor.dim(x, 0)
    for block in pl.spmd((rows + TILE_ROWS - 1) // TILE_ROWS, name_hint="rows"):
        top = block * TILE_ROWS
        height = pl.min(TILE_ROWS, rows - top)
        scores = pl.slice(x, [TILE_ROWS, WIDTH], [top, 0], valid_shape=[height, WIDTH])
        shares = normalized_exp(scores)
        y = pl.assemble(y, shares, [top, 0])
    return y


if __name__ == "__main__":
    x = np.random.default_rng(0).standard_normal((50, WIDTH), np.float32)
    y = np.zeros_like(x)
    softmax(x, y, config=RunConfig())

    weights = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(y, weights / weights.sum(axis=1, keepdims=True), rtol=1e-6)
    print("softmax matches NumPy")
