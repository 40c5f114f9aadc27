"""What a correct device may give for each element."""

from dataclasses import dataclass

from truetile.arrays import Array
from truetile.findings import Location


@dataclass(frozen=True)
class Store:
    """One execution of an op that writes memory."""

    task: str
    block: int | None
    rank: int | None
    location: Location | None
    shape: tuple[int, ...]  # of the box that it writes; empty for scattered elements


@dataclass(frozen=True)
class Bounds:
    """One tensor. Each array has its shape.

    An element is right if it is free, if it and `exact` are both NaN, or if it lies from `low` to
    `high`. Where `is_tie` holds, it must be one of those two.
    """

    exact: Array
    low: Array
    high: Array
    is_tie: Array
    is_free: Array  # nothing bounds it; docs/tolerances.md lists the causes
    writer: Array  # the number of the last store to it in `Derivation.stores`, or -1


@dataclass(frozen=True)
class Derivation:
    tensors: dict[str, Bounds]
    stores: list[Store]  # in the order of the run
