"""Each body runs as a kernel and as plain Python, and the two must agree."""

from itertools import product
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pytest
from intent_source import assert_same, check, execute, f32

PLAIN = SimpleNamespace(
    i64=int,
    domain=range,
    record=SimpleNamespace,
    cast=lambda value, dtype: value,
    parallel=lambda source: product(*source) if isinstance(source, tuple) else source,
    buffer=lambda shape, dtype, init=0: np.full(shape, init),
    zeros=lambda shape, dtype: np.zeros(shape, int),
)
HELPERS = """
def sign(value, *, zero=0):
    if value < 0:
        return -1
    elif value > 0:
        value = value // value
        return value
    return zero
def ordered(a, b):
    if a > b:
        return b, a
    return a, b
def nested(value):
    if value > 0:
        if value % 2 == 0:
            return value // 2
        value = value * 3
    if value < -3:
        if value < -6:
            return 0
        else:
            value = -value
    return value + 1
def put(view, at, value):
    if value < 0:
        return
    view[at] = value
"""
BODIES = {
    "carries": """
        a, b = 0, 1
        for i in range(x.shape[0]):
            a, b = b, a + x[i]
            io[i] = a
        io[9] = b""",
    "a loop that may not run": """
        last = x[0]
        for i in range(x[0], x[1]):
            last = I.cast(i, I.i64)
        io[0] = last""",
    "steps": """
        for i in I.domain(1, x.shape[0], x[0] * x[0] % 3 + 1):
            io[i] = x[i]""",
    "a tensor carry": """
        t = I.zeros(x.shape, I.i64)
        for i in range(3):
            if x[i] > 0:
                t = t * 2 + x
        io[: x.shape[0]] = t""",
    "records and tuples": """
        s = I.record(pair=(0, x[0]), all=x[:] + 0)
        for i in range(x.shape[0]):
            if x[i] > s.pair[1]:
                s = I.record(pair=(s.pair[0] + 1, x[i]), all=s.all)
            else:
                count, best = s.pair
                s = I.record(pair=(count, best), all=s.all - x[i])
        io[8], io[9] = s.pair
        io[: x.shape[0]] = s.all""",
    "while": """
        n, steps = x[0] * x[0] + 1, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        io[0] = steps""",
    "break and continue": """
        total = 0
        for i in range(x.shape[0]):
            if x[i] % 3 == 0:
                continue
            for j in range(i):
                if x[j] > x[i]:
                    break
                total += x[j]
            if total < -9:
                break
            io[i] = total
        io[9] = total""",
    "while with jumps": """
        i = 0
        while True:
            i += 1
            if i == 8:
                break
            elif x[i] < 0:
                continue
            io[i] = i""",
    "early returns": """
        for i in range(x.shape[0]):
            low, high = ordered(x[i], b=x[0])
            io[i] = sign(x[i], zero=7) * high - low + 100 * nested(x[i])
        put(io, 9, x[1])""",
    "a return from the kernel": """
        if x[0] < 0:
            return
        io[0] = 1""",
    "enumerate": """
        for k, i in enumerate(I.domain(2, 8, 2)):
            io[k] = x[i]""",
    "jumps in enumerate": """
        for k, i in enumerate(range(1, 8)):
            if x[i] < 0:
                continue
            if x[i] > 6:
                break
            io[k] = x[i]""",
    "nested points": """
        for i in I.parallel(I.domain(1, 3)):
            for j in I.parallel(I.domain(0, i + 1)):
                io[3 * i + j] = x[i] * x[j]""",
    "a product": """
        for i, j, k in I.parallel((I.domain(1, 3), I.domain(0, 4, 2), I.domain(5, 7))):
            io[(i - 1) * 4 + j + k - 5] = x[i] + x[j] * x[k]""",
    "an empty product": """
        for i, j in I.parallel((I.domain(0, x[0] - 20), I.domain(0, x[1] - 20))):
            io[i] = x[j]""",
    "continue in points": """
        for i in I.parallel(I.domain(0, 4)):
            if x[i] < 0:
                continue
            io[i] = 1
        for i, j in I.parallel((I.domain(0, 2), I.domain(0, 3))):
            if x[i] < x[j]:
                continue
            io[4 + 3 * i + j] = 2""",
    "points inside a loop and a branch": """
        scaled = x[:] * 2
        for step in range(3):
            if x[step] > -4:
                for i in I.parallel(I.domain(0, 8)):
                    io[i] += scaled[7 - i] + x[step]""",
    "buffers inside points": """
        shared = I.buffer((8,), I.i64)
        for i in I.parallel(I.domain(0, 8)):
            own = I.buffer((i + 1,), I.i64, 1)
            for j in range(i):
                own[j + 1] += own[j] + x[j]
            shared[i] = own[i]
        io[:8] = shared[:]""",
    "swapped buffers": """
        now, then = I.buffer((2,), I.i64, 1), I.buffer((2,), I.i64, 0)
        for i in range(x[0] + 9):
            then[0], then[1] = now[1], now[0] + now[1]
            now, then = then, now
        io[:2] = now[:]""",
    "a chosen view": """
        if x[0] > 0:
            source = x
        else:
            source = y
        io[0] = source[1]""",
    "a branch that the sizes rule out": """
        if x.shape[0] > 20:
            io[:] = x[10:20] + (y[:] + 1)[10:20]
            io[0] = (y[:] + 1)[30] + x[30] + x[1 // (x.shape[0] - 8)] + x[: x.shape[0] - 20][0]
        io[0] = x[0]""",
}


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_against_python(name, seed):
    x, y = np.random.default_rng(seed).integers(-9, 10, (2, 8))
    body, expected = dedent(BODIES[name]), np.zeros(10, np.int64)
    scope = {"I": PLAIN}
    exec(HELPERS + "def kernel(x, y, io):" + body.replace("\n", "\n    "), scope)
    scope["kernel"](x, y, expected)
    outputs = execute(body, HELPERS, fixed=(10,), x=x, y=y, io=np.zeros_like(expected))
    assert_same(outputs["io"], expected)


