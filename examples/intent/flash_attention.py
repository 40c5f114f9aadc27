"""Causal attention as a region fold, so that a backend may take the keys in pieces of any size."""

import numpy as np

import intent
import intent.language as I

# With -inf, a piece whose keys are all masked would compute -inf - -inf.
LOWEST = -3.0e38


@intent.fn
def summarize(keys, values, key_at, queries, query_at):
    visible = key_at[None, :] <= query_at[:, None]
    scores = I.mask(I.matmul(queries, keys, acc_dtype=I.f32, transpose_rhs=True), visible, LOWEST)
    peak = I.reduce.max(scores, axis=1)
    weights = I.mask(I.exp(scores - peak[:, None]), visible, 0.0)
    mixed = I.matmul(weights, values, acc_dtype=I.f32)
    return I.record(peak=peak, mass=I.reduce.sum(weights, axis=1), mixed=mixed)


@intent.fn
def merge(a, b):
    peak = I.maximum(a.peak, b.peak)
    of_a, of_b = I.exp(a.peak - peak), I.exp(b.peak - peak)
    mixed = a.mixed * of_a[:, None] + b.mixed * of_b[:, None]
    return I.record(peak=peak, mass=a.mass * of_a + b.mass * of_b, mixed=mixed)


@intent.kernel
def flash_attention(
    q: I.In[I.f32, ("H", "T", "D")],
    k: I.In[I.f32, ("H", "T", "D")],
    v: I.In[I.f32, ("H", "T", "D")],
    scale: I.f32,
    out: I.Out[I.f32, ("H", "T", "D")],
):
    heads, length, width = q.shape
    for head in I.parallel(I.domain(0, heads)):
        at = I.indices(I.domain(0, length))
        nothing = I.record(
            peak=I.full((length,), LOWEST, I.f32),
            mass=I.zeros((length,), I.f32),
            mixed=I.zeros((length, width), I.f32),
        )
        total = I.region_fold(
            (k[head], v[head], at), 0, summarize, merge, nothing, operands=(q[head] * scale, at)
        )
        out[head] = total.mixed / total.mass[:, None]


if __name__ == "__main__":
    q, k, v = np.random.default_rng(0).standard_normal((3, 2, 21, 16), np.float32)
    out = intent.compile(flash_attention, target=intent.TritonTarget()).run(q, k, v, 0.25)

    weights = np.tril(np.exp(q.astype(np.float64) @ k.transpose(0, 2, 1) * 0.25))
    np.testing.assert_allclose(out, weights / weights.sum(axis=2, keepdims=True) @ v, atol=1e-6)
    print("flash_attention matches NumPy")
