"""Long runs: signals, and progress on a terminal."""

import os
import pty
import select
import signal
import time
from pathlib import Path

import pytest
from cli_process import Command, snapshot, truetile_command, write_script

GENEROUS_SECONDS = 20


def wait_until_the_inputs_are_drafted():
    deadline = time.monotonic() + GENEROUS_SECONDS
    while not list(Path().glob(".truetile-*/draft/in/y.npy")):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("number", "threads", "code"),
    [(signal.SIGINT, "1", 130), (signal.SIGINT, "3", 130), (signal.SIGTERM, "3", 143)],
)
def test_a_signal_stops_the_kernel_and_leaves_the_old_golden(number, threads, code):
    golden = ["golden", "--out", "g", "--format", "npy", "--threads", threads]
    truetile_command("", *golden, "cli_kernels.py:accumulate")
    before = snapshot(".")
    command = Command(*golden, "cli_kernels.py:endless")
    wait_until_the_inputs_are_drafted()
    time.sleep(0.8)  # long enough for progress to show, if it wrongly did so off a terminal
    os.kill(command.process.pid, number)
    result = command.wait(GENEROUS_SECONDS)
    assert (result.code, snapshot(".")) == (code, before)
    assert result.err == "note: made from seed 0: y\nerror: interrupted\n"


def test_an_interrupt_that_the_script_swallows_writes_no_golden():
    write_script("try: endless(np.zeros((4, 16), 'f4'))\nexcept KeyboardInterrupt: pass")
    command = Command("golden", "--out", "g", "--format", "npy", "script.py")
    wait_until_the_inputs_are_drafted()
    os.kill(command.process.pid, signal.SIGINT)
    assert command.wait(GENEROUS_SECONDS).code == 1
    assert not Path("g").exists()


def test_a_terminal_shows_progress_and_gets_its_cursor_back():
    write_script("endless(np.zeros((4, 16), 'f4'))")
    screen, terminal = pty.openpty()
    command = Command("run", "script.py", stderr=os.ttyname(terminal))

    def read_until(text):
        shown = b""
        while text not in shown and select.select([screen], [], [], GENEROUS_SECONDS)[0]:
            shown += os.read(screen, 4096)
        return shown

    running = read_until(b"blocks done")
    os.kill(command.process.pid, signal.SIGINT)
    ending = read_until(b"interrupted")
    assert command.wait(GENEROUS_SECONDS).code == 130
    os.close(screen)
    os.close(terminal)
    assert b"endless" in running
    assert b"\x1b[?25h" in ending


def test_ctrl_c_reaches_a_kernel_on_another_thread():
    write_script("""
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor() as pool:
            pool.submit(endless, np.zeros((4, 16), "f4")).result()
    """)
    command = Command("golden", "--out", "g", "--format", "npy", "script.py")
    wait_until_the_inputs_are_drafted()
    os.kill(command.process.pid, signal.SIGINT)
    result = command.wait(GENEROUS_SECONDS)
    assert (result.code, result.err) == (130, "error: interrupted\n")
