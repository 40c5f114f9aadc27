"""What each command does. Each gives an exit code or raises a TruetileError.

An import inside a function is one that a plain run should not wait for.
"""

import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace

from truetile import dtypes
from truetile.arrays import Array
from truetile.backends import load_backend
from truetile.cli.exits import FAILED, FINE
from truetile.cli.output import write_text
from truetile.cli.script import imported, load_kernel, run_script
from truetile.cli.terminal import Terminal
from truetile.debugging.record import Examiner, examining
from truetile.errors import InputError
from truetile.goldens.recording import recording
from truetile.inputs.completion import complete_inputs
from truetile.inputs.given import read_inputs
from truetile.kernel import Catalogue, Kernel
from truetile.loading import load_any, names_a_kernel
from truetile.program import Program
from truetile.session import current_session, use_session


def run(arguments: Namespace, terminal: Terminal) -> int:
    with ExitStack() as extras:
        if arguments.wide:
            from truetile.cli.wide import measuring_accuracy

            extras.enter_context(measuring_accuracy(terminal))
        if arguments.trace:
            from truetile.cli.trace import tracing

            extras.enter_context(tracing(arguments, terminal))
        return run_script(arguments.target, arguments.script_args, arguments.seed, terminal)


def golden(arguments: Namespace, terminal: Terminal) -> int:
    session = current_session()
    with recording(arguments.out, arguments.format, arguments.seed) as recorder:
        recorded = replace(session, listeners=[*session.listeners, recorder])
        if names_a_kernel(arguments.target):
            # Calls that the file makes as it is imported are not the one that was asked for.
            kernel, given = _kernel_and_inputs(arguments, terminal)
            with use_session(recorded):
                _call(kernel, given, arguments, terminal)
            code = FINE
        else:
            with use_session(recorded):
                code = run(arguments, terminal)
        if code != FINE or terminal.saw_error_finding:
            terminal.show_note("the run failed, so no golden is written")
            return code or FAILED
        recorder.publish()
    calls = "1 kernel call" if recorder.calls == 1 else f"{recorder.calls} kernel calls"
    terminal.show(f"wrote the golden of {calls} to {arguments.out}")
    return FINE


def ir(arguments: Namespace, terminal: Terminal) -> int:
    if arguments.out is not None:
        return _write_programs(arguments, terminal)
    program = _lowered(arguments, terminal)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `| head` ends it quietly
    sys.stdout.buffer.write(str(program).encode())  # a .kir file is UTF-8 in every locale
    return FINE


def _write_programs(arguments: Namespace, terminal: Terminal) -> int:
    def build(target: str) -> dict[str, Program]:
        found = load_any(target)
        if not isinstance(found, Catalogue):
            raise InputError(
                f"--out is for an @export, and {target} is one kernel, which is printed"
            )
        return found.build()

    programs = imported(build, arguments.target, arguments.seed, terminal)
    for stem, program in programs.items():
        current_session().report(program.warnings)
        write_text(arguments.out / f"{stem}.kir", str(program))
    terminal.show(f"wrote {', '.join(f'{stem}.kir' for stem in programs)} to {arguments.out}")
    return FINE


def emit(arguments: Namespace, terminal: Terminal) -> int:
    options = {"target": arguments.generation} if arguments.generation else {}
    backend = load_backend(arguments.subject, options | dict(arguments.backend_option))
    files, remarks = _lowered(arguments, terminal).emit(backend)
    for name, text in files.items():
        write_text(arguments.out / name, text)
    for remark in remarks:
        terminal.show_note(remark)
    terminal.show(f"wrote {', '.join(files)} to {arguments.out}")
    return FINE


def debug(arguments: Namespace, terminal: Terminal) -> int:
    from truetile.debugging.console import Console  # readline would change a script's input()

    return examine_calls(arguments, terminal, Console())


def examine_calls(arguments: Namespace, terminal: Terminal, examiner: Examiner) -> int:
    """Runs a script or one kernel, and hands the record of each call to a debugger."""
    session = current_session()
    quiet = replace(session, options=replace(session.options, progress=None))
    examined = examining(quiet, examiner, arguments.memory << 20)
    if not names_a_kernel(arguments.target):
        with use_session(examined):
            code = run(arguments, terminal)
        if code == FINE and not examiner.was_called and not terminal.findings:
            terminal.show_note(
                f"the script called no kernel; for one alone, give {arguments.target}:KERNEL"
            )
        return code
    kernel, given = _kernel_and_inputs(arguments, terminal)
    with use_session(examined), suppress(SystemExit):  # which is how a debugger quits
        _call(kernel, given, arguments, terminal)
    return FINE


def compare(arguments: Namespace, terminal: Terminal) -> int:
    from truetile.cli.compare import compare

    return compare(arguments, terminal)


def conform(arguments: Namespace, terminal: Terminal) -> int:
    from truetile.cli.conform import conform

    return conform(arguments)


Command = Callable[[Namespace, Terminal], int]

COMMANDS: dict[str, Command] = {
    "run": run,
    "golden": golden,
    "ir": ir,
    "debug": debug,
    "emit": emit,
    "compare": compare,
    "conform": conform,
}


def _lowered(arguments: Namespace, terminal: Terminal) -> Program:
    kernel, given = _kernel_and_inputs(arguments, terminal)
    program = current_session().lower(kernel, given, dict(arguments.dim))
    current_session().report(program.warnings)
    return program


def _kernel_and_inputs(
    arguments: Namespace, terminal: Terminal
) -> tuple[Kernel | Program, dict[str, Array]]:
    kernel = load_kernel(arguments.target, arguments.seed, terminal)
    singles, dims = dict(arguments.input), dict(arguments.dim)
    return kernel, read_inputs(kernel.parameters, arguments.inputs, singles, dims)


def _call(
    kernel: Kernel | Program, given: dict[str, Array], arguments: Namespace, terminal: Terminal
) -> None:
    session = current_session()
    inputs = complete_inputs(kernel.parameters, given, dict(arguments.dim), arguments.seed)
    program = session.lower(kernel, inputs)
    seeded = [p for p in program.parameters if p.name not in given and p.direction != "out"]
    if seeded:
        terminal.show_note(f"made from seed {arguments.seed}: {', '.join(p.name for p in seeded)}")
    integers = [parameter.name for parameter in seeded if parameter.dtype in dtypes.INTEGERS]
    earlier_findings = len(terminal.findings)
    try:
        session.run(program, inputs)
    finally:
        if integers and len(terminal.findings) > earlier_findings:
            terminal.show(
                f"help: the integers in {', '.join(integers)} are made up; if they are indices or "
                "lengths, give real ones with --input NAME=FILE or --input NAME=NUMBER"
            )
