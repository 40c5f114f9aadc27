"""One kernel call with its derived bounds, ready to judge other runs of it."""

from collections.abc import Mapping
from functools import partial
from time import process_time
from timeit import timeit

from truetile.arrays import Array
from truetile.judging.comparison import compare
from truetile.judging.derivation import derive
from truetile.judging.rules import Derived
from truetile.program import Options, Program, Run

# A device gives some value where truetile gives these.
NOT_FATAL = {"undefined-value", "unwritten-output"}
TIMINGS = 3


class Trial:
    def __init__(self, program: Program, inputs: Mapping[str, Array], profile: str) -> None:
        self.program, self.inputs, self.profile = program, inputs, profile
        self.exact = self.run(program)
        self.bounds = derive(program, inputs, profile).tensors

    def run(self, program: Program, vary: int | None = None) -> Run:
        arrays = {**self.inputs, **{n: self.inputs[n].copy() for n in self.program.output_names}}
        return program.execute(arrays, Options(threads=1, vary=vary, profile=self.profile))

    def rejects(self, run: Run) -> bool:
        rule = Derived(self.profile)
        return any(
            compare(
                name, bounds.exact, run.outputs[name], rule, self.exact.unwritten(name), bounds
            ).wrong
            for name, bounds in self.bounds.items()
        )

    def shows(self, run: Run) -> bool:
        """Whether a fault ran to its end, and changed an output."""
        errors = {finding.code for finding in run.findings if finding.is_error}
        exact = self.exact.outputs
        return errors <= NOT_FATAL and any(
            exact[n].tobytes() != run.outputs[n].tobytes() for n in exact
        )

    def cost(self) -> dict[str, float]:
        """In processor time, on one thread."""
        arrays = {**self.inputs, **{n: self.inputs[n].copy() for n in self.program.output_names}}
        rounds = []
        for _ in range(TIMINGS):
            for name in self.program.output_names:
                arrays[name][...] = self.inputs[name]
            sides = (
                partial(self.program.execute, arrays, Options(threads=1)),
                partial(derive, self.program, self.inputs, self.profile),
            )
            rounds.append([timeit(side, timer=process_time, number=1) for side in sides])
        return dict(zip(("run", "derive"), map(min, zip(*rounds, strict=True)), strict=True))
