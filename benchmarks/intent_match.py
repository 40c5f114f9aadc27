"""Runs the Intent DSL's own examples, unmodified, against references in torch."""

import argparse
import re
import sys
import traceback
from pathlib import Path
from time import perf_counter

import torch
from intent_examples import load, mount
from intent_references import CASES
from intent_references.harness import Example

from truetile.findings import Finding
from truetile.program import Options, Run
from truetile.session import Listener, Session, use_session

STRUCTURED = re.compile(
    r"(fold|region|contract|histogram|quantize|atomic|random|arg_reduce|reduce|scan|alloc|while"
    r"|subregion|concat|load\.gather|store\.scatter)"
)
OPERATION = re.compile(r"^\s*(?:%[^=\n]* = )?([a-z][\w.]*)", re.MULTILINE)


class Witness(Listener):
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.kernels: set[str] = set()
        self.ops: set[str] = set()

    def on_finding(self, finding: Finding) -> None:
        self.findings.append(finding)

    def after_run(self, run: Run) -> None:
        self.kernels.add(run.program.name)
        self.ops.update(filter(STRUCTURED.match, OPERATION.findall(str(run.program))))


def attempt(file: str, options: Options, verbose: bool) -> Witness | None:
    """Runs every case of a file, and gives what they ran if all of them match."""
    witness, matches = Witness(), True
    for case in CASES[file]:
        torch.manual_seed(0)
        witness.findings.clear()
        start = perf_counter()
        try:
            with use_session(Session(options, [witness])):
                case(Example(load(file)))
            if witness.findings:
                raise AssertionError("\n".join(map(str, witness.findings)))
        except Exception as error:  # a crash is a result too
            matches = False
            frames = traceback.extract_tb(error.__traceback__)
            line = next((f.lineno for f in frames if f.name == case.__name__), "?")
            print(f"FAILED {file}: {case.__name__}, line {line}: {type(error).__name__}\n{error}\n")
        if verbose:
            print(f"{perf_counter() - start:6.2f} s  {file}: {case.__name__}")
    return witness if matches else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", type=Path, help="the checkout's folder examples/kernels")
    parser.add_argument("names", nargs="*", help="only files whose name has one of these in it")
    parser.add_argument("--check-laws", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="time each case")
    args = parser.parse_intermixed_args()
    mount(args.kernels.resolve())
    torch.set_num_threads(1)
    torch.set_default_dtype(torch.float64)

    files = [file for file in sorted(CASES) if any(name in file for name in args.names or [""])]
    options = Options(check_laws=args.check_laws)
    matched = [w for file in files if (w := attempt(file, options, args.verbose))]
    kernels = sum(len(witness.kernels) for witness in matched)
    ops = sorted({op for witness in matched for op in witness.ops})
    print(f"{len(matched)} of {len(files)} files match, in {kernels} kernels: {', '.join(ops)}.")
    return int(len(matched) < len(files) or not files)


if __name__ == "__main__":
    sys.exit(main())