@pytest.mark.parametrize("loop", ["range(3)", "I.parallel(I.domain(0, 3))"])
@pytest.mark.parametrize("jump", ["pass", "continue"])
@pytest.mark.parametrize(("outer", "value"), [("x[1]", 5), ("0.1", 0.1)])
def test_a_loop_variable_hides_an_outer_name_only_in_its_loop(loop, jump, outer, value):
    source = f"i = {outer}\nfor i in {loop}:\n    if x[i] > 5: {jump}\n    io[i] = x[i]\nio * i"
    stored = f32(4, 5, 6 if jump == "pass" else 0)
    check(source, stored * np.float32(value), x=f32(4, 5, 6), io=f32(0, 0, 0))


def test_a_subregion_is_carried_with_its_coordinates():
    source = """
        rest = I.domain(0, x.shape[0])
        for i in range(x.shape[0]):
            if x[i] < 0:
                rest = rest[i + 1 :]
        x[rest] + I.cast(I.indices(rest), I.f32)"""
    check(source, f32(5 + 3, 7 + 4), x=f32(-1, 2, -3, 5, 7))


def test_the_sizes_of_a_call_do_not_change_a_dtype():
    source = "s = 0.1\nif x.shape[0] > 5:\n    s = x[0]\nI.cast(s, I.f64)"
    check(source, np.float64(np.float32(0.1)), x=f32(1, 2))


@pytest.mark.parametrize("size", [3, 4])
@pytest.mark.parametrize("guard", ["if n % 2 == 0:", "for _ in range(1 - n % 2):"])
def test_a_reshape_need_fit_only_where_it_runs(size, guard):
    source = f"""
        n, t = x.shape[0], x[0]
        {guard}
            t = I.reshape(x, (n // 2, 2))[1, 0]
        t"""
    x = f32(1, 2, 3, 4)[:size]
    check(source, x[0 if size % 2 else 2], x=x)
