"""Kernels for the tests of golden_fn, assert_matches and the cache."""

import pypto.language as pl

FACTOR = 2.0
Matrix = pl.Tensor[[2, 8], pl.FP32]


@pl.jit.incore
def scale(x: Matrix, y: pl.Out[Matrix]):
    y[:, :] = pl.mul(x[:, :], FACTOR)


@pl.jit.incore
def untyped(x: pl.Tensor, y: pl.Out[pl.Tensor]):
    y[:, :] = pl.add(x[:, :], 1.0)


@pl.jit.incore
def accumulate(x: Matrix, total: pl.InOut[Matrix]):
    total[:, :] = pl.add(total[:, :], x[:, :])


@pl.jit.incore
def first_row(x: Matrix, y: pl.Out[Matrix]):
    y[0:1, :] = x[0:1, :]


@pl.jit
def row_sums(x: pl.Tensor[[8, 256], pl.FP32], y: pl.Out[pl.Tensor[[8, 1], pl.FP32]]):
    with pl.at(level=pl.Level.CORE_GROUP):
        y[:, :] = pl.row_sum(x[:, :])


@pl.jit
def racy(x: Matrix, y: pl.Out[Matrix]):
    for row in pl.spmd(2):
        y[1:2, :] = x[row : row + 1, :]
        y[0:1, :] = x[row : row + 1, :]


@pl.jit
def on_chip(x: Matrix, y: pl.Out[Matrix]):
    return scale(x, y)


@pl.jit.host
def on_two_ranks(x: pl.Tensor[[2, 2, 8], pl.FP32], y: pl.Out[pl.Tensor[[2, 2, 8], pl.FP32]]):
    for rank in pl.range(2):
        on_chip(x[rank], y[rank], device=rank)


@pl.jit.extern
def foreign(x: Matrix, y: pl.Out[Matrix]): ...


@pl.jit
def calls_foreign(x: Matrix, y: pl.Out[Matrix]):
    return foreign(x, y)
