"""Evaluates expressions: as Python where every operand is concrete, and otherwise into IR."""

import ast
import operator
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from truetile.errors import NotOffered
from truetile.staging.emitter import Emitter
from truetile.staging.frame import Frame
from truetile.staging.language import Language, Symbolic, Unavailable, symbolic_leaves
from truetile.staging.liveness import assigned_names
from truetile.staging.refusal import Invalid, Refusal, Unsupported

MAX_ITEMS = 200_000
_MAX_BITS = 2**20

_READING_METHODS = ("copy", "count", "get", "index", "items", "keys", "values")

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


def _is_vast(op: ast.AST, *operands: Any) -> bool:
    """Whether Python would fill the memory to compute this."""
    if not isinstance(op, (ast.Pow, ast.LShift)) or not all(isinstance(x, int) for x in operands):
        return False
    base, amount = operands
    bits: int = (base.bit_length() - 1) * amount if isinstance(op, ast.Pow) else amount
    return bits > _MAX_BITS and amount > 0


def holds_symbolic(value: Any) -> bool:
    return bool(symbolic_leaves(value))


def changes_container(callee: Any) -> bool:
    is_method = isinstance(getattr(callee, "__self__", None), list | dict | set)
    return is_method and callee.__name__ not in _READING_METHODS


def items_of(iterable: Any) -> list[Any]:
    items: list[Any] = run_python(lambda: list(islice(iterable, MAX_ITEMS + 1)))
    if len(items) > MAX_ITEMS:
        raise Unsupported(f"this is past the limit of {MAX_ITEMS} items")
    return items


