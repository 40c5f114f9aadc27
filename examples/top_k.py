"""The K largest scores of each row, and their columns, by sorting runs of 32 and merging them."""

import numpy as np

import pypto.language as pl
from pypto.runtime import RunConfig

ROWS, WIDTH = 8, 512
K = 16


@pl.jit
def top_k(
    scores: pl.Tensor[[ROWS, WIDTH], pl.FP32],
    values: pl.Out[pl.Tensor[[ROWS, K], pl.FP32]],
    columns: pl.Out[pl.Tensor[[ROWS, K], pl.INT32]],
):
    for row in pl.spmd(ROWS, name_hint="rows"):
        # A record takes two lanes: the score, and then the bits of its column.
        records = pl.sort32(scores[row : row + 1, :], pl.arange(0, [1, WIDTH], dtype=pl.UINT32))
        records = pl.mrgsort(records, block_len=64)
        records = pl.mrgsort(records, block_len=256)
        best = records[:, : 2 * K]
        values[row : row + 1, :] = pl.gather(best, mask_pattern=pl.tile.MaskPattern.P0101)
        columns[row : row + 1, :] = pl.gather(
            best, mask_pattern=pl.tile.MaskPattern.P1010, output_dtype=pl.INT32
        )
    return values, columns


if __name__ == "__main__":
    scores = np.random.default_rng(0).standard_normal((ROWS, WIDTH), np.float32)
    values, columns = np.zeros((ROWS, K), np.float32), np.zeros((ROWS, K), np.int32)
    top_k(scores, values, columns, config=RunConfig())

    expected = np.argsort(-scores.astype(np.float64), axis=1, kind="stable")[:, :K]
    np.testing.assert_array_equal(columns, expected)
    np.testing.assert_array_equal(values, np.take_along_axis(scores, expected, axis=1))
    print("top_k matches NumPy")
