"""Derived bounds admit correct devices, and little else."""

import ml_dtypes
import numpy as np
import pytest
import torch
from variation_cases import Case, atomic_sum, count_wrong, matmul, normal, row_sum, softmax

from truetile.judging.derivation import derive

BF16 = ml_dtypes.bfloat16


@pytest.mark.parametrize("shape", [(1, 1, 4096), (16, 256, 512), (128, 128, 7), (3, 1000, 2048)])
@pytest.mark.parametrize("positive", [False, True])
def test_torch_matmul_is_accepted(shape, positive):
    m, n, k = shape
    a, b = normal(m, m, k), normal(n, k, n)
    if positive:
        a, b = np.abs(a), np.abs(b)
    assert (
        count_wrong(matmul(a, b).bounds(), (torch.from_numpy(a) @ torch.from_numpy(b)).numpy()) == 0
    )


@pytest.mark.parametrize("shape", [(1, 3), (1, 10000), (2000, 64), (64, 4096)])
@pytest.mark.parametrize("scale", [1, 20])
def test_torch_sum_and_softmax_are_accepted(shape, scale):
    x = normal(scale, *shape) * np.float32(scale)
    tensor = torch.from_numpy(x)
    assert count_wrong(row_sum(x).bounds(), tensor.sum(1, keepdim=True).numpy()) == 0
    assert count_wrong(softmax(x).bounds(), tensor.softmax(1).numpy()) == 0


def two_layers(to):
    """The first layer is rounded, so now and then a device's second one has another input."""
    body = f"""
        %sums = contract %a, %b, 256 to=f32
        %rounded = cast %sums to={to}
        %hidden = cast %rounded to=f32
        %y = contract %hidden, %c, 128 to=f32"""
    return Case(
        body, ("f32", (64, 32)), a=normal(1, 64, 256), b=normal(2, 256, 128), c=normal(3, 128, 32)
    )


def thresholded():
    """Each sum is 1 but for rounding."""
    x = np.abs(normal(0, 64, 100))
    x /= x.sum(1, keepdims=True)
    body = """
        %sums = reduce %x, 100 by=sum axis=1
        %one = broadcast f32(1.0000001) shape=[64, 1]
        %y = compare %sums, %one is=gt"""
    return Case(body, ("bool", (64, 1)), x=x)


