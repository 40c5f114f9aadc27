"""`truetile golden`: what it records, where inputs come from, and what it leaves alone."""

import hashlib
import json
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from cli_process import snapshot, truetile_command, write_script
from safetensors.numpy import save_file

import truetile

GOLDEN = "golden --out g --format npy"
X = np.arange(16, dtype=np.float32).reshape(2, 8)
CALL = "accumulate(np.ones((2, 8), 'f4'), 3.0, total)"
ONE_CALL = f"total = np.full((2, 8), 10, 'f4')\n{CALL}\n"


def test_each_call_is_recorded_with_its_values_on_entry():
    write_script(ONE_CALL + CALL + "\nimport os; os.chdir('..')")
    assert truetile_command(f"{GOLDEN} --seed 9 script.py", without_torch=True).code == 0
    totals = [np.load(f"{folder}/total.npy") for folder in ("g/in", "g/out", "g/2/in", "g/2/out")]
    assert [set(total.flat) for total in totals] == [{10}, {13}, {13}, {16}]
    scalar = np.load("g/in/a.npy")
    assert (scalar.shape, scalar.dtype, scalar) == ((), np.float32, 3)
    manifest = json.loads(Path("g/manifest.json").read_text())
    header = [manifest[key] for key in ("format_version", "kernel", "seed", "calls")]
    assert header == [1, "accumulate", 9, 2]
    assert manifest["tensors"]["out"] == {
        "total": {
            "dtype": "f32",
            "shape": [2, 8],
            "direction": "inout",
            "file": "out/total.npy",
            "sha256": hashlib.sha256(struct.pack("<f", 13) * 16).hexdigest(),
        }
    }


def test_a_partly_written_output_gets_a_mask_and_a_warning():
    assert truetile_command(f"{GOLDEN} cli_kernels.py:double_two_rows --dim M=3").code == 0
    assert np.load("g/unwritten/y.npy").tolist() == [[False] * 16] * 2 + [[True] * 16]
    (warning,) = json.loads(Path("g/manifest.json").read_text())["warnings"]
    assert warning["code"] == "unwritten-output"


def test_a_golden_replaces_an_older_one_whole():
    write_script(ONE_CALL + CALL)
    Path("g").mkdir()
    assert truetile_command(f"{GOLDEN} script.py").code == 0
    assert truetile_command("golden --out g --format bin cli_kernels.py:accumulate").code == 0
    files = sorted(str(path) for path in Path("g").rglob("*.*"))
    assert files == [
        "g/in/a.bin",
        "g/in/total.bin",
        "g/in/x.bin",
        "g/manifest.json",
        "g/out/total.bin",
    ]
    assert not Path("g/2").exists()


@pytest.mark.parametrize("own", ["notes.txt", "in/mine.npy", "2/out/mine.npy", "3/manifest.json"])
def test_a_folder_with_anything_of_the_users_is_refused_before_running(own):
    write_script(ONE_CALL + CALL + "\nprint('ran')")
    truetile_command(f"{GOLDEN} script.py")
    Path("g", own).parent.mkdir(exist_ok=True)
    Path("g", own).write_text("mine")
    before = snapshot("g")
    result = truetile_command(f"{GOLDEN} script.py")
    assert (result.code, result.out, snapshot("g")) == (2, "", before)
    assert "not part of a golden" in result.err


@pytest.mark.parametrize(
    "body",
    [
        ONE_CALL + "sys.exit(1)",
        ONE_CALL + "try: never_writes(total)\nexcept Exception: pass",
        ONE_CALL + "try: accumulate(total[0], 1.0, total)\nexcept Exception: pass",
        "pass",
    ],
    ids=["script fails", "caught finding", "caught bad argument", "no call"],
)
def test_a_failed_run_changes_nothing(body):
    truetile_command(f"{GOLDEN} cli_kernels.py:accumulate")
    write_script(body)
    Path("__pycache__").touch()  # keeps Python's own cache out of the snapshot
    before = snapshot(".")
    for folder in ("g", "new/deep"):
        result = truetile_command(f"golden --out {folder} --format npy script.py")
        assert (result.code, snapshot(".")) == (1, before)
        assert "no golden is written" in result.err


