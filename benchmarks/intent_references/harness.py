"""Cases hold their floats in float64, and a call converts each to its parameter's dtype."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

F8, F16, BF16, F32 = torch.float8_e4m3fn, torch.float16, torch.bfloat16, torch.float32
DTYPES = {"f8e4m3fn": F8, "f16": F16, "bf16": BF16, "f32": F32, "u8": torch.uint8} | {
    f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)
}


class Example:
    """One of upstream's files."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module

    def __call__(
        self, name: str, *inputs: Any, shapes: Sequence[Sequence[int]] = (), **constexprs: Any
    ) -> Any:
        """Gives each InOut and Out, in order. `shapes` is for Outs that no input settles."""
        import intent

        artifact = intent.compile(getattr(self.module, name), constexprs=constexprs)
        outs = [p for p in artifact.parameters if p.direction == "out"]
        ins = [p for p in artifact.parameters if p.direction != "out"]
        given = {
            p.name: x if p.is_scalar else _convert(x, DTYPES[p.dtype])
            for p, x in zip(ins, inputs, strict=True)
        }
        if shapes:
            for p, shape in zip(outs, shapes, strict=True):
                given[p.name] = torch.zeros(shape, dtype=DTYPES[p.dtype])
            artifact(**given)
        elif (made := artifact.run(*given.values())) is not None:
            given |= zip([p.name for p in outs], made if len(outs) > 1 else [made], strict=True)
        written = [given[p.name] for p in artifact.parameters if p.direction != "in"]
        return written[0] if len(written) == 1 else written


def _convert(x: Tensor, dtype: torch.dtype) -> Tensor:
    converted = x.detach().to(dtype, copy=True).contiguous()
    fits = torch.allclose(converted.double(), x.double(), 0, 0, equal_nan=True)
    assert fits, f"the case's input does not fit {dtype}"
    return converted


Case = Callable[[Example], None]
CASES: dict[str, list[Case]] = {}


def case(file: str) -> Callable[[Case], Case]:
    def register(function: Case) -> Case:
        CASES.setdefault(file, []).append(function)
        return function

    return register


def rounded(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.detach().to(dtype).double()


def normal(dtype: torch.dtype, *shape: int) -> Tensor:
    return rounded(torch.randn(shape), dtype)


def offsets(lengths: Sequence[int]) -> Tensor:
    return torch.tensor([0, *accumulate(lengths)])


def gradients(output: Tensor, upstream: Tensor, *inputs: Tensor) -> Sequence[Tensor]:
    return torch.autograd.grad(output, inputs, upstream)


def close(got: Any, want: Any, ulps: float = 0, of: torch.dtype = F32) -> None:
    """`got` must be the rounding of a value within `ulps` of `want`; an integer must be equal.

    `of` is the narrowest dtype before that last rounding. Sums cancel, so a ULP is that of the
    element or of the root mean square, whichever is greater.
    """
    if isinstance(got, list):
        for pair in zip(got, want, strict=True):
            close(*pair, ulps, of)
        return
    assert got.shape == want.shape, f"the shape is {got.shape}, not {want.shape}"
    value, want = got.double(), want.detach().double()
    low = high = want
    ulp = torch.ones(())
    if got.is_floating_point():
        size = want.nan_to_num(0, 0, 0).abs()
        ulp = torch.finfo(of).eps * size.clamp(min=size.square().mean().sqrt())
        low, high = rounded(want - ulps * ulp, got.dtype), rounded(want + ulps * ulp, got.dtype)
    wrong = ~((low <= value) & (value <= high) | value.isnan() & want.isnan())
    if wrong.any():
        errors = ((value - want).abs() / ulp).where(wrong, -1)
        worst = errors.argmax()
        raise AssertionError(
            f"{wrong.sum()} of {wrong.numel()} differ; element {worst} is {value.take(worst)}, "
            f"not {want.take(worst)}: {errors.take(worst):.3g} ULP, where {ulps} are allowed"
        )
