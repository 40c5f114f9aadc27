"""The ranks that host code runs on, and which of them share each window buffer."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from truetile.frontends.pl.values import Extent
from truetile.staging.emitter import Value

# The ranks that share a buffer, in order. Within it they are numbered from 0.
Group: TypeAlias = tuple[int, ...]


# The host functions that carry a buffer's contents from one call to the next.
restore_name = "restore window {}".format
save_name = "save window {}".format


@dataclass
class World:
    """A buffer's group is the ranks that are given it. That shows only as host code is lowered, so
    lowering assumes every rank, and starts again if that was wrong."""

    ranks: int
    retains_windows: bool = False  # from one call to the next
    assumed: dict[Hashable, Group] = field(default_factory=dict)
    trips: dict[Value, range] = field(default_factory=dict)  # of the loops with fixed bounds
    retained: list[Value] = field(default_factory=list)  # the buffers, if they are kept
    _given: dict[Hashable, set[int]] = field(default_factory=lambda: defaultdict(set))

    def group(self, buffer: Hashable) -> Group:
        return self.assumed.get(buffer, tuple(range(self.ranks)))

    def give(self, buffer: Hashable, device: Extent) -> None:
        devices: Iterable[int] = (
            [device] if isinstance(device, int) else self.trips.get(device.value, range(self.ranks))
        )
        self._given[buffer].update(rank for rank in range(self.ranks) if rank in devices)

    def corrected(self) -> "World | None":
        """The world to lower in again, if a group was not the one assumed."""
        found = {buffer: tuple(sorted(ranks)) for buffer, ranks in self._given.items() if ranks}
        if self.assumed or all(group == self.group(buffer) for buffer, group in found.items()):
            return None
        return World(self.ranks, self.retains_windows, found)
