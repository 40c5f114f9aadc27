"""Upstream checks some rules only after it has dropped or rewritten code. These tell where it may
have, so that such a rule stays silent there."""

import ast
from collections.abc import Collection

from truetile.frontends.pl.context import Context


def may_be_dropped(c: Context) -> bool:
    """Upstream drops a branch or a loop that it can prove never runs. What it can prove is not
    known here, so this holds wherever code may not run."""
    return c.stager.guards > 0


def is_unused(c: Context) -> bool:
    """Whether nothing reads the statement's result. Upstream then drops it, in a task that uses
    both the matrix and the vector unit."""
    frame = c.stager.frame
    for statement in frame.source.liveness.unread:
        match statement:
            case ast.Expr(value) if not _is_store(value):
                pass
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                if name in frame.source.liveness.reads(statement) or _is_store(value):
                    continue
            case _:
                continue
        if frame.node in ast.walk(value):
            return True
    return False


def _is_store(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", None) in ("store", "assemble")


def source_mentions(c: Context, words: Collection[str]) -> bool:
    """Whether the function being lowered, or a caller, has such an attribute or keyword. Decorators
    count. This is slow, so ask only before refusing."""
    frame = c.stager.frame
    while True:
        for node in ast.walk(frame.source.node):
            if isinstance(node, ast.Attribute) and node.attr in words:
                return True
            if isinstance(node, ast.keyword) and node.arg in words:
                return True
        if frame.caller is None:
            return False
        frame = frame.caller
