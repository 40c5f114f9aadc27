"""Dataclasses that never change, for the values of which staging makes several for each op.

A frozen dataclass takes five times as long to make, so only the type checker holds these still.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

_T = TypeVar("_T")


if TYPE_CHECKING:
    from typing_extensions import dataclass_transform

    @dataclass_transform(frozen_default=True, field_specifiers=(field,))
    def record(cls: type[_T]) -> type[_T]: ...
else:

    def record(cls: type[_T]) -> type[_T]:
        return dataclass(unsafe_hash=True, slots=True)(cls)
