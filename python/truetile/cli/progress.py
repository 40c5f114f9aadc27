"""A line on the terminal that shows a long kernel call going on."""

import threading
from collections.abc import Mapping
from time import monotonic
from typing import TYPE_CHECKING, TextIO

from truetile.arrays import Array
from truetile.findings import Finding
from truetile.program import Program, Run
from truetile.session import Listener

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5


class ProgressDisplay(Listener):
    """Follows the main thread's calls only, since there is one line to show them on."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty()
        self._kernel = ""
        self._start = 0.0
        self._line: Progress | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def before_run(self, program: Program, arguments: Mapping[str, Array]) -> None:
        if _on_main_thread():
            self._kernel, self._start = program.name, monotonic()

    def update(self, task: str, blocks_done: int) -> None:
        seconds = monotonic() - self._start
        if not self._is_terminal or not _on_main_thread() or seconds < _QUIET_SECONDS:
            return
        if self._line is None:
            self._line = _new_line(self._stream)
            self._line.start()
        where = f'{self._kernel}, task "{task}"' if task else self._kernel
        text = f"{where}: {blocks_done:,} blocks done in {seconds:.0f} s"
        self._line.update(self._line.task_ids[0], description=text, refresh=True)

    def on_finding(self, finding: Finding) -> None:
        self._clear()

    def after_run(self, run: Run) -> None:
        self._clear()

    def _clear(self) -> None:
        if self._line is not None and _on_main_thread():
            self._line.stop()
            self._line = None


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _new_line(stream: TextIO) -> "Progress":
    # Imported late, since most runs are over before they need it.
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn

    line = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(file=stream),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    line.add_task("", total=None)
    return line
