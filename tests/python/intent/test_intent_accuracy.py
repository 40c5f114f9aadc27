"""The run in f64 computes what NumPy does, and blames the lines that lose accuracy."""

import math

import ml_dtypes
import numpy as np
import pytest
from intent_source import f32, i32, kernel_of, used

import truetile
from truetile import accuracy
from truetile.program import Options

NOISE = np.random.default_rng(0).standard_normal((64, 64), np.float32)
X = f32(0.1, 0.35, 0.6, 0.85)
WIDE_X = X.astype(np.float64)
FUNCTIONS = ["sqrt", "exp", "log", "log1p", "sin", "cos", "asin", "tanh", "erf", "erfc", "lgamma"]


def _run(body, helpers="", **arguments):
    copies = {name: value.copy() for name, value in arguments.items()}
    return truetile.run(kernel_of(body, arguments, helpers), **copies)


def _measure(body, helpers="", **arguments):
    """The ranked lines, of which the body's first is 3, and the distance of `io`."""
    losses, distances = accuracy.measure(_run(body, helpers, **arguments), arguments, Options())
    return accuracy.rank_lines(losses), distances["io"]


def _each(function):
    return [function(x) for x in WIDE_X]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        *((f"I.{name}(x)", _each(getattr(math, name))) for name in FUNCTIONS),
        ("I.exp2(x)", 2**WIDE_X),
        ("I.rsqrt(x)", WIDE_X**-0.5),
        ("I.sigmoid(x)", (1 + np.tanh(WIDE_X / 2)) / 2),
        ("I.i0(x * 20)", np.i0(WIDE_X * 20)),
        ("x**x - x / (x + 1)", WIDE_X**WIDE_X - WIDE_X / (WIDE_X + 1)),
        ("x * I.exp(x[0] / 3)", WIDE_X * math.exp(WIDE_X[0] / 3)),
        ("I.cumsum(x, axis=0)", np.cumsum(WIDE_X)),
        ("I.reduce.sum(a, axis=0)", NOISE[:4, :4].sum(axis=0, dtype=np.float64)),
        ("I.matmul(a, a, acc_dtype=I.f32)[1]", NOISE[1, :4].astype(np.float64) @ NOISE[:4, :4]),
        ("I.scan(x, 0, 1.0, times, inclusive=True)", np.cumprod(WIDE_X)),
        ("I.cast(I.cast(x, I.f16), I.f32)", WIDE_X),
        ("I.cast(I.cast(x * 8, I.i32), I.f32) / 3", np.trunc(WIDE_X * 8) / 3),
        ("I.bitcast(I.bitcast(x / 3, I.i32), I.f32)", X / np.float32(3)),
    ],
)
def test_the_wide_run_is_numpys_f64(expression, expected):
    arguments = {"x": X, "io": X} | used(expression, {"a": NOISE[:4, :4]})
    run = _run(f"io[:] = {expression}", "def times(a, b):\n    return a * b", **arguments)
    _, outputs = accuracy.run_wide(run.program, arguments, Options())
    np.testing.assert_allclose(outputs["io"], expected, rtol=1e-13)


def test_the_log_of_a_softplus_outranks_a_matmul_that_sometimes_cancels():
    body = """
        p = I.matmul(a / 3, a / 7, acc_dtype=I.f32)
        e = I.exp(p * 0.001 - 20)
        s = 1 + e
        io[:] = I.log(s)
    """
    (first, second), distance = _measure(body, a=NOISE, io=NOISE)
    assert (first.location.line, first.op, first.inaccurate) == (6, "log", NOISE.size)
    assert first.worst[1:] == (0, pytest.approx(math.exp(-20), rel=0.01))
    assert (second.location.line, second.op) == (3, "contract")
    assert second.inaccurate < NOISE.size / 20
    assert distance.error_norm == distance.norm  # every element is 0


def test_a_sound_kernel_is_not_blamed_for_its_rounding_or_its_narrowing():
    io = np.zeros(NOISE.shape, ml_dtypes.bfloat16)
    lines, distance = _measure("io[:] = I.cast(I.log1p(I.exp(a - 8)), I.bf16)", a=NOISE, io=io)
    assert lines == []
    assert 0.4 < distance.worst_ulps < 0.51


@pytest.mark.parametrize(("x", "narrow", "differing"), [(300, math.inf, 2), (1e-4, 0, 0)])
def test_only_the_op_that_leaves_the_range_is_blamed(x, narrow, differing):
    x = np.array([x, x, 1, 2], np.float16)
    (line,), distance = _measure("s = x * x\nt = s * 2\nio[:] = I.sqrt(t)", x=x, io=x)
    assert (line.location.line, line.inaccurate, line.out_of_range) == (3, 2, 2)
    assert line.worst[1:] == (narrow, float(x[0]) ** 2)
    assert distance.differing == differing


@pytest.mark.parametrize("x", [f32(1e5, 1), i32(100000, 1)])
def test_a_cast_that_overflows_is_blamed(x):
    (line,), _ = _measure("io[:] = I.cast(x, I.f16)", x=x, io=np.zeros(2, np.float16))
    assert (line.op, line.out_of_range, line.score) == ("cast", 1, 0.5)


def test_integers_that_travel_as_floats_keep_their_bits():
    n = i32(-1, 0x7F800001, 5, -(2**31))
    for body, x in [
        ("io[:] = I.bitcast(I.bitcast(x, I.f32), I.i32)", n),
        ("io[:] = I.bitcast(x, I.i32)", n.view(np.float32)),
    ]:
        assert _measure(body, x=x, io=n * 0) == ([], accuracy.Distance("i32", 4, 0))


def test_a_line_inside_a_combine_is_measured():
    helpers = "def add(a, b):\n    return (a + 1e6) + b - 1e6"
    (line,), _ = _measure("io[0] = I.reduce(x, 0, 0.0, add)", helpers, x=X, io=X)
    assert (line.location.line, line.op) == (6, "sub")


def test_a_fault_that_only_f64_has_is_raised():
    body = "io[I.cast((x[0] + 1e9 - 1e9) * 100, I.i32)] = 0.0"
    with pytest.raises(truetile.KernelError, match="out-of-bounds"):
        _measure(body, x=X, io=X)
