"""Dynamic extents, by the names that a user gives them values under."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from truetile.errors import InputError
from truetile.signature import Parameter


def name_extents(parameters: Sequence[Parameter], dims: Mapping[str, int]) -> list[Parameter]:
    """Names each nameless dynamic extent PARAMETER.AXIS, and checks `dims` against the names."""
    named = [_with_names(parameter) for parameter in parameters]
    names = dict.fromkeys(name for parameter in named for name in open_extents(parameter))
    for name, extent in dims.items():
        if name not in names:
            known = ", ".join(names) or "none"
            raise InputError(
                f"{name} is not one of the kernel's dynamic extents, which are: {known}"
            )
        if not isinstance(extent, int) or not 0 <= extent < 2**63:
            raise InputError(f"the extent {name} cannot be {extent!r}")
    return named


def open_extents(parameter: Parameter) -> list[str]:
    return [extent for extent in parameter.shape or () if isinstance(extent, str)]


def settle(parameter: Parameter, extents: Mapping[str, int]) -> Parameter:
    """Puts in the extents that are known."""
    if parameter.shape is None:
        return parameter
    shape = tuple(extents.get(e, e) if isinstance(e, str) else e for e in parameter.shape)
    return replace(parameter, shape=shape)


def _with_names(parameter: Parameter) -> Parameter:
    if parameter.shape is None:
        return parameter
    shape = tuple(
        f"{parameter.name}.{axis}" if extent is None else extent
        for axis, extent in enumerate(parameter.shape)
    )
    return replace(parameter, shape=shape)
