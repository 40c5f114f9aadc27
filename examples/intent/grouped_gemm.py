"""Multiplies each ragged group of rows by that group's own matrix. A group may be empty."""

import numpy as np

import intent
import intent.language as I


@intent.kernel
def grouped_gemm(
    x: I.In[I.f16, ("R", "K")],
    weights: I.In[I.f16, ("G", "K", "N")],
    offsets: I.In[I.i32, ("G1",)],
    order: I.In[I.i32, ("R",)],
    y: I.Out[I.f32, ("R", "N")],
):
    groups = I.ragged(I.domain(0, weights.shape[0]), I.domain(0, x.shape[0]), offsets, order)
    for group in I.parallel(groups.outer):
        rows = I.members(groups[group])
        y[rows, :] = I.matmul(x[rows, :], weights[group], acc_dtype=I.f32)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    x = rng.standard_normal((40, 24)).astype(np.float16)
    weights = rng.standard_normal((5, 24, 8)).astype(np.float16)
    group_of = rng.choice([0, 1, 3, 4], len(x))
    order = np.argsort(group_of).astype(np.int32)
    offsets = np.searchsorted(group_of[order], range(6)).astype(np.int32)
    y = intent.compile(grouped_gemm, target=intent.TritonTarget()).run(x, weights, offsets, order)

    expected = np.einsum("rk,rkn->rn", x, weights[group_of], dtype=np.float64)
    np.testing.assert_array_equal(y, expected.astype(np.float32))
    print("grouped_gemm matches NumPy")
