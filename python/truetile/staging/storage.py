"""Which names may be one piece of storage after control flow joins, and across calls.

A value's `storage` is a set of tokens, and two values may share storage if they share a token.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Hashable, Mapping
from functools import cached_property
from typing import Any

from truetile.staging.frame import Frame
from truetile.staging.language import Storage, Symbolic, storage_of


class Sharing:
    """The storage of the names that are joined at one place."""

    def __init__(self) -> None:
        self._tokens: dict[str, set[Hashable]] = defaultdict(set)
        self._groups: dict[frozenset[str], object] = defaultdict(object)

    def add_path(self, joined: Mapping[str, Any], outside: Container[Hashable]) -> bool:
        """Takes the names' values on one path, and the tokens that other names have. Tells
        whether that adds anything."""
        holders: dict[Hashable, set[str]] = defaultdict(set)
        for name, value in joined.items():
            for token in storage_of(value):
                holders[token].add(name)
        grows = False
        for token, names in holders.items():
            # Only who shares with whom matters, so names that swap their values stay apart.
            shared = token if token in outside else self._groups[frozenset(names)]
            for name in names:
                grows |= shared not in self._tokens[name]
                self._tokens[name].add(shared)
        return grows

    def applied(self, name: str, value: Symbolic) -> Symbolic:
        return value.with_storage(frozenset(self._tokens[name]))


class HeldStorage:
    """That of some of a function's names, and of everything that its callers hold. It is for one
    question after another, with no name bound between them."""

    def __init__(self, frame: Frame, names: Mapping[str, Any], among: Collection[str]) -> None:
        self._frame, self._names, self._among = frame, names, among

    @cached_property
    def _own(self) -> Storage:
        return storage_of(list(map(self._names.get, self._among)))

    def __contains__(self, token: Hashable) -> bool:
        return token in self._own or any(self._frame.holders_in_callers(frozenset([token])))


def lending_names(
    names: Mapping[str, Any], arguments: Mapping[str, Any], among: Collection[str]
) -> dict[str, str]:
    """Maps a caller's names to the parameters whose updates they take on when the call returns.
    A value that is passed twice has no one final state."""
    lenders: dict[str, str] = {}
    for parameter, lent in arguments.items():
        if parameter in among and isinstance(lent, Symbolic) and lent.storage:
            others = [value for other, value in arguments.items() if other != parameter]
            if lent.storage.isdisjoint(storage_of(others)):
                lenders |= {name: parameter for name, value in names.items() if value is lent}
    return lenders
