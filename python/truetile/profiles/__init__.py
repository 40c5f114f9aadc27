"""How far each kind of device may be from the exact semantics. The figures are the JSON files."""

import json
from functools import cache
from importlib.resources import files
from math import ceil, ldexp
from typing import Any

from truetile import _core
from truetile.errors import InputError

PROFILES = ("ieee", "a2a3", "a5")

_PRECISION = {"f32": 24, "f16": 11}


@cache
def load_profile(name: str) -> "_core.Profile":
    if name not in PROFILES:
        raise InputError(f"there is no profile {name}; there are {', '.join(PROFILES)}")
    ieee, own = (
        json.loads(files(__name__).joinpath(f"{n}.json").read_bytes()) for n in ("ieee", name)
    )
    functions = {op: row for row in ieee["functions"] + own["functions"] for op in row["ops"]}
    return (
        tuple(
            (op, _ulps(row, "f32"), _ulps(row, "f16"), row.get("flushes", False))
            for op, row in functions.items()
        ),
        tuple(own["open_ties"]["ops"]),
    )


def _ulps(row: dict[str, Any], dtype: str) -> int:
    if "ulps" in row:
        return int(row["ulps"][dtype])
    return ceil(ldexp(row["relative"][dtype], _PRECISION[dtype]))
