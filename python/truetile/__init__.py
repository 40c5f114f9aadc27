"""The reference interpreter for NPU tile kernels."""

from truetile._core import simd_targets
from truetile.api import lower, run
from truetile.errors import InputError, InternalError, KernelError, KernelWarning, TruetileError
from truetile.findings import Finding
from truetile.kernel import Kernel
from truetile.program import Program, Run
from truetile.standins import enable_standins

__all__ = [
    "Finding",
    "InputError",
    "InternalError",
    "Kernel",
    "KernelError",
    "KernelWarning",
    "Program",
    "Run",
    "TruetileError",
    "enable_standins",
    "lower",
    "run",
    "simd_targets",
]
