"""Importing this fills the op table."""

from truetile.frontends.pl.ops import (
    casts,
    constructs,
    creation,
    elementwise,
    gathers,
    matmul,
    memory,
    reductions,
    shapes,
    sorting,
)

__all__ = [
    "casts",
    "constructs",
    "creation",
    "elementwise",
    "gathers",
    "matmul",
    "memory",
    "reductions",
    "shapes",
    "sorting",
]
