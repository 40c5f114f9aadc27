"""FP4, INT4, UINT4 and FP8E8M0 in kernels, and on their way in and out."""

import hashlib

import numpy as np
import pytest
from ml_dtypes import float4_e2m1fn, float8_e8m0fnu, int4, uint4
from pl_source import compute, core_kernel, define, error_of

import truetile

FP4 = np.array([[0.5, -6, 1.5, 2], [0, 3, -1, 4]], float4_e2m1fn)
PACKED = [[0xF1, 0x43], [0x50, 0x6A]]
HALVED = [[0xD1, 0x22], [0x30, 0x49]]  # 0.25 and 0.75 are ties, which go away from zero

HALVE = """
T = pl.Tensor[[2, 4], pl.FP4]
@pl.jit
def kernel(x: T, out: pl.Out[T]):
    with pl.at(CORE):
        out[:, :] = pl.cast(pl.mul(pl.cast(x, pl.BF16), 0.5), pl.FP4)
"""


@pytest.fixture
def torch():
    return pytest.importorskip("torch", "2.8")


def packed(torch, rows):
    return torch.tensor(rows, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)


def test_packed_torch_tensors_are_read_and_written_in_place(torch):
    wide = packed(torch, [[7] * 4] * 2)
    define(HALVE)(packed(torch, PACKED), wide[:, 1:3])
    assert wide.view(torch.uint8).tolist() == [[7, *row, 7] for row in HALVED]


def test_an_output_that_is_made_for_the_caller_is_packed_too(torch):
    out = define(HALVE)(packed(torch, PACKED))
    assert (out.dtype, out.view(torch.uint8).tolist()) == (torch.float4_e2m1fn_x2, HALVED)


def test_a_bare_annotation_sees_the_unpacked_shape(torch):
    out = compute("out[:, :] = pl.cast(x, pl.FP32)", FP4.astype("f4"), x=packed(torch, PACKED))
    np.testing.assert_array_equal(out, FP4.astype("f4"))


def test_packed_arguments_may_not_share_what_is_written(torch):
    x = packed(torch, PACKED)
    assert "share memory" in error_of(define(HALVE), x, x).message
    assert "overlap in memory" in error_of(define(HALVE), x, x[:1].clone().expand(2, 2)).message


def test_packed_bytes_that_are_viewed_as_elements_are_refused():
    x = np.uint8(PACKED).repeat(2, 1).view(float4_e2m1fn)
    assert "above 15" in error_of(define(HALVE), x).message


@pytest.mark.parametrize("file_format", ["pt", "safetensors", "npy", "bin"])
def test_a_golden_has_the_digest_of_the_packed_bytes(torch, tmp_path, file_format):
    inputs = {"x": FP4, "out": packed(torch, [[0, 0]] * 2)}
    truetile.golden(define(HALVE), tmp_path / "golden", inputs, format=file_format)
    golden = truetile.read_golden(tmp_path / "golden")
    assert inputs["out"].view(torch.uint8).tolist() == HALVED
    assert golden.outputs["out"].astype(float).tolist() == [[0.5, -3, 1, 1], [0, 1.5, -0.5, 2]]
    digest = hashlib.sha256(np.uint8(HALVED)).hexdigest()
    assert golden.manifest.tensors["out"]["out"].sha256 == digest


@pytest.mark.parametrize(
    ("dtype", "first", "count"), [("FP4", 0, 16), ("FP8E8M0", 124, 8), ("INT4", 0, 8)]
)
def test_seeded_inputs(tmp_path, dtype, first, count):
    kernel = define(f"@pl.jit\ndef kernel(x: pl.Tensor[[64], pl.{dtype}]): pass")
    truetile.golden(kernel, tmp_path / "golden", format="npy", seed=5)
    words = np.frombuffer(hashlib.shake_128(b"5/x/0").digest(256), "<u4")
    seeded = truetile.read_golden(tmp_path / "golden").inputs["x"]
    assert seeded.view(np.uint8).tolist() == (first + words % count).tolist()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("INT4", np.array([[-8, -3, 3, 7]], int4)), ("UINT4", np.array([[0, 0, 3, 15]], uint4))],
)
def test_a_cast_to_4_bit_integers_saturates(name, expected):
    out = compute(
        f"out[:, :] = pl.cast(x, pl.{name})", expected, x=np.float16([[-9, -2.5, 2.5, 99]])
    )
    assert out.tobytes() == expected.tobytes()


def test_an_int4_product_is_int32():
    x = np.random.default_rng(2).integers(-8, 8, (16, 64), np.int32)
    out = compute("out[:, :] = pl.matmul(x, x, b_trans=True)", x @ x.T, x=x.astype(int4))
    np.testing.assert_array_equal(out, x @ x.T)


@pytest.mark.parametrize(("pad", "fp4", "scale"), [("zero", 0, 0), ("max", 7, 254), ("min", 15, 0)])
def test_padding_is_finite(pad, fp4, scale):
    body = (
        f"pl.store(pl.fillpad(pl.load(x, [0, 0], [1, 4], [1, 2]), pl.PadValue.{pad}), [0, 0], out)"
    )
    for dtype, code in ((float4_e2m1fn, fp4), (float8_e8m0fnu, scale)):
        x = np.uint8([[1, 2, 3, 4]]).view(dtype)
        assert compute(body, x, x=x).view(np.uint8).tolist() == [[1, 2, code, code]]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("t = x[:, 1:3]", "must be even"),
        ("pl.cast(pl.full([2, 3], pl.BF16, 1), pl.FP4)", "must be even"),
        ("t = x[:, :3]", "must be even"),
        ("pl.store(x[:, :2], [0, 1], out)", "must be even"),
        ("pl.reinterpret_view(x, pl.UINT8)", "4-bit"),
        ("pl.reinterpret_view(pl.cast(x, pl.FP16), pl.INT4)", "4-bit"),
        ("pl.gatherb(x, pl.full([1, 8], pl.UINT32, 0))", "4-bit"),
        ("pl.full([2, 2], pl.FP8E8M0, 0)", "not a value of f8e8m0fnu"),
    ],
)
def test_refusal(statement, message):
    assert message in error_of(core_kernel(statement, "x"), FP4, FP4.copy()).message
