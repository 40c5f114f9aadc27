"""How the stand-ins refuse the names that they do not define."""

from typing import TYPE_CHECKING, NoReturn

from truetile.errors import NotOffered


def refuse(owner: str, name: str) -> NoReturn:
    raise NotOffered(f"truetile's stand-in for {owner} has no {name}")


class StandIn:
    """Refuses by name whatever else upstream's object has."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            refuse("a kernel or a compiled program", name)
