"""For each op, source whose last line is an expression, and that expression's value."""

import math

import ml_dtypes
import mpmath
import numpy as np
from intent_source import f32, i32, whole_numbers

NAN, INF = np.nan, np.inf
a, b, w = whole_numbers(3, 4) - 5, whole_numbers(3, 4, seed=1), whole_numbers(4, 5)
cube, v = whole_numbers(2, 3, 4), whole_numbers(4)
small = f32(0.07, 0.3, 0.55, 0.9)
p, q = f32(NAN, 1, -0.0, 0.0, NAN), f32(2, NAN, 0.0, -0.0, NAN)
n, at, cuts = i32(5, -7, 12, 0), i32(2, 0, 3, 1), i32(0, 1, 4)
narrow = np.full((3, 4), 100, np.int8)
io = i32(12, 10, 6, 3)

rng = np.random.default_rng(0)
lhs8, rhs8 = (rng.integers(0x30, 0x48, shape, np.uint8) for shape in ((3, 2, 8), (2, 8, 5)))
lhs_scale, rhs_scale = (rng.integers(125, 130, (size, 2), np.uint8) for size in (3, 5))
pick = rng.integers(0, 2, (3, 2))
blocks = rng.standard_normal((2, 256), np.float32)
weights = rng.integers(0, 60, (2, 144), np.uint8)


def q8_k(values):
    records = []
    for block in values:
        extreme = block.max() if block.max() > -block.min() else block.min()
        inverse = np.float32(-127) / extreme if extreme else extreme
        codes = np.rint(block * inverse).clip(-128, 127).astype(np.int8)
        scale = np.float32(1) / inverse if extreme else np.float32(0)
        sums = codes.reshape(16, 16).sum(axis=1).astype("<i2")
        records.append(list(scale.tobytes() + codes.tobytes() + sums.tobytes()))
    return np.array(records, np.uint8).reshape(-1, 292)


def q4_k_dot(lhs, rhs):
    terms = []
    for left, right in zip(lhs, rhs, strict=True):
        d, dmin = left[:4].view(np.float16).astype(np.float32)
        low, high = left[4:12].reshape(2, 4), np.stack([left[12:16] & 15, left[12:16] >> 4])
        scales, mins = np.hstack([low & 63, high | low >> 6 << 4]).astype(int)
        packed = left[16:].reshape(4, 1, 32)
        nibbles = np.concatenate([packed & 15, packed >> 4], axis=1).reshape(8, 32)
        codes = right[4:260].view(np.int8).astype(int).reshape(8, 32)
        s, t = np.float32(scales @ (nibbles * codes).sum(1)), np.float32(mins @ codes.sum(1))
        terms.append(right[:4].view(np.float32)[0] * (d * s - dmin * t))
    return np.float32(math.fsum(terms))


def _rounded(function):
    with mpmath.workprec(100):
        return f32(*(float(function(mpmath.mpf(float(x)))) for x in small))


def _scaled():
    x, y = (codes.view(ml_dtypes.float8_e4m3fn).astype(float) for codes in (lhs8, rhs8))
    scales = 2.0 ** (lhs_scale - 127.0), 2.0 ** (rhs_scale - 127.0)
    return np.einsum("mgc,mg,gcn,ng->mn", x, scales[0], y, scales[1]).astype(np.float32)


_NAMES = (
    "a b w cube v small p q n at cuts narrow io lhs8 rhs8 lhs_scale rhs_scale pick blocks weights"
)
POOL = {name: globals()[name] for name in _NAMES.split()} | {"records": q8_k(blocks)}
FIXED = 1, 8, 144, 256, 292
HELPERS = """
def times(x, y):
    return x * y
def total(piece):
    return I.reduce.sum(piece, axis=0)
def running(piece, state):
    return I.cumsum(piece, axis=0) + state
"""