def run_python(function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
    """Runs the user's compile-time code, whose failure is the kernel's fault."""
    try:
        return function(*args, **named)
    except Refusal:
        raise
    except NotOffered as error:
        raise Unsupported(str(error)) from None
    except Exception as error:
        raise Invalid(f"{type(error).__name__}: {error}") from None


def describe_syntax(node: ast.AST) -> str:
    return f"`{ast.unparse(node).splitlines()[0].rstrip(':')}`"


class Evaluator:
    language: Language
    frame: Frame

    def __init__(self, ir: Emitter) -> None:
        self.ir = ir

    def at(self, node: ast.expr | ast.stmt) -> None:
        """Makes this the source of the ops and the refusals that follow."""
        frame = self.frame
        frame.node = node
        self.ir.location = node, frame.source, frame.call_location

    def bind(self, name: str, value: Any) -> None:
        if (
            isinstance(value, Symbolic) and name.isidentifier() and name != "_"
        ):  # as no added one is
            for part in value.parts()[:1]:
                self.ir.name(self.ir.value(part), name)
        self.frame.names[name] = value

    def assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name():
                self.bind(target.id, value)
            case ast.Tuple(items) | ast.List(items):
                self.at(target)
                if not isinstance(value, list | tuple) or len(value) != len(items):
                    raise Invalid(f"this needs {len(items)} values to unpack")
                for item, part in zip(items, value, strict=True):
                    self.assign(item, part)
            case ast.Subscript(ast.Name() as base, index):
                self._store(target, base, self.evaluate(base), self.evaluate(index), value)
            case _:
                self.at(target)
                raise Invalid(f"a kernel cannot assign to {describe_syntax(target)}")

    def augment(self, statement: ast.AugAssign) -> None:
        """Evaluates the target's index once, as Python does, since it may have an effect."""

        def updated(old: Any) -> Any:
            return self.operate(statement, statement.op, old, self.evaluate(statement.value))

        match statement.target:
            case ast.Subscript(ast.Name() as base, index) as target:
                container, key = self.evaluate(base), self.evaluate(index)
                value = updated(self._subscript(target, container, key))
                self._store(target, base, self.evaluate(base), key, value)
            case target:
                value = updated(self.evaluate(target))
                self.assign(target, self.language.assigned(value, target))

    def _store(self, node: ast.expr, base: ast.Name, container: Any, key: Any, value: Any) -> None:
        self.at(node)
        self.bind(base.id, self.language.store_subscript(container, key, value))

    def evaluate(self, node: ast.expr) -> Any:
        # The commonest come first, and capture nothing, since that is several times as slow.
        match node:
            case ast.Name():
                return self._look_up(node)
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call():
                return self._call(node)
            case ast.Constant():
                return node.value
            case ast.BinOp():
                left, right = self.evaluate(node.left), self.evaluate(node.right)
                return self.operate(node, node.op, left, right)
            case ast.List():
                return self._evaluate_all(node.elts)
            case ast.Slice():
                parts = node.lower, node.upper, node.step
                return slice(*[part and self.evaluate(part) for part in parts])
            case ast.Tuple():
                return tuple(self._evaluate_all(node.elts))
            case ast.Subscript():
                return self._subscript(node, self.evaluate(node.value), self.evaluate(node.slice))
            case ast.Dict(keys, values) if None not in keys:
                pairs = zip(filter(None, keys), values, strict=True)
                entries = [(self.static(key), self.evaluate(item)) for key, item in pairs]
                return run_python(dict, entries)
            case ast.UnaryOp(op, operand):
                return self.operate(node, op, self.evaluate(operand))
            case ast.BoolOp(op, values):
                return self._chain(node, op, map(self.evaluate, values))
            case ast.Compare():
                return self._chain(node, ast.And(), self._comparisons(node))
            case ast.IfExp():
                return self._conditional(node)
            case ast.ListComp(item, [ast.comprehension() as clause]):
                return self._comprehension(item, clause)
            case ast.JoinedStr(parts):
                return "".join(map(self.evaluate, parts))
            case ast.FormattedValue(value, -1, spec):
                return run_python(format, self.static(value), self.evaluate(spec) if spec else "")
        self.at(node)
        raise Invalid(f"a kernel cannot use the syntax {describe_syntax(node)}")

    def static(self, node: ast.expr) -> Any:
        value = self.evaluate(node)
        self.at(node)
        if holds_symbolic(value):
            raise Invalid("this must be known at compile time")
        return value

    def static_truth(self, node: ast.expr) -> bool:
        return bool(run_python(bool, self.static(node)))

    def operate(self, node: ast.expr | ast.stmt, op: ast.AST, *operands: Any) -> Any:
        """There are one or two operands."""
        self.at(node)
        if isinstance(op, (ast.Is, ast.IsNot)) and any(operand is None for operand in operands):
            return run_python(OPERATORS[type(op)], *operands)
        # Lists of run-time values may be joined, but not compared.
        looks_inside = isinstance(op, ast.cmpop) and holds_symbolic(operands)
        if looks_inside or isinstance(operands[0], Symbolic) or isinstance(operands[-1], Symbolic):
            return self.language.operator(op, *operands)
        if _is_vast(op, *operands):
            raise Unsupported(f"this integer is past the limit of {_MAX_BITS} bits")
        return run_python(OPERATORS[type(op)], *operands)

    def _look_up(self, node: ast.Name) -> Any:
        scope = self.frame.names if node.id in self.frame.names else self.frame.outer
        try:
            value = scope[node.id]
        except KeyError:
            value = Unavailable("is not defined here")
        if isinstance(value, Unavailable):
            self.at(node)
            raise Invalid(f"{node.id} {value.reason}")
        return self.language.adopt(value)

    def _evaluate_all(self, nodes: list[ast.expr]) -> list[Any]:
        values = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items = self.evaluate(node.value)
                self.at(node)
                values.extend(items_of(items))
            else:
                values.append(self.evaluate(node))
        return values

    def _attribute(self, node: ast.Attribute) -> Any:
        value = self.evaluate(node.value)
        self.at(node)
        if isinstance(value, Symbolic):
            return self.language.attribute(value, node.attr)
        return self.language.adopt(run_python(getattr, value, node.attr))

    def _subscript(self, node: ast.Subscript, value: Any, key: Any) -> Any:
        self.at(node)
        if isinstance(value, Symbolic):
            return self.language.subscript(value, key)
        if holds_symbolic(key) and isinstance(value, list | tuple | dict):
            raise Invalid(f"a Python {type(value).__name__} needs an index known at compile time")
        return self.language.adopt(run_python(operator.getitem, value, key))

    def _call(self, node: ast.Call) -> Any:
        callee, args = self.evaluate(node.func), self._evaluate_all(node.args)
        named = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                named.update(run_python(dict, self.static(keyword.value)))
            else:
                named[keyword.arg] = self.evaluate(keyword.value)
        self.at(node)
        result = self.language.call(callee, args, named)
        if result is not NotImplemented:
            return result
        if changes_container(callee):
            # The call would be made while lowering, however often the kernel reaches it.
            raise Invalid(f"a kernel cannot change a Python {type(callee.__self__).__name__}")
        if holds_symbolic([args, list(named.values())]):
            raise Invalid(
                f"{describe_syntax(node.func)} is plain Python, so it cannot take a value that is "
                "known only at run time"
            )
        return run_python(callee, *args, **named)

    def _conditional(self, node: ast.IfExp) -> Any:
        test = self.evaluate(node.test)
        if not isinstance(test, Symbolic):
            self.at(node.test)
            return self.evaluate(node.body if run_python(bool, test) else node.orelse)
        arms = self.evaluate(node.body), self.evaluate(node.orelse)
        self.at(node.test)
        return self.language.choose(test, *arms)

    def _comparisons(self, node: ast.Compare) -> Iterator[Any]:
        left = self.evaluate(node.left)
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(comparator)
            yield self.operate(node, op, left, right)
            left = right

    def _chain(self, node: ast.expr, op: ast.boolop, values: Iterator[Any]) -> Any:
        """Stops early only for a value known at compile time."""
        result = next(values)
        while isinstance(result, Symbolic) or run_python(bool, result) == isinstance(op, ast.And):
            value = next(values, NotImplemented)
            if value is NotImplemented:
                break
            self.at(node)
            result = self.language.operator(op, result, value) if holds_symbolic(result) else value
        return result

    def _comprehension(self, item: ast.expr, clause: ast.comprehension) -> list[Any]:
        iterable = self.evaluate(clause.iter)
        self.at(clause.iter)
        names, own = self.frame.names, assigned_names([clause.target])
        shadowed = {name: names[name] for name in own & names.keys()}
        values = []
        for value in items_of(iterable):
            self.assign(clause.target, value)
            if all(map(self.static_truth, clause.ifs)):
                values.append(self.evaluate(item))
        for name in own:
            names.pop(name, None)
        names.update(shadowed)
        return values
