"""`truetile run --wide`."""

import math
from pathlib import Path

import numpy as np
from cli_process import truetile_command, write_script

EXAMPLES = Path(__file__).parents[3] / "examples"
SOFTPLUS = """
@pl.jit
def softplus(x: pl.Tensor[[2, 8], pl.FP32], y: pl.Out[pl.Tensor[[2, 8], pl.FP32]]):
    with pl.at(level=pl.Level.CORE_GROUP):
        e = pl.exp(x[:, :])
        s = pl.add(e, 1.0)
        y[:, :] = pl.log(s)

y = np.ones((2, 8), np.float32)
for _ in range(2):
    softplus(np.full((2, 8), -20, np.float32), y)
print(y.max())
sys.exit(7)
"""


def test_the_log_of_a_softplus_is_ranked_first_and_the_script_is_not_disturbed():
    write_script(SOFTPLUS)
    result = truetile_command("run --wide script.py")
    assert (result.code, result.out) == (7, "0.0\n")
    truth = math.log(1 + math.exp(-20))
    ulps = truth / float(np.spacing(np.float32(truth)))
    assert result.err.splitlines() == [
        "softplus against f64, over 2 calls:",
        f"  output y (f32): at worst {ulps:.3g} ULP, relative error 1 in norm",
        "  lines that lose accuracy, worst first:",
        "   1. script.py:9:19: log loses 100% of its bits",
        "      | y[:, :] = pl.log(s)",
        "      32 of 32 results are inaccurate",
        f"      at worst, f32 gives 0 where f64 gives {truth:.9g}",
    ]


def test_an_updated_tensor_starts_from_its_values_on_entry():
    write_script("""
        total = np.ones((2, 8), np.float32)
        accumulate(total.copy(), 2.0, total)
        print(total.max())
    """)
    result = truetile_command("run --wide script.py")
    assert (result.code, result.out) == (0, "3.0\n")
    assert "output total (f32): at worst 0 ULP" in result.err
    assert "no line loses accuracy" in result.err


def test_unwritten_elements_are_left_out():
    write_script("""
        import ml_dtypes
        y = np.full((4, 16), np.nan, np.float32)
        double_two_rows(np.ones((4, 16), ml_dtypes.bfloat16), y)
    """)
    result = truetile_command("run --wide script.py")
    assert "output y (f32): at worst 0 ULP, relative error 0 in norm" in result.err


def test_sort_records_keep_their_indices():
    result = truetile_command("run --wide", str(EXAMPLES / "top_k.py"))
    assert result.code == 0
    assert "(i32): 0 of " in result.err
