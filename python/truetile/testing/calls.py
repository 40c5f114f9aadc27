"""A kernel call's golden, made on copies of the caller's tensors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from truetile.arrays import Array
from truetile.errors import InputError
from truetile.goldens.manifest import Manifest
from truetile.goldens.reading import Golden
from truetile.kernel import Kernel
from truetile.program import Program
from truetile.session import Session, current_session
from truetile.signature import check_arguments, name_arguments


@dataclass(frozen=True)
class _Unsaved(Golden):
    """Keeps the program itself, since its text leaves out the Python functions that it calls."""

    lowered: Program = field(repr=False)

    @property
    def program(self) -> Program:
        return self.lowered


@dataclass(frozen=True)
class KernelCall:
    program: Program
    inputs: dict[str, Array]  # every argument's value on entry, in memory of its own

    def golden(self, session: Session) -> Golden:
        written = {name: self.inputs[name].copy() for name in self.program.output_names}
        run = session.run(self.program, self.inputs | written)
        masks = {name: mask for name in run.outputs if (mask := run.unwritten(name)) is not None}
        manifest = Manifest(self.program.name, str(self.program), seed=0)
        return _Unsaved(Path(), manifest, self.inputs, run.outputs, masks, self.program)


def by_name(kernel: Kernel | Program, tensors: Mapping[str, Any], role: str) -> dict[str, Any]:
    if not isinstance(tensors, Mapping):
        raise InputError(f"{role} must be a dict by parameter name, not {type(tensors).__name__}")
    with current_session().reporting():
        return name_arguments(kernel.name, kernel.parameters, (), tensors)


def prepare_call(
    kernel: Kernel | Program, inputs: Mapping[str, Any], samples: Mapping[str, Any] = {}
) -> KernelCall:
    """An Out that is not in `inputs` starts as zeros, of its type in `samples` if it is there."""
    session = current_session()
    program = session.lower(kernel, {**samples, **inputs})
    with session.reporting():
        arrays = check_arguments(program.parameters, inputs)
    copies = {name: array.copy() for name, array in arrays.items()}
    arguments = session.complete(program, copies)
    with session.reporting():
        return KernelCall(program, program.bind(arguments))
