"""Runs compiled programs. Settings concern a device or the real compiler, so any is accepted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from pypto.backend import BackendType
from pypto.ir.pass_manager import OptimizationStrategy
from truetile.frontends.pl.compiled import Compiled
from truetile.frontends.pl.host import compile_kernel
from truetile.kernel import Kernel


@dataclass(init=False)
class RunConfig(SimpleNamespace):
    platform: str = "a2a3sim"
    device_id: int = 0
    rtol: float = 1e-5
    atol: float = 1e-5
    codegen_only: bool = False
    save_kernels: bool = False
    save_kernels_dir: str | None = None
    dump_passes: bool = False
    strategy: OptimizationStrategy = OptimizationStrategy.Default
    backend_type: BackendType = BackendType.Ascend910B
    distributed_config: Any = None
    enable_chip_swimlane: int = 0
    enable_dump_args: int = 0
    enable_pmu: int = 0
    enable_dep_gen: bool = False
    enable_scope_stats: bool = False
    compile_profiling: bool = False
    diagnostic_phase: Any = None
    disabled_diagnostics: Any = None
    golden_data_dir: str | None = None
    aicpu_thread_num: int | None = None
    ring_task_window: Any = None
    ring_heap: Any = None
    ring_dep_pool: Any = None
    analyze_auto_scopes_for_deps: bool = False
    memory_planner: Any = None
    dump_ptoas_passes: bool = False

    def any_dfx_enabled(self) -> bool:
        """Whether one of a device's profilers is asked for."""
        return any(value for name, value in vars(self).items() if name.startswith("enable_"))


@dataclass
class RunResult:
    passed: bool
    test_name: str | None = None
    error: str | None = None
    execution_time: float | None = None


class _DfxOpts(SimpleNamespace):
    """Switches for a device's profilers."""


def execute_compiled(work_dir: str | Path, args: Sequence[Any], **settings: Any) -> None:
    Compiled.from_dir(work_dir)(*args)


def run(program: Kernel, *args: Any, config: RunConfig | None = None) -> Compiled:
    compiled = compile_kernel(program, (), {}, config)
    if args:
        compiled(*args)
    return compiled


def benchmark(*args: Any, **settings: Any) -> NoReturn:
    """Upstream raises the same type where it has no timings, and scripts go on without them."""
    raise RuntimeError("pypto.runtime.benchmark times a device, and truetile has none")