@pytest.mark.parametrize("file_format", ["npy", "safetensors", "bin"])
def test_a_write_error_that_the_script_swallows_still_writes_no_golden(file_format):
    write_script("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        import ml_dtypes
        try: double_two_rows(np.ones((99, 16), ml_dtypes.bfloat16), np.ones((99, 16), "f4"))
        except Exception: pass
    """)
    result = truetile_command(f"golden --out g --format {file_format} script.py")
    assert result.code == 2
    assert result.err.startswith(f"error: g/in/x.{file_format}: ")
    assert not Path("g").exists()


def test_without_torch_the_default_format_says_what_to_do():
    result = truetile_command("golden --out g cli_kernels.py:accumulate", without_torch=True)
    assert result.code == 2
    assert "--format safetensors, or install torch" in result.err


@pytest.mark.parametrize(
    "options",
    [
        "--input x=d/x.npy --input a=-2 --input total=d/total.bin",
        "--inputs d --input a=-2e0",
        "--inputs all.safetensors",
    ],
)
def test_given_inputs(options):
    Path("d").mkdir()
    np.save("d/x.npy", np.asfortranarray(X).astype(">f4"))
    (X + 1).tofile("d/total.bin")
    save_file({"x": X, "total": X + 1, "a": np.array(-2, "f4")}, "all.safetensors")
    result = truetile_command(f"golden cli_kernels.py:accumulate --out g --format npy {options}")
    assert (result.code, "seed" in result.err) == (0, False)
    np.testing.assert_array_equal(np.load("g/out/total.npy"), 1 - X)


def test_a_golden_serves_as_inputs_whatever_the_seed():
    truetile_command("golden --out first --format bin cli_kernels.py:double_two_rows --dim M=2")
    truetile_command(f"{GOLDEN} cli_kernels.py:double_two_rows --seed 1 --inputs first")
    assert np.load("g/out/y.npy").tobytes() == Path("first/out/y.bin").read_bytes()


@pytest.mark.parametrize("file", ["x.bin", "x.npy"])
def test_bf16_from_a_file_without_a_dtype_settles_the_dynamic_extent(file):
    x = np.arange(32).reshape(2, 16).astype(ml_dtypes.bfloat16)
    x.tofile("x.bin")
    np.save("x.npy", x)
    assert truetile_command(f"{GOLDEN} cli_kernels.py:double_two_rows --input x={file}").code == 0
    assert np.load("g/out/y.npy").ravel().tolist() == list(range(0, 64, 2))


def test_a_finding_on_seeded_indices_says_how_to_give_real_ones():
    result = truetile_command(f"{GOLDEN} cli_kernels.py:pick")
    assert result.code == 1
    assert "the integers in rows are made up" in result.err
    np.save("rows.npy", np.ones(16, np.int32))
    assert truetile_command(f"{GOLDEN} cli_kernels.py:pick --input rows=rows.npy").code == 0
    golden = truetile.read_golden("g")
    assert (golden.outputs["y"] == golden.inputs["x"][1]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("accumulate --input x=wide.npy", "wide.npy: the argument for x: it is f64[2, 8], not f32"),
        ("accumulate --input x=short.bin", "short.bin: it has 60 bytes"),
        ("accumulate --input x=gone.npy", "gone.npy: No such file"),
        ("accumulate --input x=x.csv", "x.csv: a tensor file's name ends in one of .pt"),
        ("accumulate --input x=1", "x is a tensor, so it needs a file"),
        ("accumulate --input z=1", "z is not one of the kernel's parameters: x, a, total"),
        ("accumulate --inputs .", "nothing in it is named after a parameter"),
        ("double_two_rows", "--dim M=N"),
        ("double_two_rows --dim N=2", "N is not one of the kernel's dynamic extents, which are: M"),
        ("double_two_rows --input x=short.bin", "takes a multiple of 32"),
    ],
)
def test_unusable_inputs_get_one_message(options, message):
    np.save("wide.npy", X.astype(np.float64))
    Path("short.bin").write_bytes(bytes(60))
    result = truetile_command(f"{GOLDEN} cli_kernels.py:{options}")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert not Path("g").exists()
