"""Ordered loops over a region, and unordered ones over a product of regions."""

import ast
from collections.abc import Callable
from typing import Any

from truetile.frontends.intent.context import Context
from truetile.frontends.intent.extents import ZERO, product
from truetile.frontends.intent.ops.domains import span_of
from truetile.frontends.intent.values import Data, Enumerated, Parallel, Region
from truetile.staging.emitter import INDEX, Value
from truetile.staging.jumps import has_break, loop_variables
from truetile.staging.language import NOT_ON_EVERY_PATH, Unavailable
from truetile.staging.liveness import assigned_names
from truetile.staging.refusal import Invalid


def stage_for(c: Context, statement: ast.For, iterable: Any) -> None:
    if isinstance(iterable, Parallel):
        _stage_parallel(c, statement, iterable.regions)
        return
    region = iterable.region if isinstance(iterable, Enumerated) else iterable
    c.need(isinstance(region, Region), "a domain, a subregion or I.parallel", iterable)
    step = c.scalar(region.step)
    iteration = _iteration(c, statement)

    def body(index: Value) -> None:
        if isinstance(iterable, Enumerated):
            ordinal = c.binary("div.floor", c.binary("sub", Data(index), region.start), step)
            iteration((ordinal, Data(index)))
        else:
            iteration(Data(index))

    c.stager.loops.stage_for(statement, [region.start.value, region.stop.value, step.value], body)


def _iteration(c: Context, statement: ast.For) -> Callable[[Any], None]:
    """Stages the body for a value of the loop's variables, which hide other names only there."""
    frame, variables = c.stager.frame, loop_variables(statement)
    hidden = {name: frame.names[name] for name in variables & frame.names.keys()}

    def stage(value: Any) -> None:
        c.stager.assign(statement.target, value)
        c.stager.block(statement.body)
        frame.names = {n: x for n, x in frame.names.items() if n not in variables} | hidden

    return stage


def _stage_parallel(c: Context, statement: ast.For, regions: tuple[Region, ...]) -> None:
    c.forbid_in_callback("use I.parallel")
    ir, frame = c.ir, c.stager.frame
    before, liveness = frame.names, frame.source.liveness
    if has_break(statement):
        raise Invalid("the points of I.parallel have no order, so none can break")
    read_later = liveness.carried_into[statement] | liveness.after[statement]
    for name in sorted((assigned_names(statement.body) - loop_variables(statement)) & read_later):
        if not isinstance(before.get(name, Unavailable("")), Unavailable):
            raise Invalid(
                f"the points of I.parallel have no order, so they cannot carry {name}",
                "use a plain loop, a reduction or an atomic",
            )

    spans = [span_of(c, region) for region in regions]
    sizes = [c.unknowns.derived("max", span.size, ZERO) for span in spans]
    count = c.unknowns.value(product(sizes))
    body, was_in_launch = ir.new_region(), c.in_launch
    rest = c.unknowns.opaque(ir.argument(body, INDEX))
    frame.names, c.in_launch = dict(before), True
    with ir.inside(body):
        ordinals = []
        for size in sizes[:0:-1]:
            ordinals.append(c.unknowns.derived("rem.trunc", rest, size))
            rest = c.unknowns.derived("div.trunc", rest, size)
        pairs = zip(spans, [rest, *reversed(ordinals)], strict=True)
        point = tuple(c.scalar(span.start + ordinal * span.step) for span, ordinal in pairs)
        _iteration(c, statement)(point if len(point) > 1 else point[0])
    frame.names = dict.fromkeys(frame.names, NOT_ON_EVERY_PATH) | before
    c.in_launch = was_in_launch
    c.stager.at(statement.iter)
    ir.emit("parallel" if was_in_launch else "launch", count, regions=[body])
