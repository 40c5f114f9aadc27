"""Which names a function may still read, at the points where control flow meets."""

import ast
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

Names = frozenset[str]

_COMPOUND = (ast.If, ast.For, ast.While, ast.With)
_LEAVES = ("ctx", "op", "ops", "attr", "arg", "type_comment")  # fields that hold no name


@cache
def _fields_with_names(kind: type) -> tuple[str, ...]:
    if kind is ast.comprehension:
        return "iter", "ifs"
    if kind is ast.Constant or not issubclass(kind, ast.AST):
        return ()
    return tuple(field for field in kind._fields if field not in _LEAVES)


@lru_cache(maxsize=2**14)
def _reads_and_assigns(root: ast.AST) -> tuple[Names, Names]:
    """Leaves out the variables that comprehensions bind, which are their own."""
    reads: set[str] = set()
    assigns: set[str] = set()
    pending: list[Any] = [root]
    for node in pending:
        kind: type = type(node)
        if kind is ast.Name:
            if not isinstance(node.ctx, ast.Del):
                (reads if isinstance(node.ctx, ast.Load) else assigns).add(node.id)
        elif kind is list:
            pending += node
        elif node is not root and issubclass(kind, ast.stmt):
            its_reads, its_assigns = _reads_and_assigns(node)
            reads |= its_reads
            assigns |= its_assigns
        else:
            for field in _fields_with_names(kind):
                pending.append(getattr(node, field, None))
    return frozenset(reads), frozenset(assigns)


def _read_names(nodes: Iterable[ast.AST]) -> Names:
    return frozenset().union(*(_reads_and_assigns(node)[0] for node in nodes))


def assigned_names(nodes: Iterable[ast.AST]) -> Names:
    return frozenset().union(*(_reads_and_assigns(node)[1] for node in nodes))


class Liveness:
    """Conservative: it does not know which branches are settled at compile time."""

    def __init__(self, function: ast.FunctionDef, late_lambdas: bool = False) -> None:
        """With `late_lambdas`, a lambda reads the names around it whenever it is called."""
        nodes = ast.walk(function) if late_lambdas else ()
        self._captured = _read_names(x for x in nodes if isinstance(x, ast.Lambda))
        self.after: dict[ast.stmt, Names] = {}  # each statement that has a body
        self.unread: list[ast.stmt] = []  # those without one, of which no result is read later
        # What may be read, in an iteration of a loop or after it, before that iteration assigns it.
        self.carried_into: dict[ast.stmt, Names] = {}
        self._effects: dict[ast.stmt, tuple[Names, Names]] = {}
        # These change only by updates in place, which the caller sees.
        arguments = ast.iter_child_nodes(function.args)
        parameters = frozenset(a.arg for a in arguments if isinstance(a, ast.arg))
        self.never_rebound = parameters - assigned_names(function.body)
        self._visit(function.body, self.never_rebound)

    def reads(self, statement: ast.stmt) -> Names:
        """The names whose earlier values it may read."""
        return self._effect(statement)[0]

    def _effect(self, statement: ast.stmt) -> tuple[Names, Names]:
        """The names that it may read before assigning them, and those that it surely assigns."""
        if statement not in self._effects:
            self._effects[statement] = self._find_effect(statement)
        return self._effects[statement]

    def _find_effect(self, statement: ast.stmt) -> tuple[Names, Names]:
        match statement:
            case ast.If(test, body, orelse):
                (reads, assigns), (else_reads, else_assigns) = map(self._total, (body, orelse))
                return _read_names([test]) | reads | else_reads, assigns & else_assigns
            case ast.For(target, iterable, body):
                reads = self._total(body)[0] - assigned_names([target])
                return _read_names([iterable]) | reads, frozenset()
            case ast.While(test, body):
                return _read_names([test]) | self._total(body)[0], frozenset()
            case ast.With(items, body):
                reads, assigns = self._total(body)
                return _read_names(items) | reads, assigns | assigned_names(items)
            case ast.AugAssign(target):
                return _read_names([statement]) | assigned_names([target]), frozenset()
            case ast.AnnAssign(value=None):
                return frozenset(), frozenset()
        return _reads_and_assigns(statement)

    def _total(self, block: list[ast.stmt]) -> tuple[Names, Names]:
        reads: set[str] = set()
        assigns: set[str] = set()
        for statement in block:
            its_reads, its_assigns = self._effect(statement)
            reads |= its_reads - assigns
            assigns |= its_assigns
        return frozenset(reads), frozenset(assigns)

    def _visit(self, block: list[ast.stmt], live_after: Names) -> None:
        live = set(live_after)
        for statement in reversed(block):
            live |= self._captured
            reads, assigns = self._effect(statement)
            if isinstance(statement, _COMPOUND):
                self._visit_inside(statement, frozenset(live))
            elif assigns.isdisjoint(live):
                self.unread.append(statement)
            live -= assigns
            live |= reads

    def _visit_inside(self, statement: ast.stmt, live: Names) -> None:
        self.after[statement] = live
        match statement:
            case ast.If(_, body, orelse):
                self._visit(body, live)
                self._visit(orelse, live)
            case ast.For(target, _, body):
                reads, assigns = self._total(body)
                carried = (reads | self._captured | (live - assigns)) - assigned_names([target])
                self.carried_into[statement] = carried
                self._visit(body, live | carried)
            case ast.While(_, body):
                carried = self._effect(statement)[0] | (live - self._total(body)[1])
                self.carried_into[statement] = carried | self._captured
                self._visit(body, live | carried)
            case ast.With(_, body):
                self._visit(body, live)
