"""Host code that has been compiled for a number of ranks."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from truetile.arrays import Array, to_torch
from truetile.frontends.pl.compiled import Compiled
from truetile.frontends.pl.enums import ParamDirection
from truetile.frontends.pl.function import Function
from truetile.frontends.pl.workers import Worker
from truetile.frontends.pl.world import World, restore_name, save_name
from truetile.kernel import Kernel
from truetile.program import Program
from truetile.signature import Parameter

_DIRECTIONS = {"in": ParamDirection.In, "out": ParamDirection.Out, "inout": ParamDirection.InOut}


@dataclass
class OnRanks(Kernel):
    entry: Function
    ranks: int
    kept_windows: dict[int, Array] | None = None  # None if each call starts with zeros

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self.entry.parameters

    def lower_as(self, parameters: Sequence[Parameter]) -> Program:
        world = World(self.ranks, retains_windows=self.kept_windows is not None)
        program = self.entry.lower_as(parameters, world)
        if corrected := world.corrected():
            program = self.entry.lower_as(parameters, corrected)
        if self.kept_windows is not None:
            for number in range(len(world.retained)):
                program.host_functions |= {
                    restore_name(number): partial(_restore, self.kept_windows, number),
                    save_name(number): partial(self.kept_windows.__setitem__, number),
                }
        return program


def _restore(kept: Mapping[int, Array], number: int, window: Array) -> None:
    window[...] = kept.get(number, 0)


def _call_with_list(callback: Callable[..., Any], *arrays: Array) -> None:
    callback([to_torch(array) for array in arrays])


class DistributedCompiledProgram(Compiled):
    def __init__(self, kernel: OnRanks, python_functions: Sequence[Function]) -> None:
        super().__init__(kernel)
        self._on_ranks = kernel
        self._python_functions = python_functions

    def _get_metadata(self) -> tuple[list[SimpleNamespace], list[int], list[Any]]:
        infos = [
            SimpleNamespace(name=p.name, direction=_DIRECTIONS[p.direction])
            for p in self._kernel.parameters
        ]
        return infos, self.output_indices, []

    def lower_early(self, args: Sequence[Any], named: Mapping[str, Any]) -> None:
        """Without arguments, the size of a window may not be known yet."""
        shapes = [parameter.shape or () for parameter in self._kernel.parameters]
        if args or named or all(isinstance(extent, int) for shape in shapes for extent in shape):
            super().lower_early(args, named)

    def for_worker(
        self, callbacks: Mapping[str, Callable[..., Any]], retains_windows: bool
    ) -> Compiled:
        prepared = copy(self)
        if retains_windows:
            prepared = DistributedCompiledProgram(
                replace(self._on_ranks, kept_windows={}), self._python_functions
            )
        prepared.host_functions = {}
        for function in self._python_functions:
            if callback := callbacks.get(function.name):
                prepared.host_functions[function.name] = partial(_call_with_list, callback)
            elif function.requires_runtime_binding:
                raise ValueError(f"callbacks has no function for {function.name}")
        return prepared

    def prepare(
        self, config: Any = None, *, extra_compiled: Sequence[Compiled] = (), **options: Any
    ) -> Worker:
        return Worker([self, *extra_compiled], **options)
