"""Turns names that branches and loops rebind into the values that IR regions yield."""

import ast
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from truetile.staging.emitter import INDEX, Emitter, Index, Value, type_of
from truetile.staging.language import NOT_ON_EVERY_PATH, Symbolic, Unavailable, symbolic_leaves
from truetile.staging.liveness import Names, assigned_names
from truetile.staging.refusal import Invalid
from truetile.staging.storage import HeldStorage, Sharing

if TYPE_CHECKING:
    from truetile.staging.stager import Stager

_UNBOUND = Unavailable("is not defined here")


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, float):
        return repr(a) == repr(b)  # which tells 0.0 from -0.0
    return a.is_same(b) if isinstance(a, Symbolic) else isinstance(a, int | str) and a == b


def _clash(statement: ast.stmt) -> Unavailable:
    return Unavailable(
        f"has values of different types or shapes on the paths through line {statement.lineno}"
    )


@dataclass
class _Join:
    """A value that leaves a region, and which of its parts travel as results."""

    value: Symbolic
    positions: Sequence[int]

    def pick(self, value: Symbolic) -> list[Index]:
        parts = value.parts()
        return [parts[position] for position in self.positions]

    def rebuild(self, results: Iterable[Value]) -> Symbolic:
        """Takes only as many results as it needs."""
        parts = list(self.value.parts())
        for position, result in zip(self.positions, results, strict=False):
            parts[position] = result
        return self.value.with_parts(parts)


def _differing(a: Symbolic, b: Symbolic) -> list[int]:
    return [i for i, (x, y) in enumerate(zip(a.parts(), b.parts(), strict=True)) if x != y]


def _one_sided(ir: Emitter, value: Any, region: int) -> Any:
    """For a name that only one region binds: a _Join, or what to bind instead. The emitter must be
    outside that region."""
    if not isinstance(value, Symbolic):
        if all(ir.is_visible(part) for leaf in symbolic_leaves(value) for part in leaf.parts()):
            return value
        return Unavailable("is a list of run-time values that only some paths make")
    data, *extents = parts = value.parts()
    hidden = [i for i, part in enumerate(parts) if not ir.is_visible(part)]
    if type_of(data).kind == "view":
        if not hidden:
            return value
        with ir.inside(region):
            value = value.with_parts([ir.with_dynamic_extents(ir.value(data)), *extents])
    return _Join(value, sorted({0, *hidden}))


def _undefined(ir: Emitter, parts: Iterable[Index]) -> list[Value]:
    return [ir.undefined(type_of(part)) for part in parts]


def _placeholder(ir: Emitter, value: Any, region: int) -> Any:
    """What a name holds before the region that gives it this value."""
    join = _one_sided(ir, value, region)
    if not isinstance(join, _Join):
        return join
    return join.rebuild(_undefined(ir, join.pick(join.value))).with_storage(frozenset())


