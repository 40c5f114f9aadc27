"""Each row's mean and variance in one pass, by a reduction with a combine of its own."""

import numpy as np

import intent
import intent.language as I


@intent.fn
def merge(a, b):
    count = a.count + b.count
    share = b.count / I.maximum(count, 1.0)  # both sides may be empty
    gap = b.mean - a.mean
    squares = a.squares + b.squares + gap * gap * a.count * share
    return I.record(count=count, mean=a.mean + gap * share, squares=squares)


@intent.kernel
def welford(x: I.In[I.f32, ("M", "N")], mean: I.Out[I.f32, ("M",)], variance: I.Out[I.f32, ("M",)]):
    each = I.record(count=I.full(x.shape, 1.0, I.f32), mean=x, squares=I.zeros(x.shape, I.f32))
    nothing = I.record(count=0.0, mean=0.0, squares=0.0)
    total = I.reduce(each, axis=1, identity=nothing, combine=merge)
    mean[:] = total.mean
    variance[:] = total.squares / total.count


if __name__ == "__main__":
    x = 100 + np.random.default_rng(0).standard_normal((6, 200), np.float32)
    mean, variance = intent.compile(welford, target=intent.TritonTarget()).run(x)

    np.testing.assert_allclose(mean, x.mean(axis=1, dtype=np.float64), rtol=1e-6)
    np.testing.assert_allclose(variance, x.var(axis=1, dtype=np.float64), rtol=1e-4)
    print("welford matches NumPy")
