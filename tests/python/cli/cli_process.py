"""Runs the command in a process of its own, forked from one that has done the slow imports."""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).parent / "data"
SCRIPT_HEADER = "import sys\nimport numpy as np\nfrom cli_kernels import *\n"

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["pytest", "truetile.cli"])


@dataclass
class Result:
    code: int
    out: str
    err: str


class Command:
    """A started `truetile` command. `stderr` names a file, such as a terminal, to use for that."""

    def __init__(self, *argv, without_torch=False, stderr=None):
        self._logs = Path(tempfile.mkdtemp())
        (self._logs / "err").touch()
        streams = self._logs / "out", stderr or self._logs / "err"
        self.process = _context.Process(target=_main, args=(argv, streams, without_torch))
        self.process.start()

    def wait(self, seconds=120):
        self.process.join(seconds)
        self.process.kill()
        self.process.join()
        out, err = ((self._logs / name).read_text() for name in ("out", "err"))
        shutil.rmtree(self._logs)
        return Result(self.process.exitcode, out, err)


def truetile_command(line, *more, **settings):
    return Command(*line.split(), *more, **settings).wait()


def write_script(body, name="script.py"):
    """A script that has NumPy and the test kernels; its body starts on line 4."""
    Path(name).write_text(SCRIPT_HEADER + textwrap.dedent(body).lstrip("\n"))


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def _main(argv, streams, without_torch):
    from truetile.cli import main

    for number, path in enumerate(streams, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOCTTY), number)
    # As an installed launcher finds it: no stand-ins, and no working directory.
    kept = [p for p in sys.path if "standins" not in p and Path(p).absolute() != Path.cwd()]
    sys.path[:] = ["launcher", *kept]
    os.environ["TERM"] = "xterm"
    # A test run in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if without_torch:
        sys.modules["torch"] = None
    sys.exit(main(argv))
