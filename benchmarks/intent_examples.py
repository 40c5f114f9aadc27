"""Lowers every kernel among the Intent DSL's own examples, unmodified, for any sizes."""

import argparse
import enum
import importlib
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any

import truetile

PACKAGE = "intent.examples.kernels"


def mount(kernels: Path) -> None:
    """Puts the folder where the examples import each other from."""
    truetile.enable_standins()
    importlib.import_module("intent")
    for name, path in ("intent.examples", []), (PACKAGE, [str(kernels)]):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = path


def load(name: str) -> ModuleType:
    """Takes a name such as streaming.attention."""
    return importlib.import_module(f"{PACKAGE}.{name}")


def _choices(module: ModuleType, name: str, kind: type) -> list[Any]:
    if issubclass(kind, enum.Enum):
        return list(kind)
    if kind is bool:
        return [False, True]
    return [getattr(module, name) if isinstance(getattr(module, name, None), kind) else kind(4)]


def variants(module: ModuleType) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each kernel, with each setting of its flags and enums."""
    import intent

    for kernel in vars(module).values():
        if isinstance(kernel, intent.KernelDefinition):
            kinds = {
                name: parameter.annotation.kind
                for name, parameter in kernel.signature.parameters.items()
                if isinstance(parameter.annotation, intent.language.Constexpr)
            }
            for values in product(*(_choices(module, *item) for item in kinds.items())):
                yield kernel, dict(zip(kinds, values, strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", type=Path, help="the checkout's folder examples/kernels")
    folder = parser.parse_args().kernels.resolve()
    mount(folder)
    import intent

    files = [file for file in sorted(folder.glob("*/*.py")) if file.stem != "__init__"]
    failed, lowered = set(), 0
    for file in files:
        for kernel, constexprs in variants(load(f"{file.parent.name}.{file.stem}")):
            try:
                text = str(truetile.lower(intent.jit(kernel, constexprs=constexprs)))
                truetile.Program.parse(text)
                lowered += 1
            except truetile.TruetileError as error:
                failed.add(file)
                print(f"{kernel.name} {constexprs}\n{error}\n")
    print(f"{len(files) - len(failed)} of {len(files)} files lower, in {lowered} variants.")
    return int(bool(failed) or not files)


if __name__ == "__main__":
    sys.exit(main())
