"""Puts truetile's objects in place of the real pypto's, in whatever a kernel can see."""

import enum
from collections.abc import Callable
from typing import Any

from truetile.frontends.pl.annotations import DATA_TYPES, Annotation, DynVar
from truetile.installed.names import is_from, standin_for, unreadable
from truetile.staging.refusal import Unsupported

_PLAIN = (int, float, str, bool, type(None))
_CONTAINERS = (list, tuple, set, frozenset, dict)


class Translator:
    """Remembers each answer, so that one real object always gives the same one of ours."""

    def __init__(self, read_function: Callable[[Any], object]) -> None:
        self._read_function = read_function
        self._seen: dict[int, tuple[object, object]] = {}  # holds each original, to keep its id

    def __call__(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) not in self._seen:
            is_container = isinstance(value, _CONTAINERS)
            if not is_container and not is_from("pypto", value):
                return value
            self._seen[id(value)] = value, value  # for a container that holds itself
            try:
                ours = self._container(value) if is_container else self._real(value)
            finally:
                del self._seen[id(value)]
            self._seen[id(value)] = value, ours
        return self._seen[id(value)][1]

    def _container(self, value: Any) -> Any:
        items = list(value.items() if isinstance(value, dict) else value)
        ours = [self(item) for item in items]
        if all(a is b for a, b in zip(items, ours, strict=True)):
            return value
        if type(value) in _CONTAINERS:
            return type(value)(ours)
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return value._make(ours)
        raise Unsupported(
            f"truetile cannot read the installed pypto's objects in a {type(value).__name__}",
            "use a plain list, tuple or dict",
        )

    def _real(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            members = standin_for(type(value)).__members__
            if value.name not in members:
                raise Unsupported(f"pl.{type(value).__name__}.{value.name} is not implemented")
            return members[value.name]
        match type(value).__name__:
            case "JITFunction":
                return self._read_function(value)
            case "DataType":
                return _dtype(value)
            case "DynVar":
                return DynVar(value.name)
            case "Scalar" if value.expr is None:
                return Annotation("Scalar", (self(value.dtype),))
            case "Scalar":  # arithmetic on pl.dynamic names, which is a dimension of its own
                return DynVar(f"({value.expr.as_python()})")
            case "Tensor" | "DistributedTensor" as kind if value.shape is not None:
                layout = () if value.layout is None else (value.layout,)
                memory = () if value.memref is None else (value.memref,)
                return Annotation(kind, self((value.shape, value.dtype, *layout, *memory)))
            case "Tile" if value.shape is not None:
                details = value.memref, value.memory_space, value.tile_view
                given = (detail for detail in details if detail is not None)
                return Annotation("Tile", self((value.shape, value.dtype, *given)))
            case "Array" if value.extent is not None:
                return Annotation("Array", self((value.extent, value.dtype)))
        return standin_for(value)


def _dtype(value: Any) -> Any:
    for name, ours in DATA_TYPES.items():
        if hasattr(type(value), name) and getattr(type(value), name) == value:
            return ours
    raise unreadable(value)
