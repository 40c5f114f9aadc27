"""truetile.load, truetile.golden and truetile.read_golden, and seeded inputs."""

import hashlib
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from cli_process import DATA, snapshot

import truetile
from truetile.inputs.seeded import seeded_input
from truetile.signature import Parameter
from truetile.tensor_files import file_name


@pytest.fixture
def accumulate():
    return truetile.load("cli_kernels.py:accumulate")


def test_torch_tensors_give_a_folder_that_torch_reads(accumulate):
    torch = pytest.importorskip("torch")
    x = torch.arange(16.0).reshape(8, 2).T
    truetile.golden(accumulate, "g", {"x": x, "a": 0.5, "total": torch.ones(2, 8)})
    assert torch.equal(torch.load("g/in/total.pt", weights_only=True), torch.ones(2, 8))
    assert torch.equal(torch.load("g/out/total.pt", weights_only=True), 1 + x / 2)
    assert torch.load("g/in/a.pt", weights_only=True).shape == ()


def test_an_error_finding_raises_and_writes_nothing():
    kernel, before = truetile.load("cli_kernels.py:never_writes"), snapshot(".")
    with pytest.raises(truetile.KernelError, match="unwritten-output"):
        truetile.golden(kernel, "g", format="npy")
    assert snapshot(".") == before


def test_an_interrupt_between_the_renames_puts_the_old_golden_back(accumulate, monkeypatch):
    truetile.golden(accumulate, "g", format="npy")
    before, rename = snapshot("."), Path.rename

    def rename_unless_draft(path, target):
        if path.name == "draft":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", rename_unless_draft)
    with pytest.raises(KeyboardInterrupt):
        truetile.golden(accumulate, "g", format="npy", seed=1)
    assert snapshot(".") == before


@pytest.mark.parametrize("name", ["../../x", "/etc/x", "..", "a\0b"])
def test_no_parameter_name_leaves_its_folder(name):
    path = Path("in", file_name(name, "npy"))
    assert path.resolve().parent == Path("in").resolve()


def test_a_golden_of_format_1_still_opens_and_replays():
    golden = truetile.read_golden(DATA / "golden_format_1")
    x = np.arange(48).reshape(3, 16)
    assert golden.inputs["x"].dtype.name == "bfloat16"
    np.testing.assert_array_equal(golden.inputs["x"].astype(int), x)
    np.testing.assert_array_equal(golden.outputs["y"], 2 * x * (x < 32))
    np.testing.assert_array_equal(golden.unwritten["y"], x >= 32)
    with pytest.warns(truetile.KernelWarning, match="unwritten-output"):
        replayed = truetile.run(golden.program, golden.inputs["x"])
    np.testing.assert_array_equal(replayed.outputs["y"], 2 * x * (x < 32))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.update(format_version=2), "manifest.json: its format version is 2"),
        (lambda m: m.pop("tensors"), 'manifest.json: .*"tensors" is missing'),
        (lambda m: m["tensors"]["in"]["x"].update(file="../x.npy"), "not a file of in/"),
        (lambda m: m["tensors"]["in"]["x"].update(shape=[16, 3]), r"x.npy: it is bf16\[3, 16\]"),
        (lambda m: np.save("g/out/y.npy", np.ones((3, 16), "f4")), "y.npy: .* SHA-256"),
        (lambda m: Path("g/unwritten/y.npy").unlink(), "y.npy: No such file"),
    ],
)
def test_a_damaged_golden_is_refused(edit, message):
    path = Path(shutil.copytree(DATA / "golden_format_1", "g"), "manifest.json")
    manifest = json.loads(path.read_text())
    edit(manifest)
    path.write_text(json.dumps(manifest))
    with pytest.raises(truetile.InputError, match=message):
        truetile.read_golden("g")


def documented_words(key, count):
    return struct.unpack(f"<{count}I", hashlib.shake_128(key.encode()).digest(4 * count))


@pytest.mark.parametrize(
    ("dtype", "rule"),
    [
        ("f64", lambda word: word // 2**8 / 2**23 - 1),
        ("f16", lambda word: struct.unpack("e", struct.pack("e", word // 2**8 / 2**23 - 1))[0]),
        ("i32", lambda word: word % 8),
        ("bool", lambda word: word % 2),
    ],
)
def test_seeded_tensors_follow_the_documented_rule(dtype, rule):
    values = seeded_input(Parameter("w", False, dtype, (2**20 + 50,)), 7)
    assert values[:50].tolist() == list(map(rule, documented_words("7/w/0", 50)))
    assert values[-50:].tolist() == list(map(rule, documented_words("7/w/1", 50)))


def test_seeded_scalars_follow_the_documented_rule():
    (word,) = documented_words("7/s/0", 1)
    assert seeded_input(Parameter("s", True, "f32", ()), 7).item() == 0.5 + word // 2**9 / 2**24
    assert seeded_input(Parameter("s", True, "index", ()), 7).item() == 1
