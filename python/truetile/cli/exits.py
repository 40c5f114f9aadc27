"""Exit codes, and the signals that end a command."""

import os
import signal
from types import FrameType

FINE, FAILED, BAD_INPUT = 0, 1, 2


class _Terminated(KeyboardInterrupt):
    """Unwinds as Ctrl-C does, so that a draft is removed and the report is written."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


def interrupt_code(interrupt: KeyboardInterrupt) -> int:
    return 128 + (interrupt.signal_number if isinstance(interrupt, _Terminated) else signal.SIGINT)


def stop_on_termination() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, _terminate)
    os.register_at_fork(after_in_child=_restore_defaults)


def _terminate(number: int, frame: FrameType | None) -> None:
    raise _Terminated(number)


def _restore_defaults() -> None:
    """A pool ends its workers with SIGTERM, and expects them to go quietly."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is _terminate:
            signal.signal(number, signal.SIG_DFL)
