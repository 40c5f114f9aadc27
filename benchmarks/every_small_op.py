"""Times the ops that compute, in each common dtype, on scalars and on tiles of 16 elements.

Each cell has the nanoseconds of the quickest and of the slowest op and dtype in it.
"""

import argparse
from collections.abc import Iterator
from itertools import product

import numpy as np

import truetile
from truetile.program import Options

COPIES = 40  # of the op in one trip, which then counts for nothing
ROUNDS = 5
DTYPES = {
    "Integers": ["i8", "u8", "i16", "i32", "u32", "i64", "u64", "index"],
    "f8, f16, bf16": ["f8e4m3fn", "f16", "bf16"],
    "f32": ["f32"],
    "f64": ["f64"],
}


def unary(names: str) -> list[str]:
    return [f"{name} %a" for name in names.split()]


def binary(names: str) -> list[str]:
    return [f"{name} %a, %b" for name in names.split()]


TARGETS = ["bool", "i8", "i32", "u32", "index", "f16", "bf16", "f32", "f64"]
ON_ELEMENTS = {
    "Arithmetic, logic, comparison": [
        *binary("add sub mul div div.floor div.trunc max min max.num min.num and or xor shl shr"),
        *unary("neg abs not floor sqrt"),
        "compare %a, %b is=lt",
        "select %is_less, %a, %b",
    ],
    "Remainders": binary("rem.floor rem.trunc"),
    "Casts, checked or not": [
        f"cast %a to={to} {how}" for to, how in product(TARGETS, ["", "round=zero checked=true"])
    ],
    "`fma`": ["fma %a, %b, %a"],
    "`exp`, `log`, `rsqrt`": unary("exp log rsqrt"),
    "Other functions": [
        *unary("exp2 sigmoid expm1 log1p log2 log10 sin cos tan asin acos atan"),
        *unary("sinh cosh tanh asinh atanh"),
        "acosh %b",
    ],
    "`pow`, `atan2`, `hypot`": binary("pow atan2 hypot"),
    "`erf`, `erfc`, `i0`": unary("erf erfc i0"),
    "`lgamma`": unary("lgamma"),
}
ON_TILES = {
    "Sums, extremes and their positions": [
        *(f"reduce %a, 16 by={by} axis=1" for by in ("sum", "max")),
        "arg_reduce %a, 16 by=max axis=1",
    ],
    "Prefix sums, and sums of columns": [
        "scan %a by=sum axis=1",
        "reduce %square, 4 by=sum axis=0",
    ],
    "Moves": [
        "transpose %square order=[1, 0]",
        "concat [%half, %half] axis=1",
        "extract %a, [0, %block], [1, 8] shape=[1, 8]",
        "insert %a, %half, [0, %block], [1, 8]",
        "gather %a, %positions axis=1",
    ],
    "`add` with undefined padding": ["add %padded, %b"],
    "Matmul, 4 x 4 x 4": [f"contract %square, %square, 4 to={to}" for to in ("f32", "i32")],
    "Products": ["reduce %a, 16 by=product axis=1"],
}
OTHER_TILES = """
    %square = reshape %a shape=[4, 4]
    %half = extract %a, [0, 0], [1, 8] shape=[1, 8]
    %padded = extract %a, [0, 0], [1, 8] shape=[1, 16]
    %positions = iota dtype=i32 shape=[1, 16] axis=1
"""


def program(op: str, dtype: str, on_tiles: bool) -> truetile.Program | None:
    """None if the op does not take the dtype."""

    def source(body: str) -> str:
        load = "load %in, [@, 0], [1, 16] shape=[1, 16]" if on_tiles else "load.scalar %in, [@, 0]"
        return f"""kir 1
            kernel @steps(%in: in f32[2, 16], %trips: in index[1]) {{
              launch 1 {{ (%block: index)
                %first = {load.replace("@", "0")}
                %second = {load.replace("@", "1")}
                %a = cast %first to={dtype}
                %b = cast %second to={dtype}
                %is_less = compare %a, %b is=lt
                {OTHER_TILES if on_tiles else ""}
                %count = load.scalar %trips, [0]
                for 0, %count, 1 {{ (%i: index)
                  {body}
                }}
              }}
            }}"""

    try:
        return truetile.Program.parse(source("\n".join(f"%y{i} = {op}" for i in range(COPIES))))
    except truetile.InputError as error:
        if " requires that " not in str(error):
            raise
        return None


def measure(op: str, dtype: str, on_tiles: bool) -> float | None:
    kernel = program(op, dtype, on_tiles)
    if kernel is None:
        return None
    pair = (7, 3) if dtype in DTYPES["Integers"] else (0.7, 1.3)
    rows = np.repeat(np.float32(pair)[:, None], 16, axis=1)

    def seconds(trips: int) -> float:
        arguments = kernel.bind({"in": rows, "trips": np.array([trips])})
        return kernel.execute(arguments, Options(threads=1)).seconds

    trips = 1
    while seconds(trips) < 0.004:
        trips *= 2
    best, idle = (min(seconds(count) for _ in range(ROUNDS)) for count in (trips, 0))
    return (best - idle) / (trips * COPIES) * 1e9


def cells(ops: list[str], on_tiles: bool, shows_each: bool) -> Iterator[str]:
    for dtypes in DTYPES.values():
        cases = list(product(ops, dtypes))
        # A second pass, so that a busy spell of the host cannot make one op the slowest.
        passes = [[measure(*case, on_tiles) for case in cases] for _ in range(2)]
        times = {case: min(pair) for case, *pair in zip(cases, *passes, strict=True) if pair[0]}
        for (op, dtype), time in times.items() if shows_each else ():
            print(f"  {op}, of {dtype}: {time:.1f}")
        ends = [f"{end(times.values()):,.0f}" for end in (min, max) if times]
        yield " to ".join(dict.fromkeys(ends))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", action="store_true", help="print each op and dtype too")
    shows_each = parser.parse_args().each
    for title, kinds in ("On scalars", ON_ELEMENTS), ("On tiles", ON_ELEMENTS | ON_TILES):
        print(f"\n| {title} (ns) | {' | '.join(DTYPES)} |\n|---|{'--:|' * len(DTYPES)}")
        for kind, ops in kinds.items():
            row = " | ".join(cells(ops, title == "On tiles", shows_each))
            print(f"| {kind} | {row} |", flush=True)


if __name__ == "__main__":
    main()
