"""Times what comes before a run: `truetile run`'s own start, and lowering the largest kernels."""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from timeit import timeit

from checkout import run_python

ROUNDS = 3
# A layer of each model that has a golden, and then the whole models, which take 87 GiB or more.
KERNELS = [
    "deepseek_v4_flash_mtp/prefill_layer.py:l3_prefill_layer",
    "deepseek_v4_pro/prefill_layer.py:l3_prefill_layer",
    "deepseek_v4_flash_mtp/decode_fwd_mtp.py:l3_decode_fwd_mtp",
    "deepseek_v4_pro/decode_fwd.py:l3_decode_fwd",
]


def added_start() -> float:
    """For a script that imports NumPy, as each does that has tensors. Under `truetile run` it
    imports `pl` too, so the stand-in counts as ours."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.py")
        script.write_text("import numpy\nimport pypto.language\n")
        # An installed package has its bytecode, which a checkout may lack.
        caching = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}

        def seconds(*arguments: str) -> float:
            command = [sys.executable, *arguments]
            return timeit(lambda: subprocess.run(command, env=caching, check=True), number=1)

        # In turns, so that both sides meet the host's quiet spells.
        rounds = [
            (seconds("-m", "truetile", "run", str(script)), seconds("-c", "import numpy"))
            for _ in range(30)
        ]
        ours, plain = map(min, zip(*rounds, strict=True))
        return ours - plain


def lower_once(script: Path, name: str) -> None:
    """Prints the seconds and the lines of IR. It needs a process in which nothing is cached."""
    import truetile
    from truetile.frontends.pl.world import World

    truetile.enable_standins()
    sys.argv = [str(script)]
    sys.path.insert(0, str(script.parent))
    kernel = getattr(importlib.import_module(script.stem), name)
    program = kernel.lower_as(kernel.settle({}), World(ranks=2))
    print(program.lower_seconds, str(program).count("\n"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--once", metavar="SCRIPT:KERNEL", help="lower just this, in this process")
    options = parser.parse_args()
    checkout = options.checkout.resolve()
    if options.once:
        script, name = options.once.split(":")
        return lower_once(checkout / "models" / script, name)
    print(f"`truetile run` adds {added_start():.2f} s to a script's start.\n")
    print("| Kernel | Lines of IR | Lowering (s) |\n|---|--:|--:|")
    for kernel in KERNELS:
        command = Path(__file__).resolve(), checkout, "--once", kernel
        rounds = [run_python(checkout, *command) for _ in range(ROUNDS)]
        if rounds[0].returncode != 0:
            sys.exit(f"{kernel} failed:\n{rounds[0].stderr[-3000:]}")
        seconds, lines = min(tuple(map(float, it.stdout.split()[-2:])) for it in rounds)
        print(f"| {kernel.split(':')[0]} | {lines:,.0f} | {seconds:.1f} |", flush=True)
    return None


if __name__ == "__main__":
    main()
