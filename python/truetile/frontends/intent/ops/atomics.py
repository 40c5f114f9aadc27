"""Atomic loads, stores and updates."""

from functools import partial
from typing import Any

from truetile import dtypes
from truetile.frontends.intent.context import Context
from truetile.frontends.intent.ops.memory import merge, writable
from truetile.frontends.intent.ops.shapes import zero
from truetile.frontends.intent.relations import Relation
from truetile.frontends.intent.table import OPS, op
from truetile.frontends.intent.values import Data, Memory, Record
from truetile.staging.refusal import Invalid

_ORDERS = ("relaxed", "acquire", "release", "acq_rel")
_UPDATES = {
    "exchange": "replace",
    "add": "add",
    "max": "max",
    "min": "min",
    "and_": "and",
    "or_": "or",
    "xor": "xor",
}


def _address(
    c: Context, target: Any, index: Any, order: Any, orders: tuple[str, ...] = _ORDERS
) -> Relation:
    if getattr(target, "direction", None) in ("in", "out"):
        raise Invalid("an atomic needs an I.InOut or a buffer")
    if not isinstance(order, str) or order not in orders:
        raise Invalid(f"this atomic's order must be one of {', '.join(orders)}")
    return writable(c, target, index)


def _atomic(
    c: Context,
    target: Memory,
    relation: Relation,
    value: Any,
    expected: Data | None = None,
    **attributes: str,
) -> Data:
    shape = relation.shape
    given = c.broadcast(c.data(value, target.dtype), shape).value
    compared = c.broadcast(expected, shape).value if expected else None
    old = c.ir.op("atomic", target.view, given, relation.position_tiles(c), compared, **attributes)
    return c.lowest_rank(Data(old, shape), shape)


@op("atomic.load")
def _load(c: Context, target: Any, index: Any, order: Any) -> Data:
    relation = _address(c, target, index, order, ("relaxed", "acquire"))
    return _atomic(c, target, relation, zero(c, target.dtype), update="keep", order=order)


@op("atomic.store")
def _store(c: Context, target: Any, index: Any, value: Any, order: Any) -> None:
    relation = _address(c, target, index, order, ("relaxed", "release"))
    _atomic(c, target, relation, value, update="replace", order=order)


def _update(
    update: str, c: Context, target: Any, index: Any, value: Any, order: Any
) -> Data | None:
    relation = _address(c, target, index, order)
    # Points that want no old value and make no order can run side by side.
    if c.stager.result_is_dropped and order == "relaxed" and update in ("add", "max", "min"):
        merge(c, target, relation, value, update)
        return None
    return _atomic(c, target, relation, value, update=update, order=order)


OPS.update({f"atomic.{name}": partial(_update, update) for name, update in _UPDATES.items()})


@op("atomic.compare_exchange")
def _compare_exchange(
    c: Context, target: Any, index: Any, expected: Any, desired: Any, order: Any
) -> Record:
    relation = _address(c, target, index, order)
    wanted = c.data(expected, target.dtype)
    old = _atomic(c, target, relation, desired, wanted, update="replace", order=order)
    compared = [old, wanted]
    if old.dtype in dtypes.FLOATS:
        compared = [c.elementwise("bitcast", x, to=f"u{dtypes.BITS[x.dtype]}") for x in compared]
    return Record(("old_value", "success"), (old, c.compare("eq", *compared)))
