"""Broken laws are reported, and rounding is not taken for one."""

import ml_dtypes
import numpy as np
import pytest
from intent_source import execute, f32, fault, whole_numbers

HELPERS = """
def total(piece):
    return I.reduce.sum(piece, axis=0)
def running(piece, state):
    return I.cumsum(piece, axis=0) + state
def forgetful(piece, state):
    return I.cumsum(piece, axis=0)
def forget(summary, state):
    return summary
def plus(a, b):
    return a + b
def midpoint(a, b):
    return I.select(a == 0, b, I.select(b == 0, a, (a + b) / 2))
def latest(a, b):
    return I.select(b == 0, a, b)
def capped(a, b):
    return I.select(a == 7 and b == 9, 0.0, a + b)
"""
ZERO = "I.cast(0, I.f32)"
X = f32(1, 2, 4, 8, 16, 32, 64)


def _scan(combine="I.add", apply="I.add", emit="running"):
    return f"io[:], r = I.region_scan(x, 0, total, {combine}, {ZERO}, x[0], {apply}, {emit})"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"io[0] = I.region_fold(x, 0, total, I.maximum, {ZERO})", "combine does not give"),
        (_scan(combine="I.maximum"), "combine does not give"),
        (_scan(apply="forget"), "apply does not"),
        (_scan(emit="forgetful"), "the state that emit needs"),
    ],
)
def test_a_default_run_reports_a_wrong_region_function(body, message):
    error = fault(body, HELPERS, x=X, io=X)
    assert (error.code, error.location.line) == ("broken-law", 3)
    assert message in error.message


@pytest.mark.parametrize(
    ("body", "message", "elements"),
    [
        ("io[0] = I.reduce(x, 0, 0.0, midpoint)", "not associative", [0, 1, 2]),
        ("io[:] = I.scan(x, 0, 0.0, midpoint, inclusive=True)", "not associative", [0, 1, 2]),
        ("io[0] = I.reduce(x, 0, 0.0, latest)", "not commutative", [0, 1]),
        ("io[0] = I.reduce(x, 0, 1.0, plus)", "not neutral", [0]),
        ("io[0] = I.reduce(x, 0, 10.0, I.minimum)", "not neutral", [4]),
        ("io[0] = I.reduce(x + 5, 0, 0.0, capped)", "not commutative", [1, 2]),
        ("io[0] = I.region_fold(x, 0, total, plus, x[0])", "not neutral", [0]),
    ],
)
def test_check_laws_gives_the_smallest_counterexample(body, message, elements):
    execute(body, HELPERS, x=X, io=X)
    error = fault(body, HELPERS, check_laws=True, x=X, io=X)
    assert (error.code, error.location.line) == ("broken-law", 3)
    assert message in error.message
    pieces = [note.text.split(" of axis")[0] for note in error.notes if " of axis" in note.text]
    assert pieces == [f"{name} is element {i}" for name, i in zip("abc", elements, strict=False)]


def test_a_scan_need_not_be_commutative():
    x = whole_numbers(9)
    execute(
        "io[:] = I.scan(x, 0, 0.0, latest, inclusive=True)", HELPERS, check_laws=True, x=x, io=x
    )


LAWFUL = """
def add(a, b):
    return (a + b) * 1
def total(piece):
    return I.reduce.sum(piece, axis=0, acc_dtype=DTYPE)
def running(piece, state):
    return I.cumsum(piece, axis=0, acc_dtype=DTYPE) + state
def moments(a, b):
    count = a[0] + b[0]
    share, gap = b[0] / I.maximum(count, 1), b[1] - a[1]
    return count, a[1] + gap * share, a[2] + b[2] + gap * gap * a[0] * share
"""
BODIES = [
    "io[0] = I.reduce(x, 0, 0.0, add)",
    "io[:] = I.scan(x, 0, 0.0, add, inclusive=True, reverse=True)",
    "io[:], r = I.region_scan(x, 0, total, add, I.cast(0, DTYPE), x[0], add, running)",
    "io[0] = I.reduce((x * 0 + 1, x, x * 0), 0, (0.0, 0.0, 0.0), moments)[2]",
]
NOISE = np.random.default_rng(0).standard_normal(120)
DATA = {
    "noise": lambda scale: NOISE,
    "cancellation": lambda scale: np.stack(
        [NOISE[:40] * scale, NOISE[40:80], NOISE[:40] * -scale], 1
    ),
    "a large mean": lambda scale: NOISE + scale,
    "many magnitudes": lambda scale: NOISE * float(scale) ** np.sin(np.arange(120)),
}


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize(
    ("name", "dtype", "scale"),
    [("f16", "f2", 20), ("bf16", ml_dtypes.bfloat16, 1e3), ("f32", "f4", 1e7), ("f64", "f8", 1e12)],
)
def test_rounding_alone_breaks_no_law(body, data, name, dtype, scale):
    x = DATA[data](scale).ravel().astype(dtype)
    body, helpers = (text.replace("DTYPE", f"I.{name}") for text in (body, LAWFUL))
    execute(body, helpers, check_laws=True, x=x, io=x)


@pytest.mark.parametrize("check_laws", [False, True])
@pytest.mark.parametrize("body", [*BODIES, f"io[0] = I.region_fold(x, 0, total, I.add, {ZERO})"])
@pytest.mark.parametrize("x", [f32(1, 1, 1, 1e17, -1e17), f32(1, 1, 1e30, -1e30, 1, 1, 1, 1)])
def test_cancellation_beyond_f64_breaks_no_law(body, x, check_laws):
    body, helpers = (text.replace("DTYPE", "I.f32") for text in (body, LAWFUL))
    execute(body, helpers, check_laws=check_laws, x=x, io=x)


SOFTMAX = """
def summarize(piece):
    top = I.maximum(I.reduce.max(piece, axis=0), -3e38)
    return top, I.reduce.sum(I.exp(piece - top), axis=0)
def right(a, b):
    top = I.maximum(a[0], b[0])
    return top, a[1] * I.exp(a[0] - top) + b[1] * I.exp(b[0] - top)
def left_unscaled(a, b):
    top = I.maximum(a[0], b[0])
    return top, a[1] + b[1] * I.exp(b[0] - top)
def right_unscaled(a, b):
    top = I.maximum(a[0], b[0])
    return top, a[1] * I.exp(a[0] - top) + b[1]
"""


@pytest.mark.parametrize("mask", [None, -1e30, -np.inf])
@pytest.mark.parametrize("combine", ["left_unscaled", "right_unscaled"])
def test_a_default_run_reports_a_missing_rescale_whatever_the_scores(combine, mask):
    body = f"io[0] = I.region_fold(x, 0, summarize, COMBINE, (I.cast(-3e38, I.f32), {ZERO}))[1]"
    for seed in range(20):
        x = np.random.default_rng(seed).standard_normal(40, np.float32)
        if mask is not None:
            x[[1, *range(10, 30)]] = mask
        assert fault(body.replace("COMBINE", combine), SOFTMAX, x=x, io=x).code == "broken-law"
    total = execute(body.replace("COMBINE", "right"), SOFTMAX, x=x, io=x)["io"][0]
    assert total == pytest.approx(np.exp(x - x.max()).sum(), rel=1e-6)


def test_huge_terms_hide_no_fault_among_the_others():
    x = f32(1, 2, 1e30, -1e30, 1, 1, 1, 1)
    body = f"io[0] = I.region_fold(x, 0, total, I.maximum, {ZERO})"
    assert fault(body, HELPERS, x=x, io=x).code == "broken-law"
