"""The warnings that lowering gives."""

import json

import numpy as np
import pytest
from pl_source import core_kernel

import truetile

X = np.arange(256, dtype=np.float32).reshape(16, 16)

pytestmark = pytest.mark.filterwarnings("ignore::truetile.KernelWarning")


def places(run):
    return [(f.code, f.severity, f.location.line) for f in run.findings]


def drawing(shape, valid):
    return core_kernel(f"pl.store(pl.tile.random(0, 0, 0, 0, 0, 0, {shape}, {valid}), [0, 0], out)")


@pytest.mark.parametrize(
    ("shape", "valid", "differs"),
    [
        ([1, 200], [1, 200], False),
        ([4, 200], [1, 200], False),
        ([4, 512], [3, 512], False),
        ([4, 256], [4, 128], False),  # a row moves the counter by 64 blocks, which is 256 words
        ([4, 200], [4, 200], True),
        ([2, 64], [2, 64], True),
        ([2, 512], [2, 256], True),
    ],
)
def test_random_bits_that_a_device_lays_out_otherwise(shape, valid, differs):
    run = truetile.run(drawing(shape, valid), np.zeros(valid, np.uint32))
    assert places(run) == [("device-differs", "warning", 4)] * differs


def test_a_warning_is_issued_and_recorded_in_a_golden(tmp_path):
    with pytest.warns(truetile.KernelWarning, match="device-differs"):
        out = np.zeros((2, 64), np.uint32)
        truetile.golden(drawing([2, 64], None), tmp_path / "golden", {"out": out}, format="npy")
    manifest = json.loads((tmp_path / "golden" / "manifest.json").read_text())
    assert [warning["code"] for warning in manifest["warnings"]] == ["device-differs"]


@pytest.mark.parametrize(
    "update",
    [
        "pl.scatter_update(t, -2, pl.arange(0, [1, 8]), x[8:16, :])",
        "for i in pl.unroll(2): pl.scatter(t, -1, pl.arange(0, [1, 16]), x[0:1, :])",
        "for i in pl.range(2): pl.set_validshape(x, 2, 16)",
    ],
)
def test_a_new_value_that_is_dropped(update):
    kernel = core_kernel(f"t = pl.add(x, 1.0)\n{update}\nout[:, :] = t", "x")
    run = truetile.run(kernel, X, np.zeros_like(X))
    assert places(run) == [("lost-update", "warning", 5)]
    np.testing.assert_array_equal(run.outputs["out"], X + 1)


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        # The compiler emits an instruction for one shape.
        ("pl.add(x, x[0:1, :])", "does not repeat"),
        ("pl.mul(x[0:1, :], x)", "does not repeat"),
        ("pl.cmp(x, x[:, 0:1])", "does not repeat"),
        ("pl.add(pl.load(x, [0, 0], [4, 8]), pl.load(x, [0, 0], [4, 1]))", "does not repeat"),
        # It emits one that repeats a column, and always gives that the matrix first.
        ("pl.sub(x[:, 0:1], x)", "swaps the operands"),
        ("pl.sub(x, x[:, 0:1])", None),
        ("pl.mul(x[:, 0:1], x)", None),
        ("pl.col_expand_add(x, x[0:1, :])", None),
    ],
)
@pytest.mark.filterwarnings("ignore::truetile.KernelWarning")
def test_a_broadcast_that_a_device_does_not_make(expression, problem):
    x = np.ones((4, 8), np.float32)
    found = truetile.run(core_kernel(f"out[:, :] = {expression}", "x"), x, x.copy()).findings
    assert [(f.code, problem in f.message) for f in found] == [("device-differs", True)] * bool(
        problem
    )
