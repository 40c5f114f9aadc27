"""How the stand-in for `pl` answers for the names of ops."""

from collections.abc import Callable
from functools import cache
from typing import Any

from truetile.errors import InputError
from truetile.frontends.standin import refuse


def op_lookup(module: str) -> Callable[[str], Callable[..., Any]]:
    """A module's __getattr__. Every lower-case name is an op, so that lowering can refuse an
    unknown one at the line that uses it. It is only a name: a kernel's body is read, never run."""

    @cache
    def look_up(name: str) -> Callable[..., Any]:
        if not name[0].islower():
            refuse(module, name)

        def op(*args: Any, **named: Any) -> Any:
            raise InputError(f"{module}.{name} can be used only inside a kernel, if at all")

        op.__module__, op.__name__, op.__qualname__ = module, name, name
        return op

    return look_up
