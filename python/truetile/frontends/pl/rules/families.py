"""Groups of op names that several rules share."""


def _by_row_and_column(*suffixes: str) -> list[str]:
    return [f"{axis}_{suffix}" for axis in ("row", "col") for suffix in suffixes]


ARITHMETIC = ["add", "sub", "mul", "div", "maximum", "minimum", "fmod", "rem"]
BITWISE = ["and_", "or_", "xor", "shl", "shr"]
WITH_SCALAR = [name.rstrip("_") + "s" for name in ARITHMETIC + BITWISE]
UNARY = ["neg", "abs", "exp", "log", "sqrt", "rsqrt", "recip", "sin", "cos", "relu", "not_"]
PARTIAL = ["part_add", "part_mul", "part_max", "part_min"]
EXPANDING = _by_row_and_column(
    *(f"expand_{name}" for name in ("add", "sub", "mul", "div", "max", "min", "expdif"))
)
REDUCTIONS = _by_row_and_column("sum", "prod", "max", "min")
ARG_REDUCTIONS = _by_row_and_column("argmax", "argmin")
