"""What each kind of loop allows."""

import ast

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.ops.constructs import Range
from truetile.frontends.pl.rules.folding import may_be_dropped
from truetile.staging.jumps import had_jumps
from truetile.staging.liveness import assigned_names
from truetile.staging.refusal import Invalid

_MAX_UNROLLED = 1024


def has_more_trips(loop: Range, count: int) -> bool:
    """Whether it is known to."""
    known = [bound for bound in loop.bounds if isinstance(bound, int)]
    return len(known) == 3 and known[2] != 0 and bool(range(*known)[count:])


def _starts_task(statement: ast.With | ast.For) -> bool:
    head = statement.iter if isinstance(statement, ast.For) else statement.items[0].context_expr
    return isinstance(head, ast.Call) and getattr(head.func, "attr", None) in ("at", "spmd")


def _task_reads_index(loop: ast.For) -> bool:
    """Only a use in a subscript or a list counts, since upstream drops unused scalars first."""
    index = assigned_names([loop.target]) - assigned_names(loop.body)
    return isinstance(loop.target, ast.Name) and any(
        isinstance(node, ast.Name) and node.id in index
        for task in loop.body
        if isinstance(task, ast.With | ast.For) and _starts_task(task)
        for statement in task.body
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr)
        for use in ast.walk(statement)
        if isinstance(use, ast.Subscript | ast.List)
        for node in ast.walk(use)
    )


def check_loop(c: Context, statement: ast.For, loop: Range) -> None:
    if loop.kind in ("parallel", "unroll") and had_jumps(statement):
        raise Invalid(f"a pl.{loop.kind} loop cannot have `break` or `continue`", "use pl.range")
    if loop.kind == "unroll" and has_more_trips(loop, _MAX_UNROLLED):
        raise Invalid(f"pl.unroll makes at most {_MAX_UNROLLED} copies", "use pl.range")
    # Upstream unrolls a short pipeline too.
    is_unrolled = loop.kind == "unroll" or (
        loop.stages > 1 and not has_more_trips(loop, 2 * loop.stages - 1)
    )
    if is_unrolled or may_be_dropped(c):
        return
    step = loop.bounds[2]
    if c.core and isinstance(step, int) and step < 0:
        raise Invalid(
            "a loop in core code cannot count down",
            "count up, and subtract the index from the first value",
        )
    if loop.stages > 1 and not c.core and not c.is_host and _task_reads_index(statement):
        raise Invalid(
            "a pl.pipeline in orchestration cannot give its index to a task",
            "use pl.range or pl.parallel here, and pl.pipeline inside the task",
        )
