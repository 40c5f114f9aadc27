"""`break`, `continue` and `return`, against Python running the same lines."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from pl_source import core_kernel, define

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
    # After a break at 4, the test would read past the end.
    "while bounds[i] != 0:\n    i = i + 1",
]


@pytest.mark.parametrize("head", HEADS)
def test_jumps_agree_with_python(head):
    source = f"skip, stop = at[0], at[1]\nx, i = 1, 0\n{head}{BODY}\nout[0] = x\nout[1] = i"
    kernel = core_kernel(source, "at", "bounds")
    text = str(truetile.lower(kernel, *(np.zeros(2, np.int64) for _ in range(3))))
    assert str(truetile.Program.parse(text)) == text
    for skip, stop in product((0, 2, 9), (3, 4, 9)):
        given = {"at": np.int64([skip, stop]), "bounds": np.int64([1] * 4 + [0] * (stop == 9))}
        out, expected = np.zeros(2, np.int64), [0, 0]
        exec(source, {"pl": SimpleNamespace(range=range), "out": expected, **given})
        assert truetile.run(kernel, *given.values(), out).findings == []
        assert out.tolist() == expected


RETURNS = """
def choose(n, out):
    if n > 2:
        if n == 3:
            return n * 10
        out[1] = n
        return n + 100
    elif n == 0:
        return -1
    out[1] = -n
    return n
"""


def test_early_returns_agree_with_python():
    python = {}
    exec(RETURNS, python)
    entry = "@pl.jit.incore\ndef kernel(n: pl.INDEX, out: pl.InOut[pl.Tensor]):\n"
    kernel = define(f"@pl.jit.inline{RETURNS}{entry}    out[0] = choose(n, out)")
    for n in range(5):
        out, expected = np.zeros(2, np.int64), [0, 0]
        expected[0] = python["choose"](n, expected)
        assert truetile.run(kernel, n, out).findings == []
        assert out.tolist() == expected
