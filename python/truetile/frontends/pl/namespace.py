"""How the stand-ins answer for the names that they do not define."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn

from truetile.errors import InputError, NotOffered


def refuse(owner: str, name: str) -> NoReturn:
    raise NotOffered(f"truetile's stand-in for {owner} has no {name}")


class StandIn:
    """Refuses by name whatever else upstream's object has."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            refuse("a kernel or a compiled program", name)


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
