"""Python functions that stand for code that truetile cannot read, such as a C++ kernel."""

from collections.abc import Callable
from typing import TypeAlias

# It is given NumPy arrays, of rank 0 for scalars, and fills its outputs in place.
HostFunction: TypeAlias = Callable[..., object]

EXTERNALS: dict[str, HostFunction] = {}


def register_external(name: str, function: HostFunction) -> None:
    """Has `function` stand for each external kernel of this name."""
    EXTERNALS[name] = function
