"""The `truetile` command."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from truetile.backends import load_backend
from truetile.cli.arguments import parse_arguments
from truetile.cli.commands import COMMANDS, Command
from truetile.cli.exits import BAD_INPUT, FAILED
from truetile.cli.interrupts import Interrupts
from truetile.cli.output import reserve, write_text
from truetile.cli.progress import ProgressDisplay
from truetile.cli.report import Report
from truetile.cli.sarif import as_sarif
from truetile.cli.terminal import Terminal
from truetile.errors import InputError
from truetile.program import Options
from truetile.session import Listener, Session, use_session
from truetile.silencing import split_codes

if TYPE_CHECKING:
    from truetile.cli.graph import TaskGraph


def main(argv: Sequence[str] | None = None) -> int:
    """Gives the exit code. It takes over the process, as a script run by `python` does."""
    arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
    if arguments.command == "dap":
        from truetile.cli.dap import serve  # other commands should not wait for its imports

        return serve(_complete)
    return _complete(arguments, COMMANDS[arguments.command])


def _complete(arguments: Namespace, command: Command) -> int:
    terminal = Terminal(sys.stderr)
    try:
        report = Report(arguments.report, arguments.seed) if arguments.report else None
        graph = _task_graph(arguments.graph) if arguments.graph else None
        root = Path.cwd()  # the script may change it
        if arguments.sarif:
            reserve(arguments.sarif)
        code = _perform(command, arguments, terminal, [it for it in (report, graph) if it])
        if report:
            report.write(code, terminal.findings, terminal.errors)
        if graph:
            graph.write()
        if arguments.sarif:
            sarif = as_sarif(terminal.findings, root, succeeded=not terminal.errors)
            write_text(root / arguments.sarif, sarif)
    except InputError as error:  # one of those files
        terminal.show_failure(error)
        return BAD_INPUT
    return code


def _task_graph(path: Path) -> "TaskGraph":
    from truetile.cli.graph import TaskGraph  # other runs should not wait for its imports

    return TaskGraph(path)


def _perform(
    command: Command, arguments: Namespace, terminal: Terminal, recorders: Sequence[Listener]
) -> int:
    progress = ProgressDisplay(sys.stderr)
    interrupts = Interrupts()
    interrupts.install()

    def on_progress(task: str, blocks_done: int) -> None:
        interrupts.check()
        progress.update(task, blocks_done)

    listeners = [interrupts, progress, terminal, *recorders]
    try:
        options = _options(arguments, on_progress)
        with use_session(Session(options, listeners)), progress:
            code = command(arguments, terminal)
    except KeyboardInterrupt:
        terminal.show_error("interrupted")
        return interrupts.exit_code
    except Exception as error:  # a fault of our own still gets its report
        terminal.show_failure(error)
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    return FAILED if terminal.saw_error_finding else code


def _options(arguments: Namespace, on_progress: Callable[[str, int], None]) -> Options:
    settings = dict(arguments.backend_option)
    return Options(
        arguments.threads,
        arguments.simd,
        arguments.check_laws,
        on_progress,
        arguments.vary,
        arguments.profile,
        load_backend(arguments.backend, settings) if arguments.backend else None,
        ignore=frozenset(code for codes in arguments.ignore for code in split_codes(codes)),
        check_finite=arguments.check_finite,
        check_unread=arguments.check_unread,
        draws=arguments.graph is not None,
    )
