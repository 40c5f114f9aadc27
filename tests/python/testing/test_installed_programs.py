"""The real package's @pl.program objects, which can only print themselves."""

import sys

import numpy as np
import pytest

import truetile

X = np.arange(16, dtype=np.float32).reshape(2, 8)
MATRIX = "pl.Tensor[[2, 8], pl.FP32]"

PRINTED = f"""
import pypto.language as pl

@pl.program
class Printed:
    @pl.function(type=pl.FunctionType.InCore, level=pl.Level.CHIP_DIE, role=pl.Role.SubWorker)
    def inner(x: {MATRIX}, i: pl.Tensor[[2, 8], pl.INT32], y: pl.Out[{MATRIX}]):
        t: {MATRIX} = pl.tensor.slice(x, [2, 8], [0, 0])
        y: {MATRIX} = pl.tensor.assemble(y, EXPRESSION, [0, 0])
        return y

    @pl.function(type=pl.FunctionType.Group, level=pl.Level.CORE_GROUP, role=pl.Role.SubWorker)
    def group(x: {MATRIX}, i: pl.Tensor[[2, 8], pl.INT32], y: pl.Out[{MATRIX}]):
        return self.inner(x, i, y)

    @pl.function(type=pl.FunctionType.Orchestration)
    def main(self, x: {MATRIX}, i: pl.Tensor[[2, 8], pl.INT32], y: pl.Out[{MATRIX}]):
        return self.group(x, i, y)
"""
ROTATED = np.tile(np.int32([1, 2, 3, 4, 5, 6, 7, 0]), (2, 1))


@pytest.fixture
def program(real_module):
    kind = real_module("from pypto.pypto_core import Program")["Program"]
    return lambda text: kind("Printed", text)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("pl.tensor.muls(t, 0.5)", X / 2),
        ("pl.tensor.gather(x, i, dim=-1)", np.roll(X, -1, axis=1)),
        ("pl.tensor.scatter(pl.tensor.muls(t, 0.0), i, t, dim=-1)", np.roll(X, 1, axis=1)),
    ],
)
def test_the_printers_spellings(program, expression, expected):
    real = program(PRINTED.replace("EXPRESSION", expression))
    package = sys.modules["pypto.language"]
    np.testing.assert_array_equal(truetile.run(real, X, ROTATED).outputs["y"], expected)
    assert sys.modules["pypto.language"] is package
    assert "pypto.language.tile" not in sys.modules


def test_a_finding_quotes_the_printed_line(program):
    with pytest.raises(truetile.KernelError, match=r"(?s)Printed as printed.*levitate\(t\)"):
        truetile.lower(program(PRINTED.replace("EXPRESSION", "pl.tensor.levitate(t)")))


def test_text_that_cannot_be_run_is_refused(program):
    with pytest.raises(truetile.InputError, match=r"cannot read Printed.*has no Hologram"):
        truetile.lower(program(PRINTED.replace("pl.Out", "pl.Hologram")))


def test_a_python_worker_is_refused(program):
    worker = """
    @pl.function(level=pl.Level.HOST, role=pl.Role.SubWorker)
    def report(x: pl.Tensor[[2, 8], pl.FP32]):
        log(x)
"""
    with pytest.raises(truetile.InputError, match=r"Printed\.report: it is plain Python"):
        truetile.lower(program(PRINTED + worker))
