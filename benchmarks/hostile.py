"""Times matmuls and sums on inputs that defeat their quick paths, against ordinary ones."""

from collections.abc import Callable
from itertools import product
from timeit import repeat

import torch
from ops import DTYPES, Case, program

import truetile

BLOCKS = 8
Spoil = Callable[[torch.Tensor, torch.Tensor], object]  # changes the rows, and a matmul's weight


def result_dtype(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32)


def ties(x: torch.Tensor, w: torch.Tensor) -> None:
    """Every result is halfway between two floats."""
    w.fill_(1)
    x[..., 2::2] = -x[..., 3::2].copy_(x[..., 3::2].sign())
    x[..., 0], x[..., 1] = 1, torch.finfo(result_dtype(x.dtype)).eps / 2


def cancelling(x: torch.Tensor, w: torch.Tensor) -> None:
    w[:, 1] = w[:, 0]
    x[..., 0], x[..., 1] = 1e30, -1e30


def every_exponent(x: torch.Tensor, w: torch.Tensor) -> None:
    """Terms of all sizes that cancel in pairs, so that every bit of each is needed."""
    for factor, axis in (x, -1), (w, -2):
        factor *= 2.0 ** torch.randint(-120, 120, factor.shape)
        first, second = factor.chunk(2, axis)
        second.copy_(first if factor is w else -first)


SPOILS: dict[str, Spoil] = {
    "ties": ties,
    "a NaN": lambda x, w: x[..., 7].fill_(torch.nan),
    "a huge outlier": lambda x, w: x[..., 7].fill_(1e30),
    "a tiny outlier": lambda x, w: x[..., 7].fill_(1e-30),
    "two outliers that cancel": cancelling,
    "every exponent, cancelling": every_exponent,
}


def seconds(dtype: torch.dtype, is_matmul: bool, spoil: Spoil) -> float:
    x, w = torch.randn(BLOCKS, 128, 512, dtype=dtype), torch.randn(BLOCKS, 512, 256, dtype=dtype)
    spoil(x, w)
    to = result_dtype(dtype)
    body = f"contract %a, %b, 512 to={DTYPES[to]}" if is_matmul else "reduce %a, 512 by=sum axis=1"
    inputs = [x, w][: 1 + is_matmul]
    result = torch.zeros(BLOCKS, 128, 256 if is_matmul else 1, dtype=to)
    kernel = program(Case("", f"%c = {body}", inputs, torch.clone), result)
    return min(repeat(lambda: truetile.run(kernel, *inputs, result, threads=1), number=1, repeat=3))


def main() -> None:
    torch.manual_seed(0)
    ops = [(torch.bfloat16, True), *product((torch.float32, torch.float64), (True, False))]
    usual = [seconds(*op, lambda x, w: None) for op in ops]
    titles = [f"{DTYPES[dtype]} {'matmul' if is_matmul else 'sum'}" for dtype, is_matmul in ops]
    print(f"| In each row | {' | '.join(titles)} |\n|---|{'--:|' * len(ops)}")
    for name, spoil in SPOILS.items():
        ratios = [seconds(*op, spoil) / plain for op, plain in zip(ops, usual, strict=True)]
        print(f"| {name} | {' | '.join(f'{ratio:.1f}' for ratio in ratios)} |", flush=True)


if __name__ == "__main__":
    main()
