"""The examples give the same bits in every release, on every machine.

These digests only pin that. Each example's own check and the tests under exact/ judge the values.
"""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

import truetile

EXAMPLES = Path(__file__).parents[2] / "examples"
DIMS = {
    "softmax": {"ROWS": 50},
    "ragged_attention": {"TOKENS": 178},
    "intent/dropout": {"M": 9, "N": 35},
    "intent/flash_attention": {"H": 2, "T": 21, "D": 16},
    "intent/grouped_gemm": {"K": 24, "G": 3, "N": 8, "R": 40},
    "intent/linear_attention": {"T": 30, "D": 8, "E": 8},
    "intent/moe_routing": {"T": 50, "E": 6},
    "intent/sparse_gemm": {"M": 12, "HALF_K": 16, "K": 32, "N": 10},
    "intent/welford": {"M": 6, "N": 200},
}


def ramp(shape, dtype):
    return (np.arange(np.prod(shape)) * 37 % 101 / 64 - 0.75).reshape(shape).astype(dtype)


INPUTS = {
    "ragged_attention": {"starts": np.int32([0, 1, 33, 133, 178])},
    "cann/streaming_softmax": {"x": ramp((21, 100), "f4"), "out": np.zeros((21, 100), "f4")},
    "cannbot/linear_softmax": {
        "x": ramp((70, 48), "f2"),
        "w": ramp((50, 48), "f2"),
        "out": np.zeros((70, 50), "f4"),
    },
    "intent/dropout": {"rate": 0.25, "seed": 2**40 + 7},
    "intent/flash_attention": {"scale": 0.25},
    "intent/grouped_gemm": {
        "offsets": np.int32([0, 7, 7, 40]),
        "order": np.arange(40, dtype=np.int32) * 7 % 40,
    },
    "intent/moe_routing": {"load": np.zeros(6, np.int32)},
    "intent/sparse_gemm": {"packed": np.resize(np.uint8([4, 8, 12, 9, 13, 14, 8]), (12, 8))},
}
DIGESTS = {
    "cann/streaming_softmax": ["c84666ac8aa536665cd4d528"],
    "cannbot/linear_softmax": ["44eec63632de657f24c1b12a"],
    "dropout": ["8baaa582b3126f896850cf3e"],
    "intent/dropout": ["3c443eb032a5abae701bdd47"],
    "intent/flash_attention": ["97b0b9e01bce09b7436aebfb"],
    "intent/grouped_gemm": ["2af9ae5e1a70d92c5f388b67"],
    "intent/linear_attention": ["fa679d3b75b9e13aadc44b92", "49225222743ae8cb71b33920"],
    "intent/moe_routing": ["baf168cbc06d75797c71a54c", "2694a8d3d2a82c385b1350cf"],
    "intent/sparse_gemm": ["a4f759a7c3c4572ef26353d3"],
    "intent/welford": ["8e6237517b7b09c546dae73a", "123eb5dcf2e8a81cd51d14a0"],
    "ragged_attention": ["63c6e7f856f81c79d01dc22f"],
    "rms_norm": ["7f3ee52acdb70d15663c4e3d"],
    "softmax": ["618c57cd542b0a3f57eef54e"],
    "split_k_matmul": ["a19a64669d3e177d8561c105"],
    "top_k": ["e89b1483e9ede21c47916a23", "aa3a409c7cd3528fbd4f8dad"],
}
NAMES = sorted(str(path.relative_to(EXAMPLES).with_suffix("")) for path in EXAMPLES.rglob("*.py"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("simd", "threads"), [("scalar", 1), ("best", 2)])
def test_the_outputs_on_seeded_inputs(name, simd, threads, tmp_path):
    kernel = truetile.load(f"{EXAMPLES / name}.py:{Path(name).name}")
    inputs, dims = deepcopy(INPUTS.get(name, {})), DIMS.get(name, {})
    truetile.golden(kernel, tmp_path, inputs, format="npy", dims=dims, simd=simd, threads=threads)
    outputs = truetile.read_golden(tmp_path).manifest.tensors["out"]
    assert [entry.sha256[:24] for entry in outputs.values()] == DIGESTS[name]
