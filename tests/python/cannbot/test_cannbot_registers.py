"""Each register op, against NumPy, fractions or mpmath."""

from fractions import Fraction
from functools import reduce

import ml_dtypes
import mpmath
import numpy as np
import pytest
from cannbot.cannbot_source import assert_same_bits, execute, findings_of, in_registers

RANDOM = np.random.default_rng(0)
X, Y, Z = RANDOM.standard_normal((3, 64)).astype(np.float32) * 8
Y[::7] = X[::7]
H = RANDOM.standard_normal(128).astype(np.float16)
I, J = RANDOM.integers(-(2**31), 2**31, (2, 64), np.int32)  # noqa: E741
U, V = I.view(np.uint32), J.view(np.uint32)
OCTETS = RANDOM.integers(0, 256, 256, np.uint8)
ORDER = RANDOM.permutation(64).astype(np.uint32)
LONG = np.arange(256, dtype=np.float32)
HALVES = (np.arange(64, dtype=np.float32) - 32) / 4
EDGES = np.resize(np.float32([np.nan, np.inf, -np.inf, 7e4, -7e4, 2.5, -3.5, 0.75]), 64)
LANE = np.arange(64)
THIRDS = LANE % 3 == 0
INPUTS = {"x": X, "y": Y, "z": Z, "h": H, "i": I, "j": J, "u": U, "v": V, "b": OCTETS}
INPUTS |= {"order": ORDER, "long": LONG, "halves": HALVES, "edges": EDGES}


def nearest(exact):
    """The float32 nearest to a fraction that is no tie."""
    guess = np.float32(exact)
    around = (np.nextafter(guess, np.float32(side)) for side in (-np.inf, np.inf))
    return min([guess, *around], key=lambda value: abs(Fraction(float(value)) - exact))


def fused(a, b, c):
    triples = np.broadcast(a, b, c)
    exact = [[Fraction(float(value)) for value in triple] for triple in triples]
    return np.float32([nearest(p * q + r) for p, q, r in exact])


def by_mpmath(function, values):
    with mpmath.workdps(40):
        return np.float32([nearest(Fraction(str(function(float(value))))) for value in values])


def tree(values, count=1):
    while len(values) > count:
        values = values[::2] + values[1::2]
    return values


