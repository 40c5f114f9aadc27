"""The shapes that ops take."""

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.rules.families import ARITHMETIC, BITWISE, EXPANDING
from truetile.frontends.pl.rules.table import Call, rule
from truetile.frontends.pl.values import Extents, Tensor, Tile, describe, show
from truetile.staging.refusal import Invalid

_MERGE_UNIT = 64

# Of the first operand, or of the result if there is none.
_RANKS = {"concat": 2, "random": 2, "expand_clone": 3}


def _differ(a: Extents, b: Extents) -> bool:
    """Whether they are known to."""
    return len(a) != len(b) or any(
        isinstance(x, int) and isinstance(y, int) and x != y for x, y in zip(a, b, strict=True)
    )


def _require_one_shape(call: Call) -> None:
    a, b = call.operands[:2]
    if _differ(a.shape, b.shape):
        raise Invalid(
            f"pl.{call.name} does not broadcast, and is given {describe(a)} and {describe(b)}",
            "repeat the smaller one with pl.row_expand or pl.col_expand",
        )


@rule(_RANKS)
def _rank(c: Context, call: Call) -> None:
    value, rank = next(iter(call.operands), call.result), _RANKS[call.name.rpartition(".")[2]]
    if len(value.shape) != rank:
        raise Invalid(
            f"pl.{call.name} works on rank {rank}, not on {describe(value)}", "use pl.reshape"
        )


@rule([*BITWISE, "sort32"])
def _tensors_of_one_shape(c: Context, call: Call) -> None:
    if len(call.operands) == 2 and not call.is_on_tiles:
        _require_one_shape(call)


@rule(["div", "prelu"])
def _tiles_of_one_shape(c: Context, call: Call) -> None:
    if len(call.operands) > 1 and call.is_on_tiles:
        _require_one_shape(call)
        a, b = call.operands[:2]
        if _differ(a.valid, b.valid):
            raise Invalid(
                f"pl.{call.name} needs one valid shape, not {show(a.valid)} and {show(b.valid)}",
                "give both the same with pl.set_validshape",
            )


def _is_too_small(operand: Tensor | Tile, valid: Extents) -> bool:
    """Whether it must be repeated to cover this valid shape."""
    shape = (1,) * (len(valid) - len(operand.shape)) + operand.shape
    return any(own == 1 and needed not in (0, 1) for own, needed in zip(shape, valid, strict=True))


@rule([*ARITHMETIC, *BITWISE, "cmp", "sel"])
def _broadcast(c: Context, call: Call) -> None:
    """The compiler repeats only a column, and only in the four basic ops on tensors of rank 2."""
    a, b = call.arguments["lhs"], call.arguments["rhs"]
    if not isinstance(a, Tensor | Tile) or not isinstance(b, Tensor | Tile) or a.shape == b.shape:
        return
    name = call.name.rpartition(".")[2]
    larger = max(a, b, key=lambda x: (len(x.shape), -x.shape.count(1)))
    # A mask has another shape than what was compared.
    valid = (larger if name == "cmp" and call.is_on_tiles else call.result).valid
    small = next((x for x in (b, a) if _is_too_small(x, valid)), None)
    if small is None:
        return
    other = a if small is b else b
    is_column = len(other.shape) == 2 and small.shape == (other.shape[0], 1)
    problem = f"a device does not repeat {describe(small)} to fit {describe(other)}"
    if is_column and not call.is_on_tiles:
        if name in ("add", "mul") or (name in ("sub", "div") and small is b):
            return
        if name == "sub":
            problem = "upstream swaps the operands when a matrix is subtracted from a column"
    c.stager.warn(
        "device-differs", problem, "repeat the smaller one with pl.row_expand or pl.col_expand"
    )


@rule(["gather"])
def _gathered_axis(c: Context, call: Call) -> None:
    axis = call.arguments.get("dim")
    if axis is not None and len(call.result.shape) == 2 and c.scalars.static(axis) % 2 == 0:
        raise Invalid("pl.gather of rank 2 reads along the last axis only", "transpose the data")


@rule(name for name in [*EXPANDING, "row_expand"] if name.startswith("row"))
def _column(c: Context, call: Call) -> None:
    data, vector = call.operands[:2]
    if call.is_on_tiles and call.name.endswith("add"):  # it also takes a row, or whole blocks
        return
    if _differ(vector.shape[-2:], (data.shape[-2], 1)):
        raise Invalid(
            f"pl.{call.name} of {describe(data)} needs a column of {show((data.shape[-2], 1))}, "
            f"not {describe(vector)}",
            "use pl.reshape",
        )


@rule(["arange", "ci"])
def _sequence(c: Context, call: Call) -> None:
    if call.result.shape[-1] == 1:
        raise Invalid("a sequence needs more than one element", "use pl.full")


@rule(["transpose"])
def _two_axes(c: Context, call: Call) -> None:
    first, second = (c.scalars.static(call.arguments[name]) for name in ("axis1", "axis2"))
    if (first - second) % len(call.result.shape) == 0:
        raise Invalid("pl.transpose needs two different axes")


@rule(["mrgsort"])
def _merged_length(c: Context, call: Call) -> None:
    length = call.arguments.get("block_len")
    if isinstance(length, int) and length % _MERGE_UNIT:
        raise Invalid(
            f"block_len must be a multiple of {_MERGE_UNIT}, not {length}",
            f"it counts lanes, and pl.sort32 leaves runs of {_MERGE_UNIT}",
        )


@rule(["scatter"])
def _scattered_axis(c: Context, call: Call) -> None:
    axis = call.arguments.get("dim")
    if axis is not None and (len(call.result.shape) != 2 or c.scalars.static(axis) % 2 != 1):
        raise Invalid(
            "pl.scatter writes along the last axis of rank 2 only", "reshape or transpose the data"
        )


@rule(["gemv", "gemv_bias", "gemv_acc"])
def _one_row(c: Context, call: Call) -> None:
    left = call.arguments["lhs"]
    if left.shape[-2] != 1:
        raise Invalid(f"pl.{call.name} multiplies one row, not {describe(left)}", "use pl.matmul")
