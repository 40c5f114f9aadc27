"""Derived bounds admit correct devices, and little else."""

import ml_dtypes
import numpy as np
import pytest
import torch
from variation_cases import Case, atomic_sum, count_wrong, matmul, normal, row_sum, softmax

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
