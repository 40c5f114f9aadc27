"""What a kernel takes, and the checks of a call's arguments against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from truetile import dtypes, nibbles
from truetile.arrays import Array, as_array, scalar_array
from truetile.errors import InputError, KernelError
from truetile.findings import Finding, Location


@dataclass(frozen=True)
class Parameter:
    """A dtype or a shape of None is left to the argument, and so is an extent that is None or a
    name."""

    name: str
    is_scalar: bool
    dtype: str | None
    shape: tuple[int | str | None, ...] | None
    direction: str = "in"  # "in", "out" or "inout"
    location: Location | None = None
    leading: tuple[int | str | None, ...] = ()  # the first extents, where the shape is None

    def describe(self) -> str:
        dtype = self.dtype or "any dtype"
        if self.is_scalar or (self.shape is None and not self.leading):
            return dtype
        shape = (*self.leading, "...") if self.shape is None else self.shape
        return f"{dtype}[{', '.join('?' if e is None else str(e) for e in shape)}]"

    def reject(self, message: str) -> KernelError:
        return KernelError([Finding("bad-argument", "error", message, self.location)])


def name_arguments(
    kernel: str, parameters: Sequence[Parameter], args: Sequence[Any], named: Mapping[str, Any]
) -> dict[str, Any]:
    """The given arguments by name, in the order of the parameters."""
    names = [parameter.name for parameter in parameters]
    if len(args) > len(names):
        raise _reject_call(parameters, f"{kernel} takes {len(names)} arguments, not {len(args)}")
    given = dict(zip(names, args, strict=False))
    for name, value in named.items():
        if name not in names or name in given:
            problem = "is given twice" if name in given else "is not one of its parameters"
            raise _reject_call(parameters, f"in this call of {kernel}, {name} {problem}")
        given[name] = value
    return {name: given[name] for name in names if name in given}


def _reject_call(parameters: Sequence[Parameter], message: str) -> KernelError:
    location = parameters[0].location if parameters else None
    return KernelError([Finding("bad-argument", "error", message, location)])


def check_arguments(
    parameters: Sequence[Parameter], given: Mapping[str, Any], extents: dict[str, int] | None = None
) -> dict[str, Array]:
    """The given arguments as arrays of their parameters' types. Adds the named extents that they
    settle to `extents`, if a tensor is missing; otherwise they may differ about those."""
    extents = {} if extents is None else extents
    is_complete = all(parameter.is_scalar or parameter.name in given for parameter in parameters)
    arrays = {}
    for parameter in parameters:
        if parameter.name not in given:
            continue
        try:
            settled = dict(extents) if is_complete else extents
            arrays[parameter.name] = check_argument(parameter, given[parameter.name], settled)
        except InputError as error:
            raise parameter.reject(f"the argument for {parameter.name}: {error}") from None
    return arrays


def check_argument(parameter: Parameter, value: Any, extents: dict[str, int]) -> Array:
    """Raises an InputError, to which the caller adds where the value came from."""
    if parameter.is_scalar:
        assert parameter.dtype
        return scalar_array(value, parameter.dtype)
    array = as_array(value)
    dtype = dtypes.FROM_NUMPY[array.dtype]
    declared = parameter.dtype or dtype
    # torch long had no wide unsigned dtypes, so their data travels in the signed ones.
    if declared in ("u16", "u32", "u64") and dtype == "i" + declared[1:]:
        array = array.view(dtypes.NUMPY[declared])
    shape = parameter.shape
    if shape is None:
        shape = parameter.leading + array.shape[len(parameter.leading) :]
    mismatch = f"it is {dtypes.describe(dtype, array.shape)}, not {parameter.describe()}"
    if array.dtype != dtypes.NUMPY[declared] or len(shape) != array.ndim:
        raise InputError(mismatch)
    for wanted, extent in zip(shape, array.shape, strict=True):
        if isinstance(wanted, int) and wanted != extent:
            raise InputError(mismatch)
        if isinstance(wanted, str) and extents.setdefault(wanted, extent) != extent:
            raise InputError(f"{mismatch} with {wanted} = {extents[wanted]}")
    if parameter.direction != "out":
        nibbles.require_one_a_byte(array)
    return array
