"""Times Intent kernels against torch, on one thread and with the default checks.

Both sides take the same 4 million elements, and write into memory that already exists where torch
has a way to.
"""

from collections.abc import Callable, Iterator
from functools import partial
from time import process_time
from timeit import timeit

import torch

import truetile

truetile.enable_standins()

import intent  # noqa: E402
import intent.language as I  # noqa: E402

COUNT = 1 << 22
BINS = 1024
CELLS = 1 << 16
ROUNDS = 15


@intent.kernel
def cumsum(x: I.In[I.f32, (COUNT,)], y: I.Out[I.f32, (COUNT,)]):
    y[:] = I.cumsum(x, axis=0)


@intent.kernel
def histogram(x: I.In[I.i32, (COUNT,)], y: I.Out[I.i64, (BINS,)]):
    y[:] = I.histogram(x, BINS, True, I.i64)


@intent.kernel
def scatter_add(at: I.In[I.i64, (COUNT,)], x: I.In[I.f32, (COUNT,)], y: I.InOut[I.f32, (CELLS,)]):
    I.scatter_reduce(y, (at,), x, I.add)


@intent.kernel
def random_bits(seed: I.u64, y: I.Out[I.u32, (COUNT,)]):
    y[:] = I.random.bits(seed, I.indices(I.domain(0, COUNT)))


@intent.fn
def larger_magnitude(a, b):
    return I.maximum(I.abs(a), I.abs(b))


@intent.kernel
def custom_reduce(x: I.In[I.f32, ("M", "N")], y: I.Out[I.f32, ("M",)]):
    y[:] = I.reduce(x, 1, 0.0, larger_magnitude)


def cases() -> Iterator[tuple[str, Callable[[], object], Callable[[], object]]]:
    """Each checks its own result, once."""

    def ours(kernel: intent.KernelDefinition, *arguments: object) -> Callable[[], object]:
        call = partial(truetile.run, truetile.lower(kernel, *arguments), *arguments, threads=1)
        call()
        return call

    x, y = torch.randn(COUNT), torch.empty(COUNT)
    call = ours(cumsum, x, y)
    torch.testing.assert_close(y, x.double().cumsum(0).float())
    yield "cumsum", call, partial(torch.cumsum, x, 0, out=y)

    values, counts = torch.randint(BINS, (COUNT,), dtype=torch.int32), torch.empty(BINS, dtype=int)
    call = ours(histogram, values, counts)
    torch.testing.assert_close(counts, torch.bincount(values))
    yield f"histogram, {BINS} bins", call, partial(torch.bincount, values)

    at, cells = torch.randint(CELLS, (COUNT,)), torch.zeros(CELLS)
    call = ours(scatter_add, at, x, cells)
    torch.testing.assert_close(cells, torch.zeros(CELLS).scatter_add_(0, at, x))
    yield f"scatter-add, {CELLS} cells", call, partial(cells.scatter_add_, 0, at, x)

    bits = torch.empty(COUNT, dtype=torch.int32)
    call = ours(random_bits, 17, bits)
    assert bits[0] == 0x68A7C603  # Philox4x32-10's first word for this seed
    yield "random bits", call, bits.random_

    for outputs in 1024, 1:
        rows, peaks = x.view(outputs, -1), torch.empty(outputs)
        call = ours(custom_reduce, rows, peaks)
        torch.testing.assert_close(peaks, rows.abs().amax(1))
        yield f"custom reduce, to {outputs}", call, lambda rows=rows: rows.abs().amax(1)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print("| Op | truetile (ms) | torch (ms) | truetile / torch |\n|---|--:|--:|--:|")
    for name, *sides in cases():
        rounds = [
            [timeit(side, timer=process_time, number=1) for side in sides] for _ in range(ROUNDS)
        ]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(
            f"| {name} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {ours / theirs:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
