"""A kernel as its own golden function, for pypto-lib's harness."""

from collections.abc import Callable, Mapping
from typing import Any

from truetile.errors import InputError
from truetile.installed.kernels import as_kernel, on_ranks
from truetile.session import current_session


def golden_fn(kernel: object, *, ranks: int | None = None) -> Callable[[Mapping[str, Any]], None]:
    """A function that takes every argument in a dict, and fills the outputs there in place.

    `ranks` is for host code. The function raises KernelError if there is an error finding.
    """
    ours = on_ranks(as_kernel(kernel), ranks)

    def fill(values: Mapping[str, Any]) -> None:
        session = current_session()
        with session.reporting():
            names = [parameter.name for parameter in ours.parameters]
        given = _by_parameter(ours.name, names, values)
        session.run(session.lower(ours, given), given)

    return fill


def _by_parameter(kernel: str, names: list[str], values: Mapping[str, Any]) -> dict[str, Any]:
    """The harness gives the device its values in order, so their names need not be the kernel's."""
    if set(values) == set(names):
        return {name: values[name] for name in names}
    in_place = (key == name or key not in names for key, name in zip(values, names, strict=True))
    if len(values) != len(names) or not all(in_place):
        raise InputError(
            f"{kernel} takes {', '.join(names)}, and the values, which are {', '.join(values)}, "
            "match those neither by name nor by position"
        )
    return dict(zip(names, values.values(), strict=True))
