"""A Python function's syntax tree, with its true positions, and the names that it can see."""

import ast
import builtins
import linecache
from collections import ChainMap
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any

from truetile.errors import KernelError
from truetile.findings import Finding, Location
from truetile.staging.definitions import definition_at
from truetile.staging.jumps import without_jumps, without_loop_else
from truetile.staging.liveness import Liveness


class FunctionSource:
    """Made when a function is decorated, so that a later edit of its file changes nothing."""

    def __init__(
        self,
        function: Callable[..., Any],
        thorough_jumps: bool = False,
        loop_else: bool = False,
        late_lambdas: bool = False,
    ) -> None:
        self.function = function
        self._loop_else = loop_else
        self._late_lambdas = late_lambdas
        self._thorough_jumps = thorough_jumps
        self.file = function.__code__.co_filename
        linecache.checkcache(self.file)
        self._lines = linecache.getlines(self.file, function.__globals__)

    @cached_property
    def node(self) -> ast.FunctionDef:
        first_line = self.function.__code__.co_firstlineno
        node = definition_at(self._lines, first_line)
        if node is None or node.name != self.function.__code__.co_name:
            message = f"the source of {self.function.__name__} cannot be read"
            advice = "define the kernel with a plain def, in a file"
            location = Location(self.file, first_line)
            raise KernelError([Finding("unsupported", "error", message, location, help=advice)])
        if self._loop_else:
            node = without_loop_else(node)
        return without_jumps(node, self._thorough_jumps)

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.node, self._late_lambdas)

    def nested(self, node: ast.FunctionDef) -> "FunctionSource":
        """That of a function which this one defines."""
        inner = copy(self)
        vars(inner).update(node=node, liveness=Liveness(node))
        return inner

    def outer_names(self) -> ChainMap[str, Any]:
        """Closure cells, globals and builtins, as they are now."""
        cells = {}
        for name, cell in zip(
            self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True
        ):
            try:
                cells[name] = cell.cell_contents
            except ValueError:  # not assigned yet
                continue
        names = ChainMap(self.function.__globals__, vars(builtins))
        return names.new_child(cells) if cells else names  # each map that lacks a name is slow

    def span(self, node: ast.expr | ast.stmt | ast.arg) -> tuple[str, int, int, int, int]:
        line, start = node.lineno, node.col_offset
        end_line, end = node.end_lineno or line, node.end_col_offset or 0
        return self.file, line, self._column(line, start), end_line, self._column(end_line, end)

    def _column(self, line: int, utf8_offset: int) -> int:
        text = self._lines[line - 1]
        if text.isascii() and utf8_offset <= len(text):
            return utf8_offset + 1
        # Before Python 3.12, a position within an f-string may fall inside a character.
        return len(text.encode()[:utf8_offset].decode(errors="ignore")) + 1
