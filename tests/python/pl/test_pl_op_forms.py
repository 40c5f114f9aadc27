"""The other forms of ops whose main form has a case, and where each stops."""

import numpy as np
import pytest
from pl_cases import a, b, matrix, updated
from pl_source import compute, core_kernel, define, error_of, orchestration_kernel

import truetile

TABLE = np.arange(10, 22, dtype=np.int32).reshape(3, 4)
PART = "pl.slice(a, [4, 8], [0, 0], valid_shape=[3, 5])"


def check(body, expected, **inputs):
    np.testing.assert_array_equal(compute(body, expected, **inputs), expected)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("clamp", [15, 21, 21, 21]), ("wrap", [15, 10, 11, 13]), ("zero", [15, 0, 0, 0])],
)
def test_mgather_reads_an_index_as_unsigned(policy, expected):
    body = f"out[:, :] = pl.mgather(table, at, 'elem', gather_oob='{policy}')"
    check(body, np.int32([expected]), table=TABLE, at=np.int32([[5, 12, 13, -1]]))


@pytest.mark.parametrize("dtype", ["INT8", "UINT16", "INT32", "INT64"])
def test_reinterpretation_agrees_with_numpy(dtype):
    words = a.view(np.int16)
    expected = words.view(dtype.lower())
    check(f"out[:, :] = pl.reinterpret_view(words, pl.{dtype})", expected, words=words)


@pytest.mark.parametrize(("mode", "expected"), [(1, a), (0, b)])
def test_sels_with_a_mode_picks_a_whole_tile(mode, expected):
    check("out[:, :] = pl.sels(a, b, mode[0])", expected, a=a, b=b, mode=np.int32([mode]))


def test_scatter_update_lets_the_later_row_win():
    body = "out[:, :] = pl.scatter_update(matrix, rows, a, dim=-2)"
    expected = updated(matrix, [6, 1, 0], a[1:])
    check(body, expected, matrix=matrix, rows=np.int32([[1, 6], [1, 0]]), a=a)


def test_a_block_for_each_row_is_repeated():
    wide = np.arange(80, dtype=np.float32).reshape(4, 20)
    body = (
        "out[:, :] = pl.row_expand_add(pl.load(wide, [0, 0], [4, 20]), pl.load(a, [0, 0], [4, 8]))"
    )
    check(body, wide + np.tile(a, 3)[:, :20], wide=wide, a=a)


def test_a_merge_takes_its_length_at_run_time():
    keys = np.random.default_rng(0).permutation(512).astype(np.float32)[None]
    body = """
    t = pl.sort32(keys, pl.arange(0, [1, 512], dtype=pl.UINT32))
    for i in pl.range(2):
        t = pl.mrgsort(t, block_len=64 << 2 * i)
    out[:, :] = pl.gather(t, mask_pattern=pl.tile.MaskPattern.P0101)"""
    check(body, np.arange(511, -1, -1, dtype=np.float32)[None], keys=keys)


def test_random_fills_only_its_valid_shape():
    like, call = np.zeros((2, 256), np.uint32), "pl.tile.random(1, 2, 3, 4, 5, 6, [2, 256]"
    whole = compute(f"out[:, :] = {call.replace('tile.', '')}, pl.UINT32, 10)", like)
    check(f"out[:, :] = {call}, valid_shape=[2, 64])", whole[:, :64])


def test_a_whole_constant_takes_the_dtype_of_the_tile():
    check("out[:, :] = pl.subs(a, pl.const(2, pl.INT32))", a - 2, a=a)


def test_a_shape_can_be_unpacked():
    check("rows, columns = a.shape\nout[0] = rows * 10 + columns", np.int64([48]), a=a)


def test_none_is_no_task_until_a_loop_makes_one():
    body = """
    last = None
    for i in pl.range(3):
        with pl.at(CORE, deps=[last]) as last:
            out[i] = i + 1"""
    out = np.zeros(3, np.int64)
    truetile.run(orchestration_kernel(body), out)
    assert out.tolist() == [1, 2, 3]


def test_a_bare_dtype_declares_a_scalar():
    kernel = define("@pl.jit.incore\ndef kernel(k: pl.INT8, y: pl.Out[pl.Tensor]): y[0] = k + k")
    y = np.zeros(1, np.int64)
    truetile.run(kernel, 100, y)
    assert y[0] == 200 - 256


def test_a_compiled_kernel_makes_outputs_like_those_it_was_compiled_for():
    kernel = core_kernel("out[:, :] = pl.row_max(a)", "a")
    compiled = kernel.compile(a, np.zeros((4, 1), np.float32))
    np.testing.assert_array_equal(compiled(b), b.max(1, keepdims=True))


@pytest.mark.parametrize(
    ("view", "is_refused"),
    [("valid_shape=[4, 8]", False), ("valid_shape=[4, 7]", True), ("stride=[16, 1]", True)],
)
def test_a_callee_may_only_restate_its_view(view, is_refused):
    callee = define(f"""
    @pl.jit.inline
    def kernel(x: pl.Tensor[[4, 8], pl.FP32, pl.TensorView({view}, layout=pl.ND)]):
        return x
    """)
    kernel, out = core_kernel("out[:, :] = callee(a)", "a", callee=callee), np.zeros_like(a)
    if is_refused:
        assert "the view in the annotation of x" in error_of(kernel, a, out).message
    else:
        truetile.run(kernel, a, out)
        np.testing.assert_array_equal(out, a)


def test_a_dimension_may_be_an_expression():
    kernel = define("""
    M = pl.dynamic("M")
    @pl.jit.incore
    def kernel(x: pl.Tensor[[M * 2], pl.INT64], y: pl.InOut[pl.Tensor[[M * 2], pl.INT64]]):
        y[0] = M * 2
    """)
    y = np.zeros(6, np.int64)
    truetile.run(kernel, y.copy(), y)
    assert y[0] == 6
    assert error_of(kernel, np.zeros(4, np.int64), y).message == "(M * 2) is 4 in x, and 6 in y"


@pytest.mark.parametrize(
    "expression",
    [
        "pl.sels(a, a, 2)",
        "pl.tile.scatter_mask(a[:, :], a[:, :4], pl.tile.MaskPattern.P0101)",
        "pl.gatherb(a, pl.full([4, 1], pl.UINT32, 4))",
    ],
)
def test_what_a_device_leaves_open_is_undefined(expression):
    kernel = core_kernel(f"out[:, :] = {expression}", "a")
    assert error_of(kernel, a, np.zeros_like(a)).code == "undefined-value"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f"pl.part_add({PART}, a)", "takes the left's valid shape"),
        ("pl.sels(pl.full([4, 32], pl.UINT8, 1), a, a, 0)", "packed bits"),
        ("pl.reinterpret_view(pl.tile.transpose_view(a), pl.INT16)", "gaps or another order"),
        ("pl.gatherb(a[:, :][:, :4], pl.full([1, 1], pl.UINT32, 0))", "gaps or another order"),
        ("pl.tensor.view(pl.tensor.view(a, layout=pl.DN), [32])", "gaps or another order"),
        ("pl.gather(a, kvalue=1.0, out_cols=8)", "kvalue, cmp_mode and out_cols"),
        ("pl.gemv(a[:1, :4], a, acc_phase='last')", "unspecified, partial, final"),
        ("pl.system.sync_wait(1, pipe=pl.PipeType.V)", "no earlier line"),
    ],
)
def test_refusal(body, words):
    assert words in error_of(core_kernel(body, "a"), a, np.zeros_like(a)).message