_FUNCTIONS = {
    name: getattr(mpmath, name)
    for name in ["asin", "cos", "erf", "erfc", "exp", "log", "log1p", "sin", "sqrt", "tanh"]
} | {
    "exp2": lambda x: 2**x,
    "i0": lambda x: mpmath.besseli(0, x),
    "lgamma": mpmath.loggamma,
    "rsqrt": lambda x: x**-0.5,
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
}
_UPDATES = {
    "add": np.add,
    "and_": np.bitwise_and,
    "exchange": lambda old, new: new,
    "max": np.maximum,
    "min": np.minimum,
    "or_": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_ZERO = "I.cast(0, I.f32)"
_SCALED = "lhs8, lhs_scale, rhs8, rhs_scale, lhs_format=I.e4m3, rhs_format=I.e4m3, acc_dtype=I.f32"
_PLACES = "I.record(first=pick[:, :1], second=pick[:, 1:2] + 2)"
_ONE_OF_TWO = (np.eye(2, dtype=np.float32)[pick] * a[:, :2, None]).reshape(3, 4) @ w
_TWO_OF_FOUR = _ONE_OF_TWO  # the same positions, spelled as a pair
_GROUPS = "groups = I.ragged(I.domain(0, 2), I.domain(0, 4), cuts{})\n"

CASES = [
    *((f"I.{name}(small)", _rounded(function)) for name, function in _FUNCTIONS.items()),
    ("I.abs(a)", abs(a)),
    ("I.floor(a / 2)", np.floor(a / 2)),
    ("I.add(a, v)", a + v),
    ("I.fdiv(a, b)", a / b),
    ("I.maximum(p, q)", f32(NAN, NAN, 0.0, 0.0, NAN)),
    ("I.minimum(p, q)", f32(NAN, NAN, -0.0, -0.0, NAN)),
    ("I.maximum_num(p, q)", f32(2, 1, 0.0, 0.0, NAN)),
    ("I.minimum_num(p, q)", f32(2, 1, -0.0, -0.0, NAN)),
    ("I.select(a > 0, v, 2)", np.where(a > 0, v, 2)),
    ("I.mask(a, v > 4, -I.inf)", np.where(v > 4, a, -INF)),
    ("I.cast(small, I.bf16)", small.astype(ml_dtypes.bfloat16)),
    ("I.cast(a / 2, I.i8)", (a / 2).astype(np.int8)),
    ("I.cast(n, I.u8)", n.astype(np.uint8)),
    ("I.cast(n, I.u32)", n.astype(np.uint32)),
    ("I.bitcast(a, I.u32)", a.view(np.uint32)),
    ("I.random.bits(0, 1)", np.uint32(0xE169C58D)),
    ("I.random.uniform(0, 0, I.f32)", np.float32(0.3990464210510254)),
    ("I.full((2, v.shape[0]), v[1], I.f32)", np.full((2, 4), v[1])),
    ("I.zeros((I.domain(1, 3), 0), I.bool)", np.zeros((2, 0), bool)),
    ("I.record(x=a, y=(v, 2)).y[0]", v),
    ("I.reshape(cube, (4, ..., 2))", cube.reshape(4, -1, 2)),
    ("I.transpose(cube)", cube.T),
    ("I.transpose(cube, (1, -1, 0))", cube.transpose(1, 2, 0)),
    ("I.join(a, v)", np.stack(np.broadcast_arrays(a, v), axis=-1)),
    ("I.cast(I.indices(I.domain(-2, 7, 3)), I.i64)", np.arange(-2, 7, 3)),
    ("I.cast(I.indices(I.domain(1, 9)[2:7][3:]), I.i64)", np.arange(3, 7)),
    ("I.cast(I.end(I.domain(1, 9)[:4]), I.i64)", np.int64(4)),
    (_GROUPS.format("") + "v[I.members(groups[1])]", v[1:]),
    (_GROUPS.format(", at") + "v[I.members(groups[1])]", v[at[1:]]),
    ("for i in I.parallel(I.domain(0, 4)): io[i] = n[3 - i]\nio", n[::-1]),
    ("I.assume_in_bounds(at, a, 1)\na[:, at]", a[:, at]),
    ("I.gather(v, n, at > 9, 1.5)", np.full(4, 1.5, np.float32)),
    ("I.mutable_load(a, (1, at))", a[1, at]),
    ("I.store(io, at, n)\nio", n[np.argsort(at)]),
    ("I.scatter_unique(io, (at,), n)\nio", n[np.argsort(at)]),
    ("I.scatter_reduce(io, at // 2, n, I.add)\nio", i32(5, 27, 6, 3)),
    ("I.scatter_reduce(io, at // 2, n, I.maximum)\nio", i32(12, 12, 6, 3)),
    ("I.scatter_reduce(io, at // 2, n, I.minimum)\nio", i32(-7, 5, 6, 3)),
    ("I.buffer(a.shape, I.f32, v)[...]", np.tile(v, (3, 1))),
    ("I.atomic.load(io, at, 'acquire')", io[at]),
    ("I.atomic.store(io, 1, 9, 'release')\nio", i32(12, 9, 6, 3)),
    *(
        case
        for name, update in _UPDATES.items()
        for call in [f"I.atomic.{name}(io, slice(None), n, order='relaxed')"]
        for case in [
            (f"old = {call}\nI.join(old, io)", np.stack([io, update(io, n)], axis=1)),
            (f"{call}\nio", update(io, n)),
        ]
    ),
    (
        "r = I.atomic.compare_exchange(io, at, 6, n, 'acq_rel')\n"
        "I.join(I.select(r.success, r.old_value, -r.old_value), io)",
        np.stack([i32(6, -12, -3, -10), i32(12, 10, 5, 3)], axis=1),
    ),
    ("I.reduce.sum(cube, axis=(-1, 0))", cube.sum((0, 2))),
    ("I.reduce.sum(narrow, axis=1)", np.full(3, 400, np.int32)),
    ("I.reduce.sum(narrow, axis=1, acc_dtype=I.i8)", narrow.sum(1, np.int8)),
    ("I.reduce.sum(a > 0, axis=(0, 1), acc_dtype=I.u16)", (a > 0).sum(dtype=np.uint16)),
    ("I.reduce.max(a, axis=0)", a.max(0)),
    ("I.reduce.any(a > 2, axis=0)", (a > 2).any(0)),
    ("I.reduce.all(a > -3, axis=1)", (a > -3).all(1)),
    ("I.arg_reduce.max(a, 1)[0]", a.max(1)),
    ("I.cast(I.arg_reduce.max(cube, axis=1)[1], I.i64)", cube.argmax(1)),
    ("I.cumsum(narrow, axis=0)", narrow.cumsum(0, np.int32)),
    ("I.cumsum(v, axis=0, inclusive=False, reverse=True)", v.sum() - v.cumsum()),
    ("I.cummax(a, axis=-1)", np.maximum.accumulate(a, 1)),
    ("I.histogram(n, 6, (n >= 0) & (n < 6), I.u8)", np.uint8([1, 0, 0, 0, 0, 1])),
    ("I.histogram(I.zeros((300,), I.i8), 2, True, I.u8)", np.uint8([44, 0])),
    ("I.reduce(b, 1, 1.0, times, (), I.f64)", b.prod(1, np.float64)),
    ("I.scan(b, 0, 1.0, times, (), True, False)", b.cumprod(0)),
    (f"I.region_fold(v, 0, total, I.add, {_ZERO}, ())", v.sum()),
    (f"I.region_scan(v, 0, total, I.add, {_ZERO}, v[0], I.add, running)[0]", v[0] + v.cumsum()),
    ("I.contract(a, w, ((1, 0),), I.f32, ())", a @ w),
    ("I.matmul(cube, w, acc_dtype=I.f64)", cube @ w.astype(float)),
    (
        "I.matmul(w, cube, acc_dtype=I.f32, transpose_lhs=True, transpose_rhs=True)",
        w.T @ cube.transpose(0, 2, 1),
    ),
    ("I.matvec(cube, v, acc_dtype=I.f32)", cube @ v),
    ("I.matvec(w, a, acc_dtype=I.f32, transpose=True)", a @ w),
    ("I.vecmat(v, w, acc_dtype=I.f32)", v @ w),
    ("I.vecmat(v, cube, acc_dtype=I.f32, transpose=True)", cube @ v),
    ("I.dot(n, at, acc_dtype=I.i64)", np.int64(n @ at)),
    ("I.outer(v, small)", np.outer(v, small)),
    (f"I.scaled_matmul({_SCALED}, group_size=8)", _scaled()),
    (
        f"I.scaled_contract({_SCALED}, lhs_group_size=8, rhs_group_size=8, "
        "reduce=((1, 0), (2, 1)))",
        _scaled(),
    ),
    (
        "I.sparse_contract(a[:, :2], pick, w, I.sparse.one_of_two(1, 4), ((1, 0),), (), I.f32)",
        _ONE_OF_TWO,
    ),
    (
        f"I.sparse_matmul(a[:, :2], {_PLACES}, w, format=I.sparse.two_of_four(1, 4), "
        "acc_dtype=I.f32)",
        _TWO_OF_FOUR,
    ),
    (f"I.sparse_contract_2to4(a[:, :2], {_PLACES}, w, I.f32)", _TWO_OF_FOUR),
    ("I.quantize(blocks, format=I.quant.q8_k)", POOL["records"]),
    (
        "I.quantized_dot(weights, records, lhs_format=I.quant.q4_k, rhs_format=I.quant.q8_k, "
        "acc_dtype=I.f32)",
        q4_k_dot(weights, POOL["records"]),
    ),
]
