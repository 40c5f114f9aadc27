"""One tensor of a device, judged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from truetile.arrays import Array
from truetile.judging.bounds import Bounds, Store
from truetile.judging.elements import bits, pick, places, ulps
from truetile.judging.rules import Derived, Rule, admits


@dataclass(frozen=True)
class Comparison:
    name: str
    exact: Array
    actual: Array
    bounds: Bounds | None  # None if nothing was derived
    stores: Sequence[Store]  # those that `bounds.writer` numbers
    is_judged: Array
    is_different: Array  # judged, and of other bits
    is_wrong: Array
    wrong: int
    ties: int
    free: int
    unwritten: int

    @property
    def judged(self) -> int:
        return self.exact.size - self.free - self.unwritten

    def errors(self, mask: Array) -> Iterator[tuple[Array, Array]]:
        """The places where a mask holds, in pieces, with their errors in ULP."""
        for at in places(mask):
            yield at, ulps(pick(self.exact, at), pick(self.actual, at))

    def wrong_by_store(self) -> dict[int, int]:
        """How many wrong elements each store wrote, in the run's order. -1 stands for no store."""
        if self.bounds is None:
            return {}
        counts = np.zeros(len(self.stores) + 1, np.int64)
        for at in places(self.is_wrong):
            numbers, amounts = np.unique(pick(self.bounds.writer, at), return_counts=True)
            counts[numbers + 1] += amounts
        return {int(slot) - 1: int(counts[slot]) for slot in np.flatnonzero(counts)}


def compare(
    name: str,
    exact: Array,
    actual: Array,
    rule: Rule,
    is_unwritten: "Array | None" = None,
    bounds: Bounds | None = None,
    stores: Sequence[Store] = (),
) -> Comparison:
    is_judged = np.ones(exact.shape, np.bool_)
    if is_unwritten is not None:
        is_judged &= ~is_unwritten
    written = int(np.count_nonzero(is_judged))
    ties = 0
    if bounds and isinstance(rule, Derived):
        is_judged &= ~bounds.is_free
        ties = int(np.count_nonzero(bounds.is_tie & is_judged))
    # Most of a large output is often untouched, so only what differs gets a closer look.
    is_different = np.asarray((bits(exact) != bits(actual)) & is_judged)
    is_wrong = np.zeros(exact.shape, np.bool_)
    for at in places(is_different):
        is_wrong.reshape(-1)[at] = ~admits(rule, exact, actual, bounds, at)
    return Comparison(
        name,
        exact,
        actual,
        bounds,
        stores,
        is_judged,
        is_different,
        is_wrong,
        wrong=int(np.count_nonzero(is_wrong)),
        ties=ties,
        free=written - int(np.count_nonzero(is_judged)),
        unwritten=exact.size - written,
    )
