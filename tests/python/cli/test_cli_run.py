"""`truetile run`: the script's world, exit codes, messages and the report."""

import hashlib
import json
import random
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cli_process import truetile_command, write_script

import truetile

BAD_CALL = "never_writes(np.zeros((2, 8), np.float32))"


def test_a_script_sees_what_it_sees_under_python():
    Path("sub").mkdir()
    Path("sub/s.py").write_text(
        "import atexit, sys, threading, time\n"
        "print(sys.argv, sys.path[0], __name__, __file__, __spec__, __package__)\n"
        "atexit.register(lambda: print('at exit', sys.modules['__main__'].__file__))\n"
        "threading.Thread(target=lambda: (time.sleep(0.1), print('thread'))).start()\n"
        "sys.exit(7)\n"
    )
    words = ["sub/s.py", "--", "--seed", "x", "-h", "--version", "a b"]
    python = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    ours = subprocess.run(
        [sys.executable, "-m", "truetile", "run", "--threads", "1", *words],
        capture_output=True,
        text=True,
    )
    assert (ours.returncode, ours.stdout, ours.stderr) == (7, python.stdout, "")


def test_the_working_directory_is_importable_but_hides_nothing():
    Path("sub").mkdir()
    Path("sub/s.py").write_text("import at_root, colorsys; print(at_root.X, colorsys.ONE_SIXTH)")
    Path("at_root.py").write_text("X = 5")
    Path("colorsys.py").write_text("ONE_SIXTH = 'hidden'")
    assert truetile_command("run sub/s.py").out == f"5 {1 / 6}\n"


@pytest.mark.parametrize(
    "source",
    [
        "\ufeffprint('核' == '\\u6838')\r\n".encode(),
        "# coding: gbk\nprint('核' == '\\u6838')".encode("gbk"),
    ],
)
def test_encodings_are_read_as_python_reads_them(source):
    Path("s.py").write_bytes(source)
    assert truetile_command("run s.py").out == "True\n"


@pytest.mark.parametrize(("value", "code", "err"), [("", 0, ""), ("'why'", 1, "why\n")])
def test_exit_values(value, code, err):
    write_script(f"sys.exit({value})")
    result = truetile_command("run script.py")
    assert (result.code, result.err) == (code, err)


def test_a_traceback_has_only_the_scripts_frames():
    write_script("def f(): 1 / 0\nf()")
    result = truetile_command("run script.py")
    assert result.code == 1
    assert result.err.count('  File "') == result.err.count('script.py", line') == 2
    assert result.err.endswith("ZeroDivisionError: division by zero\n")


def test_a_syntax_error_is_one_line():
    write_script("x = = 1")
    result = truetile_command("run script.py")
    assert (result.code, result.err) == (2, "error: script.py:4: SyntaxError: invalid syntax\n")


@pytest.mark.parametrize(
    "body",
    [
        BAD_CALL,
        f"for _ in range(3):\n    try: {BAD_CALL}\n    except Exception: pass",
        f"import atexit; atexit.register(lambda: quiet())\n"
        f"def quiet():\n    try: {BAD_CALL}\n    except Exception: pass",
        f"import threading; threading.Thread(target=lambda: {BAD_CALL}).start()",
    ],
    ids=["raised", "caught", "at exit", "in a thread"],
)
def test_an_error_finding_fails_the_run_and_is_shown_once(body):
    write_script(body)
    result = truetile_command("run --report r.json script.py")
    assert result.code == 1
    assert result.err.count("error[unwritten-output]") == 1
    assert "Traceback" not in result.err
    (finding,) = json.loads(Path("r.json").read_text())["findings"]
    assert (finding["code"], finding["severity"]) == ("unwritten-output", "error")
    assert finding["file"].endswith("cli_kernels.py")


def test_the_report_has_digests_even_if_the_script_moves_away_and_fails():
    write_script("""
        accumulate(np.ones((2, 8), np.float32), 3.0, np.ones((2, 8), np.float32))
        import os; os.mkdir("away"); os.chdir("away")
        raise ValueError("late")
    """)
    assert truetile_command("run --simd scalar --report r.json script.py").code == 1
    report = json.loads(Path("r.json").read_text())
    (run,) = report["runs"]
    assert run["kernel"] == "accumulate"
    assert run["outputs"] == {"total": hashlib.sha256(struct.pack("<f", 4) * 16).hexdigest()}
    assert (report["exit_code"], report["errors"]) == (1, ["ValueError: late"])


def test_generators_are_seeded_and_torch_is_imported_only_by_the_script():
    torch = pytest.importorskip("torch")
    write_script("""
        import importlib.util, random
        importlib.util.find_spec("torch")
        print("torch" in sys.modules, random.random(), np.random.rand())
        import torch
        print(torch.rand(1).item())
    """)
    expected = [
        False,
        random.Random(5).random(),
        np.random.RandomState(5).rand(),
        torch.rand(1, generator=torch.Generator().manual_seed(5)).item(),
    ]
    assert truetile_command("run --seed 5 script.py").out.split() == list(map(str, expected))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run missing.py", "missing.py: No such file"),
        ("run", "the file to work on is missing"),
        ("run --threads -1 cli_kernels.py", "-1 is not a whole number"),
        ("run --simd mmx cli_kernels.py", "invalid choice: 'mmx'"),
        ("run --report cli_kernels.py/r.json cli_kernels.py", "cli_kernels.py/r.json: "),
        ("run cli_kernels.py:pick", "run takes a script"),
        ("golden cli_kernels.py --out g", "--out DIR is needed, before the script"),
        ("golden --out g --dim M=1 cli_kernels.py", "a script makes its own inputs"),
        ("golden --out g --report g/r.json cli_kernels.py", "cannot go inside"),
        ("ir cli_kernels.py:pick extra", "unrecognized arguments: extra"),
        (
            "ir cli_kernels.py:pik",
            "cli_kernels.py: it has no kernel named pik; its kernels are: acc",
        ),
    ],
)
def test_wrong_usage(line, message):
    result = truetile_command(line)
    assert result.code == 2
    assert message in result.err


def test_version():
    assert truetile_command("--version").out == f"truetile {truetile.__version__}\n"
