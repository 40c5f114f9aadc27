"""pypto.ir"""

from enum import Enum
from typing import Any

from pypto.ir.pass_manager import OptimizationStrategy
from truetile.frontends.pl.host import Compiled, compile_kernel
from truetile.kernel import Kernel

ParamDirection = Enum("ParamDirection", "In Out InOut")


def compile(program: Kernel, **options: Any) -> Compiled:
    """The options guide the real compiler and change no value."""
    return compile_kernel(program)
