"""For each rule, a task that upstream's compiler refuses and its nearest twin that it accepts.

Both verdicts come from the compiler at e2d0f78: refused for A2/A3 and for A5, and accepted for at
least one of them.
"""

from textwrap import dedent, indent
from typing import NamedTuple

_DTYPES = {
    "f": "FP32",
    "h": "FP16",
    "b": "BF16",
    "i": "INT32",
    "u": "UINT32",
    "s": "INT16",
    "byte": "UINT8",
}
_PARAMETERS = [
    *(f"{name}: pl.Tensor[[16, 64], pl.{dtype}]" for name, dtype in _DTYPES.items()),
    "big: pl.Tensor[[1024, 1024], pl.FP32]",
    "batch: pl.Tensor[[2, 16, 64], pl.FP32]",
    "counts: pl.Out[pl.Tensor[[16, 64], pl.UINT32]]",
    "out: pl.Out[pl.Tensor[[16, 64], pl.FP32]]",
]


class Twins(NamedTuple):
    """The refusal is at the line that says so, or else at the last."""

    body: str
    refused: str  # in place of the body's `?`
    accepted: str
    message: str
    is_core: bool = True

    def source(self, choice):
        body = dedent(self.body).strip().replace("?", choice)
        if self.is_core:
            body = f"with pl.at(CORE):\n{indent(body, '    ')}"
        head = f"@pl.jit\ndef kernel({', '.join(_PARAMETERS)}):"
        return f"{head}\n{indent(body, '    ')}\n    return out"

    @property
    def line(self):
        lines = self.source(self.refused).splitlines()
        marked = (n for n, line in enumerate(lines, 1) if line.endswith("# refused"))
        return next(marked, len(lines) - 1)


def tile(name, shape="16, 64", more=""):
    return f"pl.load({name}, [0, 0], [{shape}]{more})"


def scratch(shape="16, 64", dtype="FP32"):
    return f"pl.create_tile([{shape}], pl.{dtype})"


def call(expression, refused, accepted, message):
    return Twins(f"y = {expression}", refused, accepted, message)


F, ROW = tile("f"), "f[0:1, :]"
EVEN = "mask_pattern=pl.tile.MaskPattern.P0101"

