"""An op has one form for tensors and one for tiles, and none for both."""

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.rules import families
from truetile.frontends.pl.rules.table import Call, is_explicit, rule
from truetile.staging.refusal import Invalid


@rule([*families.ARITHMETIC, *families.BITWISE, *families.PARTIAL, *families.EXPANDING, "matmul"])
def _one_level(c: Context, call: Call) -> None:
    if len({is_explicit(operand) for operand in call.operands[:2]}) > 1:
        raise Invalid(
            f"pl.{call.name} is given a tile and a tensor",
            "tiles come from pl.load and pl.tile.full; tensors from subscripts and pl.full",
        )
