"""Where a kernel loses accuracy, from a second run with every float as f64."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from truetile import _core, dtypes
from truetile.arrays import Array
from truetile.errors import KernelError
from truetile.findings import Finding, Location
from truetile.program import Options, Program, Run, dense


@dataclass(frozen=True)
class Loss:
    """The local error of one op. docs/accuracy.md defines it."""

    location: Location | None
    op: str
    dtype: str
    elements: int
    inaccurate: int
    out_of_range: int
    lost: float  # the sum, over the inaccurate elements, of the share of their bits that is wrong
    worst: tuple[float, float, float]  # the ULP, what the dtype gives, and what f64 gives

    @property
    def score(self) -> float:
        return self.lost / self.elements

    def __add__(self, other: "Loss") -> "Loss":
        return replace(
            self,
            elements=self.elements + other.elements,
            inaccurate=self.inaccurate + other.inaccurate,
            out_of_range=self.out_of_range + other.out_of_range,
            lost=self.lost + other.lost,
            worst=max(self.worst, other.worst, key=lambda worst: worst[0]),
        )


@dataclass(frozen=True)
class Distance:
    """How far the written elements of an output are from the f64 run's."""

    dtype: str
    elements: int
    differing: int  # integers that differ, or floats that do while one of the two is not finite
    worst_ulps: float = 0.0
    error_norm: float = 0.0
    norm: float = 0.0

    def __add__(self, other: "Distance") -> "Distance":
        return Distance(
            self.dtype,
            self.elements + other.elements,
            self.differing + other.differing,
            max(self.worst_ulps, other.worst_ulps),
            float(np.hypot(self.error_norm, other.error_norm)),
            float(np.hypot(self.norm, other.norm)),
        )


def run_wide(
    program: Program, arrays: Mapping[str, Array], options: Options
) -> tuple[list[Loss], dict[str, Array]]:
    """Runs on copies, with every float as f64. Gives each op's loss, and what may be written."""
    working = {name: dense(array) for name, array in arrays.items()}
    findings, losses, written = program.call_core(_core.run_wide, working, options)
    if errors := [finding for finding in map(Finding.from_core, findings) if finding.is_error]:
        raise KernelError(map(program.restate, errors))
    outputs = {}
    for parameter, data in zip(program.parameters, written, strict=True):
        if data:
            given = working[parameter.name]
            dtype = np.float64 if parameter.dtype in dtypes.FLOATS else given.dtype
            outputs[parameter.name] = np.frombuffer(data, dtype).reshape(given.shape)
    return [Loss(Location.from_chain(loss[0]), *loss[1:]) for loss in losses], outputs


def measure(
    run: Run, on_entry: Mapping[str, Array], options: Options
) -> tuple[list[Loss], dict[str, Distance]]:
    """Repeats a run in f64, from the values that its arguments had on entry."""
    losses, outputs = run_wide(run.program, on_entry, options)
    distances = {}
    for name, wide in outputs.items():
        unwritten = run.unwritten(name)
        written = ... if unwritten is None else ~unwritten
        distances[name] = _distance(run.outputs[name][written].ravel(), wide[written].ravel())
    return losses, distances


def rank_lines(losses: Iterable[Loss]) -> list[Loss]:
    """The worst op of each line that has an inaccurate element, worst first."""
    ops: dict[tuple[Location | None, str, str], Loss] = {}
    for loss in losses:
        key = loss.location, loss.op, loss.dtype
        ops[key] = ops[key] + loss if key in ops else loss
    lines: dict[tuple[str, int] | None, Loss] = {}
    for loss in sorted(ops.values(), key=lambda loss: -loss.score):
        at = loss.location
        if loss.inaccurate:
            lines.setdefault((at.file, at.line) if at else None, loss)
    return list(lines.values())


def _distance(narrow: Array, wide: Array) -> Distance:
    dtype, elements = dtypes.FROM_NUMPY[narrow.dtype], narrow.size
    if dtype not in dtypes.FLOATS:
        return Distance(dtype, elements, int(np.count_nonzero(narrow != wide)))
    info = ml_dtypes.finfo(narrow.dtype)  # type: ignore[no-untyped-call]
    with np.errstate(all="ignore"):
        narrow = narrow.astype(np.float64)
        finite = np.isfinite(narrow) & np.isfinite(wide)
        alike = finite | (narrow == wide) | (np.isnan(narrow) & np.isnan(wide))
        errors, sizes = np.abs(narrow - wide)[finite], np.abs(wide[finite])
        exponents = np.frexp(np.maximum(sizes, float(info.smallest_normal)))[1] - 1
        return Distance(
            dtype,
            elements,
            int(np.count_nonzero(~alike)),
            float(np.ldexp(errors, info.nmant - exponents).max(initial=0)),
            float(np.linalg.norm(errors)),
            float(np.linalg.norm(sizes)),
        )
