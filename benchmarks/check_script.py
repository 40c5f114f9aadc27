"""Measures kernel calls of one pypto-lib script for checks.py, and prints a line of JSON for each.

Usage: check_script.py (cost | edges | threads) SCRIPT
"""

import json
import re
import runpy
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import golden
import torch
from checkout import SURVIVABLE

import truetile
from truetile import _core
from truetile.arrays import Array
from truetile.program import Options, Program
from truetile.session import Listener, Session, use_session

_NAMED = re.compile(r"(= launch [^ ,]+, )\[[^\]]*%[^\]]*\]")


def run(program: Program, arguments: Mapping[str, Array], observes: bool) -> tuple[float, set[str]]:
    """The processor time, and the codes of the errors."""
    copies = program.with_copies(arguments)
    start = process_time()
    findings, *_ = program.call_core(_core.run, copies, Options(threads=1), False, observes, None)
    return process_time() - start, {code for code, severity, *_ in findings if severity == "error"}


def threads(program: Program, arguments: Mapping[str, Array]) -> dict[str, float]:
    """Nothing, for a call under 100 ms. torch has used its threads by now, to make the inputs.

    Two runs side by side never wait for each other, so they show what the second core is worth. The
    rounds end early once those have three times been nearly as quick as a run alone.
    """

    def seconds(count: int) -> float:
        return program.execute(program.with_copies(arguments), Options(threads=count)).seconds

    ones, twos, pairs = [], [], []
    start = perf_counter()
    with ThreadPoolExecutor(2) as pool:
        while True:
            ones.append(seconds(1))
            if min(ones) < 0.1:
                return {}
            twos.append(seconds(2))
            pairs.append(max(pool.map(seconds, (1, 1))))
            quiet_rounds = sum(pair < 1.05 * min(ones) for pair in pairs)
            if perf_counter() - start > (10 if quiet_rounds >= 3 else 60):
                return {"one": min(ones), "two": min(twos), "pair": min(pairs)}


def cost(program: Program, arguments: Mapping[str, Array]) -> dict[str, float]:
    rounds = [
        [run(program, arguments, observes)[0] for observes in (True, False)] for _ in range(5)
    ]
    return dict(zip(("checked", "unchecked"), map(min, zip(*rounds, strict=True)), strict=True))


def edges(program: Program, arguments: Mapping[str, Array]) -> dict[str, float]:
    """Cuts the named edges of one launch at a time. Inferred ones may make up for them."""
    text = str(program)
    cuts = [text[: it.start()] + f"{it[1]}[]" + text[it.end() :] for it in _NAMED.finditer(text)]
    racy = sum("race" in run(Program.parse(cut), arguments, True)[1] for cut in cuts)
    return {"named": len(cuts), "racy": racy}


class Calls(Listener):
    """Only `threads` goes on after the first."""

    def __init__(self, what: str) -> None:
        self.measure = {"cost": cost, "edges": edges, "threads": threads}[what]

    def before_run(self, program: Program, arguments: Mapping[str, Array]) -> None:
        if result := self.measure(program, arguments):
            print(json.dumps(result), file=sys.__stdout__, flush=True)
        if self.measure is not threads:
            raise SystemExit


def without_golden(harness: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **named: harness(*args, **{**named, "golden_fn": None})


def main() -> None:
    what, script = sys.argv[1:]
    torch.manual_seed(0)
    truetile.enable_standins()
    golden.run, golden.run_jit = without_golden(golden.run), without_golden(golden.run_jit)
    sys.argv = [script]
    sys.path.insert(0, str(Path(script).parent))
    session = Session(Options(ignore=SURVIVABLE), [Calls(what)])
    with use_session(session), redirect_stdout(sys.stderr):
        runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main()
