"""The state of one function that is being staged."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from truetile.findings import Location
from truetile.staging.language import Storage, storage_of
from truetile.staging.source import FunctionSource


@dataclass
class Frame:
    source: FunctionSource
    outer: Mapping[str, Any]
    names: dict[str, Any]
    node: ast.expr | ast.stmt  # the one being worked on
    caller: "Frame | None"
    call_location: int  # in the IR
    region: int  # the only one from which it may return
    dropped: ast.expr | None = None  # of the latest statement that is only an expression

    @cached_property
    def callers_storage(self) -> Storage:
        """At least what their names hold, since those can only lose storage while it is staged."""
        if self.caller is None:
            return frozenset()
        return self.caller.callers_storage | storage_of(self.caller.names)

    def holders(self, storage: Storage) -> Iterator[tuple["Frame", str]]:
        """The names that may share that storage, in this function and in its callers."""
        for name, value in self.names.items():
            if not storage.isdisjoint(storage_of(value)):
                yield self, name
        yield from self.holders_in_callers(storage)

    def holders_in_callers(self, storage: Storage) -> Iterator[tuple["Frame", str]]:
        if self.caller and not storage.isdisjoint(self.callers_storage):
            yield from self.caller.holders(storage)

    def location(self) -> Location:
        caller = self.caller.location() if self.caller else None
        return Location(*self.source.span(self.node), caller)
