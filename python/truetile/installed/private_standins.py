"""A copy of the stand-in for pypto that is never in sys.modules, where the real package is."""

import builtins
import threading
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from truetile.standins import FOLDER

_modules: dict[str, ModuleType] = {}
_loading = threading.RLock()


def standin_file(name: str) -> Path | None:
    path = FOLDER.joinpath(*name.split("."))
    return next((f for f in (path / "__init__.py", path.with_suffix(".py")) if f.is_file()), None)


def is_standin(module: ModuleType) -> bool:
    return FOLDER in Path(vars(module).get("__file__") or "").parents


def standin(name: str) -> ModuleType:
    with _loading:
        parent_name, _, leaf = name.rpartition(".")
        parent = standin(parent_name) if parent_name else None
        if name not in _modules:
            file = standin_file(name)
            if file is None:
                raise ModuleNotFoundError(f"truetile has no stand-in for {name}")
            module = _modules[name] = ModuleType(name)
            vars(module).update(__file__=str(file), __builtins__=BUILTINS)
            exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
            if parent:
                setattr(parent, leaf, module)
        return _modules[name]


def _import(
    name: str, outer: Any = None, own: Any = None, fromlist: Sequence[str] = (), level: int = 0
) -> ModuleType:
    if level or name.partition(".")[0] != "pypto":
        return builtins.__import__(name, outer, own, fromlist, level)
    module = standin(name)
    for member in fromlist or ():
        if member not in vars(module) and standin_file(f"{name}.{member}"):
            standin(f"{name}.{member}")
    return module if fromlist else standin("pypto")


# Code that runs with these finds the copy when it imports pypto.
BUILTINS = {**vars(builtins), "__import__": _import}
