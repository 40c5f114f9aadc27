"""Times CANNBot-DSL's register ops on 64 lanes of float32, on one thread and with every check on.

Each op is repeated in a loop, whose own cost is counted in. An argument picks ops by a pattern.
"""

import re
import sys
from collections.abc import Callable
from functools import partial
from time import process_time
from timeit import timeit
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import truetile

truetile.enable_standins()

import cannbotdsl as cb  # noqa: E402
from cannbotdsl import reg  # noqa: E402

LANES = 64
OPS_IN_BODY = 8
ITERATIONS = 10_000
ROUNDS = 20


class Given(NamedTuple):
    y: Any  # other registers
    z: Any
    halves: Any  # of bfloat16
    indices: Any
    full: Any
    tail: Any
    thirds: Any
    ub: Any
    narrow_ub: Any


def binary(op: Callable[..., Any]) -> Callable[[Any, Given], Any]:
    return lambda x, g: op(x, g.y, mask=g.full)


def with_scalar(op: Callable[..., Any]) -> Callable[[Any, Given], Any]:
    return lambda x, g: op(x, 1.0, mask=g.full)


def unary(op: Callable[..., Any]) -> Callable[[Any, Given], Any]:
    return lambda x, g: op(g.y, mask=g.full)


UNPACK, PACK = cb.UnpackMode.B16_TO_B32, cb.PackMode.B32_TO_B16

# Each is given the last result. The interpreter runs an op even if nothing uses what it gives.
OPS: dict[str, Callable[[Any, Given], Any]] = {
    **{n: binary(getattr(reg, n)) for n in ("vadd", "vsub", "vmul", "vdiv", "vmax", "vlt")},
    **{n: with_scalar(getattr(reg, n)) for n in ("vadds", "vmuls", "vmaxs", "vlts")},
    **{n: unary(getattr(reg, n)) for n in ("vabs", "vrelu", "vsqrt", "vexp", "vlog")},
    "vadd, tail mask": lambda x, g: reg.vadd(x, g.y, mask=g.tail),
    "vmadd": lambda x, g: reg.vmadd(x, g.y, g.y, mask=g.full),
    "vexp_sub": lambda x, g: reg.vexp_sub(g.y, g.z, mask=g.full),
    "vselect": lambda x, g: reg.vselect(x, g.y, cond_mask=g.tail),
    "vdup": lambda x, g: reg.vdup(x, mask=g.tail),
    "vdups": lambda x, g: reg.vdups(1.0, x.dtype, mask=g.tail),
    "mask_xor": lambda x, g: reg.mask_xor(g.full, g.tail, exec_mask=g.full),
    "vcast to bfloat16": lambda x, g: reg.vcast(x, g.halves.dtype, mask=g.full),
    "vcast from bfloat16": lambda x, g: reg.vcast(g.halves, x.dtype, mask=g.full),
    "vinterleave": lambda x, g: reg.vinterleave(x, g.y)[0],
    "vdeinterleave": lambda x, g: reg.vdeinterleave(x, g.y)[0],
    "vreduce_sum": lambda x, g: reg.vreduce_sum(x, mask=g.full),
    "vreduce_max": lambda x, g: reg.vreduce_max(x, mask=g.full),
    "vload": lambda x, g: reg.vload(g.ub, 0),
    "vload_broadcast": lambda x, g: reg.vload_broadcast(g.ub, 0),
    "vload_deinterleave": lambda x, g: reg.vload_deinterleave(g.ub, 0)[0],
    "vload_unpack": lambda x, g: reg.vload_unpack(g.narrow_ub, 0, unpack_mode=UNPACK),
    "vstore": lambda x, g: reg.vstore(g.ub, 0, x, g.full),
    "vstore, tail mask": lambda x, g: reg.vstore(g.ub, 0, x, g.tail),
    "vstore_first": lambda x, g: reg.vstore_first(g.ub, 0, x),
    "vstore_pack": lambda x, g: reg.vstore_pack(g.narrow_ub, 0, g.halves, g.full, pack_mode=PACK),
    "vgather": lambda x, g: reg.vgather(g.ub, g.indices, mask=g.full),
    "vscatter": lambda x, g: reg.vscatter(g.ub, x, g.indices, mask=g.full),
    "vgather, tail mask": lambda x, g: reg.vgather(g.ub, g.indices, mask=g.tail),
    "vcompress, tail mask": lambda x, g: reg.vcompress(x, mask=g.tail),
    "vcompress, any mask": lambda x, g: reg.vcompress(x, mask=g.thirds),
}


@cb.kernel
def repeated(values, narrow_values, out, op):
    first, last = (cb.Buffer(cb.MemLoc.UB, out.dtype, cb.make_layout((LANES,))) for _ in range(2))
    ub = cb.Buffer(cb.MemLoc.UB, values.dtype, cb.make_layout((2 * LANES,)))
    narrow_ub = cb.Buffer(cb.MemLoc.UB, narrow_values.dtype, cb.make_layout((2 * LANES,)))
    cb.mem_copy(first, values[:LANES])
    cb.mem_copy(ub, values)
    cb.mem_copy(narrow_ub, narrow_values)
    with cb.vf(mode="simd"):
        full, (tail, _) = reg.full_mask(), reg.update_mask(LANES - 5)
        x = reg.vload(first, 0)
        halves, lanes = reg.vcast(x, narrow_ub.dtype, mask=full), reg.varange(0, cb.dtypes.uint32)
        shuffled = reg.vbitwise_xor(lanes, reg.vdups(37, lanes.dtype), mask=full)
        masks = full, tail, reg.create_mask("m3")
        given = Given(x, reg.vneg(x, mask=full), halves, shuffled, *masks, ub, narrow_ub)
        for _ in range(ITERATIONS):
            for _ in cb.range_constexpr(OPS_IN_BODY):
                x = carried(op(x, given), x)
        reg.vstore(last, 0, x, full)
    cb.mem_copy(out, last)


def carried(result: Any, last: Any) -> Any:
    return result if getattr(result, "dtype", None) == last.dtype else last


@cb.host
def launch(values, narrow_values, out, op):
    repeated[1](values, narrow_values, out, op)


def main() -> None:
    values = np.random.default_rng(0).uniform(0.999, 1.001, 2 * LANES).astype(np.float32)
    arguments = values, values.astype(ml_dtypes.bfloat16), np.empty(LANES, np.float32)
    runs = {
        name: partial(truetile.run, cb.compile(launch, *arguments, op), *arguments, threads=1)
        for name, op in OPS.items()
        if re.search("".join(sys.argv[1:]), name)
    }
    # Each op's rounds are far apart, so that a busy spell of the host spoils only some of them.
    rounds = [
        [timeit(run, timer=process_time, number=1) for run in runs.values()] for _ in range(ROUNDS)
    ]
    for name, *seconds in zip(runs, *rounds, strict=True):
        print(f"{name:20} {min(seconds) / (ITERATIONS * OPS_IN_BODY) * 1e9:6.0f} ns")


if __name__ == "__main__":
    main()
