"""A task cannot store both tiles and scalars to one tensor: they take different paths to memory,
and a device may lose either."""

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.rules.folding import may_be_dropped
from truetile.frontends.pl.rules.table import Call, is_explicit, rule
from truetile.frontends.pl.values import Scalar, Tensor, Tile
from truetile.staging.refusal import Invalid


def _record(c: Context, target: Tensor, kind: str, other_kind: str) -> None:
    # Upstream does not check a function that is written for one kind of core.
    if c.core is None or c.core.group.current or may_be_dropped(c):
        return
    frame = c.stager.frame
    lines = c.core.stores.setdefault((frame.call_location, target.view), {})
    if not lines:
        # Upstream goes by names, and does not see that two of them are one tensor.
        views = [value.view for value in frame.names.values() if isinstance(value, Tensor)]
        if views.count(target.view) > 1:
            return
    lines.setdefault(kind, frame.node.lineno)
    if other_kind in lines:
        raise Invalid(
            f"this stores a {kind} into a tensor that its task also stores a {other_kind} into, "
            f"at line {lines[other_kind]}",
            "put the scalars into the tile with pl.write before it is stored, or use two tasks",
        )


@rule(["full"])
def _fill(c: Context, call: Call) -> None:
    if not is_explicit(call.result):
        c.require_core().fills.add(call.result.value)


@rule(["store", "assemble"])
def _tile_store(c: Context, call: Call) -> None:
    """After a fill of the whole tensor, upstream may put the scalars into that tile instead."""
    target = call.result
    if c.core and isinstance(target, Tensor):
        source = call.arguments.get("source")
        covers = isinstance(source, Tile) and source.shape == target.shape
        if not (covers and call.arguments["source"].value in c.core.fills):
            _record(c, target, "tile", "scalar")


@rule(["write"])
def _scalar_store(c: Context, call: Call) -> None:
    """Upstream may turn a loop that stores a constant into the store of a tile."""
    target, value = call.result, call.arguments["value"]
    if c.core and isinstance(target, Tensor):
        varies = isinstance(value, Scalar) and value.value.constant is None
        if varies or c.ir.region == c.core.region:
            _record(c, target, "scalar", "tile")
