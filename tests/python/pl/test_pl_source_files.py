"""A file runs as Python would run it, and messages point at the right characters."""

import runpy

import numpy as np
import pytest
from pl_source import error_of

from pypto import ir

SOURCE = """\
# 把每个元素加上常数
import pypto.language as pl

def make(宽度, step):
    @pl.jit
    def kernel(输入: pl.Tensor[[1, 宽度], pl.FP32], out: pl.Out[pl.Tensor[[1, 宽度], pl.FP32]]):
        '''A docstring,
whose second line is not indented.'''
        with pl.at(level=pl.Level.CORE_GROUP, name_hint=f"加{step}"):  # 核内
            out[:, :] = pl.add(输入, step)
            值 = 输入[0, 3]
    return kernel
"""
# The name 输入 is two characters long and four cells wide.
MESSAGE = """\
error[out-of-bounds]: this reads outside 输入, whose shape is [1, 3]
  --> kernel.py:{line}:{column}, task "加1", block 0
   |
{line} |             值 = 输入[0, 3]
   |                  ^^^^^^^^^^ reads [0, 3]"""

# The bytes of each file, and the line and column of the read.
FILES = {
    "plain": (SOURCE.encode(), 11, 17),
    "BOM": (SOURCE.encode("utf-8-sig"), 11, 17),
    "CRLF": (SOURCE.replace("\n", "\r\n").encode(), 11, 17),
    "tabs": (SOURCE.replace("    ", "\t").encode(), 11, 8),
    "form feed": (("\f\n# \u2028\n" + SOURCE).encode(), 13, 17),
    "GBK": (("# coding: gbk\n" + SOURCE).encode("gbk"), 12, 17),
    "no last newline": (SOURCE.rstrip().encode(), 11, 17),
    "string annotations": (("from __future__ import annotations\n" + SOURCE).encode(), 12, 17),
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content):
        path = tmp_path / "kernel.py"
        path.write_bytes(content)
        return runpy.run_path(str(path))

    return load


@pytest.mark.parametrize("name", FILES)
def test_results_and_positions(name, load):
    content, line, column = FILES[name]
    make = load(content)["make"]
    wide, narrow = make(4, 10), make(3, 1)
    assert wide(np.float32([[1, 2, 3, 4]])).tolist() == [[11, 12, 13, 14]]
    error = error_of(narrow, np.float32([[1, 2, 3]]))
    assert str(error) == MESSAGE.format(line=line, column=column)


def test_a_program_in_a_function_with_string_annotations(load):
    source = b"""\
from __future__ import annotations
import pypto.language as pl

def make(size, value):
    @pl.program
    class Fill:
        @pl.function(type=pl.FunctionType.InCore)
        def fill(self, out: pl.Out[pl.Tensor[[size], pl.INT32]]):
            out[:] = pl.full([pl.dim(out, 0)], pl.INT32, value)
    return Fill
"""
    assert ir.compile(load(source)["make"](3, 7))().tolist() == [7, 7, 7]


# Each ends a kernel's first store, with lines that are indented no further than its `def`.
INTERRUPTIONS = {
    "comment": "1)\n# a comment",
    "blank line": "1)\n",
    "closing bracket": "1\n)",
    "argument": "\n1)",
    "backslash": "1) + \\\n0",
    "string": "1)\n{0}        '''\ndef other(): pass\n'''",
}


@pytest.mark.parametrize("indent", ["", "    "])
@pytest.mark.parametrize("name", INTERRUPTIONS)
def test_a_kernel_goes_on_after_a_line_that_is_not_indented(name, indent, load):
    source = """\
import pypto.language as pl
{1}
{0}@pl.jit
{0}def kernel(out: pl.Out[pl.Tensor[[2], pl.INT32]]):
{0}    with pl.at(level=pl.Level.CORE_GROUP):
{0}        out[0:1] = pl.full([1], pl.INT32, {2}
{0}        out[1:2] = pl.full([1], pl.INT32, 2)
{0}after = 3
""".format(indent, "if True:" if indent else "", INTERRUPTIONS[name].format(indent))
    assert load(source.encode())["kernel"]().tolist() == [1, 2]


def test_a_later_edit_of_the_file_changes_nothing(load, tmp_path):
    kernel = load(SOURCE.encode())["make"](4, 10)
    (tmp_path / "kernel.py").write_text("not even Python")
    assert kernel(np.zeros((1, 4), np.float32)).tolist() == [[10] * 4]
