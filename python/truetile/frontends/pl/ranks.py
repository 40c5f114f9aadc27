"""Host code: windows of memory that every rank has, and dispatches to the ranks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.values import Extent, Tensor, indices
from truetile.staging.emitter import Index, Value
from truetile.staging.language import Symbolic, Unavailable, symbolic_leaves


@dataclass(frozen=True)
class Window(Symbolic):
    """A distributed tensor in host code. The view's first axis is the rank."""

    view: Value

    def parts(self) -> tuple[Index, ...]:
        return (self.view,)

    def with_parts(self, parts: Sequence[Index]) -> "Window":
        assert isinstance(parts[0], Value)
        return Window(parts[0])


def on_rank(c: Context, every_rank: Value, rank: Extent) -> Tensor:
    """One rank's part of a window."""
    count, shape = every_rank.type.shape[0], every_rank.type.shape[1:]
    # A slice would be cut short in silence; looking the rank up reports one that does not exist.
    ranks = c.ir.op("iota", dtype="index", shape=(count,), axis=0)
    c.ir.name(ranks, "ranks")
    start = c.ir.op("element", ranks, indices([rank]))
    part = c.ir.op("view.slice", every_rank, [start, *[0] * len(shape)], [1, *shape])
    return Tensor(c.ir.op("view.reshape", part, shape), shape, shape, every_rank)


def dispatch(c: Context, rank: Extent, body: Callable[..., Any], *arguments: Any) -> Any:
    """Stages `body(*arguments)` as one rank's orchestration, and gives what the host can use of
    its result."""
    location, region = c.ir.location, c.ir.new_region()
    c.rank, c.scalars.floors = rank, False
    with c.ir.inside(region):
        local = [on_rank(c, a.view, rank) if isinstance(a, Window) else a for a in arguments]
        result = body(*local)
    c.rank, c.scalars.floors, c.ir.location = None, True, location
    c.ir.emit("dispatch", indices([rank])[0], regions=[region], ranks=c.require_ranks())

    def export(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(export, value))
        for given, own in zip(arguments, local, strict=True):
            if isinstance(value, Tensor) and value == own:
                return given
        if all(c.ir.is_visible(part) for leaf in symbolic_leaves(value) for part in leaf.parts()):
            return value
        return Unavailable("is made on a rank, and the host cannot use it; pass an Out tensor")

    return export(result)
