"""The table of the language's ops, by their names under `I`."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from truetile.frontends.intent.context import Context
from truetile.staging.refusal import Invalid

Lowering = Callable[..., Any]
_L = TypeVar("_L", bound=Lowering)

OPS: dict[str, Lowering] = {}

# What the language leaves out on purpose, by the first part of its name: why, and what to write.
_EXCLUSIONS = {
    "auto partition tile block_size vector_length": (
        "a kernel does not choose its tiles",
        "where the parts are visible to the caller, cut a domain into subregions",
    ),
    "state_stream": (
        "a stream does not say which groupings are legal",
        "use I.reduce, I.scan, I.region_fold or I.region_scan, or a loop for a strict recurrence",
    ),
    "ordered": ("a plain loop is already ordered", "loop over the domain itself"),
    "program_id num_programs grid block block_id warp warp_id thread thread_id lane lane_id hart": (
        "a kernel does not know who executes it",
        "use I.parallel over a domain",
    ),
    "shared register local tmem layout pointer ptr copy async_copy pad pipeline barrier fence": (
        "storage, copies and synchronisation belong to the compiler",
        "index views and buffers, and use I.gather for a masked read",
    ),
    "target device provider capability isa": (
        "the target is chosen outside the kernel",
        "pass an algorithmic choice as an I.Constexpr",
    ),
    "autotune config": ("tuning is not part of an algorithm", "give it to intent.compile"),
    "softmax logsumexp welford attention layer_norm rms_norm moe": (
        "whole algorithms are built from the ops",
        "write it as an @intent.fn",
    ),
}
EXCLUDED = {name: why for names, why in _EXCLUSIONS.items() for name in names.split()}


def op(*names: str) -> Callable[[_L], _L]:
    def register(lowering: _L) -> _L:
        OPS.update(dict.fromkeys(names, lowering))
        return lowering

    return register


_signature = cache(inspect.signature)


def lower_op(c: Context, name: str, args: list[Any], named: dict[str, Any]) -> Any:
    if name not in OPS:
        reason, advice = EXCLUDED.get(name.partition(".")[0], ("", ""))
        raise Invalid(f"the Intent DSL has no I.{name}{reason and ', since '}{reason}", advice)
    if name.startswith("atomic.") and "scope" in named:
        raise Invalid("an atomic has no scope: what it reaches says who takes part", "leave it out")
    try:
        _signature(OPS[name]).bind(c, *args, **named)
    except TypeError as error:
        raise Invalid(f"this call of I.{name} does not fit it: {error}") from None
    return OPS[name](c, *args, **named)
