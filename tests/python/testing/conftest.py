"""Puts a mock of the real pypto in the stand-in's place, for one test."""

import sys
from itertools import count
from pathlib import Path
from textwrap import dedent

import pytest


def _forget_pypto():
    names = [name for name in sys.modules if name.partition(".")[0] == "pypto"]
    return {name: sys.modules.pop(name) for name in names}


@pytest.fixture
def real_module(tmp_path, monkeypatch):
    """Runs a text as a module that has the mock as `pl`, and gives its names."""
    standins, numbers = _forget_pypto(), count()
    monkeypatch.syspath_prepend(Path(__file__).parent / "mock")

    def run(text, header=""):
        file = tmp_path / f"kernels_{next(numbers)}.py"
        file.write_text(f"{header}import pypto.language as pl\n{dedent(text)}")
        names = {"__name__": file.stem}
        exec(compile(file.read_text(), file, "exec"), names)
        return names

    yield run
    _forget_pypto()
    sys.modules.update(standins)
