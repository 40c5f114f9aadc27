"""pl.split_aiv loops."""

import numpy as np
import pytest
from pl_source import compute, core_kernel, error_of

X = np.random.default_rng(6).integers(-9, 9, (8, 8)).astype(np.float32)


def lanes(mode):
    return f"for lane in pl.split_aiv(2, mode=pl.SplitMode.{mode}):"


def error(body):
    return error_of(core_kernel(body, "x"), X, np.zeros_like(X))


def test_lane_0_gets_the_larger_part_of_an_odd_extent():
    body = f"""
    {lanes("UP_DOWN")}
        pl.store(pl.add(pl.aiv_shard(x[0:7, :]), pl.cast(lane, pl.FP32)), [4 * lane, 0], out)"""
    np.testing.assert_array_equal(compute(body, X[:7], x=X), X[:7] + (np.arange(7) >= 4)[:, None])


@pytest.mark.parametrize("rows", [3, 4, 6])
@pytest.mark.parametrize("at_run_time", ["", " + pl.get_block_idx()"])
def test_a_gather_restores_the_valid_shape(rows, at_run_time):
    body = f"""
    part = pl.set_validshape(x[:, :], {rows}{at_run_time}, 8)
    {lanes("UP_DOWN")}
        whole = pl.aic_gather(pl.neg(pl.aiv_shard(part)))
    out[:, :] = whole"""
    np.testing.assert_array_equal(compute(body, X[:rows], x=X), -X[:rows])


def test_gathers_pair_up_in_the_order_that_each_lane_reaches_them():
    body = f"""
    {lanes("LEFT_RIGHT")}
        if lane == 0:
            first = pl.aic_gather(x[:, 4:8])
        else:
            first = pl.aic_gather(x[:, 0:4])
        for k in pl.unroll(2):
            last = pl.aic_gather(x[:, k + lane : k + lane + 4])
    out[:, :] = pl.sub(first, last)"""
    expected = np.roll(X, 4, axis=1) - np.hstack([X[:, 1:5], X[:, 2:6]])
    np.testing.assert_array_equal(compute(body, X, x=X), expected)


def test_an_unsplit_gather_is_undefined_where_the_lanes_differ():
    body = f"""
    {lanes("NONE")}
        t = pl.aic_gather(pl.concat(x[:, 0:4], x[:, lane : lane + 4]))
    out[:, :] = t{{}}"""
    np.testing.assert_array_equal(compute(body.format("[:, 0:4]"), X[:, :4], x=X), X[:, :4])
    assert error(body.format("")).code == "undefined-value"


def test_each_lane_finds_its_own_values_in_a_later_loop():
    body = f"""
    {lanes("UP_DOWN")}
        t, row = pl.aiv_shard(x), 4 * lane
    {lanes("UP_DOWN")}
        unrelated = pl.neg(x)
    {lanes("NONE")}
        for i in pl.range(3):
            t = pl.add(t, t)
    for i in pl.range(2):
        {lanes("NONE")}
            pl.store(pl.add(t, pl.cast(lane, pl.FP32)), [4 - row, 0], out)"""
    expected = np.vstack([8 * X[4:] + 1, 8 * X[:4]])
    np.testing.assert_array_equal(compute(body, X, x=X), expected)


SHARD = f"{lanes('UP_DOWN')}\n    t = pl.aiv_shard(x)\n"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f"{SHARD}{lanes('UP_DOWN')}\n    t = pl.neg(t)", "leaves the halving to the compiler"),
        (
            f"{SHARD}for i in pl.range(2):\n    {lanes('NONE')}\n        t = pl.neg(t)",
            "on the paths through",
        ),
        (
            f"{lanes('UP_DOWN')}\n    out[pl.get_subblock_idx(), 0] = 1.0",
            "leaves the halving to the compiler",
        ),
        (
            f"t = x[:, :]\n{lanes('NONE')}\n    if lane == 0: t = pl.neg(t)\nout[:, :] = t",
            "belongs to one vector lane",
        ),
        (f"{lanes('NONE')}\n    if lane == 0: pl.aic_gather(x)", "both lanes must reach"),
        (f"{lanes('NONE')}\n    if lane == 1: pl.aic_gather(x)", "both lanes must reach"),
        (f"{lanes('NONE')}\n    for i in pl.range(2): pl.aic_gather(x)", "in a loop or a branch"),
        (f"{lanes('NONE')}\n    pl.system.syncall(core_type='aiv_only')", "a barrier inside"),
        ("pl.system.sync_set(1, pipe=pl.PipeType.V, ffts_mode=0)", "only in an AIC or AIV"),
    ],
)
def test_refusal(body, words):
    assert words in error(body).message
