"""MX products, against sums of Python's integers."""

import numpy as np
import pytest
from ml_dtypes import float4_e2m1fn
from pl_mx_cases import CALLS, LOADS, Operands
from pl_source import define, error_of, lowering_rows

import truetile

PRODUCT = LOADS + "pl.store(pl.matmul_mx(x, sx, y, sy), [0, 0], out)"

# One block of the result at a time, with run-time offsets and a tile of scales that is carried.
TILED = """
for i in pl.range(0, M, 16):
    for j in pl.range(0, pl.dim(sb, 1), 32):
        acc = pl.load(extra, [i, j], [16, 32])
        next_sx = pl.load(sa, [i + SHIFT, 0], [16, 2], target_memory=MAT)
        for k in pl.range(0, K, 64):
            sx = next_sx
            next_sx = pl.load(sa, [i, (k // 32 + 2) % sa.shape[1]], [16, 2], target_memory=MAT)
            sy = pl.load(sb, [k // 32, j], [2, 32], target_memory=MAT)
            x, y = pl.load(a, [i, k], [16, 64]), pl.load(b, [k, j], [64, 32])
            acc = pl.matmul_mx_acc(acc, x, sx, y, sy)
        pl.store(acc, [i, j], out)
"""


def assert_gives(expected, kernel, *arguments):
    for simd in ("scalar", "best"):
        run = truetile.run(kernel, *arguments, simd=simd)
        assert run.findings == []
        np.testing.assert_array_equal(run.outputs["out"].view("u4"), expected.view("u4"))


@pytest.mark.parametrize("name", CALLS)
def test_op(name):
    (call, addend), given = CALLS[name], Operands.random()
    kernel = given.kernel(f"{LOADS}pl.store({call}, [0, 0], out)")
    with lowering_rows([name]):
        assert_gives(given.product(addend(given.extra)), kernel, *given.arguments())


@pytest.mark.parametrize(
    ("left", "right", "is_reached"),
    [
        ((250, 255), (0, 4), lambda y: np.isfinite(y).all()),
        ((0, 4), (100, 108), lambda y: ((y != 0) & (abs(y) < 2.0**-126)).any()),
        ((0, 2), (0, 2), lambda y: (y == 0).all() and np.signbit(y).any()),
        ((178, 184), (178, 184), lambda y: np.isinf(y).any() and np.isfinite(y).any()),
        ((0, 255), (0, 255), lambda y: np.isinf(y).any() and np.isfinite(y).any()),
    ],
    ids=["operands past f32", "subnormal results", "underflow", "overflow", "every scale"],
)
def test_extreme_scales(left, right, is_reached):
    given = Operands.random(16, 64, 32, left)
    given.b_codes = Operands.random(16, 64, 32, right).b_codes
    assert is_reached(given.product())
    assert_gives(given.product(), given.kernel(PRODUCT), *given.arguments())


def test_huge_groups_that_cancel_leave_the_small_one():
    given = Operands.random(16, 128, 32)
    given.a[:, 32:64], given.b[32:64] = -given.a[:, :32], given.b[:32]
    given.a_codes[:, :2] = given.b_codes[:2] = 254
    assert_gives(given.product(depth=np.s_[64:]), given.kernel(PRODUCT), *given.arguments())


def test_a_nan_scale_spoils_its_line_even_with_zero_elements():
    given = Operands.random(16, 64, 32)
    given.a[3] = 0
    expected = given.product()
    given.a_codes[3, 1] = given.b_codes[0, 17] = 255
    expected[3] = expected[:, 17] = np.nan
    assert_gives(expected, given.kernel(PRODUCT), *given.arguments())


def test_fp4_is_cast_first_and_scales_may_come_as_bytes():
    given = Operands.random()
    given.a = (given.a.view(np.uint8) % 16).view(float4_e2m1fn)
    body = PRODUCT.replace("matmul_mx(x", "matmul_mx(pl.cast(x, pl.FP8E4M3FN)")
    assert_gives(given.product(), given.kernel(body, "UINT8"), *given.arguments(np.uint8))


def test_windows_of_scales_and_a_rounding_for_each_op():
    given = Operands.random()
    expected = given.product(given.product(given.extra, np.s_[:64]), np.s_[64:])
    assert_gives(expected, given.kernel(TILED.replace("SHIFT", "0")), *given.arguments())


def test_parts_of_loaded_scales():
    given = Operands.random()
    body = """
        sx = pl.load(sa, [0, 0], [M, 4], target_memory=MAT)
        sy = pl.load(sb, [0, 0], [4, N], target_memory=MAT)
        left = pl.set_validshape(pl.slice(sx, [M, 2], [0, 2]), ROWS, 2)
        right = pl.extract(sy, 2, 0, [2, N], target_memory=pl.Mem.RightScale)
        x, y = pl.load(a, [0, 64], [M, 64]), pl.load(b, [64, 0], [64, N])
        pl.store(pl.matmul_mx(x, left, y, right), [0, 0], out)
    """
    whole, narrowed = (given.kernel(body.replace("ROWS", rows)) for rows in ("M", "M - 1"))
    assert_gives(given.product(depth=np.s_[64:]), whole, *given.arguments())
    assert error_of(narrowed, *given.arguments()).code == "undefined-value"