ELEMENTS = {
    "an index variable": Twins("k = 2\ny = pl.add(f, ?)", "k", "2", "INDEX variable"),
    "a loop's index": Twins(
        f"for k in pl.range(2):\n    y = pl.mul({tile('i')}, ?)",
        "k",
        "pl.cast(k, pl.INT32)",
        "INDEX variable",
    ),
    "valid rows": Twins(
        f"n = pl.read(i, [0, 0])\ny = pl.set_validshape({F}, ?, 64)",
        "n",
        "pl.cast(n, pl.INDEX)",
        "counts in INDEX",
    ),
    "sin": call("pl.sin(?)", "h", "f", "must be f32, not an f16"),
    "cos": call(f"pl.cos({tile('?')})", "h", "f", "must be f32"),
    "log": call("pl.log(?)", "b", "h", "must be f16 or f32"),
    "prelu": Twins(
        f"t = {tile('?')}\ny = pl.prelu(t, t, {scratch('17, 32', 'UINT8')})", "b", "h", "f16 or f32"
    ),
    "not_": call("pl.not_(?)", "i", "s", "must be i16 or u16"),
    "row_min": call("pl.row_min(?)", "b", "h", "data of pl.row_min"),
    "row_expand_add": call("pl.row_expand_add(?, ?[:, 0:1])", "b", "h", "pl.row_expand_add"),
    "subs": call(f"pl.tile.subs({tile('?')}, 1)", "u", "i", "data of pl.tile.subs"),
    "minus a scalar": call("pl.sub(?, 1)", "u", "i", "data of pl.sub"),
    "div": call("pl.div(?, ?)", "b", "h", "data of pl.div"),
    "precise div": call("pl.div(?, ?, high_precision=True)", "i", "f", "with high_precision"),
    "precise recip": call("pl.recip(?, high_precision=True)", "b", "f", "with high_precision"),
    "gemv": Twins(
        "m = pl.load(?, [0, 0], [16, 64], target_memory=pl.Mem.Mat)\n"
        "v = pl.load(?, [0, 0], [1, 16], target_memory=pl.Mem.Mat)\n"
        "y = pl.gemv(v, m)",
        "byte",
        "h",
        "data of pl.gemv",
    ),
    "gather": call("pl.gather(?, dim=-1, index=i)", "b", "h", "data of pl.gather"),
    "gather indices": call("pl.gather(f, dim=-1, index=?)", "s", "i", "indices of pl.gather"),
    "gather_mask": call(f"pl.tile.gather_mask({tile('?')}, {EVEN})", "u", "i", "data of"),
    "scatter": call("pl.scatter(?, dim=-1, index=i, src=?)", "u", "f", "data of pl.scatter"),
    "scatter indices": call("pl.scatter(h, dim=-1, index=?, src=h)", "i", "s", "must be i16"),
    "tile.scatter indices": call(f"pl.tile.scatter({F}, {F}, {tile('?')})", "s", "i", "be i32"),
    "scatter_mask": call(
        f"pl.tile.scatter_mask({tile('?')}, {tile('?', '16, 32')}, {EVEN})", "u", "i", "data of"
    ),
    "mscatter": call(f"pl.mscatter({tile('?')}, {tile('i')}, ?)", "u", "f", "data of"),
    "mscatter indices": call(f"pl.mscatter({F}, {tile('?')}, out)", "u", "i", "indices of"),
    "mgather indices": call(f"pl.mgather(f, {tile('?', '1, 8')})", "u", "i", "indices of"),
    "sort32 indices": call(f"pl.sort32({ROW}, ?[0:1, :])", "i", "u", "must be u32"),
    "arange": call("pl.arange(0, [1, 64], dtype=pl.?)", "INT64", "INT32", "data of pl.arange"),
    "tri": call("pl.tri(0, [16, 64], dtype=pl.?)", "INT64", "INT32", "data of pl.tri"),
    "atomic add": call(
        "pl.assemble(?, [0, 0], atomic=pl.AtomicType.Add)",
        "counts, u[:, :]",
        "out, f[:, :]",
        "an atomic add",
    ),
}

SHAPES = {
    "gathered axis": call("pl.gather(f, dim=?, index=i)", "0", "1", "last axis only"),
    "concat": call("pl.concat(?, ?)", "batch", "f", "works on rank 2"),
    "random": call("pl.random(1, 2, 3, 4, 5, 6, [?])", "256", "1, 256", "works on rank 2"),
    "expand_clone": call("pl.expand_clone(?)", "f, out", "batch, batch", "works on rank 3"),
    "bitwise": call("pl.and_(i, ?)", "i[0:1, :]", "i", "does not broadcast"),
    "sort32": call("pl.sort32(f, ?)", "u[0:1, :]", "u", "does not broadcast"),
    "div": call(f"pl.div({F}, {tile('f', '?, 64')})", "1", "16", "does not broadcast"),
    "valid div": call(
        f"pl.div({F}, {tile('f', more=', valid_shape=[?, 64]')})", "8", "16", "one valid shape"
    ),
    "column": call("pl.row_expand_mul(f, f[?])", "0:1, 0:16", "0:16, 0:1", "a column of [16, 1]"),
    "column of one": call("pl.row_expand_sub(f, f[0:?, 0:1])", "1", "16", "a column of [16, 1]"),
    "sequence": call("pl.arange(0, [1, ?])", "1", "8", "more than one element"),
    "transpose": call("pl.transpose(f, 1, ?)", "-1", "0", "two different axes"),
    "mrgsort": call("pl.mrgsort(big[0:1, 0:256], block_len=?)", "32", "64", "multiple of 64"),
    "scatter": Twins(
        "y = pl.scatter(f, dim=?, index=i, src=f)", "0", "1", "along the last axis of rank 2"
    ),
    "gemv": call(
        f"pl.gemv({tile('h', '?, 16', ', target_memory=pl.Mem.Mat')}, "
        f"{tile('h', more=', target_memory=pl.Mem.Mat')})",
        "16",
        "1",
        "multiplies one row",
    ),
}

