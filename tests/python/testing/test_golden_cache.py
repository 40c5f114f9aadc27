"""The cache behind the truetile_goldens fixture."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import testing_kernels as kernels

import truetile
from truetile.externals import EXTERNALS
from truetile.testing import cache

X = np.arange(16, dtype=np.float32).reshape(2, 8)


@pytest.fixture
def goldens(tmp_path):
    return cache.GoldenCache(tmp_path / "cache")


def scaled(goldens, x=X):
    return goldens.golden(kernels.scale, {"x": x}).outputs["y"].tolist()


def test_a_second_call_does_not_run_the_kernel(goldens, monkeypatch):
    assert scaled(goldens) == (X * 2).tolist()
    monkeypatch.delattr(truetile.Program, "execute")
    assert scaled(goldens) == (X * 2).tolist()


def test_the_key_has_the_inputs_the_constants_and_the_version(goldens, monkeypatch):
    scaled(goldens)
    assert scaled(goldens, -X) == (X * -2).tolist()
    monkeypatch.setattr(kernels, "FACTOR", 3.0)
    assert scaled(goldens) == (X * 3).tolist()
    monkeypatch.setattr(cache, "semantics_version", lambda: "next")
    scaled(goldens)
    assert (goldens.hits, goldens.misses) == (0, 4)


@pytest.mark.parametrize("file", ["out/y.npy", "manifest.json"])
def test_a_damaged_entry_is_made_again(goldens, file):
    scaled(goldens)
    (entry,) = goldens.folder.iterdir()
    (entry / file).write_bytes((entry / file).read_bytes()[:-4] + b"oops")
    assert scaled(goldens) == scaled(goldens) == (X * 2).tolist()
    assert (goldens.hits, goldens.misses) == (1, 2)


def test_a_kernel_that_calls_python_is_not_kept(goldens, monkeypatch):
    for value in (1, 2):
        monkeypatch.setitem(EXTERNALS, "foreign", lambda x, y, value=value: y.fill(value))
        assert (goldens.golden(kernels.calls_foreign, {"x": X}).outputs["y"] == value).all()


def test_an_error_is_not_kept(goldens):
    for _ in range(2):
        with pytest.raises(truetile.KernelError, match="race"):
            goldens.golden(kernels.racy, {"x": X})
    assert not list(goldens.folder.iterdir())


def test_a_hit_keeps_the_unwritten_elements_and_the_warnings(goldens):
    for _ in range(2):
        with pytest.warns(truetile.KernelWarning, match="unwritten"):
            golden = goldens.golden(kernels.first_row, {"x": X})
        assert golden.unwritten["y"].tolist() == [[False] * 8, [True] * 8]
    assert goldens.hits == 1


def test_a_hit_still_judges(goldens):
    goldens.assert_matches(kernels.scale, {"x": X}, {"y": X * 2}, exact=True)
    with pytest.raises(AssertionError, match="FAIL"):
        goldens.assert_matches(kernels.scale, {"x": X}, {"y": X * 3}, exact=True)
    assert goldens.hits == 1


SUITE = """
import numpy as np
import pypto.language as pl

@pl.jit.incore
def double(x: pl.Tensor[[1, 8], pl.FP32], y: pl.Out[pl.Tensor[[1, 8], pl.FP32]]):
    y[:, :] = x[:, :] + x[:, :]

def test_double(truetile_goldens):
    x = np.ones((1, 8), np.float32)
    truetile_goldens.assert_matches(double, {"x": x}, {"y": x * 2}, exact=True)
    print(f"hits={truetile_goldens.hits}")
"""


def test_the_fixture_lasts_from_one_pytest_run_to_the_next(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    path = os.pathsep.join([str(Path(__file__).parent / "mock"), *sys.path])
    for options, hits in [([], 0), ([], 1), (["-p", "no:cacheprovider"], 0)]:
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "-s", "-p", "pytest_truetile", *options],
            cwd=tmp_path,
            env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        assert f"hits={hits}" in result.stdout, result.stdout
