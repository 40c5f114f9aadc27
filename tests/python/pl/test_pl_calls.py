"""Both forms of kernel, every way to call them, and arguments that do not fit."""

import ctypes

import numpy as np
import pytest
import torch
from pl_source import define, error_of

import pypto.language as pl
import truetile
from pypto import ir, runtime
from pypto.runtime import RunConfig

Matrix = pl.Tensor[[2, 4], pl.FP32]
ROWS = pl.dynamic("ROWS")
X = np.arange(8, dtype=np.float32).reshape(2, 4)


@pl.jit.incore
def scale_on_core(x: Matrix, y: pl.Out[Matrix], factor: pl.Scalar[pl.FP32]):
    return pl.store(pl.mul(pl.load(x, [0, 0], [2, 4]), factor), [0, 0], y)


@pl.jit
def scale(x: Matrix, y: pl.Out[Matrix], factor: pl.Scalar[pl.FP32]):
    return scale_on_core(x, y, factor)


@pl.program
class Scale:
    @pl.function(type=pl.FunctionType.InCore)
    def on_core(self, x: Matrix, y: pl.Out[Matrix], factor: pl.Scalar[pl.FP32]) -> Matrix:
        return pl.assemble(y, x * factor, [0, 0])

    @pl.function(type=pl.FunctionType.Orchestration)
    def main(self, x: Matrix, y: pl.Out[Matrix], factor: pl.Scalar[pl.FP32]) -> Matrix:
        return self.on_core(x, y, factor)


def by_folder(compiled):
    def call(x, y, factor):
        arguments = [x, y, ctypes.c_float(factor)]
        runtime.execute_compiled(compiled.output_dir, arguments, platform="a2a3", device_id=3)

    return call


IN_PLACE = {
    "call": lambda *args: scale(*args, config=RunConfig(platform="a5")),
    "keywords": lambda x, y, factor: scale(factor=factor, y=y, x=x),
    "compile": lambda *args: scale.compile(*args, config=RunConfig())(*args),
    "execute a function": lambda x, y, f: by_folder(scale.compile(x, y, pl.RUNTIME))(x, y, f),
    "execute a program": lambda *args: by_folder(ir.compile(Scale, dump_passes=False))(*args),
    "ir.compile": lambda *args: ir.compile(Scale)(*args),
    "runtime.run": lambda *args: runtime.run(Scale, *args, config=RunConfig()),
    "truetile.run": lambda *args: truetile.run(Scale, *args),
    "text": lambda *args: truetile.run(truetile.Program.parse(str(truetile.lower(scale))), *args),
}
both_libraries = pytest.mark.parametrize("tensor", [np.array, torch.tensor])


