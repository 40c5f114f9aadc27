"""What host callbacks use."""

from typing import Any


def _tensor_from_continuous(argument: Any) -> Any:
    """A callback's arguments are torch tensors already."""
    return argument
