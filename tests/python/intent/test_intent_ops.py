"""Every op, operator and literal, against NumPy, mpmath and Python."""

import operator
import re

import ml_dtypes
import numpy as np
import pytest
from intent_cases import CASES, FIXED, HELPERS, POOL, a, b, n, v
from intent_source import check, kernel_of, used

import truetile
from truetile.frontends.intent.table import OPS


def test_every_op_has_a_case():
    called = {name for source, _ in CASES for name in re.findall(r"I\.([\w.]+)\(", source)}
    assert called == set(OPS)


@pytest.mark.parametrize(("source", "expected"), CASES, ids=[source for source, _ in CASES])
def test_op(source, expected):
    check(source, expected, HELPERS, fixed=FIXED, **used(source, POOL))


INTEGER_OPERATORS = ["+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>", "**", "<", ">=", "=="]


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_integer_operators_are_pythons_and_wrap(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.max, limits.min // 3, 7, 0], dtype)
    y = np.array([3, 7, 5, 2, 1], dtype)
    signs = INTEGER_OPERATORS
    rows = [[eval(f"({i}) {sign} {j}") for i, j in zip(x, y, strict=True)] for sign in signs]
    expected = np.array([[r % 2**64 for r in row] for row in rows], np.uint64).astype(dtype)
    name = f"I.{dtype[0]}{limits.bits}"
    for at in ":", "i":
        stores = "; ".join(
            f"io[{row}, {at}] = I.cast(x[{at}] {sign} y[{at}], {name})"
            for row, sign in enumerate(signs)
        )
        check(f"for i in range(5): {stores}\nio", expected, x=x, y=y, io=np.zeros_like(expected))


@pytest.mark.parametrize("sign", "+-*/")
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_float_operators_round_once(dtype, sign):
    x, y = np.random.default_rng(0).standard_normal((2, 19)).astype(dtype)
    apply = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}[sign]
    check(f"(x {sign} y) {sign} 0.1", apply(apply(x, y), dtype(0.1)), x=x, y=y)


