"""pypto.ir"""

from typing import Any

from pypto.ir.compiled_program import CompiledProgram
from pypto.ir.pass_manager import OptimizationStrategy
from truetile.frontends.pl.compiled import Compiled
from truetile.frontends.pl.enums import ParamDirection
from truetile.frontends.pl.host import compile_kernel
from truetile.kernel import Kernel


def compile(program: Kernel, *, distributed_config: Any = None, **options: Any) -> Compiled:
    """The other options guide the real compiler and change no value."""
    return compile_kernel(program, (), {}, distributed_config)
