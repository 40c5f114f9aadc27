"""Times single ops against torch, on the same threads and with the default checks.

Each case is one kernel whose blocks each load their own operands, apply the op and store the
result. torch computes on each block's operands in turn, which it gets in f32 unless they are f64.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from timeit import repeat

import torch

import truetile

DTYPES = {torch.float32: "f32", torch.bfloat16: "bf16", torch.int8: "i8", torch.int32: "i32"}
DTYPES[torch.float64] = "f64"


@dataclass
class Case:
    name: str
    body: str  # IR from %a and %b to %c
    inputs: list[torch.Tensor]  # the first axis is the block
    in_torch: Callable[..., torch.Tensor]
    result_dtype: torch.dtype = torch.float32
    flops: int = 0  # in f64, for one block


def program(case: Case, result: torch.Tensor) -> truetile.Program:
    def declare(name: str, direction: str, tensor: torch.Tensor) -> str:
        return f"%{name}s: {direction} {DTYPES[tensor.dtype]}{list(tensor.shape)}"

    named = list(zip("ab", case.inputs, strict=False))
    parameters = [*(declare(name, "in", t) for name, t in named), declare("c", "out", result)]
    lines = [f"kernel @case({', '.join(parameters)}) {{", f"launch {len(result)} {{ (%i: index)"]
    for name, tensor in named:
        box = [1, *tensor.shape[1:]]
        lines.append(f"%{name}3 = load %{name}s, [%i, 0, 0], {box} shape={box}")
        lines.append(f"%{name} = reshape %{name}3 shape={box[1:]}")
    box = [1, *result.shape[1:]]
    lines += [case.body, f"%c3 = reshape %c shape={box}", f"store %cs, %c3, [%i, 0, 0], {box}"]
    return truetile.Program.parse("\n".join(["kir 1", *lines, "}", "}"]))


def matmuls(blocks: int) -> Iterator[Case]:
    n, k = 256, 512
    for dtype, to in ((torch.bfloat16, torch.float32), (torch.int8, torch.int32)):
        scale = 40 if dtype == torch.int8 else 1
        for m in (16, 128):
            a, b = ((torch.randn(blocks, *s) * scale).to(dtype) for s in ((m, k), (k, n)))
            name, rest = f"{DTYPES[dtype]} matmul {m}x{n}x{k}", f"{k} to={DTYPES[to]}"
            flops = 2 * m * n * k * dtype.is_floating_point
            yield Case(name, f"%c = contract %a, %b, {rest}", [a, b], torch.mm, to, flops)
            yield Case(
                f"{name}, b transposed",
                f"%t = transpose %b order=[1, 0]\n%c = contract %a, %t, {rest}",
                [a, b.mT.contiguous()],
                lambda a, b: a @ b.T,
                to,
                flops,
            )


def vector_ops(blocks: int) -> Iterator[Case]:
    x, y = (torch.rand(blocks, 64, 1024) + 0.01 for _ in range(2))
    yield Case("add", "%c = add %a, %b", [x, y], torch.add)
    for name in ("exp", "log", "rsqrt"):
        yield Case(name, f"%c = {name} %a", [x], getattr(torch, name))
    yield Case("cast to bf16", "%c = cast %a to=bf16", [x], torch.Tensor.bfloat16, torch.bfloat16)
    yield Case("row sum", "%c = reduce %a, 1024 by=sum axis=1", [x], lambda a: a.sum(1, True))
    yield Case("row max", "%c = reduce %a, 1024 by=max axis=1", [x], lambda a: a.amax(1, True))
    yield Case("prefix sum", "%c = scan %a by=sum axis=1", [x], lambda a: a.cumsum(1))


def double_ops(blocks: int) -> Iterator[Case]:
    f64 = torch.float64
    x = torch.rand(blocks, 64, 1024, dtype=f64) + 0.01
    for name in ("exp", "log", "rsqrt"):
        yield Case(f"f64 {name}", f"%c = {name} %a", [x], getattr(torch, name), f64)
    row_sum = "%c = reduce %a, 1024 by=sum axis=1"
    yield Case("f64 row sum", row_sum, [x], lambda a: a.sum(1, True), f64)
    a, b = (torch.randn(blocks, *shape, dtype=f64) for shape in ((16, 512), (512, 256)))
    yield Case("f64 matmul 16x256x512", "%c = contract %a, %b, 512 to=f64", [a, b], torch.mm, f64)


def measure(case: Case, threads: int) -> tuple[float, float]:
    """The best seconds for one block: ours, and torch's."""
    inputs = [tensor.to(torch.promote_types(tensor.dtype, torch.float32)) for tensor in case.inputs]
    blocks = list(zip(*inputs, strict=True))
    expected = torch.stack([case.in_torch(*block) for block in blocks])
    result = torch.zeros(expected.shape, dtype=case.result_dtype)
    kernel = program(case, result)

    def ours() -> None:
        truetile.run(kernel, *case.inputs, result, threads=threads)

    def theirs() -> None:
        for block in blocks:
            case.in_torch(*block)

    rounds = [[min(repeat(side, number=1, repeat=5)) for side in (ours, theirs)] for _ in range(5)]
    torch.testing.assert_close(result.double(), expected.double(), rtol=1e-4, atol=1e-3)
    our_times, their_times = zip(*rounds, strict=True)
    return min(our_times) / len(blocks), min(their_times) / len(blocks)


def peak_flops() -> float:
    """What one core can do in f64, by a program that is compiled for it."""
    source = Path(__file__).with_name("fma_peak.c")
    with tempfile.TemporaryDirectory() as folder:
        flags, built = ["-O2", "-march=native", "-ffp-contract=fast"], Path(folder, "peak")
        subprocess.run(["cc", *flags, source, "-o", built], check=True)
        return float(subprocess.run(built, check=True, capture_output=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--blocks", type=int, default=32)
    parser.add_argument("--only", default="", help="the cases whose names hold this text")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    peak = peak_flops()
    print(f"One core's f64 peak is {peak / 1e9:.1f} GFLOP/s.\n")
    print("| Op | truetile (us) | torch (us) | truetile / torch | Of the peak |")
    print("|---|--:|--:|--:|--:|")
    for case in chain(*(cases(options.blocks) for cases in (matmuls, vector_ops, double_ops))):
        if options.only in case.name:
            ours, theirs = measure(case, options.threads)
            share = f"{case.flops / ours / peak / options.threads:.0%}" if case.flops else ""
            cells = f"{ours * 1e6:.0f} | {theirs * 1e6:.0f} | {ours / theirs:.2f} | {share}"
            print(f"| {case.name} | {cells} |")


if __name__ == "__main__":
    main()
