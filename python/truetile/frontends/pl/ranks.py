"""Host code: windows of memory that a group of ranks has, and dispatches to the ranks."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.values import Extent, Peers, Scalar, Tensor, indices
from truetile.frontends.pl.world import save_name
from truetile.staging.emitter import Index, Value
from truetile.staging.language import Symbolic, Unavailable, symbolic_leaves


@dataclass(frozen=True)
class Window(Symbolic):
    """A distributed tensor in host code. The view's first axis is the rank within its group."""

    view: Value
    buffer: Hashable

    def parts(self) -> tuple[Index, ...]:
        return (self.view,)

    def with_parts(self, parts: Sequence[Index]) -> "Window":
        assert isinstance(parts[0], Value)
        return replace(self, view=parts[0])


def part_of(c: Context, peers: Peers, rank: Extent) -> Value:
    """One rank's view."""
    # A slice would be cut short in silence; looking the rank up reports one that does not exist.
    ranks = c.ir.op("iota", dtype="index", shape=(peers.count,), axis=0)
    c.ir.name(ranks, "ranks")
    start = c.ir.op("element", ranks, indices([rank]))
    shape = c.ir.extents(peers.view)[1:]
    part = c.ir.op("view.slice", peers.view, [start, *[0] * len(shape)], [1, *shape])
    return c.ir.op("view.reshape", part, shape)


def _on_device(c: Context, window: Window, device: Extent) -> Tensor:
    group = c.require_world().group(window.buffer)
    rank = device
    for outsider in set(range(group[-1])) - set(group):
        is_below = c.ir.op("compare", outsider, indices([device])[0], **{"is": "lt"})
        rank = c.scalars.difference(rank, c.scalars.cast(Scalar(is_below), "index"))
    peers, shape = Peers(window.view, len(group), rank), window.view.type.shape[1:]
    return Tensor(part_of(c, peers, rank), shape, shape, peers)


@contextmanager
def _on_rank(c: Context, device: Extent) -> Iterator[None]:
    """What is staged within is the orchestration of one rank."""
    location, region = c.ir.location, c.ir.new_region()
    c.rank, c.scalars.floors = device, False
    with c.ir.inside(region):
        yield
    c.rank, c.scalars.floors, c.ir.location = None, True, location
    c.ir.emit("dispatch", indices([device])[0], regions=[region], ranks=c.require_world().ranks)


def dispatch(c: Context, device: Extent, body: Callable[..., Any], *arguments: Any) -> Any:
    """Stages `body(*arguments)` on a rank, and gives what the host can use of its result."""
    with _on_rank(c, device):
        local = [_on_device(c, a, device) if isinstance(a, Window) else a for a in arguments]
        result = body(*local)

    def export(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(export, value))
        for given, own in zip(arguments, local, strict=True):
            if isinstance(value, Tensor) and value == own:
                return given
        return _for_host(c, value)

    return export(result)


def _for_host(c: Context, value: Any) -> Any:
    if all(c.ir.is_visible(part) for leaf in symbolic_leaves(value) for part in leaf.parts()):
        return value
    return Unavailable("is made on a rank, and the host cannot use it; pass an Out tensor")


def call_on_rank(c: Context, device: Extent, body: Callable[..., Any], *arguments: Any) -> Any:
    """A dispatch that the kernel spells, which puts the rank in the group of each window."""
    for argument in arguments:
        if isinstance(argument, Window):
            c.require_world().give(argument.buffer, device)
    return dispatch(c, device, body, *arguments)


def stage_on_chip(c: Context, stage_body: Callable[[], None]) -> None:
    """Orchestration written in place. It names no rank, so it goes to the first."""
    frame = c.stager.frame
    with _on_rank(c, 0):
        stage_body()
    frame.names = {name: _for_host(c, value) for name, value in frame.names.items()}


def save_windows(c: Context) -> None:
    """Ends host code. The call that gave a retained buffer its contents now takes them back."""
    for number, view in enumerate(c.require_world().retained):
        c.ir.emit("host.call", [view], name=save_name(number), directions="r")
