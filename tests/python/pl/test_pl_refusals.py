"""What the language lacks or truetile limits is refused by name, at its line."""

import numpy as np
import pytest
from pl_source import core_kernel, define, error_of, orchestration_kernel

import truetile

X = np.ones((4, 8), np.float32)
INVALID, UNSUPPORTED = "invalid-kernel", "unsupported"


def refusal_of(kernel):
    return error_of(kernel, X, X.copy())


@pytest.mark.parametrize(
    ("statement", "code", "message"),
    [
        ("import math", INVALID, "cannot use the statement `import math`"),
        ("del x", INVALID, "cannot use the statement"),
        ("raise ValueError", INVALID, "cannot use the statement"),
        ("def inner(): pass", INVALID, "cannot use the statement"),
        ("try: pass\nfinally: pass", INVALID, "cannot use the statement"),
        ("y = lambda: 1", INVALID, "cannot use the syntax"),
        ("(y := 1)", INVALID, "cannot use the syntax"),
        ("y = 1 if x[0, 0] > 0 else 2", INVALID, "known at compile time"),
        ("x.field = 1", INVALID, "cannot assign to"),
        ("y = x[::2]", INVALID, "cannot have a step"),
        ("y = x[-1]", INVALID, "cannot be negative"),
        ("y = x.T", INVALID, "has no attribute T"),
        ("y = missing", INVALID, "missing is not defined"),
        ("y = 1 // 0", INVALID, "ZeroDivisionError"),
        ("y = abs(x[0, 0])", INVALID, "is plain Python"),
        ("y = max(x[0, 0], 1)", INVALID, "Python's max"),
        ("y = x[0, 0] + pl.dim(x, 0)", INVALID, "do not mix"),
        ("for i in range(4): pass", INVALID, "cannot loop over this"),
        ("for i in pl.range(4): pass\nelse: pass", INVALID, "cannot have an else"),
        (
            "for i, (x,) in pl.range(4, init_values=(0,)): break; pl.yield_(x)",
            UNSUPPORTED,
            "`break`",
        ),
        ("for i in pl.split_aiv(2, mode=pl.SplitMode.NONE): continue", UNSUPPORTED, "`continue`"),
        ("return", UNSUPPORTED, "a return inside"),
        ("with pl.at(CORE): pass", INVALID, "cannot be started from core code"),
        ("pl.frobnicate(x)", UNSUPPORTED, "pl.frobnicate is not an op"),
        ("pl.system.frobnicate()", UNSUPPORTED, "pl.system.frobnicate is not an op"),
        ("pl.cast(x, pl.HF4)", UNSUPPORTED, "pl.HF4"),
        ("pl.add(x, x, fused=True)", INVALID, "does not fit it"),
        ("pl.neg(tile=x, input=x)", INVALID, "under two names"),
        ("pl.add(x, np.ones(8))", INVALID, "the host's tensors"),
        ("pl.matmul(x, x, b_trans=x[0, 0] > 0)", INVALID, "known at compile time"),
        ("pl.dim(x, 10**5000)", INVALID, "does not fit an index"),
        ("pl.full([1] * 9, pl.FP32, 0)", UNSUPPORTED, "limit"),
        ("pl.full([2**20, 2**20], pl.FP32, 0)", UNSUPPORTED, "limit"),
        ("for i in pl.unroll(1024): " + "pass; " * 200, UNSUPPORTED, "limit of 200000 statements"),
        ("for i in pl.unroll(-(2**63), 2**63 - 1): pass", INVALID, "at most 1024 copies"),
        ("y = [i for i in range(10**12)]", UNSUPPORTED, "limit of 200000 items"),
    ],
)
def test_in_core_code(statement, code, message):
    error = refusal_of(core_kernel(statement, "x", np=np))
    assert (error.code, error.location.line) == (code, 4)
    assert message in error.message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = pl.add(x, x)", "computes outside core code"),
        ("with pl.at(CORE): n = x[0, 0]\ny = n", "is computed inside a task"),
        ("with pl.at(pl.Level.HOST): pass", "the level HOST"),
        ("pl.create_tensor([2**30, 2**30], pl.FP32)", "limit"),
        ("for i in pl.spmd(2**40): pass", "limit"),
    ],
)
def test_in_orchestration(body, message):
    error = refusal_of(orchestration_kernel(body, "x"))
    assert error.location.line == 3 + body.count("\n")
    assert message in error.message


@pytest.mark.parametrize(
    ("decorator", "parameter", "message"),
    [
        ("pl.jit", "x", "needs an annotation"),
        ("pl.jit", "*x: pl.Tensor", "variable number"),
        ("pl.jit", "x: 'pl.Tensor[[N], pl.FP32]'", "NameError"),
        ("pl.jit", "x: pl.Tensor[[4, 8]]", "needs a shape and a dtype"),
        ("pl.jit", "x: pl.Tensor[[4, -8], pl.FP32]", "must list sizes"),
        ("pl.jit", "x: pl.Tensor[[4, 8], float]", "a dtype such as"),
        ("pl.jit", "x: pl.Tensor[[1] * 9, pl.FP32]", "rank 9, and the limit is 8"),
        ("pl.jit", "x: pl.Tensor[[4, 8], pl.FP32, pl.NZ]", "layout"),
        ("pl.jit", "x: pl.Tile[[4, 8], pl.FP32]", "is neither"),
        ("pl.jit.host", "x: pl.Tensor", "how many ranks"),
        ("pl.jit.extern", "x: pl.Tensor", "external C++"),
    ],
)
def test_in_a_signature(decorator, parameter, message):
    error = error_of(define(f"@{decorator}\ndef kernel({parameter}): pass"), X)
    assert error.location.line == 2
    assert message in error.message


def test_an_argument_of_too_high_a_rank():
    error = error_of(core_kernel("pass", "x"), np.ones((1,) * 9, np.float32), X.copy())
    assert "limit" in error.message
    assert error.location.line == 2


def test_recursion():
    error = refusal_of(orchestration_kernel("kernel(x, out)\nkernel(x, out)", "x"))
    assert (error.code, error.location.line) == (UNSUPPORTED, 3)
    assert "nested" in error.message


def nested(head, depth):
    heads = [" " * level + head for level in range(depth)]
    return "\n".join(["n = 0", *heads, " " * depth + "n = n + 1", "out[0] = n"])


def test_deep_branches():
    error = refusal_of(core_kernel(nested("if x[0, 0] > 0:", 70), "x"))
    assert error.code == UNSUPPORTED
    assert "nested" in error.message


def test_a_long_expression():
    error = refusal_of(core_kernel("y = " + "x[0, 0] + " * 1500 + "1", "x"))
    assert (error.code, error.location.line) == (UNSUPPORTED, 4)


def test_loops_as_deep_as_python_allows_are_lowered():
    out = np.zeros(1, np.int64)
    truetile.run(core_kernel(nested("for i in pl.range(1):", 18)), out)
    assert out.tolist() == [1]


def test_a_kernel_without_a_file():
    module = {}
    exec("import pypto.language as pl\n@pl.jit\ndef kernel(x: pl.Tensor): pass", module)
    assert "cannot be read" in error_of(module["kernel"], X).message
