"""Scratch tiles. truetile needs none, but a device overwrites whatever lies behind a small one."""

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.rules.families import ARG_REDUCTIONS, REDUCTIONS
from truetile.frontends.pl.rules.table import Call, rule
from truetile.frontends.pl.values import Tensor, Tile, describe, show
from truetile.staging.refusal import Invalid

_ROW_REDUCTIONS = [name for name in REDUCTIONS if name.startswith("row")]
_OF_ONE_SHAPE = ["row_argmax", "row_argmin", "rsqrt"]


def _scratch(call: Call) -> Tensor | Tile | None:
    value = call.arguments.get("tmp")
    return value if isinstance(value, Tensor | Tile) else None


def _refusal(call: Call, problem: str) -> Invalid:
    data = call.operands[0]
    return Invalid(
        f"pl.{call.name} of {describe(data)} {problem}",
        f"give it one from pl.create_tile({show(data.shape)}, ...), in the data's dtype",
    )


@rule([*_ROW_REDUCTIONS, *ARG_REDUCTIONS, "xor", "xors"])
def _is_given(c: Context, call: Call) -> None:
    if call.is_on_tiles and _scratch(call) is None:
        raise _refusal(call, "needs a scratch tile")


@rule(["sel"])
def _is_given_to_select(c: Context, call: Call) -> None:
    if _scratch(call) is None:
        raise Invalid(
            f"pl.{call.name} needs a scratch tile", "give it pl.create_tile([1, 32], pl.UINT8)"
        )


@rule(["rsqrt"])
def _sets_the_precision(c: Context, call: Call) -> None:
    if call.is_on_tiles and c.scalars.flag(call.arguments.get("high_precision")):
        raise Invalid(
            f"pl.{call.name} takes high_precision only for a tensor",
            "for the precise form, give pl.tile.rsqrt a scratch tile",
        )


@rule([*REDUCTIONS, *ARG_REDUCTIONS, "xor", "xors", "row_expand_add"])
def _is_for_tiles(c: Context, call: Call) -> None:
    if _scratch(call) is not None and not call.is_on_tiles:
        raise Invalid(
            f"pl.{call.name} of a tensor takes no scratch tile",
            "leave it out: the compiler makes one",
        )


@rule([*_ROW_REDUCTIONS, *_OF_ONE_SHAPE, "col_sum", "transpose"])
def _has_the_dtype(c: Context, call: Call) -> None:
    if (scratch := _scratch(call)) and scratch.dtype != call.operands[0].dtype:
        raise _refusal(call, f"needs a scratch tile of its dtype, not {describe(scratch)}")


@rule(_ROW_REDUCTIONS)
def _is_large_enough(c: Context, call: Call) -> None:
    if scratch := _scratch(call):
        own, needed = (c.scalars.static_shape(x.shape) for x in (scratch, call.operands[0]))
        if len(own) != len(needed) or any(map(int.__lt__, own, needed)):
            raise _refusal(
                call, f"needs a scratch tile as large on each axis, not {describe(scratch)}"
            )


@rule(_OF_ONE_SHAPE)
def _has_the_shape(c: Context, call: Call) -> None:
    if (scratch := _scratch(call)) and scratch.shape != call.operands[0].shape:
        raise _refusal(call, f"needs a scratch tile of its shape, not {describe(scratch)}")
