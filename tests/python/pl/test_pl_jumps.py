"""`break` and `continue`, against Python running the same lines."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from pl_source import core_kernel

import truetile

BODY = """
    if i == skip:
        continue
    elif i > 1:
        x = x * 3
        if i == stop:
            break
        x = x + 1
    for j in pl.range(4):
        if j == skip:
            break
        x = x + j
    x = x * 2"""
HEADS = [
    "for i in pl.range(5):",
    "for i in pl.unroll(5):",
    # After a break at 4, the test would read past the end.
    "while bounds[i] != 0:\n    i = i + 1",
]


@pytest.mark.parametrize("head", HEADS)
def test_jumps_agree_with_python(head):
    source = f"skip, stop = at[0], at[1]\nx, i = 1, 0\n{head}{BODY}\nout[0] = x\nout[1] = i"
    kernel = core_kernel(source, "at", "bounds")
    for skip, stop in product((0, 2, 9), (3, 4, 9)):
        given = {"at": np.int64([skip, stop]), "bounds": np.int64([1] * 4 + [0] * (stop == 9))}
        out, expected = np.zeros(2, np.int64), [0, 0]
        exec(source, {"pl": SimpleNamespace(range=range, unroll=range), "out": expected, **given})
        assert truetile.run(kernel, *given.values(), out).findings == []
        assert out.tolist() == expected
