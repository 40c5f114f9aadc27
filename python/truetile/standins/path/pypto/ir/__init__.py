"""pypto.ir"""

from functools import partial
from types import SimpleNamespace
from typing import Any

from pypto.ir.compiled_program import CompiledProgram
from pypto.ir.pass_manager import OptimizationStrategy
from truetile.frontends.pl.compiled import Compiled
from truetile.frontends.pl.enums import FunctionType, ParamDirection
from truetile.frontends.pl.host import JITFunction, ProgramKernel, compile_kernel
from truetile.frontends.standin import refuse
from truetile.kernel import Kernel

Function, Program = JITFunction, ProgramKernel


def compile(program: Kernel, output_dir: str | None = None, **options: Any) -> Compiled:
    """But for distributed_config, the options guide the real compiler and change no value."""
    return compile_kernel(program, (), {}, SimpleNamespace(save_kernels_dir=output_dir, **options))


__getattr__ = partial(refuse, __name__)
