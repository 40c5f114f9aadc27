"""`truetile ir`, and .kir files as targets."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from cli_process import truetile_command

import truetile


def test_printed_ir_reads_back_as_windows_saves_it():
    text = truetile_command("ir cli_kernels.py:double_two_rows --dim M=5").out
    assert "bf16[5, 16]" in text
    Path("K.KIR").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert truetile_command("ir K.KIR").out == text


def test_a_kir_files_dynamic_extents_are_named_by_parameter_and_axis():
    Path("k.kir").write_text(truetile_command("ir cli_kernels.py:double_two_rows").out)
    line = "golden --out g --format npy k.kir"
    assert "--dim x.0=N --dim y.0=N" in truetile_command(line).err
    assert truetile_command(f"{line} --dim x.0=3 --dim y.0=2").code == 0
    golden = truetile.read_golden("g")
    np.testing.assert_array_equal(golden.outputs["y"], golden.inputs["x"][:2].astype("f4") * 2)


@pytest.mark.parametrize(
    "damage", [lambda text: text[: len(text) // 2], lambda text: b"", lambda text: b"\n\xff" + text]
)
def test_a_damaged_kir_file_gets_one_message_with_its_line(damage):
    text = str(truetile.lower(truetile.load("cli_kernels.py:pick")))
    Path("k.kir").write_bytes(damage(text.encode()))
    result = truetile_command("ir k.kir")
    assert result.code == 2
    assert re.fullmatch(r"error: k\.kir:\d+:.*\n", result.err)


@pytest.mark.parametrize(
    ("source", "code", "message"),
    [("1 / 0", 1, 'k.py", line 1'), ("raise SystemExit", 2, "k.py: it exits as it is imported")],
)
def test_a_file_that_cannot_be_imported(source, code, message):
    Path("k.py").write_text(source)
    result = truetile_command("ir k.py:f")
    assert result.code == code
    assert message in result.err


@pytest.mark.parametrize("command", ["ir", "golden --out g --format npy"])
def test_a_warning_of_lowering_is_shown_and_reported(command):
    Path("draws.py").write_text(
        "import pypto.language as pl\n"
        "@pl.jit.incore\n"
        "def draw(y: pl.Out[pl.Tensor[[2, 64], pl.UINT32]]):\n"
        "    y[:, :] = pl.random(1, 2, 0, 0, 0, 0, [2, 64])\n"
    )
    result = truetile_command(f"{command} --report r.json draws.py:draw")
    assert (result.code, result.err.count("warning[device-differs]")) == (0, 1)
    (finding,) = json.loads(Path("r.json").read_text())["findings"]
    assert (finding["code"], finding["line"]) == ("device-differs", 4)
