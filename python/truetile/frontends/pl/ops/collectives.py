"""Collectives, spelled out as transfers between barriers. A sum over ranks is exact."""

from collections.abc import Callable
from typing import Any

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.enums import NotifyOp, ReduceOp, WaitCmp, member_name
from truetile.frontends.pl.ops.distributed import every_rank, notify, of_peer, wait
from truetile.frontends.pl.ops.memory import assemble, window
from truetile.frontends.pl.ranks import Window, dispatch
from truetile.frontends.pl.table import op
from truetile.frontends.pl.tasks import Task, launch
from truetile.frontends.pl.values import Extent, Tensor, Tile, describe
from truetile.staging.refusal import Invalid

_COMBINERS = {"Sum": "sum", "Max": "max", "Min": "min", "Prod": "product"}


def _on_cores(c: Context, name: str, body: Callable[..., None], *arguments: Any) -> None:
    """Stages `body(rank, *arguments)` as core code. The host has every rank do it."""

    def task(*local: Any) -> None:
        if c.core:
            body(c.rank, *local)
        else:
            launch(c, Task(1, name, []), lambda export: body(c.rank, *local))

    ranks = c.require_ranks()
    if not c.is_host:
        task(*arguments)
        return
    for rank in range(ranks):
        dispatch(c, rank, task, *arguments)


def _meet(c: Context, rank: Extent, signal: Any) -> None:
    """Each rank gives every rank a credit and takes one from each, so the signal ends as it was."""
    rest = [0] * (len(c.tensor(signal).shape) - 1)
    for peer in range(c.require_ranks()):
        notify(c, signal, peer, [rank, *rest], 1, op=NotifyOp.AtomicAdd)
    for peer in range(c.require_ranks()):
        wait(c, signal, [peer, *rest], 1, cmp=WaitCmp.Ge)
        notify(c, signal, rank, [peer, *rest], -1, op=NotifyOp.AtomicAdd)


def _corner(tensor: Tensor, first: Extent = 0) -> list[Extent]:
    return [first, *[0] * (len(tensor.shape) - 1)]


def _row(c: Context, value: Any, row: Extent) -> Tensor | Tile:
    tensor = c.tensor(value)
    if not tensor.shape or tensor.shape[0] != c.require_ranks():
        raise Invalid(f"a row for each rank is needed here, not {describe(tensor)}")
    return window(c, tensor, [1, *tensor.shape[1:]], _corner(tensor, row))


def _combined(c: Context, target: Any, how: Any, first_row: Extent, rows: Extent) -> Tile:
    """Some rows of a window, combined over the ranks."""
    view = every_rank(c, target)
    ranks, _, *rest = view.type.shape
    shape = c.scalars.static_shape([rows, *rest])
    everyone = Tensor(view, view.type.shape, view.type.shape)
    parts = c.load(everyone, [0, first_row, *[0] * len(rest)], [ranks, *shape], [ranks, *shape])
    total = c.ir.op("reduce", parts.value, ranks, by=_COMBINERS[member_name(how, ReduceOp)], axis=0)
    return Tile(c.reshaped(total, shape), shape)


@op("distributed.tensor.barrier")
def _barrier(c: Context, signal: Any) -> Any:
    _on_cores(c, "barrier", lambda rank, own: _meet(c, rank, own), signal)
    return signal


@op("distributed.tensor.allreduce")
def _allreduce(
    c: Context,
    target: Any,
    signal: Any = None,
    *,
    op: Any = ReduceOp.Sum,
    mode: Any = "mesh",
    core_num: Any = 1,
) -> Any:
    def body(rank: Extent, data: Any, own: Any) -> None:
        _meet(c, rank, own)
        total = _combined(c, data, op, 0, c.tensor(data).shape[0])
        _meet(c, rank, own)
        assemble(c, data, total, _corner(data))

    if signal is None and c.is_host:
        shape = [c.require_ranks()] * 2
        signal = Window(c.ir.op("alloc", shape, c.ir.constant("i32", 0), dtype="i32", shared=True))
    _on_cores(c, "allreduce", body, target, signal)
    return target


@op("distributed.tensor.reduce_scatter")
def _reduce_scatter(c: Context, target: Any, signal: Any, *, op: Any = ReduceOp.Sum) -> Any:
    def body(rank: Extent, data: Any, own: Any) -> None:
        _meet(c, rank, own)
        total = _combined(c, data, op, rank, 1)
        _meet(c, rank, own)
        assemble(c, data, total, _corner(data, rank))

    _on_cores(c, "reduce_scatter", body, target, signal)
    return target


@op("distributed.tensor.broadcast")
def _broadcast(c: Context, target: Any, signal: Any, *, root: Any) -> Any:
    def body(rank: Extent, data: Any, own: Any) -> None:
        _meet(c, rank, own)
        roots = c.tile(of_peer(c, data, root))
        _meet(c, rank, own)
        assemble(c, data, roots, _corner(data))

    _on_cores(c, "broadcast", body, target, signal)
    return target


def _exchange(c: Context, name: str, part: Callable[[Any, int], Any], *arguments: Any) -> None:
    """Each rank writes `part(source, peer)` into its own row of every peer's target."""

    def body(rank: Extent, source: Any, target: Any, own: Any) -> None:
        for peer in range(c.require_ranks()):
            theirs = of_peer(c, target, peer)
            assemble(c, theirs, part(source, peer), _corner(theirs, rank))
        _meet(c, rank, own)

    _on_cores(c, name, body, *arguments)


@op("distributed.tensor.allgather")
def _allgather(c: Context, local_data: Any, target: Any, signal: Any) -> Any:
    _exchange(c, "allgather", lambda source, peer: source, local_data, target, signal)
    return target


@op("distributed.tensor.all_to_all")
def _all_to_all(c: Context, x: Any, target: Any, signal: Any) -> Any:
    _exchange(c, "all_to_all", lambda source, peer: _row(c, source, peer), x, target, signal)
    return target
