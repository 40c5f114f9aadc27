"""Kernels given as text, and what scripts ask of kernels and compiled programs."""

from pathlib import Path

import numpy as np
import pytest

import pypto.language as pl
import truetile
from pypto import ir, runtime
from pypto.backend.pto_backend import PartialCodegenError

X = np.arange(16, dtype=np.float32).reshape(2, 8)

TEXT = """
@pl.inline
def doubled(x: pl.Tensor):
    return pl.{op}(x, 2.0)

@pl.program
class Text:
    @pl.function(type=pl.FunctionType.InCore)
    def core(self, x: pl.Tensor[[2, 8], pl.FP32], y: pl.Out[pl.Tensor[[2, 8], pl.FP32]]):
        y[:, :] = doubled(x)

    @pl.function(type=pl.FunctionType.Orchestration)
    def main(self, x: pl.Tensor[[2, 8], pl.FP32], y: pl.Out[pl.Tensor[[2, 8], pl.FP32]]):
        self.core(x, y)
        {last}
"""


def text(op="mul", last="return y"):
    return TEXT.format(op=op, last=last)


def test_each_text_keeps_its_own_source(tmp_path):
    file = tmp_path / "kernel.txt"
    file.write_text(text("sub"))
    programs = [pl.parse(text("mul")), pl.parse_program(text("add")), pl.loads(file)]
    results = [ir.compile(program)(X) for program in programs]
    np.testing.assert_array_equal(results, [X * 2, X + 2, X - 2])


def test_a_finding_quotes_the_text():
    with pytest.raises(PartialCodegenError, match=r"4 \|     return pl.unheard_of"):
        ir.compile(pl.parse(text("unheard_of")))


@pytest.mark.parametrize(
    ("read", "code", "words"),
    [
        (pl.parse, "x = 1", "has none"),
        (pl.parse, text() + "@pl.function\ndef other(): pass", "has Text, other"),
        (pl.parse_program, "@pl.function\ndef alone(): pass", "not a @pl.program"),
    ],
)
def test_a_text_must_define_one_kernel(read, code, words):
    with pytest.raises(ValueError, match=words):
        read(code)


@pytest.mark.parametrize("last", ["return y", "pass"])
def test_what_a_compiled_program_tells(last):
    compiled = ir.compile(pl.parse(text(last=last)))
    assert (compiled.param_names, compiled.output_indices) == (["x", "y"], [1])
    assert compiled.has_return is (last != "pass")
    assert {name: f.func_type.name for name, f in compiled.program.functions.items()} == {
        "main": "Orchestration",
        "core": "InCore",
        "doubled": "Inline",
    }


def test_a_chosen_folder_leads_back_to_the_program(tmp_path):
    compiled = ir.compile(pl.parse(text()), output_dir=tmp_path / "build", platform="a5")
    assert Path(compiled) == tmp_path / "build"
    again = ir.CompiledProgram.from_dir(tmp_path / "build", platform="a2a3")
    np.testing.assert_array_equal(again(X), 2 * X)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (lambda program: program, "as_python"),
        (lambda program: program.main, "return_types"),
        (ir.compile, "chip_callable"),
        (lambda program: ir, "serialize"),
        (lambda program: runtime, "compile_program"),
        (lambda program: pl, "Ptr"),
    ],
)
def test_the_real_toolchain_s_parts_are_refused_by_name(owner, name):
    value = owner(pl.parse(text()))
    assert not hasattr(value, name)
    with pytest.raises(truetile.InputError, match=f"has no {name}$"):
        getattr(value, name)


def test_there_is_no_device_to_time():
    with pytest.raises(RuntimeError, match="times a device"):
        runtime.benchmark(ir.compile(pl.parse(text())), [X], rounds=1)
