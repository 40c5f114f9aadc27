"""The threads of a run, beside torch's and across a fork."""

import subprocess
import sys

import numpy as np

import truetile
from truetile.program import Options

DOUBLE = """kir 1
kernel @double(%x: inout f32[64, 256]) {
  launch 64 { (%i: index)
    %row = load %x, [%i, 0], [1, 256] shape=[1, 256]
    %twice = add %row, %row
    store %x, %twice, [%i, 0], [1, 256]
  }
}"""

FORKS = f"""
import os, torch, truetile
program, x = truetile.Program.parse({DOUBLE!r}), torch.ones(64, 256)
torch.set_num_threads(2)
torch.ones(512, 512).exp()
truetile.run(program, x, threads=2)
if os.fork() == 0:
    truetile.run(program, x, threads=2)
    os._exit(int(x.numpy().min()))
print(os.waitstatus_to_exitcode(os.wait()[1]), x.min().item())
"""


def test_a_forked_child_runs_after_its_parent_and_torch_have_used_threads():
    result = subprocess.run(
        [sys.executable, "-c", FORKS], capture_output=True, text=True, timeout=120
    )
    assert result.stdout.split() == ["4", "2.0"], result.stderr


def test_a_task_that_a_fault_keeps_from_running_is_not_drawn():
    program = truetile.Program.parse("""kir 1
        kernel @stops(%y: inout f32[1]) {
          launch 1 name="bad" { (%a: index) store.scalar %y, f32(1), [5] }
          launch 1 name="next" { (%b: index) store.scalar %y, f32(1), [0] }
        }""")
    run = program.execute({"y": np.zeros(1, np.float32)}, Options(threads=2, draws=True))
    assert [site[0] for site in run.sketch[0]] == ["bad"]


# While one thread is in the slow task, the other runs ahead: some small blocks, then a large one.
UNEVEN = """kir 1
kernel @uneven(%flags: inout index[200], %last: inout index[1]) {
  for 0, 60, 1 { (%trip: index)
    %square = mul %trip, %trip
    %blocks = rem.floor %square, 199
    launch 1 { (%slow: index) for 0, 2000000, 1 { (%spin: index) } }
    launch %blocks { (%small: index) store.scalar %flags, 1, [%small] }
    launch 1 { (%large: index) for 0, 20000, 1 { (%i: index) store.scalar %last, %i, [0] } }
  }
}"""

PRINTS_PEAK_KIB = f"""
import numpy, truetile
flags, last = numpy.zeros(200, "int64"), numpy.zeros(1, "int64")
truetile.run(truetile.Program.parse({UNEVEN!r}), flags, last, threads=2)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def test_blocks_that_have_run_ahead_give_their_memory_back():
    peak = subprocess.check_output([sys.executable, "-c", PRINTS_PEAK_KIB], timeout=120)
    assert int(peak) < 200 * 1024
