"""Atomics between the points of I.parallel."""

import numpy as np
import pytest
from intent_source import assert_same, check, execute, f32, fault, i32

POINTS = "for i in I.parallel(I.domain(0, x.shape[0])):"
UPDATES = {
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "and_": np.bitwise_and,
    "or_": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exchange": lambda old, new: new,
}


@pytest.mark.parametrize("name", UPDATES)
@pytest.mark.parametrize(
    "body",
    [
        POINTS + " out[i] = I.atomic.{}(t, at[i], x[i], 'relaxed')",
        "out[:] = I.atomic.{}(t, at, x, 'acq_rel')",
        POINTS + " out[i] = old[i]; I.atomic.{}(t, at[i], x[i], 'relaxed')",
    ],
)
@pytest.mark.parametrize("target", ["io", "I.buffer(io.shape, I.i32, io)"])
def test_updates_come_in_order(name, body, target):
    rng = np.random.default_rng(0)
    x, at, io = rng.integers(-99, 99, 12, "i4"), rng.integers(0, 3, 12), i32(-1, 0, 77)
    final, old = io.copy(), np.zeros_like(x)
    for i in range(12):
        old[i], final[at[i]] = final[at[i]], UPDATES[name](final[at[i]], x[i])
    body = f"t = {target}\n{body.format(name)}\nio[:] = t[:]"
    outputs = execute(body, x=x, at=at, io=io, old=old, out=np.zeros_like(x))
    assert_same(outputs["io"], final)
    assert_same(outputs["out"], old)


def test_a_load_does_not_race_with_an_update_whose_result_is_dropped():
    source = f"""
        {POINTS}
            I.atomic.add(io, 0, x[i], "relaxed")
            io_seen[i] = I.atomic.load(io, 0, "relaxed")
        io_seen"""
    check(source, i32(1, 3, 6), x=i32(1, 2, 3), io=i32(0), io_seen=i32(0, 0, 0))


def test_a_compare_exchange_loop():
    source = f"""
        {POINTS}
            seen = I.atomic.load(io, 0, "relaxed")
            while not I.atomic.compare_exchange(io, 0, seen, seen * x[i], "relaxed").success:
                seen = I.atomic.load(io, 0, "relaxed")
        io"""
    check(source, f32(24), x=f32(2, 3, 4), io=f32(1))


LAST_POINT_SUMS = f"""
    parts = I.buffer(x.shape, I.f32)
    {POINTS}
        parts[i] = x[i] * 2
        if I.atomic.add(io, 0, 1, "ORDER") == I.cast(x.shape[0] - 1, I.i32):
            out[0] = I.reduce.sum(parts[:], axis=0)"""
MESSAGE = f"""
    {POINTS}
        if i == 0:
            io_data[0] = x[1]
            I.atomic.store(io, 0, 1, "RELEASE")
        elif i == 2 and I.atomic.load(io, 0, "ACQUIRE") == 1:
            out[0] = io_data[0] * 6"""
ARGUMENTS = {"x": f32(1, 2, 3), "io": i32(0), "io_data": f32(0), "out": f32(0)}


def _message(release, acquire):
    return MESSAGE.replace("RELEASE", release).replace("ACQUIRE", acquire)


@pytest.mark.parametrize(
    "body", [LAST_POINT_SUMS.replace("ORDER", "acq_rel"), _message("release", "acquire")]
)
def test_publication_is_no_race(body):
    assert execute(body, **ARGUMENTS)["out"] == 12


@pytest.mark.parametrize(
    "body",
    [
        *(LAST_POINT_SUMS.replace("ORDER", order) for order in ("relaxed", "acquire", "release")),
        _message("relaxed", "acquire"),
        _message("release", "relaxed"),
    ],
)
def test_half_a_publication_is_a_race(body):
    assert fault(body, **ARGUMENTS).code == "race"
