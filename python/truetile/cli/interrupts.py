"""The signals that end a command. Each unwinds as Ctrl-C does, so that a golden's draft is
removed and the report is written."""

import os
import signal
import threading
from collections.abc import Callable, Mapping
from types import FrameType

from truetile.arrays import Array
from truetile.program import Program
from truetile.session import Listener

_DEFAULT_HANDLERS: dict[int, Callable[[int, FrameType | None], object] | int] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
    signal.SIGHUP: signal.SIG_DFL,
}


class Interrupts(Listener):
    """Python interrupts only the main thread, so this stops the calls of the others."""

    def __init__(self) -> None:
        self._received: list[int] = []
        self._call = threading.local()

    def install(self) -> None:
        for number, default in _DEFAULT_HANDLERS.items():
            if signal.getsignal(number) == default:  # an ignored one, as under nohup, stays so
                signal.signal(number, self._receive)
        # A pool ends its workers with SIGTERM, and expects them to go quietly.
        os.register_at_fork(after_in_child=self._uninstall)

    @property
    def exit_code(self) -> int:
        return 128 + (self._received[-1] if self._received else signal.SIGINT)

    def before_run(self, program: Program, arguments: Mapping[str, Array]) -> None:
        self._call.earlier_signals = len(self._received)

    def check(self) -> None:
        """Raises if a signal has come since this thread's kernel call began."""
        if len(self._received) > self._call.earlier_signals:
            raise KeyboardInterrupt

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self._received.append(number)
        raise KeyboardInterrupt

    def _uninstall(self) -> None:
        for number, default in _DEFAULT_HANDLERS.items():
            if signal.getsignal(number) == self._receive:
                signal.signal(number, default)
