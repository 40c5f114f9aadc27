"""Runs one pypto-lib script, and prints what its kernel and its torch golden each cost, as JSON.

Usage: time_script.py THREADS REPEATS SCRIPT
"""

import json
import re
import runpy
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import golden
import torch
from checkout import SURVIVABLE

import truetile
from truetile.arrays import Array
from truetile.program import Options, Program, Run
from truetile.session import Listener, Session, use_session


def resident_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024


class Costs(Listener):
    """Times are sums over the script's cases, and sizes are those of its largest."""

    def __init__(self) -> None:
        self.totals = dict.fromkeys(("golden", "lower", "run", "arguments", "extra_memory"), 0.0)
        self._resident_before = 0

    def before_run(self, program: Program, arguments: Mapping[str, Array]) -> None:
        size = sum(array.nbytes for array in arguments.values())
        self.totals["arguments"] = max(self.totals["arguments"], size)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        self._resident_before = resident_bytes("VmRSS")

    def after_run(self, run: Run) -> None:
        extra = resident_bytes("VmHWM") - self._resident_before
        self.totals["extra_memory"] = max(self.totals["extra_memory"], extra)
        self.totals["lower"] += run.program.lower_seconds
        self.totals["run"] += run.seconds

    def timing_golden(self, harness: Callable[..., Any]) -> Callable[..., Any]:
        def run(*args: Any, golden_fn: Callable[..., None], **named: Any) -> Any:
            def timed(tensors: Any) -> None:
                start = perf_counter()
                golden_fn(tensors)
                self.totals["golden"] += perf_counter() - start

            return harness(*args, golden_fn=timed, **named)

        return run


def measure(script: str, threads: int) -> dict[str, float]:
    costs = Costs()
    timed = {name: costs.timing_golden(getattr(golden, name)) for name in ("run", "run_jit")}
    torch.manual_seed(0)
    with (
        patch.multiple(golden, **timed),
        use_session(Session(Options(threads=threads, ignore=SURVIVABLE), [costs])),
        redirect_stdout(sys.stderr),
    ):
        runpy.run_path(script, run_name="__main__")
    return costs.totals


def main() -> None:
    threads, repeats, script = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    torch.set_num_threads(threads)
    truetile.enable_standins()
    sys.argv = [script]
    sys.path.insert(0, str(Path(script).parent))
    rounds = [measure(script, threads) for _ in range(repeats)]
    best = {name: min(totals[name] for totals in rounds) for name in rounds[0]}
    print(json.dumps(best | {"extra_memory": max(totals["extra_memory"] for totals in rounds)}))


if __name__ == "__main__":
    main()
