"""How time and memory grow at ten times the size, for kernels that are mostly bookkeeping."""

import argparse
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from resource import RUSAGE_SELF, getrusage

import numpy as np

import truetile
from truetile.program import Options

ROW = "[1, 64]"


def copy(source: str, target: str, at: str = "%i", valid: str = ROW) -> str:
    return f"""
        %row = load {source}, [{at}, 0], {valid} shape={ROW}
        store {target}, %row, [{at}, 0], {ROW if target == "%scratch" else valid}
    """


def blocks(body: str) -> str:
    return f"launch @N edges=inferred {{ (%i: index)\n{body}\n}}\n"


def tasks(body: str, before: str = "", parallel: str = "true", edges: str = "inferred") -> str:
    task = f"launch 1 edges={edges} {{ (%block: index)\n{body}\n}}"
    return f"for 0, @N, 1 parallel={parallel} {{ (%i: index)\n{before}\n{task}\n}}\n"


def sliced(source: str, target: str) -> str:
    cuts = f"%from = view.slice {source}, [%i, 0], {ROW}\n%to = view.slice {target}, [%i, 0], {ROW}"
    return tasks(copy("%from", "%to", "0"), cuts)


def scalars(source: str, target: str) -> str:
    cell = f"%cell = load.scalar {source}, [%i, 0]"
    return tasks(f"{cell}\nstore.scalar {target}, %cell, [%i, 0] cached=true")


def in_pairs(source: str, target: str) -> str:
    """The stores repeat the same bits. That is only a warning, so the checks look at each."""
    return f"{copy(source, target)}\n%to = xor %i, 1\nstore {target}, %row, [%to, 0], {ROW}"


def with_padding(source: str, target: str) -> str:
    return (
        f"%row = load {source}, [%i, 0], [1, 50] shape={ROW}\nstore {target}, %row, [%i, 0], {ROW}"
    )


# Each takes rows from one tensor to another. A code means that every row has that finding.
STAGES: dict[str, tuple[Callable[[str, str], str], str | None]] = {
    "blocks": (lambda *ends: blocks(copy(*ends)), None),
    "blocks with undefined padding": (lambda *ends: blocks(copy(*ends, valid="[1, 50]")), None),
    "tasks in a chain": (lambda *ends: tasks(copy(*ends), parallel="false"), None),
    "parallel tasks": (lambda *ends: tasks(copy(*ends)), None),
    "parallel tasks on slices": (sliced, None),
    "parallel tasks with scalar stores": (scalars, None),
    "blocks that race in pairs": (lambda *ends: blocks(in_pairs(*ends)), "race"),
    "tasks that race in pairs": (lambda *ends: tasks(in_pairs(*ends), edges="named"), "race"),
    "undefined outputs": (lambda *ends: blocks(with_padding(*ends)), "undefined-value"),
}


def measure(name: str, size: int, threads: int) -> tuple[float, float]:
    """The best seconds, and the growth of this process's peak in MB."""
    stage, code = STAGES[name]
    first, second = stage("%x", "%scratch"), stage("%scratch", "%y")
    second = re.sub(r"%(i|block|row|cell|from|to)\b", r"%\1.again", second)
    text = f"""kir 1
        kernel @growth(%x: in f32[@N, 64], %y: inout f32[@N, 64]) {{
          %scratch = alloc [@N, 64] dtype=f32
          {first}{second}
        }}"""
    program = truetile.Program.parse(text.replace("@N", str(size)))
    x, y = np.full((size, 64), 2, np.float32), np.ones((size, 64), np.float32)
    arguments, options = program.bind({"x": x, "y": y}), Options(threads=threads)
    peak = getrusage(RUSAGE_SELF).ru_maxrss
    runs = [program.execute(arguments, options)]
    growth = getrusage(RUSAGE_SELF).ru_maxrss - peak
    runs += [program.execute(arguments, options) for _ in range(9)]
    assert (y[:, 0] == 2).all()
    assert {finding.code for finding in runs[0].findings} == {code} - {None}
    return min(run.seconds for run in runs), growth / 1e3


def measure_apart(name: str, size: int, threads: int) -> tuple[float, float]:
    # A forked child would have one thread.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(measure, name, size, threads).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=5000, help="the smaller number of rows")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print("| Kernel | Time (ms) | Grows by | Memory (MB) | Grows by |\n|---|--:|--:|--:|--:|")
    sizes = options.size, 10 * options.size
    for name in STAGES:
        # The sizes take turns, so that a busy spell of the host cannot fall on just one.
        rounds = [[measure_apart(name, size, options.threads) for size in sizes] for _ in range(3)]
        (time, memory), (more_time, more_memory) = np.min(rounds, axis=0)
        of_time = f"{time * 1e3:.1f} | {more_time / time:.1f}"
        print(f"| {name} | {of_time} | {memory:.1f} | {more_memory / memory:.1f} |", flush=True)


if __name__ == "__main__":
    main()
