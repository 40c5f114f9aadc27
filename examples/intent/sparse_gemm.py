"""A product with 2:4 sparse weights. Each byte of metadata holds one group's two positions."""

import numpy as np

import intent
import intent.language as I


@intent.kernel
def sparse_gemm(
    kept: I.In[I.f16, ("M", "HALF_K")],
    packed: I.In[I.u8, ("M", "GROUPS")],
    x: I.In[I.f16, ("K", "N")],
    y: I.Out[I.f32, ("M", "N")],
):
    places = I.record(first=I.cast(packed & 3, I.index), second=I.cast(packed >> 2, I.index))
    format = I.sparse.two_of_four(compression_axis=1, logical_extent=x.shape[0])
    y[:, :] = I.sparse_matmul(kept, places, x, format=format, acc_dtype=I.f32)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    groups = rng.standard_normal((12, 8, 4)).astype(np.float16)
    x = rng.standard_normal((32, 10)).astype(np.float16)
    by_size = np.argsort(np.abs(groups), axis=2)
    np.put_along_axis(groups, by_size[..., :2], 0, axis=2)
    places = np.sort(by_size[..., 2:], axis=2)
    kept = np.take_along_axis(groups, places, axis=2).reshape(12, 16)
    packed = (places[..., 0] | places[..., 1] << 2).astype(np.uint8)
    y = intent.compile(sparse_gemm, target=intent.TritonTarget()).run(kept, packed, x)

    expected = groups.reshape(12, 32).astype(np.float64) @ x
    np.testing.assert_array_equal(y, expected.astype(np.float32))
    print("sparse_gemm matches NumPy")
