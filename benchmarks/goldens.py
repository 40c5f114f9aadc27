"""Times the benchmark kernels of a pypto-lib checkout against their own torch goldens."""

import argparse
import json
import os
import sys
from pathlib import Path
from statistics import geometric_mean

from checkout import BENCHMARKS, expand, run_python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("scripts", nargs="*", default=BENCHMARKS, help="paths, or single-card")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3, help="each side keeps its best time")
    options = parser.parse_args()
    checkout, timer = (
        options.checkout.resolve(),
        Path(__file__).resolve().with_name("time_script.py"),
    )

    print(
        "| Script | Golden (ms) | Run (ms) | Lower (ms) | Golden / run | Golden / (lower + run) "
        "| Arguments (MB) | Extra memory (MB) |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    ratios, failed, behind = [], [], []
    for script in expand(options.scripts):
        process = run_python(checkout, timer, options.threads, options.repeats, checkout / script)
        if process.returncode != 0:
            print(f"| {script} | fails |", flush=True)
            print(process.stderr[-3000:], file=sys.stderr)
            failed.append(script)
            continue
        cost = json.loads(process.stdout)
        ratios.append(
            (cost["golden"] / cost["run"], cost["golden"] / (cost["lower"] + cost["run"]))
        )
        if cost["run"] > max(1.2 * cost["golden"], cost["golden"] + 0.02):
            behind.append(script)
        cells = [
            *(f"{cost[name] * 1e3:.1f}" for name in ("golden", "run", "lower")),
            *(f"{ratio:.2f}" for ratio in ratios[-1]),
            *(f"{cost[name] / 1e6:.0f}" for name in ("arguments", "extra_memory")),
        ]
        print(f"| {script} | {' | '.join(cells)} |", flush=True)
    means = " | ".join(f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    print(f"| Geometric mean | | | | {means} | | |")
    if behind:
        print(f"slower than the golden by 20% and 20 ms: {', '.join(behind)}", file=sys.stderr)
    if failed:
        sys.exit(f"failed, and left out of the mean: {', '.join(failed)}")


if __name__ == "__main__":
    main()
