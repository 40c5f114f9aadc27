"""Fills in the arguments that were not given."""

from collections.abc import Mapping, Sequence
from typing import Any

from truetile.errors import InputError
from truetile.inputs.extents import name_extents, open_extents, settle
from truetile.inputs.seeded import seeded_input
from truetile.session import new_zeros
from truetile.signature import Parameter, check_arguments


def complete_inputs(
    parameters: Sequence[Parameter], given: Mapping[str, Any], dims: Mapping[str, int], seed: int
) -> dict[str, Any]:
    """An argument for each parameter: the given one, zeros for an Out, or else a seeded one."""
    parameters = name_extents(parameters, dims)
    extents = dict(dims)
    check_arguments(parameters, given, extents)
    arguments = dict(given)
    missing = [settle(p, extents) for p in parameters if p.name not in given]
    _require_types(missing)
    for parameter in missing:
        is_out = parameter.direction == "out"
        arguments[parameter.name] = (
            new_zeros(parameter) if is_out else seeded_input(parameter, seed)
        )
    return arguments


def _require_types(parameters: Sequence[Parameter]) -> None:
    for parameter in parameters:
        if parameter.dtype is None or parameter.shape is None:
            raise InputError(
                f"{parameter.location}: {parameter.name} takes its type from its argument; "
                f"give one, as with --input {parameter.name}=FILE"
            )
    names = dict.fromkeys(name for parameter in parameters for name in open_extents(parameter))
    if names:
        options = " ".join(f"--dim {name}=N" for name in names)
        raise InputError(f"no input settles {', '.join(names)}; give the size, as with {options}")
