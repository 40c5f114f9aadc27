"""Ops that launch a core function and give the task's id."""

from typing import Any

from truetile.frontends.pl.context import Context, KernelFunction
from truetile.frontends.pl.ops.constructs import spmd
from truetile.frontends.pl.table import op
from truetile.frontends.pl.tasks import launch
from truetile.frontends.pl.values import Scalar, describe
from truetile.staging.refusal import Invalid


@op("spmd_submit")
def _spmd_submit(
    c: Context,
    function: Any,
    *args: Any,
    core_num: Any,
    deps: Any = None,
    predicate: Any = None,
    sync_start: Any = False,
    allow_early_resolve: Any = False,
    dumps: Any = None,
) -> tuple[Any, Scalar]:
    if not isinstance(function, KernelFunction):
        raise Invalid(f"a function of the program is needed here, not {describe(function)}")
    task = spmd(c, core_num, name_hint=function.name, deps=deps, predicate=predicate)
    results = []
    task_id = launch(
        c, task, lambda export: results.append(export(function.stage_call(c, [*args], {})))
    )
    return results[-1], task_id


@op("submit")
def _submit(c: Context, function: Any, *args: Any, **options: Any) -> tuple[Any, Scalar]:
    if unknown := options.keys() - {"deps", "predicate", "allow_early_resolve", "dumps"}:
        raise Invalid(f"pl.submit has no option {min(unknown)}")
    return _spmd_submit(c, function, *args, core_num=1, **options)
