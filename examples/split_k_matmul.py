"""A BF16 matrix product. Blocks split the inner axis, and add their parts atomically."""

import ml_dtypes
import numpy as np

import pypto.language as pl
from pypto.runtime import RunConfig

M, N, K = 16, 128, 1024
SPLITS = 4
SPAN = K // SPLITS
STEP = 64


@pl.jit
def split_k_matmul(
    a: pl.Tensor[[M, K], pl.BF16],
    b: pl.Tensor[[K, N], pl.BF16],
    c: pl.Out[pl.Tensor[[M, N], pl.FP32]],
):
    with pl.at(level=pl.Level.CORE_GROUP, name_hint="clear"):
        c[:, :] = pl.full([M, N], dtype=pl.FP32, value=0.0)
    for split in pl.spmd(SPLITS, name_hint="parts"):
        first = split * SPAN
        part = pl.matmul(a[:, first : first + STEP], b[first : first + STEP, :], out_dtype=pl.FP32)
        for offset in pl.pipeline(STEP, SPAN, STEP, stage=2):
            k = first + offset
            part = pl.matmul_acc(part, a[:, k : k + STEP], b[k : k + STEP, :])
        c = pl.assemble(c, part, [0, 0], atomic=pl.AtomicType.Add)
    return c


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a = rng.standard_normal((M, K)).astype(ml_dtypes.bfloat16)
    b = rng.standard_normal((K, N)).astype(ml_dtypes.bfloat16)
    c = np.zeros((M, N), np.float32)
    split_k_matmul(a, b, c, config=RunConfig())

    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64), atol=2e-5)
    print("split_k_matmul matches NumPy")
