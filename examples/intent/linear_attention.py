"""Causal linear attention as a region scan. The state is the sum of each key times its value."""

import numpy as np

import intent
import intent.language as I


@intent.fn
def summarize(queries, keys, values, at):
    return I.matmul(keys, values, acc_dtype=I.f32, transpose_lhs=True)


@intent.fn
def emit(queries, keys, values, at, state):
    scores = I.matmul(queries, keys, acc_dtype=I.f32, transpose_rhs=True)
    within = I.matmul(I.mask(scores, at[None, :] <= at[:, None], 0.0), values, acc_dtype=I.f32)
    return within + I.matmul(queries, state, acc_dtype=I.f32)


@intent.kernel
def linear_attention(
    q: I.In[I.f32, ("T", "D")],
    k: I.In[I.f32, ("T", "D")],
    v: I.In[I.f32, ("T", "E")],
    state: I.InOut[I.f32, ("D", "E")],
    out: I.Out[I.f32, ("T", "E")],
):
    out[:, :], state[:, :] = I.region_scan(
        source=(q, k, v, I.indices(I.domain(0, q.shape[0]))),
        axis=0,
        summarize=summarize,
        combine=I.add,
        identity=I.zeros(state.shape, I.f32),
        initial_state=state,
        apply=I.add,
        emit=emit,
    )


if __name__ == "__main__":
    q, k, v = np.random.default_rng(0).standard_normal((3, 30, 8), np.float32)
    state = np.zeros((8, 8), np.float32)
    attend = intent.compile(linear_attention, target=intent.TritonTarget())
    halves = [attend.run(q[half], k[half], v[half], state) for half in np.s_[:17, 17:]]

    expected = np.tril(q.astype(np.float64) @ k.T) @ v
    np.testing.assert_allclose(np.concatenate(halves), expected, atol=2e-5)
    print("linear_attention matches NumPy")
