"""The choice of a device, which changes no exact result."""

from enum import Enum

BackendType = Enum("BackendType", "Ascend910B Ascend950")


def set_backend_type(backend_type: BackendType) -> None:
    """Accepted for any device."""


def reset_for_testing() -> None:
    """There is no choice to forget."""
