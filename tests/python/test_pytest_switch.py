"""pytest --truetile, on a suite that knows nothing of truetile."""

import os
import subprocess
import sys

SUITE = """
import numpy as np
import pypto.language as pl

@pl.jit.incore
def double(x: pl.Tensor, y: pl.Out[pl.Tensor]):
    y[:] = x + x

def test_double():
    y = np.zeros(2, np.float32)
    double(np.float32([1, 2]), y)
    assert y.tolist() == [2, 4]
"""


def run_suite(folder, conftest, tests, *options):
    (folder / "conftest.py").write_text(conftest)
    (folder / "test_suite.py").write_text(tests)
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "pytest_truetile", *options],
        cwd=folder,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_switch_comes_before_conftest(tmp_path):
    assert "1 passed" in run_suite(tmp_path, "import pypto", SUITE, "--truetile").stdout


def test_without_the_switch_nothing_is_imported(tmp_path):
    tests = "import sys\ndef test_it():\n    assert 'truetile' not in sys.modules"
    assert "1 passed" in run_suite(tmp_path, "", tests).stdout
