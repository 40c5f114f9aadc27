"""The stand-ins for what the real pypto exports: its modules, ops, classes and dtypes."""

import inspect
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from truetile.installed.private_standins import is_standin, standin, standin_file
from truetile.staging.refusal import Unsupported

_FRONT_END = "truetile.frontends.pl"

# As kernels spell them. The real modules behind these have other names.
_NAMESPACES = (
    "",
    "tile",
    "tensor",
    "system",
    "array",
    "prefetch",
    "optimizations",
    "distributed",
    "distributed.system",
    "distributed.tensor",
    "distributed.tile",
)


def home(value: object) -> str:
    """The name of the module that defines a value, or its type."""
    if isinstance(value, ModuleType):
        return "truetile" if is_standin(value) else value.__name__
    if inspect.isfunction(value) and value.__globals__.get("__package__") == _FRONT_END:
        return "truetile"  # a stand-in's op, which claims to be pypto's
    is_named = isinstance(value, type) or inspect.isfunction(value)
    return str((value if is_named else type(value)).__module__)


def is_from(package: str, value: object) -> bool:
    return home(value).partition(".")[0] == package


def _namespaces() -> Iterator[tuple[str, ModuleType]]:
    """Only those that are imported already."""
    for path in _NAMESPACES:
        module = sys.modules.get("pypto.language")
        for part in filter(None, path.split(".")):
            module = vars(module).get(part) if module else None
        if module:
            yield f"pypto.language.{path}".rstrip("."), module


def standin_for(value: object) -> Any:
    """Goes by identity, so the name under which a script imported it does not matter."""
    for path, module in _namespaces():
        if value is module:
            return standin(path)
        for name, member in vars(module).items():
            is_exported = member is value and not isinstance(value, ModuleType) and name[0] != "_"
            if is_exported and hasattr(standin(path), name):
                return getattr(standin(path), name)
    if isinstance(value, ModuleType) and standin_file(value.__name__):
        return standin(value.__name__)
    raise unreadable(value)


def unreadable(value: object) -> Unsupported:
    if isinstance(value, ModuleType):
        what = f"the module {value.__name__}"
    elif isinstance(value, type) or inspect.isfunction(value):
        what = f"{home(value)}.{value.__name__}"
    else:
        what = f"a {home(value)}.{type(value).__name__}"
    return Unsupported(
        f"truetile cannot read {what} of the installed pypto",
        "run the script on the stand-ins, with `truetile golden`",
    )
