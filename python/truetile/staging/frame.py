"""The state of one function that is being staged."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from truetile.findings import Location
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
    locations: dict[ast.AST, int] = field(default_factory=dict)

    def location(self) -> Location:
        caller = self.caller.location() if self.caller else None
        return Location(*self.source.span(self.node), caller)
