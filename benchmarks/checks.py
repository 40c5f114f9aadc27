"""Reruns a pypto-lib checkout's kernels: without checks, with an edge cut, or on more threads."""

import argparse
import json
import sys
from pathlib import Path
from statistics import geometric_mean

from checkout import BENCHMARKS, expand, run_python


def describe(what: str, result: dict[str, float]) -> tuple[float | None, str]:
    if what == "cost":
        ratio = result["checked"] / result["unchecked"]
        return ratio, f"{result['unchecked'] * 1e3:.1f} ms, and {ratio:.2f} times that with checks"
    if what == "threads":
        ratio = result["one"] / result["two"]
        limit = f"two separate runs gain {2 * result['one'] / result['pair']:.2f}"
        return ratio, f"{result['one'] * 1e3:.1f} ms, and {ratio:.2f} times as fast on two; {limit}"
    return None, f"{result['racy']} of {result['named']} cut deps= give a race"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["cost", "edges", "threads"])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("scripts", nargs="*", default=BENCHMARKS, help="paths, or single-card")
    options = parser.parse_args()
    checkout, worker = (
        options.checkout.resolve(),
        Path(__file__).resolve().with_name("check_script.py"),
    )
    ratios, failed = [], []
    for script in expand(options.scripts):
        process = run_python(checkout, worker, options.what, checkout / script)
        for result in map(json.loads, process.stdout.splitlines()):
            ratio, line = describe(options.what, result)
            print(f"{script}: {line}", flush=True)
            if ratio is not None:
                ratios.append(ratio)
        if process.returncode != 0:
            failed.append(script)
            print(process.stderr[-3000:], file=sys.stderr)
    if ratios:
        spread = f"from {min(ratios):.2f} to {max(ratios):.2f}"
        print(f"geometric mean {geometric_mean(ratios):.2f}, {spread}")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