SCRATCH = {
    "sel": Twins(
        f"t = {F}\ny = pl.sel(pl.cmp(t, t), t, t?)", "", f", {scratch('1, 32', 'UINT8')}", "scratch"
    ),
    "precise rsqrt": call("pl.rsqrt(?, high_precision=True)", F, "f", "only for a tensor"),
    "missing": call(f"pl.row_sum({F}?)", "", f", {scratch()}", "needs a scratch tile"),
    "missing for columns": call(f"pl.col_argmax({F}?)", "", f", {scratch()}", "needs a scratch"),
    "for a tensor": call("pl.row_max(f?)", f", {scratch()}", "", "takes no scratch tile"),
    "dtype": call(f"pl.row_sum({F}, {scratch(dtype='?')})", "FP16", "FP32", "of its dtype"),
    "too narrow": call(f"pl.row_max({F}, {scratch('16, ?')})", "56", "128", "as large on each"),
    "too low": call(f"pl.row_sum({F}, tmp_tile={scratch('?')})", "8, 128", "16, 64", "as large"),
    "rank": call(f"pl.row_min({F}, {scratch('?')})", "1, 16, 64", "16, 64", "as large on each"),
    "too large": call(f"pl.row_argmax({F}, {scratch('16, ?')})", "128", "64", "of its shape"),
    "rsqrt": call(f"pl.tile.rsqrt({F}, tmp={scratch('?, 64')})", "8", "16", "of its shape"),
}

LEVELS = {
    "add": call(f"pl.add({F}, ?)", "f", F, "a tile and a tensor"),
    "matmul": call("pl.matmul(f[:, 0:16], ?)", F, "f", "a tile and a tensor"),
}


def stored(expression, refused, accepted, message):
    return Twins(f"big = pl.assemble(big, {expression}, [0, 0])", refused, accepted, message)


def tile_stored(expression, refused, accepted, message):
    return Twins(f"pl.store({expression}, [0, 0], big)", refused, accepted, message)


MAT = ", target_memory=pl.Mem.Mat"
BUFFERS = {
    "vector": stored("pl.exp(big[0:?, :])", "61", "60", "takes 244 KiB"),
    "reduction": stored("pl.col_max(big[0:?, :])", "64", "32", "240 KiB of Vec"),
    "cast": stored("pl.cast(pl.cast(big[0:?, :], pl.FP16), pl.FP32)", "64", "32", "of Vec"),
    "load": tile_stored(tile("big", "?, 1024", ", target_memory=pl.Mem.Vec"), "61", "60", "of Vec"),
    "matrix": tile_stored(
        f"pl.matmul({tile('big', '16, ?', MAT)}, {tile('big', '?, 256', MAT)})",
        "1024",
        "256",
        "512 KiB of Mat",
    ),
    "left": tile_stored(
        f"pl.matmul(pl.move({tile('big', '?, 256', MAT)}, pl.Mem.Left), "
        f"pl.move({tile('big', '256, 16', MAT)}, pl.Mem.Right))",
        "80",
        "64",
        "64 KiB of Left",
    ),
    "unused": Twins(
        "y = pl.exp(big[0:128, :])  # refused\n"
        "out[:, :] = pl.exp(pl.matmul(f, big[0:64, 0:64]))\n?",
        "big[0:128, :] = y",
        "pass",
        "240 KiB of Vec",
    ),
    "halved": Twins(
        """
        with pl.at(CORE?):
            peaks = pl.row_max(pl.matmul(big[0:64, 0:16], big[0:16, 0:16]))
            big[0:64, :] = pl.row_expand_mul(big[0:64, :], peaks)
        """,
        "",
        ", optimizations=[pl.split(pl.SplitMode.UP_DOWN)]",
        "240 KiB of Vec",
        is_core=False,
    ),
    "path": call(tile("h", more=", target_memory=pl.Mem.?"), "Left", "Mat", "reaches only"),
}

