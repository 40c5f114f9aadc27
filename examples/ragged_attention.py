"""Attention over sequences of different lengths, packed end to end, with an online softmax.

Sequence s has HEADS rows of `q`, and the rows of `k` and `v` from starts[s] up to starts[s + 1].
No sequence may be empty.
"""

import numpy as np

import pypto.language as pl
from pypto.runtime import RunConfig

TOKENS = pl.dynamic("TOKENS")
SEQUENCES, HEADS, DEPTH = 4, 16, 64
CHUNK = 32


@pl.jit.inline
def chunk_of(
    tokens: pl.Tensor[[TOKENS, DEPTH], pl.FP32],
    first: pl.Scalar[pl.INDEX],
    count: pl.Scalar[pl.INDEX],
):
    chunk = pl.slice(tokens, [CHUNK, DEPTH], [first, 0], valid_shape=[count, DEPTH])
    return pl.fillpad(chunk, pad_value=pl.PadValue.zero)


@pl.jit
def ragged_attention(
    q: pl.Tensor[[SEQUENCES * HEADS, DEPTH], pl.FP32],
    k: pl.Tensor[[TOKENS, DEPTH], pl.FP32],
    v: pl.Tensor[[TOKENS, DEPTH], pl.FP32],
    starts: pl.Tensor[[SEQUENCES + 1], pl.INT32],
    out: pl.Out[pl.Tensor[[SEQUENCES * HEADS, DEPTH], pl.FP32]],
):
    for s in pl.spmd(SEQUENCES, name_hint="sequences"):
        begin = pl.cast(pl.read(starts, [s]), pl.INDEX)
        end = pl.cast(pl.read(starts, [s + 1]), pl.INDEX)
        queries = pl.mul(q[s * HEADS : (s + 1) * HEADS, :], DEPTH**-0.5)
        peak = pl.full([HEADS, 1], dtype=pl.FP32, value=-3e38)
        total = pl.full([HEADS, 1], dtype=pl.FP32, value=0.0)
        mix = pl.full([HEADS, DEPTH], dtype=pl.FP32, value=0.0)
        for first in pl.range(begin, end, CHUNK):
            count = pl.min(CHUNK, end - first)
            keys = chunk_of(k, first, count)
            values = chunk_of(v, first, count)
            scores = pl.matmul(queries, keys, b_trans=True)
            scores = pl.fillpad(pl.set_validshape(scores, HEADS, count), pad_value=pl.PadValue.min)
            new_peak = pl.maximum(peak, pl.row_max(scores))
            weights = pl.exp(pl.row_expand_sub(scores, new_peak))
            decay = pl.exp(pl.sub(peak, new_peak))
            total = pl.add(pl.mul(total, decay), pl.row_sum(weights))
            mix = pl.add(pl.row_expand_mul(mix, decay), pl.matmul(weights, values))
            peak = new_peak
        out[s * HEADS : (s + 1) * HEADS, :] = pl.row_expand_div(mix, total)
    return out


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, 1, 32, 100, 45], dtype=np.int32)
    q = rng.standard_normal((SEQUENCES * HEADS, DEPTH), np.float32)
    k, v = rng.standard_normal((2, starts[-1], DEPTH), np.float32)
    out = np.zeros_like(q)
    ragged_attention(q, k, v, starts, out, config=RunConfig())

    for s in range(SEQUENCES):
        heads, tokens = slice(s * HEADS, (s + 1) * HEADS), slice(starts[s], starts[s + 1])
        weights = np.exp(q[heads].astype(np.float64) @ k[tokens].T / np.sqrt(DEPTH))
        expected = weights @ v[tokens] / weights.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(out[heads], expected, atol=2e-6)
    print("ragged_attention matches NumPy")
