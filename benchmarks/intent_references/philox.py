"""Philox4x32-10, as the language's uniform numbers use it."""

import numpy as np
import torch
from torch import Tensor

LOW = 0xFFFFFFFF


def uniform(seed: int, counters: Tensor) -> Tensor:
    n = counters.numpy().astype(np.uint64)
    a, b, c, d = n >> 2 & LOW, n >> 34, n * 0, n * 0
    for turn in range(10):
        first, second = (seed + turn * 0x9E3779B9) & LOW, ((seed >> 32) + turn * 0xBB67AE85) & LOW
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = right >> 32 ^ b ^ first, right & LOW, left >> 32 ^ d ^ second, left & LOW
    return torch.from_numpy((np.choose((n & 3).astype(int), [a, b, c, d]) >> 8) / 2**24)
