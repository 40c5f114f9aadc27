"""What is known of a task whose code is a cube function, a vector function, or one of each.

Such a task is first staged as any other. That survey notes what the functions use. If they must run
side by side, it is dropped, and the task is staged again with a block for each of their cores.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from truetile.frontends.pl.enums import SplitMode, member_name
from truetile.staging.emitter import Value
from truetile.staging.refusal import Invalid

LANES = 2
CUBE, VECTOR = "AIC", "AIV"
PEER = {CUBE: VECTOR, VECTOR: CUBE}
SIDE_NAMES = {CUBE: "cube", VECTOR: "vector"}

_SPLIT_AXES = {"NONE": None, "UP_DOWN": -2, "LEFT_RIGHT": -1}


def split_axis(mode: Any) -> int | None:
    """The axis that a pl.SplitMode halves, counted from the last."""
    return _SPLIT_AXES[member_name(mode, SplitMode)]


def numbered_split_axis(number: int) -> int | None:
    """As `split_axis`, for a pipe's code. 3 and 4 are 1 and 2 over an odd extent."""
    if number not in range(5):
        raise Invalid(f"a split is a number from 0 to 4, not {number}")
    return (None, -2, -1, -2, -1)[number]


@dataclass(eq=False)
class Member:
    """A function of the type AIC or AIV, in the task that calls it."""

    name: str
    side: str
    axis: int | None = None  # along which the lanes halve its tiles
    is_per_lane: bool = False  # it is written for one lane, so the compiler halves nothing
    is_dual: bool = False  # both lanes start it, although it may have no split
    reads_lane: bool = False

    def configure(self, attrs: Any) -> None:
        if not isinstance(attrs, Mapping):
            raise Invalid("a function's attributes must be a dict")
        if (mode := attrs.get("split")) is not None:
            self.axis = numbered_split_axis(mode) if isinstance(mode, int) else split_axis(mode)
        self.is_per_lane = bool(attrs.get("split_aiv", self.is_per_lane))
        self.is_dual = bool(attrs.get("dual_aiv_dispatch", self.is_dual))

    @property
    def cores(self) -> int:
        """One core stands for both lanes wherever they cannot tell that they are two."""
        differ = self.is_per_lane or (self.axis is not None and self.reads_lane)
        return LANES if self.side == VECTOR and differ else 1


@dataclass
class Group:
    outside: int  # the region that holds the launch
    members: dict[str, Member] = field(default_factory=dict)  # by side, in the order of their calls
    current: Member | None = None  # the one being staged
    exchanges: bool = False  # a member uses a pipe or an event
    has_barrier: bool = False
    # What the survey learnt of each pipe and event, under keys that their ops choose.
    channels: dict[Hashable, Any] = field(default_factory=dict)

    # The rest is for the second staging.
    core: Value | None = None  # the running core's position among `size`
    staged: set[str] = field(default_factory=set)  # sides
    member_writes: int = 0  # how many of the task's stores are in its members
    buffers: dict[Hashable, Value] = field(default_factory=dict)

    @property
    def is_survey(self) -> bool:
        return self.core is None

    @property
    def size(self) -> int:
        return sum(member.cores for member in self.members.values())

    @property
    def is_concurrent(self) -> bool:
        has_lanes = any(member.cores > 1 for member in self.members.values())
        return self.exchanges or has_lanes or (self.has_barrier and self.size > 1)

    def cores_of(self, side: str) -> range:
        """Positions among the task's cores. The cube is first."""
        first = 1 if side == VECTOR and CUBE in self.members else 0
        return range(first, first + (self.members[side].cores if side in self.members else 0))

    def core_names(self) -> list[str]:
        return [
            member.name if member.cores == 1 else f"{member.name} on lane {lane}"
            for _, member in sorted(self.members.items())
            for lane in range(member.cores)
        ]