def stage_branches(stager: "Stager", statement: ast.If, condition: Value) -> None:
    ir, frame, language = stager.ir, stager.frame, stager.language
    before = frame.names
    regions, outcomes = [ir.new_region(), ir.new_region()], []
    for region, body in zip(regions, (statement.body, statement.orelse), strict=True):
        frame.names = dict(before)
        with ir.inside(region):
            stager.block(body)
        outcomes.append(frame.names)

    stager.at(statement.test)
    frame.names = {}
    joins: dict[str, _Join] = {}
    yields: list[list[Index]] = [[], []]
    for name in outcomes[0] | outcomes[1]:
        values = [outcomes[0].get(name, _UNBOUND), outcomes[1].get(name, _UNBOUND)]
        if _same(values[0], values[1]):
            frame.names[name] = values[0]
        elif name not in frame.source.liveness.after[statement]:
            continue
        elif name not in outcomes[0] or name not in outcomes[1]:
            if not language.keeps_names_of_some_paths:
                frame.names[name] = NOT_ON_EVERY_PATH
                continue
            bound = int(name in outcomes[1])
            if not isinstance(values[bound], Symbolic):  # a number is undefined on the other path
                form = language.common_form(values[bound], values[bound])
                values[bound] = language.conform(values[bound], form) if form else values[bound]
            join = frame.names[name] = _one_sided(ir, values[bound], regions[bound])
            if isinstance(join, _Join):
                joins[name] = join
                parts = join.pick(join.value)
                yields[bound] += parts
                with ir.inside(regions[1 - bound]):
                    yields[1 - bound] += _undefined(ir, parts)
        elif (form := language.common_form(*values)) is None:
            frame.names[name] = next(
                (value for value in values if isinstance(value, Unavailable)), _clash(statement)
            )
        else:
            for side, region in enumerate(regions):
                with ir.inside(region):
                    values[side] = language.conform(values[side], form)
            join = joins[name] = _Join(values[0], _differing(*values))
            for side, value in enumerate(values):
                yields[side] += join.pick(value)

    for region, parts in zip(regions, yields, strict=True):
        ir.set_yields(region, parts)
    results = ir.emit("if", condition, regions=regions)
    _bind_results(stager, statement, joins, results, outcomes)