def test_a_run_time_offset_within_a_block_gives_undefined_scales():
    given = Operands.random()
    error = error_of(given.kernel(TILED.replace("SHIFT", "1")), *given.arguments())
    assert error.code == "undefined-value"


def test_only_the_valid_part_counts():
    given = Operands.random()
    body = """
        x = pl.load(a, [0, 0], [M, K], [19, 100])
        y = pl.load(b, [0, 0], [K, N], [100, 33])
        sx = pl.load(sa, [0, 0], [M, 4], [19, 4], target_memory=MAT)
        sy = pl.load(sb, [0, 0], [4, N], [4, 33], target_memory=MAT)
        pl.store(pl.fillpad(pl.matmul_mx(x, sx, y, sy)), [0, 0], out)
    """
    expected = np.pad(given.product(depth=np.s_[:100])[:19, :33], ((0, 13), (0, 31)))
    assert_gives(expected, given.kernel(body), *given.arguments())


CALLER = """
SA, SB = pl.Tensor[[16, 2], pl.FP8E8M0, LAYOUT], pl.Tensor[[2, 32], pl.FP8E8M0, pl.MX_B_NN]

@pl.jit.incore
def multiply(a: pl.Tensor, sa: SA, b: pl.Tensor, sb: pl.Tensor, out: pl.Tensor):
    sx = pl.load(sa, [0, 0], [16, 2], target_memory=pl.Mem.Mat)
    sy = pl.load(sb, [0, 0], [2, 32], target_memory=pl.Mem.Mat)
    x, y = pl.load(a, [0, 0], [16, 64]), pl.load(b, [0, 0], [64, 32])
    return pl.store(pl.matmul_mx(x, sx, y, sy), [0, 0], out)

@pl.jit
def kernel(a: pl.Tensor, sa: pl.Tensor, b: pl.Tensor, sb: SB, out: pl.Out[pl.Tensor]):
    multiply(a, ARGUMENT, b, sb, out)
"""


def test_a_callee_declares_a_layout_or_takes_its_argument_s():
    given = Operands.random(16, 64, 32)
    arguments = (*given.arguments()[:4], np.zeros_like(given.extra))

    def caller(layout, argument):
        return define(CALLER.replace("LAYOUT", layout).replace("ARGUMENT", argument))

    assert_gives(given.product(), caller("pl.MX_A_ZZ", "sa"), *arguments)
    assert "in the layout MX_A_ZZ, not" in error_of(caller("pl.MX_A_ZZ", "sb"), *arguments).message
    assert "declared without a layout" in error_of(caller("pl.ND", "sb"), *arguments).message


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("pl.matmul_mx(x, sy, y, sx)", "layout MX_A_ZZ is needed"),
        ("pl.matmul_mx(a, sx, y, sy)", "takes tiles"),
        ("pl.slice(sx, [32, 2], [0, 1])", "offset is [0, 1]"),
        ("pl.slice(sa, [32, 2], [0, 0])", "a tile of scales"),
        ("pl.matmul_mx(x, sa, y, sy)", "a tile of scales"),
        ("pl.matmul_mx(pl.cast(x, pl.FP4), sx, y, sy)", "matrices of FP8E4M3FN"),
        ("pl.matmul_mx(x[:, :32], sx, y, sy)", "multiple of [16, 64]"),
        ("pl.matmul_mx(x[:, :64], sx, y, sy)", "needs [32, 2] scales"),
        ("pl.matmul_mx(pl.set_validshape(x, M, 96), sx, y, sy)", "leaves out a whole group"),
        ("pl.matmul_mx(pl.set_validshape(x, M, 97), sx, y, sy)", "valid parts, differ"),
        ("pl.matmul_mx_bias(x, sx, y, sy, pl.load(extra, [0, 0], [M, N]))", "one row of 64"),
        ("pl.load(sa, [0, 0], [16, 2])", "only into Mat"),
        ("pl.load(sa, [8, 0], [16, 2], target_memory=MAT)", "offset is [8, 0]"),
        ("pl.load(sb, [0, 0], [1, 16], target_memory=MAT)", "blocks of [2, 16]"),
        ("pl.move(sx, pl.Mem.RightScale)", "layout MX_B_NN is needed"),
        ("pl.move(sx, pl.Mem.Vec)", "move only into"),
        ("pl.reshape(sa, [4, 32])", "in the layout MX_A_ZZ"),
        ("t = sa[0:16, :]", "in the layout MX_A_ZZ"),
        ("sa[0, 0] = 1.0", "in the layout MX_A_ZZ"),
        ("pl.add(sx, sx)", "in the layout MX_A_ZZ"),
    ],
)
def test_refusal(statement, message):
    given = Operands.random()
    error = error_of(given.kernel(LOADS + statement), *given.arguments())
    assert (error.code, error.location.line) == ("invalid-kernel", 16)
    assert message in error.message


def test_scales_in_a_plain_layout_are_refused():
    given = Operands.random()
    error = error_of(given.kernel(PRODUCT, left="ND"), *given.arguments())
    assert "layout MX_A_ZZ is needed" in error.message


def test_scales_past_the_end_of_their_tensor_are_reported():
    given = Operands.random()
    kernel = given.kernel(PRODUCT.replace("sa, [0, 0]", "sa, [16, 0]"))
    with pytest.warns(truetile.KernelWarning, match="out-of-bounds"):
        assert error_of(kernel, *given.arguments()).code == "undefined-value"
