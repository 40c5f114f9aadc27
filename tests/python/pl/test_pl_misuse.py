"""Any misuse of an op or of the syntax gives a result, or a KernelError at the user's line."""

import inspect
import random

import numpy as np
import pytest
from pl_source import FILE, define

import truetile
from truetile.frontends.pl.table import OPS

TEMPLATE = """
@pl.jit
def kernel(x: pl.Tensor, ints: pl.Tensor, point: pl.Tensor, n: pl.Scalar[pl.INDEX]):
    array = pl.array.create(2, pl.INT32)
    with pl.at(CORE):
        tile, lane, dot, none = pl.load(x, [0, 0], [4, 32]), x[0], pl.reshape(x[0, :1], []), x[:0]
        part, mask = pl.set_validshape(tile, n, 3), pl.cmp(tile, tile)
        cube = pl.reshape(x, [2, 2, 32])
        {in_core}
    {in_orchestration}
"""
LINES = {"in_core": 8, "in_orchestration": 9}
ARGUMENTS = np.ones((4, 32), np.float32), np.ones((4, 32), np.int32), np.ones((), np.float32), 2

TENSORS = ["x", "ints", "point"]
TILES = ["tile", "lane", "dot", "none", "part", "mask", "cube"]
NUMBERS = ["0", "1", "-1", "2", "n", "-n", "True", "1.5", "1e999", "2**40", "2**63", "10**5000"]
LISTS = [
    *("[]", "[0]", "[0, 0]", "[4, 32]", "[1, 0]", "(n, n)", "[-1, -1]", "[1, 1, 1]", "[1] * 9"),
    *("[2**31, 2**31]", "[2**70, 1]", "[None, 1]", "[[0], 1.5]", "[x, x]"),
]
DTYPES = ["pl.FP32", "pl.INT32", "pl.BOOL", "pl.FP4"]
OTHERS = [
    *("None", "...", "'rint'", "b''", "1j", "array", "pl.add", "np.zeros(3)", "np.float32(2)"),
    *("np.int64(1)", "pl.dynamic('D')", "CORE", "pl.PadValue.max", "pl.tile.MaskPattern.P0101"),
    *("pl.AtomicType.Add", "pl.range(2)", "np.zeros((2, 2))"),
]

# What lets a call get past its first checks, by the name of the parameter.
PLAUSIBLE = {
    **dict.fromkeys(["shape", "offsets", "valid_shape", "drop_dims"], LISTS),
    **dict.fromkeys(["dst_offset", "src_offset", "init_values", "deps"], LISTS),
    **dict.fromkeys(["dtype", "target_type", "out_dtype", "output_dtype"], DTYPES),
    **dict.fromkeys(["axis", "axis1", "axis2", "dim", "value", "start", "block_len"], NUMBERS),
    **dict.fromkeys(["valid_rows", "valid_cols", "cmp_type", "core_num", "bounds"], NUMBERS),
    **dict.fromkeys(["key0", "key1", *(f"counter{i}" for i in range(4))], NUMBERS),
    "level": ["CORE"],
    "mask_pattern": ["pl.tile.MaskPattern.P0101"],
    "pad_value": ["pl.PadValue.max"],
}
CALLS_PER_OP = 8

STATEMENTS = [
    *("{}[{}]", "{}[{}, {}]", "{}[{}:{}]", "x[{}] = {}", "array[{}] = {}", "x[{}:, {}] = {}"),
    *(f"{{}} {operator} {{}}" for operator in ("+", "/", "//", "%", "@", "<", "==", "in", "and")),
    *("-{}", "not {}", "~{}", "{}.shape", "{}({})", "x.bind_dynamic({}, {})", "a, b = {}"),
    *("if {}: pass", "assert {}", "with {}: pass", "for i in {}: pass", "[i for i in {}]"),
    *("for i in pl.unroll({}, {}, {}): pass", "for i in pl.spmd({} % 3): pass", "y: {} = {}"),
    *("pl.add(*{})", "pl.add(**{})", "y: pl.Scalar[{}] = {}", "{} if {} else {}"),
    "for i, (y,) in pl.range(n, init_values=({},)): z = pl.yield_({})",
]
USES_PER_STATEMENT = 10


def try_statement(rng, write):
    """`write` is given the shaped values that the statement can see, and all the values."""
    place = rng.choice(["in_core"] * 3 + ["in_orchestration"])
    shaped = TENSORS + TILES * (place == "in_core")
    statement = write(shaped, shaped + NUMBERS + LISTS + DTYPES + OTHERS)
    source = TEMPLATE.format(**dict.fromkeys(LINES, "pass") | {place: statement})
    try:
        truetile.run(define(source, np=np), *(np.copy(value) for value in ARGUMENTS), threads=1)
    except truetile.KernelError as error:
        places = {(f.location.file, f.location.line) for f in error.findings if f.is_error}
        assert places == {(FILE, LINES[place])}, statement
    except Exception as error:
        raise AssertionError(f"{statement} {place}") from error


def random_call(rng, name, shaped, anything):
    arguments = []
    for parameter in list(inspect.signature(OPS[name]).parameters.values())[1:]:
        pool = PLAUSIBLE.get(parameter.name, shaped) if rng.random() < 0.75 else anything
        if parameter.default is parameter.empty and parameter.kind != parameter.KEYWORD_ONLY:
            arguments.append(rng.choice(pool))
        elif parameter.default is parameter.empty or rng.random() < 0.4:
            arguments.append(f"{parameter.name}={rng.choice(pool)}")
    return f"pl.{name}({', '.join(arguments)})"


def try_op(name, rng):
    try_statement(rng, lambda shaped, anything: random_call(rng, name, shaped, anything))


def try_syntax(pattern, rng):
    def write(shaped, anything):
        return pattern.format(*(f"({rng.choice(anything)})" for _ in range(3)))

    try_statement(rng, write)


pytestmark = pytest.mark.filterwarnings("ignore::truetile.KernelWarning", "ignore::SyntaxWarning")


def test_ops():
    for name in OPS:
        rng = random.Random(name)
        for _ in range(CALLS_PER_OP):
            try_op(name, rng)


def test_syntax():
    for pattern in STATEMENTS:
        rng = random.Random(pattern)
        for _ in range(USES_PER_STATEMENT):
            try_syntax(pattern, rng)