STORES = {
    "scalar after tile": Twins(
        "out[0:8, :] = f[0:8, :]\npl.write(?, [12, 0], f[0, 0])", "out", "big", "at line 4"
    ),
    "tile after scalar": Twins(
        f"pl.write(out, [12, 0], 1.0)\npl.store({F}, [0, 0], ?)", "out", "big", "at line 4"
    ),
    "through the result": Twins(
        f"y = pl.store({F}, [0, 0], out)\npl.write(?, [12, 0], 1.0)", "y", "big", "at line 4"
    ),
    "part of a fill": Twins(
        """
        zeros = pl.full([?, 64], dtype=pl.FP32, value=0.0)
        out = pl.assemble(out, zeros, [0, 0])
        pl.write(out, [12, 0], f[0, 0])
        """,
        "8",
        "16",
        "also stores a tile",
    ),
    "a loop of scalars": Twins(
        "out[0:8, :] = f[0:8, :]\nfor k in pl.range(64):\n    pl.write(out, [12, k], ?)",
        "f[0, k]",
        "1.0",
        "also stores a tile",
    ),
    "two tasks": Twins(
        """
        with pl.at(CORE):
            out[0:8, :] = f[0:8, :]
        ?
            pl.write(out, [12, 0], f[0, 0])
        """,
        "",
        "with pl.at(CORE):",
        "also stores a tile",
        is_core=False,
    ),
    "an empty loop": Twins(
        "out[0:8, :] = f[0:8, :]\nfor k in pl.range(?):\n    pl.write(out, [12, k], f[0, k])",
        "2",
        "0",
        "also stores a tile",
    ),
    "a branch that never runs": Twins(
        """
        out[0:8, :] = f[0:8, :]
        for k in pl.range(4):
            if ?:
                pl.write(out, [12, k], f[0, k])
        """,
        "True",
        "k > 8",
        "also stores a tile",
    ),
}


def loop(head, refused, accepted, message, first="pass"):
    body = f"for k in {head}:  # refused\n    {first}\n    out[0:1, :] = {ROW}"
    return Twins(body, refused, accepted, message)


LOOPS = {
    "break": loop("pl.?(4)", "parallel", "range", "`break`", "if i[0, k] > 0: break"),
    "continue": loop("pl.?(4)", "unroll", "range", "`continue`", "if i[0, k] > 0: continue"),
    "copies": loop("pl.unroll(?)", "1025", "1024", "at most 1024 copies"),
    "down": loop("pl.range(?)", "4, 0, -1", "0, 4, 1", "cannot count down"),
    "down in a pipeline": loop("pl.pipeline(?, stage=2)", "8, 0, -1", "8", "cannot count down"),
    "down in a short pipeline": loop("pl.pipeline(?, 0, -1, stage=2)", "4", "1", "count down"),
    "down in one stage": loop("pl.pipeline(?, stage=1)", "1, 0, -1", "1", "cannot count down"),
    "pipeline of tasks": Twins(
        """
        for k in pl.?:  # refused
            with pl.at(CORE):
                out[k : k + 1, :] = pl.exp(f[0:1, :])
        """,
        "pipeline(4, stage=2)",
        "pipeline(2, stage=2)",
        "cannot give its index to a task",
        is_core=False,
    ),
    "down in orchestration": Twins(
        """
        for k in pl.range(4, 0, -1):
            with pl.at(CORE):
                for j in pl.range(?):  # refused
                    out[k : k + 1, :] = f[j : j + 1, :]
        """,
        "2, 0, -1",
        "2",
        "cannot count down",
        is_core=False,
    ),
    "down unrolled": loop("pl.?(4, 0, -1)", "parallel", "unroll", "cannot count down"),
}

FAMILIES = {
    "elements": ELEMENTS,
    "shapes": SHAPES,
    "scratch": SCRATCH,
    "levels": LEVELS,
    "buffers": BUFFERS,
    "stores": STORES,
    "loops": LOOPS,
}
CASES = {
    f"{family}: {name}": twins for family, rows in FAMILIES.items() for name, twins in rows.items()
}