def padded(values):
    values = np.atleast_1d(values)
    return np.concatenate([values, np.zeros(256 // values.itemsize - len(values), values.dtype)])


def spread(values, step, position=0):
    lanes = np.zeros(len(values) * step, values.dtype)
    lanes[position::step] = values
    return lanes


def woven(a, b):
    return np.stack([a, b], 1).ravel()


def with_lane(value, lane):
    return padded(np.float32([value, np.uint32(lane).view(np.float32)]))


def used_inputs(text):
    names = set("".join(c if c.isalnum() else " " for c in text).split())
    return {name: value for name, value in INPUTS.items() if name in names}


def check(statements, expected):
    out = np.full_like(expected, 7)
    inputs = used_inputs(statements)
    body = in_registers(f"m = create_mask('m3')\n{statements}", out, **inputs)
    assert_same_bits(execute(body, out=out, **inputs), expected)


WIDE_SUM = U.astype(np.uint64) + V
WIDE_PRODUCT = U.astype(np.uint64) * V

# With the mask m, which leaves every third lane on.
LANEWISE = {
    "vadd(x, y, mask=m)": X + Y,
    "vadd(i, j, mask=m)": I + J,
    "vsub(x, y, mask=m)": X - Y,
    "vmul(x, y, mask=m)": X * Y,
    "vdiv(x, y, mask=m, precision_mode=True)": X / Y,
    "vdiv(i, vshr(j, 20, mask=m), mask=m)": np.trunc(I / np.where(THIRDS, J >> 20, 1)).astype("i4"),
    "vmax(x, y, mask=m)": np.maximum(X, Y),
    "vmin(x, y, mask=m)": np.minimum(X, Y),
    "vadds(x, 0.1, mask=m)": X + np.float32(0.1),
    "vmuls(i, 3, mask=m)": I * 3,
    "vmaxs(x, 1, mask=m)": np.maximum(X, 1),
    "vmins(x, 1, mask=m)": np.minimum(X, 1),
    "vabs(x, mask=m)": abs(X),
    "vneg(x, mask=m)": -X,
    "vsqrt(vabs(x, mask=on), mask=m)": np.sqrt(abs(X)),
    "vexp(x, mask=m)": by_mpmath(mpmath.exp, X),
    "vlog(vabs(x, mask=on), mask=m)": by_mpmath(mpmath.log, abs(X)),
    "vrelu(x, mask=m)": np.maximum(X, 0),
    "vleakyrelu(x, 0.25, mask=m)": np.where(X > 0, X, X / 4),
    "vprelu(x, z, mask=m)": np.where(X > 0, X, X * Z),
    "vabs_sub(x, z, mask=m)": abs(X - Z),
    "vexp_sub(x, z, mask=m)": by_mpmath(mpmath.exp, X - Z),
    "vcast_exp_sub(h, z, mask=m)": by_mpmath(mpmath.exp, H[::2] - Z),
    "vexp_sub(h, vdups(1, float16), mask=m)": by_mpmath(mpmath.exp, H[::2] - np.ones(64, "f4")),
    "vrelu(edges, mask=m)": np.where(EDGES >= 0, EDGES, 0),
    "vabs(vmask(x, mask=m), mask=m)": abs(X),
    "vmadd(x, y, z, mask=m)": fused(X, Y, Z),
    "vmula(z, x, y, mask=m)": fused(X, Y, Z),
    "vmula(i, i, j, mask=m)": I + I * J,
    "vaxpy(z, x, 0.3, mask=m)": fused(X, np.float32(0.3), Z),
    "vceil(halves, mask=m)": np.ceil(HALVES),
    "vfloor(halves, mask=m)": np.floor(HALVES),
    "vtrunc(halves, mask=m)": np.trunc(HALVES),
    "vrint(halves, mask=m)": np.rint(HALVES),
    "vround(halves, mask=m)": np.copysign(np.floor(abs(HALVES) + np.float32(0.5)), HALVES),
    "vbitwise_and(i, j, mask=m)": I & J,
    "vbitwise_or(i, j, mask=m)": I | J,
    "vbitwise_xor(i, j, mask=m)": I ^ J,
    "vnot(i, mask=m)": ~I,
    "vshl(i, 5, mask=m)": I << 5,
    "vshl(i, 32, mask=m)": I * 0,
    "vshr(i, 40, mask=m)": I >> 31,
    "vshr(u, 40, mask=m)": U * 0,
    "vaddco(u, v, mask=m)[1]": U + V,
    "vaddc(u, v, on, mask=m)[1]": U + V + 1,
    "vsubbo(u, v, mask=m)[1]": U - V,
    "vsubc(u, v, create_mask('allf'), mask=m)[1]": U - V - 1,
    "vmull(u, v, uint32, mask=m)[0]": WIDE_PRODUCT.astype(np.uint32),
    "vmull(u, v, uint32, mask=m)[1]": (WIDE_PRODUCT >> 32).astype(np.uint32),
    "vdups(2.5, float32, mask=m)": np.full(64, 2.5, np.float32),
    "vdup(x, mask=m)": np.full(64, X[0]),
    "vdup(x, mask=m, position='highest')": np.full(64, X[-1]),
    "vcast(halves, int32, mask=m)": np.rint(HALVES).astype(np.int32),
    "vcast(halves, int32, mask=m, rounding='rd')": np.floor(HALVES).astype(np.int32),
    "vcast(i, float32, mask=m)": I.astype(np.float32),
    "vcast(h, float32, mask=m)": H[::2].astype(np.float32),
    "vgather(x_ub, order, mask=m)": X[ORDER],
}


@pytest.mark.parametrize("expression", LANEWISE)
def test_lanes_that_are_off_give_zero(expression):
    expected = LANEWISE[expression]
    check(f"vstore(out_ub, 0, {expression}, on)", np.where(THIRDS, expected, 0))


COUNTS = np.bincount(OCTETS, minlength=256).astype(np.uint16)
REGISTERS = {
    "vload(long_ub, 72)": LONG[72:136],
    "[vload(long_ub, 8, post_update=True) for _ in (0, 1, 2)][2]": LONG[16:80],
    "vload_unalign_init(long_ub, 3) or vload_unalign(long_ub, 3)": LONG[3:67],
    "vload_broadcast(long_ub, 5)": np.full(64, LONG[5]),
    "vload_broadcast(u_ub, width='b8')": np.full(64, (U[0] & 255) * np.uint32(0x01010101)),
    "vload_broadcast(u_ub, 8, mode='datablock')": U[8:16].repeat(8),
    "vload_upsample(long_ub, 8)": LONG[8:40].repeat(2),
    "vload_downsample(long_ub, 8)": LONG[8:136:2],
    "vload_deinterleave(long_ub)[1]": LONG[1:128:2],
    "vload_unpack(h_ub, 16, unpack_mode=UnpackMode.B16_TO_B32)": spread(H[16:80], 2),
    "vload_unpack(b_ub, unpack_mode='unpack4')": OCTETS[:64].astype(np.uint32),
    "vload_strided(long_ub, 8, create_mask('vl8'), block_stride=2, repeat_stride=1)": padded(
        LONG[16:24]
    ),
    "vload_strided(long_ub, 0, on, block_stride=3)": LONG.reshape(32, 8)[:24:3].ravel(),
    "vgather_datablock(long_ub, vmuls(varange(0, uint32), 64, mask=on))": LONG.reshape(32, 8)[
        :16:2
    ].ravel(),
    "vgather_reg(x, u)": X[U % 64],
    "varange(5, int16)": np.arange(5, 133, dtype=np.int16),
    "varange(1.5, float32, order_mode=OrderMode.DECREASED)": np.float32(LANE[::-1] + 1.5),
    "vdups(1, int32, mask=m, mode='merging', merge=i)": np.where(THIRDS, 1, I),
    "vselect(x, z, cond_mask=m)": np.where(THIRDS, X, Z),
    "vmerge(m, x, z)": np.where(THIRDS, X, Z),
    "vinterleave(x, z)[1]": woven(X, Z)[64:],
    "vdeinterleave(x, z)[1]": np.concatenate([X, Z])[1::2],
    "vpack(u, uint16)": padded(U.astype(np.uint16)),
    "vpack(u, uint16, part='highest')": np.roll(padded(U.astype(np.uint16)), 64),
    "vunpack(vreinterpret(b, int8), int16, part='upper')": OCTETS.view("i1")[128:].astype("i2"),
    "vcompress(x, mask=m)": padded(X[THIRDS]),
    "vcompress(x, mask=update_mask(5)[0])": padded(X[:5]),
    "vsqueeze(m, int32)": np.int32(np.cumsum(THIRDS) - THIRDS),
    "vreinterpret(x, uint32)": X.view(np.uint32),
    "vreinterpret_lanes(x, uint8)": X.view(np.uint8),
    "vreinterpret_lanes(b, int32)": OCTETS.view(np.int32),
    "vcast(x, bfloat16, mask=on)": spread(X.astype(ml_dtypes.bfloat16), 2),
    "vcast(x, float16, mask=on, reg_layout=RegLayout.ONE)": spread(X.astype(np.float16), 2, 1),
    "vcast(h, float32, mask=on, reg_layout=RegLayout.ONE)": H[1::2].astype(np.float32),
    "vcast(i, uint8, mask=on, saturate=True)": spread(I.clip(0, 255).astype(np.uint8), 4),
    "vcast(edges, int16, mask=on)": spread(
        np.resize(np.int16([0, 32767, -32768, 4464, -4464, 2, -4, 1]), 64), 2
    ),
    "vcast(edges, float16, mask=on, saturate=True)": spread(
        np.nan_to_num(EDGES).clip(-65504, 65504).astype(np.float16), 2
    ),
    "vreduce_sum(x, mask=m)": padded(tree(np.where(THIRDS, X, 0))),
    "vreduce_sum(h, mask=on)": padded(tree(H)),
    "vreduce_sum_datablock(x, mask=on)": padded(tree(X, 8)),
    "vpair_reduce_sum(x, mask=on)": padded(tree(X, 32)),
    "vreduce_max(x, mask=m)": with_lane(X[::3].max(), 3 * X[::3].argmax()),
    "vreduce_min(x, mask=on)": with_lane(X.min(), X.argmin()),
    "vreduce_max_datablock(i, mask=on)": padded(I.reshape(8, 8).max(1)),
    "vreduce_min_datablock(x, mask=m)": padded(np.where(THIRDS, X, np.inf).reshape(8, 8).min(1)),
    "vhistogram_frequency(b, mask=on, bin=1)": COUNTS[128:],
    "vhistogram_accumulate(vdups(2, uint16), b, mask=on)": COUNTS.cumsum(dtype="u2")[:128] + 2,
}


@pytest.mark.parametrize("expression", REGISTERS)
def test_register(expression):
    check(f"vstore(out_ub, 0, {expression}, on)", REGISTERS[expression])


RELATIONS = {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal}
RELATIONS |= {"gt": np.greater, "ge": np.greater_equal}
MASKS = {
    **{f"v{name}(x, y, mask=m)": holds(X, Y) & THIRDS for name, holds in RELATIONS.items()},
    **{f"v{name}s(halves, 1, mask=on)": holds(HALVES, 1) for name, holds in RELATIONS.items()},
    "create_mask('h')": LANE < 32,
    "create_mask('q')": LANE < 16,
    "create_mask('m4')": LANE % 4 == 0,
    "create_mask('vl8', elem_bits=16)": LANE < 4,
    "update_mask(update_mask(mask_counter(70))[1])[0]": LANE < 6,
    "update_mask(update_mask(9)[1])[0]": LANE < 0,
    "mask_and(m, create_mask('h'), exec_mask=on)": THIRDS & (LANE < 32),
    "mask_or(m, create_mask('q'), exec_mask=create_mask('h'))": (THIRDS | (LANE < 16))
    & (LANE < 32),
    "mask_xor(m, create_mask('h'), exec_mask=on)": THIRDS ^ (LANE < 32),
    "mask_not(m, exec_mask=create_mask('h'))": ~THIRDS & (LANE < 32),
    "vinterleave(m, create_mask('allf'))[0]": woven(THIRDS, LANE < 0)[:64],
    "vaddco(u, v, mask=on)[0]": WIDE_SUM >= 2**32,
    "vsubbo(u, v, mask=on)[0]": U >= V,
    "vmask_load(b_ub, 32)": np.unpackbits(OCTETS[32:64], bitorder="little")[::4],
    "vmask_load(b_ub, dist='upsample')": np.unpackbits(OCTETS[:16], bitorder="little")[::2],
    "vmask_load(b_ub, dist='downsample')": np.unpackbits(OCTETS[:64], bitorder="little")[::8],
}


@pytest.mark.parametrize("expression", MASKS)
def test_mask(expression):
    statement = f"vstore(out_ub, 0, vdups(1, int32, mask={expression}), on)"
    check(statement, MASKS[expression].astype(np.int32))


def stored(count, at, values):
    out = np.full(count, 7, values.dtype)
    out[at] = values
    return out


COMPACT = """
stream = vstore_unalign_begin(out_ub)
for source in (i, j):
    {}(out_ub, 1, vsqueeze_and_storeunalign_init(source, mask=m), stream)
{}(out_ub, 1, stream)
vstorealign_squeeze_status(out_ub, 0)
"""
COMPACTED = stored(64, slice(45), np.int32([176, *I[::3], *J[::3]]))
STORES = {
    "vstore(out_ub, 8, x, m)": stored(80, 8 + LANE[::3], X[::3]),
    "vstore(out_ub, 0, x, update_mask(5)[0])": stored(8, slice(5), X[:5]),
    "vstore(out_ub, 0, x, vlts(halves, -7, mask=on))": stored(8, slice(4), X[:4]),
    "vstore_mask(out_ub, 0, x, m)": stored(64, THIRDS, X[::3]),
    "for w in (x, z): vstore(out_ub, 64, w, on, post_update=True)": np.concatenate([X, Z]),
    "vstore_first(out_ub, 3, x)": stored(8, 3, X[0]),
    "vstore_interleave(out_ub, 0, x, z)": woven(X, Z),
    "vstore_pack(out_ub, 0, vcast(x, float16, mask=m), m, pack_mode='pack_half')": stored(
        64, THIRDS, X[::3].astype(np.float16)
    ),
    "vstore_pack(out_ub, 0, i, on, pack_mode=PackMode.B32_TO_B8)": I.astype(np.int8),
    "vstore_strided(out_ub, 0, x, m, block_stride=2, repeat_stride=1)": stored(
        128, (8 + LANE // 8 * 16 + LANE % 8)[::3], X[::3]
    ),
    "vscatter(out_ub, x, order, mask=m)": stored(64, ORDER[::3], X[::3]),
    "vscatter(out_ub, x, order, mask=on)": stored(64, ORDER, X),
    "vscatter(out_ub, x, varange(3, uint32), mask=update_mask(5)[0])": stored(
        8, slice(3, 8), X[:5]
    ),
    "vmask_store(out_ub, 0, m)": np.packbits(spread(THIRDS, 4), bitorder="little"),
    "vmask_store(out_ub, 0, m, dist='pack')": np.packbits(spread(THIRDS, 2), bitorder="little"),
    "vstore(out_ub, 0, x, on); vmem_bar(); vstore(out_ub, 0, vneg(vload(out_ub), mask=on), on)": -X,
    COMPACT.format("vstore_unalign", "vstore_unalign_post"): COMPACTED,
    COMPACT.format("vsqueeze_and_storeunalign", "vsqueeze_and_storeunalign_finalize"): COMPACTED,
}


@pytest.mark.parametrize("statements", STORES)
def test_store_leaves_the_rest_alone(statements):
    check(statements, STORES[statements])


def test_the_adder_tree_is_neither_the_exact_sum_nor_a_running_one():
    values = np.zeros(64, np.float32)
    values[:6] = 2**24, 1, 1, 1, -(2**24), 0
    assert (tree(values)[0], values.sum(dtype=np.float64), reduce(np.add, values)) == (2, 3, 0)
    out = np.zeros(1, np.float32)
    body = in_registers("vstore_first(out_ub, 0, vreduce_sum(x, mask=on))", out, x=values)
    assert execute(body, out=out, x=values)[0] == 2


def test_registers_and_masks_are_carried_in_names_tuples_and_lists():
    check(
        """
left, pair, sums = 150, (vdups(0, float32), on), [x, x]
for start in range(0, 192, 64):
    tail, left = update_mask(left)
    pair = vadd(pair[0], vabs(vload(long_ub, start), mask=tail), mask=on), tail
    sums[1] = vadd(sums[1], x, mask=on)
vstore(out_ub, 0, vadd(pair[0], sums[1], mask=pair[1]), on)
""",
        np.where(LANE < 22, LONG[:192].reshape(3, 64).sum(0) + (X + X + X + X), 0),
    )


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("vadd(x, i, mask=on)", "must have one dtype"),
        ("vexp(i, mask=on)", "cannot take a register of int32"),
        ("vadd(x, x, mask=x)", "a mask is needed"),
        ("vadd(x, x)", "does not fit it"),
        ("vcast(x, uint8, mask=on)", "cannot take float32 to uint8"),
        ("vcast(h, float32, mask=on, saturate=True)", "with saturation"),
        ("vcast(x, int32, mask=on, reg_layout=RegLayout.ZERO)", "no position"),
        ("vcast(x, cb.dtypes.hifloat8, mask=on)", "hifloat8 is not implemented"),
        ("vadds(i, 0.5, mask=on)", "not a value of int32"),
        ("create_mask('vl5')", "pattern is one of"),
        ("vmem_bar('vv_all')", "mode is one of"),
        ("x_ub[0] = 1.0", "cannot assign to an element"),
        ("mem_copy(x_ub, x_ub)", "outside any vf block"),
        ("cb.reg.vnothing(x)", "cannbotdsl.ops.reg.vnothing is not implemented"),
    ],
)
def test_misuse_is_refused(statement, words):
    inputs = used_inputs(statement)
    (finding,) = findings_of(in_registers(statement, X, **inputs), out=X.copy(), **inputs)
    assert words in finding.message