def stage_choice(
    stager: "Stager", condition: Value, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    """A conditional expression, of which only the chosen arm runs."""
    ir, language, node = stager.ir, stager.language, stager.frame.node
    regions, values = [ir.new_region(), ir.new_region()], []
    for region, arm in zip(regions, (then, otherwise), strict=True):
        with ir.inside(region):
            values.append(arm())
    stager.at(node)
    form = language.common_form(*values)
    if form is None:
        raise Invalid(f"a run-time test cannot choose between {values[0]!r} and {values[1]!r}")
    for side, region in enumerate(regions):
        with ir.inside(region):
            values[side] = language.conform(values[side], form)
    join = _Join(values[0], _differing(*values))
    for region, value in zip(regions, values, strict=True):
        ir.set_yields(region, join.pick(value))
    return language.adopt(join.rebuild(ir.emit("if", condition, regions=regions)))


def _bind_results(
    stager: "Stager",
    statement: ast.stmt,
    joins: Mapping[str, _Join],
    results: Iterable[Value],
    paths: Iterable[Mapping[str, Any]],
) -> None:
    """`paths` has the names as they are at the end of each way through the statement."""
    if not joins:
        return
    frame, sharing, remaining = stager.frame, Sharing(), iter(results)
    others = frame.source.liveness.after[statement] - joins.keys()
    outside = HeldStorage(frame, frame.names, others)
    for names in paths:
        sharing.add_path({name: names.get(name) for name in joins}, outside)
    for name, join in joins.items():
        stager.bind(name, sharing.applied(name, join.rebuild(remaining)))


@dataclass
class _Plan:
    """What a loop is assumed to carry. Staging its body shows whether that is enough."""

    forms: dict[str, Hashable] = field(default_factory=dict)
    positions: dict[str, set[int]] = field(default_factory=dict)
    clashes: dict[str, Unavailable] = field(default_factory=dict)
    sharing: Sharing = field(default_factory=Sharing)


class _Attempt:
    """One staging of a loop under a plan."""

    def __init__(self, stager: "Stager", statement: ast.stmt, plan: _Plan, carried: Names) -> None:
        self.stager, self.statement, self.plan, self.carried = stager, statement, plan, carried
        self.before = stager.frame.names
        self.joins: dict[str, _Join] = {}
        self.initial: list[Index] = []
        for name, form in plan.forms.items():
            value = stager.language.conform(self.before[name], form)
            known = (p for p in plan.positions[name] if p < len(value.parts()))
            join = self.joins[name] = _Join(value, sorted(known))
            self.initial += join.pick(value)
        self.head: dict[str, Any] = {}
        self._share(self.before)

    def _share(self, names: Mapping[str, Any]) -> bool:
        """Adds a way into an iteration, and tells whether more names then share storage."""
        outside = HeldStorage(self.stager.frame, self.before, self.carried - self.joins.keys())
        return self.plan.sharing.add_path({name: names.get(name) for name in self.joins}, outside)

    def enter(self, region: int) -> None:
        """Gives the region its carried arguments, and binds the names to them."""
        ir = self.stager.ir
        arguments = iter([ir.argument(region, type_of(part)) for part in self.initial])
        self.stager.frame.names = self.before | self.plan.clashes
        for name, join in self.joins.items():
            self.stager.bind(name, self.plan.sharing.applied(name, join.rebuild(arguments)))
        self.head = dict(self.stager.frame.names)

    def close(self, region: int) -> list[Index] | None:
        """What the body yields; or None, after widening the plan."""
        end, language, plan = self.stager.frame.names, self.stager.language, self.plan
        holds = not self._share(end)
        yields: dict[str, list[Index]] = {}
        # A name that some iterations bind must keep its value through the others.
        for name in sorted((self.carried & end.keys()) - self.head.keys()):
            if language.keeps_names_of_some_paths:
                self.before[name] = _placeholder(self.stager.ir, end[name], region)
                holds = False
        rebound = {name for name, old in self.head.items() if end.get(name, _UNBOUND) is not old}
        for name in sorted((rebound | self.joins.keys()) & self.carried):
            value = end.get(name, _UNBOUND)
            if name not in self.joins and (
                _same(self.head[name], value) or isinstance(self.head[name], Unavailable)
            ):
                continue
            form = language.common_form(self.head[name], value)
            if form is None:
                plan.forms.pop(name, None)
                plan.clashes[name] = (
                    value if isinstance(value, Unavailable) else _clash(self.statement)
                )
                holds = False
                continue
            with self.stager.ir.inside(region):
                head, value = language.conform(self.head[name], form), language.conform(value, form)
            positions = plan.positions.setdefault(name, set())
            if plan.forms.get(name) != form or not positions.issuperset(_differing(head, value)):
                plan.forms[name] = form
                positions.update(_differing(head, value))
                holds = False
            else:
                yields[name] = self.joins[name].pick(value)
        return [part for name in self.joins for part in yields[name]] if holds else None

    def add_results(
        self, regions: Sequence[int], live: Names, yields: list[Index]
    ) -> dict[str, Any]:
        """Also carries what only the code after the loop reads. Gives the other names after it."""
        stager, ir = self.stager, self.stager.ir
        end = stager.frame.names
        after = {name: value for name, value in self.before.items() if _same(value, end.get(name))}
        for name in sorted((live & end.keys()) - after.keys() - self.joins.keys()):
            first, last = self.before.get(name, _UNBOUND), end[name]
            form = stager.language.common_form(first, last)
            if form is not None:
                first = stager.language.conform(first, form)
                with ir.inside(regions[-1]):
                    last = stager.language.conform(last, form)
                join = _Join(last, _differing(first, last))
                initial = join.pick(first)
            elif not stager.language.keeps_names_of_some_paths:
                after[name] = (
                    NOT_ON_EVERY_PATH if isinstance(first, Unavailable) else _clash(self.statement)
                )
                continue
            else:
                join = after[name] = _one_sided(ir, last, regions[-1])
                if not isinstance(join, _Join):
                    # A loop that never runs would leave the first value, and nothing could tell.
                    if first is not _UNBOUND and not isinstance(last, Unavailable):
                        after[name] = _clash(self.statement)
                    continue
                initial = [*_undefined(ir, join.pick(join.value))]
            self.joins[name] = join
            self.initial += initial
            yields += join.pick(join.value)
            for region in regions:
                for part in initial:
                    ir.argument(region, type_of(part))
        return after


class Loops:
    def __init__(self, stager: "Stager") -> None:
        self._stager = stager
        # Remembered so that an outer loop's second attempt does not repeat an inner loop's first.
        self._known_positions: dict[tuple[ast.stmt, int], dict[str, set[int]]] = {}

    def stage_for(
        self,
        statement: ast.For,
        bounds: Sequence[Index],
        body: Callable[[Value], None],
        *,
        parallel: bool = False,
        also_carried: Names = frozenset(),
    ) -> None:
        """`body` is given the loop's index."""
        ir = self._stager.ir

        def stage(attempt: _Attempt) -> list[int]:
            region = ir.new_region()
            index = ir.argument(region, INDEX)
            attempt.enter(region)
            with ir.inside(region):
                body(index)
            self._stager.at(statement.iter)
            return [region]

        def emit(initial: list[Index], regions: list[int]) -> list[Value]:
            return ir.emit("for", *bounds, initial, regions=regions, parallel=parallel)

        self._stage(statement, stage, emit, also_carried)

    def stage_while(
        self,
        statement: ast.While | ast.For,
        test: ast.expr | None = None,
        body: Callable[[], None] | None = None,
        also_carried: Names = frozenset(),
    ) -> None:
        """A language that spells a while loop with `for` gives its test and its body."""
        stager, ir = self._stager, self._stager.ir
        condition = statement.test if isinstance(statement, ast.While) else test
        assert condition is not None

        def stage(attempt: _Attempt) -> list[int]:
            regions = [ir.new_region(), ir.new_region()]
            attempt.enter(regions[0])
            with ir.inside(regions[0]):
                holds = stager.evaluate(condition)
                stager.at(condition)
                ir.set_yields(regions[0], [stager.language.condition(holds)])
            attempt.enter(regions[1])
            with ir.inside(regions[1]):
                body() if body else stager.block(statement.body)
            stager.at(condition)
            return regions

        def emit(initial: list[Index], regions: list[int]) -> list[Value]:
            return ir.emit("while", initial, regions=regions)

        self._stage(statement, stage, emit, also_carried)

    def _stage(
        self,
        statement: ast.For | ast.While,
        stage: Callable[[_Attempt], list[int]],
        emit: Callable[[list[Index], list[int]], list[Value]],
        also_carried: Names,
    ) -> None:
        stager, frame = self._stager, self._stager.frame
        liveness = frame.source.liveness
        carried = liveness.carried_into[statement] | also_carried
        plan = self._first_plan(statement, carried, also_carried)
        earlier_warnings = len(stager.ir.warnings)
        while True:
            attempt = _Attempt(stager, statement, plan, carried)
            stager.nesting += 1
            regions = stage(attempt)
            stager.nesting -= 1
            yields = attempt.close(regions[-1])
            if yields is not None:
                break
            frame.names = attempt.before
            del stager.ir.warnings[earlier_warnings:]
        paths = attempt.before, frame.names
        frame.names = attempt.add_results(regions, liveness.after[statement], yields)
        stager.ir.set_yields(regions[-1], yields)
        _bind_results(stager, statement, attempt.joins, emit(attempt.initial, regions), paths)

    def _first_plan(self, statement: ast.For | ast.While, carried: Names, also: Names) -> _Plan:
        """Guesses that an assigned scalar or tile changes, and that a view and all extents stay."""
        frame, language = self._stager.frame, self._stager.language
        known = self._known_positions.setdefault((statement, frame.call_location), {})
        plan = _Plan(positions=known)
        changing = (assigned_names(statement.body) | also | known.keys()) & carried
        for name in sorted(changing & frame.names.keys()):
            value = frame.names[name]
            is_view = isinstance(value, Symbolic) and any(
                type_of(part).kind == "view" for part in value.parts()[:1]
            )
            form = language.common_form(value, value)
            if form is not None and (name in known or not is_view):
                plan.forms[name] = form
                known.setdefault(name, {0})
        return plan
