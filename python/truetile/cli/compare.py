"""The `compare` command."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from truetile.cli.exits import FAILED, FINE
from truetile.cli.output import print_text, reserve, write_text
from truetile.cli.terminal import Terminal
from truetile.errors import InputError, KernelError
from truetile.goldens.manifest import MANIFEST, call_folder, read_manifest
from truetile.goldens.reading import read_golden
from truetile.judging.actuals import read_dumps, read_outputs
from truetile.judging.page import Page
from truetile.judging.verdict import Verdict, dump_types, judge, output_types
from truetile.session import current_session


def compare(arguments: Namespace, terminal: Terminal) -> int:
    if arguments.html:
        reserve(arguments.html)
    calls = _count_calls(arguments.golden)
    if (extra := call_folder(arguments.actual, calls + 1)).exists():
        raise InputError(f"{extra}: the golden has no call {calls + 1}")
    page, failures = Page(), 0
    for number in range(1, calls + 1):
        try:
            verdict = _judge_call(arguments, number)
        except KernelError as error:  # exit code 1 must mean that the device is wrong
            raise InputError(f"{arguments.golden}: its kernel cannot be rerun:\n{error}") from None
        print_text(f"call {number} of {calls}: {verdict}\n" if calls > 1 else str(verdict))
        failures += not verdict.passed
        if arguments.html:
            page.add(verdict)
    if calls > 1:
        print_text(f"FAIL: {failures} of {calls} calls" if failures else f"PASS: all {calls} calls")
    if arguments.html:
        write_text(arguments.html, page.render())
    return FAILED if failures else FINE


def _count_calls(golden: Path) -> int:
    calls = read_manifest(golden).calls
    if calls < 1:
        raise InputError(f"{golden / MANIFEST}: it is damaged: it lists {calls} calls")
    # A later call's manifest counts the whole run's calls too.
    folder = golden.resolve()
    is_later_call = folder.name.isdecimal() and (folder.parent / MANIFEST).exists()
    return 1 if is_later_call and not call_folder(golden, 2).exists() else calls


def _judge_call(arguments: Namespace, number: int) -> Verdict:
    options = replace(current_session().options, progress=None)  # that follows a session's calls
    golden = read_golden(call_folder(arguments.golden, number))
    actual = read_outputs(call_folder(arguments.actual, number), output_types(golden))
    dumps = {}
    if arguments.dumps:
        dumps = read_dumps(call_folder(arguments.dumps, number), dump_types(golden, options))
    return judge(
        golden,
        actual,
        rtol=arguments.rtol,
        atol=arguments.atol,
        exact=arguments.exact,
        profile=arguments.profile,
        dumps=dumps,
        options=options,
    )
