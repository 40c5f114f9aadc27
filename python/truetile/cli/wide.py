"""What `run --wide` does after each kernel call, and shows at the end."""

import linecache
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from truetile import dtypes
from truetile.accuracy import Distance, Loss, measure, rank_lines
from truetile.arrays import Array
from truetile.cli.terminal import Terminal
from truetile.errors import KernelError, TruetileError
from truetile.program import Options, Program, Run
from truetile.session import Listener, current_session, use_session

_MOST_LINES = 10


@contextmanager
def measuring_accuracy(terminal: Terminal) -> Iterator[None]:
    session = current_session()
    runs = WideRuns(session.options)
    try:
        # It comes first, so that the progress line lasts through the second run.
        with use_session(replace(session, listeners=[runs, *session.listeners])):
            yield
    finally:
        terminal.show(runs.describe())


@dataclass
class _Calls:
    losses: list[Loss] = field(default_factory=list)
    distances: dict[tuple[str, str], Distance] = field(default_factory=dict)  # by name and dtype
    refusals: dict[str, None] = field(default_factory=dict)  # a set that keeps its order
    measured: int = 0


class WideRuns(Listener):
    """Pools the calls of each kernel."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._kernels: dict[str, _Calls] = {}
        self._on_entry: dict[tuple[int, Program], dict[str, Array]] = {}  # by thread too
        self._lock = threading.Lock()

    def before_run(self, program: Program, arguments: Mapping[str, Array]) -> None:
        copies = {name: arguments[name].copy() for name in program.output_names}
        self._on_entry[threading.get_ident(), program] = {**arguments, **copies}

    def after_run(self, run: Run) -> None:
        on_entry = self._on_entry.pop((threading.get_ident(), run.program))
        if run.failed:
            return
        calls = self._kernels.setdefault(run.program.name, _Calls())
        try:
            losses, distances = measure(run, on_entry, self._options)
        except (TruetileError, MemoryError) as error:
            calls.refusals[_reason(error)] = None
            return
        with self._lock:
            calls.measured += 1
            calls.losses += losses
            for name, distance in distances.items():
                earlier = calls.distances.get(key := (name, distance.dtype))
                calls.distances[key] = earlier + distance if earlier else distance

    def describe(self) -> str:
        lines = [line for name, calls in self._kernels.items() for line in _describe(name, calls)]
        return "\n".join(lines) or "note: no kernel call finished, so none was run in f64"


def _reason(error: Exception) -> str:
    if isinstance(error, KernelError):
        finding = error.findings[0]
        return finding.message + (f" at {finding.location}" if finding.location else "")
    return str(error) or "it does not fit in this machine's memory"


def _describe(kernel: str, calls: _Calls) -> Iterator[str]:
    for reason in calls.refusals:
        yield f"note: a call of {kernel} could not be run in f64: {reason}"
    if not calls.measured:
        return
    yield f"{kernel} against f64, over {calls.measured} call{'s' * (calls.measured > 1)}:"
    for (name, dtype), distance in calls.distances.items():
        yield f"  output {name} ({dtype}): {_describe_distance(distance)}"
    ranked = rank_lines(calls.losses)
    yield "  lines that lose accuracy, worst first:" if ranked else "  no line loses accuracy"
    for number, loss in enumerate(ranked[:_MOST_LINES], start=1):
        yield from _describe_loss(number, loss)
    if len(ranked) > _MOST_LINES:
        yield f"  and {len(ranked) - _MOST_LINES} more"


def _describe_distance(distance: Distance) -> str:
    share = f"{distance.differing:,} of {distance.elements:,} elements"
    if distance.dtype not in dtypes.FLOATS:
        return f"{share} differ"
    parts = [f"{share} differ by an infinity or a NaN"] if distance.differing else []
    if distance.differing < distance.elements:
        parts.append(f"at worst {distance.worst_ulps:.3g} ULP")
    if distance.norm:
        parts.append(f"relative error {distance.error_norm / distance.norm:.2g} in norm")
    return ", ".join(parts) or "nothing is written"


def _describe_loss(number: int, loss: Loss) -> Iterator[str]:
    at, (_, narrow, wide) = loss.location, loss.worst
    percent = f"{100 * loss.score:.3g}%"
    yield f"  {number:>2}. {at or 'an unknown line'}: {loss.op} loses {percent} of its bits"
    if at and (source := linecache.getline(at.file, at.line).strip()):
        yield f"      | {source}"
    beyond = f", {loss.out_of_range:,} by overflow or underflow" if loss.out_of_range else ""
    yield f"      {loss.inaccurate:,} of {loss.elements:,} results are inaccurate{beyond}"
    yield f"      at worst, {loss.dtype} gives {narrow:.9g} where f64 gives {wide:.9g}"
