"""What a language gives the staging core."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from truetile.staging.emitter import Index, Value
from truetile.staging.refusal import Invalid

Storage = frozenset[Hashable]


@dataclass(frozen=True)
class Shown:
    """An IR value that a debugger shows, with the extents of its valid region if it has one."""

    data: Index
    valid: Sequence[Index] = ()


class Symbolic:
    """A value that is known only at run time. Everything else is a plain Python object.

    It is no ABC, since staging asks of every value whether it is one, and an ABC answers slowly.
    """

    __slots__ = ()

    storage: Storage = frozenset()  # of a value that can be updated in place; see storage.py

    @abstractmethod
    def parts(self) -> tuple[Index, ...]:
        """What control flow must carry: its data, and then any extents."""
        raise NotImplementedError

    @abstractmethod
    def with_parts(self, parts: Sequence[Index]) -> "Symbolic":
        raise NotImplementedError

    def with_storage(self, storage: Storage) -> "Symbolic":
        return self

    def is_same(self, other: "Symbolic") -> bool:
        """Overridden where `==` is an op of the language."""
        return self == other

    def shown(self) -> Any:
        """For a debugger: a Shown, another value, or a tuple or a dict of those."""
        return Shown(self.parts()[0])


_CONTAINERS = (list, tuple, dict, slice)


def symbolic_leaves(value: Any) -> list[Symbolic]:
    """The value if it is symbolic, or those that a list, a tuple, a dict or a slice holds."""
    if isinstance(value, Symbolic):
        return [value]
    if not isinstance(value, _CONTAINERS):
        return []
    if isinstance(value, slice):
        value = value.start, value.stop, value.step
    leaves = []
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, Symbolic):
            leaves.append(item)
        elif isinstance(item, _CONTAINERS):
            leaves += symbolic_leaves(item)
    return leaves


def storage_of(value: Any) -> Storage:
    if isinstance(value, Symbolic):
        return value.storage
    return frozenset().union(*[leaf.storage for leaf in symbolic_leaves(value)])


@dataclass(frozen=True)
class Unavailable:
    """Bound to a name that has no usable value. That is an error only if the name is read."""

    reason: str


NOT_ON_EVERY_PATH = Unavailable("is bound only inside a branch or a loop; bind it before that")


class Language(ABC):
    """The ops and policies of one language. Methods raise a Refusal to say no."""

    # Whether a name that only one branch, or only a loop, binds is usable afterwards.
    keeps_names_of_some_paths = True
    # Whether only one branch is staged for a run-time test that folds, as a test of sizes may.
    drops_dead_branches = True
    # The refusal of a return that could not be rewritten into branches.
    misplaced_return = "a return inside a loop, a task, or a branch that may go on"

    def choose(self, condition: Symbolic, if_true: Any, if_false: Any) -> Any:
        """A conditional expression whose test is known only at run time."""
        raise Invalid("the test of a conditional expression must be known at compile time")

    def assigned(self, value: Any, expression: ast.expr) -> Any:
        """What an assignment binds, given the value of its right side."""
        return value

    @abstractmethod
    def call(self, callee: Any, args: list[Any], named: dict[str, Any]) -> Any:
        """Gives NotImplemented to have Python make the call."""

    @abstractmethod
    def adopt(self, value: Any) -> Any:
        """What an object from outside the kernel stands for inside it."""

    @abstractmethod
    def attribute(self, value: Symbolic, name: str) -> Any: ...

    @abstractmethod
    def operator(self, operator: ast.AST, *operands: Any) -> Any:
        """A unary, binary, Boolean or comparison operator with a symbolic operand."""

    @abstractmethod
    def subscript(self, value: Symbolic, key: Any) -> Any: ...

    @abstractmethod
    def store_subscript(self, target: Any, key: Any, value: Any) -> Any:
        """Gives the new value of the target's name."""

    @abstractmethod
    def annotate(self, value: Any, annotation: ast.expr) -> Any:
        """The value that an annotated assignment binds."""

    @abstractmethod
    def condition(self, value: Any) -> Value: ...

    @abstractmethod
    def stage_for(self, statement: ast.For, iterable: Any) -> None: ...

    @abstractmethod
    def stage_with(self, statement: ast.With, item: ast.withitem, manager: Any) -> None:
        """Stages the item, and within it the later items and the body, by `Stager.with_body`."""

    @abstractmethod
    def common_form(self, a: Any, b: Any) -> Hashable | None:
        """What two values that meet at a join must both become; None if they cannot meet."""

    @abstractmethod
    def conform(self, value: Any, form: Any) -> Symbolic:
        """Values of one form differ only in their parts."""