CASES = {
    "cast": lambda: matmul(
        normal(1, 64, 256), normal(2, 256, 256), "bf16", "%y = cast %sums to=bf16"
    ),
    "narrow contraction": lambda: matmul(
        normal(1, 64, 256, dtype="f16"), normal(2, 256, 64, dtype="f16"), "f16"
    ),
    "through bf16": lambda: two_layers("bf16"),
    "through i8": lambda: two_layers("i8"),
    "f16 sum": lambda: row_sum(normal(0, 64, 300, dtype="f16")),
    "f64 sum": lambda: row_sum(normal(0, 64, 300, dtype="f64")),
    "alternating sum": lambda: row_sum(normal(0, 64, 512) + np.float32([100, -100] * 256)),
    "atomics": lambda: atomic_sum(normal(0, 50, 256), "launch"),
    "softmax": lambda: softmax(normal(0, 32, 200) * np.float32(30)),
    "threshold": thresholded,
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("profile", ["ieee", "a2a3", "a5"])
def test_variations_from_unused_seeds_are_accepted(name, profile):
    case = CASES[name]()
    bounds = case.bounds(profile)
    assert not bounds.is_free.any()
    assert [
        seed for seed in range(25) if count_wrong(bounds, case.run(seed, profile=profile))
    ] == []


def test_what_no_variation_reaches_has_no_tolerance():
    a, b = normal(1, 64, 64, dtype="bf16"), normal(2, 64, 64, dtype="bf16")
    body = "%p = cast %a to=f32\n%q = cast %b to=f32\n%sum = add %p, %q\n%y = cast %sum to=bf16"
    bounds = Case(body, ("bf16", a.shape), a=a, b=b).bounds()
    sums = a.astype(np.float32) + b.astype(np.float32)
    np.testing.assert_array_equal(bounds.low, sums.astype(BF16))
    np.testing.assert_array_equal(bounds.high, sums.astype(BF16))
    ties_away = ((sums.view(np.uint32) + 0x8000) >> 16).astype(np.uint16).view(BF16)
    assert count_wrong(bounds, ties_away) == np.count_nonzero(ties_away != sums.astype(BF16)) > 0


def test_a_sum_has_a_tolerance_though_every_sample_agrees():
    bounds = row_sum(np.ones((4, 16), np.float32)).bounds()
    assert (bounds.low < 16).all()
    assert (bounds.high > 16).all()


@pytest.mark.parametrize(
    ("mode", "rounded"), [("even", np.rint), ("down", np.floor), ("up", np.ceil)]
)
def test_a_cast_allows_only_what_its_interval_rounds_to(mode, rounded):
    a, b = normal(1, 64, 64), normal(2, 64, 64)
    bounds = matmul(a, b, "i32", f"%y = cast %sums to=i32 round={mode}").bounds()
    true = a.astype(np.float64) @ b.astype(np.float64)
    assert (rounded(true - 1e-3) <= bounds.low).all()
    assert (bounds.low <= rounded(true - 1e-6)).all()
    assert (rounded(true + 1e-6) <= bounds.high).all()
    assert (bounds.high <= rounded(true + 1e-3)).all()


def test_a_dropped_product_and_a_bf16_accumulator_are_rejected():
    a, b = normal(1, 16, 512, dtype="bf16"), normal(2, 512, 64, dtype="bf16")
    bounds = matmul(a, b, "bf16", "%y = cast %sums to=bf16").bounds()
    a, b = a.astype(np.float32), b.astype(np.float32)
    assert count_wrong(bounds, (a @ b).astype(BF16)) == 0
    assert count_wrong(bounds, (a[:, 1:] @ b[1:]).astype(BF16)) > 500
    half = (a[:, :256] @ b[:256]).astype(BF16).astype(np.float32)
    assert count_wrong(bounds, (half + a[:, 256:] @ b[256:]).astype(BF16)) > 100


def test_a_tie_of_three_allows_the_indices_between_its_ends():
    x = normal(0, 3, 16)
    x[1, [3, 12]] = x[2, [3, 9, 12]] = 9
    body = "%at = arg_reduce %x, 16 by=max axis=1\n%y = cast %at to=i32"
    bounds = Case(body, ("i32", (3, 1)), x=x).bounds()
    assert bounds.low[:, 0].tolist() == [x[0].argmax(), 3, 3]
    assert bounds.high[:, 0].tolist() == [x[0].argmax(), 12, 12]
    assert bounds.is_tie[:, 0].tolist() == [False, True, False]
    assert not bounds.is_free.any()


def test_the_inputs_are_left_as_they_were():
    case = atomic_sum(normal(0, 5, 8), "launch")
    case.bounds()
    assert not case.inputs["out"].any()


def with_outlier(x, place, value):
    x[place] = value
    return x


def elementwise(body, x):
    return Case(body, ("f32", x.shape), x=x)


OUTLIERS = {
    "masked columns": lambda: elementwise(
        "%c = broadcast f32(11.3) shape=[16, 128]\n%y = div %x, %c",
        with_outlier(normal(0, 16, 128), np.s_[:, 100:], -3e38),
    ),
    "a masked row": lambda: row_sum(with_outlier(normal(0, 4, 64), 0, -1e30)),
    "a padded row": lambda: elementwise(
        "%y = rsqrt %x", with_outlier(np.abs(normal(0, 64, 1)), 5, 1e-12)
    ),
    "a wide range": lambda: elementwise("%y = exp %x", normal(0, 16, 128) * np.float32(8)),
}


@pytest.mark.parametrize("name", OUTLIERS)
def test_an_outlier_does_not_excuse_its_neighbours(name):
    bounds = OUTLIERS[name]().bounds("a2a3")
    is_ordinary = np.abs(bounds.exact) < 100
    zeroed = np.where(is_ordinary, 0, bounds.exact)
    assert count_wrong(bounds, zeroed) > 0.9 * np.count_nonzero(is_ordinary)


def test_a_large_mask_does_not_tie_the_other_keys():
    body = """
        %sums = contract %a, %b, 64 to=f32
        %scores = add %sums, %mask
        %numbers = iota dtype=i32 shape=[16, 32] axis=1
        %keys, %y = sort %scores, %numbers"""
    mask = with_outlier(np.zeros((16, 32), np.float32), np.s_[:, 20:], -1e9)
    a, b = normal(0, 16, 64), normal(1, 64, 32)
    bounds = Case(body, ("i32", (16, 32)), a=a, b=b, mask=mask).bounds()
    order = np.argsort(-a @ b[:, :20])
    np.testing.assert_array_equal(bounds.low[:, :20], order)
    np.testing.assert_array_equal(bounds.high[:, :20], order)


def test_the_indices_in_sort_records_have_no_margin():
    body = """
        %scores = exp %x
        %numbers = iota dtype=i32 shape=[4, 32] axis=1
        %keys, %order = sort %scores, %numbers
        %lanes = bitcast %order to=f32
        %y = concat [%keys, %lanes] axis=1"""
    x = normal(0, 4, 32)
    bounds = Case(body, ("f32", (4, 64)), x=x).bounds()
    for limit in bounds.low, bounds.high:
        np.testing.assert_array_equal(limit[:, 32:].view(np.int32), np.argsort(-x))


def test_a_value_that_is_looked_up_through_a_crowd_is_not_judged():
    body = "%at = arg_reduce %s, 16 by=max axis=1\n%found = gather %v, %at axis=1\n%y = exp %found"
    scores = with_outlier(normal(0, 4, 16), np.s_[1, [2, 5, 9]], 9)
    bounds = Case(body, ("f32", (4, 1)), s=scores, v=normal(1, 4, 16)).bounds()
    assert bounds.is_free[:, 0].tolist() == [False, True, False, False]


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_f64_sums_outside_the_range_of_f32(scale):
    x = normal(0, 16, 300, dtype="f64") * scale
    bounds = row_sum(x).bounds()
    assert count_wrong(bounds, x.cumsum(1)[:, -1:]) == 0
    assert (
        count_wrong(
            bounds, x.astype(np.longdouble).sum(1, keepdims=True).astype(np.float64) * (1 + 1e-9)
        )
        == 16
    )


def test_what_a_host_function_writes_is_not_judged():
    case = Case('host.call [%out] name="fill" directions="w"', ("f32", (4,)), x=normal(0, 4))
    case.program.host_functions["fill"] = lambda out: out.fill(1)
    assert case.bounds().is_free.all()


def test_a_tie_may_change_the_shape_of_a_dumped_tensor():
    body = """
        %at = arg_reduce %x, 64 by=max axis=1
        %winner = element %at, [0, 0]
        %rows = mul %winner, 5000
        %scratch = alloc [%rows, 64] dtype=f32
        %last = sub %rows, 1
        store %scratch, %x, [%last, 0], [1, 64]
        %y = load %scratch, [%last, 0], [1, 64] shape=[1, 64]"""
    x = with_outlier(normal(0, 1, 64), np.s_[0, [1, 60]], 9)
    case = Case(body, ("f32", x.shape), x=x)
    dump = with_outlier(np.zeros((5000, 64), np.float32), -1, x)
    tensors = derive(case.program, case.inputs, dumps={"scratch": dump}).tensors
    np.testing.assert_array_equal(tensors["scratch"].exact, dump)


def test_a_rounded_sum_that_nearly_cancels_may_move_several_steps():
    body = """
        %sums = contract %a, %b, 2048 to=f32
        %rounded = cast %sums to=bf16
        %wide = cast %rounded to=f32
        %y = add %wide, %wide"""
    a, b = normal(1, 128, 2048), normal(2, 2048, 512)
    # Most sums are then far smaller than their terms.
    b[1024:], a[:, 1024:] = -b[:1024], a[:, :1024] * (1 + normal(3, 128, 1024) / 3000)
    case = Case(body, ("f32", (128, 512)), a=a, b=b)
    bounds = case.bounds()
    assert [seed for seed in range(10) if count_wrong(bounds, case.run(seed))] == []
