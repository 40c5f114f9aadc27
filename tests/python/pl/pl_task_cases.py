"""Kernels for the ops that concern ranks, lanes and submitted tasks, with their expected results.

Each runs on three ranks. Rank r has row r of X as `x`, and fills `out`.
"""

import re
from textwrap import dedent, indent
from typing import NamedTuple

import numpy as np
from pl_source import define

import pypto.language.distributed as pld
from pypto.ir.distributed_compiled_program import DistributedConfig
from pypto.runtime import RunConfig

RANKS = 3
X = np.random.default_rng(3).integers(-50, 50, (RANKS, RANKS, 4)).astype(np.float32)
CONFIG = RunConfig(distributed_config=DistributedConfig(device_ids=[5, 6, 7]))

_PROGRAM = """
@pl.jit.incore
def double(x: pl.Tensor, out: pl.Tensor):
    row = pl.get_block_idx()
    out[row : row + 1, :] = pl.mul(x[row : row + 1, :], 2.0)
    return out

@pl.jit
def chip(x: pl.Tensor, out: pl.Out[pl.Tensor], data: pl.Tensor, flag: pl.Tensor, spare: pl.Tensor):
    me = pld.rank(pld.get_comm_ctx(data))
    ranks = pld.nranks(pld.get_comm_ctx(data))
    after, before = (me + 1) % ranks, (me + ranks - 1) % ranks
{chip}

@pl.jit.host
def kernel(xs: pl.Tensor, outs: pl.Out[pl.Tensor]):
    data_buf = pld.alloc_window_buffer([3, 4], dtype=pl.FP32)
    flag_buf = pld.alloc_window_buffer(3 * 4)
    data = pld.window(data_buf, [3, 4], dtype=pl.FP32)
    flag = pld.window(flag_buf, [3, 1], dtype=pl.INT32)
    spare = pld.window(pld.alloc_window_buffer(3 * 4), [3, 1], dtype=pl.INT32)
    for r in pl.range(pld.world_size()):
        chip(xs[r], outs[r], data, flag, spare, device=r)
"""


def host_kernel(orchestration, row=""):
    """The orchestration starts on line 12. The op of a distributed `row` is spelled as that row."""
    source = _PROGRAM.format(chip=indent(dedent(orchestration).strip(), "    "))
    if row.startswith("distributed."):
        call = rf"pld\.(\w+\.)?{row.rpartition('.')[2]}\("
        source = re.sub(call, row.replace("distributed", "pld") + "(", source)
    return define(source, pld=pld)


def in_task(body):
    return f"with pl.at(CORE, name_hint='work'):\n{indent(dedent(body).strip(), '    ')}"


class Case(NamedTuple):
    names: list[str]  # in the op table
    orchestration: str
    expected: np.ndarray


def _names(namespace, *names):
    return [f"distributed.{prefix}{name}" for name in names for prefix in ("", f"{namespace}.")]


def _collective(name, call, expected):
    body = f"data[:, :] = x[:, :]\ndata = pld.tensor.{name}({call})\nout[:, :] = data[:, :]"
    return Case([f"distributed.tensor.{name}"], in_task(body), np.broadcast_to(expected, X.shape))


def _with_own_rows_summed():
    result = X.copy()
    for rank in range(RANKS):
        result[rank, rank] = X[:, rank].sum(axis=0)
    return result


_FROM_BEFORE = np.roll(X, 1, axis=0)
_MEET = """
pld.system.notify(flag, after, [0, 0], 7, op=pld.NotifyOp.Set)
pld.system.{wait}(flag, [0, 0], 7, cmp=pld.WaitCmp.{cmp})
"""

