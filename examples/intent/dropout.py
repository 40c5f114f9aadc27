"""Dropout. An element's random number depends only on the seed and on its position."""

import numpy as np

import intent
import intent.language as I


@intent.kernel
def dropout(x: I.In[I.f32, ("M", "N")], rate: I.f32, seed: I.u64, y: I.Out[I.f32, ("M", "N")]):
    rows, width = x.shape
    for row in I.parallel(I.domain(0, rows)):
        chance = I.random.uniform(seed, row * width + I.indices(I.domain(0, width)), I.f32)
        y[row, :] = I.mask(x[row, :] / (1.0 - rate), chance >= rate, 0.0)


def philox(seed, count):
    """The first words of Philox4x32-10."""
    a = np.arange((count + 3) // 4, dtype=np.uint64)
    b = c = d = np.zeros_like(a)
    low, high = seed % 2**32, seed >> 32
    for _ in range(10):
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = q >> 32 ^ b ^ low, q % 2**32, p >> 32 ^ d ^ high, p % 2**32
        low, high = (low + 0x9E3779B9) % 2**32, (high + 0xBB67AE85) % 2**32
    return np.stack([a, b, c, d], axis=1).ravel()[:count]


if __name__ == "__main__":
    x, seed = np.random.default_rng(0).standard_normal((9, 35), np.float32), 2**40 + 7
    y = intent.compile(dropout, target=intent.TritonTarget()).run(x, 0.25, seed)

    chance = (philox(seed, x.size).reshape(x.shape) >> 8) / 2**24
    np.testing.assert_array_equal(y, np.where(chance >= 0.25, x / np.float32(0.75), 0))
    print("dropout matches NumPy")
