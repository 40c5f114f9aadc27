"""A kernel that host code has compiled, and now calls."""

import ast
import atexit
import tempfile
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

from truetile.errors import InputError, naming
from truetile.externals import HostFunction
from truetile.findings import Finding
from truetile.frontends.standin import StandIn
from truetile.kernel import Kernel
from truetile.program import Program
from truetile.session import current_session
from truetile.signature import Parameter, check_argument, name_arguments


class Compiled(StandIn):
    """A lowered kernel. Upstream's runtime is given only `output_dir`, so that leads back here."""

    _by_folder: dict[Path, "Compiled"] = {}  # noqa: RUF012

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.host_functions: dict[str, HostFunction] = {}  # these replace the kernel's own
        self._folder: Path | None = None
        self._programs: dict[Hashable, Program] = {}

    @staticmethod
    def from_dir(folder: str | Path, **settings: Any) -> "Compiled":
        """The settings choose a device, which changes no value."""
        compiled = Compiled._by_folder.get(Path(folder).resolve())
        if compiled is None:
            raise InputError(
                f"{folder} was not compiled in this process, so truetile cannot run it"
            )
        return compiled

    @property
    def output_dir(self) -> Path:
        """Scripts save their data here, so it is made under build_output, as upstream's is."""
        if self._folder is None:
            made = tempfile.mkdtemp(prefix=f"{self._kernel.name}_", dir=_build_output())
            atexit.register(_remove_if_empty, Path(made))
            return self.place_in(made)
        return self._folder

    def place_in(self, folder: str | Path) -> Path:
        self._folder = Path(folder).absolute()
        with naming(folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        Compiled._by_folder[self._folder.resolve()] = self
        return self._folder

    def __fspath__(self) -> str:
        return str(self.output_dir)

    __str__ = __fspath__

    @property
    def program(self) -> "Compiled":
        return self

    @property
    def functions(self) -> Mapping[str, Any]:
        """The source's functions that have been lowered. Upstream also makes one of each task."""
        programs = self._programs.values() or [self._program_for({})]
        return {name: f for program in programs for name, f in program.functions.items()}

    @property
    def has_return(self) -> bool:
        entry, *_ = self.functions.values()
        return any(isinstance(n, ast.Return) and n.value for n in ast.walk(entry.source.node))

    @property
    def param_names(self) -> list[str]:
        return [parameter.name for parameter in _parameters(self._kernel)]

    @property
    def output_indices(self) -> list[int]:
        return [i for i, p in enumerate(_parameters(self._kernel)) if p.direction == "out"]

    def lower_early(self, args: Sequence[Any], named: Mapping[str, Any]) -> None:
        """Lowers now if the types are known, so that a fault shows here and not at the call."""
        parameters = _parameters(self._kernel)
        given = _named(self._kernel, parameters, args, named)
        for parameter in parameters:
            if parameter.name in given and (misfit := _misfit(parameter, given[parameter.name])):
                current_session().report([misfit])
                del given[parameter.name]
        if all(p.shape is not None or p.name in given for p in parameters):
            self._program_for(given)

    def for_worker(
        self, callbacks: Mapping[str, Callable[..., Any]], retains_windows: bool
    ) -> "Compiled":
        """What a worker with these settings calls. They concern only host code."""
        return self

    def _program_for(self, given: Mapping[str, Any]) -> Program:
        tensors = {
            p.name: given[p.name]
            for p in self._kernel.parameters
            if p.name in given and not p.is_scalar
        }
        key = tensor_types(tensors)
        if key not in self._programs:
            self._programs[key] = current_session().lower(self._kernel, tensors)
            # A later call with the inputs alone makes outputs of these types.
            outputs = {p.name for p in self._kernel.parameters if p.direction == "out"}
            inputs = {name: tensor for name, tensor in tensors.items() if name not in outputs}
            self._programs.setdefault(tensor_types(inputs), self._programs[key])
        return self._programs[key]

    def __call__(self, *args: Any, config: Any = None, **named: Any) -> Any:
        """Runs in place. Given only the inputs, it makes the outputs and returns them."""
        session, parameters = current_session(), _parameters(self._kernel)
        args = tuple(getattr(arg, "tensor", arg) for arg in args)  # that of a DeviceTensor
        inputs = [p for p in parameters if p.direction != "out"]
        makes_outputs = not named and len(args) == len(inputs) < len(parameters)
        given = _named(self._kernel, inputs if makes_outputs else parameters, args, named)
        program = copy(self._program_for(given))
        program.host_functions = program.host_functions | self.host_functions
        arguments = session.complete(program, given) if makes_outputs else given
        session.run(program, arguments)
        made = tuple(value for name, value in arguments.items() if name not in given)
        return made[0] if len(made) == 1 else made or None


def _misfit(parameter: Parameter, sample: Any) -> Finding | None:
    """A sample for `compile` only settles what the annotation leaves open, so one of another type
    does no harm until it is passed to a call."""
    if not parameter.shape or not all(isinstance(extent, int) for extent in parameter.shape):
        return None
    try:
        check_argument(parameter, sample, {})
    except InputError as error:
        message = f"the sample for {parameter.name} is ignored: {error}"
        advice = "upstream compiles for the sample; pass the samples in the parameters' order"
        return Finding("bad-argument", "warning", message, parameter.location, help=advice)
    return None


def tensor_types(given: Mapping[str, Any]) -> Hashable:
    return tuple(
        (name, str(getattr(value, "dtype", type(value))), tuple(getattr(value, "shape", ())))
        for name, value in given.items()
    )


def _build_output() -> Path:
    folder = Path("build_output").absolute()
    folder.mkdir(exist_ok=True)
    return folder


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
        folder.parent.rmdir()


def _parameters(kernel: Kernel) -> Sequence[Parameter]:
    if not isinstance(kernel, Kernel):
        raise InputError(f"a kernel is needed, not {type(kernel).__name__}")
    with current_session().reporting():
        return kernel.parameters


def _named(
    kernel: Kernel, parameters: Sequence[Parameter], args: Sequence[Any], named: Mapping[str, Any]
) -> dict[str, Any]:
    with current_session().reporting():
        return name_arguments(kernel.name, parameters, args, named)
