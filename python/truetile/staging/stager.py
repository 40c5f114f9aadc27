"""Stages statements and inlines functions."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

from truetile import _core
from truetile.errors import KernelError, from_core
from truetile.findings import Finding
from truetile.limits import MAX_NESTING
from truetile.session import current_session
from truetile.staging.emitter import Emitter
from truetile.staging.expressions import Evaluator, describe_syntax, run_python
from truetile.staging.frame import Frame
from truetile.staging.joins import Loops, stage_branches
from truetile.staging.language import Symbolic
from truetile.staging.marks import Marker
from truetile.staging.pace import run_unhindered
from truetile.staging.refusal import Invalid, Refusal, Unsupported
from truetile.staging.source import FunctionSource
from truetile.staging.storage import lending_names

MAX_STATEMENTS = 200_000


class _Return(Exception):  # noqa: N818
    def __init__(self, value: Any) -> None:
        self.value = value


class Stager(Evaluator):
    def __init__(self, ir: Emitter, entry: FunctionSource) -> None:
        super().__init__(ir)
        self.loops = Loops(self)
        self.frame = Frame(entry, {}, {}, entry.node, None, -1, ir.region)
        self.guards = 0  # how many constructs around this code may skip it at run time
        self.nesting = 0  # how many run-time loops and branches are around this code
        self._depth = 0
        self._marker = Marker(ir) if current_session().marks_statements else None
        self._statements_left = MAX_STATEMENTS

    @property
    def result_is_dropped(self) -> bool:
        """Whether the expression being staged is a whole statement."""
        return self.frame.node is self.frame.dropped

    def warn(self, code: str, message: str, advice: str = "") -> None:
        """Makes a finding, at the source being staged, that every run of the program will have."""
        self.ir.warnings.append(
            Finding(code, "warning", message, self.frame.location(), help=advice)
        )

    def guarded(self, stage: Callable[[], object]) -> None:
        """Runs `stage`, and turns any refusal into a finding at the source being staged."""
        try:
            run_unhindered(stage)
            return
        except Refusal as error:
            refusal = error
        except _core.Error as error:
            kind, message = error.args
            if kind == "internal":
                raise from_core(error) from None
            refusal = Unsupported(message) if kind == "unsupported" else Invalid(message)
        except RecursionError:
            refusal = Unsupported("this code is nested too deeply for Python's recursion limit")
        location = self.frame.location()
        raise KernelError(
            [Finding(refusal.code, "error", str(refusal), location, help=refusal.advice)]
        )

    def reserve(self, statements: int) -> None:
        """Refuses at once if this many more statements would pass the limit."""
        if statements > self._statements_left:
            raise Unsupported(
                f"unrolled, this kernel is past the limit of {MAX_STATEMENTS} statements"
            )

    def inline(
        self, source: FunctionSource, outer: Mapping[str, Any], arguments: Mapping[str, Any]
    ) -> Any:
        """Stages a function's body in place, and gives what it returns."""
        if self._depth == MAX_NESTING:
            raise Unsupported(
                f"calls are nested past the limit of {MAX_NESTING}; is this recursion?"
            )
        caller, location = self.frame, self.ir.location_id()
        is_entry = self._depth == 0
        lenders = lending_names(caller.names, arguments, source.liveness.never_rebound)
        self.frame = Frame(
            source, outer, {}, source.node, None if is_entry else caller, location, self.ir.region
        )
        self._depth += 1
        for name, value in arguments.items():
            self.bind(name, value)
        result = None
        try:
            self.block(source.node.body)
        except _Return as returned:
            result = returned.value
        if self._marker:
            self._marker.returning(self.frame, result)
        for name, parameter in lenders.items():
            lent, final = arguments[parameter], self.frame.names.get(parameter)
            if isinstance(final, Symbolic) and final is not lent:
                caller.names[name] = final.with_storage(lent.storage | final.storage)
        # Not in a finally: a refusal is reported from the frame that raised it.
        self._depth -= 1
        self.frame, self.ir.location = caller, location
        return result

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.at(statement)
            self.reserve(1)
            self._statements_left -= 1
            if self._marker:
                with self._marker.around(self.frame, statement):
                    self._statement(statement)
            else:
                self._statement(statement)

    def with_body(self, statement: ast.With, after: ast.withitem | None) -> None:
        """Stages the items of a `with` that follow one, and then its body."""
        position = 0 if after is None else statement.items.index(after) + 1
        if position == len(statement.items):
            self.block(statement.body)
        else:
            item = statement.items[position]
            self.language.stage_with(statement, item, self.evaluate(item.context_expr))

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign():
                result = self.language.assigned(self.evaluate(statement.value), statement.value)
                for target in statement.targets:
                    self.assign(target, result)
            case ast.Expr():
                self.frame.dropped = statement.value
                self.evaluate(statement.value)
            case ast.AnnAssign(target, annotation, ast.expr() as value):
                result = self.language.annotate(self.evaluate(value), annotation)
                self.assign(target, self.language.assigned(result, value))
            case ast.AugAssign():
                self.augment(statement)
            case ast.If():
                self._if(statement)
            case ast.For(_, iterable, _, []):
                self.language.stage_for(statement, self.evaluate(iterable))
            case ast.While(_, _, []):
                self.loops.stage_while(statement)
            case ast.With():
                self.with_body(statement, None)
            case ast.Return(value):
                if self.ir.region != self.frame.region:
                    raise Unsupported(self.language.misplaced_return)
                raise _Return(value and self.evaluate(value))
            case ast.Assert(test):
                if not self.static_truth(test):
                    raise Invalid("this assertion is false")
            case ast.Pass() | ast.AnnAssign():
                pass
            case ast.Break() | ast.Continue():
                raise Unsupported(
                    f"{describe_syntax(statement)} out of a `with` or a loop with init_values "
                    "is not implemented"
                )
            case ast.For() | ast.While():
                raise Invalid("a loop in a kernel cannot have an else")
            case _:
                raise Invalid(f"a kernel cannot use the statement {describe_syntax(statement)}")

    def _if(self, statement: ast.If) -> None:
        test = self.evaluate(statement.test)
        self.at(statement.test)
        if isinstance(test, Symbolic):
            condition = self.language.condition(test)
            if condition.constant is None or not self.language.drops_dead_branches:
                self.guards += 1
                self.nesting += 1
                stage_branches(self, statement, condition)
                self.nesting -= 1
                self.guards -= 1
                return
            test = condition.constant
        self.block(statement.body if run_python(bool, test) else statement.orelse)
