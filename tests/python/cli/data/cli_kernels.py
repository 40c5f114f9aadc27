"""Kernels whose results can be worked out by hand."""

import pypto.language as pl

M = pl.dynamic("M")


@pl.jit
def accumulate(
    x: pl.Tensor[[2, 8], pl.FP32],
    a: pl.Scalar[pl.FP32],
    total: pl.InOut[pl.Tensor[[2, 8], pl.FP32]],
):
    with pl.at(level=pl.Level.CORE_GROUP):
        total[:, :] = pl.add(total[:, :], pl.mul(x[:, :], a))


@pl.jit
def double_two_rows(x: pl.Tensor[[M, 16], pl.BF16], y: pl.Out[pl.Tensor[[M, 16], pl.FP32]]):
    with pl.at(level=pl.Level.CORE_GROUP):
        y[0:2, :] = pl.mul(pl.cast(x[0:2, :], pl.FP32), 2.0)


@pl.jit
def pick(
    x: pl.Tensor[[2, 8], pl.FP32],
    rows: pl.Tensor[[16], pl.INT32],
    y: pl.Out[pl.Tensor[[16, 8], pl.FP32]],
):
    with pl.at(level=pl.Level.CORE_GROUP):
        for i in pl.range(16):
            row = pl.read(rows, [i])
            y[i : i + 1, :] = x[row : row + 1, :]


@pl.jit
def never_writes(y: pl.Out[pl.Tensor[[2, 8], pl.FP32]]):
    pass


@pl.jit
def endless(y: pl.InOut[pl.Tensor[[4, 16], pl.FP32]]):
    for block in pl.spmd(4):
        for _ in pl.range(10**12):
            y[block : block + 1, :] = pl.add(y[block : block + 1, :], 1.0)
