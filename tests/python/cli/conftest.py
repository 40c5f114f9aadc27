"""Each test works in an empty folder that holds the test kernels."""

import shutil
import sys

import pytest
from cli_process import DATA


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    shutil.copy(DATA / "cli_kernels.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # truetile.load adds to it
    return tmp_path
