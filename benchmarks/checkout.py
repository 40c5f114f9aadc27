"""The scripts of a pypto-lib checkout that the benchmarks run, and how to run one."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = [
    "examples/beginner/hello_world.py",
    "examples/beginner/matmul.py",
    "examples/intermediate/gemm.py",
    "examples/intermediate/layer_norm.py",
    "examples/intermediate/rms_norm.py",
    "examples/intermediate/rope.py",
    "examples/intermediate/softmax.py",
    "examples/advanced/gemm_eltwise.py",
    "examples/advanced/multi_proj.py",
    "examples/advanced/topk.py",
]

# Between them they stress start-up, tiny ops, scalar code, each matmul dtype and task graphs.
BENCHMARKS = [
    "examples/intermediate/rms_norm.py",
    "examples/advanced/gemm_eltwise.py",
    "models/qwen3_14b/greedy_sample.py",
    "models/deepseek_v4_flash_mtp/gate.py",
    "models/deepseek_v4_flash_mtp/qkv_proj_rope.py",
    "models/deepseek_v4_flash_dspark/decode_metadata.py",
    "models/deepseek_v4_flash_dspark/expert_shared.py",
    "models/deepseek_v4_flash_mtp/decode_csa.py",
    "models/deepseek_v4_flash_mtp/prefill_sparse_attn.py",
    "models/deepseek_v4_flash_dspark/decode_sparse_attn_csa.py",
]


def run_python(checkout: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    """Runs Python with the checkout importable, in a folder of its own for what scripts write."""
    paths = [str(checkout), *filter(None, [os.environ.get("PYTHONPATH")])]
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
            capture_output=True,
            text=True,
            check=False,
        )
