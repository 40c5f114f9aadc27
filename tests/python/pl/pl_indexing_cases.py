"""Cases for the ops that go by indices, addresses or bytes."""

import numpy as np
from pl_cases import Case, a, b, m, matrix, orchestration, order, row, updated, value

# Every other flat position of a tensor of 64 elements, in a mixed order.
SPREAD = """
starts = pl.reshape(pl.mul(pl.arange(0, [1, 4]), 16), [4, 1])
spread = pl.row_expand_add(pl.mul(order, 2), starts)"""
spread = order * 2 + 16 * np.arange(4)[:, None]
scattered = updated(np.zeros(64, np.float32), spread, a).reshape(8, 8)

PAGED = """
wanted = pl.create_tensor([3], pl.INT32)
pages = pl.create_tensor([1, 2], pl.INT32)
with pl.at(CORE):
    wanted[:] = pl.arange(5, [3], descending=True)
    pages[:, :] = pl.arange(1, [1, 2], descending=True)
with pl.at(CORE):
    out[:, :] = pl.paged_gather(matrix, wanted, pages, 4, 2, 3, col_off=5, is_trans=True)"""

CASES = {
    "tri": value(
        "pl.tri(-1, [4, 8], [3, 5], pl.FP16, upper=True)", np.triu(np.ones((3, 5), np.float16), -1)
    ),
    "extract": value("pl.extract(a, 1, 4, [2, 3], target_memory=pl.Mem.Left)", a[1:3, 4:7]),
    "expand_clone": Case(
        "pl.expand_clone(pl.reshape(row, [1, 1, 8]), out)", np.tile(row, (1, 3, 1))
    ),
    "reinterpret_view": value(
        "pl.reinterpret_view(a, pl.INT16, shape=[8, 8])", a.view(np.int16).reshape(8, 8)
    ),
    "tensor.view": Case("pl.store(a, [0, 0], pl.tensor.view(out, layout=pl.DN))", a.T),
    "gatherb": value(
        "pl.gatherb(matrix, pl.cast(pl.mul(order, 32), pl.UINT32), output_dtype=pl.INT16)",
        matrix[order].reshape(4, 64).view(np.int16),
    ),
    "mgather": value("pl.mgather(matrix, order[1:2, :])", matrix[order[1]]),
    "mscatter": Case(
        f"{SPREAD}\nout[:, :] = pl.full([8, 8], pl.FP32, 0)\npl.mscatter(a, spread, out)", scattered
    ),
    "paged_gather": orchestration(PAGED, matrix[[1, 0, 7], 5:7].T),
    "tile.scatter": Case(
        f"{SPREAD}\nout[:, :] = pl.tile.scatter(pl.full([8, 8], pl.FP32, 0), a, spread)", scattered
    ),
    "tile.scatter_mask": value(
        "pl.tile.scatter_mask(pl.full([4, 16], pl.INT32, 0), m, pl.tile.MaskPattern.P1010)",
        updated(np.zeros((4, 16), np.int32), np.s_[:, 1::2], m),
    ),
    "tile.gather_compare": Case(
        "found, _ = pl.tile.gather_compare(order[2:3, :], 5, m, offset=10, out_cols=1)\n"
        "out[:, :] = found",
        np.int32([np.flatnonzero(order[2] == 5) + 10]),
    ),
    "scatter_update": value(
        "pl.scatter_update(matrix, -2, order[0:1, 0:4], b)", updated(matrix, order[0, :4], b)
    ),
}