@both_libraries
@pytest.mark.parametrize("way", IN_PLACE)
def test_in_place(way, tensor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = tensor(np.zeros_like(X))
    IN_PLACE[way](tensor(X), y, 2.5)
    assert y.tolist() == (X * 2.5).tolist()


@both_libraries
def test_outputs_that_are_left_out_are_returned(tensor):
    for call in (scale, ir.compile(Scale)):
        y = call(tensor(X), 2.5)
        assert type(y) is type(tensor(X))
        assert y.tolist() == (X * 2.5).tolist()


@pytest.mark.parametrize(
    ("dtype", "argument", "expected"),
    [
        ("FP16", ctypes.c_uint16(0x3E00), 1.5),
        ("BF16", ctypes.c_uint16(0x3FC0), 1.5),
        ("INT32", ctypes.c_int32(-3), -3),
        ("INT64", torch.tensor(-3), -3),
        ("INDEX", np.int8(-3), -3),
        ("BOOL", True, 1),
    ],
)
def test_scalar_arguments(dtype, argument, expected):
    kernel = define(f"""
        @pl.jit.incore
        def kernel(n: pl.Scalar[pl.{dtype}], out: pl.Out[pl.Tensor[[1], pl.FP32]]):
            out[0] = pl.cast(n, pl.FP32)
        """)
    assert kernel(argument).tolist() == [expected]


@pl.jit.inline
def rows_of(x: pl.Tensor[[ROWS, 4], pl.FP32]):
    return ROWS


@pl.jit.incore
def count_rows(
    x: pl.Tensor[[ROWS, 4], pl.FP32],
    same: pl.Tensor[[ROWS, 4], pl.FP32],
    other: pl.Tensor,
    out: pl.Out[pl.Tensor[[3], pl.INT64]],
):
    out[0] = rows_of(other)
    out[1] = ROWS * 10
    if ROWS == 2:
        out[2] = 1
    else:
        out[2] = 0


@pytest.mark.parametrize(("rows", "expected"), [(2, [7, 20, 1]), (5, [7, 50, 0])])
def test_a_dynamic_name_is_an_extent_of_the_arguments(rows, expected):
    x, other = np.zeros((rows, 4), np.float32), np.zeros((7, 4), np.float32)
    for kernel in (count_rows, truetile.lower(count_rows, other=other)):
        assert truetile.run(kernel, x, x, other).outputs["out"].tolist() == expected


def test_bind_dynamic_names_an_extent():
    @pl.jit.incore
    def kernel(x: pl.Tensor, out: pl.Out[pl.Tensor[[1], pl.INT64]]):
        x.bind_dynamic(1, ROWS)
        out[0] = ROWS + 1

    assert kernel(X).tolist() == [5]


def test_a_name_with_two_extents_has_no_value():
    error = error_of(count_rows, X, X[:1], X, np.zeros(3, np.int64))
    assert error.message == "ROWS is 2 in x, and 1 in same"


def test_a_name_that_is_no_value_may_have_two_extents():
    @pl.jit.incore
    def kernel(x: pl.Tensor[[ROWS, 4], pl.FP32], out: pl.Out[pl.Tensor[[ROWS], pl.INT64]]):
        out[0] = pl.dim(x, 0)

    out = np.zeros(1, np.int64)
    with pytest.warns(truetile.KernelWarning, match="ROWS is 2 in x, and 1 in out"):
        kernel(X, out)
    assert out.tolist() == [2]


def test_extents_of_one_name_must_agree_if_an_output_is_to_be_made():
    error = error_of(count_rows, X, X[:1], X)
    assert error.message == "the argument for same: it is f32[1, 4], not f32[ROWS, 4] with ROWS = 2"


@both_libraries
def test_arguments_need_not_be_contiguous(tensor):
    wide = tensor(np.zeros((2, 8), np.float32))
    scale(tensor(X.T.copy()).T, wide[:, ::2], 2.0)
    assert wide[:, ::2].tolist() == (2 * X).tolist()
    assert not wide[:, 1::2].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda y: (X.T, y, 1.0), "it is f32[4, 2], not f32[2, 4]"),
        (lambda y: (X.ravel(), y, 1.0), "it is f32[8], not f32[2, 4]"),
        (lambda y: (X.astype(np.float16), y, 1.0), "it is f16[2, 4], not f32[2, 4]"),
        (lambda y: (X.astype(">f4"), y, 1.0), "is not one that kernels use"),
        (lambda y: (X.tolist(), y, 1.0), "a NumPy or torch tensor is needed, not list"),
        (lambda y: (X, y, X), "a scalar is needed"),
        (lambda y: (X, y, None), "a number is needed, not NoneType"),
        (lambda y: (X,), "no argument is given for y"),
        (lambda y: (X, y, 1.0, 1.0), "scale takes 3 arguments, not 4"),
        (lambda y: (y, y, 1.0), "x and y share memory"),
        (lambda y: (y[::-1], y, 1.0), "x and y share memory"),
        (lambda y: (X, np.broadcast_to(y, y.shape), 1.0), "read-only"),
        (lambda y: (X, torch.zeros(4).expand(2, 4), 1.0), "overlap in memory"),
    ],
)
def test_a_bad_argument_is_reported_at_its_parameter(arguments, message):
    y = np.zeros_like(X)
    with pytest.raises(truetile.KernelError) as raised:
        scale(*arguments(y))
    (error,) = raised.value.findings
    assert (error.code, error.location.file) == ("bad-argument", __file__)
    assert message in error.message
    assert not y.any()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: pl.add(X, X), "only inside a kernel"),
        (lambda: pl.jit(print), "a kernel must be a function"),
        (lambda: pl.program(print), "decorates a class"),
        (lambda: ir.compile(None), "a kernel is needed"),
        (lambda: ir.compile(pl.program(type("Empty", (), {}))), "needs one function"),
        (lambda: runtime.execute_compiled("elsewhere", []), "not compiled in this process"),
    ],
)
def test_misuse_of_the_host_api(misuse, message):
    with pytest.raises(truetile.InputError, match=message):
        misuse()


def _put_back(offset):
    return define(f"""
        @pl.jit
        def kernel(x: pl.InOut[pl.Tensor]):
            for i in pl.range(2):
                flat = pl.reshape(x[2 * i : 2 * i + 2, :], [1, 8])
                with pl.at(CORE):
                    flat[:, :] = pl.neg(flat[:, :])
                x = pl.assemble(x, pl.reshape(flat, [2, 4]), [{offset}, 0])
    """)


def test_orchestration_puts_a_slice_back_only_where_it_is():
    x = np.arange(16, dtype=np.float32).reshape(4, 4)
    expected = -x
    truetile.run(_put_back("i + i"), x)
    np.testing.assert_array_equal(x, expected)
    assert error_of(_put_back("i"), x).code == "invalid-kernel"


def test_a_sample_that_contradicts_its_annotation_is_ignored_until_the_call():
    kernel = define("""
        @pl.jit.incore
        def kernel(x: pl.Tensor[[2], pl.INT32], out: pl.Out[pl.Tensor[[2], pl.INT32]]):
            out[:] = x + x
    """)
    wrong, out = np.zeros(3, np.int32), np.zeros(2, np.int32)
    with pytest.warns(truetile.KernelWarning, match="the sample for x is ignored"):
        compiled = kernel.compile(wrong, out)
    compiled(np.int32([1, 2]), out)
    assert out.tolist() == [2, 4]
    with pytest.raises(truetile.KernelError, match="the argument for x"):
        compiled(wrong, out)
