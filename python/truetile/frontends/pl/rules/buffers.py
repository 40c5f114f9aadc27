"""A core's memories: which a tile can be put in, and whether it fits there even alone."""

from math import prod

from truetile import dtypes
from truetile.frontends.pl.context import Context
from truetile.frontends.pl.enums import MemorySpace, member_name
from truetile.frontends.pl.rules import families
from truetile.frontends.pl.rules.folding import is_unused, may_be_dropped, source_mentions
from truetile.frontends.pl.rules.table import Call, rule
from truetile.frontends.pl.values import Tensor, Tile, describe
from truetile.staging.refusal import Invalid

# The most that any platform has.
_KIB = {"Vec": 240, "Mat": 512, "Left": 64, "Right": 64}

# With one of these, the compiler may give each of the two vector lanes half of every tile.
_SPLITTING = ("split", "split_aiv", "func_attr", "attrs")

_VECTOR_OPS = [
    *families.ARITHMETIC,
    *families.BITWISE,
    *families.WITH_SCALAR,
    *families.UNARY,
    *families.PARTIAL,
    *families.EXPANDING,
    *families.REDUCTIONS,
    *families.ARG_REDUCTIONS,
]


def _require_room(c: Context, value: Tensor | Tile, space: str) -> None:
    shape = value.shape if isinstance(value, Tile) else c.scalars.static_shape(value.shape)
    kib = prod(shape) * dtypes.BITS[value.dtype] / 8 / 1024
    room = _KIB[space]
    if kib <= room or may_be_dropped(c) or is_unused(c):
        return
    if space == "Vec" and kib <= 2 * room and source_mentions(c, _SPLITTING):
        return
    raise Invalid(
        f"{describe(value)} takes {kib:g} KiB, and no platform has over {room} KiB of {space}",
        "loop over smaller pieces",
    )


def _target(call: Call) -> str | None:
    space = call.arguments.get("target_memory")
    return None if space is None else member_name(space, MemorySpace)


@rule(_VECTOR_OPS)
def _operands_fit(c: Context, call: Call) -> None:
    for operand in call.operands[:2]:
        _require_room(c, operand, "Vec")


@rule(["cast"])
def _cast_fits(c: Context, call: Call) -> None:
    """The matrix unit can narrow its own result, without vector memory."""
    for operand in call.operands:
        if not (isinstance(operand, Tile) and operand.is_accumulator):
            _require_room(c, operand, "Vec")
            _require_room(c, call.result, "Vec")


@rule(["load"])
def _load_has_a_path(c: Context, call: Call) -> None:
    if (space := _target(call)) not in (None, "Vec", "Mat"):
        raise Invalid(
            f"pl.load reaches only Vec and Mat memory, not {space}",
            "load into pl.Mem.Mat, and then use pl.move",
        )


@rule(["load", "move"])
def _result_fits(c: Context, call: Call) -> None:
    """A batch may be loaded one matrix at a time, and a load without a target may go to Mat."""
    space = _target(call) or "Mat"
    if space in _KIB and isinstance(call.result, Tile) and len(call.result.shape) <= 2:
        _require_room(c, call.result, space)
