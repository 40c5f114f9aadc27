"""The dtypes that ops take."""

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.enums import AtomicType, member_name
from truetile.frontends.pl.rules.table import Call, rule
from truetile.frontends.pl.values import Tensor, Tile, describe
from truetile.staging.refusal import Invalid

_FLOAT = ("f16", "f32")
_SIGNED = ("i16", "i32", *_FLOAT)
_SIGNED_OR_BYTE = ("i8", *_SIGNED)
_SIGNED_OR_BF16 = (*_SIGNED_OR_BYTE, "bf16")
_MATRIX = ("i8", "bf16", *_FLOAT)

# Of the first operand, or of the result if there is none.
_DTYPES = {
    "sin": ("f32",),
    "cos": ("f32",),
    "log": _FLOAT,
    "prelu": _FLOAT,
    "not_": ("i16", "u16"),
    "row_min": _SIGNED,
    "row_expand_add": _SIGNED_OR_BYTE,
    "subs": _SIGNED_OR_BF16,
    "gemv": _MATRIX,
    "gemv_bias": _MATRIX,
    "gather": _SIGNED,
    "gather_mask": _SIGNED,
    "mscatter": _SIGNED,
    "scatter": _SIGNED_OR_BF16,
    "scatter_mask": _SIGNED_OR_BF16,
    "arange": ("i16", "u16", "i32", "u32"),
    "ci": ("i16", "u16", "i32", "u32"),
    "tri": (*_SIGNED_OR_BF16, "u8", "u16", "u32"),
}


def _require(what: str, value: Tensor | Tile, allowed: tuple[str, ...]) -> None:
    if value.dtype not in allowed:
        raise Invalid(
            f"{what} must be {' or '.join(allowed)}, not {describe(value)}",
            "work in such a dtype, and convert with pl.cast",
        )


def _require_data(call: Call, allowed: tuple[str, ...]) -> None:
    _require(f"the data of pl.{call.name}", next(iter(call.operands), call.result), allowed)


@rule(_DTYPES)
def _data(c: Context, call: Call) -> None:
    _require_data(call, _DTYPES[call.name.rpartition(".")[2]])


@rule(["div"])
def _quotient(c: Context, call: Call) -> None:
    if len(call.operands) == 2:
        _require_data(call, _SIGNED)


@rule(["sub"])
def _difference(c: Context, call: Call) -> None:
    if len(call.operands) == 1:
        _require_data(call, _DTYPES["subs"])


@rule(["div", "recip"])
def _high_precision(c: Context, call: Call) -> None:
    if call.operands and call.arguments.get("high_precision") is True:
        _require(f"with high_precision, the data of pl.{call.name}", call.operands[0], _FLOAT)


@rule(["store", "assemble"])
def _atomic_add(c: Context, call: Call) -> None:
    if member_name(call.arguments.get("atomic", AtomicType.None_), AtomicType) == "Add":
        _require("the target of an atomic add", call.result, _SIGNED_OR_BF16)


def _require_indices(call: Call, allowed: tuple[str, ...], *, position: int = 1) -> None:
    _require(f"the indices of pl.{call.name}", call.operands[position], allowed)


@rule(["gather"])
def _gather_indices(c: Context, call: Call) -> None:
    if len(call.operands) > 1:
        is_narrow = call.operands[0].dtype in ("i16", "f16")
        _require_indices(call, ("i32", "i16") if is_narrow else ("i32",))


@rule(["scatter"])
def _scatter_indices(c: Context, call: Call) -> None:
    if len(call.operands) == 3:
        allowed = ("i32",) if call.operands[0].dtype in ("i32", "f32") else ("i16",)
        _require_indices(call, allowed, position=2 if call.name == "tile.scatter" else 1)


@rule(["mgather", "mscatter"])
def _memory_indices(c: Context, call: Call) -> None:
    _require_indices(call, ("i32",))


@rule(["sort32"])
def _sort_indices(c: Context, call: Call) -> None:
    if not call.is_on_tiles:
        _require_indices(call, ("u32",))
