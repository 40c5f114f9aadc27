"""Kernels whose result could be lost, or made up, without a word."""

import numpy as np
import pytest
from pl_source import compute, core_kernel, define, error_of, orchestration_kernel

import truetile
from truetile.program import Options

X = np.arange(32, dtype=np.float32).reshape(4, 8)

pytestmark = pytest.mark.filterwarnings("ignore::truetile.KernelWarning")


@pytest.mark.parametrize(
    "update",
    [
        "pl.write(out[0:2, :], [0, 0], 1.0)",
        "flat = pl.reshape(out, [1, 32])\nfor i in pl.range(4): pl.write(flat, [0, i], 1.0)",
        "top = out[0:2, :]\ntop[:, :] = x[2:4, :]",
    ],
)
def test_an_update_of_a_snapshot_that_nothing_reads(update):
    run = truetile.run(core_kernel(f"out[:, :] = x[:, :]\n{update}", "x"), X, np.zeros_like(X))
    assert [finding.code for finding in run.findings] == ["lost-update"]
    np.testing.assert_array_equal(run.outputs["out"], X)


def test_an_update_of_a_snapshot_that_is_stored_is_no_finding():
    body = "t = x[:, :]\nfor i in pl.range(2): t[i : i + 1, :] = x[3:4, :]\nout[:, :] = t"
    np.testing.assert_array_equal(compute(body, X, x=X), X[[3, 3, 2, 3]])


def test_a_tensor_that_is_assembled_in_orchestration_becomes_that_place():
    body = """
        part = pl.create_tensor([2, 8], pl.FP32)
        with pl.at(CORE):
            out[:, :] = x[:, :]
        out = pl.assemble(out, part, [1, 0])
        with pl.at(CORE):
            part[:, :] = x[2:4, :]
    """
    run = truetile.run(orchestration_kernel(body, "x"), X, np.zeros_like(X))
    np.testing.assert_array_equal(run.outputs["out"], X[[0, 2, 3, 3]])


def test_a_number_that_only_the_other_path_binds_is_undefined():
    kernel = core_kernel("if x[0, 0] > 1.0: s = 3.0\nout[:, :] = pl.mul(x[:, :], s)", "x")
    assert error_of(kernel, X, np.zeros_like(X)).code == "undefined-value"
    np.testing.assert_array_equal(truetile.run(kernel, X + 2, X.copy()).outputs["out"], 3 * (X + 2))


def test_a_read_races_with_a_store_that_repeats_another_block_s():
    kernel = define("""
        @pl.jit
        def kernel(state: pl.InOut[pl.Tensor], out: pl.Out[pl.Tensor]):
            for i in pl.spmd(2):
                if i == 0:
                    out[:, :] = state[:, :]
                state[:, :] = pl.full([4, 8], pl.FP32, 5.0)
    """)
    assert error_of(kernel, X.copy(), X.copy()).code == "race"


def test_a_result_that_is_no_parameter():
    kernel = define("""
        @pl.jit
        def kernel(x: pl.InOut[pl.Tensor]):
            with pl.at(CORE):
                x = pl.add(x, 1.0)
            return x
    """)
    error = error_of(kernel, X.copy())
    assert (error.code, error.location.line) == ("unsupported", 5)


def test_a_default_for_an_entry_s_parameter():
    kernel = define("@pl.jit\ndef kernel(s: pl.Scalar[pl.FP32] = 2.0): pass")
    assert "default" in error_of(kernel).message


def test_a_number_on_the_left_of_an_operator():
    np.testing.assert_array_equal(compute("out[:, :] = 2.0 - x[:, :]", X, x=X), 2 - X)


@pytest.mark.parametrize(
    ("ending", "severity"),
    [("return out", "warning"), ("return out, extra", "error"), ("", "error")],
)
def test_a_callee_may_write_an_input_that_the_entry_does_not_return(ending, severity):
    kernel = define(f"""
        @pl.jit.incore
        def both(x: pl.Tensor, first: pl.Tensor, second: pl.Tensor):
            first[:, :] = x[:, :]
            second[:, :] = x[0:2, :]

        @pl.jit
        def kernel(x: pl.Tensor, out: pl.Out[pl.Tensor], extra: pl.Tensor):
            both(x, out, extra[0:2, :])
            {ending}
    """)
    arguments = {"x": X, "out": np.zeros_like(X), "extra": np.zeros_like(X)}
    (finding,) = truetile.lower(kernel, **arguments).execute(arguments, Options()).findings
    assert (finding.code, finding.severity) == ("write-to-input", severity)
