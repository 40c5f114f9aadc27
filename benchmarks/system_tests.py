"""Runs a PyPTO checkout's single-card system tests, and its self-checking examples, unmodified."""

import argparse
import contextlib
import io
import os
import runpy
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

import truetile

SLOW_SECONDS = 3
SUITES = ["tests/st/runtime", "tests/st/examples"]
EXAMPLES = [
    "examples/beginner/0*.py",
    "examples/intermediate/0[1-47]*.py",
    "examples/advanced/0*.py",
    "examples/models/0[124679]*.py",
    "examples/runtime/[a-z]*.py",
    "examples/distributed/0*.py",
]


def cause_of(error: BaseException) -> str:
    if isinstance(error, truetile.KernelError):
        finding = next(finding for finding in error.findings if finding.is_error)
        return f"{finding.code}: {finding.message}"
    return f"{type(error).__name__}: {str(error).strip().partition(os.linesep)[0]}"


class Tally:
    """Counts outcomes. It is also a pytest plugin."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.passes = 0
        self.failures: dict[str, list[str]] = defaultdict(list)
        self.skips = 0

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.duration > SLOW_SECONDS:
            print(f"{report.duration:.0f} s for {report.nodeid}", file=sys.stderr)
        if report.skipped:
            self.skips += 1
        elif report.passed and report.when == "call":
            self.passes += 1

    def pytest_exception_interact(self, node: pytest.Item, call: pytest.CallInfo) -> None:
        error = call.excinfo.value
        if isinstance(node, pytest.Collector):
            self.failures[f"not collected: {cause_of(error.__cause__ or error)}"].append(
                node.nodeid
            )
        else:
            self.failures[cause_of(error)].append(node.nodeid)

    def show(self) -> None:
        total = self.passes + sum(map(len, self.failures.values()))
        print(f"{self.title}: {self.passes} of {total} pass.")
        for cause, names in sorted(self.failures.items(), key=lambda item: -len(item[1])):
            print(f"  {len(names)} fail: {cause}", *names, sep="\n      ")
        if self.skips:
            print(f"  Upstream's own marks leave out {self.skips} more.")


def run_cases(checkout: Path, selection: list[str], max_gib: float, compiler: Path | None) -> Tally:
    tally = Tally("System tests")
    options = ["--noconftest", "--continue-on-collection-errors", "--tb=no", "--assert=plain"]
    options += ["-c", os.devnull, f"--rootdir={checkout}", "--import-mode=importlib"]
    options += ["-p", "no:cacheprovider", "-p", "system_adapter", f"--max-gib={max_gib}"]
    options += [f"--compiler={compiler}"] if compiler else []
    with contextlib.redirect_stdout(io.StringIO()) as log:
        status = pytest.main([*options, *(str(checkout / name) for name in selection)], [tally])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        sys.exit(f"pytest ended with {status!r}\n{log.getvalue()}")
    return tally


def run_examples(checkout: Path, patterns: list[str]) -> Tally:
    tally = Tally("Examples")
    for script in (path for pattern in patterns for path in sorted(checkout.glob(pattern))):
        sys.argv = [str(script)]
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                runpy.run_path(str(script), run_name="__main__")
        except (Exception, SystemExit) as error:
            if not isinstance(error, SystemExit) or error.code:
                tally.failures[cause_of(error)].append(str(script.relative_to(checkout)))
                continue
        tally.passes += 1
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("only", nargs="*", help="test ids and examples within the checkout")
    parser.add_argument(
        "--max-gib", type=float, default=2.0, help="a case with larger tensors counts as failed"
    )
    parser.add_argument(
        "--compiler",
        type=lambda path: Path(path).resolve(),
        help="the checkout's built pypto_core extension, for the cases that inspect it",
    )
    options = parser.parse_args()
    if options.compiler and not options.compiler.is_file():
        parser.error(f"{options.compiler} is not a file")
    checkout, chosen = options.checkout.resolve(), options.only or SUITES + EXAMPLES
    if not (checkout / SUITES[0]).is_dir():
        parser.error(f"{checkout} has no {SUITES[0]}")
    examples = [name for name in chosen if name.startswith("examples/")]
    cases = [name for name in chosen if name not in examples]

    truetile.enable_standins()
    sys.dont_write_bytecode = True
    sys.path += [str(checkout), str(checkout / "tests/st")]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # for what the scripts write
        tallies = [run_cases(checkout, cases, options.max_gib, options.compiler)] if cases else []
        tallies += [run_examples(checkout, examples)] if examples else []
        os.chdir(checkout)
    for tally in tallies:
        tally.show()
    return int(any(tally.failures for tally in tallies))


if __name__ == "__main__":
    sys.exit(main())
