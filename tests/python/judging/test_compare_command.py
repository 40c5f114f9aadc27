"""The command: its files, refusals and exit codes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from compare_cases import DOUBLE, X, command, doubled, golden_of, save

from truetile.tensor_files import FORMATS, write_tensor


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    golden_of(DOUBLE, "golden", x=X)
    save("actual", doubled())


def compare(*options):
    return command("compare", "golden", "actual", *options)


def refusal(*options):
    result = compare("--exact", *options)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr.removeprefix("error: ")


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_is_read_from_out(suffix):
    shutil.rmtree("actual")
    Path("actual/out").mkdir(parents=True)
    Path("actual/log.txt").touch()
    for name, array in doubled().items():
        write_tensor(Path(f"actual/out/{name}.{suffix}"), name, array)
    result = compare("--exact")
    assert result.returncode == 0
    assert result.stdout.startswith("PASS: double, against the exact bits; 16 elements not judged")


def test_a_tolerance_decides_the_exit_code():
    save("actual", {"y": 2.02 * X})
    assert compare("--rtol", 0.011).returncode == 0
    result = compare("--rtol", 0.009, "--atol", 1e-6)
    assert result.returncode == 1
    assert "y f32[20, 16]: 320 of 320 elements wrong (100%)\n  pattern: everywhere" in result.stdout


def test_a_missing_tensor():
    Path("actual/z.npy").unlink()
    assert refusal().startswith("actual/z.{pt,npy,safetensors,bin}: it is missing")


def test_a_missing_folder():
    shutil.rmtree("actual")
    assert refusal() == "actual: No such file or directory\n"


def test_an_extra_tensor():
    save("actual", {"yy": X})
    assert refusal().startswith("actual/yy.npy: it is not named after an output")


def test_a_tensor_given_twice():
    save("actual/out", {"y": X})
    assert refusal() == "actual/y.npy and actual/out/y.npy both give y; keep one\n"


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_truncated_tensor(suffix):
    Path("actual/y.npy").unlink()
    path = Path(f"actual/y.{suffix}")
    write_tensor(path, "y", X)
    path.write_bytes(path.read_bytes()[:1000])
    cause = "it has 1000 bytes, and y" if suffix == "bin" else "it is damaged"
    assert refusal().startswith(f"{path}: {cause}")


@pytest.mark.parametrize("array, found", [(X.T, "f32[16, 20]"), (X.astype("f2"), "f16[20, 16]")])
def test_a_tensor_of_another_type(array, found):
    save("actual", {"y": array})
    assert refusal() == f"actual/y.npy: it is {found}, not f32[20, 16]\n"


@pytest.mark.parametrize(
    "change, cause",
    [({"format_version": 2}, "its format version is 2"), ({"calls": 0}, "it is dam")],
)
def test_a_manifest_that_cannot_be_used(change, cause):
    path = Path("golden/manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert refusal().startswith(f"golden/manifest.json: {cause}")


def test_a_refusal_leaves_no_older_page():
    Path("page.html").write_text("PASS")
    assert "takes no rtol" in refusal("--rtol", 0.1, "--html", "page.html")
    assert Path("page.html").read_text() == ""


def test_every_call_of_a_golden_is_judged():
    Path("double.kir").write_text(DOUBLE)
    np.save("x.npy", X)
    Path("twice.py").write_text(
        "import numpy, truetile\n"
        "for sign in 1, -1:\n"
        "    truetile.run(truetile.load('double.kir'), sign * numpy.load('x.npy'))\n"
    )
    assert command("golden", "--format", "npy", "--out", "golden", "twice.py").returncode == 0
    result = compare("--exact")
    assert (result.returncode, result.stderr) == (2, "error: actual/2: No such file or directory\n")
    save("actual/2", doubled())
    result = compare("--exact")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (1, "FAIL: 1 of 2 calls")
    save("actual/2", {name: -array for name, array in doubled().items()})
    assert compare("--exact").stdout.splitlines()[-1] == "PASS: all 2 calls"
    assert command("compare", "golden/2", "actual/2", "--exact").returncode == 0
    save("actual/3", doubled())
    assert refusal() == "actual/3: the golden has no call 3\n"