CASES = {
    "remote store": Case(
        [
            *_names("tensor", "alloc_window_buffer", "window", "remote_store"),
            *_names("system", "world_size", "get_comm_ctx", "rank", "nranks", "notify", "wait"),
            "distributed.tile.remote_store",
        ],
        in_task(
            "pld.tile.remote_store(pl.load(x, [0, 0], [3, 4]), data, after, [0, 0])"
            + _MEET.format(wait="wait", cmp="Eq")
            + "out[:, :] = data[:, :]"
        ),
        _FROM_BEFORE,
    ),
    "remote load": Case(
        [*_names("tile", "remote_load"), *_names("system", "defer_wait")],
        in_task("data[:, :] = x[:, :]" + _MEET.format(wait="defer_wait", cmp="Ge"))
        + "\n"
        + in_task("pl.store(pld.remote_load(data, before, [0, 0], [3, 4]), [0, 0], out)"),
        _FROM_BEFORE,
    ),
    "atomic put": Case(
        ["distributed.tensor.put", "distributed.tensor.barrier"],
        in_task("""
            for peer in pl.range(ranks):
                pld.tensor.put(data, peer, x, atomic=pld.AtomicType.Add)
            pld.tensor.barrier(flag)
            out[:, :] = data[:, :]
        """),
        np.broadcast_to(X.sum(axis=0), X.shape),
    ),
    "get, between barriers that reuse one signal": Case(
        ["distributed.tensor.get"],
        in_task("""
            out[:, :] = x[:, :]
            for step in pl.range(2):
                data[:, :] = out[:, :]
                pld.tensor.barrier(flag)
                pld.tensor.get(out, before, data, [0, 0], [0, 0], [3, 4])
                pld.tensor.barrier(flag)
        """),
        np.roll(X, 2, axis=0),
    ),
    "allreduce": _collective("allreduce", "data, flag", X.sum(axis=0)),
    "allreduce by max": _collective("allreduce", "data, flag, op=pld.ReduceOp.Max", X.max(axis=0)),
    "broadcast": _collective("broadcast", "data, flag, root=2", X[2]),
    "reduce_scatter": _collective("reduce_scatter", "data, flag", _with_own_rows_summed()),
    "allgather": Case(
        ["distributed.tensor.allgather"],
        in_task("pld.tensor.allgather(x[1:2, :], data, flag)\nout[:, :] = data[:, :]"),
        np.broadcast_to(X[:, 1], X.shape),
    ),
    "all_to_all": Case(
        ["distributed.tensor.all_to_all"],
        in_task("pld.tensor.all_to_all(x, data, flag)\nout[:, :] = data[:, :]"),
        X.transpose(1, 0, 2),
    ),
    "all_to_all_v": Case(
        ["distributed.tensor.all_to_all_v"],
        "counts = pl.create_tensor([3, 1], pl.INT32)\n"
        + in_task("""
            for peer in pl.range(ranks):
                counts[peer, 0] = pl.cast(peer - me, pl.INT32) * (peer - me)
            pld.tensor.all_to_all_v(x, data, flag, counts, spare)
            out[:, :] = x[:, :]
            for peer in pl.range(ranks):
                for row in pl.range(peer, peer + spare[peer, 0]):
                    out[row : row + 1, :] = pl.neg(data[row : row + 1, :])
        """),
        # A rank sends itself nothing, and a count of 4 is cut to the share, which is one row.
        np.where(np.eye(RANKS, dtype=bool)[..., None], X, -X.transpose(1, 0, 2)),
    ),
    "a slice of a reshaped window": Case(
        ["distributed.tensor.put"],
        "part = pl.reshape(data, [2, 6])[1:2, 2:6]\n"
        + in_task("""
            data[:, :] = x[:, :]
            pld.tensor.barrier(flag)
            pld.tensor.put(part, after, x, [0, 0], [0, 0], [1, 4])
            pld.tensor.barrier(flag)
            out[:, :] = data[:, :]
        """),
        np.concatenate([X[:, :2], _FROM_BEFORE[:, :1]], axis=1),
    ),
    "lanes that halve a tile": Case(
        ["split_aiv", "aiv_shard", "aic_gather", "get_subblock_idx"],
        in_task("""
            whole = x[:, :]
            for _ in pl.split_aiv(2, mode=pl.SplitMode.LEFT_RIGHT):
                lane = pl.cast(pl.get_subblock_idx(), pl.FP32)
                joined = pl.aic_gather(pl.add(pl.aiv_shard(whole), lane))
            out[:, :] = joined
        """),
        X + np.float32([0, 0, 1, 1]),
    ),
    "lanes that both do the work, and lanes that share it": Case(
        ["split_aiv"],
        in_task("""
            out[:, :] = x[:, :]
            for _ in pl.split_aiv(2, mode=pl.SplitMode.NONE):
                pl.assemble(out, x[:, :], [0, 0], atomic=pl.AtomicType.Add)
            for _ in pl.split_aiv(2, mode=pl.SplitMode.UP_DOWN):
                pl.assemble(out, x[:, :], [0, 0], atomic=pl.AtomicType.Add)
        """),
        4 * X,
    ),
    "submitted tasks": Case(
        ["submit", "spmd_submit"],
        """
        twice, first = pl.spmd_submit(self.double, x, out, core_num=3)
        pl.submit(self.double, twice, out, deps=[first])
        """,
        X * np.float32([[4], [2], [2]]),
    ),
}
