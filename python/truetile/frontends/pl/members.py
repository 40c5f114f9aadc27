"""Lowers the call of a cube or a vector function."""

import ast
from collections.abc import Callable
from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.groups import PEER, SIDE_NAMES, Member
from truetile.frontends.pl.halves import Half
from truetile.frontends.pl.values import Extent, Scalar
from truetile.staging.language import Unavailable, symbolic_leaves
from truetile.staging.refusal import Invalid, Unsupported


def stage_member(c: Context, name: str, side: str, attrs: Any, inline: Callable[[], Any]) -> Any:
    """Gives what the function returns."""
    core = c.require_core()
    group = core.group
    if group.current:
        return inline()
    if group.is_survey:
        group.current = Member(name, side)
        group.current.configure(attrs)
        group.members.setdefault(side, group.current)
        result = inline()
        group.current = None
        return result

    if side in group.staged or c.ir.region != core.region or c.lane:
        raise Invalid(
            f"a task starts one {SIDE_NAMES[side]} function, once, outside any loop or branch",
            "move the loop or the branch into the function",
        )
    group.staged.add(side)
    member = group.current = group.members[side]
    regions, writes = [c.ir.new_region(), c.ir.new_region()], c.ir.writes
    with c.ir.inside(regions[0]):
        if member.cores > 1 and not member.is_per_lane:
            assert member.axis is not None
            c.half = Half(c.ir, c.scalars, member.axis, lane_number(c))
        result = inline()
    group.current = c.half = None
    group.member_writes += c.ir.writes - writes

    cores = group.cores_of(side)
    bound, relation = (cores.start, "ge") if cores.start else (cores.stop, "lt")
    c.ir.emit("if", c.ir.op("compare", group.core, bound, **{"is": relation}), regions=regions)
    if all(c.ir.is_visible(part) for leaf in symbolic_leaves(result) for part in leaf.parts()):
        return result
    return Unavailable(f"is computed by {name}, and stays on its core")


def side_by_setup(function: ast.FunctionDef) -> str | None:
    """An InCore function that sets up only one end of its pipes belongs to that side."""
    names = {node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute)}
    sides = [side for side in PEER if f"{side.lower()}_initialize_pipe" in names]
    return sides[0] if len(sides) == 1 else None


def calls_both_sides(c: Context, body: list[ast.stmt]) -> bool:
    """Whether these statements of orchestration call a cube and a vector method themselves."""
    calls = (getattr(statement, "value", None) for statement in body)
    callees = [
        c.stager.evaluate(call.func)
        for call in calls
        if isinstance(call, ast.Call) and ast.unparse(call.func).startswith("self.")
    ]
    kernels = [callee for callee in callees if getattr(callee, "side", None)]
    return not c.core and {kernel.side for kernel in kernels} == PEER.keys()


def require_member(c: Context, side: str) -> Member:
    """The function being staged, for an op that talks to the other side."""
    group = c.require_core().group
    if group.current is None or c.lane:
        raise Unsupported(
            f"this is implemented only in a function of the type {side}, outside pl.split_aiv",
            "write the cube and the vector code as two functions, and call both from a Group",
        )
    if group.current.side != side:
        raise Invalid(f"this belongs in {SIDE_NAMES[side]} code, not {SIDE_NAMES[PEER[side]]} code")
    group.exchanges = True
    return group.current


def require_peer(c: Context, member: Member) -> Member:
    peer = c.require_core().group.members.get(PEER[member.side])
    if peer is None:
        raise Invalid(
            f"this needs a {SIDE_NAMES[PEER[member.side]]} function, and {member.name} runs alone",
            "call both from one function of the type Group",
        )
    return peer


def lane_number(c: Context) -> Extent:
    """Of the running core, among those of its function."""
    group = c.require_core().group
    assert group.current and group.core
    if group.current.cores == 1:
        return 0
    return c.scalars.difference(Scalar(group.core), group.cores_of(group.current.side).start)
