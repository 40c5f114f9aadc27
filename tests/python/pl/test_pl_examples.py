"""Each example checks its own result."""

import runpy
from pathlib import Path

import pytest

import truetile

FOLDER = Path(__file__).parents[3] / "examples"
NAMES = ["dropout", "ragged_attention", "rms_norm", "softmax", "split_k_matmul", "top_k"]


@pytest.mark.filterwarnings("error::truetile.KernelWarning")
@pytest.mark.parametrize("name", NAMES)
def test_example(name, capsys):
    module = runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
    assert capsys.readouterr().out == f"{name} matches NumPy\n"
    assert isinstance(module[name], truetile.Kernel)