SPELLINGS = [
    ("n // -5", n // -5),
    ("n % -5", n % -5),
    ("3 - n", 3 - n),
    ("-a", -a),
    ("2 / b", 2 / b),
    ("-2 < a <= v", (a > -2) & (a <= v)),
    ("a != 1 and not v > 4 or a > 3", (a != 1) & ~(v > 4) | (a > 3)),
    ("(a > 0) ^ True", a <= 0),
    ("a if a > 0 else 0.5", np.where(a > 0, a, 0.5)),
    ("a if v[0] > 99 else b", b),
    ("a if 1 > 2 else v", v),
    ("v * (7 // 2 + 2**-1)", v * 3.5),
    ("v * I.LOG2E", v * np.float32(np.log2(np.e))),
    ("I.select(v > 4, 1, 2)", np.where(v > 4, 1, 2)),
    ("I.select(v > 4, 0.1, 2)", np.where(v > 4, 0.1, 2)),
    ("t: I.f16 = 0.1\nt * t", np.float16(0.1) * np.float16(0.1)),
    ("I.full((), 18446744073709551615, I.u64)", np.uint64(2**64 - 1)),
    ("I.cast(2**64 - 1, I.f32)", np.float32(2**64)),
    ("t = a\nt *= b\nt -= 1\nt", a * b - 1),
    ("I.full((1, 0), 1, I.f32) + a[:, :1]", np.zeros((3, 0), np.float32)),
]


@pytest.mark.parametrize(("source", "expected"), SPELLINGS, ids=[s for s, _ in SPELLINGS])
def test_operators_and_literals(source, expected):
    check(source, expected, **used(source, POOL))


@pytest.mark.parametrize(
    ("seed", "first", "words"),
    [
        (0, 0, "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
        (17, 0, "68a7c603 afd47bf5 3c89ed71 06ddc391 a53c63e9 e21b0338"),
        (0x0123456789ABCDEF, 2**34 + 5, "5fe720cb"),
    ],
)
@pytest.mark.parametrize("counter", ["counter", "I.cast(counter, I.index)"])
def test_random_vectors(seed, first, words, counter):
    bits = np.uint32([int(word, 16) for word in words.split()])
    given = {"seed": np.uint64(seed), "counter": np.arange(first, first + len(bits), dtype="u8")}
    check(f"I.random.bits(seed, {counter})", bits, **given)
    check(f"I.random.bits(seed, {counter}[-1])", bits[-1], **given)
    check(f"I.random.uniform(seed, {counter}, I.f32)", np.float32((bits >> 8) / 2**24), **given)


_SCALED = "lhs8, lhs_scale, rhs8, rhs_scale, lhs_format=I.e4m3, rhs_format=I.e4m3, acc_dtype=I.f32"
_SPARSE = "a[:, :2], I.record(first=pick[:, :1], second=pick[:, 1:2]), w"
_FORMAT = "format=I.sparse.two_of_four(1, w.shape[0]), acc_dtype=I.f32"
SHORTHANDS = [
    ("I.matmul(a, w, acc_dtype=I.f32)", "I.contract(a, w, ((1, 0),), I.f32)"),
    ("I.matmul(a, b, acc_dtype=I.f32, transpose_lhs=True)", "I.contract(a, b, ((0, 0),), I.f32)"),
    (
        "I.matmul(cube, cube, acc_dtype=I.f32, transpose_rhs=True)",
        "I.contract(cube, cube, ((2, 2),), I.f32, batch=((0, 0),))",
    ),
    ("I.matvec(a, v, acc_dtype=I.f32)", "I.contract(a, v, ((1, 0),), I.f32)"),
    ("I.vecmat(v, w, acc_dtype=I.f32)", "I.contract(v, w, ((0, 0),), I.f32)"),
    ("I.dot(v, v, acc_dtype=I.f32)", "I.contract(v, v, ((0, 0),), I.f32)"),
    ("I.outer(v, v)", "v[:, None] * v"),
    ("I.reduce.sum(a, axis=1)", "I.reduce(a, 1, 0.0, I.add)"),
    ("I.reduce.max(cube, axis=(0, 2))", "I.reduce(cube, (2, 0), -I.inf, I.maximum)"),
    ("I.reduce.any(a > 0, axis=0)", "I.reduce(a > 0, 0, False, either)"),
    ("I.cumsum(a, axis=0, reverse=True)", "I.scan(a, 0, 0.0, I.add, (), True, True)"),
    ("I.cummax(a, axis=1, inclusive=False)", "I.scan(a, 1, -I.inf, I.maximum, inclusive=False)"),
    ("I.zeros(a.shape, I.f16)", "I.full(a.shape, 0, I.f16)"),
    ("I.mask(a, a > 0, 1.0)", "I.select(a > 0, a, 1.0)"),
    ("a / b", "I.fdiv(a, b)"),
    ("a[1, at]", "I.gather(a, (1, at))"),
    (
        f"I.scaled_matmul({_SCALED}, group_size=8)",
        f"I.scaled_contract({_SCALED}, lhs_group_size=8, rhs_group_size=8, "
        "reduce=((1, 0), (2, 1)))",
    ),
    (
        f"I.sparse_matmul({_SPARSE}, {_FORMAT})",
        f"I.sparse_contract({_SPARSE}, {_FORMAT}, reduce=((1, 0),))",
    ),
    (f"I.sparse_contract_2to4({_SPARSE}, I.f32)", f"I.sparse_matmul({_SPARSE}, {_FORMAT})"),
]


@pytest.mark.parametrize(("shorthand", "canonical"), SHORTHANDS)
def test_a_shorthand_gives_the_ir_of_its_canonical_form(shorthand, canonical):
    def ir(expression):
        arguments = used(shorthand, POOL)
        loads = "".join(f"{name} = {name}[...]\n" for name in arguments)
        body = f"{loads}r = {expression}\nout[...] = I.cast(I.reshape(r, out.shape), I.f32)"
        either = "def either(x, y):\n    return x or y"
        kernel = kernel_of(body, arguments | {"out": np.zeros(7, np.float32)}, either, FIXED)
        text = re.sub(r" at \d+:.*", "", str(truetile.lower(kernel)))
        numbers = {}
        return re.sub(
            r"%[\w.]+", lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", text
        )

    assert ir(shorthand) == ir(canonical)
