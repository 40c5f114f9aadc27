"""Dense, scaled, sparse and quantised contractions, against einsum on decoded operands."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from intent_cases import FIXED, q4_k_dot, q8_k
from intent_source import check, f32, whole_numbers


@pytest.mark.parametrize("seed", range(40))
def test_contract_is_einsum(seed):
    rng = np.random.default_rng(seed)
    sizes = dict(zip("klbcmnpq", rng.choice(5, 8, p=[0.05, 0.2, 0.25, 0.25, 0.25]), strict=True))
    summed = "kl"[: rng.integers(1, 3)]
    batch, rows, columns = (pair[: rng.integers(3)] for pair in ("bc", "mn", "pq"))
    left, right = ("".join(rng.permutation([*summed, *batch, *own])) for own in (rows, columns))
    result = [a for a in left if a not in summed] + [a for a in right if a in columns]
    dtype, name, wide = [
        ("f2", "f32", "f4"),
        ("i1", "i32", "i4"),
        ("i8", "i64", "i8"),
        ("u1", "f32", "f4"),
    ][seed % 4]
    x, y = (whole_numbers(*map(sizes.get, axes), dtype=dtype) for axes in (left, right))
    pairs = [[(left.index(a), right.index(a) - len(right)) for a in of] for of in (summed, batch)]
    expected = np.einsum(f"{left},{right}->{''.join(result)}", x.astype(wide), y.astype(wide))
    check(f"I.contract(x, y, {pairs[0]}, I.{name}, {pairs[1]})", expected, x=x, y=y)


def test_the_batch_axes_of_matmul_broadcast():
    x, y = whole_numbers(2, 1, 3, 4), whole_numbers(5, 4, 6)
    check("I.matmul(x, y, acc_dtype=I.f32)", x @ y, x=x, y=y)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize(("name", "wide"), [("i8", "i1"), ("u32", "u4"), ("i64", "i8")])
def test_integer_products_are_exact_and_their_sum_wraps(dtype, name, wide):
    limits = np.iinfo(dtype)
    x, y = np.random.default_rng(0).integers(limits.min, limits.max, (2, 9), dtype)
    total = sum(int(a) * int(b) for a, b in zip(x, y, strict=True))
    check(f"I.dot(x, y, acc_dtype=I.{name})", np.uint64(total % 2**64).astype(wide), x=x, y=y)


def test_float_products_are_exact_in_a_narrow_accumulator():
    x, y = f32(1e30, 1 + 2**-20, -1e30, -1), f32(1e30, 1 + 2**-20, 1e30, 1)
    total = sum(Fraction(float(a)) * Fraction(float(b)) for a, b in zip(x, y, strict=True))
    check("I.dot(x, y, acc_dtype=I.f16)", np.float16(float(total)), x=x, y=y)


def _operand(rng, format, shape):
    """Carriers and elements, with a group along the last axis."""
    if format == "e2m1":
        codes = rng.integers(0, 16, shape, np.uint8)
        values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes & 7] * np.where(codes & 8, -1, 1)
        return codes[..., ::2] | codes[..., 1::2] << 4, values
    if format == "e8m0":
        codes = rng.integers(124, 131, shape, np.uint8)
        return codes, 2.0 ** (codes - 127.0)
    values = rng.standard_normal(shape).astype(ml_dtypes.float8_e4m3fn)
    return values, values.astype(float)


@pytest.mark.parametrize("formats", ["e2m1 e2m1", "e2m1 e4m3", "e4m3 e8m0", "e8m0 e2m1"])
@pytest.mark.parametrize("plain_scales", [False, True])
def test_scaled(formats, plain_scales):
    rng, (left, right) = np.random.default_rng(0), formats.split()
    (x, a), (y, b) = _operand(rng, left, (3, 2, 8)), _operand(rng, right, (5, 2, 8))
    (xs, a_scale), (ys, b_scale) = (_operand(rng, "e8m0", (size, 2)) for size in (3, 5))
    xs[1, 0], a_scale[1, 0] = 255, np.nan
    if plain_scales:
        ys = b_scale = np.float32(b_scale * 1.25)
    expected = np.einsum("mgc,mg,ngc,ng->mn", a, a_scale, b, b_scale).astype(np.float32)
    named = f"lhs_format=I.{left}, rhs_format=I.{right}, group_size=8"
    source = f"I.scaled_matmul(x, xs, y, ys, {named}, acc_dtype=I.f32)"
    check(source, expected, fixed=(4, 8), x=x, xs=xs, y=y.transpose(1, 2, 0).copy(), ys=ys)


@pytest.mark.parametrize("group", [2, 4])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("groups", [0, 3])
def test_sparse(group, axis, groups):
    places = np.argsort(np.random.default_rng(0).random((2, 5, groups, group)))[..., : group // 2]
    places.sort()
    kept, dense = whole_numbers(*places.shape), np.zeros((2, 5, groups, group), np.float32)
    np.put_along_axis(dense, places, kept, axis=3)
    y = whole_numbers(2, 7, groups * group)
    expected = dense.reshape(2, 5, groups * group) @ y.transpose(0, 2, 1)
    x, first, second = (
        np.moveaxis(part, 2, axis).copy()
        for part in (kept.reshape(2, 5, groups * group // 2), places[..., 0], places[..., -1])
    )
    metadata, name = {
        2: ("first", "one_of_two"),
        4: ("I.record(first=first, second=second)", "two_of_four"),
    }[group]
    format = f"I.sparse.{name}({axis}, y.shape[2])"
    pairs = f"[({axis}, 2)], [({int(axis == 0)}, 0)]"
    source = f"I.sparse_contract(x, {metadata}, y, {format}, {pairs}, I.f32)"
    check(source, expected, x=x, y=y, first=first, second=second)


@pytest.mark.parametrize("groups", [0, 1, 4])
def test_quantised_records(groups):
    rng = np.random.default_rng(groups)
    x = rng.standard_normal((groups, 256), np.float32)
    x[1:2], x[2:3, :2], x[3:, :4] = 0, (9, -9), (127, 0.5, 1.5, 2.5)  # zeros, then ties
    w = rng.integers(0, 256, (groups, 144), np.uint8)
    w[:, :4] = rng.standard_normal((groups, 2)).astype(np.float16).view(np.uint8)
    quantize = "I.quantize(x, format=I.quant.q8_k)"
    check(quantize, q8_k(x), fixed=FIXED, x=x)
    formats = "lhs_format=I.quant.q4_k, rhs_format=I.quant.q8_k, acc_dtype=I.f32"
    check(f"I.quantized_dot(w, {quantize}, {formats})", q4_k_dot(w, q8_k(x)), fixed=FIXED, x=x, w=w)
