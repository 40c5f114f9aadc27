"""Tries the derived tolerances of the examples, and of a pypto-lib checkout's benchmark kernels, on
legal variations and on seeded faults."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from cast_kernels import cast_kernels
from checkout import BENCHMARKS, run_python
from faults import KINDS, mutants
from trial import Trial

from truetile import Program
from truetile.profiles import PROFILES

HERE = Path(__file__).resolve().parent


# With the others, these give 20 places for a bf16 accumulator.
ACCUMULATING = [
    "examples/advanced/multi_proj.py",
    "examples/intermediate/gemm.py",
    "models/deepseek_v4_flash_dspark/dspark_proj.py",
    "models/deepseek_v4_flash_dspark/gate.py",
    "models/deepseek_v4_flash_mtp/decode_compressor_ratio4.py",
    "models/deepseek_v4_flash_mtp/decode_compressor_ratio128.py",
    "models/deepseek_v4_flash_mtp/hc_post.py",
    "models/deepseek_v4_flash_mtp/prefill_compressor_ratio4.py",
]


def judge_cast_kernels(profile: str) -> Iterator[bool]:
    for program, inputs in cast_kernels():
        trial = Trial(program, inputs, profile)
        for text in mutants(str(program), "a wrong tie rule"):
            if trial.shows(run := trial.run(Program.parse(text))):
                yield trial.rejects(run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("scripts", nargs="*", help="paths within it, in place of the usual ones")
    parser.add_argument("--profile", choices=PROFILES, default="ieee")
    parser.add_argument("--variations", type=int, default=20, help="for each script")
    parser.add_argument("--faults", type=int, default=4, help="of each kind, for each script")
    options = parser.parse_args()
    checkout = options.checkout.resolve()
    scripts = [checkout / script for script in options.scripts or BENCHMARKS + ACCUMULATING]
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
    ties = list(judge_cast_kernels(options.profile))
    print(f"| a wrong tie rule, in cast_kernels.py | {len(ties)} | {sum(ties)} | |")


if __name__ == "__main__":
    main()
