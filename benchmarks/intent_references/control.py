"""Selection, compaction, buffers and loops whose data steers them."""

import torch
from torch.nn import functional as fn

from .harness import F16, F32, Example, case, close, normal, rounded
from .philox import uniform


@case("pointwise.while_loop")
def integer_logarithm(run: Example) -> None:
    x = torch.tensor([-5, 0, 1, 2, 3, 1023, 1024, 2**30, 2**31 - 1])
    close(run("integer_log2_floor", x), x.clamp(min=1).double().log2().floor())


@case("simulation.monte_carlo")
def barrier_option(run: Example) -> None:
    # The file fixes 262144 paths. A near barrier ends most of them early, and keeps this short.
    paths, steps, seed, drift, volatility = run.module.PATHS, 64, 2**40 + 17, 2**-6, 2**-3
    got = run("barrier_option_paths", seed, 1.0, 0.125, 1.05, drift, volatility)
    sample = torch.arange(0, paths, 61)
    up = uniform(seed, sample[:, None] * steps + torch.arange(steps)) >= 0.5
    prices = (drift + torch.where(up, volatility, -volatility)).cumsum(1).exp()
    want = (prices[:, -1] - 0.125).relu() * (prices < 1.05).all(1)
    close(torch.as_tensor(got)[sample], want, 32)  # 64 rounded factors


@case("sampling.top_k")
def top_k(run: Example) -> None:
    x = normal(F32, 3, 37)
    close(run("insertion_top_k", x), x.topk(8))


@case("sampling.nucleus")
def nucleus(run: Example) -> None:
    p = rounded(torch.randn(5, 37).softmax(1).sort(descending=True).values, F32)
    total = p.cumsum(1)
    close(run("sorted_nucleus_cutoff", p, 0.875), [total, (total < 0.875).sum(1) + 1])


@case("reduction.partitioned_argmax")
def argmax(run: Example) -> None:
    for peak in 9.0, torch.nan:
        x = normal(F16, 101)
        x[[45, 47, 90]] = peak  # ties within a part and between parts
        close(run("argmax_finalize", *run("argmax_partials", x, shapes=[(7,), (7,)])), x.argmax())


@case("reduction.two_pass")
def two_stage_maximum(run: Example) -> None:
    x = normal(F32, 3, 25)
    partial = run("partitioned_max_partial", x, shapes=[(3, 11)])
    close(partial, fn.pad(x, (0, 8), value=-torch.inf).view(3, 11, 3).amax(2))
    close(run("partitioned_max_reduce", partial), x.amax(1))


@case("reduction.boolean")
def any_and_all(run: Example) -> None:
    close(run("row_boolean_reduction", torch.zeros(3, 7)), torch.full([3], 3))
    close(run("row_boolean_reduction", torch.zeros(3, 0)), torch.full([3], 2))


@case("compaction.nonzero")
def nonzero(run: Example) -> None:
    x = normal(F32, 5, 19).relu()
    x[1], x[2] = 0, 1
    places = [row.nonzero()[:, 0] for row in x]
    want = torch.stack([fn.pad(row, (0, 19 - len(row)), value=-1) for row in places])
    close(run("compact_nonzero_rows", x), [want, x.count_nonzero(1)])


@case("compaction.unique_consecutive")
def runs(run: Example) -> None:
    x = torch.randint(-1, 2, (5, 19))
    got = run("unique_consecutive_rows", x, torch.zeros(5, 19))
    for index, row in enumerate(x):
        values, inverse, lengths = row.unique_consecutive(return_inverse=True, return_counts=True)
        rest = 0, 19 - len(values)
        want = fn.pad(values, rest), fn.pad(lengths, rest), inverse, torch.tensor(len(values))
        close([output[index] for output in got], want)


@case("vision.max_pool_with_indices")
def max_pool(run: Example) -> None:
    x = torch.randint(-50, 50, (8, 32, 128, 128), dtype=F32)  # many ties
    close(run("max_pool2d_with_indices", x), fn.max_pool2d(x, 3, 2, 1, return_indices=True))
