"""Tries the derived tolerances of the examples, and of a pypto-lib checkout's benchmark kernels, on
legal variations and on seeded faults."""

import argparse
import json
import sys
from pathlib import Path

from checkout import BENCHMARKS, run_python
from faults import KINDS

from truetile.profiles import PROFILES

HERE = Path(__file__).resolve().parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("scripts", nargs="*", help="paths within it, in place of both sets")
    parser.add_argument("--profile", choices=PROFILES, default="ieee")
    parser.add_argument("--variations", type=int, default=20, help="for each script")
    parser.add_argument("--faults", type=int, default=4, help="of each kind, for each script")
    options = parser.parse_args()
    checkout = options.checkout.resolve()
    scripts = [checkout / script for script in options.scripts or BENCHMARKS]
    if not options.scripts:
        scripts = sorted(HERE.parent.glob("examples/**/*.py")) + scripts

    print("| Script | Run (ms) | Derive / run | False alarms | Not judged | Faults rejected |")
    print("|---|--:|--:|--:|--:|---|")
    results = []
    for script in scripts:
        settings = options.profile, options.variations, options.faults
        process = run_python(checkout, HERE / "judge_script.py", *settings, script)
        if process.returncode != 0:
            sys.exit(f"{script} failed:\n{process.stderr[-3000:]}")
        results.append(counts := json.loads(process.stdout))
        faults = " ".join(f"{sum(ours for ours, _ in counts[k])}/{len(counts[k])}" for k in KINDS)
        print(
            f"| {script.parent.name}/{script.name} | {counts['run'] * 1e3:.1f} "
            f"| {counts['derive'] / counts['run']:.1f} | {counts['alarms']} "
            f"| {counts['free']} | {faults} |",
            flush=True,
        )
    alarms = sum(counts["alarms"] for counts in results)
    print(f"\n{alarms} of {len(results) * options.variations} legal runs are rejected.\n")
    print(
        "| Fault | Seeded | Derived bounds reject | Scripts' own checks reject |\n|---|--:|--:|--:|"
    )
    for kind in KINDS:
        verdicts = [verdict for counts in results for verdict in counts[kind]]
        ours, theirs = (sum(verdict[side] for verdict in verdicts) for side in (0, 1))
        print(f"| {kind} | {len(verdicts)} | {ours} | {theirs} |")


if __name__ == "__main__":
    main()
