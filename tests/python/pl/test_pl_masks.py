"""Packed masks, against NumPy's packbits; and the gather that compares."""

import numpy as np
import pytest
from pl_source import compute, core_kernel, error_of

import truetile

X = np.random.default_rng(5).integers(-9, 9, (4, 64)).astype(np.float32)
BITS = np.random.default_rng(6).integers(0, 256, (4, 32), np.uint8)
TILE = "t = pl.load(x, [0, 0], [4, 64])\nscratch = pl.create_tile([1, 32], pl.UINT8)\n"

pytestmark = pytest.mark.filterwarnings("ignore::truetile.KernelWarning")


def packed(truths):
    return np.packbits(truths, axis=1, bitorder="little")


@pytest.mark.parametrize("carrier", [np.uint8, np.int16, np.uint32])
def test_a_mask_from_memory(carrier):
    mask = BITS.view(carrier)
    body = f"{TILE}bits = pl.load(mask, [0, 0], mask.shape)\n"
    body += "pl.store(pl.sel(bits, t, pl.neg(t), scratch), [0, 0], out)"
    truths = np.unpackbits(BITS, axis=1, bitorder="little")[:, :64]
    np.testing.assert_array_equal(compute(body, X, x=X, mask=mask), np.where(truths, X, -X))


@pytest.mark.parametrize("columns", [64, 13])
def test_a_stored_mask(columns):
    body = f"{TILE}pl.store(pl.cmps(pl.set_validshape(t, 3, {columns}), 0.0, 4), [0, 0], out)"
    expected = packed(X[:3, :columns] > 0)
    np.testing.assert_array_equal(compute(body, expected, x=X), expected)


def test_a_mask_that_a_branch_chooses_keeps_a_run_time_width():
    body = f"""{TILE}t = pl.set_validshape(t, 4, pl.cast(width[0], pl.INDEX))
mask = pl.cmps(t, 0.0, 4)
if width[0] > 3:
    mask = pl.cmps(t, 0.0, 2)
pl.store(pl.sel(mask, t, pl.neg(t), scratch), [0, 0], out)"""
    expected = -np.abs(X[:, :13])
    np.testing.assert_array_equal(compute(body, expected, x=X, width=np.int32([13])), expected)


def test_a_negative_scalar_wraps_into_unsigned_elements():
    body = f"{TILE}mask = pl.load(bits, [0, 0], [4, 32])\n"
    body += "pl.store(pl.sels(mask, t, pl.create_tile([1, 16], pl.UINT16), -3.0), [0, 0], out)"
    x = np.ones((4, 64), np.uint16)
    assert (compute(body, x, x=x, bits=np.zeros_like(BITS)) == 65533).all()


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        ("pl.load(bits, [0, 0], [2, 32])", "a bit for each element"),
        ("pl.cmp(x[:, :], 0.0)", "tile"),
    ],
)
def test_what_is_no_mask(mask, words):
    kernel = core_kernel(f"{TILE}pl.store(pl.sel({mask}, t, t, scratch), [0, 0], out)", "x", "bits")
    assert words in error_of(kernel, X, BITS, X.copy()).message


@pytest.mark.parametrize(("mode", "holds"), [("'gt'", X > 2), ("3", X <= 2)])
def test_a_gather_that_compares(mode, holds):
    body = f"""
        part = pl.slice(x, [4, 64], [0, 0], valid_shape=[4, 50])
        found, counts = pl.gather(part, kvalue=2.0, cmp_mode={mode}, out_cols=8, offset=100)
        out[0:4, :] = found
        out[4:5, 0:4] = counts
    """
    out = np.zeros((5, 8), np.int32)
    run = truetile.run(core_kernel(body, "x"), X, out)
    assert run.findings[0].code == "device-differs"
    assert out[:4].tolist() == [(np.flatnonzero(row)[:8] + 100).tolist() for row in holds]
    assert out[4, :4].tolist() == holds[:, :50].sum(axis=1).tolist()


def test_places_past_the_last_match_are_undefined():
    body = "found, _ = pl.gather(x, kvalue=1, cmp_mode='eq', out_cols=16)\nout[:, :] = found"
    x, out = np.ones((1, 8), np.int32), np.zeros((1, 16), np.int32)
    assert error_of(core_kernel(body, "x"), x, out).code == "undefined-value"
    assert out[0, :8].tolist() == list(range(8))
