"""Makes programs of one cube function and one vector function."""

from textwrap import dedent, indent

from pl_source import define

import pypto.language as pl

# The rows of the op table that test_pl_pipes.py has a case for.
PIPE_ROWS = {
    prefix + name
    for prefix in ("", "system.")
    for pair in (
        ("reserve_buffer", "import_peer_buffer"),
        ("aic_initialize_pipe", "aiv_initialize_pipe"),
        ("tpush_to_aic", "tpush_to_aiv"),
        ("tpop_from_aic", "tpop_from_aiv"),
        ("tfree_to_aic", "tfree_to_aiv"),
    )
    for name in pair
}

_PROGRAM = """
@pl.program
class kernel:
    @pl.function(type=pl.FunctionType.AIC)
    def cube(self, x, out):
{cube}
    @pl.function(type=pl.FunctionType.{vector_type}, attrs=ATTRS)
    def vector(self, x, out):
{vector}
    @pl.function(type=pl.FunctionType.Group)
    def both(self, x, out):
{group}
    @pl.function(type=pl.FunctionType.Orchestration)
    def main(self, x: pl.Tensor, out: pl.InOut[pl.Tensor]):
{main}
"""

BOTH = "self.cube(x, out)\nself.vector(x, out)"


def group_kernel(
    cube, vector, *, pipe=None, attrs=None, group=BOTH, main="self.both(x, out)", vector_type="AIV"
):
    """`pipe` has the options with which both functions set up a pipe, on their first lines. The
    cube's first line is line 5. `T` is the type of a [4, 8] tile."""
    bodies = {"cube": cube, "vector": vector, "group": group, "main": main}
    bodies = {name: dedent(body).strip() for name, body in bodies.items()}
    if pipe:
        for name, side in (("cube", "aic"), ("vector", "aiv")):
            bodies[name] = f"pl.{side}_initialize_pipe({pipe})\n{bodies[name]}"
    source = _PROGRAM.format(
        vector_type=vector_type, **{name: indent(body, " " * 8) for name, body in bodies.items()}
    )
    return define(source, ATTRS=attrs, T=pl.Tile[[4, 8], pl.FP32])
