"""The dtypes of the scalars that ops take."""

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.rules.families import ARITHMETIC, BITWISE, WITH_SCALAR
from truetile.frontends.pl.rules.table import Call, rule
from truetile.frontends.pl.values import Scalar, describe
from truetile.staging.refusal import Invalid


@rule([*ARITHMETIC, *BITWISE, *WITH_SCALAR, "cmp", "cmps"])
def _is_no_index(c: Context, call: Call) -> None:
    scalar = call.arguments["rhs"]
    is_index = isinstance(scalar, Scalar) and scalar.dtype == "index" and not scalar.is_literal
    if call.operands and is_index:
        raise Invalid(
            f"pl.{call.name} of {describe(call.operands[0])} cannot take an INDEX variable",
            "convert it with pl.cast(..., pl.INT32), or write the number in its place",
        )


@rule(["set_validshape"])
def _are_wide(c: Context, call: Call) -> None:
    for count in (call.arguments["valid_rows"], call.arguments["valid_cols"]):
        if isinstance(count, Scalar) and count.dtype not in ("index", "i64", "u64"):
            raise Invalid(
                f"pl.{call.name} counts in INDEX, INT64 or UINT64, and is given {describe(count)}",
                "convert it with pl.cast(..., pl.INDEX)",
            )
