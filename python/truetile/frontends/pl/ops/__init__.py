"""Importing this fills the op table."""

from truetile.frontends.pl.ops import (
    casts,
    collectives,
    constructs,
    creation,
    distributed,
    elementwise,
    gathers,
    lanes,
    matmul,
    memory,
    reductions,
    shapes,
    sorting,
    submits,
)

__all__ = [
    "casts",
    "collectives",
    "constructs",
    "creation",
    "distributed",
    "elementwise",
    "gathers",
    "lanes",
    "matmul",
    "memory",
    "reductions",
    "shapes",
    "sorting",
    "submits",
]
