"""The scripts of a pypto-lib checkout that the benchmarks run, and how to run one."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

# Every script that checks a pure `pl` kernel against a golden, but for drafts.
CORPUS = {
    kind: Path(__file__).with_name(f"corpus_{kind.replace('-', '_')}.txt").read_text().split()
    for kind in ("single-card", "multi-rank")
}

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

# Some scripts have these bugs. They are still looked for, and the run goes on to its end.
SURVIVABLE = frozenset({"race", "write-to-input"})


def expand(names: list[str]) -> list[str]:
    """Each name is a script's path, or a kind in CORPUS."""
    return [script for name in names for script in CORPUS.get(name, [name])]


class Outcome(NamedTuple):
    returncode: int
    stdout: str
    stderr: str
    peak_gib: float  # resident


def run_python(checkout: Path, *arguments: object) -> Outcome:
    """Runs Python with the checkout importable, in a folder of its own for what scripts write."""
    paths = [str(checkout), *filter(None, [os.environ.get("PYTHONPATH")])]
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "stdout"), Path(folder, "stderr")
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                cwd=folder,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
                stdout=stdout,
                stderr=stderr,
            )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        return Outcome(
            process.returncode, out.read_text(), err.read_text(), usage.ru_maxrss / 2**20
        )
