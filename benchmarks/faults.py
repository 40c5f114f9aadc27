"""Faults that a device or its compiler might have, each made by editing one op of a kernel's IR."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_OP = re.compile(r" *(?:(?P<result>%[^:]+): (?P<type>[^=]*) = )?(?P<op>[a-z_.]+)(?P<rest> .*)?")
_VALUE = r"%[\w.]+"
_INEXACT = re.compile(
    r"contract|by=sum|= (exp|log|rsqrt|sin|cos|tanh|sigmoid|erf|pow)|fold|region\."
)


@dataclass(frozen=True)
class Site:
    line: str
    op: str
    result: str
    type: str
    # The innermost loop or launch that has a second turn: its index, and that index on that turn.
    second_turn: tuple[str, str] | None
    is_reproducible: bool  # it depends on no float sum and no function


def _on_second_turn(site: Site, then: str, otherwise: str) -> str:
    assert site.second_turn
    return (
        f"%is_hit: bool = compare {', '.join(site.second_turn)} is=eq\n"
        f"%fault: index = select %is_hit, {then}, {otherwise}\n"
    )


def _less_one(site: Site, count: re.Match[str]) -> str:
    before = f"%less: index = sub {count[1]}, 1\n%fault: index = max %less, 0\n"
    return before + site.line[: count.start(1)] + "%fault" + site.line[count.end(1) :]


def dropped_product(site: Site) -> str | None:
    count = re.search(rf"= contract {_VALUE}, {_VALUE}, ([^, ]+)", site.line)
    return count and _less_one(site, count)


def dropped_k_step(site: Site) -> str | None:
    count = re.search(rf"= contract {_VALUE}, {_VALUE}, ([^, ]+), %", site.line)
    if not count or not site.second_turn:
        return None
    changed = site.line[: count.start(1)] + "%fault" + site.line[count.end(1) :]
    return _on_second_turn(site, "0", count[1]) + changed


def stale_tile(site: Site) -> str | None:
    """On one turn, a load gives the tile at offset 0."""
    offset = re.search(rf"= load {_VALUE}, \[[^]%]*({_VALUE})", site.line)
    if not offset or not site.second_turn:
        return None
    changed = site.line[: offset.start(1)] + "%fault" + site.line[offset.end(1) :]
    return _on_second_turn(site, "0", offset[1]) + changed


def short_tail(site: Site) -> str | None:
    """A reduction or a store stops one element early."""
    count = re.search(rf"= reduce {_VALUE}, (\S+)", site.line) or re.search(
        rf" store {_VALUE}, {_VALUE}, \[[^]]*\], \[(?:[^]]*, )?([^], ]+)\]", site.line
    )
    return count and _less_one(site, count)


def bf16_accumulator(site: Site) -> str | None:
    """The sum is rounded to bf16 after each matmul of a chain."""
    accumulates = re.search(rf"= contract {_VALUE}, {_VALUE}, [^, ]+, %.* to=f32", site.line)
    if not accumulates:
        return None
    return (
        site.line.replace(f"{site.result}:", "%whole:", 1)
        + f"\n%fault: {site.type.replace('f32', 'bf16')} = cast %whole to=bf16"
        + f"\n{site.result}: {site.type} = cast %fault to=f32"
    )


def wrong_tie_rule(site: Site) -> str | None:
    if site.op != "cast" or not site.is_reproducible:
        return None
    if "round=" in site.line:
        return site.line.replace(" round=away", "") if "round=away" in site.line else None
    return re.sub(r" to=(?!f32|index)\w+", r"\g<0> round=away", site.line)


KINDS: dict[str, Callable[[Site], str | None]] = {
    "a dropped product": dropped_product,
    "a dropped K step": dropped_k_step,
    "a stale tile": stale_tile,
    "an off-by-one tail": short_tail,
    "a bf16 accumulator": bf16_accumulator,
    "a wrong tie rule": wrong_tie_rule,
}


def _second_turn(line: str) -> tuple[str, str] | None:
    index = re.search(rf"{{ \(({_VALUE}): index", line)
    if loop := re.search(r"\bfor (\d+), [^, ]+, (\d+)", line):
        return index and (index[1], str(int(loop[1]) + int(loop[2])))
    return (index[1], "1") if index and re.search(r"\blaunch (?!1\b)", line) else None


def _inexact_values(lines: list[str]) -> set[str]:
    """Errs towards inexact: all that is loaded from writable memory, or carried, counts."""
    inputs = set(re.findall(rf"({_VALUE}): in ", "\n".join(lines)))
    inexact: set[str] = set()
    for line in lines:
        defined = set(re.findall(rf"({_VALUE}): (?!index)", line))
        used = set(re.findall(_VALUE, line)) - defined
        if "= view." in line and (viewed := re.findall(_VALUE, line))[1] in inputs:
            inputs.add(viewed[0])
        is_integer_sum = re.search(r": i\d+\[[^=]*= (contract|reduce)", line)
        loaded = re.search(rf"= load\S* ({_VALUE})", line)
        is_source = (_INEXACT.search(line) and not is_integer_sum) or line.endswith(("{", ")"))
        if is_source or used & inexact or (loaded and loaded[1] not in inputs):
            inexact |= defined
    return inexact


def mutants(text: str, kind: str) -> Iterator[str]:
    """The IR with one fault of this kind, for each op that can have it."""
    lines = text.splitlines()
    inexact = _inexact_values(lines)
    around: dict[int, tuple[str, str] | None] = {}  # by indent
    for number, line in enumerate(lines):
        if not (parts := _OP.fullmatch(line)):
            continue
        indent = len(line) - len(line.lstrip())
        around = {depth: turn for depth, turn in around.items() if depth < indent}
        turn = next(filter(None, reversed(around.values())), None)
        site = Site(
            line, parts["op"], parts["result"], parts["type"], turn, parts["result"] not in inexact
        )
        around[indent] = _second_turn(line)
        if (changed := KINDS[kind](site)) and changed != line:
            yield "\n".join([*lines[:number], changed, *lines[number + 1 :]]) + "\n"
