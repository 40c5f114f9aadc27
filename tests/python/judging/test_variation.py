"""A varied run is one that a correct device could give, and its seeds cover the usual devices."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from variation_cases import Case, atomic_sum, matmul, normal, row_sum

from truetile import InputError, dtypes

SEEDS = range(40)


def pairwise(x):
    while x.shape[-1] > 1:
        x = x[..., 0::2] + x[..., 1::2]
    return x


def in_order(x):
    total = np.zeros_like(x[..., :1])
    for i in range(x.shape[-1]):
        total += x[..., i : i + 1]
    return total


def in_lanes(x, lanes):
    return pairwise(in_order(x.reshape(len(x), -1, lanes).swapaxes(1, 2))[..., 0])


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
def test_seeds_give_sequential_pairwise_and_lane_sums(dtype):
    x = normal(0, 37, 256, dtype=dtype)
    seen = {row_sum(x).run(seed).tobytes() for seed in SEEDS}
    assert in_order(x).tobytes() in seen
    assert pairwise(x).tobytes() in seen
    assert seen & {in_lanes(x, lanes).tobytes() for lanes in (4, 8, 16, 32, 64)}


def test_a_seed_gives_the_sequential_matmul():
    a, b = normal(1, 7, 50), normal(2, 50, 21)
    expected = in_order(a[:, None, :] * b.T)[..., 0]
    assert expected.tobytes() in {matmul(a, b).run(seed).tobytes() for seed in SEEDS}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_order_takes_each_term_once(seed):
    rng = np.random.default_rng(seed)
    m, n, k = rng.integers(1, 40, 3)
    used = rng.integers(0, k + 1)
    dtype = dtypes.NUMPY[rng.choice(["bf16", "f16", "f32", "f64"])]
    a, b, c = (rng.integers(-9, 9, (2, *shape)) for shape in [(m, k), (n, k), (m, n)])
    to = "f64" if dtype == np.float64 else "f32"
    body = f"%bt = transpose %b order=[0, 2, 1]\n%y = contract %a, %bt, {used}, %c to={to}"
    case = Case(
        body, (to, c.shape), a=a.astype(dtype), b=b.astype(dtype), c=c.astype(dtypes.NUMPY[to])
    )
    np.testing.assert_array_equal(case.run(seed), a[..., :used] @ b[..., :used].swapaxes(1, 2) + c)

    axis = rng.integers(3)
    x = a.astype(np.float32)
    sums = a.sum(axis, keepdims=True)
    case = Case(f"%y = reduce %x, {a.shape[axis]} by=sum axis={axis}", ("f32", sums.shape), x=x)
    np.testing.assert_array_equal(case.run(seed), sums)

    case = Case(
        f"%y = scan %x by=sum axis={axis} exclusive=true reverse=true", ("f32", a.shape), x=x
    )
    np.testing.assert_array_equal(case.run(seed), sums - a.cumsum(axis))


def test_a_seed_gives_the_same_bits_however_it_is_run():
    case = matmul(
        normal(1, 9, 70), normal(2, 70, 33), "bf16", "%e = tanh %sums\n%y = cast %e to=bf16"
    )
    assert case.run(3).tobytes() == case.run(3, simd="scalar", threads=2).tobytes()


@pytest.mark.parametrize(
    ("op", "reference", "profile", "ulps"),
    [
        ("exp", np.exp, "ieee", 3),
        ("sqrt", np.sqrt, "ieee", 0),
        ("log", np.log, "a5", 1),
        ("sqrt", np.sqrt, "a5", 1),
        ("tanh", np.tanh, "a5", 5),
        ("exp", np.exp, "a2a3", 1678),
    ],
)
def test_functions_are_off_by_up_to_the_profiles_figure(op, reference, profile, ulps):
    x = np.abs(normal(0, 500)) + 2
    rounded = reference(x.astype(np.float64)).astype(np.float32).view(np.int32)
    case = Case(f"%y = {op} %x", ("f32", x.shape), x=x)
    errors = np.array([case.run(seed, profile=profile).view(np.int32) - rounded for seed in SEEDS])
    assert (errors.min(), errors.max()) == (-ulps, ulps)


def test_a_function_of_a_scalar_varies_too():
    body = "%s = element %x, [0]\n%e = exp %s\n%y = broadcast %e shape=[1]"
    case = Case(body, ("f32", (1,)), x=np.ones(1, np.float32))
    errors = {
        int(case.run(seed).view(np.int32)[0] - np.float32(np.e).view(np.int32)) for seed in SEEDS
    }
    assert (min(errors), max(errors)) == (-3, 3)


@pytest.mark.parametrize(("profile", "flushes"), [("ieee", False), ("a5", True)])
def test_subnormals_are_flushed_only_where_the_profile_allows(profile, flushes):
    case = Case("%y = exp %x", ("f32", (1,)), x=np.float32([-90]))
    assert any(case.run(seed, profile=profile)[0] == 0 for seed in SEEDS) == flushes


@pytest.mark.parametrize("loop", ["launch", "parallel"])
def test_atomics_come_in_other_orders(loop):
    x = normal(0, 4, 64)
    orders = {in_order(x[list(order)].T).tobytes() for order in itertools.permutations(range(4))}
    seen = {atomic_sum(x, loop).run(seed).tobytes() for seed in SEEDS}
    assert len(seen) > 2
    assert seen <= orders


def test_a_scatter_adds_in_both_directions():
    x = normal(0, 200)
    body = "store.scatter %out, %x, [%at], [200] update=add"
    case = Case(body, ("f32", (1,)), x=x, at=np.zeros(200, np.int32))
    assert {case.run(seed)[0] for seed in range(4)} == {in_order(x)[0], in_order(x[::-1])[0]}


def test_an_unknown_profile_is_refused():
    with pytest.raises(InputError, match="there is no profile a9; there are ieee, a2a3, a5"):
        row_sum(normal(0, 2, 2)).run(0, profile="a9")


@pytest.mark.parametrize("example", ["flash_attention", "linear_attention", "welford"])
def test_folds_that_are_cut_elsewhere_still_match_their_references(example):
    script = Path(__file__).parents[3] / "examples" / "intent" / f"{example}.py"
    command = [sys.executable, "-m", "truetile", "run", "--vary", "1", script]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
