"""Reruns a pypto-lib checkout's kernels: without checks, with an edge cut, or on more threads."""

import argparse
import json
import sys
from pathlib import Path
from statistics import geometric_mean

from checkout import BENCHMARKS, run_python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["cost", "edges", "threads"])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("scripts", nargs="*", default=BENCHMARKS)
    options = parser.parse_args()
    checkout, worker = (
        options.checkout.resolve(),
        Path(__file__).resolve().with_name("check_script.py"),
    )
    ratios = []
    for script in options.scripts:
        process = run_python(checkout, worker, options.what, checkout / script)
        if process.returncode != 0:
            sys.exit(f"{script} failed:\n{process.stderr[-3000:]}")
        result = json.loads(process.stdout)
        if options.what == "cost":
            ratios.append(result["checked"] / result["unchecked"])
            plain = f"{result['unchecked'] * 1e3:.1f} ms"
            print(f"{script}: {plain}, and {ratios[-1]:.2f} times that with checks", flush=True)
        elif options.what == "threads":
            ratios.append(result["one"] / result["two"])
            alone = f"{result['one'] * 1e3:.1f} ms"
            limit = f"two separate runs gain {2 * result['one'] / result['pair']:.2f}"
            print(
                f"{script}: {alone}, and {ratios[-1]:.2f} times as fast on two; {limit}", flush=True
            )
        else:
            print(
                f"{script}: {result['racy']} of {result['named']} cut deps= give a race", flush=True
            )
    if ratios:
        print(f"geometric mean {geometric_mean(ratios):.2f}, at most {max(ratios):.2f}")


if __name__ == "__main__":
    main()
