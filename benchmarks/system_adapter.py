"""A pytest plugin that takes the place of the conftest and the runner of PyPTO's system tests.

Each case still supplies its own program, inputs, expected values and tolerances.
"""

import sys
from math import prod
from pathlib import Path
from types import ModuleType

import pytest
import system_compiler
import torch

import truetile
from pypto.runtime import RunConfig, RunResult, TensorSpec

# No platform changes a result, so a case runs on the first one that it allows.
PLATFORMS = ("a2a3", "a5", "a2a3sim", "a5sim")
_TOOLCHAIN = (
    "pypto.backend.pto_backend",
    "pypto.pypto_core.passes.l0_tile_chooser",
    "pypto.runtime.benchmark",
    "pypto.runtime.compile_program",
    "pypto.runtime.device_runner",
    "pypto.runtime.ensure_pto_isa_root",
)


class Runner:
    def __init__(self, config: RunConfig, max_gib: float) -> None:
        self.config = config
        self._max_gib = max_gib

    def run(self, case) -> RunResult:
        """Raises on a failure, so that the report can name its cause."""
        specs = case.tensor_specs
        if sum(prod(s.shape) * s.dtype.torch_dtype.itemsize for s in specs) > self._max_gib * 2**30:
            raise MemoryError(f"not run, since its tensors take over {self._max_gib} GiB")
        initial = {
            s.name: TensorSpec(s.name, s.shape, s.dtype.torch_dtype, s.init_value).create_tensor()
            for s in specs
        }
        tensors = {name: tensor.clone() for name, tensor in initial.items()}
        case.compute_expected(tensors)
        expected = {spec.name: tensors[spec.name] for spec in specs if spec.is_output}
        tensors.clear()  # some cases take gigabytes
        tensors.update((name, tensor.clone()) for name, tensor in initial.items())
        scalars = [spec.value for spec in case.scalar_specs]
        truetile.run(case.get_program(), *tensors.values(), *scalars)
        for name, wanted in expected.items():
            _compare(name, tensors[name], wanted, case.config)
        return RunResult(passed=True, test_name=case.get_name())


def _compare(name: str, actual: torch.Tensor, expected: torch.Tensor, config: RunConfig) -> None:
    """As upstream has it, an expected NaN marks an element that may hold anything."""
    agrees = torch.isclose(actual, expected, config.rtol, config.atol) | expected.isnan()
    if not agrees.all():
        first = tuple((~agrees).nonzero()[0].tolist())
        raise AssertionError(
            f"{int((~agrees).sum())} of {agrees.numel()} elements of {name} differ; "
            f"{list(first)} is {actual[first].item()}, not {expected[first].item()}"
        )


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--max-gib", type=float)
    parser.addoption("--compiler", type=Path)
    parser.addoption("--platform", default=PLATFORMS[0])  # some cases read it


class _RealToolchain:
    """Stands for a part of the compiler or the device runtime that a file names as it is imported,
    so that only the cases that use it fail."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> "_RealToolchain":
        if name.startswith("__") or name in ("pytestmark", "_pytestfixturefunction"):
            raise AttributeError(name)
        return _RealToolchain(f"{self._name}.{name}")

    def __call__(self, *args: object, **named: object) -> None:
        raise NotImplementedError(f"it needs the real toolchain's {self._name}")


def pytest_configure(config: pytest.Config) -> None:
    # The harness package imports its runner, which needs the real compiler.
    runner = sys.modules["harness.core.test_runner"] = ModuleType("harness.core.test_runner")
    vars(runner).update(TestRunner=Runner, TestSuite=None, _last_device={})
    for name in _TOOLCHAIN:
        parent, _, attribute = name.rpartition(".")
        sys.modules[name] = _RealToolchain(name)
        setattr(sys.modules[parent], attribute, sys.modules[name])
    if extension := config.getoption("--compiler"):
        system_compiler.serve(config.rootpath, extension)


def _platforms(item: pytest.Item) -> list[str]:
    marker = item.get_closest_marker("platforms")
    own = _parameters(item).get("platform")
    return [p for p in PLATFORMS if (not marker or p in marker.args) and own in (None, p)]


def _parameters(item: pytest.Item) -> dict:
    return item.callspec.params if hasattr(item, "callspec") else {}


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Keeps one of the items that differ only in their platform."""
    variants: dict[str, list[pytest.Item]] = {}
    for item in filter(_platforms, items):
        function, _, label = item.nodeid.partition("[")
        words = [word for word in label.rstrip("]").split("-") if word not in PLATFORMS]
        variants.setdefault(f"{function}{words}", []).append(item)
    items[:] = [
        min(group, key=lambda item: PLATFORMS.index(_platforms(item)[0]))
        for group in variants.values()
    ]


@pytest.fixture(autouse=True)
def _seeded() -> None:
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def device_ids() -> list[int]:
    return [0]


@pytest.fixture(scope="session")
def test_config() -> RunConfig:
    return RunConfig(platform=PLATFORMS[0])


@pytest.fixture(scope="session")
def test_runner(test_config: RunConfig, pytestconfig: pytest.Config) -> Runner:
    return Runner(test_config, pytestconfig.getoption("--max-gib"))
