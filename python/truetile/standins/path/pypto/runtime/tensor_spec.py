"""Descriptions of a test's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch


@dataclass
class TensorSpec:
    name: str
    shape: Sequence[int]
    dtype: "torch.dtype"
    init_value: Any = None  # a number, a tensor, one of torch's factories, or a function of nothing
    is_output: bool = False

    def create_tensor(self) -> "torch.Tensor":
        import torch

        initial, shape = self.init_value, tuple(self.shape)
        if initial is None:
            return torch.zeros(shape, dtype=self.dtype)
        if isinstance(initial, int | float):
            return torch.full(shape, initial, dtype=self.dtype)
        if callable(initial):
            is_factory = initial in (torch.zeros, torch.ones, torch.rand, torch.randn)
            initial = initial(shape, dtype=self.dtype) if is_factory else initial()
        return torch.as_tensor(initial, dtype=self.dtype)


@dataclass
class ScalarSpec:
    name: str
    value: int | float
    ctype: str = "int64"
