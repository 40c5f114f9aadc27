"""Ops that update a tile, or a slice of one, in place."""

import numpy as np
import pytest
from pl_source import compute, core_kernel, error_of

A, B = np.random.default_rng(8).integers(-9, 9, (2, 16, 16)).astype(np.float32)
START = """
left = pl.move(pl.load(a, [0, 0], [16, 16], target_memory=pl.Mem.Mat), pl.Mem.Left)
right = pl.move(pl.load(b, [0, 0], [16, 16], target_memory=pl.Mem.Mat), pl.Mem.Right)
acc = pl.create_tile([16, 32], pl.FP32, pl.Mem.Acc)
"""

# Each leaves A @ B in the left half of `acc`, and twice that in the right.
INTO_SLICES = {
    "a slice for each step": """
for half in pl.range(2):
    for step in pl.range(half + 1):
        part = pl.slice(acc, [16, 16], [0, 16 * half])
        part = pl.matmul_acc(part, left, right, init_cond=step == 0)""",
    "slices taken beforehand": """
first, second = acc[:, 0:16], acc[:, 16:32]
once = pl.matmul_acc(second, left, right, init_cond=True)
first = pl.matmul_acc(first, left, right, init_cond=True)
twice = pl.matmul_acc(once, left, right)""",
}


@pytest.mark.parametrize("name", INTO_SLICES)
def test_the_whole_tile_has_what_its_slices_accumulate(name):
    expected = np.hstack([A @ B, 2 * A @ B])
    body = f"{START}{INTO_SLICES[name]}\npl.store(acc, [0, 0], out)"
    np.testing.assert_array_equal(compute(body, expected, a=A, b=B), expected)


def test_a_tile_has_the_total_under_its_old_name():
    body = f"""{START}acc = pl.matmul(left, right)
for _ in pl.range(2):
    total = pl.matmul_acc(acc, left, right)
pl.store(acc, [0, 0], out)"""
    np.testing.assert_array_equal(compute(body, A, a=A, b=B), 3 * A @ B)


def test_a_slice_that_a_loop_carries_leaves_its_tile_unknown():
    body = f"""{START}part = acc[:, 0:16]
for step in pl.range(2):
    part = pl.matmul_acc(part, left, right, init_cond=step == 0)
pl.store(acc, [0, 0], out)"""
    error = error_of(core_kernel(body, "a", "b"), A, B, np.zeros((16, 32), np.float32))
    assert "updated in place" in error.message


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("pl.assemble(t, b[0:8, :], [8, 0])", np.vstack([(A @ B)[:8], B[:8]])),
        ("pl.gather_row(t, b, [0, 0], [5, 0], [1, 16])", np.vstack([B[5], (A @ B)[1:]])),
        ("pl.matmul_acc(t, b, a)", A @ B + B @ A),
        ("pl.set_validshape(t, 3, 16)", (A @ B)[:3]),
    ],
)
def test_the_operand_has_the_update_that_another_name_takes(update, expected):
    body = f"t = pl.matmul(a, b)\nother = {update}\npl.assemble(out, t, [0, 0])"
    np.testing.assert_array_equal(compute(body, expected, a=A, b=B), expected)


@pytest.mark.parametrize("update", ["pl.assemble(t, b[0:8, :], [8, 0])", "pl.matmul_acc(t, b, a)"])
def test_an_update_as_a_bare_statement(update):
    kernel = core_kernel(f"t = pl.matmul(a, b)\n{update}\nout[:, :] = t", "a", "b")
    assert "only if its result is assigned" in error_of(kernel, A, B, A.copy()).message


HALVES = """
t = pl.neg(a)
top, bottom = t[0:8, :], t[8:16, :]
t[0:8, :] = pl.add(top, bottom)
t[8:16, :] = pl.neg({})
out[:, :] = t"""


def test_a_slice_outlasts_only_an_update_elsewhere():
    expected = np.vstack([-A[:8] - A[8:], A[8:]])
    np.testing.assert_array_equal(compute(HALVES.format("bottom"), A, a=A), expected)
    error = error_of(core_kernel(HALVES.format("top"), "a"), A, A.copy())
    assert error.message.startswith("top is another name for a tile")
